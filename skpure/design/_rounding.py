"""From shares of the pulls to whole numbers of them."""

import numpy as np
from numpy.typing import ArrayLike

from skpure._typing import IntArray
from skpure._validation import check_count

# Up to here, floating point places every count to well within one pull.
MAX_PULLS = 10**14


def round_design(weights: ArrayLike, n_pulls: int) -> IntArray:
    """Share out a number of pulls according to a design.

    With ``s`` arms in the support, arm ``i`` gets at least one pull and at least
    ``(n_pulls - s) * weights[i]``. A variance of ``v`` under the design is
    therefore at most ``v / (n_pulls - s)`` under the counts.

    Parameters
    ----------
    weights : array-like of shape (n_arms,)
        Each arm's share. They are scaled to sum to one.
    n_pulls : int
        The number of pulls, from the number of positive weights up to 10**14.

    Returns
    -------
    counts : ndarray of shape (n_arms,)
        Integers that sum to `n_pulls`, and are zero where the weight is.

    Examples
    --------
    >>> from skpure.design import round_design
    >>> round_design([0.7, 0.299, 0.0, 0.001], 20)
    array([13,  6,  0,  1])
    """
    weights = np.asarray(weights, dtype=float)
    if weights.ndim != 1:
        raise ValueError(f"weights must be one-dimensional; got shape {weights.shape}.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError("weights must be finite and non-negative, and not all zero.")
    support = np.flatnonzero(weights)
    n_pulls = check_count(n_pulls, "n_pulls")
    if n_pulls < len(support):
        raise ValueError(
            f"n_pulls == {n_pulls} is too few to pull each of the {len(support)} "
            "arms with a positive weight once."
        )
    if n_pulls > MAX_PULLS:
        raise ValueError(f"n_pulls == {n_pulls}, must be at most {MAX_PULLS:.0e}.")

    shares = weights[support] / weights.max()
    shares /= shares.sum()
    given = np.maximum(1, np.ceil((n_pulls - len(support)) * shares)).astype(np.int64)
    while spare := n_pulls - given.sum():
        # The arms furthest below their share get one more; near ties go by index.
        surplus = np.round(given - n_pulls * shares, 6)
        given[np.argsort(surplus, kind="stable")[:spare]] += 1

    counts = np.zeros(len(weights), dtype=np.int64)
    counts[support] = given
    return counts
