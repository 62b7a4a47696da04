"""Put features in the form that the linear methods need: centred and ordered."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline, make_pipeline

from skpure._inference.proof.truncation import counted_rounding, tail_norms
from skpure._rows import dense, distinct_rows
from skpure._run.records import Deferred, Setting
from skpure._typing import FloatArray, IntArray, Matrix
from skpure.embeddings._factors import auto_rank
from skpure.embeddings._spectrum import cut_points
from skpure.embeddings._svd import SVDEmbedding
from skpure.exceptions import TruncationWarning

# The multiplications that a diameter may take. Past it, inner rows are skipped.
_DIAMETER_WORK = 200_000_000


@dataclass(frozen=True, eq=False)
class Components:
    """The distinct rows of some features, centred and rotated to their principal axes.

    `point_of` gives each arm's row of `points`. Keeping ``dimensions[i]`` dimensions,
    a constant among them, drops a norm of at most ``tails[i] + residual`` from a point.
    """

    points: Deferred[FloatArray]
    point_of: IntArray
    dimensions: IntArray
    tails: FloatArray
    residual: float
    rotation: Pipeline | None = None  # for new rows; a campaign does not store it

    @classmethod
    def of(cls, Z: Matrix, lost: float, C: float, setting: Setting) -> Self:
        """Order `Z`, from whose rows an embedding has already `lost` some norm."""
        first, point_of = distinct_rows(Z)
        seed = setting.seed(1)
        steps = [_Centre(), SVDEmbedding(random_state=seed)]
        # Centring fills in a sparse matrix, so compress it first if that is smaller.
        if sparse.issparse(Z) and most_columns(Z, len(first)) < Z.shape[1]:
            steps.insert(0, SVDEmbedding(random_state=seed))
        rotation = make_pipeline(*steps)
        with warnings.catch_warnings(), config_context(transform_output="default"):
            warnings.simplefilter("ignore", TruncationWarning)  # it is counted
            points = rotation.fit_transform(Z[first])
        cuts = cut_points(rotation[-1].singular_values_)
        cuts = np.r_[0, cuts if cuts.size else points.shape[1]]
        lost += sum(lost_norm(step, C, setting.epsilon) for step in steps)
        tails = tail_norms(points, cuts)
        return cls(Deferred.of(points), point_of, cuts + 1, tails, lost, rotation)

    @property
    def full_dimension(self) -> int:
        """The dimension that keeps every component."""
        return int(self.dimensions[-1])

    def at_least(self, wanted: int) -> int:
        """`wanted`, raised so as to split no tie, or lowered to all there are."""
        index = int(np.searchsorted(self.dimensions, wanted))
        return int(self.dimensions[min(index, len(self.dimensions) - 1)])

    def with_constant(self, dimension: int, used: IntArray) -> FloatArray:
        """A constant and the leading columns, of like size over the points `used`."""
        columns = self.points.value[:, : dimension - 1]
        columns = columns - columns[used].mean(axis=0)
        scales = np.abs(columns[used]).max(axis=0)
        return np.c_[np.ones(len(columns)), columns / np.where(scales > 0, scales, 1)]

    def diameter(self) -> float:
        """The largest distance between rows; of many rows, from the outermost ones."""
        Z = self.points.value
        radii = np.linalg.norm(Z - Z.mean(axis=0), axis=1)
        n_outer = max(2, _DIAMETER_WORK // (len(Z) * max(Z.shape[1], 50)))
        kept = float(cdist(Z[np.argsort(-radii)[:n_outer]], Z).max())
        return kept + 2 * self.residual


def lost_norm(step: Any, C: float, epsilon: float) -> float:
    """The largest norm that a fitted step truncated or rounded from a row."""
    if rounding := getattr(step, "_rounding", 0):
        top = step.singular_values_.max(initial=0)
        rounding = counted_rounding(rounding, top, C, epsilon)
    return float(getattr(step, "residual_", 0) + rounding)


def most_columns(Z: Matrix, n_distinct: int) -> int:
    """A bound on the number of components of `Z`, without the work of finding them."""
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
