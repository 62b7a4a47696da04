import decisions as benchmark
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skpure import BayesianIdentifier, Campaign, CertifiedIdentifier, Outcome
from skpure.exceptions import OracleError
from skpure.oracles import GaussianOracle, Oracle

X = np.eye(5)
YIELDS = np.array([90.0, 89.5, 75, 60, 50])
DIRT = np.array([2.0, 1.5, 0.2, 0.1, 0.1])
PRICES = np.array([10.0, 4, 5, 1, 2])
PURE = {"dirt": Outcome(0.1, at_most=0.5)}


def react(arms, rng=None):
    rng = rng or np.random.default_rng(int(np.sum(arms)) + len(arms))
    return {"reward": rng.normal(YIELDS[arms], 2), "dirt": rng.normal(DIRT[arms], 0.05)}


def oracle(**options):
    return Oracle(react, 5, pass_rng=True, random_state=0, **options)


def finder(make=BayesianIdentifier, **params):
    return make(**{"epsilon": 4, "random_state": 0} | params)


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ({"prefer": PRICES}, [1]),
        ({"prefer": np.zeros(5), "cost": np.zeros(5), "max_cost": 1}, [0, 1]),
        ({"outcomes": PURE}, [2]),
        ({"outcomes": PURE, "prefer": PRICES}, [2]),
        (
            {
                "outcomes": {"dirt": Outcome(0.1, greater_is_better=False)},
                "prefer": "dirt",
            },
            [1],
        ),
    ],
)
def test_each_decision_ends_on_its_arm(asked, answer):
    found = finder(**asked).fit(X, oracle())
    assert found.guarantee_.met
    assert found.selected_.tolist() == [found.best_arm_]
    assert found.best_arm_ in answer


def test_a_run_ends_although_its_answer_is_well_behind_the_leader():
    found = finder(prefer=[3, 3, 1], max_pulls=300)
    found.fit(np.eye(3), GaussianOracle([90, 90, 88], 0.3, random_state=0))
    assert (found.best_arm_, found.guarantee_.met) == (2, True)


def test_a_first_plate_is_shared_by_the_roots_of_the_prices():
    counts = np.bincount(finder(cost=PRICES, prefer=PRICES).start(X).ask(50))
    assert counts == pytest.approx(50 * PRICES**-0.5 / sum(PRICES**-0.5), abs=1.5)


@pytest.mark.slow
def test_a_limit_holds_where_many_good_arms_just_miss_it():
    runs = [benchmark.own_stop("just_past", "limit", seed, None) for seed in range(20)]
    assert sum(is_wrong for is_wrong, _ in runs) <= 2  # the model alone has 5


def test_a_front_holds_the_arms_that_are_worth_their_price():
    found = finder(trade_off=PRICES).fit(X, oracle())
    assert found.guarantee_.met
    assert set(found.selected_) - {0} == {1, 3}


def test_the_summary_has_each_outcome_through_a_pipeline_and_single_pulls():
    pipe = make_pipeline(StandardScaler(), finder(outcomes=PURE))
    table = clone(pipe).fit(X, oracle(vectorized=False))[-1].summary().sort_index()
    assert ((table["dirt_lower"] < DIRT) & (table["dirt_upper"] > DIRT)).all()
    assert abs(table["dirt"] - DIRT).max() < 0.15


def test_the_nearest_miss_is_named_if_nothing_meets_the_limits():
    found = finder(outcomes={"dirt": Outcome(0.1, at_least=3)}).fit(X, oracle())
    assert (found.selected_.size, found.best_arm_, found.guarantee_.met) == (0, 0, True)
    assert "nearest miss" in str(found.guarantee_)


@pytest.mark.parametrize("make", [BayesianIdentifier, CertifiedIdentifier])
@pytest.mark.parametrize("prices", [PRICES, [0.1] * 5, [3, 3, 0, 0, 0]])
def test_a_known_price_is_never_overspent(make, prices):
    most = 30 * np.mean(prices)
    found = finder(make, epsilon=0.01, noise=20, cost=prices, max_cost=most)
    found.fit(X, GaussianOracle(YIELDS, 20, random_state=0))
    assert found.cost_ == pytest.approx(found.pulls_ @ np.array(prices))
    assert most - max(prices) - 1e-9 <= found.cost_ <= most + 1e-9


def test_a_measured_price_is_overspent_by_one_batch_at_most():
    found = finder(
        epsilon=0.01, outcomes={"dirt": Outcome(1)}, cost="dirt", max_cost=80
    )
    found, spent = found.start(X), [0]
    while not found.done_:
        given = react(arms := found.ask())
        dirt = np.abs(given["dirt"])
        found.tell(arms, given["reward"], outcomes={"dirt": dirt})
        spent.append(spent[-1] + dirt.sum())
    assert found.cost_ == pytest.approx(spent[-1])
    assert spent[-2] < 80 < spent[-1] + DIRT.max()
    assert found.forecast(10)["cost"].item() == pytest.approx(17, abs=4)


