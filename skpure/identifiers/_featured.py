"""The base of identifiers that use features, and so take an ``embedding``."""

import warnings
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.validation import validate_data

from skpure._typing import Matrix
from skpure.exceptions import TruncationWarning
from skpure.identifiers._base import BaseIdentifier
from skpure.identifiers._geometry import lost_norm
from skpure.identifiers._pipelines import split_pipeline
from skpure.identifiers._run import S

CANNOT_PREDICT = (
    "A campaign stores its arms' features, not the steps that made them, so it "
    "cannot predict new rows. Its own arms are in estimated_means_."
)


class FeaturedIdentifier(BaseIdentifier[S]):
    """Adds the optional inner embedding, which a method applies when it needs to."""

    embedding: Any

    def _check_X(self, X: Matrix, *, reset: bool) -> Matrix:
        if self.embedding is None:
            return super()._check_X(X, reset=reset)
        if reset and not hasattr(self.embedding, "fit_transform"):
            raise TypeError(
                "embedding must be a transformer, such as MercerEmbedding(); got "
                f"{self.embedding!r}."
            )
        # The embedding knows what it accepts, which may be text or categories.
        if not hasattr(X, "shape") and not isinstance(X, list | tuple):
            X = np.asarray(X)
        if not reset and getattr(X, "ndim", 2) == 1:
            return X  # text, or a mistake that the embedding words better
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _fit_embedding(self, X: Matrix) -> tuple[Matrix, float]:
        """The features (dense or CSR), and the largest norm truncated from a row."""
        if self.embedding is None:
            return X, 0.0
        self.embedding_ = self._seeded_clone(self.embedding)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TruncationWarning)  # it is counted here
            Z = _check_output(self.embedding_.fit_transform(X))
        last = split_pipeline(self.embedding_)[1]
        if self._stated_norm and any(
            step is not last and getattr(step, "residual_", 0)
            for step in _parts(self.embedding_)
        ):
            raise ValueError(
                "A step inside embedding= truncates, but only the last step's "
                "truncation can be allowed for in a certificate. Make it the last "
                "step of a plain Pipeline, or give it n_components=None."
            )
        return Z, lost_norm(last, self._stated_norm, self._run.setting.epsilon)

    @property
    def _stated_norm(self) -> float:
        """The bound on the coefficients, or 0 if no certificate rests on features."""
        C = getattr(self, "C", None)
        return float(C) if isinstance(C, Real) else 0.0

    def _seeded_clone(self, embedding: Any) -> Any:
        """A clone whose unset seeds follow the run's."""
        unset = [
            name
            for name, value in embedding.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return clone(embedding).set_params(**dict.fromkeys(unset, self._run.seed()))

    def _embed(self, X: Matrix) -> Matrix:
        """The features of checked rows."""
        if self.embedding is None:
            return X
        if not hasattr(self, "embedding_"):
            raise ValueError(CANNOT_PREDICT)
        return _check_output(self.embedding_.transform(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.embedding, "__sklearn_tags__"):
            inner = get_tags(self.embedding).input_tags
            tags.input_tags.pairwise = inner.pairwise
            tags.input_tags.sparse = inner.sparse
        return tags


def _check_output(Z: Any) -> Matrix:
    return check_array(Z, accept_sparse="csr", dtype=np.float64, input_name="embedding")


def _parts(transformer: Any) -> Iterator[Any]:
    """A fitted transformer, and all that are nested in it."""
    yield transformer
    for name in ("steps", "transformer_list", "transformers_"):
        for _, part, *_ in getattr(transformer, name, ()):
            yield from _parts(part)
