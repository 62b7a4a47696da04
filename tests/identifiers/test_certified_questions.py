"""Certificates for the best few, and for all arms above a line.

Those with cases are in test_certified_cases.py.
"""

import numpy as np
import pytest
from certified_questions import is_right
from numpy.testing import assert_array_equal

from skpure import Campaign, CertifiedIdentifier
from skpure._run.amendments import observe
from skpure.oracles import BernoulliOracle, GaussianOracle

MEANS = np.array([0.45, 0.05, 0.2, 0.7, 0.85, 0.95])
X, EPSILON = np.eye(6), 0.1
# Each answer is the only one that is right to within ε.
QUESTIONS = {
    "best three": ({"n_best": 3}, [3, 4, 5]),
    "threshold": ({"threshold": 0.32}, [0, 3, 4, 5]),
    "baseline": ({"threshold": 0.0, "baseline": 0}, [3, 4, 5]),
    "nearly the baseline": ({"threshold": -0.37, "baseline": 3}, [0, 4, 5]),
    "nothing": ({"threshold": 0.4, "baseline": 3}, []),
}
each_question = pytest.mark.parametrize(
    ("question", "answer"), QUESTIONS.values(), ids=QUESTIONS
)


def make(**params):
    return CertifiedIdentifier(**{"epsilon": EPSILON, "random_state": 0} | params)


def certified(finder):
    is_certified = finder.guarantee_.kind == "certified"
    return sorted(finder.selected_.tolist()) if is_certified else None


@each_question
def test_each_question_is_certified(question, answer):
    finder = make(**question).fit(X, BernoulliOracle(MEANS, 0))
    assert certified(finder) == answer
    assert finder.n_pulls_ < 1500


@each_question
def test_minimising_without_a_range(question, answer):
    if set(question) == {"threshold"}:
        question = {"threshold": 100 - question["threshold"]}
    finder = make(greater_is_better=False, noise=0.2, **question)
    assert certified(finder.fit(X, GaussianOracle(100 - MEANS, 0.2, 0))) == answer


@each_question
def test_without_noise_each_arm_is_pulled_once(question, answer):
    finder = make(noise=0, **question).fit(X, lambda arms: MEANS[arms])
    assert certified(finder) == answer
    assert_array_equal(finder.pulls_, 1)


@pytest.mark.parametrize("name", ["best three", "threshold", "baseline"])
def test_a_model_that_was_misled_costs_only_pulls(name):
    question, answer = QUESTIONS[name]
    finder = make(reward_range=(0, 1), **question).start(X)
    arms = np.repeat(np.arange(6), 40)
    observe(finder._run, arms, BernoulliOracle(1 - MEANS, 0)(arms))
    assert sorted(finder.selected_) != answer
    assert certified(finder.run(BernoulliOracle(MEANS, 0))) == answer


@pytest.mark.parametrize("name", ["best three", "threshold", "baseline"])
def test_a_short_budget_gives_an_estimate_that_holds(name):
    question, _ = QUESTIONS[name]
    finder = make(max_pulls=40, **question).fit(X, BernoulliOracle(MEANS, 0))
    assert (finder.n_pulls_, finder.guarantee_.kind) == (40, "estimated")
    assert is_right(finder.selected_, MEANS, finder.guarantee_.epsilon, **question)


@pytest.mark.parametrize("name", ["best three", "threshold", "baseline"])
def test_a_campaign_keeps_its_proof_between_plates_and_corrections(name, tmp_path):
    (question, answer), path = QUESTIONS[name], tmp_path / "screen.db"
    campaign = Campaign.create(path, make(reward_range=(0, 1), **question), X)
    oracle, plates = BernoulliOracle(MEANS, 0), []
    while not campaign.identifier.done_:
        plate = campaign.ask_table(96)
        plates.append(plate.assign(reward=oracle(plate["arm"].to_numpy())))
        campaign.tell_table(plates[-1])
        campaign = Campaign.open(path)
    assert certified(campaign.identifier) == answer

    pulls, arms, rewards = (
        np.concatenate([plate[column] for plate in plates])
        for column in ("pull", "arm", "reward")
    )
    campaign.correct(pulls[arms == 3], np.full(np.sum(arms == 3), 0.0))
    assert certified(campaign.identifier) != answer
    campaign.correct(pulls[arms == 3], rewards[arms == 3])
    assert certified(Campaign.open(path).identifier) == answer


def test_a_baseline_alone_is_measured_for_the_lifts():
    oracle = BernoulliOracle([0.3, 0.1, 0.1, 0.3, 0.7, 0.8], 0)
    finder = make(baseline=0).fit(X, oracle)
    assert certified(finder) == [5]
    assert finder.pulls_[0] > 3 * finder.pulls_[3]


def test_a_range_with_no_room_for_a_lead_needs_no_bet():
    finder = make(threshold=0.95, reward_range=(0, 1))
    with pytest.warns(UserWarning, match="an end of reward_range"):
        finder.fit(X, lambda arms: MEANS[arms])
    assert is_right(certified(finder), MEANS, EPSILON, threshold=0.95)
    assert finder.n_pulls_ <= 20


@pytest.mark.parametrize("question", [{"n_best": 2}, {"threshold": 0.5}])
def test_features_cannot_prove_them(question):
    with pytest.raises(ValueError, match="Use C=None"):
        make(C=1, **question).start(X)


@pytest.mark.parametrize("question", [{}, {"n_best": 2}, {"threshold": 0.5}])
def test_an_exact_certificate_goes_with_a_voided_reward(question, tmp_path):
    campaign = Campaign.create(tmp_path / "screen.db", make(**question), X)
    plate = campaign.ask_table().drop_duplicates("arm")
    campaign.tell_table(plate.assign(reward=MEANS[plate["arm"]]))
    campaign.amend(noise=0)
    assert certified(campaign.identifier)
    campaign.void(plate[:1])
    assert certified(campaign.identifier) is None
