"""Rewards that leave their range, or lie far from all others."""

import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skpure
from skpure import Campaign
from skpure.exceptions import AssumptionWarning, OracleError, OutlierWarning
from skpure.oracles import Oracle

X, MEANS = np.eye(3), np.array([20.0, 70.0, 40.0])
METHODS = [skpure.BayesianIdentifier, skpure.CertifiedIdentifier, skpure.RAGE]


def lab(seed=0):
    rng = np.random.default_rng(seed)
    return lambda arms: MEANS[arms] + rng.uniform(-15, 15, len(arms))


def create(tmp_path, method, **options):
    stated = {"epsilon": 15, "reward_range": (0, 100), "random_state": 0} | options
    return Campaign.create(tmp_path / "c.db", method(**stated), X)


def give(campaign, how, rewards_of):
    """Tell a round or observe 30 rewards, and return the pulls' ids."""
    if how == "observe":
        arms = np.arange(30) % 3
        return campaign.observe(arms, rewards_of(arms))
    plate = campaign.ask_table(None)
    campaign.tell_table(plate.assign(reward=rewards_of(plate["arm"].to_numpy())))
    return plate["pull"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::skpure.exceptions.OutlierWarning")
@pytest.mark.parametrize("how", ["tell", "observe"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("reward", "kind"), [(-0.3, "estimated"), (107, "estimated"), (111, "none")]
)
def test_an_overshoot_costs_a_certificate_and_more_costs_any_claim(
    tmp_path, method, how, reward, kind
):
    campaign = create(tmp_path, method)
    with pytest.warns(AssumptionWarning, match=f"{reward}, which is outside"):
        give(campaign, how, lambda arms: np.r_[reward, lab()(arms[1:])])
    guarantee = campaign.run(lab(1)).identifier.guarantee_
    assert (guarantee.kind, campaign.identifier.best_arm_) == (kind, 1)
    assert "outside reward_range" in guarantee.reason
    assert "rewards lie in" not in str(guarantee)

    campaign.correct(campaign.pull_table()["pull"][0], 30)
    found = campaign.run(lab(2)).identifier
    is_bayesian = method is skpure.BayesianIdentifier
    assert found.guarantee_.kind == ("estimated" if is_bayesian else "certified")


@pytest.mark.parametrize("how", ["tell", "observe"])
@pytest.mark.parametrize("method", [*METHODS, skpure.ActionElimination])
def test_percentages_for_fractions_are_named_and_end_nothing(tmp_path, method, how):
    campaign = create(tmp_path, method, epsilon=0.15, reward_range=(0, 1))
    with pytest.warns(AssumptionWarning, match="slip of units"):
        give(campaign, how, lab())
    assert campaign.identifier.guarantee_.kind == "none"
    assert not campaign.identifier.done_
    told = campaign.pull_table()
    campaign.correct(told["pull"], told["reward"] / 100)
    measure = lab(1)
    found = campaign.run(lambda arms: measure(arms) / 100).identifier
    assert (found.best_arm_, found.guarantee_.met) == (1, True)


@pytest.mark.parametrize("method", METHODS)
def test_an_oracle_in_the_wrong_units_does_not_run_for_ever(method):
    with pytest.warns(AssumptionWarning, match="slip of units"):
        found = method(epsilon=0.5, reward_range=(0, 1), random_state=0).fit(
            X, lambda arms: MEANS[arms]
        )
    assert found.guarantee_.kind == "none"
    assert found.n_pulls_ < 1000


@pytest.mark.filterwarnings("ignore:The observed results disagree")
@pytest.mark.parametrize("slips", [[290], [-400], [9999, 9999, 9999]])
def test_an_outlier_is_pointed_out_by_its_row_and_kept(tmp_path, slips):
    campaign = create(tmp_path, skpure.BayesianIdentifier, reward_range=None)
    plate = campaign.ask_table(30).set_axis(range(102, 132))
    plate["reward"] = np.r_[np.linspace(30, 77, 30 - len(slips)), slips]
    named = rf"from 30 to 77: .*{slips[0]} in row 131 \(arm"
    with pytest.warns(OutlierWarning, match=named):
        campaign.tell_table(plate[::-1])
    assert campaign.pull_table()["reward"].iloc[-1] == slips[0]
    campaign.observe([0, 1], [35, 50])  # it is named once only
    other = int(plate["arm"].iloc[-1] == 0)  # an arm that is far out twice is no slip
    with pytest.warns(OutlierWarning, match="-50000 in row b"):
        campaign.observe([0, other], pd.Series([35, -50000], ["a", "b"]))


def test_tell_names_an_outlier_by_its_position():
    finder = skpure.BayesianIdentifier().start(X)
    with pytest.warns(OutlierWarning, match="88 in row 2 "):
        finder.tell(finder.ask(12), [1, 2, 88, *np.linspace(0, 3, 9)])


@given(st.integers(0, 10**6), st.sampled_from(["normal", "uniform", "coin"]))
def test_ordinary_rewards_are_not_queried(seed, kind):
    rng = np.random.default_rng(seed)
    rewards = rng.random(40) < 0.05 if kind == "coin" else getattr(rng, kind)(size=40)
    finder = skpure.ActionElimination(noise=10).start(X)
    finder.tell(finder.ask(40), rewards)  # a warning would be an error
    assert finder.n_pulls_ == 40


def test_a_reward_too_large_to_compute_with_is_refused(tmp_path):
    campaign, huge = create(tmp_path, skpure.BayesianIdentifier), sys.float_info.max
    plate = campaign.ask_table(2)
    (told,) = campaign.observe(0, 20)
    for mistake in (
        lambda: campaign.tell(plate["arm"], [5, huge]),
        lambda: campaign.tell_table(plate.assign(reward=[5, -huge])),
        lambda: campaign.observe(0, huge),
        lambda: campaign.correct(told, huge),
    ):
        with pytest.raises(ValueError, match=r"±1e\+100"):
            mistake()
    assert len(campaign.pending()) == 2
    with pytest.raises(OracleError, match=r"returned 1\.79"):
        campaign.run(Oracle(lambda arms: np.full(len(arms), huge), 3))
