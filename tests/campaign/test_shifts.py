import itertools

import numpy as np
import pandas as pd
import pytest

from skpure import BayesianIdentifier, Campaign

ARMS = pd.DataFrame(itertools.product("abcdefgh", "ijklm", "xyz"), columns=[*"LBS"])
MEANS = pd.get_dummies(ARMS).to_numpy() @ np.random.default_rng(0).normal(0, 10, 16)


def make(path, seed=0, **params):
    finder = BayesianIdentifier(epsilon=2, random_state=seed, **params)
    return Campaign.create(path, finder, ARMS)


def run_plate(campaign, rng, shift=0, **options):
    table = campaign.ask_table(wells=24, **options)
    arms = campaign.arms_of(table)
    campaign.tell_table(table.assign(reward=rng.normal(MEANS[arms] + shift, 3)))
    return arms


@pytest.mark.parametrize(("references", "least"), [(None, 3), (20, 20)])
def test_a_plate_repeats_earlier_arms(path, references, least):
    campaign, rng = make(path, max_pulls=500), np.random.default_rng(0)
    earlier = run_plate(campaign, rng, references=references)
    for _ in range(2):
        arms = run_plate(Campaign.open(path), rng)
        assert np.isin(arms, earlier).sum() >= least
        earlier = np.r_[earlier, arms]


def test_plates_that_are_asked_together_are_tied_unless_told_not_to(path):
    campaign = make(path, max_pulls=500)
    first, second, third = (
        campaign.arms_of(campaign.ask_table(wells=24, references=n, max_repeats=1))
        for n in (None, None, 0)
    )
    assert np.isin(second, first).sum() == 3
    assert not np.isin(third, [first, second]).any()


def test_ties_keep_to_the_limits_of_a_plate(path):
    campaign, rng = make(path), np.random.default_rng(0)
    first = run_plate(campaign, rng)
    among = np.union1d(first[:2], np.setdiff1d(ARMS.index, first))
    arms = run_plate(campaign, rng, references=10, among=among, max_repeats=2)
    assert len(arms) == 24
    assert sorted(arms[np.isin(arms, first)]) == sorted([*{*first[:2]}] * 2)


@pytest.mark.parametrize("seed", range(3))
def test_one_level_a_plate_begins_at_the_baseline_and_ends_at_the_leader(path, seed):
    campaign = make(path, seed, baseline=seed, max_pulls=72)
    rng = np.random.default_rng(seed)
    assert seed in run_plate(campaign, rng, same=ARMS["S"])
    run_plate(campaign, rng, same=ARMS["S"])
    leader = campaign.identifier.best_arm_
    last = run_plate(campaign, rng, same=ARMS["S"])
    assert set(ARMS["S"][last]) == {ARMS["S"][leader]}
    assert campaign.identifier.pulls_[leader] >= 2
    ranges = campaign.identifier.summary().filter(regex="lower|upper")
    assert np.isfinite(ranges).all(axis=None)


def test_exact_rewards_stay_exact_on_plates(path):
    campaign = make(path, noise=0)
    table = campaign.ask_table(wells=24)
    arms = campaign.arms_of(table)
    campaign.tell_table(table.assign(reward=MEANS[arms]))
    assert not np.isin(campaign.arms_of(campaign.ask_table(wells=24)), arms).any()


@pytest.mark.slow
def test_the_winners_ranges_hold_on_shifted_plates(tmp_path):
    held = []
    for seed in range(20):
        campaign = make(tmp_path / f"{seed}.db", seed, baseline=7, max_pulls=96)
        rng = np.random.default_rng(seed)
        for shift in rng.normal(0, 10, 4):
            run_plate(campaign, rng, shift)
        best = campaign.identifier.summary().iloc[0]
        mean, lift = MEANS[best.name], MEANS[best.name] - MEANS[7]
        held.append(
            [best.lower < mean < best.upper, best.lift_lower < lift < best.lift_upper]
        )
    assert np.sum(held, axis=0).min() >= 17


def test_with_cases_a_level_is_not_taken_for_its_plates_shift(path):
    finder = BayesianIdentifier(epsilon=2, noise=0, random_state=0)
    arms = ARMS[(ARMS["B"] == "i") & (ARMS["S"] != "z")].reset_index(drop=True)
    campaign = Campaign.create(path, finder, arms, cases=[*"pqrstuvw"])
    is_hot, rng = (arms["S"] == "x").to_numpy(), np.random.default_rng(0)

    def run(among):
        table = campaign.ask_table(wells=24, among=among)
        rewards = rng.normal(30 * is_hot[campaign.arms_of(table)])
        campaign.tell_table(table.assign(reward=rewards))

    run(np.flatnonzero(is_hot))
    run(np.flatnonzero(~is_hot))
    means = campaign.identifier.estimated_means_
    assert means[is_hot].mean() - means[~is_hot].mean() == pytest.approx(30, abs=3)
    assert not campaign.identifier.guarantee_.calibrated
    run([is_hot.argmax(), is_hot.argmin(), *np.flatnonzero(~is_hot)[1:3]])
    assert campaign.identifier.guarantee_.calibrated
