"""Linear algebra on the rows of a feature matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.linalg.lapack import dtrtri

from skpure._typing import FloatArray, IntArray

# A column this close to the span of the others differs from them by rounding alone.
RANK_TOLERANCE = 1e-12


def gram(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """Return Σ weight · zzᵀ over the rows z."""
    scaled = rows * np.sqrt(weights)[:, None]
    return scaled.T @ scaled


def quadratic_form(rows: FloatArray, matrix: FloatArray) -> FloatArray:
    """Return zᵀ`matrix`z for each row z, for a positive semi-definite matrix."""
    return np.maximum(np.einsum("ij,ij->i", rows @ matrix, rows), 0)


def inverse_root(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """Return R such that the squared length of `y @ R` is the variance of y."""
    try:
        factor = np.linalg.cholesky(gram(rows, weights)).T
    except np.linalg.LinAlgError:
        return accurate_inverse_root(rows, weights)
    return dtrtri(factor, overwrite_c=True)[0]


def accurate_inverse_root(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """Return `inverse_root` more slowly, without squaring the condition number."""
    return dtrtri(qr(rows * np.sqrt(weights)[:, None], mode="raw")[1])[0]


def tie_breakers(n: int) -> FloatArray:
    """Return fixed factors just above 1, which settle ties before rounding can."""
    return 1 + 1e-7 * np.random.default_rng(0).random(n)


def spanning_rows(rows: FloatArray) -> IntArray:
    """Pick a well-conditioned basis from rows of full column rank, long ones first."""
    scaled = rows * tie_breakers(len(rows))[:, None]
    order = qr(scaled.T, mode="raw", pivoting=True, overwrite_a=True)[2]
    return order[: rows.shape[1]].astype(np.intp)


@dataclass(frozen=True)
class Whitener:
    """Coordinates for the span of some rows, in which their Gram matrix is I.

    Variances do not depend on the basis, and this one is the best conditioned.
    """

    scale: FloatArray
    columns: IntArray
    factor: FloatArray

    @classmethod
    def of(cls, rows: FloatArray) -> "Whitener":
        """Find the coordinates by a pivoted QR factorisation, whatever the units."""
        scale = np.abs(rows).max(axis=0)
        scale[scale == 0] = 1
        scale *= tie_breakers(len(scale))
        scaled = np.divide(rows, scale, order="F")
        _, factor, columns = qr(scaled, mode="raw", pivoting=True, overwrite_a=True)
        pivots = np.abs(factor.diagonal())
        rounding = max(RANK_TOLERANCE, len(rows) * np.finfo(float).eps)
        rank = np.count_nonzero(pivots > rounding * pivots[0])
        return cls(scale, columns, factor[:rank])

    @property
    def rank(self) -> int:
        """The dimension of the span."""
        return len(self.factor)

    def __call__(self, rows: FloatArray) -> FloatArray:
        """Return the coordinates of rows that lie in the span."""
        kept = self.columns[: self.rank]
        scaled = np.take(rows, kept, axis=1) / self.scale[kept]
        if self.rank == 0:
            return scaled
        square = self.factor[:, : self.rank]
        return solve_triangular(square, scaled.T, trans="T", overwrite_b=True).T

    def spans_differences(self, rows: FloatArray) -> bool:
        """Tell whether the differences of `rows` lie in the span, but for rounding."""
        differences = rows - rows[0]
        scaled = (differences / self.scale)[:, self.columns]
        missed = scaled - self(differences) @ self.factor
        rounding = RANK_TOLERANCE * np.abs(rows / self.scale).max()
        return bool(np.abs(missed).max() <= 1e-9 * np.abs(scaled).max() + rounding)
