"""Estimators as JSON. A file can name only the classes listed here."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone

from skpure._typing import Matrix
from skpure.campaign._codec import encode
from skpure.embeddings._mercer import MercerEmbedding
from skpure.embeddings._ntk import NTKEmbedding
from skpure.embeddings._svd import SVDEmbedding
from skpure.identifiers._action import ActionElimination
from skpure.identifiers._adaptive import AdaptiveElimination
from skpure.identifiers._anytime import AnytimeElimination
from skpure.identifiers._arms import default_encoder
from skpure.identifiers._base import BaseIdentifier
from skpure.identifiers._bayesian import BayesianIdentifier
from skpure.identifiers._certified import CertifiedIdentifier
from skpure.identifiers._decision import PER_ARM, is_names
from skpure.identifiers._embedding import with_seed
from skpure.identifiers._fixed import FixedElimination
from skpure.identifiers._neural import NeuralElimination
from skpure.identifiers._pipelines import flat_steps, split_pipeline
from skpure.identifiers._rage import RAGE
from skpure.preprocessing._encoder import ArmEncoder

IDENTIFIERS = (
    ActionElimination,
    AdaptiveElimination,
    AnytimeElimination,
    BayesianIdentifier,
    CertifiedIdentifier,
    FixedElimination,
    NeuralElimination,
    RAGE,
)
_EMBEDDINGS = (MercerEmbedding, NTKEmbedding, SVDEmbedding)


class NotStored(BaseEstimator):
    """Stands in for a parameter that is code. Its work is in the stored features."""

    def __init__(self, type_name: str) -> None:
        self.type_name = type_name


class Precomputed(TransformerMixin, BaseEstimator):
    """Stands in for an embedding whose `output` is at hand, and `lost` some norm."""

    def __init__(self, output: Matrix, lost: float) -> None:
        self.output, self.lost = output, lost

    @classmethod
    def by(cls, fitted: Any, output: Matrix) -> Self:
        """It shows the spectrum and the errors of the `fitted` embedding."""
        self = cls(output, getattr(fitted, "residual_", 0.0))
        for name in vars(fitted).keys() & {"singular_values_", "_rounding"}:
            setattr(self, name, getattr(fitted, name))
        return self

    def __sklearn_clone__(self) -> Self:
        return self

    def fit(self, X: Any, y: None = None) -> Self:
        self.residual_ = self.lost
        return self

    def transform(self, X: Any) -> Matrix:
        return self.output


def seeded_steps(*transformers: Any) -> list[Any]:
    """Clones of their steps, which give the same features when arms are added."""
    return [with_seed(step, 0) for step in clone(flat_steps(*transformers))]


def clone_parts(estimator: Any, X: Any) -> tuple[list[Any], BaseIdentifier]:
    """Clone the steps that come first, if any, and the identifier.

    The identifier's own ArmEncoder becomes a step, so that it is stored in one way.
    """
    transformers, identifier = split_pipeline(estimator)
    if type(identifier) not in IDENTIFIERS:
        names = ", ".join(cls.__name__ for cls in IDENTIFIERS)
        raise TypeError(
            f"A campaign needs one of {names}, or a Pipeline that "
            f"ends in one; got {identifier!r}. It stores no code, so no subclass."
        )
    if retrains(identifier):
        _check_network(identifier.get_params()["embedding"])
    steps, identifier = seeded_steps(*transformers), clone(identifier)
    embedding = identifier._inner_embedding
    if type(embedding) is ArmEncoder:
        return [*steps, embedding], identifier.set_params(embedding=None)
    encoder = None if steps else default_encoder(X, embedding)
    return (steps if encoder is None else [encoder]), identifier


def describe(estimator: Any) -> dict[str, Any]:
    """The class's name, and the parameters that are data."""
    stored, not_stored, nested = {}, {}, {}
    for name, value in estimator.get_params(deep=False).items():
        if name == "embedding" and type(value) in _EMBEDDINGS:
            nested[name] = describe(value)
        elif name == "optimizer" and _is_torch_optimizer(value):
            stored[name] = value.__name__
        elif name == "device":
            stored[name] = str(value)
        elif name in ("case_weights", "case_groups") and value is not None:
            stored[name] = np.asarray(value, float if name == "case_weights" else str)
        elif _is_data(value := as_data(name, value)):
            stored[name] = value
        elif name == "random_state":  # a generator; the run's own seed is stored
            stored[name] = None
        else:
            not_stored[name] = type(value).__name__
    return {
        "class": type(estimator).__name__,
        "parameters": stored,
        "estimators": nested,
        "not_stored": not_stored,
    }


