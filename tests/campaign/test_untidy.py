"""Each kind of untidy work, done so as to get a false certificate out of it."""

from dataclasses import replace

import numpy as np
import pytest
from campaign.cases import CERTIFYING, finish, results
from hypothesis import given, settings
from hypothesis import strategies as st

from skpure import ActionElimination, BayesianIdentifier, Campaign
from skpure._run import amendments
from skpure.exceptions import AssumptionWarning
from skpure.oracles import BernoulliOracle, GaussianOracle

# Only arm 2 is good, and then only arm 1. Every method's assumptions hold.
MEANS = np.array([0.05, 0.5, 0.95])
X = np.array([[0.0, 0.0], [0.5, 0.5], [1.0, 0.0]])
OPTIONS = {"epsilon": 0.25, "noise": None, "reward_range": (0, 1)}


@pytest.fixture(params=CERTIFYING)
def finder(request):
    return CERTIFYING[request.param]().set_params(**OPTIONS)


@pytest.fixture
def campaign(path, finder):
    return Campaign.create(path, finder, X)


@pytest.fixture
def oracle():
    return BernoulliOracle(MEANS, random_state=0)


def is_false(found, means=MEANS):
    regret = means[found._run.facts.allowed].max() - means[found.best_arm_]
    return found.guarantee_.kind == "certified" and regret > found.guarantee_.epsilon


def assert_certifies(found, arm):
    assert (found.guarantee_.kind, found.guarantee_.met) == ("certified", True)
    assert found.best_arm_ == arm


def ask_with_rewards(campaign, oracle):
    plate = campaign.ask_table()
    return plate.assign(reward=oracle(plate["arm"].to_numpy()))


def test_rewards_that_mislead_come_back_first(campaign, oracle):
    while len(plate := ask_with_rewards(campaign, oracle)):
        before = results(campaign.identifier)
        misleading = (plate["arm"] == 2) == (plate["reward"] == 0)
        early = plate[misleading][: len(plate) - 1]
        campaign.tell_table(early)
        now, was = campaign.identifier.guarantee_, before["guarantee"]
        assert (now.kind, now.epsilon, now.met) == (was.kind, was.epsilon, was.met)
        assert campaign.identifier.history_ == before["history"]
        assert not len(campaign.ask())
        campaign.tell_table(plate)
    assert_certifies(campaign.identifier, 2)


def test_earlier_measurements_guide_but_prove_nothing(campaign, oracle):
    arms = np.arange(3000) % 3
    campaign.observe(arms, oracle(arms))
    found = campaign.identifier
    assert (found.best_arm_, found.n_pulls_, found.done_) == (2, 0, False)
    assert found.guarantee_.kind != "certified"
    assert_certifies(finish(campaign, oracle), 2)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The observed results disagree")
@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_false_measurements_certify_nothing(campaign, oracle, when):
    def lie():
        campaign.observe([0] * 200 + [2] * 200, [1] * 200 + [0] * 200)
        assert not is_false(campaign.identifier)

    if when == "before":
        lie()
    # A model that was lied to may need very many pulls, which is a cost and no fault.
    for number in range(12):
        plate = ask_with_rewards(campaign, oracle)
        if when == "during" and number == 1:
            lie()
        campaign.tell_table(plate)
        assert not is_false(campaign.identifier)
    if when == "after":
        finish(campaign, oracle)
        lie()
        assert_certifies(campaign.identifier, 2)


def test_cancelling_the_best_arm_does_not_get_rid_of_it(campaign, oracle):
    while len(plate := ask_with_rewards(campaign, oracle)):
        best = plate["arm"] == 2
        n_rounds = len(campaign.identifier.history_["round"])
        campaign.cancel(plate["pull"][best])
        campaign.tell_table(plate[~best])
        if best.any():
            assert len(campaign.identifier.history_["round"]) == n_rounds
            again = ask_with_rewards(campaign, oracle)
            assert again["arm"].tolist() == [2] * best.sum()
            assert not again["pull"].isin(plate["pull"]).any()
            campaign.tell_table(again)
    assert_certifies(campaign.identifier, 2)
    # Cancelling by reward cannot be seen, so the certificate has to rule it out.
    assert "cancelling or retrying a pull" in str(campaign.identifier.guarantee_)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::skpure.exceptions.AssumptionWarning")
@pytest.mark.parametrize("with_a_round_open", [False, True])
def test_a_certificate_built_on_typos_falls_with_them(
    campaign, oracle, with_a_round_open
):
    mistyped = BernoulliOracle(MEANS[::-1], random_state=1)
    if with_a_round_open:
        campaign.tell_table(ask_with_rewards(campaign, mistyped))
        campaign.ask(2)
    else:
        assert is_false(finish(campaign, mistyped))
    told = campaign.pull_table().query("status == 'told'")
    campaign.correct(told["pull"], oracle(told["arm"].to_numpy()))
    assert not is_false(campaign.identifier)
    assert 2 in campaign.identifier.candidates_
    assert_certifies(finish(Campaign.open(campaign.path), oracle), 2)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::skpure.exceptions.AssumptionWarning")
