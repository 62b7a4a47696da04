import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from skpure import BayesianIdentifier, Campaign
from skpure._inference.tally import Pulls
from skpure._run.disagreement import new_disagreement
from skpure._run.facts import Facts
from skpure._run.ledger import Ledger
from skpure.exceptions import OutlierWarning
from skpure.identifiers._base import run_of

X = np.random.default_rng(0).normal(size=(80, 3))
MEANS, EVERY_ARM = 10 * X[:, 0], np.arange(80)


def make(path, X=X, **params):
    return Campaign.create(path, BayesianIdentifier(random_state=0, **params), X)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_related_results_guide_the_search_of_a_reopened_campaign(path, form, sign):
    campaign = make(path, form(X), epsilon=0.1, greater_is_better=sign > 0)
    assert campaign.observe(EVERY_ARM[::2], 500 + MEANS[::2], related=True) == []
    arms = Campaign.open(path).ask(16)
    assert np.isin(np.argsort(-sign * MEANS)[:3], arms).all()
    assert np.mean(sign * MEANS[arms]) > 5
    campaign.tell(arms, MEANS[arms])
    assert len(Campaign.open(path).ask(16)) == 16


def test_the_first_plate_leans_to_the_related_best_but_keeps_varied(path):
    levels = np.indices((6, 6, 6)).reshape(3, -1).T
    campaign = make(path, np.eye(6)[levels].reshape(-1, 18), epsilon=0.1)
    campaign.observe(np.arange(216), levels.sum(axis=1), related=True)
    tried = levels[np.r_[campaign.ask(12), campaign.ask(12)]]
    assert len(np.unique(tried, axis=0)) == 24
    assert tried.mean() > 3  # 2.5 at random
    assert all(len(set(column)) >= 5 for column in tried.T)  # the best 24 hold 4


def test_late_related_results_are_followed_only_if_they_predict(tmp_path):
    rng = np.random.default_rng(0)
    means, features = rng.normal(0, 10, 200), np.eye(200)
    seen, found = np.argsort(means)[20:180:8], []
    for related in means, rng.permutation(means):
        campaign = make(tmp_path / f"{len(found)}.db", features, epsilon=0.1)
        campaign.observe(seen, means[seen])
        campaign.observe(np.arange(200), related, related=True)
        found.append(np.isin(np.argsort(related)[-4:], campaign.ask(8)).sum())
    assert found[0] == 4
    assert found[1] <= 1


def test_related_results_count_in_no_estimate_or_claim(tmp_path):
    plain, guided = make(tmp_path / "a.db"), make(tmp_path / "b.db")
    guided.observe(EVERY_ARM, 90 - MEANS, related=True)
    guided.observe(EVERY_ARM[:9], MEANS[:9], blocks=[*"xyz"] * 3, related=True)
    assert np.isnan(guided.identifier.estimated_means_).all()
    for campaign in plain, guided:
        campaign.observe(EVERY_ARM[:30], MEANS[:30] + X[:30, 1] ** 3)
    pd.testing.assert_frame_equal(*(c.identifier.summary() for c in (plain, guided)))
    assert plain.identifier.guarantee_ == guided.identifier.guarantee_
    assert len(guided.ask(10)) == 10


def test_related_results_outlive_new_arms_and_respect_exclusions(path):
    campaign, top = make(path), np.argsort(-MEANS)[:3]
    campaign.observe(EVERY_ARM, MEANS, related=True)
    campaign.exclude(top[0])
    (added,) = campaign.add_arms([[2.5, 0, 0]])
    arms = campaign.ask(8)
    assert top[0] not in arms
    assert {added, top[1]} <= set(arms)


def test_a_proof_takes_no_related_results(proof):
    with pytest.raises(ValueError, match="takes no related results"):
        proof.observe([0], [0.5], related=True)


def test_observed_results_that_disagree_are_pointed_out_in_either_order(tmp_path):
    own, rng = [68, 79, 71, 75, 73, 70, 77], np.random.default_rng(0)
    campaign = make(tmp_path / "a.db", epsilon=3)
    campaign.tell(campaign.ask(7, among=[4]), own)
    campaign.observe([4, 5], [76, 99])
    with pytest.warns(OutlierWarning, match=r"\(1 arm\), they average 96.4 against 73"):
        campaign.observe([4, 6], [96.4, 80])

    campaign = make(tmp_path / "b.db", epsilon=0.1)
    campaign.observe(EVERY_ARM, rng.normal(MEANS + 20, 3))
    arms = campaign.ask(8, max_repeats=1)
    with pytest.warns(OutlierWarning, match="disagree"):
        campaign.tell(arms, rng.normal(MEANS[arms], 3))
    arms = campaign.ask(8)
    campaign.tell(arms, rng.normal(MEANS[arms], 3))  # it is said once


def test_luck_alone_is_seldom_a_disagreement():
    setting = run_of(BayesianIdentifier(epsilon=0.01).start(X)).setting
    rng, n_alarms = np.random.default_rng(0), 0
    for _ in range(60):  # equal arms, of which the luckiest are pulled
        ledger, observed = Ledger(), rng.normal(size=80)
        lucky = np.repeat(np.argsort(-observed)[:12], 2)
        for number, arms, rewards in [
            (0, EVERY_ARM, observed),
            (1, lucky, rng.normal(size=24)),
        ]:
            ids = ledger.append(number, Pulls(arms, np.full(len(arms), -1)))
            ledger.record(ids, rewards, None)
        n_alarms += bool(new_disagreement(Facts(setting, ledger), ids))
    assert n_alarms <= 3
