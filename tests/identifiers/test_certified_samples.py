"""Certificates for expected values, weighted means and new cases."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from skpure import Campaign, CertifiedIdentifier, Outcome
from skpure._run import amendments
from skpure.oracles import MatrixOracle

X = list("abc")
MEANS = np.random.default_rng(0).uniform(-0.1, 0.1, (3, 30)) + np.c_[[0.4, 0.8, 0.2]]
SOLVED = 1.0 * (np.random.default_rng(0).random(600) < np.c_[[0.4, 0.8, 0.2]])


def noisy():
    rng = np.random.default_rng(0)
    return lambda arms, cases: MEANS[arms, cases] + rng.uniform(-0.1, 0.1, len(arms))


def certifier(**params):
    stated = {"epsilon": 0.1, "reward_range": (0, 1), "n_cases": 30, "random_state": 0}
    return CertifiedIdentifier(**stated | params)


def n_repeats(finder):
    facts = finder._run.facts
    return facts.n_rewards - len(facts.sample().arms)


def test_repeats_that_agree_leave_the_cells_exact():
    finder = certifier().fit(X, lambda arms, cases: MEANS[arms, cases])
    assert (finder.guarantee_.kind, finder.best_arm_) == ("certified", 1)
    assert n_repeats(finder) == 20
    assert "would give the same reward" in str(finder.guarantee_)


@pytest.mark.parametrize("noise", [None, 0.06])
def test_noisy_cells_are_certified_on_the_first_share_of_delta(noise):
    finder = certifier(noise=noise).fit(X, noisy())
    assert (finder.guarantee_.kind, finder.best_arm_) == ("certified", 1)
    assert "would give the same reward" not in str(finder.guarantee_)
    assert finder._run.notes.n_restarts == 0


@pytest.mark.slow
def test_an_observed_repeat_that_differs_ends_an_exact_certificate(tmp_path):
    campaign = Campaign.create(tmp_path / "c", certifier(), X)
    campaign.run(lambda arms, cases: MEANS[arms, cases])
    first = campaign.pull_table()["pull"][:1]
    (arm,), (case,) = campaign.arms_of(first), campaign.cases_of(first)
    pulls = campaign.observe([arm], [MEANS[arm, case] + 0.05], cases=[case])
    finder = Campaign.open(tmp_path / "c").identifier
    assert finder.guarantee_.kind == "estimated"
    assert not finder.done_
    assert Campaign.open(tmp_path / "c").run(noisy()).identifier.guarantee_.met
    campaign.correct(pulls, [MEANS[arm, case]])  # the later repeats still differ
    assert campaign.identifier.guarantee_.kind == "certified"


def test_noise_that_turns_up_without_a_range_leaves_an_estimate():
    with pytest.warns(ConvergenceWarning, match="both ends"):
        finder = certifier(reward_range=(-np.inf, 1)).fit(X, noisy())
    assert (finder.guarantee_.kind, finder.best_arm_) == ("estimated", 1)


@pytest.mark.parametrize("params", [{"noise": 0.1}, {"new_cases": True}])
def test_a_missing_end_of_the_range_is_refused_at_the_start(params):
    with pytest.raises(ValueError, match="both ends of reward_range"):
        certifier(reward_range=(0, np.inf), **params).start(X)


def test_weights_decide_the_winner_and_weightless_cases_are_left_alone():
    scores, weights = MEANS.copy(), np.r_[50, 50, np.ones(18), np.zeros(10)]
    scores[:, :2] = np.c_[[0, 0, 1]]
    finder = certifier(case_weights=weights).fit(X, MatrixOracle(scores))
    assert (finder.guarantee_.kind, finder.best_arm_) == ("certified", 2)
    assert finder._run.ledger.case.max() < 20


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ({}, [1]),
        ({"n_best": 2}, [1, 0]),
        ({"threshold": 0.6}, [1]),
        ({"threshold": 0.1, "baseline": 0}, [1]),
        ({"greater_is_better": False}, [2]),
        ({"case_groups": np.arange(600) // 2}, [1]),
    ],
)
def test_new_cases_are_certified_from_prefixes_of_one_order(question, answer):
    finder = certifier(n_cases=600, new_cases=True, **question)
    finder.fit(X, MatrixOracle(SOLVED))
    assert (finder.guarantee_.kind, finder.guarantee_.met) == ("certified", True)
    assert finder.selected_.tolist() == answer
    ledger = finder._run.ledger
    rows = sorted((set(ledger.case[ledger.arm == arm]) for arm in range(3)), key=len)
    assert rows[0] <= rows[1] <= rows[2]
    assert not n_repeats(finder)


def test_cases_that_run_out_certify_the_margin_that_they_support():
    with pytest.warns(ConvergenceWarning, match="takes .* cases or more"):
        finder = certifier(epsilon=0.02, new_cases=True).fit(X, MEANS[[1, 1, 1]])
    guarantee = finder.guarantee_
    assert (guarantee.kind, guarantee.met) == ("certified", False)
    # Equal arms gain at most -log(1 - ε) a case, and need log(2 / 0.045).
    assert 1 - (0.045 / 2) ** (1 / 30) < guarantee.epsilon < 0.2
    assert 1 < guarantee.n_cases_needed / (np.log(2 / 0.045) / 0.02) < 3


def test_cells_that_were_picked_count_only_when_the_order_reaches_them():
    finder = certifier(n_cases=600, new_cases=True).start(X)
    cases = np.flatnonzero(SOLVED[2])
    picked = np.repeat([0, 1, 2], len(cases)), np.tile(cases, 3)
    amendments.observe(finder._run, picked[0], 1.0 * (picked[0] == 2), cases=picked[1])
    assert finder.guarantee_.kind != "certified"
    assert "without regard to their rewards" in str(finder.guarantee_)


def test_a_recorded_table_certifies_no_expected_values():
    claim = certifier(noise=0.1, epsilon=0.3).fit(X, MatrixOracle(MEANS)).guarantee_
    assert claim.kind == "estimated"
    assert "one reading of each cell" in claim.reason


def test_an_outcome_that_is_stated_to_be_noisy_is_not_taken_for_exact(tmp_path):
    finder = certifier(outcomes={"waste": Outcome(0.1, noise=0.3)})
    Campaign.create(tmp_path / "c", finder, X)
    assert Campaign.open(tmp_path / "c").identifier._run.facts.target.repeats_cells


@pytest.mark.slow
def test_a_certificate_for_new_cases_follows_changes(tmp_path):
    finder = certifier(n_cases=600, new_cases=True, case_weights=1 + np.arange(600) % 2)
    Campaign.create(tmp_path / "c", finder, X).run(MatrixOracle(SOLVED))
    campaign = Campaign.open(tmp_path / "c")
    campaign.amend(epsilon=0.2)
    assert campaign.identifier.guarantee_.kind == "certified"
    campaign.exclude([1])
    assert campaign.identifier.guarantee_.kind != "certified"
    finder = campaign.run(MatrixOracle(SOLVED)).identifier
    assert (finder.guarantee_.kind, finder.best_arm_) == ("certified", 0)
