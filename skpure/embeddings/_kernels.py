"""Kernels between two blocks of rows, computed without cancellation."""

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import additive_chi2_kernel, manhattan_distances

from skpure._distances import (
    fixed_sample,
    median_distance,
    rbf_kernel,
    squared_distances,
)
from skpure._row_blocks import row_blocks
from skpure._rows import (
    dense,
    inner_products,
    squared_norms,
    stored_width,
    take,
)
from skpure._typing import BoolArray, FloatArray, IntArray, Matrix
from skpure._validation import check_count
from skpure.embeddings._adapters import on_dense_blocks

# Rows that the median distance is read from. The time grows with its square.
_MEDIAN_SAMPLE = 2_000
# Expanding ‖x - y‖² cancels digits. Where the terms are this many times the result
# and the kernel's width, the rows are subtracted instead: exact, but slow.
_MOST_CANCELLATION = 100
# Likewise for unit rows nearer than this, in squared distance.
_NEARLY_PARALLEL = 1e-3


def rbf(X: Matrix, Y: Matrix, gamma: float) -> FloatArray:
    """Return exp(-γ‖x - y‖²), accurate however far the rows are from the origin."""
    if gamma * squared_norms(Y).max() <= _MOST_CANCELLATION:
        squares = _expanded_distances(X, Y)
    else:
        origin = _central_row(Y)
        near_X, near_Y = _shift(X, origin), _shift(Y, origin)
        squares = _expanded_distances(near_X, near_Y)
        safe = squared_norms(near_Y) / _MOST_CANCELLATION
        unsure = (squares < safe) & (gamma * safe > 1)
        _recompute_distances(squares, X, Y, unsure)
    return rbf_kernel(squares, gamma)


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
    """Return 1 over the median distance between rows, in `kernel`'s own measure."""
    X = take(X, fixed_sample(distinct, _MEDIAN_SAMPLE))
    if kernel == "laplacian":
        distances = manhattan_distances(X)
    elif kernel == "chi2":
        distances = -on_dense_blocks(additive_chi2_kernel, X, X)
    else:
        X = _shift(X, _central_row(X))
        distances = _expanded_distances(X, X)
    pairs = distances[~np.tri(len(distances), dtype=bool)]
    return 1 / median_distance(pairs, squared=kernel != "laplacian")


def _angles(X: Matrix, Y: Matrix) -> FloatArray:
    """Return the angles between rows. An arccosine would lose half the digits."""
    X, Y = _unit_rows(X), _unit_rows(Y)
    cosines = inner_products(X, Y)
    apart, opposed = 2 - 2 * cosines, 2 + 2 * cosines
    _recompute_distances(apart, X, Y, apart < _NEARLY_PARALLEL)
    _recompute_distances(opposed, X, -Y, opposed < _NEARLY_PARALLEL)
    return 2 * np.arctan2(np.sqrt(apart), np.sqrt(opposed))


def _unit_rows(X: Matrix) -> Matrix:
    norms = np.sqrt(squared_norms(X))
    return sparse.diags_array(1 / np.where(norms > 0, norms, 1)) @ X


def _expanded_distances(X: Matrix, Y: Matrix) -> FloatArray:
    norms = squared_norms(X), squared_norms(Y)
    return squared_distances(inner_products(X, Y), *norms)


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
