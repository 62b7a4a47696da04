import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skpure import BayesianIdentifier
from skpure.campaign import Campaign
from skpure.oracles import MatrixOracle, Oracle


def dose_table(seed=0, n_arms=30, n_cases=20):
    """A hill over the doses, on cases that differ by more than the arms do."""
    rng = np.random.default_rng(seed)
    dose = np.linspace(0, 1, n_arms)[:, None]
    scores = 0.5 * np.sin(3 * dose) + rng.normal(0, 0.3, n_cases)
    return dose, scores + rng.normal(0, 0.05, scores.shape)


def regret(scores, arm):
    return scores.mean(axis=1).max() - scores[arm].mean()


def finder(**params):
    return BayesianIdentifier(**{"epsilon": 0.03, "random_state": 0} | params)


def measure(found, scores, n=None, **limits):
    arms, cases = found.ask_cells(n, **limits)
    found.tell(arms, scores[arms, cases], cases=cases)
    return arms, cases


@pytest.mark.parametrize("max_pulls", [None, 70])
def test_a_good_arm_is_found_from_a_part_of_the_table(max_pulls):
    X, scores = dose_table()
    paid = []

    def lookup(arms, cases):
        paid.extend(zip(arms, cases, strict=True))
        return scores[arms, cases]

    found = finder(max_pulls=max_pulls, reward_range=(-2, 2), noise=0)
    found.fit(X, Oracle(lookup, *scores.shape))
    assert regret(scores, found.best_arm_) <= 0.03
    assert len(set(paid)) == len(paid) == found.n_pulls_ <= (max_pulls or 200)
    assert found.guarantee_.kind == "estimated"
    assert "these 20 cases" in str(found.guarantee_)


def test_minimising_mirrors_the_run():
    X, scores = dose_table()
    up = finder().fit(X, MatrixOracle(scores))
    down = finder(greater_is_better=False).fit(X, MatrixOracle(-scores))
    assert_array_equal(up.pulls_, down.pulls_)
    assert_allclose(up.estimated_means_, -down.estimated_means_)


@pytest.mark.parametrize("reward_range", [None, (-np.inf, 2), (-2, np.inf), (-2, 2)])
def test_any_range_will_do(reward_range):
    X, scores = dose_table(1, 12)
    found = finder(reward_range=reward_range, n_cases=20).start(X)
    while not found.done_:
        measure(found, scores)
    assert found.guarantee_.met
    assert regret(scores, found.best_arm_) <= 0.03


@pytest.mark.parametrize("question", [{}, {"n_best": 2}, {"threshold": 0.5}])
def test_a_full_table_is_an_exact_answer(question):
    scores = np.random.default_rng(0).random((4, 3))
    found = finder(epsilon=1e-9, n_cases=3, noise=0, **question).start(np.eye(4))
    assert len(measure(found, scores, 100)[0]) == 12
    means = scores.mean(axis=1)
    number = question.get("n_best", (means > 0.5).sum() if question else 1)
    assert found.done_
    assert found.guarantee_.met
    assert_array_equal(found.selected_, np.argsort(-means)[:number])
    for column in ("mean", "lower", "upper"):
        assert_allclose(found.summary().sort_index()[column], means)


@pytest.mark.parametrize(
    "scores",
    [
        np.random.default_rng(0).random((25, 1)),
        np.tile(np.random.default_rng(0).random(30), (4, 1)),
        np.full((5, 8), 0.5),
        np.zeros((2, 2)),
        np.random.default_rng(0).random((1, 9)),
    ],
    ids=["one case", "equal rows", "constant", "tiny", "one arm"],
)
@pytest.mark.parametrize("max_pulls", [None, 100])
@pytest.mark.filterwarnings("ignore:Every one of the")
def test_degenerate_tables(scores, max_pulls):
    X = np.ones((len(scores), 2))
    found = finder(max_pulls=max_pulls).fit(X, MatrixOracle(scores))
    assert found.guarantee_.met
    assert regret(scores, found.best_arm_) <= 0.03


@pytest.mark.parametrize("max_pulls", [None, 150])
@pytest.mark.parametrize(
    "question",
    [{"n_best": 4}, {"threshold": 0.3}, {"threshold": 0.2, "baseline": 2}],
    ids=str,
)
def test_other_questions(question, max_pulls):
    X, scores = dose_table(2, 16)
    oracle = MatrixOracle(scores)
    found = finder(max_pulls=max_pulls, **question).fit(X, oracle)
    assert len(found.selected_) >= 2
    assert found.score(X, oracle) > 0.9


