"""Estimates for expected values, weighted means, new cases and relative margins."""

import numpy as np
import pytest
import samples
from scipy.stats import binom, norm

from skpure import BayesianIdentifier, Campaign, CertifiedIdentifier, Outcome
from skpure.oracles import GaussianOracle, MatrixOracle

X = list("abc")
RNG = np.random.default_rng(0)
MEANS = RNG.uniform(-0.1, 0.1, (3, 8)) + np.c_[[0.5, 0.56, 0.2]]
EASE = RNG.normal(0, 1, 100)
# Two arms with equal means, which differ by 0.2 on every case.
CLOSE = EASE + np.c_[[0.1, -0.1]] * (-1) ** np.arange(100)


def finder(**params):
    return BayesianIdentifier(**{"epsilon": 0.02, "random_state": 0} | params)


def n_repeats(found):
    facts = found._run.facts
    return facts.n_rewards - len(facts.sample().arms)


@pytest.mark.parametrize("noise", [None, 0.1])
def test_noisy_cells_are_repeated_until_their_expected_values_are_known(noise):
    found = finder(n_cases=8, noise=noise).fit(X, samples.noisy_oracle(MEANS, 0.1, 0))
    assert (found.guarantee_.met, found.best_arm_) == (True, 1)
    best = found.summary().loc[1]
    assert best["lower"] < MEANS[1].mean() < best["upper"]
    plain = 2 * 1.96 * 0.1 / best["n_pulls"] ** 0.5
    assert 0.7 * plain < best["upper"] - best["lower"] < 2 * plain
    assert best["n_pulls"] > 8
    assert "same reward" not in str(found.guarantee_)


@pytest.mark.parametrize(
    ("params", "oracle"),
    [
        ({"noise": 0, "n_cases": 8}, lambda arms, cases: MEANS[arms, cases]),
        ({}, MatrixOracle(MEANS)),
    ],
)
def test_cells_that_are_stated_to_be_exact_are_never_repeated(params, oracle):
    assert not n_repeats(finder(**params).fit(X, oracle))


@pytest.mark.parametrize("n_cases", [1, 2])
def test_repeats_of_very_few_cases_end_a_run(n_cases):
    found = finder(epsilon=0.1, n_cases=n_cases, max_pulls=200)
    assert found.fit(X, samples.noisy_oracle(MEANS, 0.05, 0)).guarantee_.met


@pytest.mark.parametrize(("size", "n_plates"), [(96, 1), (48, 2)])
def test_plates_repeat_cells_early_and_give_no_percentage_before(size, n_plates):
    found = finder(n_cases=4).start(np.eye(30))
    read = samples.noisy_oracle(np.tile(MEANS, (10, 1)), 0.05, 0)
    for plate in range(n_plates):
        assert not (plate and found.guarantee_.calibrated)
        arms, cases = found.ask_cells(size, max_repeats=4)
        assert (len(arms), np.bincount(arms).max() <= 4) == (size, True)
        found.tell(arms, read(arms, cases), cases=cases)
    assert found.guarantee_.calibrated
    assert "same reward" not in str(found.guarantee_)
    assert (found.summary().eval("upper - lower") > 0.01).all()


def test_a_few_flaky_cases_are_noticed_however_late_they_are_met():
    rng = np.random.default_rng(0)
    found = finder(epsilon=0.001, reward_range=(0, 1), n_cases=300).start(X[:2])
    while not (found.done_ or found._run.notes.cells_differ):
        arms, cases = found.ask_cells(40)
        flaky = (cases < 10) & (found.n_pulls_ > 100)
        found.tell(arms, np.where(flaky, rng.random(len(arms)), cases % 2), cases=cases)
    assert found._run.facts.target.repeats_cells


def test_a_limit_that_is_noisy_makes_cells_worth_repeating():
    rng = np.random.default_rng(0)

    def measure(arms, cases):
        waste = rng.normal(np.array([0.0, 1.0, 0.0])[arms], 0.3)
        return {"reward": MEANS[arms, cases], "waste": waste}

    found = finder(n_cases=8, outcomes={"waste": Outcome(0.1, at_most=0.5)})
    best = found.fit(X, measure).summary().loc[found.best_arm_]
    assert found.best_arm_ == 0
    assert best["waste_upper"] - best["waste_lower"] > 0.05


@pytest.mark.parametrize("noise", [0, 0.01])
def test_weights_decide_the_winner_and_weightless_cases_are_left_alone(noise):
    scores, weights = MEANS.copy(), np.r_[20, np.ones(5), 0, 0]
    scores[:, 0] = 0, 0, 1
    found = finder(case_weights=weights, noise=noise, n_cases=8)
    found.fit(X, samples.noisy_oracle(scores, noise, 0))
    assert (found.guarantee_.met, found.best_arm_) == (True, 2)
    truth = np.average(scores[2], weights=weights)
    assert found.estimated_means_[2] == pytest.approx(truth, abs=0.03)
    assert found._run.ledger.case.max() < 6


@pytest.mark.parametrize("method", [BayesianIdentifier, CertifiedIdentifier])
def test_a_full_table_supports_the_margin_of_a_paired_test(method):
    found = method(epsilon=1e-4, random_state=0).fit(
        X[:2], MatrixOracle(CLOSE, (-9, 9))
    )
    claim, margin = found.guarantee_, norm.ppf(0.95) * 0.2 / 10
    assert claim.epsilon_new_cases == pytest.approx(margin, rel=0.1)
    assert claim.n_cases_needed == pytest.approx(100 * (margin / 1e-4) ** 2, rel=0.2)
    assert "On new cases drawn like them, the margin is estimated at 0.03" in str(claim)


