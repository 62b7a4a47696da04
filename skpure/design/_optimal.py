"""The public entry to the solver."""

import numpy as np
from numpy.typing import ArrayLike

from skpure.design._solver import Design, solve_design


def optimal_design(
    Z: ArrayLike, targets: ArrayLike | None = None, *, tol: float = 0.01
) -> Design:
    """Minimise the largest variance of a difference between two target rows."""
    Z = np.asarray(Z, dtype=float)
    rows = np.arange(len(Z))
    return solve_design(Z, rows if targets is None else rows[np.asarray(targets)], tol)
