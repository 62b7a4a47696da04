"""Pulls, their rewards, and summaries of those for each arm."""

from typing import NamedTuple, Self

import numpy as np

from skpure._typing import BoolArray, FloatArray, IntArray


class Pulls(NamedTuple):
    """Some pulls: entry i is arm ``arms[i]`` on case ``cases[i]``, or -1 for none."""

    arms: IntArray
    cases: IntArray

    @property
    def cell_ids(self) -> IntArray:
        """One number for each cell, in the order of arms and then of cases."""
        return (self.arms.astype(np.int64) << 32) + self.cases

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Some of the entries."""
        return type(self)(self.arms[rows], self.cases[rows])

    def joined(self, others: Self) -> Self:
        """These entries, and then some `others`."""
        return type(self)(*map(np.concatenate, zip(self, others, strict=True)))


class Tally(NamedTuple):
    """For each arm with a reward, in increasing order: its count, mean and scatter.

    The scatter is the sum of squared distances of its rewards from their mean.
    """

    arms: IntArray
    counts: IntArray
    means: FloatArray
    scatter: FloatArray

    @property
    def n_repeats(self) -> int:
        """The degrees of freedom of the total scatter."""
        return int(self.counts.sum()) - len(self.arms)

    @property
    def pooled_noise(self) -> float:
        """The pooled standard deviation of one pull; 0 if no arm was repeated."""
        return float(np.sqrt(self.scatter.sum() / max(self.n_repeats, 1)))

    def moments(self) -> tuple[float, float]:
        """Return the mean and the variance of all the rewards together."""
        total = max(int(self.counts.sum()), 1)
        origin = self.means[0] if len(self.means) else 0.0  # equal rewards stay exact
        centre = float(origin + self.counts @ (self.means - origin) / total)
        between = self.counts @ (self.means - centre) ** 2
        return centre, float(self.scatter.sum() + between) / total


class Sample(NamedTuple):
    """Rewards, one entry a pull. Larger is better; block -1 means unlabelled."""

    arms: IntArray
    rewards: FloatArray
    blocks: IntArray
    cases: IntArray = np.empty(0, np.intp)  # in a run with cases, one for each entry

    def tally(self) -> Tally:
        """Summarise by arm."""
        counts = np.bincount(self.arms)
        # Measuring from one of an arm's own rewards makes equal repeats exact.
        means = np.zeros(len(counts))
        means[self.arms] = self.rewards
        shifts = self.rewards - means[self.arms]
        mean_shifts = np.bincount(self.arms, shifts) / np.maximum(counts, 1)
        scatter = np.bincount(self.arms, (shifts - mean_shifts[self.arms]) ** 2)
        arms = np.flatnonzero(counts)
        return Tally(
            arms, counts[arms], (means + mean_shifts)[arms], scatter[arms].astype(float)
        )
