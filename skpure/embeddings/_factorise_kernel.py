"""Turn a kernel into features: exactly, or by randomly pivoted Cholesky."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack, solve_triangular

from skpure._row_blocks import row_blocks
from skpure._rows import squared_norms
from skpure._typing import FloatArray, IntArray
from skpure.embeddings._factors import (
    EPS,
    Factorisation,
    Request,
    rotate_to_principal_axes,
)

Gram: TypeAlias = Callable[[IntArray, IntArray], FloatArray]

# The share of a kernel's size up to which a flaw in it passes for rounding error.
# It is wide enough for a matrix computed in single precision.
_FLAW_TOLERANCE = 1e-5
# Rows considered in a pass over the pool: more make fewer passes, and worse choices.
# Most are drawn in proportion to their residual, which serves the typical row. A few
# are the worst rows, since a certificate pays for those.
_PIVOTS_A_PASS, _WORST_A_PASS = 128, 16
# A pivot under this share of the largest residual would magnify rounding errors.
_LEAST_PIVOT = 0.01
# Off the diagonal, a sample of rows is all that can be checked in linear time.
_ROWS_CHECKED = 256


def factorise_kernel(
    gram: Gram, diagonal: Callable[[], FloatArray], request: Request
) -> Factorisation:
    """Factorise the matrix of which ``gram(rows, columns)`` gives any block."""
    rank = request.low_rank(len(request.first))
    if rank is None:
        return _eigendecompose(gram, request)
    return _pivoted_cholesky(gram, _finite(diagonal()), rank, request.rng)


def _eigendecompose(gram: Gram, request: Request) -> Factorisation:
    first, size = request.first, len(request.first)
    matrix = np.empty((size, size))
    for rows in row_blocks(size, size):
        matrix[rows] = _finite(gram(first[rows], first))
    check_symmetric(matrix, matrix.T, np.abs(matrix).max())

    # Weighting the distinct rows gives the spectrum of the matrix with repeats.
    roots = np.sqrt(np.bincount(request.inverse))[:, None]
    matrix *= roots
    matrix *= roots.T
    squares, vectors = np.linalg.eigh(matrix)
    del matrix
    _check_semidefinite(squares[0], squares[-1])

    noise = max(10 * EPS * squares[-1], -2 * squares[0])
    kept = np.flatnonzero(squares > noise)[::-1]
    values, vectors = np.sqrt(squares[kept]), vectors[:, kept]
    return Factorisation(
        features=(vectors * (values / roots))[request.inverse],
        singular_values=values,
        weights=vectors * (roots / values),
        landmarks=first,
        rounding=np.sqrt(noise) if len(kept) < size else 0.0,
    )


def _pivoted_cholesky(
    gram: Gram, diagonal: FloatArray, rank: int, rng: np.random.Generator
) -> Factorisation:
    """Project every row on the span of at most `rank` of them.

    What a projection leaves of the diagonal is each row's squared residual.
    """
    n_rows, scale = len(diagonal), diagonal.max()
    every_row, leftover = np.arange(n_rows), diagonal.copy()
    factor = np.zeros((n_rows, rank))
    pivots = np.empty(0, dtype=np.intp)
    while True:
        _check_semidefinite(leftover.min(), scale)
        noise = max(1e-12 * scale, -10 * leftover.min())
        if len(pivots) == rank or leftover.max() <= noise:
            break
        known = factor[:, : len(pivots)]
        new, triangle = _choose_pivots(gram, known, leftover, noise, rng)
        room = rank - len(pivots)
        if not len(new):
            break
        new, triangle = new[:room], triangle[:room, :room]
        whiten = solve_triangular(triangle, np.eye(len(new)), lower=True).T
        explained = known[new].T
        for rows in row_blocks(n_rows, len(new)):
            block = _finite(gram(every_row[rows], new)) - known[rows] @ explained
            block = block @ whiten
            factor[rows, len(pivots) : len(pivots) + len(new)] = block
            leftover[rows] -= squared_norms(block)
        pivots = np.append(pivots, new)

    features = factor[:, : len(pivots)]
    sample = rng.choice(n_rows, min(n_rows, _ROWS_CHECKED), replace=False)
    rest = _unexplained(gram, features, sample, scale)
    _check_semidefinite(np.linalg.eigvalsh(rest)[0], len(sample) * scale)

    triangle = features[pivots]
    values, rotation = rotate_to_principal_axes(features)
    return Factorisation(
        features=features,
        singular_values=values,
        weights=solve_triangular(triangle, rotation, lower=True, trans="T"),
        landmarks=pivots,
        leftover=np.maximum(leftover, 0) if leftover.max() > noise else None,
        rounding=np.sqrt(noise),
    )


def _choose_pivots(
    gram: Gram,
    known: FloatArray,
    leftover: FloatArray,
    noise: float,
    rng: np.random.Generator,
) -> tuple[IntArray, FloatArray]:
    """Return badly explained rows that are far apart, and their Cholesky factor."""
    # The jitter keeps rounding from deciding among equal residuals.
    jitter = rng.uniform(1, 1.001, len(leftover))
    draws = leftover / rng.standard_exponential(len(leftover))
    draws[_largest(leftover * jitter, _WORST_A_PASS)] = np.inf
    pool = _largest(draws, _PIVOTS_A_PASS)

    scale = (leftover[pool] + squared_norms(known[pool])).max()
    rest = _unexplained(gram, known, pool, scale)
    rest *= np.outer(jitter[pool], jitter[pool])
    floor = max(_LEAST_PIVOT * leftover.max(), noise / 2)
    triangle, order, n_chosen, _ = lapack.dpstrf(rest, tol=floor, lower=True)
    chosen = pool[order[:n_chosen] - 1]
    return chosen, np.tril(triangle[:n_chosen, :n_chosen]) / jitter[chosen, None]


def _largest(values: FloatArray, n: int) -> IntArray:
    return np.sort(np.argpartition(values, -min(n, len(values)))[-n:])


def _unexplained(
    gram: Gram, features: FloatArray, rows: IntArray, scale: float
) -> FloatArray:
    block = _finite(gram(rows, rows))
    check_symmetric(block, block.T, max(scale, np.abs(block).max()))
    return block - features[rows] @ features[rows].T


def _finite(block: FloatArray) -> FloatArray:
    if not np.isfinite(block).all():
        raise ValueError(
            "The kernel gave NaN or infinity. Check its parameters, and scale X if "
            "its values are huge."
        )
    return np.asarray(block, dtype=np.float64)


def check_symmetric(block: FloatArray, mirror: FloatArray, scale: float) -> None:
    """Raise unless a block of a Gram matrix equals its mirror image."""
    gap = np.abs(block - mirror).max()
    if gap > _FLAW_TOLERANCE * scale:
        raise ValueError(
            "The kernel is not symmetric, so it is not positive semi-definite: "
            f"k(x, y) and k(y, x) differ by up to {gap:.3g}."
        )


def _check_semidefinite(lowest: float, scale: float) -> None:
    if lowest < -_FLAW_TOLERANCE * scale:
        raise ValueError(
            "The kernel is not positive semi-definite on X: it gives a combination "
            f"of rows the squared norm {lowest:.3g}. Use one that is, such as "
            '"rbf". A matrix of distances is not a kernel.'
        )
