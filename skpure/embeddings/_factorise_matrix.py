"""The singular value decomposition of a feature matrix: exact or randomised."""

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import safe_sparse_dot

from skpure._row_blocks import BLOCK_ENTRIES, row_blocks
from skpure._rows import (
    dense,
    inner_products,
    squared_norms,
    stored_width,
    take,
)
from skpure._typing import FloatArray, Matrix
from skpure.embeddings._factorise_kernel import factorise_kernel
from skpure.embeddings._factors import (
    AUTO_EXACT_RANK,
    EPS,
    MAX_RANK,
    Factorisation,
    Request,
    rotate_to_principal_axes,
    triangular_factor,
)

# Each costs two passes over X, and brings the subspace nearer to the leading one.
_POWER_ITERATIONS = 4
# Columns under this share of the largest call for the slower, more careful SVD.
_GRADED = 1e-5


def factorise_matrix(X: Matrix, request: Request) -> Factorisation:
    """Express the rows of `X` on its right singular vectors."""
    if not sparse.issparse(X):
        return _decompose(X, request)

    # Hashed features leave most of a million columns empty.
    used = np.unique(X.indices) if X.nnz else np.zeros(1, dtype=int)
    narrow, n_distinct = X[:, used], len(request.first)
    is_wide = len(used) > max(n_distinct, 4 * BLOCK_ENTRIES / X.shape[0])
    if (
        is_wide
        and not _is_graded(_column_norms(narrow))
        and request.low_rank(n_distinct) is None
    ):
        # The singular vectors would be dense, so the rows stand in for them.
        factors = factorise_kernel(
            lambda rows, columns: inner_products(X[rows], X[columns]),
            lambda: squared_norms(X),
            request,
        )
        return replace(factors, basis=X[factors.landmarks])
    entries = np.ones(len(used)), (np.arange(len(used)), used)
    basis = sparse.csr_array(entries, shape=(len(used), X.shape[1]))
    return replace(_decompose(narrow, request), basis=basis)


def coordinates(X: Matrix, basis: Matrix) -> Matrix:
    """Return what the weights of `factorise_matrix` apply to."""
    if basis is None:
        return X
    return safe_sparse_dot(X, basis.T, dense_output=basis.shape[0] <= MAX_RANK)


def _decompose(X: Matrix, request: Request) -> Factorisation:
    rank = request.low_rank(min(len(request.first), X.shape[1]), X.shape[1])
    return _exact(X, request) if rank is None else _low_rank(X, rank, request.rng)


def _exact(X: Matrix, request: Request) -> Factorisation:
    if len(request.first) <= X.shape[1]:
        roots = np.sqrt(np.bincount(request.inverse))[:, None]
        reduced = dense(take(X, request.first)) * roots
    else:
        reduced = triangular_factor(X)

    norms = _column_norms(reduced)
    if _is_graded(norms):
        values, axes = _graded_svd(reduced)
        scales = norms @ np.abs(axes)
    else:
        axes, values, _ = np.linalg.svd(reduced.T, full_matrices=False)
        scales = values[0]
    kept = values > _relative_rounding(X) * scales
    weights = np.ascontiguousarray(axes[:, kept])
    return Factorisation(
        features=_multiply(X, weights),
        singular_values=values[kept],
        weights=weights,
        rounding=values[~kept].max(initial=0),
        finest_detail=norms[norms > 0].min(initial=np.inf),
    )


def _column_norms(X: Matrix) -> FloatArray:
    blocks = (take(X, rows) for rows in row_blocks(X.shape[0], stored_width(X)))
    return np.sqrt(sum((block * block).sum(axis=0) for block in blocks))


def _is_graded(norms: FloatArray) -> bool:
    """Tell whether some columns are so small that others' rounding would blur them."""
    return bool((norms[norms > 0] < _GRADED * norms.max()).any())


def _graded_svd(matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return singular values and right vectors, however unlike the columns' scales.

    Pivoting and the slower QR iteration keep small singular values accurate, so a
    time stamp in nanoseconds does not drown the columns beside it.
    """
    triangle, order = linalg.qr(matrix, mode="r", pivoting=True)
    axes, values, _ = linalg.svd(triangle.T, full_matrices=False, lapack_driver="gesvd")
    return values, axes[np.argsort(order)]


def _low_rank(X: Matrix, rank: int, rng: np.random.Generator) -> Factorisation:
    axes = _leading_subspace(X, rank, rng)
    features = _multiply(X, axes)
    values, rotation = rotate_to_principal_axes(features)
    kept = np.count_nonzero(values > _relative_rounding(X) * values[0])
    features, weights = features[:, :kept], axes @ rotation[:, :kept]

    lengths = squared_norms(X)
    leftover = lengths - squared_norms(features)
    column_losses = np.zeros(X.shape[1])
    # Where that difference cancels, subtract the vectors themselves.
    unsure = np.flatnonzero(leftover < 1e-6 * lengths)
    for part in row_blocks(len(unsure), X.shape[1]):
        rows = unsure[part]
        losses = np.square(dense(take(X, rows)) - features[rows] @ weights.T)
        leftover[rows] = losses.sum(axis=1)
        column_losses += losses.sum(axis=0)
    # Each column is judged on its own scale, or a small one could vanish unnoticed.
    is_complete = len(unsure) == np.count_nonzero(lengths) and np.all(
        np.sqrt(column_losses) <= 1e-9 * _column_norms(X)
    )
    return Factorisation(
        features=features,
        singular_values=values[:kept],
        weights=weights,
        leftover=None if is_complete else leftover,
        rounding=np.sqrt(leftover.max()) if is_complete else 0.0,
    )


def _leading_subspace(X: Matrix, rank: int, rng: np.random.Generator) -> FloatArray:
    """Return orthonormal columns that span about the leading right vectors."""
    n_rows, width = X.shape
    # Summing over blocks is cheap only if they are tall.
    step = max(width, BLOCK_ENTRIES // rank)
    if not sparse.issparse(X):
        step = min(step, max(16, 8 * BLOCK_ENTRIES // width))
    blocks = [slice(start, start + step) for start in range(0, n_rows, step)]

    if width <= AUTO_EXACT_RANK:
        scatter = np.zeros((width, width))
        for rows in blocks:
            block = take(X, rows)
            scatter += dense(block.T @ block)
        return np.linalg.eigh(scatter).eigenvectors[:, -rank:].copy()

    axes = rng.standard_normal((width, rank))
    for _ in range(_POWER_ITERATIONS):
        image = np.zeros_like(axes)
        for rows in blocks:
            block = take(X, rows)
            image += block.T @ (block @ axes)
        # LU keeps the columns apart at a quarter of the price of QR.
        axes = np.ascontiguousarray(linalg.lu(image, permute_l=True)[0])
    return np.ascontiguousarray(linalg.qr(axes, mode="economic")[0])


def _multiply(X: Matrix, weights: FloatArray) -> FloatArray:
    product = np.empty((X.shape[0], weights.shape[1]))
    for rows in row_blocks(X.shape[0], stored_width(X) + weights.shape[1]):
        product[rows] = take(X, rows) @ weights
    return product


def _relative_rounding(X: Matrix) -> float:
    return 8 * EPS * np.sqrt(max(X.shape))
