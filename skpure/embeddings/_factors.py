"""What a factorisation is asked for, what it returns, and the limits of size."""

from dataclasses import dataclass

import numpy as np

from skpure._row_blocks import row_blocks
from skpure._rows import dense, take
from skpure._typing import FloatArray, IntArray, Matrix

EPS = float(np.finfo(np.float64).eps)

# What n_components="auto" allows itself.
AUTO_EXACT_RANK = 3_000
AUTO_ENTRIES = 50_000_000
AUTO_RANKS = (100, 512)
# The last components of an approximation are its worst, so more are computed.
_OVERSAMPLING = 1.25

# What is refused, whatever was asked.
MAX_RANK = 10_000
MAX_ENTRIES = 500_000_000


def auto_rank(full_rank: int, height: int) -> int:
    """Return how many of `full_rank` columns of this height "auto" computes."""
    rank = int(np.clip(AUTO_ENTRIES // height, *AUTO_RANKS))
    is_small = full_rank <= min(AUTO_EXACT_RANK, AUTO_ENTRIES // height)
    return full_rank if is_small or full_rank <= rank + 1 else rank


@dataclass(frozen=True)
class Request:
    """The rows to embed, grouped by `distinct_rows`, and the size wanted."""

    first: IntArray
    inverse: IntArray
    n_components: int | str | None
    rng: np.random.Generator

    def low_rank(self, full_rank: int, n_weights: int = 0) -> int | None:
        """Return how many components to compute, or None if all of `full_rank`.

        `n_weights` is the number of weights that each component needs.
        """
        height = max(len(self.inverse), n_weights)
        rank = auto_rank(full_rank, height)
        if isinstance(self.n_components, int):
            rank = max(rank, int(self.n_components * _OVERSAMPLING))
        if self.n_components is None or full_rank <= rank + 1:
            self._check_size(height, full_rank)
            return None
        self._check_size(height, rank)
        return rank + 1  # one more shows whether the last lies in a tie

    def _check_size(self, height: int, rank: int) -> None:
        if rank <= MAX_RANK and height * rank <= MAX_ENTRIES:
            return
        if height * AUTO_RANKS[0] <= MAX_ENTRIES:
            advice = 'Use n_components="auto", or a smaller number'
        else:
            advice = "Use fewer rows or fewer columns"
        raise ValueError(
            f"Embedding {len(self.inverse):,} rows with n_components="
            f"{self.n_components!r} needs a dense {height:,} x {rank:,} array "
            f"({height * rank * 8 / 1e9:.1f} GB). The limits are {MAX_RANK:,} "
            f"components and {MAX_ENTRIES:,} entries. {advice}."
        )


@dataclass
class Factorisation:
    """Every row's features, in order of singular value.

    A row's features are `weights` applied to its kernel values against the rows
    `landmarks`, or to its inner products with the rows of `basis`, or, with
    neither, to the row itself.
    """

    features: FloatArray
    singular_values: FloatArray
    weights: FloatArray
    landmarks: IntArray | None = None
    basis: Matrix = None
    # The squared norm that each row has outside `features`; None if only rounding.
    leftover: FloatArray | None = None
    # A bound on the norm that any row lost as rounding error.
    rounding: float = 0.0
    # The size of the smallest thing in the input that rounding must not hide.
    finest_detail: float = np.inf


def rotate_to_principal_axes(features: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Rotate `features` in place; return its singular values and the rotation."""
    squares, rotation = np.linalg.eigh(features.T @ features)
    squares, rotation = squares[::-1], rotation[:, ::-1].copy()
    if squares.size and squares[-1] <= 1e-8 * squares[0]:  # squaring lost too much
        _, values, axes = np.linalg.svd(triangular_factor(features))
        rotation = axes.T
    else:
        values = np.sqrt(squares)
    for rows in row_blocks(*features.shape):
        features[rows] = features[rows] @ rotation
    return values, rotation


def triangular_factor(X: Matrix) -> FloatArray:
    """Return R of the QR decomposition, holding only a block of `X` densely."""
    n_rows, width = X.shape
    step = max(4 * width, 4096)
    triangle = np.empty((0, width))
    for start in range(0, n_rows, step):
        block = dense(take(X, slice(start, start + step)))
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
    return triangle
