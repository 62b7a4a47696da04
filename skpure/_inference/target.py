"""Which mean over cases is meant. The model and the proof both take it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skpure._typing import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Target:
    """An arm's mean over one run of a table, over all its runs, or over new cases.

    `noise` is the scale of one reading of a cell: 0 if a cell has one value, infinite
    if readings are known to differ by an amount that nobody stated, and None while
    they are taken to be equal for want of a repeat that differs.
    """

    n_cases: int
    noise: float | None = 0.0
    new_cases: bool = False  # the cases are a sample, and stand for others like them
    weights: FloatArray | None = None  # they average 1, and some may be 0
    groups: IntArray | None = None  # from 0; a group's cases were drawn together

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def _key(self) -> tuple[object, ...]:
        arrays = (
            None if a is None else a.tobytes() for a in (self.weights, self.groups)
        )
        return self.n_cases, self.noise, self.new_cases, *arrays

    @property
    def repeats_cells(self) -> bool:
        """Whether the means are expected values, which repeats make more precise."""
        return bool(self.noise) and not self.new_cases

    @property
    def is_one_table(self) -> bool:
        """Whether a full row gives its arm's mean exactly."""
        return not (self.noise or self.new_cases)

    @property
    def is_presumed_exact(self) -> bool:
        """Whether a repeat that differs would change which mean is meant."""
        return self.noise is None and not self.new_cases

    @cached_property
    def case_weights(self) -> FloatArray:
        """Each case's weight, which is 1 if none were given."""
        return np.ones(self.n_cases) if self.weights is None else self.weights

    @cached_property
    def n_counted(self) -> int:
        """How many cases have any weight."""
        return int(np.count_nonzero(self.case_weights))

    @property
    def shares(self) -> FloatArray:
        """Each case's share of a mean."""
        return self.case_weights / self.n_cases

    @cached_property
    def group_of(self) -> IntArray:
        """Each case's group, which is its own if none were given."""
        return np.arange(self.n_cases) if self.groups is None else self.groups
