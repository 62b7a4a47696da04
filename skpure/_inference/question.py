"""Which arms a run is to find, and how wrong an answer is."""

from dataclasses import dataclass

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

    def line(self, means: FloatArray, allowed: BoolArray) -> float:
        """The mean that an arm needs to belong in the exact answer."""
        if self.threshold is None:
            return float(np.partition(means[allowed], -self.n_best)[-self.n_best])
        return self.threshold + (0.0 if self.baseline is None else means[self.baseline])

    def regret(
        self, selected: IntArray, means: FloatArray, allowed: BoolArray
    ) -> float:
        """The least ε at which `selected` is right, if the arms have these means."""
        line = self.line(means, allowed)
        regret = (line - means[selected]).max(initial=0.0)
        if self.threshold is not None:
            left_out = self.eligible(allowed)
            left_out[selected] = False
            regret = (means[left_out] - line).max(initial=regret)
        return float(regret)