def test_nothing_is_claimed_until_a_late_outcome_has_come():
    found = finder(outcomes=PURE).start(X)
    given = react(arms := found.ask(100))
    found.tell(arms, given["reward"])
    assert found.guarantee_.kind == "none"
    found.tell(arms[::-1], None, outcomes={"dirt": given["dirt"][::-1]})
    assert found.selected_.tolist() == [2]
    with pytest.raises(ValueError, match="still lacks 'dirt'"):
        found.tell([0], None, outcomes={"dirt": [1.0]})


def test_a_forecast_expects_the_outcomes_to_become_clear_too():
    found = finder(outcomes={"a{b}": Outcome(0.004, at_most=0.205)}).start(X)
    given = react(arms := found.ask(40))
    found.tell(arms, given["reward"], outcomes={"a{b}": given["dirt"]})
    assert not found.guarantee_.met
    assert not found.summary().loc[4, "in_play"]
    soon, late = found.forecast([1, 20_000])["epsilon"]
    assert (soon > 4, late) == (True, 4)


def test_an_oracle_that_misspells_an_outcome_is_stopped_and_loses_no_reward():
    found = finder(outcomes={"dust": PURE["dirt"]})
    with pytest.raises(OracleError, match=r"'dust'.*'dirt'"):
        found.fit(X, oracle())
    assert 0 < found.n_pulls_ <= 20


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"cost": -PRICES}, "cannot be negative"),
        ({"cost": [1, 2, None, 4, 5]}, "missing .* arm 2"),
        ({"prefer": PRICES[:4]}, "each of the 5 arms"),
        ({"cost": "dirt"}, "no outcome 'dirt'"),
        ({"outcomes": PURE, "trade_off": ["dust"]}, "no outcome 'dust'"),
        ({"outcomes": {"dirt": Outcome(1)}, "prefer": "dirt"}, "more or less"),
        ({"cost": PRICES, "max_cost": 0.5}, "cheapest pull"),
        ({"max_cost": 5}, "needs cost"),
        ({"prefer": PRICES, "trade_off": PRICES}, "one of them"),
        ({"prefer": PRICES, "n_best": 2}, "cannot be combined"),
    ],
)
def test_a_bad_decision_is_refused_before_any_pull(asked, cause):
    with pytest.raises(ValueError, match=cause):
        finder(**asked).fit(X, lambda arms: pytest.fail("pulled"))


def test_limits_that_contradict_each_other_are_refused():
    with pytest.raises(ValueError, match="contradict"):
        Outcome(0.1, at_least=2, at_most=1)


@pytest.mark.parametrize("other", [{"at_least": -0.1}, {"reward_range": (0, 1)}])
def test_limits_that_leave_no_epsilon_to_spare_are_refused(other):
    with pytest.raises(ValueError, match="Lower the outcome's epsilon"):
        Outcome(0.1, at_most=0.05, **other)


def test_a_campaign_keeps_completes_and_mends_outcomes(tmp_path):
    arms, path = pd.DataFrame({"base": list("vwxyz")}), tmp_path / "c.db"
    asked = {"outcomes": PURE, "cost": pd.Series(PRICES), "prefer": list(PRICES)}
    campaign = Campaign.create(path, finder(**asked), arms)
    plate = campaign.ask_table(60)
    given = react(campaign.arms_of(plate["pull"]))
    campaign.tell_table(plate.assign(reward=given["reward"]))
    receipt = Campaign.open(path).tell_table(plate.assign(**given))
    assert (receipt.n_new, receipt.n_completed) == (0, 60)
    with pytest.raises(ValueError, match="told before with the dirt"):
        campaign.tell_table(plate.assign(dirt=9.0))
    campaign.correct(plate["pull"][0], outcomes={"dirt": [given["dirt"][0] + 0.01]})
    campaign.observe([3], [61], outcomes={"dirt": [0.11]})
    stored = Campaign.open(path).pull_table()["dirt"]
    assert stored.tolist() == [given["dirt"][0] + 0.01, *given["dirt"][1:], 0.11]
    assert Campaign.open(path).identifier.selected_.tolist() == [2]

    campaign.amend(outcomes={"dirt": Outcome(0.1, at_most=1.8)}, max_cost=9000)
    assert Campaign.open(path).identifier.selected_.tolist() == [1]
    with pytest.raises(ValueError, match="already spent"):
        campaign.amend(max_cost=20)
    with pytest.raises(ValueError, match="Give cost for the new arms"):
        campaign.add_arms(pd.DataFrame({"base": ["u"]}))
    campaign.add_arms(pd.DataFrame({"base": ["u"]}), cost=[7])
    assert Campaign.open(path).identifier.prefer.tolist() == [*PRICES, 7]
