"""Find the parts of an estimator that may be a Pipeline, or several nested."""

from typing import Any

from sklearn.pipeline import Pipeline

from skpure._typing import FloatArray
from skpure.identifiers._base import BaseIdentifier


def split_pipeline(estimator: Any) -> tuple[list[Pipeline], Any]:
    """The transformers that come first, if any, and the last step."""
    transformers = []
    while isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            transformers.append(estimator[:-1])
        estimator = estimator[-1]
    return transformers, estimator


def identifier_of(estimator: Any) -> BaseIdentifier:
    """The identifier itself, or the one at the end of a Pipeline."""
    last = split_pipeline(estimator)[1]
    if not isinstance(last, BaseIdentifier):
        raise TypeError(
            "estimator must be an identifier or a Pipeline that ends in one; got "
            f"{type(last).__name__}. Of a Campaign, pass its identifier; of a search, "
            "its best_estimator_."
        )
    return last


def last_spectrum(*fitted: Any) -> FloatArray | None:
    """The singular values of the last embedding that these estimators are or hold."""
    for estimator in reversed(fitted):
        if isinstance(estimator, Pipeline):
            spectrum = last_spectrum(*(step for _, step in estimator.steps))
        elif (embedding := getattr(estimator, "embedding_", None)) is not None:
            spectrum = last_spectrum(embedding)
        else:
            spectrum = getattr(estimator, "singular_values_", None)
        if spectrum is not None:
            return spectrum
    return None
