"""Campaigns that change midway, and attempts to get a false certificate that way."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from campaign import cases
from campaign.cases import CERTIFYING, ESTIMATORS, finish, results
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import skpure
from skpure import ActionElimination, BayesianIdentifier, Campaign, CertifiedIdentifier
from skpure.exceptions import AssumptionWarning, OutlierWarning
from skpure.oracles import BernoulliOracle, GaussianOracle, MatrixOracle

X = np.array([[0.0, 0.0], [0.5, 0.5], [1.0, 0.0]])
MEANS = np.array([0.05, 0.5, 0.95])
OPTIONS = {"epsilon": 0.25, "noise": None, "reward_range": (0, 1)}
VERSION_1 = Path(__file__).with_name("version_1")


@pytest.fixture(params=CERTIFYING)
def finder(request):
    return CERTIFYING[request.param]().set_params(**OPTIONS)


def coins(means=MEANS, seed=0):
    return BernoulliOracle(means, random_state=seed)


def is_certified(campaign):
    guarantee = campaign.identifier.guarantee_
    return guarantee.kind == "certified" and guarantee.met


def told(campaign):
    return campaign.pull_table().query("status == 'told'")


@pytest.mark.slow
def test_a_certificate_does_not_cover_an_arm_that_came_later(path, finder):
    campaign = Campaign.create(path, finder, X[:2])
    assert finish(campaign, coins()).best_arm_ == 1
    before = told(campaign)
    assert campaign.add_arms(X[2:]).tolist() == [2]
    assert not (is_certified(campaign))
    assert not (campaign.identifier.done_)
    assert told(campaign).equals(before)
    assert finish(Campaign.open(path), coins(seed=1)).best_arm_ == 2
    assert is_certified(campaign)


def test_a_round_that_was_open_when_arms_came_is_no_evidence(path):
    campaign = Campaign.create(path, ActionElimination(noise=0), X[:2])
    arms = campaign.ask()
    campaign.add_arms(X[2:])
    campaign.tell(arms, MEANS[arms])
    assert not is_certified(campaign)
    assert finish(campaign, MEANS.take).best_arm_ == 2


@pytest.mark.slow
def test_a_smaller_epsilon_is_not_met_by_the_old_proof(path, finder):
    campaign = Campaign.create(path, finder, X)
    finish(campaign, coins())
    campaign.amend(epsilon=0.01)
    assert not is_certified(campaign)
    assert Campaign.open(path).identifier.epsilon == 0.01


@pytest.mark.slow
def test_a_larger_epsilon_keeps_a_certificate_until_a_reward_changes(path, finder):
    campaign = Campaign.create(path, finder, X)
    finish(campaign, coins())
    campaign.amend(epsilon=0.3)
    assert is_certified(campaign)
    assert campaign.identifier.guarantee_.epsilon == 0.3
    pull = told(campaign).iloc[-1]
    campaign.correct(pull["pull"], 1 - pull["reward"])
    assert not is_certified(campaign)


@pytest.mark.slow
def test_restating_what_was_stated_changes_nothing(path, finder):
    campaign = Campaign.create(path, finder, X)
    before = results(finish(campaign, coins()))
    campaign.amend(epsilon=0.25, reward_range=(0, 1))
    assert results(campaign.identifier) == before


def test_asking_again_and_again_does_not_buy_more_chances(path):
    campaign = Campaign.create(path, CertifiedIdentifier(**OPTIONS), X)
    for n_proofs, epsilon in enumerate([0.24, 0.23, 0.22], 1):
        arms = campaign.ask()
        campaign.tell(arms, coins()(arms))
        campaign.amend(epsilon=epsilon + 0.001)
        campaign.amend(epsilon=epsilon)  # no round has used that share
        assert campaign.identifier._run.notes.n_restarts == n_proofs


def test_a_noise_that_the_rewards_refute_cannot_be_stated_later(path):
    campaign = Campaign.create(path, ActionElimination(**OPTIONS), X)
    finish(campaign, coins())
    with pytest.warns(AssumptionWarning, match="more than noise=0.01"):
        campaign.amend(noise=0.01)
    assert campaign.identifier.guarantee_.kind == "none"


def test_a_wider_range_revives_a_campaign_but_not_its_bets(path):
    campaign = Campaign.create(path, CertifiedIdentifier(**OPTIONS), X)
    finish(campaign, coins())
    with pytest.warns(OutlierWarning), pytest.warns(AssumptionWarning):
        campaign.observe([0], [1.5])
    campaign.amend(reward_range=(0, 1.5))
    assert campaign.identifier.guarantee_.kind == "estimated"
    assert finish(campaign, coins()).best_arm_ == 2
    assert "rewards lie in [0, 1.5]" in campaign.identifier.guarantee_.assumptions


def test_a_certificate_for_the_best_says_nothing_of_a_threshold(path):
    campaign = Campaign.create(path, CertifiedIdentifier(**OPTIONS), X)
    finish(campaign, coins())
    campaign.amend(threshold=0.3, epsilon=0.15)
    assert not is_certified(campaign)
    assert finish(campaign, coins()).selected_.tolist() == [2, 1]


def test_an_amendment_keeps_counting_what_an_embedding_truncated(path):
    finder = CertifiedIdentifier(C=1, noise=0, embedding=skpure.SVDEmbedding(1))
    campaign = Campaign.create(path, finder, X)
    campaign.amend(noise=0.1)
    fresh = finder.set_params(noise=0.1).start(X)
    slacks = [
        each._run.method.method.proof.slack for each in (campaign.identifier, fresh)
    ]
    assert slacks[0] == pytest.approx(slacks[1])
    assert slacks[0] > 0.3


@pytest.mark.slow
def test_voiding_a_rivals_good_rewards_takes_the_certificate_away(path, finder):
    campaign = Campaign.create(path, finder, X)
    finish(campaign, coins())
    campaign.void(told(campaign).query("arm == 1 and reward == 1")[:2])
    assert not (is_certified(campaign))
    assert not (campaign.identifier.done_)
    found = finish(campaign, coins(seed=1))
    assert "voiding a pull was unrelated to its reward" in found.guarantee_.assumptions


def test_a_void_well_of_the_open_round_is_asked_for_again(proof):
    plate = proof.ask_table().assign(reward=1.0)
    proof.tell_table(plate[:5])
    proof.void(plate["pull"][0])
    assert proof.tell_table(plate).n_cancelled == 1
    assert not proof.identifier.history_["round"]
    assert proof.ask().tolist() == [plate["arm"][0]]
    assert proof.identifier._run.notes.n_restarts == 0


def test_a_void_reward_leaves_the_estimates(screen):
    pulls = screen.observe([0, 1, 1], [90, 10, 12])
    screen.void(pulls[0])
    assert screen.identifier.estimated_means_.max() < 50
    screen.void(pulls[1:])
    assert np.isnan(screen.identifier.estimated_means_).all()
    with pytest.raises(ValueError, match="is cancelled, not told"):
        screen.void(pulls[0])


@pytest.mark.slow
def test_a_new_best_arm_with_a_new_level_is_found(tmp_path):
    old = pd.DataFrame({"ligand": list("aabbcc"), "heat": [20, 80] * 3})
    means = np.array([0.2, 0.3, 0.4, 0.5, 0.1, 0.2, 0.4, 0.75])
    n_found = 0
    for seed in range(10):
        finder = BayesianIdentifier(epsilon=0.1, random_state=seed)
        campaign = Campaign.create(tmp_path / f"{seed}.db", finder, old)
        oracle = GaussianOracle(means, 0.1, random_state=seed)
        finish(campaign, oracle)
        campaign.add_arms(pd.DataFrame({"heat": [20, 80], "ligand": "d"}))
        n_found += finish(campaign, oracle).best_arm_ == 7
    assert n_found >= 9
    assert campaign.identifier.best_row_.to_dict() == {"ligand": "d", "heat": 80}


@pytest.mark.parametrize("n_cases", [None, 20])
def test_a_new_arm_is_tried_although_its_features_look_poor(path, n_cases):
    doses = np.r_[np.linspace(0, 1, 30), 0.11][:, None]
    means = np.r_[doses[:30, 0], 1.3]
    oracle = GaussianOracle(means, 0.1, random_state=0)
    if n_cases:
        oracle = MatrixOracle(oracle(np.arange(31).repeat(20)).reshape(31, 20))
    finder = BayesianIdentifier(epsilon=0.05, n_cases=n_cases, random_state=0)
    campaign = Campaign.create(path, finder, doses[:30])
    campaign.run(oracle[:30]).add_arms(doses[30:])
    assert not campaign.identifier.done_
    assert campaign.run(oracle).identifier.best_arm_ == 30


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "pipeline"])
def test_arms_added_at_once_are_as_if_given_at_the_start(tmp_path, name):
    estimator = cases.estimator(name)
    whole = Campaign.create(tmp_path / "whole.db", estimator, cases.X)
    grown = Campaign.create(tmp_path / "grown.db", estimator, cases.X[:4])
    grown.add_arms(cases.X[4:5])
    grown.add_arms(cases.X[5:])
    for campaign in (whole, grown):
        arms = campaign.ask()
        campaign.tell(arms, cases.simulator()(arms))
    assert results(Campaign.open(grown.path).identifier) == results(whole.identifier)
    grown.amend(epsilon=0.01)
    assert len(grown.ask())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["a", "b"], ["c"]),
        (pd.Series(["a", "b"], name="model"), ["c"]),
        ([{"C": 1}, {"C": 2, "kernel": "rbf"}], [{"kernel": "poly"}]),
        (pd.DataFrame({"x": [1, 2]}, ["a", "b"]), pd.DataFrame({"x": [3]}, ["c"])),
        (pd.DataFrame({3: ["a", "b"]}), pd.DataFrame({3: ["c"]})),
    ],
)
def test_new_arms_come_back_as_they_were_given(path, old, new):
    campaign = Campaign.create(path, ActionElimination(noise=0), old)
    other = Campaign.open(path)
    campaign.add_arms(new)
    row = finish(other, np.arange(3.0).take).best_row_
    if isinstance(new, pd.DataFrame):
        assert row.tolist() == new.iloc[0].tolist()
    else:
        assert row == new[0]
    assert other.identifier.predict(old).tolist() == [0, 1]
    assert len(other.arm_table()) == other.n_arms == 3


def test_sparse_features_with_a_table_of_their_own(path):
    names = pd.DataFrame({"name": list("abc")})
    features = sparse.csr_array(X)
    campaign = Campaign.create(
        path, BayesianIdentifier(), features[:2], table=names[:2]
    )
    with pytest.raises(ValueError, match="Pass those as table="):
        campaign.add_arms(features[2:])
    campaign.add_arms(features[2:], table=names[2:])
    assert campaign.arm_table()["name"].tolist() == list("abc")


def test_a_transformer_that_the_file_lacks_is_asked_for(screen):
    new = pd.DataFrame({"ligand": ["PPh3"], "base": ["NA"]})
    with pytest.raises(ValueError, match="transformer="):
        screen.add_arms(new)
    screen.add_arms(new, transformer=OneHotEncoder())
    assert screen.identifier.n_features_in_ == 6


def test_so_is_an_inner_embedding(path):
    campaign = Campaign.create(path, BayesianIdentifier(embedding=PCA(1)), X)
    with pytest.raises(ValueError, match="transformer="):
        campaign.add_arms([[2, 2]])
    with pytest.raises(ValueError, match="would not keep their features"):
        campaign.add_arms([[2, 2]], transformer=make_pipeline(StandardScaler(), PCA(1)))
    campaign.add_arms([[2, 2]], transformer=PCA(1))
    assert campaign.n_arms == 4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: c.amend(delta=0.5), "delta cannot be changed"),
        (lambda c: c.amend(epsilon=-1), "epsilon"),
        (lambda c: c.amend(n_best=6), "n_best"),
        (lambda c: c.amend(baseline=5), "both the baseline and excluded"),
        (lambda c: c.amend(epsilon=3, max_pulls=2), "below the 4 pulls"),
        (lambda c: c.add_arms([]), "no arms"),
        (lambda c: c.add_arms(pd.DataFrame({"ligand": ["a"]})), "table has"),
        (lambda c: c.add_arms([{"ligand": "a", "base": "b", "x": 1}]), "table has"),
        (lambda c: c.void(c.pending_table()), "is pending, not told"),
    ],
)
def test_a_refused_change_changes_nothing(path, conditions, change, cause):
    campaign = Campaign.create(path, BayesianIdentifier(), conditions)
    campaign.exclude(5)
    campaign.ask(4)
    before, params = path.read_bytes(), campaign.identifier.get_params()
    with pytest.raises(ValueError, match=cause):
        change(campaign)
    assert path.read_bytes() == before
    assert (campaign.identifier.get_params(), campaign.n_arms) == (params, 6)


@pytest.mark.parametrize(
    "name", sorted(f.name for f in VERSION_1.glob("*-under_way.db"))
)
def test_files_of_format_1_can_change_too(path, name):
    if "neural" in name:
        pytest.importorskip("skorch")
    shutil.copy(VERSION_1 / name, path)
    campaign = Campaign.open(path)
    rewards = told(campaign)
    campaign.amend(epsilon=0.2)
    campaign.void(rewards[:1])
    steps = {"transformer": StandardScaler()} if "pipeline" in name else {}
    steps["table"] = pd.DataFrame({"name": ["new"], "dose": [7]})
    try:
        campaign.add_arms([[0.2, 0.2]], **steps)
    except ValueError as error:
        assert "earlier=" in str(error)  # noqa: PT017 (only some files lack it)
        campaign.add_arms([[0.2, 0.2]], earlier=cases.X, **steps)
    again = Campaign.open(path)
    assert (again.n_arms, again.identifier.epsilon) == (7, 0.2)
    assert told(again).equals(rewards[1:])


@pytest.mark.slow
@pytest.mark.parametrize("name", [*CERTIFYING, "anytime", "bayesian"])
@pytest.mark.parametrize("n_rounds", [2, 3])
def test_a_larger_epsilon_never_takes_a_claim_away(path, name, n_rounds):
    finder = cases.estimator(name).set_params(epsilon=0.05)
    campaign, oracle = Campaign.create(path, finder, cases.X), cases.simulator()
    for _ in range(n_rounds):
        campaign.tell(arms := campaign.ask(), oracle(arms))
    campaign.ask(1)
    for epsilon in (0.06, 0.2, 0.5, 3):
        before = campaign.identifier.guarantee_
        campaign.amend(epsilon=epsilon)
        after = Campaign.open(path).identifier.guarantee_
        assert after.epsilon <= max(before.epsilon, epsilon)
        assert before.kind != "certified" or after.kind == "certified"
        assert after.met or before.epsilon > epsilon
    assert finish(campaign, oracle).guarantee_.met


def test_a_proof_under_way_is_not_continued_for_a_larger_epsilon(path):
    campaign = Campaign.create(
        path, cases.make("CertifiedIdentifier", epsilon=0.05), cases.X
    )
    for _ in range(2):
        campaign.tell(arms := campaign.ask(), cases.simulator()(arms))
    campaign.amend(epsilon=0.06)
    run = campaign.identifier._run
    assert (run.notes.n_restarts, run.state.accounts[0].has_candidates) == (1, False)


def test_c_can_be_raised_after_a_failed_audit(path):
    finder = cases.make("CertifiedIdentifier", C=0.6, noise=0.1)
    campaign = Campaign.create(path, finder, cases.X)
    oracle = GaussianOracle(8 * cases.MEANS, 0.1, random_state=0)
    with pytest.warns(AssumptionWarning, match="raise C"):
        finish(campaign, oracle)
    campaign.amend(C=0.7)
    assert "at most C=0.7" in campaign.identifier.guarantee_.reason
    campaign.amend(C=6)
    found = finish(Campaign.open(path), oracle)
    assert (found.C, found.best_arm_, found.guarantee_.kind) == (6, 3, "certified")


def test_a_threshold_keeps_its_meaning_unless_it_is_given_again(path):
    campaign = Campaign.create(path, BayesianIdentifier(threshold=0.8), X)
    with pytest.raises(ValueError, match="Give threshold again"):
        campaign.amend(baseline=0)
    campaign.amend(baseline=0, threshold=0.1)
    campaign.amend(baseline=1)
    with pytest.raises(ValueError, match="Give threshold again"):
        campaign.amend(baseline=None)


def test_a_voided_reward_stays_as_it_was_recorded(screen):
    plate = screen.ask_table(2).assign(reward=5.0)
    screen.tell_table(plate[:1])
    screen.void(plate[:1])
    screen.cancel(plate[1:])
    for reward in (6.0, 77.0):
        assert screen.tell_table(plate.assign(reward=reward)).n_cancelled == 2
    assert screen.pull_table()["reward"].tolist() == [5, 6]


@pytest.mark.slow
@pytest.mark.parametrize(
    "question",
    [{}, {"n_best": 2}, {"threshold": 0.7}, {"threshold": 0.5, "baseline": 0}],
)
@pytest.mark.parametrize("refutes", [False, True])
@pytest.mark.filterwarnings("ignore:The cells that are now known refute")
def test_a_certificate_lasts_until_cells_refute_it(path, question, refutes):
    means = np.array([0.2, 0.55, 0.9, 0.1])
    scores = means[:, None] + np.random.default_rng(0).uniform(-0.1, 0.1, (4, 300))
    finder = CertifiedIdentifier(
        noise=0, reward_range=(0, 1), random_state=0, **question
    )
    campaign = Campaign.create(path, finder.set_params(n_cases=300), np.eye(4))
    assert 2 in campaign.run(MatrixOracle(scores)).identifier.selected_
    seen = np.zeros(scores.shape, bool)
    seen[told(campaign)["arm"], told(campaign)["case"]] = True
    seen[:, -3:] = True  # the table need not be whole
    arms, others = np.nonzero(~seen)
    if refutes:
        campaign.observe(arms, np.array([0.2, 0.55, 0, 1])[arms], cases=others)
        assert 3 in campaign.identifier.selected_
        assert 2 not in campaign.identifier.selected_
    else:
        campaign.observe(arms, scores[arms, others], cases=others)
        assert is_certified(campaign)
        assert campaign.identifier._run.notes.n_restarts == 0
