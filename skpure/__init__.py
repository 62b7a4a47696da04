"""Find the best of many noisy candidates in as few measurements as possible."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "Guarantee": "_guarantee",
    "SVDEmbedding": "embeddings._svd",
    "MercerEmbedding": "embeddings._mercer",
    "NTKEmbedding": "embeddings._ntk",
    "AdaptiveElimination": "identifiers._adaptive",
    "FixedElimination": "identifiers._fixed",
    "AnytimeElimination": "identifiers._anytime",
    "NeuralElimination": "identifiers._neural",
    "RAGE": "identifiers._rage",
    "ActionElimination": "identifiers._action",
    "BayesianIdentifier": "identifiers._bayesian",
    "CertifiedIdentifier": "identifiers._certified",
    "Campaign": "campaign",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"skpure.{_HOMES[name]}"), name)
