"""Which arms a run is to find, and how wrong an answer is."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skpure._typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Question:
    """The `n_best` best arms or, given a `threshold`, all those above it.

    Means are signed so that larger is better. With a `baseline`, the threshold counts
    from that arm's mean, and that arm is not selected. Without a threshold, a baseline
    is an arm like any other, from which lifts are measured.
    """

    n_best: int = 1
    threshold: float | None = None
    baseline: int | None = None

    @property
    def is_single_best(self) -> bool:
        """Whether the answer is the one recommended arm."""
        return self.n_best == 1 and self.threshold is None

    @property
    def reference(self) -> int | None:
        """The arm from whose mean the threshold counts, if there is one."""
        return None if self.threshold is None else self.baseline

    def eligible(self, allowed: BoolArray) -> BoolArray:
        """Which of the allowed arms may be selected."""
        return allowed & (np.arange(len(allowed)) != self.reference)

    def is_trivial(self, n_allowed: int) -> bool:
        """Whether the answer is all eligible arms, whatever their means."""
        if self.threshold is None:
            return n_allowed <= self.n_best
        return n_allowed == 1 and self.baseline is not None

    def among(self, arms: IntArray) -> Self:
        """The same question of some increasing `arms`, which include its reference."""
        if self.reference is None:
            return replace(self, baseline=None)
        return replace(self, baseline=int(np.searchsorted(arms, self.reference)))

    def line(self, means: FloatArray) -> FloatArray:
        """The mean that an arm needs to be in the exact answer, in each row."""
        if self.is_single_best:  # far quicker than a partition
            return means.max(axis=-1)
        if self.threshold is None:
            return np.partition(means, -self.n_best)[..., -self.n_best]
        if self.baseline is None:
            return np.full(means.shape[:-1], self.threshold)
        return means[..., self.baseline] + self.threshold

    def regrets(self, selected: IntArray, means: FloatArray) -> FloatArray:
        """The least ε at which `selected` is right, for each row of means."""
        line = self.line(means)
        regrets = line - means[..., selected].min(axis=-1, initial=np.inf)
        if self.threshold is not None:
            left_out = self.eligible(np.ones(means.shape[-1], dtype=bool))
            left_out[selected] = False
            best = means[..., left_out].max(axis=-1, initial=-np.inf)
            regrets = np.maximum(regrets, best - line)
        return np.maximum(regrets, 0.0)

    def regret(
        self, selected: IntArray, means: FloatArray, allowed: BoolArray
    ) -> float:
        """The same for one vector of means, among the allowed arms."""
        return float(self.regrets(selected, np.where(allowed, means, -np.inf)))


SINGLE_BEST = Question()
