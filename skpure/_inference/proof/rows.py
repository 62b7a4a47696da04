"""What is certain of the arms' means in a finite table of arms by cases."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skpure._inference.target import Target
from skpure._typing import FloatArray, IntArray

_ENDLESS = 2**40


@dataclass(frozen=True)
class Rows:
    """The range of the cells, and what each arm's seen ones add to its total.

    Cases without weight are left out. A noisy cell is seen without becoming known.
    """

    target: Target
    low: float
    high: float
    n_seen: IntArray
    known_weights: FloatArray
    sums: FloatArray  # of the known cells, each times its weight

    @classmethod
    def blank(cls, n_arms: int, target: Target, low: float, high: float) -> Self:
        """A table of which no cell is seen. Either end may be infinite."""
        return cls(target, low, high, np.zeros(n_arms, np.intp), *np.zeros((2, n_arms)))

    def with_cells(self, arms: IntArray, cases: IntArray, rewards: FloatArray) -> Self:
        """Add cells that were unknown."""
        n_arms, weights = len(self.sums), self.weights_once_seen(cases)
        counted = arms[self.target.case_weights[cases] > 0]
        return replace(
            self,
            n_seen=self.n_seen + np.bincount(counted, minlength=n_arms),
            known_weights=self.known_weights + np.bincount(arms, weights, n_arms),
            sums=self.sums + np.bincount(arms, weights * rewards, n_arms),
        )

    def weights_once_seen(self, cases: IntArray) -> FloatArray:
        """The weight that seeing a cell of each of these cases makes known."""
        return self.target.case_weights[cases] * (not self.target.repeats_cells)

    def mirrored(self) -> Self:
        """The table of negated rewards."""
        return replace(self, low=-self.high, high=-self.low, sums=-self.sums)

    @property
    def n_cases(self) -> int:
        """The length of a row, which is also its total weight."""
        return self.target.n_cases

    @property
    def n_unknown(self) -> IntArray:
        """How many cells of each row a draw may fall on."""
        return self.target.n_counted - self.n_seen * (not self.target.repeats_cells)

    @property
    def capacity(self) -> IntArray:
        """How many more draws each row can have."""
        return self.n_unknown + _ENDLESS * self.target.repeats_cells

    @property
    def upper(self) -> FloatArray:
        """Each arm's mean, if all its unknown cells are at the top of the range."""
        top = np.where(self.n_unknown > 0, self.high, 0)
        # Rounding must not cancel the weight of a very light case.
        unknown = np.maximum(self.n_cases - self.known_weights, 1e-300)
        return (self.sums + unknown * top) / self.n_cases

    @property
    def lower(self) -> FloatArray:
        """Each arm's mean, if all its unknown cells are at the bottom of the range."""
        return -self.mirrored().upper
