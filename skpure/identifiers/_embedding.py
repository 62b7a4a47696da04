"""An identifier's optional inner embedding, whose truncation a certificate counts."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array

from skpure._methods.components import lost_norm
from skpure._run.records import Setting
from skpure._typing import Matrix
from skpure.exceptions import TruncationWarning
from skpure.identifiers._pipelines import split_pipeline


class Embedded(NamedTuple):
    """A fitted embedding, its dense or CSR output, and the most that a row lost."""

    embedding: Any
    Z: Matrix
    lost: float


def fit_embedding(embedding: Any, X: Matrix, C: float, setting: Setting) -> Embedded:
    """Fit a clone. `C` bounds the coefficients, or is 0 if nothing rests on that."""
    fitted = with_seed(clone(embedding), setting.seed())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TruncationWarning)  # it is counted here
        Z = check_output(fitted.fit_transform(X))
    last = split_pipeline(fitted)[1]
    others = (step for step in _parts(fitted) if step is not last)
    if C and any(getattr(step, "residual_", 0) for step in others):
        raise ValueError(
            "A step inside embedding= truncates, but only the last step's "
            "truncation can be allowed for in a certificate. Make it the last "
            "step of a plain Pipeline, or give it n_components=None."
        )
    return Embedded(fitted, Z, lost_norm(last, C, setting.epsilon))


def with_seed(estimator: Any, seed: int) -> Any:
    """Set each ``random_state`` in an estimator that is None, so that fits repeat."""
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, seed))


def check_output(Z: Any) -> Matrix:
    """Return an embedding's output as an array or a CSR matrix of floats."""
    return check_array(Z, accept_sparse="csr", dtype=np.float64, input_name="embedding")


def _parts(transformer: Any) -> Iterator[Any]:
    """A fitted transformer, and all that are nested in it."""
    yield transformer
    for name in ("steps", "transformer_list", "transformers_"):
        for _, part, *_ in getattr(transformer, name, ()):
            yield from _parts(part)
