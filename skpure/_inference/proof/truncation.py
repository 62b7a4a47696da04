"""How far a mean may be from linear in the features that were kept."""

import math
from typing import TypeVar

import numpy as np

from skpure._typing import FloatArray, IntArray

Norm = TypeVar("Norm", float, FloatArray)

# Rounding is ignored below these shares of epsilon and of the top singular value.
# Counting less would deny a certificate to features that are exact in all but name.
_SLIGHT_BIAS = 1e-3
_SLIGHT_NORM = 1e-10


def tail_norms(points: FloatArray, cuts: IntArray) -> FloatArray:
    """For each number of leading columns, the largest norm of the rest of a row."""
    dropped = np.cumsum(points[:, ::-1] ** 2, axis=1).max(axis=0)[::-1]
    return np.sqrt(np.r_[dropped, 0.0])[cuts]


def counted_rounding(rounding: float, top: float, C: float, epsilon: float) -> float:
    """A row's rounding error, if coefficients of norm `C` could make it matter.

    `C` may be infinite. `top` is the largest singular value of the features.
    """
    slight = _SLIGHT_NORM * top if math.isinf(C) else _SLIGHT_BIAS * epsilon / (C or 1)
    return rounding if C and rounding > slight else 0.0


def linear_error(C: float, dropped_norm: Norm, misspecification: float) -> Norm:
    """The paper's γ̃. By Cauchy-Schwarz, dropped features move a mean by C × norm."""
    return C * dropped_norm + misspecification