@pytest.mark.parametrize("max_pulls", [None, 80])
def test_the_lift_over_a_baseline_is_measured(max_pulls):
    X, scores = dose_table()
    found = finder(baseline=0, max_pulls=max_pulls).fit(X, MatrixOracle(scores))
    best = found.summary().iloc[0]
    lift = scores[found.best_arm_].mean() - scores[0].mean()
    assert best.lift_lower < lift < best.lift_upper < best.lift_lower + 0.35


@pytest.mark.parametrize("max_pulls", [None, 200])
def test_batches_keep_to_their_limits(max_pulls):
    X, scores = dose_table()
    found = finder(epsilon=0.001, n_cases=20, max_pulls=max_pulls).start(X)
    level = np.arange(30) // 10
    arms = measure(found, scores, 40, max_repeats=2)[0]
    assert (len(arms), np.bincount(arms).max()) == (40, 2)
    arms = measure(found, scores, 24, same=level)[0]
    assert (len(arms), set(level[arms])) == (24, {1})  # the top of the hill
    arms = measure(found, scores, 9, among=[0, 29], max_repeats=4)[0]
    assert sorted(arms) == [0] * 4 + [29] * 4


@pytest.mark.parametrize("max_pulls", [None, 1000])
@pytest.mark.parametrize(("noise", "n_repeats"), [(0, 0), (None, 10)])
def test_overlapping_batches_share_no_cell(max_pulls, noise, n_repeats):
    X, scores = dose_table(n_arms=25)
    found = finder(n_cases=20, max_pulls=max_pulls, noise=noise).start(X)
    measure(found, scores, 10)
    for size in (30, 420, 100):
        found.ask_cells(size)
    cells = list(zip(*found.pending_cells(), strict=True))
    assert len(set(cells)) == len(cells) == 490 + n_repeats


def test_blocks_are_taken_out_of_the_scores():
    X, scores = dose_table()
    errors = {}
    for labelled in (False, True):
        found = finder(epsilon=0.001, n_cases=20, noise=0).start(X)
        for day, shift in enumerate([0.3, -0.3, 0.3, -0.3]):
            arms, cases = found.ask_cells(50, max_repeats=3)
            rewards = scores[arms, cases] + shift
            found.tell(arms, rewards, day if labelled else None, cases)
        errors[labelled] = np.std(found.estimated_means_ - scores.mean(axis=1))
    assert errors[True] < errors[False] / 2


def test_a_full_row_is_no_surer_than_the_blocks_that_it_was_measured_in():
    X, scores = dose_table(n_arms=8, n_cases=6)
    arms, cases = np.nonzero(np.ones_like(scores))
    days = np.random.default_rng(0).integers(3, size=len(arms))
    rewards = scores[arms, cases] + np.array([-0.2, 0.2, 0.6])[days]
    found = finder(n_cases=6, noise=0).start(X)
    found.ask_cells(len(arms))
    found.tell(arms, rewards, days, cases)
    table = found.summary().sort_index()
    assert (table["mean"] > scores.mean(axis=1) + 0.1).all()
    assert (table["lower"] < scores.mean(axis=1)).all()


def test_a_lone_exception_is_found_without_trust_in_features():
    X, scores = dose_table(n_arms=40)
    scores[3] += 0.6
    found = finder(trust_features=False).fit(X, MatrixOracle(scores))
    assert found.best_arm_ == 3
    assert found.pulls_.all()


def test_pipeline_and_grid_search():
    X, scores = dose_table(n_arms=12)
    pipeline = make_pipeline(StandardScaler(), finder())
    grid = {"bayesianidentifier__trust_features": [True, False]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, MatrixOracle(scores))
    assert search.best_score_ > 0.9
    assert regret(scores, search.best_estimator_[-1].best_arm_) <= 0.03
    assert_allclose(search.predict(X), scores.mean(axis=1), atol=0.25)


def test_a_copy_goes_on_as_the_original_does():
    X, scores = dose_table()
    found = finder(n_cases=20).start(X)
    measure(found, scores)
    copy = pickle.loads(pickle.dumps(found))
    assert_array_equal(copy.ask_cells(), found.ask_cells())


def test_a_reopened_campaign_goes_on_as_a_run_does(tmp_path):
    X, scores = dose_table()
    cases = pd.DataFrame({"substrate": range(20)})
    Campaign.create(tmp_path / "run.db", finder(), X, cases=cases)
    found = finder(n_cases=20).start(X)
    while not found.done_:
        campaign = Campaign(tmp_path / "run.db")
        plate = campaign.ask_table(24)
        assert_array_equal(plate[["arm", "substrate"]].T, measure(found, scores, 24))
        campaign.tell_table(plate.assign(reward=scores[plate.arm, plate.substrate]))
    assert campaign.identifier.guarantee_ == found.guarantee_
