"""Kernels between two blocks of rows, computed without cancellation."""

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import additive_chi2_kernel, manhattan_distances

from skpure._row_blocks import row_blocks
from skpure._typing import BoolArray, FloatArray, IntArray, Matrix
from skpure._validation import check_count
from skpure.embeddings._adapters import on_dense_blocks
from skpure.embeddings._rows import (
    dense,
    inner_products,
    squared_norms,
    stored_width,
    take,
)

_MEDIAN_SAMPLE = 2_000


def rbf(X: Matrix, Y: Matrix, gamma: float) -> FloatArray:
    """Return exp(-γ‖x - y‖²), accurate however far the rows are from the origin."""
    if gamma * squared_norms(Y).max() <= 100:
        squares = _expanded_distances(X, Y)
    else:
        origin = _central_row(Y)
        near_X, near_Y = _shift(X, origin), _shift(Y, origin)
        squares = _expanded_distances(near_X, near_Y)
        lengths = squared_norms(near_Y)
        unsure = (squares < lengths / 100) & (gamma * lengths > 100)
        _recompute_distances(squares, X, Y, unsure)
    squares *= -gamma
    return np.exp(squares, out=squares)


def tanimoto(X: Matrix, Y: Matrix) -> FloatArray:
    """Return ⟨x, y⟩ / (‖x‖² + ‖y‖² - ⟨x, y⟩), and 1 between two rows of zeros."""
    shared = inner_products(X, Y)
    union = np.add.outer(squared_norms(X), squared_norms(Y))
    union -= shared
    return np.divide(shared, union, out=np.ones_like(union), where=union > 0)


def ntk(X: Matrix, Y: Matrix, depth: int = 3) -> FloatArray:
    """Return the tangent kernel of an infinitely wide ReLU network."""
    return ntk_matrices(X, Y, depth)[0]


def ntk_matrices(X: Matrix, Y: Matrix, depth: int = 3) -> tuple[FloatArray, FloatArray]:
    """Return H and H̃ of the paper's Definition 3, for `depth` layers of weights.

    Every layer keeps the rows' norms, so the recursion runs on their angle θ. The
    definition's two expectations are (sin θ + (π - θ) cos θ) / π and 1 - θ / π.
    """
    depth = check_count(depth, "depth")
    angle = _angles(X, Y)
    tangent = covariance = np.cos(angle)
    for _ in range(depth - 1):
        # 1 - covariance, arranged so that a small angle keeps its digits.
        bend = (np.sin(angle) - angle * covariance) / np.pi
        gap = np.maximum(2 * np.sin(angle / 2) ** 2 - bend, 0)
        covariance = 1 - gap
        tangent = tangent * (1 - angle / np.pi) + covariance
        angle = 2 * np.arcsin(np.sqrt(gap / 2))
    norms = np.outer(np.sqrt(squared_norms(X)), np.sqrt(squared_norms(Y)))
    return norms * (tangent + covariance) / 2, norms * tangent


def median_gamma(X: Matrix, distinct: IntArray, kernel: str) -> float:
    """Return 1 over the median distance between rows, in `kernel`'s own measure.

    Nearly equal rows are left out. Inside a tight cluster they would set a width
    at which no two arms resemble each other.
    """
    sample = distinct
    if len(sample) > _MEDIAN_SAMPLE:
        sample = np.random.default_rng(0).choice(sample, _MEDIAN_SAMPLE, replace=False)
    X = take(X, sample)
    if kernel == "laplacian":
        distances, negligible = manhattan_distances(X), 1e-3
    elif kernel == "chi2":
        distances, negligible = -on_dense_blocks(additive_chi2_kernel, X, X), 1e-6
    else:
        X = _shift(X, _central_row(X))
        distances, negligible = _expanded_distances(X, X), 1e-6
    pairs = distances[~np.tri(len(sample), dtype=bool)]
    if not (pairs > 0).any():
        return 1.0
    # Not the maximum: beside one wild row, all the others look nearly equal.
    far = np.quantile(pairs, 0.9, method="lower")
    return float(1 / np.median(pairs[pairs > negligible * far]))


def _angles(X: Matrix, Y: Matrix) -> FloatArray:
    """Return the angles between rows. An arccosine would lose half the digits."""
    X, Y = _unit_rows(X), _unit_rows(Y)
    cosines = inner_products(X, Y)
    apart, opposed = 2 - 2 * cosines, 2 + 2 * cosines
    _recompute_distances(apart, X, Y, apart < 1e-3)
    _recompute_distances(opposed, X, -Y, opposed < 1e-3)
    return 2 * np.arctan2(np.sqrt(apart), np.sqrt(opposed))


def _unit_rows(X: Matrix) -> Matrix:
    norms = np.sqrt(squared_norms(X))
    return sparse.diags_array(1 / np.where(norms > 0, norms, 1)) @ X


def _expanded_distances(X: Matrix, Y: Matrix) -> FloatArray:
    """Return ‖x‖² - 2⟨x, y⟩ + ‖y‖²: fast, with an error that grows with the norms."""
    squares = inner_products(X, -2 * Y)
    squares += squared_norms(X)[:, None]
    squares += squared_norms(Y)
    return np.maximum(squares, 0, out=squares)


def _recompute_distances(
    squares: FloatArray, X: Matrix, Y: Matrix, where: BoolArray
) -> None:
    rows, columns = np.nonzero(where)
    for part in row_blocks(len(rows), stored_width(X) + stored_width(Y)):
        differences = X[rows[part]] - Y[columns[part]]
        squares[rows[part], columns[part]] = squared_norms(differences)


def _central_row(X: Matrix) -> Matrix:
    """Return the row nearest the mean, which is as sparse as the others."""
    moved = _shift(X, X[[0]])
    mean = np.asarray(moved.mean(axis=0)).ravel()
    return X[[np.argmin(squared_norms(moved) - 2 * (moved @ mean))]]


def _shift(X: Matrix, origin: Matrix) -> Matrix:
    if not sparse.issparse(X):
        return X - dense(origin)
    return X - sparse.csr_array(origin)[np.zeros(X.shape[0], dtype=int)]
