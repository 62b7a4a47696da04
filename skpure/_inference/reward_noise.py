"""How noisy one pull of each arm is, learnt from repeated pulls."""

import numpy as np

from skpure._typing import FloatArray, IntArray

# How many repeats the first guess is worth, and the pooled value for one arm.
_GUESS_WEIGHT = 4.0
_POOL_WEIGHT = 20.0


def reward_moments(
    counts: IntArray, means: FloatArray, scatter: FloatArray
) -> tuple[float, float]:
    """Return the mean and the variance of all the rewards together."""
    total = max(int(counts.sum()), 1)
    centre = float(counts @ means) / total
    return centre, float(scatter.sum() + counts @ (means - centre) ** 2) / total


def noise_variances(
    counts: IntArray,
    means: FloatArray,
    scatter: FloatArray,
    *,
    noise: float | None,
    reward_range: tuple[float, float] | None,
    resolution: float,
) -> FloatArray:
    """Estimate the variance of one pull of each arm.

    A stated `noise` or `reward_range` is only an upper bound, so it serves as a
    first guess that repeats overrule. Each arm's own scatter is shrunk to a pooled
    value, which within a range follows ``(mean - low) * (high - mean)``.
    """
    if noise == 0:
        return np.zeros(len(counts))
    centre, variance = reward_moments(counts, means, scatter)
    total = int(counts.sum())
    repeats = np.maximum(counts - 1, 0)
    shape = np.ones(len(counts))
    bound = resolution**2 if noise is None else noise**2
    if reward_range is not None:
        low, high = reward_range
        overall = np.clip(
            (total * (centre - low) / (high - low) + 1) / (total + 2), 0.01, 0.99
        )
        level = (counts * (means - low) / (high - low) + 4 * overall) / (counts + 4)
        level = np.clip(level, 0.01, 0.99)
        shape = level * (1 - level) / (overall * (1 - overall))
        if noise is None:
            bound = (high - low) ** 2 * overall * (1 - overall)
    # A few equal rewards do not show that there is no noise.
    seen = (total * variance + 2 * bound) / (total + 2)
    guess = 0.7 * seen if noise is None else min(bound, seen)
    pooled = (np.sum(scatter / shape) + _GUESS_WEIGHT * guess) / (
        repeats.sum() + _GUESS_WEIGHT
    )
    return (scatter + _POOL_WEIGHT * pooled * shape) / (repeats + _POOL_WEIGHT)
