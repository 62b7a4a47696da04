"""Work on the rows of a dense or sparse matrix, a block at a time."""

from itertools import count

import numpy as np
import pandas as pd
from pandas.util import hash_array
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
    X = canonical(X) if sparse.issparse(X) else np.asarray(X)
    width, salts = stored_width(X), count(1)
    blocks = row_blocks(X.shape[0], 16 * width)  # small enough to stay in the cache
    while True:  # Sorting the rows themselves would take a float copy of them all.
        keys = hash_array(np.arange(X.shape[1]) + next(salts))
        hashes = [_hash(take(X, rows), keys) for rows in blocks]
        inverse = pd.factorize(np.concatenate(hashes))[0]
        first = np.unique(inverse, return_index=True)[1]
        copies = np.flatnonzero(first[inverse] != np.arange(len(inverse)))
        parts = (copies[part] for part in row_blocks(len(copies), width))
        if not any(_differ(X, rows, first[inverse[rows]]) for rows in parts):
            return first, inverse  # otherwise two hashes collided


def _differ(X: Matrix, rows: IntArray, others: IntArray) -> bool:
    # A difference of NaN counts as none, or no salt would ever satisfy.
    return bool((abs(take(X, rows) - take(X, others)) > 0).sum())


def _hash(rows: Matrix, keys: IntArray) -> IntArray:
    """Sum over each row a scramble of every entry with its column's key."""
    if not sparse.issparse(rows):
        bits = (rows + 0.0).view(np.uint64) ^ keys  # adding 0.0 turns -0.0 into 0.0
        return hash_array(bits.ravel()).reshape(bits.shape).sum(axis=1)
    totals = np.zeros(rows.nnz + 1, dtype=np.uint64)
    totals[1:] = hash_array(rows.data.view(np.uint64) ^ keys[rows.indices]).cumsum()
    return np.diff(totals[rows.indptr])
