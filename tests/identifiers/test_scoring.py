"""Mistakes with a search over an identifier say what to do."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skpure import ActionElimination
from skpure.model_selection import RepeatedTrials, pulls_scorer, regret_scorer
from skpure.oracles import GaussianOracle, Oracle

SORTED = pd.DataFrame([(a, b) for a in "abc" for b in "xy"], columns=["ligand", "base"])
MEANS = np.linspace(0, 1, 6)
EXACT = ActionElimination(noise=0)
PIPE = make_pipeline(OneHotEncoder(), EXACT)
GRID = {"actionelimination__epsilon": [0.1, 0.2]}
SEARCHES = [(PIPE, GRID), (EXACT, {"epsilon": [0.1, 0.2]})]


def never(arms):
    pytest.fail("A pull was spent.")  # no Exception, so a search cannot swallow it


@pytest.mark.parametrize("y", [GaussianOracle(MEANS, 0), MEANS])
def test_folds_with_unseen_levels_are_told_of_repeated_trials(y):
    search = GridSearchCV(PIPE, GRID, cv=3, scoring=regret_scorer, error_score="raise")
    with pytest.raises(ValueError, match=r"(?s)unknown categories.*RepeatedTrials"):
        search.fit(SORTED, y)
    search.set_params(cv=RepeatedTrials(2)).fit(SORTED, y)
    assert search.best_estimator_[-1].best_arm_ == 5


def test_the_same_folds_are_fine_without_an_encoder_in_front():
    search = GridSearchCV(*SEARCHES[1], cv=3).fit(SORTED, MEANS)
    assert search.best_score_ > 0.99


@pytest.mark.parametrize("scoring", [None, regret_scorer])
@pytest.mark.parametrize(("estimator", "grid"), SEARCHES)
def test_a_search_can_stop_at_the_first_trial_without_a_score(estimator, grid, scoring):
    pulled = []
    oracle = Oracle(lambda arms: pulled.extend(arms) or MEANS[arms], 6, searchable=True)
    search = GridSearchCV(
        estimator, grid, cv=RepeatedTrials(2), scoring=scoring, error_score="raise"
    )
    with pytest.raises(ValueError, match="fresh_pulls_scorer"):
        search.fit(SORTED, oracle)
    assert sorted(pulled) == list(range(6))


def test_one_scorer_that_works_is_enough():
    oracle = Oracle(MEANS.take, 6, searchable=True)
    scoring = {"regret": regret_scorer, "pulls": pulls_scorer}
    with pytest.warns(UserWarning, match="Scoring failed"):
        scores = cross_validate(PIPE, SORTED, oracle, cv=3, scoring=scoring)
    assert scores["test_pulls"].tolist() == [-4] * 3


@pytest.mark.parametrize(("estimator", "grid"), SEARCHES)
@pytest.mark.parametrize("y", [never, Oracle(never, 6)])
def test_no_pull_is_spent_unless_the_oracle_is_searchable(estimator, grid, y):
    with pytest.raises((TypeError, ValueError), match=r"function|searchable=True"):
        GridSearchCV(estimator, grid).fit(SORTED, y)
