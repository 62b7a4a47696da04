"""Find the parts of an estimator that may be a Pipeline, or several nested."""

from typing import Any

from sklearn.pipeline import Pipeline

from skpure._typing import FloatArray


def split_pipeline(estimator: Any) -> tuple[list[Pipeline], Any]:
    """The transformers that come first, if any, and the last step."""
    transformers = []
    while isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            transformers.append(estimator[:-1])
        estimator = estimator[-1]
    return transformers, estimator


def flat_steps(*transformers: Any) -> list[Any]:
    """The steps that do something, out of any Pipelines that hold them."""
    steps = []
    for transformer in transformers:
        if isinstance(transformer, Pipeline):
            steps += flat_steps(*(step for _, step in transformer.steps))
        elif transformer not in (None, "passthrough"):
            steps.append(transformer)
    return steps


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
