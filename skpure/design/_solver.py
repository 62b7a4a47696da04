"""The design that minimises the largest variance of a difference of targets."""

from dataclasses import dataclass

import numpy as np

from skpure._rows import distinct_rows
from skpure._typing import FloatArray, IntArray
from skpure.design._geometry import Whitener
from skpure.design._pairs import far_pairs
from skpure.design._search import search
from skpure.design._support import caratheodory, prune

# Breaking ties costs about a tenth of this.
LEAST_TOL = 1e-6
# Distances that the proof of the upper bound may compute: all, for 30,000 targets.
PROOF_BUDGET = 5 * 10**8
# The share of `tol` that the search leaves for pruning the support.
_FOR_PRUNING = 0.1


@dataclass(frozen=True, eq=False)
class Design:
    """Shares of the pulls, with proof of how good they are.

    This is what :func:`optimal_design` returns. Variances are those of a
    least-squares estimate, times the number of pulls, for noise of variance 1.

    Attributes
    ----------
    weights : ndarray of shape (n_arms,)
        Each arm's share of the pulls. They sum to one.
    value : float
        Under these weights, no difference of two targets has a larger variance.
    lower_bound : float
        No weights whatever bring the largest variance below this.

    Examples
    --------
    >>> from skpure.design import optimal_design
    >>> optimal_design([[1, 0], [0, 1]])
    Design(weights=array([0.5, 0.5]), value=4.0, lower_bound=4.0)
    """

    weights: FloatArray
    value: float
    lower_bound: float


def solve_design(Z: FloatArray, targets: IntArray, tol: float = 0.01) -> Design:
    """Solve for the rows of `Z` at the indices `targets`, with no check or warning."""
    Z, targets = np.asarray(Z, dtype=float), np.asarray(targets)
    arms, label = distinct_rows(Z)
    chosen, first = np.unique(label[targets], return_index=True)
    # Of equal rows, it is a target that gets the weight.
    arms[chosen] = targets[first]
    targets = arms[chosen]
    if len(targets) == 1:
        return _even(len(Z), targets, 0.0)
    whiten = Whitener.of(Z[arms])
    if whiten.rank == len(arms):
        # No arm says anything about another, so a pair's variance is 1/λ + 1/λ'.
        return _even(len(Z), targets, 2.0 * len(targets))
    points = whiten(Z[targets] - Z[targets[0]])
    if not points.any():
        return _even(len(Z), targets[:1], 0.0)
    return _solve(len(Z), arms, whiten(Z[arms]), points, tol)


def solve_for_rows(Z: FloatArray, targets: FloatArray, tol: float) -> Design:
    """Solve for target rows that need not be rows of `Z`."""
    arms, _ = distinct_rows(Z)
    whiten = Whitener.of(Z[arms])
    if not whiten.spans_differences(targets):
        raise ValueError(
            "A difference between two targets lies outside the span of the rows of "
            "Z, so no pulls can estimate it."
        )
    points = whiten(targets[distinct_rows(targets)[0]] - targets[0])
    if not points.any():
        nearest = np.abs(Z - targets[0]).max(axis=1).argmin(keepdims=True)
        return _even(len(Z), nearest, 0.0)
    return _solve(len(Z), arms, whiten(Z[arms]), points, tol)


def _even(n_rows: int, support: IntArray, value: float) -> Design:
    weights = np.zeros(n_rows)
    weights[support] = 1 / len(support)
    return Design(weights, value, value)


def _solve(
    n_rows: int, ids: IntArray, arms: FloatArray, points: FloatArray, tol: float
) -> Design:
    """Search, thin out the support, and prove the value of what is left."""
    tol = max(tol, LEAST_TOL)
    unit = np.abs(points).max()
    points /= unit
    found, seen, lower = search(arms, points, (1 - _FOR_PRUNING) * tol)
    ids, arms = ids[found.ids], arms[found.ids]
    shares = caratheodory(arms, found.weights)
    allowed = max((1 + tol) * lower, (1 + _FOR_PRUNING * tol) * seen)
    shares, root = prune(arms, shares, points, allowed)
    value = far_pairs(points @ root, lower, PROOF_BUDGET).bound
    weights = np.zeros(n_rows)
    weights[ids] = shares
    return Design(weights, float(value * unit**2), float(lower * unit**2))
