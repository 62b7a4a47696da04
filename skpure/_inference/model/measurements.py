"""From rewards to one measurement of each pulled arm, with a learnt error."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skpure._inference.tally import Tally
from skpure._typing import FloatArray, IntArray

# How many repeats the first guess of the noise is worth, and how many of an arm's
# own repeats the pooled value is worth.
_GUESS_WEIGHT = 4.0
_POOL_WEIGHT = 20.0


@dataclass(frozen=True)
class Measurements:
    """Unbiased estimates of the mean rewards of increasing `arms`.

    Their errors have covariance ``diag(variances) + shared @ shared.T``.
    """

    arms: IntArray
    means: FloatArray
    variances: FloatArray
    shared: FloatArray

    def on(self, arms: IntArray) -> Self:
        """Select increasing `arms`. One that was never pulled has infinite error."""
        _, source, target = np.intersect1d(
            self.arms, arms, assume_unique=True, return_indices=True
        )
        means, variances = np.zeros(len(arms)), np.full(len(arms), np.inf)
        shared = np.zeros((len(arms), self.shared.shape[1]))
        means[target], variances[target] = self.means[source], self.variances[source]
        shared[target] = self.shared[source]
        return replace(self, arms=arms, means=means, variances=variances, shared=shared)

    def standardised(self, centre: float, scale: float) -> Self:
        """Change units, and keep exact measurements from dividing by zero."""
        return replace(
            self,
            means=(self.means - centre) / scale,
            variances=np.maximum(self.variances / scale**2, 1e-16),
            shared=self.shared / scale,
        )


@dataclass(frozen=True)
class NoiseBounds:
    """What the user said of one pull. It bounds the noise, and is a first guess."""

    resolution: float
    noise: float | None = None
    reward_range: tuple[float, float] | None = None

    def largest(self, centre: float, n_rewards: int) -> float | None:
        """Return the largest variance of a pull that fits what was said."""
        if self.noise is not None:
            return self.noise**2
        if self.reward_range is None:
            return None
        low, high = self.reward_range
        level = self.level(centre, n_rewards)
        return (high - low) ** 2 * level * (1 - level)

    def least(self, centre: float, n_rewards: int) -> float:
        """Return the variance to allow for successes, or failures, not yet seen.

        It fades once the rewards have left the end of their range a few times.
        """
        if self.reward_range is None or self.noise is not None:
            return 0.0
        low, high = self.reward_range
        n_events = n_rewards * max(min(centre - low, high - centre), 0) / (high - low)
        return 2 * (high - low) ** 2 / (n_rewards + 8) * float(np.exp(-n_events / 2))

    def guess(self, centre: float, variance: float, n_rewards: int) -> float:
        """Guess the variance of a pull from the moments of all rewards together."""
        bound = self.largest(centre, n_rewards)
        bound = self.resolution**2 if bound is None else bound
        # A few equal rewards do not show that there is no noise.
        seen = (n_rewards * variance + 2 * bound) / (n_rewards + 2)
        return 0.7 * seen if self.noise is None else min(bound, seen)

    def level(self, centre: float, n_rewards: int) -> float:
        """Place the mean of all rewards in the range, strictly between 0 and 1."""
        assert self.reward_range is not None
        low, high = self.reward_range
        share = min(max((centre - low) / (high - low), 0.0), 1.0)
        return (n_rewards * share + 1) / (n_rewards + 2)


def moments(tally: Tally) -> tuple[float, float]:
    """Return the mean and the variance of all the rewards together."""
    total = max(int(tally.counts.sum()), 1)
    centre = float(tally.counts @ tally.means) / total
    between = tally.counts @ (tally.means - centre) ** 2
    return centre, float(tally.scatter.sum() + between) / total


def shrunk_variances(
    scatter: FloatArray,
    repeats: FloatArray,
    guess: float,
    shape: FloatArray | float = 1.0,
    largest: float | None = None,
) -> FloatArray:
    """Shrink each arm's own variance to `shape` times a pooled one."""
    total = np.sum(scatter / shape) + _GUESS_WEIGHT * guess
    weight = repeats.sum() + _GUESS_WEIGHT
    pooled = total / weight
    if largest is not None and pooled > largest:
        # An arm is pulled again when its first reward was lucky, which inflates its
        # scatter. Only an excess beyond that overrules the bound.
        pooled = max(largest, total / (weight + np.count_nonzero(repeats)))
    return (scatter + _POOL_WEIGHT * pooled * shape) / (repeats + _POOL_WEIGHT)


def measure(
    tally: Tally, n_arms: int, bounds: NoiseBounds
) -> tuple[Measurements, FloatArray]:
    """Return the arms' means, and the variance of one more pull of every arm.

    Within a range, the variance is expected to follow (mean - low) * (high - mean).
    """
    counts, means, scatter = np.zeros((3, n_arms))
    counts[tally.arms], means[tally.arms], scatter[tally.arms] = tally[1:]
    centre, variance = moments(tally)
    total = int(tally.counts.sum())
    shape = np.ones(n_arms)
    skew: FloatArray = shape
    if bounds.reward_range is not None:
        low, high = bounds.reward_range
        overall = bounds.level(centre, total)
        own = np.clip((means - low) / (high - low), 0, 1)
        # One lucky reward must not make an arm look noiseless, least of all when
        # such rewards are rare.
        prior_weight = 2 / min(overall, 1 - overall)
        level = (counts * own + prior_weight * overall) / (counts + prior_weight)
        shape = level * (1 - level) / (overall * (1 - overall))
        if bounds.noise is None:
            skew = _allowance_for_skew(level, bounds.resolution / (high - low))
    guess = bounds.guess(centre, variance, total)
    repeats = np.maximum(counts - 1, 0)
    noise = shrunk_variances(
        scatter, repeats, guess, shape, bounds.largest(centre, total)
    )
    noise *= skew
    noise = np.maximum(noise, bounds.least(centre, total)) * (bounds.noise != 0)
    errors = noise[tally.arms] / tally.counts
    shared = np.zeros((len(errors), 0))
    return Measurements(tally.arms, tally.means, errors, shared), noise


def _allowance_for_skew(level: FloatArray, step: float) -> FloatArray:
    """Return a factor on the variance of arms near an end of the range.

    An arm that is really a `step` further in would be much noisier than it looks,
    and a normal likelihood would rule that out too soon.
    """
    inner = np.minimum(np.minimum(level, 1 - level) + step, 0.5)
    return np.maximum(inner * (1 - inner) / (level * (1 - level)) / 1.25, 1)
