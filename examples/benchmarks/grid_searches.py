"""Compare RacingSearchCV with other ways to search a grid.

Each problem's full table of scores and fit times is computed once, and kept in --cache.
Searches that only need cells of it replay them, and their seconds are their own CPU
time plus the recorded time of those fits. Halving fits on subsamples, so it always runs
for real, as does racing-real. Regret is measured on the full table.

SciPy's Wilcoxon test is slow on tied scores, so Optuna's pruner is given a quicker one
with the same p-values. That flatters its seconds.
"""

import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import optuna
import results
from scipy.stats import rankdata, wilcoxon
from sklearn import datasets
from sklearn.base import BaseEstimator, is_classifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    ParameterGrid,
    RepeatedKFold,
    RepeatedStratifiedKFold,
)
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from skpure.model_selection import RacingSearchCV

N_FOLDS, N_REPEATS = 5, 10
N_SPLITS = N_FOLDS * N_REPEATS


@dataclass
class Problem:
    estimator: Any
    grid: dict
    load: Any
    scoring: str
    max_score: float
    epsilon: float

    def data(self):
        """Return X, y and the splits."""
        X, y = self.load(return_X_y=True)
        cv = RepeatedStratifiedKFold if is_classifier(self.estimator) else RepeatedKFold
        splits = cv(n_splits=N_FOLDS, n_repeats=N_REPEATS, random_state=0).split(X, y)
        return scale(X), y, list(splits)

    def index(self, params):
        return list(ParameterGrid(self.grid)).index(params)


PROBLEMS = {
    "svc": Problem(
        SVC(),
        {
            "C": np.logspace(-2, 3, 10).tolist(),
            "gamma": np.logspace(-5, 0, 10).tolist(),
        },
        datasets.load_breast_cancer,
        "accuracy",
        max_score=1,
        epsilon=0.005,
    ),
    "tree": Problem(
        DecisionTreeClassifier(random_state=0),
        {
            "max_depth": [1, 2, 3, 5, None],
            "min_samples_leaf": [1, 2, 4, 8, 16],
            "max_features": [1, 3, 6, 13],
            "splitter": ["best", "random"],
        },
        datasets.load_wine,
        "accuracy",
        max_score=1,
        epsilon=0.01,
    ),
    "ridge": Problem(
        KernelRidge(),
        {
            "alpha": np.logspace(-4, 2, 7).tolist(),
            "gamma": np.logspace(-4, 0, 6).tolist(),
            "kernel": ["rbf", "laplacian"],
        },
        datasets.load_diabetes,
        "neg_root_mean_squared_error",
        max_score=0,
        epsilon=0.25,
    ),
}


def full_table(name):
    """Run GridSearchCV. Return its scores, and each setting's seconds a fit."""
    problem = PROBLEMS[name]
    X, y, splits = problem.data()
    search = GridSearchCV(
        problem.estimator, problem.grid, scoring=problem.scoring, cv=splits, refit=False
    )
    start = time.process_time()
    results = search.fit(X, y).cv_results_
    seconds = time.process_time() - start
    scores = np.column_stack([results[f"split{j}_test_score"] for j in range(N_SPLITS)])
    # Wall times grow when the machine is busy, so they only share out the CPU time.
    shares = results["mean_fit_time"] + results["mean_score_time"]
    return scores, shares / shares.sum() * seconds / N_SPLITS


def cached_table(name, folder):
    if folder is None:
        return full_table(name)
    if not (path := folder / f"{name}.npz").exists():
        folder.mkdir(parents=True, exist_ok=True)
        scores, seconds = full_table(name)
        np.savez(path, scores=scores, seconds=seconds)
    with np.load(path) as table:
        return table["scores"], table["seconds"]


class Replay(BaseEstimator):
    """Stands for any estimator. Split j is the one row j, and fitting does nothing."""

    def set_params(self, **params):
        self.setting = params
        return self

    def fit(self, X, y=None):
        return self


def replay_race(problem, scores, seconds, seed, **options):
    """Each search returns its setting, its fits, and the seconds of replayed fits."""
    rows = {tuple(s.values()): i for i, s in enumerate(ParameterGrid(problem.grid))}
    search = RacingSearchCV(
        Replay(),
        problem.grid,
        epsilon=problem.epsilon,
        max_score=problem.max_score,
        scoring=lambda fitted, X: scores[rows[tuple(fitted.setting.values())], X[0]],
        cv=[([j], [j]) for j in range(N_SPLITS)],
        refit=False,
        random_state=seed,
        **options,
    ).fit(np.arange(N_SPLITS))
    return search.best_index_, search.n_fits_, search.cv_results_["n_fits"] @ seconds


def real_race(problem, scores, seconds, seed, **options):
    X, y, splits = problem.data()
    search = RacingSearchCV(
        problem.estimator,
        problem.grid,
        epsilon=problem.epsilon,
        scoring=problem.scoring,
        cv=splits,
        refit=False,
        random_state=seed,
        **options,
    ).fit(X, y)
    return search.best_index_, search.n_fits_, 0


