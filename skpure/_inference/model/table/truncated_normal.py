"""A standard normal between two bounds, accurate far into the tails."""

import numpy as np
from scipy.special import log_ndtr

from skpure._typing import FloatArray

_NO_WIDTH = 1e-6  # closer bounds count as equal


def truncated_moments(
    lower: FloatArray, upper: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the mean and variance of a standard normal between two bounds."""
    sign, near, far = _mirrored(lower, upper)
    mass = log_mass(lower, upper)
    at_near, at_far = (
        np.exp(np.maximum(-(end**2) / 2 - mass, -50)) / np.sqrt(2 * np.pi)
        for end in (near, far)
    )
    mean = at_far - at_near
    return sign * mean, 1 + far * at_far - near * at_near - mean**2


def log_mass(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Return the logarithm of a standard normal's mass between two bounds.

    Where they are equal, it is that of the density, up to a constant.
    """
    wide, logs = upper - lower > _NO_WIDTH, -(lower**2) / 2
    _, near, far = _mirrored(lower[wide], upper[wide])
    log_near = log_ndtr(near)
    logs[wide] = log_near + np.log1p(-np.exp(np.maximum(log_ndtr(far) - log_near, -50)))
    return logs


def _mirrored(lower: FloatArray, upper: FloatArray) -> tuple[FloatArray, ...]:
    """Turn intervals into the left tail, where the distribution keeps its digits."""
    sign = np.where(lower > -upper, -1.0, 1.0)
    near = np.minimum(np.maximum(sign * lower, sign * upper), 30)
    return sign, near, np.maximum(np.minimum(sign * lower, sign * upper), near - 60)
