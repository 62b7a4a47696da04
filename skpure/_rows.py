"""Work on the rows of a dense or sparse matrix, a block at a time."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import pairwise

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
    if sparse.issparse(X):
        return row_norms(X, squared=True)
    return np.einsum("ij,ij->i", X, X, dtype=np.float64, casting="same_kind")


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
    digests = (sha256(row).digest() for row in _row_bytes(X))
    keys = np.fromiter(digests, dtype="V32")
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    twins = first[inverse]
    first.sort()
    return first, np.searchsorted(first, twins)


def _row_bytes(X: Matrix) -> Iterator[bytes]:
    """Yield bytes for each row, which are equal only if the rows are."""
    if sparse.issparse(X):
        X = canonical(X)
        for start, stop in pairwise(X.indptr.tolist()):
            yield X.indices[start:stop].tobytes() + X.data[start:stop].tobytes()
        return
    X = np.asarray(X)
    for rows in row_blocks(*X.shape):
        for row in take(X, rows) + 0.0:  # adding 0.0 turns -0.0 into 0.0
            yield row.tobytes()