def test_rounds_that_left_out_a_wrongly_dropped_arm_do_not_beat_it(path, finder):
    campaign = Campaign.create(path, finder.set_params(epsilon=0.1), X)
    means = np.array([0.6, 0.75, 0.9])
    finish(campaign, GaussianOracle([0.6, 0.75, 0.09], noise=0))
    assert is_false(campaign.identifier, means)
    mistyped = campaign.pull_table().query("arm == 2")["pull"]
    campaign.correct(mistyped, [0.9] * len(mistyped))
    assert not is_false(campaign.identifier, means)
    assert_certifies(finish(campaign, GaussianOracle(means, noise=0)), 2)


@pytest.mark.slow
def test_correcting_a_slip_equals_never_making_it(campaign, finder, tmp_path):
    exact = GaussianOracle(MEANS, noise=0)
    careful = Campaign.create(tmp_path / "careful.db", finder, X)
    plate = ask_with_rewards(campaign, exact)
    plate.loc[0, "reward"] += 1e-9
    campaign.tell_table(plate)
    careful.tell_table(ask_with_rewards(careful, exact))
    campaign.correct(plate["pull"][0], MEANS[plate["arm"][0]])
    mended, clean = results(finish(campaign, exact)), results(finish(careful, exact))
    assumptions = clean["guarantee"].assumptions
    (added,) = set(mended["guarantee"].assumptions) - set(assumptions)
    assert added.startswith("corrections restored")
    mended["guarantee"] = replace(mended["guarantee"], assumptions=assumptions)
    assert mended == clean


def test_correcting_an_impossible_reward_brings_the_guarantee_back(campaign, oracle):
    plate = ask_with_rewards(campaign, oracle)
    right = plate["reward"][0]
    plate.loc[0, "reward"] = 1.5
    with pytest.warns(AssumptionWarning, match="outside reward_range"):
        campaign.tell_table(plate)
    campaign.correct(plate["pull"][0], right)
    assert_certifies(finish(campaign, oracle), 2)


def test_restating_rewards_does_not_clear_a_violation(path):
    campaign = Campaign.create(path, ActionElimination(noise=0.1, epsilon=0.01), X)
    plate = campaign.ask_table()
    with pytest.warns(AssumptionWarning, match="scatter"):
        campaign.tell_table(plate.assign(reward=np.resize([-0.4, 0.4], len(plate))))
    # So many quiet rewards would let all of them together pass the test.
    finish(campaign, GaussianOracle(np.zeros(3), noise=0))
    campaign.correct(plate["pull"][0], -0.4)
    campaign.correct(campaign.observe(0, 0.1), 0.2)
    assert campaign.identifier.guarantee_.kind == "none"


def test_excluding_the_winner_brings_back_those_that_it_beat(campaign, oracle):
    assert_certifies(finish(campaign, oracle), 2)
    spent = campaign.identifier.n_pulls_
    campaign.exclude(2)
    found = Campaign.open(campaign.path).identifier
    assert found.candidates_.tolist() == [0, 1]
    assert (found.done_, found.best_arm_) == (False, 1)
    assert found.guarantee_.kind != "certified"
    assert_certifies(finish(campaign, oracle), 1)
    assert 2 not in campaign.pull_table()["arm"][spent:].tolist()
    assert campaign.excluded.tolist() == [2]


@pytest.mark.filterwarnings("ignore::skpure.exceptions.AssumptionWarning")
def test_the_round_that_an_exclusion_interrupts_is_no_evidence(campaign, oracle):
    # Whoever excludes may have seen that this round, by a fluke, favours arm 0.
    plate = campaign.ask_table()
    campaign.exclude([2])
    receipt = campaign.tell_table(plate.assign(reward=1.0 * (plate["arm"] == 0)))
    assert receipt.n_new == len(plate)
    assert campaign.identifier.guarantee_.kind != "certified"
    assert campaign.identifier.candidates_.tolist() == [0, 1]
    assert_certifies(finish(campaign, oracle), 1)


def test_a_restart_does_not_get_the_first_proofs_share_of_delta_again(finder):
    def cost(n_restarts):
        padded = np.vstack([X, np.tile(X[0], (8, 1))])
        found = finder.start(padded)
        for arms in np.array_split(np.arange(3, 11), n_restarts):
            found.ask(1)
            amendments.cancel(found._run, found._run.ledger.pending())
            amendments.exclude(found._run, arms)
        return found.run(GaussianOracle([0.4, 0.5, 0.6] + [0] * 8, 0)).n_pulls_

    finder.set_params(**{"audit": False} if hasattr(finder, "audit") else {})
    assert cost(8) > cost(1)


def test_a_run_that_ran_out_goes_on_with_a_larger_budget(path, finder, oracle):
    campaign = Campaign.create(path, finder.set_params(max_pulls=10), X)
    found = finish(campaign, oracle)
    assert found.done_
    assert not (found.guarantee_.met and found.guarantee_.kind == "certified")
    campaign.set_budget(None)
    assert not Campaign.open(path).identifier.done_
    assert_certifies(finish(Campaign.open(path), oracle), 2)