def as_data(name: str, value: Any) -> Any:
    """A parameter in a form that a file can hold, if it is a number for each arm."""
    is_numbers = name in PER_ARM and value is not None and not is_names(value)
    return np.asarray(value, dtype=float) if is_numbers else value


def price_names(parameters: dict[str, Any]) -> dict[str, str]:
    """What the numbers for each arm are called, where they came as a named Series."""
    names = {key: getattr(parameters.get(key), "name", None) for key in PER_ARM}
    return {key: name for key, name in names.items() if isinstance(name, str)}


def rebuild(
    description: dict[str, Any], classes: tuple[type, ...] = IDENTIFIERS
) -> Any:
    """The inverse of `describe`."""
    names = {cls.__name__: cls for cls in classes}
    if description["class"] not in names:
        raise LookupError(f"{description['class']} is not one of {', '.join(names)}")
    nested, not_stored = description["estimators"], description["not_stored"]
    return names[description["class"]](
        **description["parameters"],
        **{name: rebuild(inner, _EMBEDDINGS) for name, inner in nested.items()},
        **{name: NotStored(type_name) for name, type_name in not_stored.items()},
    )


def custom_module(identifier: BaseIdentifier) -> Any:
    """The user's own network, if the identifier goes on training one."""
    params = identifier.get_params() if retrains(identifier) else {}
    return params.get("embedding__module")


def supply_module(identifier: BaseIdentifier, module: Any) -> None:
    """Put back the network that the file could not hold."""
    missing = custom_module(identifier)
    if missing is not None and module is None:
        raise ValueError(
            f"This campaign trains your own network (a {missing.type_name}), and a "
            "file holds no code. Pass it again: Campaign.open(path, module=...)."
        )
    if missing is None and module is not None:
        raise ValueError("This campaign trains no network of yours; drop module.")
    if module is not None:
        identifier.set_params(embedding__module=module)


def retrains(identifier: BaseIdentifier) -> bool:
    """Whether the identifier's embedding is a recipe that it uses in every round."""
    return isinstance(identifier, NeuralElimination)


def embeds(identifier: BaseIdentifier) -> bool:
    """Whether the identifier's method keeps the output of an inner embedding."""
    return identifier._inner_embedding is not None and not retrains(identifier)


def lacks_embedding(identifier: BaseIdentifier) -> bool:
    """Whether a rebuilt identifier's embedding is code that the file could not hold."""
    return any(
        name.startswith("embedding") and isinstance(value, NotStored)
        for name, value in identifier.get_params().items()
    )


def _check_network(embedding: Any) -> None:
    if embedding is None:
        return
    optimizer = getattr(embedding, "optimizer", None)
    if type(embedding) is not NTKEmbedding or not (
        isinstance(optimizer, str) or _is_torch_optimizer(optimizer)
    ):
        raise TypeError(
            "A campaign stores no code, so NeuralElimination needs NTKEmbedding "
            f"itself, with an optimizer from torch.optim; got {embedding!r}."
        )


def _is_torch_optimizer(value: Any) -> bool:
    return isinstance(value, type) and value.__module__.startswith("torch.optim.")


def _is_data(value: Any) -> bool:
    try:
        encode(value, {})
    except TypeError:
        return False
    return True
