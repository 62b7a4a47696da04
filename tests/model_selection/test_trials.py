import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import Pipeline

from skpure import ActionElimination, AdaptiveElimination, MercerEmbedding
from skpure.exceptions import AssumptionWarning
from skpure.model_selection import (
    RepeatedTrials,
    fresh_pulls_scorer,
    pulls_scorer,
    regret_scorer,
)
from skpure.oracles import GaussianOracle, Oracle

X = np.random.default_rng(0).permutation(np.linspace(0, 1, 20))[:, None]
MEANS = np.exp(-10 * (X[:, 0] - 0.3) ** 2)
PIPE = Pipeline(
    [("embed", MercerEmbedding()), ("find", AdaptiveElimination(random_state=0))]
)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::skpure.exceptions.AssumptionWarning")
@pytest.mark.parametrize("cv", [None, RepeatedTrials(3, random_state=0)])
def test_a_search_finds_the_setting_that_works_with_any_n_jobs(cv):
    grid = {"embed__gamma": [1e-6, 10], "find__C": [1e-4, 2]}
    one, two = (
        GridSearchCV(PIPE, grid, cv=cv, n_jobs=n_jobs, error_score="raise").fit(
            X, GaussianOracle(MEANS, 0.1, random_state=0)
        )
        for n_jobs in (1, 2)
    )
    assert one.best_params_ == {"embed__gamma": 10, "find__C": 2}
    assert one.best_score_ > 0.99
    assert_array_equal(*(s.cv_results_["mean_test_score"] for s in (one, two)))
    assert one.best_estimator_[-1].history_ == two.best_estimator_[-1].history_


def test_trials_have_noise_of_their_own():
    scores = cross_validate(
        ActionElimination(max_pulls=20),
        X,
        GaussianOracle(MEANS, 1, random_state=0),
        cv=RepeatedTrials(8, random_state=0),
        scoring={"regret": regret_scorer, "pulls": pulls_scorer},
    )
    assert len(set(scores["test_regret"])) > 2
    assert (scores["test_pulls"] == -20).all()


@pytest.mark.parametrize("y", [GaussianOracle(MEANS, 0), MEANS])
@pytest.mark.parametrize("greater_is_better", [True, False])
def test_a_fold_is_judged_among_the_arms_that_were_fitted(y, greater_is_better):
    exact = ActionElimination(noise=0, greater_is_better=greater_is_better)
    assert_allclose(cross_val_score(exact, X, y, cv=KFold(2)), 1 - np.log10(11) / 1000)


def test_a_wrong_arm_and_a_withdrawn_guarantee_score_zero():
    found = ActionElimination(noise=0).fit(X, MEANS)
    assert found.score(X, -MEANS) == -np.log10(21) / 1000
    with pytest.warns(AssumptionWarning):
        found.set_params(reward_range=(0, 0.5)).fit(X, MEANS)
    assert regret_scorer(found, X, MEANS) == 0
    assert found.score(X, MEANS) < 0


def test_a_precomputed_kernel_is_split_both_ways():
    identifier = AdaptiveElimination(embedding=MercerEmbedding(kernel="precomputed"))
    gram, oracle = rbf_kernel(X, gamma=10), GaussianOracle(MEANS, 0.1, 0)
    assert cross_val_score(identifier, gram, oracle, error_score="raise").min() > 0.99


def test_a_search_spends_no_pull_of_a_real_oracle_unasked():
    pulled = []
    oracle = Oracle(lambda arms: pulled.append(arms) or MEANS[arms], len(X))
    with pytest.raises(ValueError, match=r"millions.*fresh_pulls_scorer"):
        GridSearchCV(PIPE, {"find__C": [1, 2]}).fit(X, oracle)
    assert not pulled


def test_fresh_pulls_score_an_oracle_without_true_means():
    oracle = Oracle(lambda arms: MEANS[arms], len(X), searchable=True)
    exact = ActionElimination(noise=0)
    scores = cross_val_score(
        exact, X, oracle, cv=KFold(2), scoring=fresh_pulls_scorer(3)
    )
    assert_allclose(scores, [MEANS[10:].max(), MEANS[:10].max()])
    with pytest.raises(ValueError, match="fresh_pulls_scorer"):
        exact.fit(X, oracle).score(X, oracle)


def test_fresh_pulls_are_not_the_lucky_ones_that_chose_the_arm():
    scores = cross_val_score(
        ActionElimination(max_pulls=20),
        X,
        GaussianOracle(np.zeros(20), 1, random_state=0),
        cv=RepeatedTrials(60, random_state=0),
        scoring=fresh_pulls_scorer(1),
    )
    assert abs(scores.mean()) < 0.4  # the winner's own pull averages 1.87


def test_a_scorer_given_a_search_asks_for_its_best_estimator():
    with pytest.raises(TypeError, match="best_estimator_"):
        regret_scorer(GridSearchCV(PIPE, {}), X, MEANS)
