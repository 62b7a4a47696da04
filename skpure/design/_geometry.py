"""Linear algebra on the rows of a feature matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from skpure._typing import FloatArray, IntArray

# A unit column this close to the span of the others differs by rounding alone.
RANK_TOLERANCE = 1e-12


def squared_norms(rows: FloatArray) -> FloatArray:
    """Return the squared length of each row."""
    return np.einsum("ij,ij->i", rows, rows)


def tie_breakers(n: int) -> FloatArray:
    """Return fixed factors just above 1, which settle ties before rounding can."""
    return 1 + 1e-6 * np.random.default_rng(0).random(n)


def distinct_rows(rows: FloatArray) -> tuple[IntArray, IntArray]:
    """Return where each distinct row first occurs, and which of these each row is."""
    plain = np.add(rows, 0.0, order="C")  # Turns -0.0 into 0.0.
    keys = plain.view(np.dtype((np.void, plain.itemsize * plain.shape[1]))).ravel()
    _, first, label = np.unique(keys, return_index=True, return_inverse=True)
    ordered = np.sort(first)
    return ordered, np.searchsorted(ordered, first)[label]


def spanning_rows(rows: FloatArray) -> IntArray:
    """Pick a well-conditioned basis from rows of full column rank, long ones first."""
    scaled = rows * tie_breakers(len(rows))[:, None]
    basis = np.empty(rows.shape[1], dtype=np.intp)
    basis[:] = qr(scaled.T, mode="r", pivoting=True, overwrite_a=True)[1][: len(basis)]
    return basis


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
        """Find the coordinates by a pivoted QR factorisation."""
        scale = np.abs(rows).max(axis=0)
        scale[scale == 0] = 1
        scaled = np.divide(rows, scale, order="F")
        _, factor, columns = qr(scaled, mode="raw", pivoting=True, overwrite_a=True)
        pivots = np.abs(factor.diagonal())
        rank = np.count_nonzero(pivots > RANK_TOLERANCE * pivots[0])
        return cls(scale, columns, factor[:rank])

    @property
    def rank(self) -> int:
        """The dimension of the span."""
        return len(self.factor)

    def __call__(self, rows: FloatArray) -> FloatArray:
        """Return the coordinates of rows that lie in the span."""
        kept = self.columns[: self.rank]
        scaled = np.take(rows, kept, axis=1) / self.scale[kept]
        square = self.factor[:, : self.rank]
        return solve_triangular(square, scaled.T, trans="T", overwrite_b=True).T

    def spans(self, rows: FloatArray, origin: FloatArray) -> bool:
        """Tell whether `rows - origin` lie in the span, but for rounding."""
        differences = rows - origin
        scaled = (differences / self.scale)[:, self.columns]
        missed = scaled - self(differences) @ self.factor
        rounding = RANK_TOLERANCE * np.abs(rows / self.scale).max()
        return bool(np.abs(missed).max() <= 1e-9 * np.abs(scaled).max() + rounding)
