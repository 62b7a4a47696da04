"""Make a design sparse, since every arm in its support costs at least one pull."""

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.linalg.blas import dger
from scipy.linalg.lapack import dpstrf

from skpure._typing import FloatArray
from skpure.design._geometry import (
    accurate_inverse_root,
    inverse_root,
    spanning_rows,
    tie_breakers,
)
from skpure.design._pairs import far_pairs

# A direction counts as spanned above the first size, and as absent below the second.
CLEARLY_SPANNED = 1e-6
CLEARLY_ABSENT = 1e-12
# Weights under these shares of a typical one are dropped in turn, until one cut does
# no harm. Each try costs a search for far pairs.
_CUTOFFS = np.array([0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6])
# Arms emptied at once. Memory grows with the square, and more saves factorisations.
_BATCH = 1000


def prune(
    arms: FloatArray, weights: FloatArray, points: FloatArray, allowed: float
) -> tuple[FloatArray, FloatArray]:
    """Zero as many light weights as leaves the largest variance within `allowed`.

    Return the new weights, and their `inverse_root` within the span of their support.
    """
    typical = weights @ weights
    for cutoff in typical * _CUTOFFS:
        trial = np.where(weights < cutoff, 0, weights)
        if np.array_equal(trial, weights):
            break
        root = _singular_root(arms, trial, points)
        if root is None:
            needed = spanning_rows(arms * np.sqrt(weights)[:, None])
            trial[needed] = np.maximum(trial[needed], cutoff)
            root = accurate_inverse_root(arms, trial)
        root *= np.sqrt(trial.sum())
        if far_pairs(points @ root, allowed).distances.max() <= allowed:
            return trial / trial.sum(), root
    return weights, accurate_inverse_root(arms, weights)


def _singular_root(
    arms: FloatArray, weights: FloatArray, points: FloatArray
) -> FloatArray | None:
    """Return `inverse_root` within the span of the support.

    Return None if a point lies outside that span, or if rounding makes it unclear.
    """
    arms, weights = arms[weights > 0], weights[weights > 0]
    basis, factor, _ = qr(arms.T, mode="economic", pivoting=True)
    sizes = np.abs(factor.diagonal())
    spanned = sizes > CLEARLY_SPANNED * sizes[0]
    if not spanned.any() or (sizes[~spanned] > CLEARLY_ABSENT * sizes[0]).any():
        return None
    basis = basis[:, spanned]
    if basis.shape[1] < len(basis):
        missed = points - points @ basis @ basis.T
        if np.abs(missed).max() > CLEARLY_ABSENT * np.abs(points).max():
            return None
    return basis @ accurate_inverse_root(arms @ basis, weights)


def caratheodory(arms: FloatArray, weights: FloatArray) -> FloatArray:
    """Move positive weights onto at most d(d+1)/2 + 1 arms, keeping Σ λ zzᵀ and Σ λ.

    That is possible as the vectors (zzᵀ, 1) span no more dimensions.
    """
    limit = arms.shape[1] * (arms.shape[1] + 1) // 2 + 1
    if len(arms) <= limit:
        return weights
    weights = weights * tie_breakers(len(weights))
    arms = arms @ inverse_root(arms, weights)
    while len(support := np.flatnonzero(weights)) > limit:
        batch = support[: limit + _BATCH]
        weights[batch] = _move_to_basis(arms[batch], weights[batch], limit)
    return weights / weights.sum()


def _move_to_basis(arms: FloatArray, weights: FloatArray, limit: int) -> FloatArray:
    """Choose a basis of the vectors (zzᵀ, 1), and empty the other arms one by one.

    Each hands its weight to the basis, or else replaces the first member to run out.
    """
    scaled = arms * np.sqrt(weights)[:, None]
    products = scaled @ scaled.T
    products *= products
    products = dger(1.0, weights, weights, a=products.T, overwrite_a=True)
    negligible = 1e-13 * products.diagonal().max()
    factor, order, rank, _ = dpstrf(products, tol=negligible, overwrite_a=True)
    rank, order = min(rank, limit), order - 1

    # Column j writes the j-th outsider's weighted vector in terms of the basis's.
    tableau = solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
    tableau = np.asfortranarray(tableau)
    basis, held = order[:rank].copy(), np.ones(rank)
    for j, outsider in enumerate(order[rank:]):
        column = tableau[:, j].copy()
        rates = column / held
        leaver = rates.argmin()
        moved = 1 / max(1.0, -rates[leaver])
        held += moved * column
        if moved < 1:
            basis[leaver], held[leaver] = outsider, 1 - moved
            multiples = tableau[leaver, j:] / column[leaver]
            dger(-1.0, column, multiples, a=tableau[:, j:], overwrite_a=True)
            tableau[leaver, j:] = multiples
        np.maximum(held, 1e-12, out=held)
    reduced = np.zeros_like(weights)
    reduced[basis] = held * weights[basis]
    return reduced