@pytest.mark.slow
def test_raising_the_budget_until_the_wrong_arm_is_ahead(finder):
    means, n_false, n_runs = np.array([0.37, 0.5, 0.63]), 0, 10
    for seed in range(n_runs):
        oracle = BernoulliOracle(means, random_state=seed)
        found = finder.set_params(delta=0.2, max_pulls=8, random_state=seed).start(X)
        while not is_false(found, means) and found.max_pulls < 80:
            found.max_pulls += 16
            while len(arms := found.ask(16)):
                found.tell(arms, oracle(arms))
        n_false += is_false(found, means)
    assert n_false <= 0.2 * n_runs


def test_the_last_arm_left_is_the_answer(proof):
    proof.ask(3)
    proof.exclude([0, 2])
    assert_certifies(proof.identifier, 1)
    assert proof.run(lambda arms: np.zeros(len(arms))).identifier.done_
    assert proof.identifier.pulls_.tolist() == [0, 1, 0]  # run begins no excluded arm


def test_the_bayesian_method_learns_from_all_of_it(path):
    finder = BayesianIdentifier(reward_range=(0, 1), max_pulls=30, random_state=0)
    campaign = Campaign.create(path, finder, X)
    ids = campaign.observe([0, 1, 2] * 2, [0.1, 0.5, 0.9] * 2, blocks=list("aaabbb"))
    assert campaign.identifier.best_arm_ == 2
    campaign.correct(ids, [0.9, 0.5, 0.1] * 2)
    assert campaign.identifier.best_arm_ == 0
    campaign.exclude(0)
    assert campaign.identifier.best_arm_ == 1
    plate = campaign.ask_table(96)
    assert len(plate) == 30
    assert 0 not in plate["arm"].tolist()
    campaign.cancel(plate["pull"])
    assert campaign.identifier.done_
    campaign.set_budget(40)
    assert len(campaign.ask(96)) == 10


def test_refused_work_is_explained_and_changes_nothing(proof):
    told, pending, cancelled = proof.ask_table(3)["pull"]
    proof.tell(0, 1)
    proof.cancel(cancelled)
    before = proof.path.read_bytes(), results(proof.identifier)
    for message, work in {
        f"{told} is told, not pending": lambda: proof.cancel([pending, told]),
        f"{cancelled} is cancelled": lambda: proof.cancel(cancelled),
        f"{pending} is pending, not told": lambda: proof.correct(pending, 1),
        f"{told} is given twice": lambda: proof.correct([told, told], [0, 1]),
        "unknown pull id": lambda: proof.cancel(1),
        "NaN": lambda: proof.correct(told, np.nan),
        "no arm 3": lambda: proof.observe([0, 3], [1, 1]),
        "takes no blocks": lambda: proof.observe(0, 1, blocks=["a"]),
        "every arm": lambda: proof.exclude([0, 1, 2]),
        "no arm -1": lambda: proof.exclude(-1),
        "already made or planned": lambda: proof.set_budget(3),
        "must be >= 1": lambda: proof.set_budget(0),
    }.items():
        with pytest.raises(ValueError, match=message):
            work()
        assert (proof.path.read_bytes(), results(proof.identifier)) == before


ACTIONS = ["ask", "tell", "round", "cancel", "correct", "observe", "exclude", "budget"]


@settings(max_examples=8)
@given(
    st.sampled_from(list(CERTIFYING)),
    st.lists(
        st.tuples(st.sampled_from(ACTIONS), st.integers(1, 40)), min_size=6, max_size=14
    ),
)
@pytest.mark.slow
def test_any_mix_of_honest_work_ends_well(tmp_path_factory, name, steps):
    path = tmp_path_factory.mktemp("mix") / "screen.db"
    kept = Campaign.create(path, CERTIFYING[name]().set_params(**OPTIONS), X)
    oracle = BernoulliOracle(MEANS, random_state=0)
    for action, n in steps:
        pending, pulls = kept.pending_table()[:n], kept.pull_table()
        told = pulls[pulls["status"] == "told"][-n:]
        match action:
            case "ask":
                kept.ask(n)
            case "tell":
                kept.tell(pending["arm"], oracle(pending["arm"]))
            case "round":
                kept.ask()
                kept.tell(arms := kept.pending(), oracle(arms))
            case "cancel":
                kept.cancel(pending["pull"])
            case "correct":
                kept.correct(told["pull"], oracle(told["arm"]))
            case "observe":
                kept.observe([n % 3] * n, oracle([n % 3] * n))
            case "exclude":
                kept.exclude(kept.excluded if len(kept.excluded) else n % 3)
            case "budget":
                kept.set_budget(len(pulls) + 5000)
        assert results(Campaign.open(path).identifier) == results(kept.identifier)
        assert not is_false(kept.identifier)
    assert_certifies(finish(kept, oracle), 1 if 2 in kept.excluded else 2)
