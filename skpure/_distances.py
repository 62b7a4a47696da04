"""Distances between rows, their median, and the RBF kernel on them."""

import numpy as np

from skpure._typing import FloatArray, IntArray

# Rows count as nearly equal below this share of a far pair's distance. More would
# blur real neighbours; less would let the jitter inside a cluster set the scale.
NEARLY_EQUAL = 1e-3
# exp(-40) is lost in rounding beside 1, and keeps clear of slow subnormal numbers.
_LEAST_EXPONENT = -40


def fixed_sample(items: IntArray, size: int) -> IntArray:
    """Return at most `size` of `items`, in order, and the same ones every time.

    Even spacing could fall into step with the rows of a grid.
    """
    size = min(size, len(items))
    chosen = np.random.default_rng(0).choice(len(items), size, replace=False)
    return items[np.sort(chosen)]


def squared_distances(
    products: FloatArray, norms: FloatArray, other_norms: FloatArray
) -> FloatArray:
    """Return ‖x‖² - 2⟨x, y⟩ + ‖y‖²: fast, with an error that grows with the norms."""
    squares = products * -2
    squares += norms[:, None]
    squares += other_norms
    return squares


def median_distance(distances: FloatArray, *, squared: bool = True) -> float:
    """Return the median of pairs' distances, or 1 if none is positive.

    Nearly equal pairs are left out. Inside a tight cluster they would set a width
    at which no two arms resemble each other.
    """
    if not (distances > 0).any():
        return 1.0
    # Not the maximum: beside one wild row, all the others look nearly equal.
    far = max(float(np.quantile(distances, 0.9, method="lower")), 0.0)
    negligible = far * (NEARLY_EQUAL**2 if squared else NEARLY_EQUAL)
    return float(np.median(distances[distances > negligible]))


def rbf_kernel(squares: FloatArray, rate: float) -> FloatArray:
    """Return exp(-rate · squares), for squared distances."""
    exponent = squares * -rate
    return np.exp(exponent.clip(_LEAST_EXPONENT, 0, out=exponent), out=exponent)
