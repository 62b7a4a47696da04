"""The bookkeeping of runs with cases, seen through a method that draws them blindly."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skpure import ActionElimination, BayesianIdentifier, Campaign, CertifiedIdentifier
from skpure._inference.tally import Pulls
from skpure._run import amendments
from skpure._run.method import Method
from skpure._run.records import Claim, Plan, State
from skpure.oracles import MatrixOracle

SCORES = np.random.default_rng(0).uniform(size=(4, 6))
X = np.eye(4)


class Blind(Method):
    """Rounds of five unseen cells. It notes what each round was settled on."""

    def __init__(self):
        self.settled = []

    def begin(self, facts, earlier=None):
        self.settled = []
        return State(
            best_arm=int(SCORES.mean(axis=1).argmax()),
            means=np.zeros(4),
            in_play=facts.allowed,
        )

    def plan(self, state, facts, limits, rng):
        unseen = np.repeat(facts.allowed[:, None], 6, axis=1)
        unseen[facts.sample().arms, facts.sample().cases] = False
        cells = rng.permutation(np.argwhere(unseen))[: min(5, limits.pulls_left)]
        return Plan.of_cells(Pulls(*cells.T))

    def settle(self, state, facts, plan, rewards):
        assert_array_equal(rewards.cases, plan.cases)
        self.settled.append((facts.known_before(plan), rewards))
        return state

    def estimate(self, state, facts):
        finished = len(facts.sample().arms) == SCORES.size
        return State(**vars(state) | {"finished": finished})

    def report(self, state, facts):
        return Claim(0.0)

    def features(self):
        raise NotImplementedError

    def predict(self, state, facts, rows):
        return np.zeros(len(rows))


class BlindIdentifier(CertifiedIdentifier):
    def _build(self, X, setting):
        return Blind()


def started():
    return BlindIdentifier(n_cases=6, noise=0, random_state=0).start(X)


def tell(finder, cells):
    finder.tell(cells.arms, SCORES[cells], cases=cells.cases)


@given(st.integers(0, 1000))
@pytest.mark.slow
def test_untidy_work_measures_each_cell_once_and_settles_on_what_was_known(seed):
    rng, finder, known = np.random.default_rng(seed), started(), []
    run = finder._run
    while not finder.done_:
        n_rounds, n_known = len(run.plans), len(run.facts.sample().arms)
        finder.ask_cells(int(rng.integers(1, 4)))
        known += [n_known] * (len(run.plans) - n_rounds)
        if rng.random() < 0.3:
            amendments.cancel(run, run.ledger.pending()[:1])
        arm, case = rng.integers(4), rng.integers(6)
        if not (
            (run.ledger.arm == arm)
            & (run.ledger.case == case)
            & (run.ledger.round == 0)
        ).any():
            amendments.observe(run, arm, SCORES[arm, case], cases=case)
        tell(finder, finder.pending_cells().take(slice(1, None, -1)))
    assert run.facts.n_rewards == SCORES.size
    assert [len(before.arms) for before, _ in run.method.settled] == known
    for sample in sum(run.method.settled, ()):
        assert_array_equal(sample.rewards, SCORES[sample.arms, sample.cases])


def test_a_cancelled_cell_is_asked_for_again():
    finder = started()
    cells = finder.ask_cells()
    amendments.cancel(finder._run, np.array([1, 3]))
    assert_array_equal(finder.ask_cells(), cells.take([1, 3]))


def test_repeats_of_an_observed_cell_are_averaged_and_settled_again():
    finder = started()
    with pytest.warns(UserWarning, match="more than once"):
        ids = amendments.observe(finder._run, [2, 2], [0.1, 0.3], cases=[5, 5])
    tell(finder, finder.ask_cells())
    assert_allclose(finder._run.method.settled[0][0].rewards, [0.2])
    with pytest.warns(UserWarning, match="more than once"):
        amendments.observe(finder._run, 2, 0.8, cases=5)
    assert_allclose(finder._run.method.settled[0][0].rewards, [0.4])
    amendments.correct(finder._run, ids[:1], 0.4)
    assert_allclose(finder._run.method.settled[0][0].rewards, [0.5])


def test_mistakes_are_named_and_lose_nothing():
    finder = started()
    cells = finder.ask_cells()
    tell(finder, cells.take([0]))
    arm, case = cells.arms[1], cells.cases[1]
    free = next(c for c in range(6) if c not in cells.cases[cells.arms == arm])
    for message, mistake in {
        "ask_cells, which": finder.ask,
        "pass cases=": lambda: finder.tell([arm], [0.5]),
        "no case 6": lambda: finder.tell([arm], [0.5], cases=[6]),
        "told twice": lambda: tell(finder, cells.take([1, 0])),
        "twice, or": lambda: finder.tell([arm] * 2, [0, 0], cases=[case] * 2),
        "not pending": lambda: finder.tell([arm], [0.5], cases=[free]),
        "use correct": lambda: amendments.observe(
            finder._run, cells.arms[:2], [2, 2], cases=cells.cases[:2]
        ),
        "has no cases": lambda: ActionElimination().start(X).tell([0], [0], cases=[0]),
        "at most 50,000,000": lambda: BayesianIdentifier(n_cases=10**8).start(X),
        "has 6 cases, but": lambda: finder.run(MatrixOracle(SCORES[:, :5])),
    }.items():
        with pytest.raises(ValueError, match=message):
            mistake()
        assert_array_equal(finder.pending_cells(), cells.take(slice(1, None)))


def test_the_number_of_cases_comes_from_the_oracle_and_is_in_the_guarantee():
    finder = BlindIdentifier().fit(X, MatrixOracle(SCORES, (-np.inf, 1)))
    assert finder.n_pulls_ == SCORES.size
    assert "these 6 cases, not of new ones" in str(finder.guarantee_)
    assert "rewards are at most 1" in str(finder.guarantee_)


def test_a_campaign_keeps_its_table_of_cases(tmp_path):
    cases = pd.DataFrame({"name": list("uvwxyz"), "id": range(6)})
    arms = pd.DataFrame({"name": list("abcd")})
    finder, path = BayesianIdentifier(), tmp_path / "c.db"
    for wrong, message in [(cases.iloc[[0, 1, 0]], "Row 2.*duplicate"), ([], "0 rows")]:
        with pytest.raises(ValueError, match=message):
            Campaign.create(path, finder, X, cases=wrong)
    Campaign.create(path, finder, X, table=arms, cases=cases)
    campaign = Campaign.open(path)
    assert (campaign.n_cases, campaign.identifier.n_cases) == (6, 6)
    assert campaign.case_table([5, 0])["name"].tolist() == ["z", "u"]
    columns = ["pull", "name", "name (case)", "id", "reward"]
    assert list(campaign.pending_table()) == columns
    pulls = campaign.observe([3, 1], [0.5, 0.2], cases=[4, 0])
    assert Campaign.open(path).cases_of(pulls).tolist() == [4, 0]


def test_too_many_arms_for_cases_are_refused_before_any_work():
    with pytest.raises(ValueError, match="at most 50,000 arms; got 50,001"):
        BayesianIdentifier(n_cases=2).start(np.arange(50_001.0)[:, None])


@pytest.mark.parametrize("method", [BayesianIdentifier, CertifiedIdentifier])
@pytest.mark.parametrize("low", [0, -np.inf])
@pytest.mark.filterwarnings("ignore:Every one of the")
def test_perfect_scores_end_a_run_early(method, low):
    finder = method(epsilon=0.02, n_cases=300, reward_range=(low, 1), random_state=0)
    finder.fit(list("abcdef"), lambda arms, cases: np.ones(len(arms)))
    assert finder.guarantee_.met
    assert finder.n_pulls_ < 600


def test_a_full_table_is_called_exact():
    found = BayesianIdentifier(epsilon=1e-6).fit(np.eye(4), MatrixOracle(SCORES[:, :2]))
    assert found.best_arm_ == SCORES[:, :2].mean(axis=1).argmax()
    assert "Every cell was measured, so it is exact." in str(found.guarantee_)


def test_one_name_is_no_list_of_arms():
    with pytest.raises(ValueError, match=r"pass \['vv'\]"):
        BayesianIdentifier().start("vv")


@pytest.mark.filterwarnings("ignore:.*averag")
def test_repeats_of_a_cell_do_not_make_a_table_full():
    finder = BayesianIdentifier(n_cases=2).start(np.eye(2))
    amendments.observe(finder._run, [0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9], cases=[0] * 4)
    assert not finder.guarantee_.met