def test_a_run_without_cases_says_nothing_of_new_ones():
    claim = finder(noise=0).fit(X, [1, 2, 3]).guarantee_
    assert (claim.epsilon_new_cases, claim.n_cases_needed) == (None, None)


def test_a_run_for_new_cases_ends_on_the_margin_that_its_cases_support():
    found = finder(epsilon=0.01, new_cases=True, baseline=0, random_state=1)
    claim = found.fit(X[:2], MatrixOracle(CLOSE)).guarantee_
    assert (found.done_, claim.met, n_repeats(found)) == (True, False, 0)
    assert 0.025 < claim.epsilon == claim.epsilon_new_cases < 0.045
    assert "A margin of 0.01 on new cases would take about 1," in str(claim)
    arm = found.summary().loc[1]
    assert arm["upper"] - arm["lower"] == pytest.approx(4 * EASE.std() / 10, rel=0.25)
    assert arm["lift_upper"] - arm["lift_lower"] == pytest.approx(0.08, rel=0.25)
    assert 0.4 < arm["p_good"] < 0.9


def test_a_clear_lead_on_new_cases_takes_a_part_of_the_table():
    found = finder(new_cases=True).fit(X[:2], MatrixOracle(CLOSE + np.c_[[0, 1]]))
    assert (found.guarantee_.met, found.best_arm_) == (True, 1)
    assert found.n_pulls_ < 100


def test_copies_of_a_case_support_no_more_than_it_does():
    def margin(scores, **params):
        found = finder(epsilon=1e-3, **params).fit(X[:2], MatrixOracle(scores))
        return found.guarantee_.epsilon_new_cases

    copied = np.repeat(CLOSE[:, :20], 4, axis=1)
    grouped = margin(copied, case_groups=np.arange(80) // 4)
    assert grouped == pytest.approx(margin(CLOSE[:, :20]), rel=0.1)
    assert grouped > 1.8 * margin(copied)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n_cases", [None, 8])
def test_a_relative_margin_is_the_same_in_any_unit(sign, n_cases):
    def run(unit):
        read = samples.noisy_oracle(unit * (1 + MEANS), unit * 0.05, 0)
        found = finder(relative=True, greater_is_better=sign > 0, n_cases=n_cases)
        return found.fit(X, read)

    small, large = run(2.0**-10), run(2.0**20)
    assert small.n_pulls_ == large.n_pulls_
    assert small.best_arm_ == (1 if sign > 0 else 2)
    assert "within 2% of the best" in str(small.guarantee_)


def test_a_relative_margin_short_of_epsilon_is_a_share_of_the_best_mean():
    def claim(**params):
        oracle = GaussianOracle([100, 100, 100], noise=1, random_state=0)
        return finder(max_pulls=40, **params).fit(X, oracle).guarantee_

    share = claim(epsilon=1e-4, relative=True)
    assert not share.met
    assert share.epsilon == pytest.approx(claim(epsilon=1e-2).epsilon / 100, rel=0.5)


@pytest.mark.parametrize(
    ("means", "greater_is_better"), [([-1, -2, -3], True), ([-1, 2, 3], False)]
)
def test_a_best_mean_that_is_not_positive_stops_a_relative_run(
    means, greater_is_better
):
    found = finder(relative=True, greater_is_better=greater_is_better)
    with pytest.raises(ValueError, match="needs the best mean to be positive"):
        found.fit(X, GaussianOracle(means, noise=0.1, random_state=0))
    assert 0 < found.n_pulls_ < 60
    assert found.guarantee_.kind == "none"


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"case_weights": [1, -1]}, "not negative; case 1 has -1"),
        ({"case_weights": [0, 0]}, "all zero"),
        ({"case_weights": [1]}, "one value for each"),
        ({"case_groups": ["x", "x"]}, "single group"),
        ({"new_cases": True, "n_cases": None}, "needs cases"),
        ({"new_cases": True, "prefer": [1, 2, 3]}, "new_cases cannot be combined"),
        ({"relative": True, "trade_off": [1, 2, 3]}, "relative cannot be combined"),
        ({"relative": True, "reward_range": (-1, 0)}, "needs positive means"),
        ({"relative": True, "epsilon": 2}, "a share, such as 0.02"),
    ],
)
def test_what_means_nothing_is_refused(params, cause):
    with pytest.raises(ValueError, match=cause):
        finder(**{"n_cases": 2} | params).start(X)


@pytest.mark.slow
@pytest.mark.parametrize(
    "params",
    [
        {"case_weights": np.arange(8)},
        {"new_cases": True, "case_groups": list("aabbccdd"), "relative": True},
    ],
)
def test_a_campaign_keeps_the_mean_that_is_meant(tmp_path, params):
    scores, path = np.r_[MEANS, MEANS[:1] + 0.4], tmp_path / "c"
    read, estimator = samples.noisy_oracle(scores, 0.05, 0), finder(n_cases=8, **params)
    before = Campaign.create(path, estimator, X).run(read).identifier
    campaign, target = Campaign.open(path), before._run.facts.target
    assert campaign.identifier.guarantee_ == before.guarantee_
    campaign.amend(epsilon=0.03)
    campaign.add_arms(["d"])
    after = Campaign.open(path).run(read).identifier
    assert (after.best_arm_, after.guarantee_.met) == (3, True)
    assert after._run.facts.target == target
    assert not target.is_one_table


@pytest.mark.slow
@pytest.mark.parametrize("problem", samples.MADE_UP.values())
def test_claims_and_intervals_hold(problem):
    runs = [problem(seed, None) for seed in range(8)]
    too_many = binom.ppf(0.99, len(runs), 0.05)
    assert sum(run["wrong"] for run in runs) <= too_many
    assert sum(not run["covered"] for run in runs) <= too_many
