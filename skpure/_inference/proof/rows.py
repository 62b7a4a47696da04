"""What is certain of the arms' means in a finite table of arms by cases."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skpure._typing import FloatArray, IntArray


@dataclass(frozen=True)
class Rows:
    """The range of the cells, and the number and sum of each arm's seen ones."""

    n_cases: int
    low: float
    high: float
    n_seen: IntArray
    sums: FloatArray

    @classmethod
    def blank(cls, n_arms: int, n_cases: int, low: float, high: float) -> Self:
        """A table of which no cell is seen. Either end may be infinite."""
        return cls(n_cases, low, high, np.zeros(n_arms, np.intp), np.zeros(n_arms))

    def with_cells(self, arms: IntArray, rewards: FloatArray) -> Self:
        """Add cells that were unseen."""
        n_arms = len(self.sums)
        n_seen = self.n_seen + np.bincount(arms, minlength=n_arms)
        sums = self.sums + np.bincount(arms, rewards, minlength=n_arms)
        return type(self)(self.n_cases, self.low, self.high, n_seen, sums)

    def mirrored(self) -> Self:
        """The table of negated rewards."""
        return type(self)(self.n_cases, -self.high, -self.low, self.n_seen, -self.sums)

    @property
    def n_unseen(self) -> IntArray:
        """How many cells of each row are left."""
        return self.n_cases - self.n_seen

    @property
    def upper(self) -> FloatArray:
        """Each arm's mean, if all its unseen cells are at the top of the range."""
        top = np.where(self.n_unseen > 0, self.high, 0)
        return (self.sums + self.n_unseen * top) / self.n_cases

    @property
    def lower(self) -> FloatArray:
        """Each arm's mean, if all its unseen cells are at the bottom of the range."""
        return -self.mirrored().upper
