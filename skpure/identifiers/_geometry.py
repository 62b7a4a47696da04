"""Put features in the form that the linear methods need: centred and ordered."""

import math
import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline, make_pipeline

from skpure._typing import FloatArray, IntArray, Matrix
from skpure.embeddings._factors import auto_rank
from skpure.embeddings._rows import dense, distinct_rows
from skpure.embeddings._spectrum import cut_points
from skpure.embeddings._svd import SVDEmbedding
from skpure.exceptions import TruncationWarning

_DIAMETER_WORK = 200_000_000
# Rounding is ignored below these shares of epsilon and of the top singular value.
_SLIGHT_BIAS = 1e-3
_SLIGHT_NORM = 1e-10


def lost_norm(step: Any, C: float, epsilon: float) -> float:
    """The largest norm that a fitted step took from a row, by truncation or rounding.

    Rounding counts if coefficients of norm `C`, which may be infinite, make it matter.
    """
    residual, rounding = getattr(step, "residual_", 0), getattr(step, "_rounding", 0)
    if rounding and math.isinf(C):
        matters = rounding > _SLIGHT_NORM * step.singular_values_[0]
    else:
        matters = rounding and C * rounding > _SLIGHT_BIAS * epsilon
    return float(residual + rounding if matters else residual)


def order_features(
    Z: Matrix, seed: int, C: float, epsilon: float
) -> tuple[dict[str, Any], Pipeline]:
    """Describe the distinct rows of `Z`, and return the map that new rows take.

    ``points`` are those rows, centred and rotated to their principal axes;
    ``point_of`` gives each arm's. Keeping ``dimensions[i]`` dimensions, a constant
    among them, drops a norm of at most ``tails[i] + residual`` from any point.
    """
    first, point_of = distinct_rows(Z)
    steps = [_Centre(), SVDEmbedding(random_state=seed)]
    # Centring fills in a sparse matrix, so compress it first if that makes it smaller.
    if sparse.issparse(Z) and most_columns(Z, len(first)) < Z.shape[1]:
        steps.insert(0, SVDEmbedding(random_state=seed))
    rotation = make_pipeline(*steps)
    with warnings.catch_warnings(), config_context(transform_output="default"):
        warnings.simplefilter("ignore", TruncationWarning)  # counted in "residual"
        points = rotation.fit_transform(Z[first])
    cuts = cut_points(rotation[-1].singular_values_)
    if not cuts.size:
        cuts = np.array([points.shape[1]])
    cuts = np.r_[0, cuts]
    dropped = np.cumsum(points[:, ::-1] ** 2, axis=1).max(axis=0)[::-1]
    geometry = {
        "points": points,
        "point_of": point_of,
        "dimensions": cuts + 1,
        "tails": np.sqrt(np.r_[dropped, 0.0])[cuts],
        "residual": sum(lost_norm(step, C, epsilon) for step in steps),
    }
    return geometry, rotation


def most_columns(Z: Matrix, n_distinct: int) -> int:
    """A bound on the width of the points of `order_features`, without its work."""
    n_columns = len(np.unique(Z.indices)) if sparse.issparse(Z) else Z.shape[1]
    return auto_rank(min(n_distinct, n_columns), n_distinct)


class _Centre(TransformerMixin, BaseEstimator):
    """Centres by way of the first row, so that constant columns become exactly 0."""

    def fit(self, X: Matrix, y: None = None) -> Self:
        X = dense(X)
        self.origin_ = X[0].copy()
        self.mean_ = (X - self.origin_).mean(axis=0)
        return self

    def transform(self, X: Matrix) -> FloatArray:
        return dense(X) - self.origin_ - self.mean_


def with_constant(points: FloatArray, dimension: int, used: IntArray) -> FloatArray:
    """A constant and the leading columns, of like size over the points `used`."""
    columns = points[:, : dimension - 1] - points[used, : dimension - 1].mean(axis=0)
    scales = np.abs(columns[used]).max(axis=0)
    return np.c_[np.ones(len(points)), columns / np.where(scales > 0, scales, 1)]


def diameter(Z: FloatArray) -> float:
    """The largest distance between rows; for large `Z`, from its outermost rows."""
    radii = np.linalg.norm(Z - Z.mean(axis=0), axis=1)
    n_outer = max(2, _DIAMETER_WORK // (len(Z) * max(Z.shape[1], 50)))
    return float(cdist(Z[np.argsort(-radii)[:n_outer]], Z).max())