def replay_grid(problem, scores, seconds, seed, n_splits):
    first = seed * n_splits % N_SPLITS
    means = scores[:, first : first + n_splits].mean(axis=1)
    return means.argmax(), len(scores) * n_splits, seconds.sum() * n_splits


def real_halving(problem, scores, seconds, seed):
    """Halving with its defaults, on one of the repeats of five folds."""
    X, y, splits = problem.data()
    first = seed * N_FOLDS % N_SPLITS
    search = HalvingGridSearchCV(
        problem.estimator,
        problem.grid,
        scoring=problem.scoring,
        cv=splits[first : first + N_FOLDS],
        refit=False,
        return_train_score=False,
        random_state=seed,
    ).fit(X, y)
    return problem.index(search.best_params_), sum(search.n_candidates_) * N_FOLDS, 0


def quick_wilcoxon(differences, alternative, zero_method):
    """Try every change of signs in one product, where SciPy would try each in turn."""
    n = len(differences)
    if n > 13 or (alternative, zero_method) != ("less", "zsplit"):
        return wilcoxon(differences, alternative=alternative, zero_method=zero_method)
    ranks = rankdata(np.abs(differences)) * (differences != 0)
    sums = (np.arange(2**n)[:, None] >> np.arange(n) & 1) @ ranks
    return SimpleNamespace(pvalue=np.mean(sums <= ranks @ (differences > 0)))


def replay_wilcoxon(problem, scores, seconds, seed, n_trials=None):
    """Optuna's pruner, on the whole grid or on `n_trials` of TPE."""
    rng, fitted = np.random.default_rng(seed), set()

    def objective(trial):
        # By position, so that TPE knows the order of the values.
        setting = problem.index(
            {
                name: values[trial.suggest_int(name, 0, len(values) - 1)]
                for name, values in problem.grid.items()
            }
        )
        trial.set_user_attr("setting", setting)
        order = rng.permutation(N_SPLITS).tolist()
        for n_run, split in enumerate(order, 1):
            fitted.add((setting, split))  # a cell that TPE repeats is not charged
            trial.report(scores[setting, split], split)
            if trial.should_prune():
                return scores[setting, order[:n_run]].mean()
        return scores[setting].mean()

    space = {name: list(range(len(values))) for name, values in problem.grid.items()}
    samplers = optuna.samplers
    study = optuna.create_study(
        direction="maximize",
        sampler=samplers.TPESampler(seed=seed)
        if n_trials
        else samplers.GridSampler(space, seed=seed),
        pruner=optuna.pruners.WilcoxonPruner(p_threshold=0.1),
    )
    with mock.patch.object(optuna.pruners._wilcoxon.ss, "wilcoxon", quick_wilcoxon):
        study.optimize(objective, n_trials=n_trials)
    replayed = sum(seconds[setting] for setting, _ in fitted)
    return study.best_trial.user_attrs["setting"], len(fitted), replayed


SEARCHES = {
    "grid": partial(replay_grid, n_splits=N_SPLITS),
    "grid-5": partial(replay_grid, n_splits=N_FOLDS),
    "halving": real_halving,
    "wilcoxon": replay_wilcoxon,
    "wilcoxon-tpe": partial(replay_wilcoxon, n_trials=30),
    "racing": replay_race,
    "certified": partial(replay_race, certify=True),
    "racing-real": real_race,
}
RUNS = dict.fromkeys(SEARCHES, 10) | {"grid": 1, "racing": 30, "certified": 5}


def measure(args):
    for name in args.problems:
        problem, table = PROBLEMS[name], cached_table(name, args.cache)
        regrets = table[0].mean(axis=1).max() - table[0].mean(axis=1)
        for search in args.searches:
            runs = []
            for seed in range(args.runs or RUNS[search]):
                start = time.process_time()
                setting, n_fits, replayed = SEARCHES[search](problem, *table, seed)
                seconds = time.process_time() - start + replayed
                runs.append((regrets[setting], n_fits, seconds))
            regret, n_fits, seconds = np.transpose(runs)
            yield {
                "Grid": name,
                "Search": search,
                "Within ε": results.tally(regret <= problem.epsilon),
                "Fits": f"{np.median(n_fits):,.0f}",
                "Regret": f"{regret.mean():.4f}",
                "CPU s": f"{np.median(seconds):.1f}",
            }


def main():
    usual = [search for search in SEARCHES if search != "racing-real"]
    parser = results.parser(__doc__, "a tiny grid, one run")
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument("--searches", nargs="+", choices=SEARCHES, default=usual)
    parser.add_argument("--runs", type=int, help="of every search")
    parser.add_argument("--cache", type=Path, help="a folder to keep the tables in")
    args = parser.parse_args()
    if args.quick:
        args.problems, args.runs, args.cache = ["tree"], 1, None
        PROBLEMS["tree"].grid = {"max_depth": [1, 3], "min_samples_leaf": [1, 40]}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    results.publish("grid_searches", measure(args), args.save)


if __name__ == "__main__":
    main()
