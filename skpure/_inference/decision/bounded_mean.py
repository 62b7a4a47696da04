"""A lower bound on a mean that allows for failures too rare to have been seen.

It is Gaffke's (2005), as studied by Learned-Miller and Thomas (2019): add one case at
the worst possible value, weigh all cases at random, uniformly on the simplex, and take
a low quantile of their mean. On two values it is Clopper and Pearson's exact bound, and
on many cases it approaches Student's.
"""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from skpure._typing import FloatArray

_INSIDE = 1e-9  # how far from the ends of an open interval a search begins


def lower_bound(
    values: FloatArray, weights: FloatArray, worst: float, delta: float
) -> float:
    """What the weighted mean of more such `values` exceeds, but by a chance of δ."""
    if (scale := float(values.max()) - worst) <= 0:
        return worst
    heights = np.append((values - worst) / scale, 0.0)
    weights = np.append(weights / weights.max(), 1.0)

    def excess(level: float) -> float:
        return _score_of_negative(weights * (heights - level)) - float(ndtri(delta))

    mean = float(np.average(heights, weights=weights))
    # At the mean itself the saddlepoint formula is 0 / 0.
    low, high = (
        _INSIDE * mean,
        mean - 0.01 * float(np.std(heights)) / len(heights) ** 0.5,
    )
    if high <= low or excess(low) >= 0:
        return worst
    return worst + scale * (high if excess(high) <= 0 else brentq(excess, low, high))


def _score_of_negative(terms: FloatArray) -> float:
    """The normal score of the chance that a sum of exponentials times `terms` is < 0.

    This is Barndorff-Nielsen's saddlepoint formula. The terms' sum must be positive.
    """
    pole = 1 / terms.min()
    tilt = pole * brentq(
        lambda share: (terms / (1 - share * pole * terms)).sum(), 0, 1 - _INSIDE**1.5
    )
    root = -math.sqrt(2 * np.log1p(-tilt * terms).sum())
    slope = tilt * math.sqrt(((terms / (1 - tilt * terms)) ** 2).sum())
    return float(root + math.log(slope / root) / root)
