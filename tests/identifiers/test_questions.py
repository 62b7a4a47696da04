"""The best few, all above a line, and lifts, as the Bayesian method answers them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skpure import BayesianIdentifier, Campaign, CertifiedIdentifier
from skpure.oracles import BernoulliOracle, GaussianOracle, MatrixOracle

MEANS = np.array([3.0, 7, 0, 5, 1, 6, 2, 4])
X = np.eye(8)
ANSWERS = [
    ({"n_best": 3}, [1, 5, 3]),
    ({"threshold": 3.5}, [1, 5, 3, 7]),
    ({"threshold": 9}, []),
    ({"threshold": -1}, [1, 5, 3, 7, 0, 6, 4, 2]),
    ({"threshold": 1.5, "baseline": 7}, [1, 5]),
    ({"threshold": -1.5, "baseline": 3}, [1, 5, 7]),
    ({"n_best": 2, "baseline": 1}, [1, 5]),
]
LIFTS = ["lift_lower", "lift", "lift_upper"]


def finder(seed=0, **params):
    return BayesianIdentifier(**{"epsilon": 0.25, "random_state": seed} | params)


@pytest.mark.slow
@pytest.mark.parametrize(("question", "answer"), ANSWERS)
@pytest.mark.parametrize(("noise", "budget"), [(0, None), (0.2, None), (0.2, 60)])
@pytest.mark.parametrize("sign", [1, -1])
def test_each_question_gets_its_answer(question, answer, noise, budget, sign):
    if "threshold" in question and "baseline" not in question:
        question = {"threshold": sign * question["threshold"]}
    oracle = GaussianOracle(sign * MEANS, noise, random_state=0)
    found = finder(max_pulls=budget, greater_is_better=sign > 0, **question)
    assert found.fit(X, oracle).selected_.tolist() == answer
    assert (found.best_arm_, found.guarantee_.met) == (1, True)
    assert found.score(X, oracle) > 0.99
    assert found.summary().query("selected").index.tolist() == answer
    assert noise or found.n_pulls_ == 8


@pytest.mark.parametrize(("question", "answer"), ANSWERS)
def test_a_selected_arm_that_is_measured_on_every_case_bars_no_stop(question, answer):
    errors = np.random.default_rng(0).normal(size=(40, 3))
    means = np.r_[MEANS, np.full(32, -30)]
    table = means[:, None] + errors - errors.mean(axis=1, keepdims=True)
    found = finder(**question).fit(np.eye(40), MatrixOracle(table))
    assert (found.selected_.tolist(), found.guarantee_.met) == (answer, True)
    assert found.n_pulls_ < table.size


def test_the_score_fails_an_answer_for_any_one_arm():
    found = finder(threshold=3.5, noise=0).fit(X, MEANS)
    for arm, mean, is_right in [(0, 3.7, 1), (0, 3.8, 0), (7, 3.3, 1), (7, 3.2, 0)]:
        truth = np.where(np.arange(8) == arm, mean, MEANS)
        assert round(found.score(X, truth)) == is_right


@pytest.mark.parametrize("method", [BayesianIdentifier, CertifiedIdentifier])
@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({"n_best": 3}, "3 selected arms is among the best 3, or within 0.25 of one"),
        ({"threshold": 9}, "nothing is selected, as no arm has a mean above 9, give"),
        ({"threshold": 6.5000001}, "arm is the only one with a mean above 6.5000001"),
        ({"threshold": 1.5, "greater_is_better": False}, "with a mean below 1.5,"),
        ({"threshold": 0, "baseline": 7}, "with a mean above the baseline's, give"),
        ({"threshold": 1.5, "baseline": 7}, "more than 1.5 above the baseline's"),
        ({"threshold": -1.5, "baseline": 7}, "above the baseline's minus 1.5"),
    ],
)
def test_the_words_follow_the_question(method, question, words):
    found = method(epsilon=0.25, noise=0, **question).fit(X, MEANS)
    assert words in str(found.guarantee_)


@pytest.mark.parametrize("method", [BayesianIdentifier, CertifiedIdentifier])
@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"n_best": 8}, "less than the number of arms, 8"),
        ({"n_best": 2, "threshold": 0.5}, "Give one of them"),
        ({"threshold": 80}, r"outside reward_range=\(0, 1\)"),
        ({"threshold": -2, "baseline": 0}, "difference of two means"),
        ({"threshold": np.nan}, "must be finite"),
        ({"baseline": 8}, "from 0 to 7; got 8"),
        ({"baseline": "control"}, "row index of an arm"),
    ],
)
def test_a_question_without_an_answer_is_refused(method, question, message):
    with pytest.raises((ValueError, TypeError), match=message):
        method(reward_range=(0, 1), **question).start(X)


def test_one_arm_is_compared_with_a_threshold():
    oracle = BernoulliOracle([0.3], random_state=0)
    for threshold, answer in (0.1, [0]), (0.5, []):
        found = finder(threshold=threshold, epsilon=0.05).fit([[1.0]], oracle)
        assert found.selected_.tolist() == answer


@pytest.mark.parametrize("question", [{"n_best": 3}, {"threshold": 3.5}])
def test_a_mistyped_reward_selects_no_arm(question):
    found, rng = finder(noise=0.1, **question).start(X), np.random.default_rng(0)
    is_new = True
    while len(arms := found.ask(1)):
        is_slip = is_new and arms[0] == 0
        is_new &= not is_slip
        found.tell(arms, [5.5] if is_slip else rng.normal(MEANS[arms], 0.1))
    assert found.pulls_[found.selected_].min() >= 2
    assert 0 not in found.selected_


@pytest.mark.slow
@pytest.mark.parametrize(
    "question", [{"n_best": 4}, {"threshold": 0.5}, {"threshold": 0, "baseline": 0}]
)
def test_many_arms_just_past_the_line_are_seldom_misplaced(question):
    n_wrong = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        gap = 0.11 if "n_best" in question else 0.22
        means = 0.5 + gap * np.r_[0, rng.permutation([0.5] * 4 + [-0.5] * 7)]
        oracle = GaussianOracle(means, 0.2, random_state=seed)
        features = rng.normal(size=(12, 2))
        found = finder(seed, epsilon=0.1, **question).fit(features, oracle)
        n_wrong += found.score(features, oracle) < 0
    assert n_wrong <= 1


@pytest.mark.slow
def test_the_winner_of_equal_arms_is_given_no_lift():
    n_missed = 0
    for seed in range(10):
        oracle = GaussianOracle(np.zeros(12), 1, random_state=seed)
        found = finder(seed, epsilon=0.5, baseline=0).fit(np.eye(12), oracle)
        winner = found.summary().iloc[0]
        n_missed += not winner["lift_lower"] <= 0 <= winner["lift_upper"]
        assert found.pulls_[0] > found.pulls_[found.best_arm_] / 2
    assert n_missed <= 1


@pytest.mark.slow
@pytest.mark.parametrize("method", [BayesianIdentifier, CertifiedIdentifier])
@pytest.mark.parametrize("has_cases", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_poor_baseline_is_measured_for_the_lifts(method, has_cases, sign):
    rng = np.random.default_rng(0)
    table = sign * (
        0.3 + np.r_[0, 7, 6.5, 6][:, None] / 20 + rng.uniform(-0.3, 0.3, (4, 150))
    )
    oracle = MatrixOracle(table, sorted((0, sign)))
    found = method(epsilon=0.03, baseline=0, greater_is_better=sign > 0, random_state=0)
    if not has_cases:
        found.set_params(reward_range=sorted((0, sign)))
    found.fit(
        np.eye(4),
        oracle
        if has_cases
        else lambda arms: table[arms, rng.integers(150, size=len(arms))],
    )
    summary = found.summary()
    assert_allclose(summary["lift"], summary["mean"] - summary["mean"][0])
    assert summary.loc[0, [*LIFTS, "p_better"]].tolist() == [0, 0, 0, 0]
    lower, lift, upper = summary.iloc[0][LIFTS]
    assert lower <= oracle.means[found.best_arm_] - oracle.means[0] <= upper
    assert 0 < sign * lift < 0.5
    assert found.pulls_[0] > min(found.pulls_[found.best_arm_], 400) / 2
    assert summary["p_better"].iloc[0] > 0.999


def test_a_threshold_that_any_arm_meets_within_epsilon_is_pointed_out():
    with pytest.warns(UserWarning, match="without a single pull. Lower epsilon"):
        BayesianIdentifier(threshold=0.05, reward_range=(0, 1)).start(X)


def test_nothing_is_said_of_lifts_before_any_reward():
    assert finder(baseline=0).start(X).summary()[LIFTS].isna().all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "question", [{"n_best": 10}, {"threshold": 1}, {"threshold": 0.5, "baseline": 3}]
)
def test_a_large_pool_is_sorted_from_few_pulls(question):
    features = np.random.default_rng(0).normal(size=(4000, 2))
    oracle = GaussianOracle(features @ [0.8, 0.6], 0.3, random_state=0)
    found = finder(max_pulls=240, trust_features=True, **question).start(
        features, oracle
    )
    while len(arms := found.ask(60)):
        found.tell(arms, oracle(arms))
    # An arm with one reward may be an exception by several times the noise.
    assert found._regret(features, oracle) < found.guarantee_.epsilon < 6 * 0.3
    assert found._regret(features, oracle) < 0.2
    assert len(found.selected_) >= 10


def test_a_campaign_keeps_its_answer_and_its_lifts(tmp_path):
    arms, identifier = (
        pd.DataFrame({"name": list("abcdefgh")}),
        finder(n_best=3, baseline=2),
    )
    campaign = Campaign.create(tmp_path / "c.db", identifier, arms)
    campaign.run(GaussianOracle(MEANS, 0.2, random_state=0))
    reopened = Campaign.open(tmp_path / "c.db").identifier
    assert reopened.selected_.tolist() == [1, 5, 3]
    assert reopened.guarantee_ == campaign.identifier.guarantee_
    assert 6 < reopened.summary()["lift_lower"][1] < 7.2
    with pytest.raises(ValueError, match="both the baseline and excluded"):
        campaign.exclude([2])
    campaign.exclude([5])
    assert campaign.identifier.selected_.tolist() == [1, 3, 7]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    question=st.sampled_from([{}, *(question for question, _ in ANSWERS)]),
    params=st.sampled_from([{}, {"max_pulls": 200}, {"noise": 0}]),
    among=st.lists(st.integers(0, 7), min_size=1, unique=True),
    max_repeats=st.integers(1, 5),
    n=st.integers(1, 20),
)
def test_a_batch_is_as_full_as_its_limits_allow(
    question, params, among, max_repeats, n
):
    found, labels = (
        finder(epsilon=1e-3, **question, **params).start(X),
        np.arange(8) % 3,
    )
    rng = np.random.default_rng(0)
    arms = found.ask(5)
    found.tell(arms, rng.normal(MEANS[arms], params.get("noise", 1)))
    arms = found.ask(n, among=among, same=labels, max_repeats=max_repeats)
    fitting = [arm for arm in among if labels[arm] == labels[arms[0]]]
    assert set(arms) <= set(fitting)
    assert len(arms) == min(n, len(fitting) * max_repeats)


@pytest.mark.parametrize("budget", [None, 120])
def test_plates_go_to_the_level_that_holds_the_best_arms(budget):
    level = np.arange(24) % 4
    features = np.column_stack([np.eye(4)[level], np.eye(6)[np.arange(24) // 4]])
    means = 3.0 * (level == 2) + np.arange(24) // 4 / 10
    oracle = GaussianOracle(means, 1, random_state=0)
    found = finder(epsilon=0.05, max_pulls=budget).start(features, oracle)
    levels = []
    while len(levels) < 10 and len(arms := found.ask(12, same=level)):
        found.tell(arms, oracle(arms))
        levels.append(level[arms[0]])
    assert len(levels) >= 7
    assert levels[4:].count(2) >= len(levels[4:]) - 1


def test_a_run_in_groups_reaches_its_stop():
    found, oracle = (
        finder(baseline=2).start(X),
        GaussianOracle(MEANS, 0.2, random_state=0),
    )
    for _ in range(12):
        if len(arms := found.ask(24, same=np.arange(8))):
            found.tell(arms, oracle(arms))
    assert (found.done_, found.best_arm_) == (True, 1)


def test_a_budget_that_can_afford_a_claim_ends_with_one():
    rng = np.random.default_rng(0)
    oracle = GaussianOracle(rng.normal(size=30), 1, random_state=0)
    found = finder(max_pulls=100).fit(rng.normal(size=(30, 3)), oracle)
    assert found.guarantee_.kind == "estimated"


def test_a_new_question_takes_the_place_of_the_old_one(tmp_path):
    campaign = Campaign.create(tmp_path / "c.db", finder(n_best=2, noise=0), X)
    for question, answer in ({"threshold": 6.5}, [1]), ({"n_best": 3}, [1, 5, 3]):
        campaign.amend(**question)
        campaign.run(MEANS)
        assert Campaign.open(tmp_path / "c.db").identifier.selected_.tolist() == answer


@pytest.mark.parametrize("seed", range(3))
def test_each_of_a_few_levels_gets_a_plate_and_the_best_gets_the_last(seed):
    level = np.arange(48) % 4
    features = np.column_stack([np.eye(4)[level], np.eye(12)[np.arange(48) // 4]])
    means = 2.0 * (level == 2) + np.arange(48) // 4 / 12
    oracle = GaussianOracle(means, 0.3, random_state=seed)
    found, levels = finder(seed, epsilon=0.01, max_pulls=60).start(features), []
    while len(arms := found.ask(12, same=level)):
        found.tell(arms, oracle(arms))
        levels.append(level[arms[0]])
    assert (sorted(levels[:4]), levels[4]) == ([0, 1, 2, 3], 2)
