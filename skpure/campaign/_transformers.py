"""Fit the transformers for more arms, so that the earlier arms keep their features.

A linear function of the features, and the norm of its coefficients, depend only on the
distances between the arms. So to keep those is to keep what `C` says, whereas columns
may be added, reordered or rotated.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion
from sklearn.utils import _safe_indexing, check_array

from skpure._rows import squared_norms, take
from skpure._typing import FloatArray, Matrix
from skpure.embeddings._mercer import MercerEmbedding
from skpure.embeddings._svd import SVDEmbedding
from skpure.identifiers._pipelines import flat_steps
from skpure.preprocessing._encoder import ArmEncoder

_MOST_COMPARED = 2000  # arms
# Shares of the largest squared distance. The second allows for float32, and for
# several steps that each just met the first.
_EXACTLY, _NEARLY = 1e-7, 1e-5


class Grown(NamedTuple):
    """A fitted transformer, and its output for all arms."""

    step: Any
    output: Any
    is_projected: bool = False  # so that its `residual_` does not cover the later arms
    lost: float = 0.0  # the most norm that any of its fits truncated from a row


def grow(step: Any, X: Any, n_fitted: int, *, counts_truncation: bool = False) -> Grown:
    """Fit on all of `X` if that moves none of the first arms, and else on those alone.

    `counts_truncation` says that `C` speaks of what the step has before it truncates.
    """
    if isinstance(step, ColumnTransformer | FeatureUnion):  # each part by itself
        parts = {
            name: _Growing(part, n_fitted)
            for name, part in step.get_params().items()
            if "__" not in name and hasattr(part, "transform")
        }
        whole = clone(step).set_params(**parts)
        return Grown(whole, whole.fit_transform(X))
    known = _safe_indexing(X, slice(n_fitted))
    before = (first := clone(step)).fit_transform(known)
    if type(step) is ArmEncoder:
        first = first._extended(X, n_fitted)
        return Grown(first, first.transform(X))
    whole = clone(step)
    if isinstance(step, MercerEmbedding) and first.gamma_ is not None:
        others = {k: v for k, v in (step.kernel_params or {}).items() if k != "gamma"}
        whole.set_params(gamma=first.gamma_, kernel_params=others)
    output = whole.fit_transform(X)
    if counts_truncation and isinstance(step, MercerEmbedding | SVDEmbedding):
        return Grown(whole, output, lost=max(first.residual_, whole.residual_))
    if keeps_distances(before, output, tolerance=_EXACTLY):
        return Grown(whole, output)
    return Grown(first, first.transform(X), is_projected=True)


class _Growing(TransformerMixin, BaseEstimator):
    """Applies `grow` to each step of a transformer that is part of another."""

    def __init__(self, transformer: Any, n_fitted: int) -> None:
        self.transformer, self.n_fitted = transformer, n_fitted

    def fit(self, X: Any, y: None = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        for step in flat_steps(self.transformer):
            X = grow(step, X, self.n_fitted).output
        return X


def keeps_distances(
    before: Any, after: Any, *, lost: float = 0.0, tolerance: float = _NEARLY
) -> bool:
    """Whether the first rows of `after` lie to each other as those of `before` do.

    Either may have `lost` some norm from each row. What is not numbers does not pass.
    """
    try:
        before, after = (check_array(Z, accept_sparse="csr") for Z in (before, after))
    except (TypeError, ValueError):
        return False
    old, new = (_some_distances(Z, before.shape[0]) for Z in (before, after))
    allowed = tolerance * old.max() ** 2 + 2 * lost * (old + new)
    return bool((np.abs(old**2 - new**2) <= allowed).all())


def _some_distances(Z: Matrix, n_rows: int) -> FloatArray:
    """From each of some rows to a few others, the same ones for any `Z`."""
    rows = np.random.default_rng(0).permutation(n_rows)[:_MOST_COMPARED]
    points = take(sparse.csr_array(Z) if sparse.issparse(Z) else Z, rows)
    others = (np.roll(np.arange(len(rows)), shift) for shift in (1, 2, 3))
    return np.sqrt(np.concatenate([squared_norms(points - points[o]) for o in others]))
