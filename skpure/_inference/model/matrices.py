"""Matrix steps that the mixed models share."""

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack

from skpure._typing import FloatArray, IntArray


def indicator(labels: IntArray, n_labels: int) -> sparse.csr_array:
    """Return the matrix that sums entries by their label."""
    positions = np.arange(len(labels))
    return sparse.csr_array(
        (np.ones(len(labels)), (labels, positions)), shape=(n_labels, len(labels))
    )


def inverse(precision: FloatArray) -> FloatArray:
    """Invert a positive definite matrix."""
    lower = np.tril(lapack.dpotri(linalg.cholesky(precision, lower=True), lower=1)[0])
    return lower + np.tril(lower, -1).T
