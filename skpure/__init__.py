"""Find the best of many noisy candidates in as few measurements as possible."""

from skpure import datasets, design, exceptions, model_selection, oracles, plot
from skpure._guarantee import Guarantee
from skpure._version import __version__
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
    "SVDEmbedding",
    "__version__",
    "datasets",
    "design",
    "exceptions",
    "model_selection",
    "oracles",
    "plot",
]
