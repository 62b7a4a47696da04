import time

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.datasets import load_wine
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, ShuffleSplit
from sklearn.tree import DecisionTreeClassifier

from skpure.model_selection import RacingSearchCV

X, y = load_wine(return_X_y=True)
CV = ShuffleSplit(12, test_size=0.3, random_state=0)


def test_the_simplest_setting_within_epsilon_wins():
    tree, grid = DecisionTreeClassifier(random_state=0), {"max_depth": range(1, 8)}
    means = GridSearchCV(tree, grid, cv=CV).fit(X, y).cv_results_["mean_test_score"]
    race = RacingSearchCV(
        tree, grid, epsilon=0.04, prefer=lambda s: s["max_depth"], cv=CV, random_state=0
    ).fit(X, y)
    assert race.guarantee_.met
    assert race.best_score_ == means[race.best_index_] >= means.max() - 0.04
    assert (means[: race.best_index_] < means.max() - 0.02).all()


class Clocked(DummyRegressor):
    """Takes `constant` seconds to fit, on a clock that only it moves."""

    now = 0.0

    def fit(self, X, y):
        Clocked.now += self.constant
        return super().fit(X, y)


def test_the_quickest_setting_within_epsilon_wins(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: Clocked.now)
    scores = {1: 0.5, 2: 0.895, 8: 0.9, 30: 0.9}
    race = RacingSearchCV(
        Clocked(strategy="constant"),
        {"constant": list(scores)},
        scoring=lambda model, X, y: scores[model.constant] + y.mean() / 100,
        epsilon=0.02,
        prefer="fit_time",
        cv=CV,
        random_state=0,
    )
    assert race.fit(X, y).best_params_ == {"constant": 2}


def test_n_iter_races_the_settings_that_a_randomized_search_draws():
    told = {"n_iter": 6, "cv": CV, "random_state": 0}
    grid = {"alpha": loguniform(1e-2, 1e5)}
    full = RandomizedSearchCV(Ridge(), grid, **told).fit(X, y)
    race = RacingSearchCV(Ridge(), grid, epsilon=0.01, **told).fit(X, y)
    assert race.cv_results_["params"] == full.cv_results_["params"]
    assert race.best_score_ >= full.best_score_ - 0.01


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"prefer": "memory"}, "'prefer' parameter"),
        ({"prefer": lambda setting: np.nan}, "must give a number"),
        ({"n_iter": 10**9}, "at most"),
    ],
)
def test_a_bad_preference_is_refused(params, cause):
    with pytest.raises(ValueError, match=cause):
        RacingSearchCV(Ridge(), {"alpha": [1, 2]}, epsilon=0.01, **params).fit(X, y)


def test_a_preference_may_be_infinite_but_not_missing():
    tree, grid = DecisionTreeClassifier(random_state=0), {"max_depth": [None, 1, 4]}
    race = RacingSearchCV(tree, grid, epsilon=0.1, cv=3, random_state=0)
    race.set_params(prefer=lambda s: s["max_depth"] or np.inf)
    assert race.fit(X, y).best_params_ == {"max_depth": 4}
    with pytest.raises(ValueError, match="gave None for"):
        race.set_params(prefer=lambda s: s["max_depth"]).fit(X, y)
