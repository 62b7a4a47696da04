"""Work on the rows of a dense or sparse matrix, a block at a time."""

from itertools import count
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from skpure._row_blocks import BLOCK_ENTRIES, row_blocks
from skpure._typing import FloatArray, IntArray, Matrix


def stored_width(X: Matrix) -> int:
    """Return how many numbers an average row takes in memory."""
    return X.nnz // max(X.shape[0], 1) if sparse.issparse(X) else X.shape[1]


def take(X: Matrix, rows: IntArray | slice) -> Matrix:
    """Return some rows in float64, so that a table of bits is never widened whole."""
    return X[rows].astype(np.float64, copy=False)


def dense(X: Matrix) -> FloatArray:
    """Return `X` as an array."""
    return X.toarray() if sparse.issparse(X) else X


def canonical(X: Matrix) -> Matrix:
    """Return a float CSR copy of sparse `X` in which equal rows are stored alike."""
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    # This constructor narrows the indices to the 32 bits that some kernels need.
    return sparse.csr_array(sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape))


def squared_norms(X: Matrix) -> FloatArray:
    """Return the squared length of each row."""
    blocks = row_blocks(X.shape[0], stored_width(X))
    return np.concatenate([row_norms(take(X, rows), squared=True) for rows in blocks])


def inner_products(X: Matrix, Y: Matrix) -> FloatArray:
    """Return ``X @ Y.T`` as an array."""
    if Y.shape[0] * Y.shape[1] <= 2 * BLOCK_ENTRIES:
        Y = dense(Y)  # sparse times dense is several times faster
    return safe_sparse_dot(X, Y.T, dense_output=True)


def distinct_rows(X: Matrix) -> tuple[IntArray, IntArray]:
    """Group the rows of `X` that are exactly equal.

    Returns the first row of each group, in order of appearance, and each row's
    group, so that ``X[first][inverse]`` is `X`.

    >>> distinct_rows(np.array([[1.0, 0.0], [2.0, 3.0], [1.0, -0.0]]))
    (array([0, 1]), array([0, 1, 0]))
    """
    X = canonical(X) if sparse.issparse(X) else np.asarray(X)
    blocks = row_blocks(X.shape[0], stored_width(X))
    salts = count()
    while True:
        salt = next(salts)
        hashes = np.concatenate([_hash(_bits(X, rows), salt) for rows in blocks])
        _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        twins = first[inverse]
        if _are_twins(X, twins):  # otherwise two hashes collided
            first.sort()
            return first, np.searchsorted(first, twins)


def _bits(X: Matrix, rows: IntArray | slice) -> Matrix:
    if sparse.issparse(X):
        block = X[rows]
        parts = block.data.view(np.uint64), block.indices, block.indptr
        return sparse.csr_array(parts, shape=block.shape)
    return (take(X, rows) + 0.0).view(np.uint64)  # adding 0.0 turns -0.0 into 0.0


def _hash(bits: Matrix, salt: int) -> IntArray:
    """Sum over each row a scramble of every entry and its column."""
    if not sparse.issparse(bits):
        keys = _scramble(np.arange(bits.shape[1], dtype=np.uint64) + (salt + 1))
        return _scramble(bits ^ keys).sum(axis=1)
    keys = _scramble(bits.indices.astype(np.uint64) + (salt + 1))
    totals = np.zeros(bits.nnz + 1, dtype=np.uint64)
    np.cumsum(_scramble(bits.data ^ keys), out=totals[1:])
    return np.diff(totals[bits.indptr])


def _scramble(words: Any) -> Any:
    """Apply the output function of the SplitMix64 generator, in place."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    return words


def _are_twins(X: Matrix, twins: IntArray) -> bool:
    copies = np.flatnonzero(twins != np.arange(len(twins)))
    return not any(
        (_bits(X, copies[part]) != _bits(X, twins[copies[part]])).sum()
        for part in row_blocks(len(copies), stored_width(X))
    )
