"""The paper's problems and methods, and how one run is tuned and measured."""

import dataclasses
import warnings
from functools import cache

import numpy as np
import problems
import yahoo
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from skpure import (
    RAGE,
    ActionElimination,
    AdaptiveElimination,
    FixedElimination,
    MercerEmbedding,
    NeuralElimination,
    NTKEmbedding,
)
from skpure.datasets import make_linear_clusters, make_nonlinear_clusters
from skpure.exceptions import AssumptionWarning
from skpure.model_selection import RepeatedTrials
from skpure.oracles import GaussianOracle

METHODS = ("Neural", "Kernel", "Linear", "RAGE", "ActionElim")
EPSILON, PULL_LIMIT = 0.1, 10**7
POWERS = [10.0**power for power in range(-5, 4)]
# A tie goes to the first setting: the larger bound C, or the smaller embedding.
GRIDS = {
    "Neural": {"embedding__epsilon_bar": POWERS[4::-1]},
    "Kernel": {"C": POWERS[::-1], "embedding__gamma": POWERS},
    "Linear": {"C": POWERS[::-1]},
}
QUICK_GRIDS = {
    "Neural": {"embedding__epsilon_bar": [0.1]},
    "Kernel": {"C": [1], "embedding__gamma": [0.01]},
    "Linear": {"C": [1]},
}

_sample_visits = cache(yahoo.sample_visits)


def load(name, seed, options):
    """Return X and an oracle. Clusters are named like linear-250 or nonlinear-10."""
    family, _, size = name.partition("-")
    if family == "linear":
        return make_linear_clusters(int(size), 20, random_state=seed)
    if family == "nonlinear":
        return make_nonlinear_clusters(200, int(size), random_state=seed)
    if family == "yahoo":
        X, means = yahoo.draw_arms(*_sample_visits(options.yahoo)[:2], seed)
        return X, GaussianOracle(means, 1, seed)
    problem = problems.load(name, seed, options.data)
    return problem.X, problem.oracle


def make_identifier(method, name, seed, options):
    """Return a method with the paper's rounds, unit noise and no audit."""
    common = {"epsilon": EPSILON, "noise": 1, "max_pulls": PULL_LIMIT}
    if method == "ActionElim":
        return ActionElimination(**common, random_state=seed)
    common |= {"initial_tolerance": 0.5, "random_state": seed}
    if method == "Neural":
        # The clusters are in effect two points, which need little training.
        steps = 100 if options.quick or "linear" in name else "auto"
        embedding = NTKEmbedding(device=options.device, max_epochs=steps)
        return NeuralElimination(embedding=embedding, **common)
    if method == "RAGE":
        return RAGE(audit=False, **common)
    algorithm = AdaptiveElimination if "linear" in name else FixedElimination
    embedding = MercerEmbedding() if method == "Kernel" else None
    return algorithm(embedding=embedding, audit=False, **common)


class Assisted(BaseEstimator):
    """Run an identifier until only ε-good arms survive, as the paper counts.

    `assisted_` is the pulls and rounds that took, or None if it never happens. With
    `to_own_stop`, the run also goes on to where the identifier stops by itself.
    """

    def __init__(self, identifier, to_own_stop=False):
        self.identifier = identifier
        self.to_own_stop = to_own_stop

    def fit(self, X, oracle):
        run = clone(self.identifier).start(X, oracle)
        is_good = oracle.means >= oracle.means.max() - EPSILON
        self.assisted_ = self.own_ = None
        while True:
            so_far = {"pulls": run.n_pulls_, "rounds": len(run.history_["round"])}
            in_time = run.n_pulls_ < PULL_LIMIT
            if not self.assisted_ and in_time and is_good[run.candidates_].all():
                self.assisted_ = so_far
            if run.done_ and not self.own_:
                self.own_ = so_far | {"right": bool(is_good[run.best_arm_] and in_time)}
            if self.assisted_ and (self.own_ or not self.to_own_stop):
                break
            if run.done_ and is_good[run.candidates_].any():
                _overrule_early_stop(run)
            if run.done_:
                break
            if (arms := run.ask()).size:
                run.tell(arms, oracle(arms))
        self.dimensions_ = [int(d) for d in run.history_.get("dimension", [])]
        return self

    def score(self, X, oracle):
        """Success first, and then few pulls."""
        return 1 - np.log10(self.assisted_["pulls"]) / 1000 if self.assisted_ else 0.0


def _overrule_early_stop(run):
    """The paper has no early stop: its last round has a tolerance of at most ε/2."""
    state = run._run.state
    has_rounds_left = (state.tolerance or 0) > EPSILON / 4
    if has_rounds_left and not isinstance(run, NeuralElimination):
        run._run.state = dataclasses.replace(state, finished=False)


def search(method, name, seed, options):
    """Return every setting of the paper's grid, with its score on one seed."""
    grid = QUICK_GRIDS[method] if options.quick else GRIDS[method]
    searcher = GridSearchCV(
        Assisted(make_identifier(method, name, seed, options)),
        {f"identifier__{key}": values for key, values in grid.items()},
        cv=RepeatedTrials(1, random_state=seed),
        refit=False,
        error_score="raise",
    )
    results = _fit_quietly(searcher, *load(name, seed, options)).cv_results_
    return {"params": results["params"], "scores": results["mean_test_score"].tolist()}


def run(method, name, seed, params, options):
    """Return the counts of one run."""
    trial = Assisted(make_identifier(method, name, seed, options), to_own_stop=True)
    _fit_quietly(trial.set_params(**params), *load(name, seed, options))
    return {
        "assisted": trial.assisted_,
        "own": trial.own_,
        "dimensions": trial.dimensions_,
    }


def _fit_quietly(estimator, X, oracle):
    with warnings.catch_warnings():  # Much of the grid is absurd, and is told so.
        warnings.simplefilter("ignore", AssumptionWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        return estimator.fit(X, oracle)
