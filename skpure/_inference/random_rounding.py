"""Turn shares into whole pulls, without bias."""

import numpy as np

from skpure._typing import FloatArray, IntArray


def round_at_random(
    weights: FloatArray | IntArray, size: int, rng: np.random.Generator
) -> IntArray:
    """Whole counts that sum to `size`, each its share rounded up or down at random.

    This is systematic sampling: one random offset rounds all the running totals.
    """
    bounds = np.cumsum(weights)
    marks = np.floor(bounds / bounds[-1] * size + rng.uniform(0, 1 - 1e-6))
    return np.diff(marks, prepend=0).astype(np.intp)


def round_within(
    weights: FloatArray, caps: IntArray, size: int, rng: np.random.Generator
) -> IntArray:
    """As `round_at_random`, but what exceeds `caps` is shared among the others.

    Entries of no weight get only what the rest cannot take. The caps must hold `size`.
    """
    counts = np.zeros(len(caps), np.intp)
    while (missing := size - int(counts.sum())) > 0:
        has_room = counts < caps
        shares = weights * has_room if weights[has_room].any() else caps - counts
        counts = np.minimum(counts + round_at_random(shares, missing, rng), caps)
    return counts
