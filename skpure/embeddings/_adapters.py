"""Make any kernel function take two blocks of rows, dense or sparse."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from skpure._row_blocks import row_blocks
from skpure._rows import dense, take
from skpure._typing import FloatArray, Matrix

Kernel: TypeAlias = Callable[..., Any]


def on_dense_blocks(kernel: Kernel, X: Matrix, Y: Matrix) -> FloatArray:
    """Evaluate a kernel that needs writable arrays, on a few rows at a time."""
    result = np.empty((X.shape[0], Y.shape[0]))
    for rows in row_blocks(*X.shape):
        A = np.array(dense(X[rows]))
        for columns in row_blocks(*Y.shape):
            B = np.array(dense(Y[columns]))
            result[rows, columns] = _checked(kernel(A, B), A, B)
    return result


def on_matrices(kernel: Kernel, X: Matrix) -> Kernel:
    """Return a user's kernel as a function of two blocks of `X`.

    Scikit-learn has two conventions: SVC passes matrices, and KernelPCA rows. The
    first form that works, fastest first, is the one used.
    """
    # With these sizes no function of two rows can pass for a Gram matrix.
    sizes = 2, 4 if X.shape[1] == 3 else 3
    A, B = (take(X, np.arange(size) % X.shape[0]) for size in sizes)
    by_rows = partial(_row_by_row, kernel)
    forms: list[Kernel] = [
        kernel,
        partial(on_dense_blocks, kernel),
        partial(on_dense_blocks, by_rows),
    ]
    for form in forms:
        with suppress(Exception):  # a broken kernel raises again in the last form
            _checked(form(A, B), A, B)
            return form
    return by_rows


def _row_by_row(kernel: Kernel, X: Matrix, Y: Matrix) -> FloatArray:
    xs, ys = (list(sparse.csr_matrix(A) if sparse.issparse(A) else A) for A in (X, Y))
    values = np.array([[dense(kernel(x, y)) for y in ys] for x in xs], dtype=float)
    if values.size != len(xs) * len(ys):
        raise ValueError(
            "A callable kernel must return a number for two rows, or the Gram matrix "
            f"for two matrices; for two rows it gave shape {values.shape[2:]}."
        )
    return values.reshape(len(xs), len(ys))


def _checked(gram: Matrix, X: Matrix, Y: Matrix) -> FloatArray:
    if np.shape(gram) != (X.shape[0], Y.shape[0]):
        raise ValueError(f"The kernel gave a matrix of shape {np.shape(gram)}.")
    return dense(gram)
