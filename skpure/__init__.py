"""Find the best of many noisy candidates in as few measurements as possible."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from skpure._version import __version__

# Names load on first use: scikit-learn takes seconds, which --help should not wait for.
_HOMES = {
    "ActionElimination": "identifiers._action",
    "AdaptiveElimination": "identifiers._adaptive",
    "AnytimeElimination": "identifiers._anytime",
    "BayesianIdentifier": "identifiers._bayesian",
    "Campaign": "campaign",
    "CertifiedIdentifier": "identifiers._certified",
    "FixedElimination": "identifiers._fixed",
    "Guarantee": "_guarantee",
    "MercerEmbedding": "embeddings._mercer",
    "NTKEmbedding": "embeddings._ntk",
    "NeuralElimination": "identifiers._neural",
    "Outcome": "_outcome",
    "RAGE": "identifiers._rage",
    "SVDEmbedding": "embeddings._svd",
}

if TYPE_CHECKING:
    from skpure import (
        datasets,
        design,
        exceptions,
        model_selection,
        oracles,
        plot,
        preprocessing,
    )
    from skpure._guarantee import Guarantee
    from skpure._outcome import Outcome
    from skpure.campaign import Campaign
    from skpure.embeddings._mercer import MercerEmbedding
    from skpure.embeddings._ntk import NTKEmbedding
    from skpure.embeddings._svd import SVDEmbedding
    from skpure.identifiers._action import ActionElimination
    from skpure.identifiers._adaptive import AdaptiveElimination
    from skpure.identifiers._anytime import AnytimeElimination
    from skpure.identifiers._bayesian import BayesianIdentifier
    from skpure.identifiers._certified import CertifiedIdentifier
    from skpure.identifiers._fixed import FixedElimination
    from skpure.identifiers._neural import NeuralElimination
    from skpure.identifiers._rage import RAGE
else:

    def __getattr__(name: str) -> Any:
        if name in _HOMES:
            return getattr(import_module(f"skpure.{_HOMES[name]}"), name)
        if name.isidentifier() and find_spec(f"skpure.{name}"):
            return import_module(f"skpure.{name}")
        raise AttributeError(f"module 'skpure' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "RAGE",
    "ActionElimination",
    "AdaptiveElimination",
    "AnytimeElimination",
    "BayesianIdentifier",
    "Campaign",
    "CertifiedIdentifier",
    "FixedElimination",
    "Guarantee",
    "MercerEmbedding",
    "NTKEmbedding",
    "NeuralElimination",
    "Outcome",
    "SVDEmbedding",
    "__version__",
    "datasets",
    "design",
    "exceptions",
    "model_selection",
    "oracles",
    "plot",
    "preprocessing",
]
