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
