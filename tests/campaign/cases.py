"""A small problem, and an estimator of every kind for it."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skpure
from skpure.oracles import GaussianOracle

X = np.array([[0, 0], [1, 0], [0, 1], [1, 1], [0.5, 0.2], [0.3, 0.9]])
MEANS = 0.1 + X @ [0.6, 0.2]
GOOD = {1, 3}
OPTIONS = {"epsilon": 0.25, "noise": 0.3, "random_state": 0}


def make(method, **options):
    return getattr(skpure, method)(**OPTIONS | options)


def neural(**options):
    network = skpure.NTKEmbedding(width=8, max_epochs=20, lr=0.03, **options)
    return make("NeuralElimination", embedding=network, max_pulls=300)


CERTIFYING = {
    "action": lambda: make("ActionElimination"),
    "adaptive": lambda: make("AdaptiveElimination", C=1),
    "fixed": lambda: make("FixedElimination", C=1),
    "rage": lambda: make("RAGE"),
    "certified": lambda: make("CertifiedIdentifier"),
    "certified_linear": lambda: make("CertifiedIdentifier", C=1),
}
ESTIMATORS = CERTIFYING | {
    "certified_range": lambda: make(
        "CertifiedIdentifier", noise=None, reward_range=(-1.5, 2.5), epsilon=0.5
    ),
    "anytime": lambda: make("AnytimeElimination", noise=None),
    "bayesian": lambda: make("BayesianIdentifier", epsilon=0.02, noise=None),
    "neural": neural,
    "inner_embedding": lambda: make(
        "AdaptiveElimination", embedding=skpure.MercerEmbedding(gamma=0.1)
    ),
    "pipeline": lambda: make_pipeline(
        StandardScaler(), skpure.SVDEmbedding(), make("BayesianIdentifier")
    ),
}


def estimator(name):
    if name == "neural":
        pytest.importorskip("skorch")
    return ESTIMATORS[name]()


def simulator(seed=0):
    return GaussianOracle(MEANS, noise=0.3, random_state=seed)


def results(identifier):
    """Everything that a user can see of a run, in a form that compares exactly."""
    return {
        "summary": identifier.summary().to_csv(),
        "guarantee": identifier.guarantee_,
        "history": identifier.history_,
        "pending": identifier.pending().tolist(),
        "done": identifier.done_,
        "max_pulls": identifier.max_pulls,
    }


def finish(campaign, oracle):
    """Ask and tell to the end, and return the identifier."""
    while len(arms := campaign.pending()) or len(arms := campaign.ask()):
        campaign.tell(arms, oracle(arms))
    return campaign.identifier
