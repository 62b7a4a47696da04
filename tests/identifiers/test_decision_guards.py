"""Decisions where the readings mislead, or where the input does."""

import decisions
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from skpure import BayesianIdentifier, Campaign, CertifiedIdentifier, Outcome
from skpure.exceptions import OracleError
from skpure.oracles import GaussianOracle

NAMES, MEANS = ["a", "b", "c"], np.array([0.9, 0.7, 0.5])


def observed(finder, tmp_path, rewards, **outcomes):
    """A campaign's identifier, given a row of readings for each arm."""
    arms = np.repeat(np.arange(3), np.shape(rewards)[1])
    outcomes = {name: np.ravel(values) for name, values in outcomes.items()}
    with Campaign.create(tmp_path / "c.db", finder, NAMES) as campaign:
        campaign.observe(arms, np.ravel(rewards), outcomes=outcomes or None)
        return campaign.identifier


# At a rate of 3%, the first 30 readings are all 0 in two runs of five.
@pytest.mark.parametrize(("n", "is_met"), [(30, False), (1000, True)])
@pytest.mark.parametrize("limit", [{"at_most": 0.02}, {"at_least": 0.02}])
def test_a_limit_waits_for_an_event_that_has_not_shown(tmp_path, limit, n, is_met):
    finder = BayesianIdentifier(epsilon=0.05, outcomes={"x": Outcome(0.01, **limit)})
    rewards = np.random.default_rng(0).normal(MEANS[:, None], 0.05, (3, n))
    found = observed(finder, tmp_path, rewards, x=0 * rewards)
    assert found.guarantee_.met == is_met


@pytest.mark.parametrize(("n", "is_met"), [(30, False), (300, True)])
def test_a_cheap_arm_is_not_trusted_for_a_short_streak(tmp_path, n, is_met):
    finder = BayesianIdentifier(epsilon=0.05, prefer=[9, 3, 1], reward_range=(0, 1))
    rewards = np.ones((3, n))
    rewards[2, ::2] = 0  # an arm that fails in 7% of pulls passes 30 in 11% of runs
    found = observed(finder, tmp_path, rewards)
    assert (found.best_arm_, found.guarantee_.met) == (1, is_met)


@pytest.mark.slow
def test_a_limit_holds_on_lognormal_times():
    def is_wrong(seed):
        rng, seconds = np.random.default_rng(seed), np.array([1.25, 0.7, 0.5])
        found = BayesianIdentifier(
            epsilon=0.05,
            outcomes={"t": Outcome(0.1, at_most=1)},
            max_pulls=160,
            random_state=seed,
        ).fit(
            NAMES,
            lambda arms: {
                "reward": rng.normal(MEANS[arms], 0.05),
                "t": seconds[arms] * rng.lognormal(-0.5, 1, len(arms)),
            },
        )
        return found.guarantee_.met and found.best_arm_ == 0

    assert sum(map(is_wrong, range(16))) <= 1


def test_a_run_stops_if_one_arm_never_gives_its_outcome():
    rng, dirt = np.random.default_rng(0), np.array([np.nan, 0.1, 0.1])

    def measure(arms):
        return {
            "reward": rng.normal(MEANS[arms], 0.02),
            "x": rng.normal(dirt[arms], 0.02),
        }

    outcomes = {"x": Outcome(0.1, at_most=0.5)}
    finder = BayesianIdentifier(epsilon=0.05, outcomes=outcomes, random_state=0)
    with pytest.raises(OracleError, match="pulls of arm 0 gave a number for 'x'"):
        finder.fit(NAMES, measure)
    dirt[0] = 0.1
    assert finder.run(measure).best_arm_ == 0


@pytest.mark.parametrize("make", [BayesianIdentifier, CertifiedIdentifier])
def test_a_measured_price_is_learnt_before_a_large_round(make):
    rng = np.random.default_rng(0)
    finder = make(noise=1, outcomes={"usd": Outcome(0.1)}, cost="usd", max_cost=12)
    finder.fit(
        np.arange(60.0)[:, None],
        lambda arms: {"reward": rng.normal(arms / 60), "usd": np.ones(len(arms))},
    )
    assert finder.cost_ == 12


@pytest.mark.parametrize("labels", [NAMES, range(3)])
@pytest.mark.parametrize("X", [NAMES, pd.DataFrame({"model": NAMES})])
def test_prices_in_another_order_are_refused(tmp_path, labels, X):
    prices = pd.Series([9, 1, 3], labels)
    finder = BayesianIdentifier(prefer=prices.sort_values())
    with pytest.raises(ValueError, match="different orders"):
        finder.start(X)
    with pytest.raises(ValueError, match="different orders"):
        Campaign.create(tmp_path / "c.db", finder, X)
    finder.set_params(prefer=prices)
    with (
        Campaign.create(tmp_path / "c.db", finder, X) as campaign,
        pytest.raises(ValueError, match="different orders"),
    ):
        campaign.amend(prefer=prices.sort_values())


def test_a_sorted_table_keeps_its_own_prices(tmp_path):
    table = pd.DataFrame({"model": NAMES, "price": [9, 1, 3]}).sort_values("price")
    finder = BayesianIdentifier(prefer=table["price"], random_state=0)
    oracle = GaussianOracle([0.1, 0.9, 0.9], noise=0.01, random_state=0)
    assert finder.fit(table[["model"]], oracle).best_row_["model"] == "c"
    with Campaign.create(tmp_path / "c.db", finder, table[["model"]]) as campaign:
        campaign.run(oracle)
        campaign.amend(prefer=-table["price"])
        assert campaign.price_names == {"prefer": "price"}
        assert campaign.identifier.best_row_["model"] == "a"


@pytest.mark.parametrize("make", [BayesianIdentifier, CertifiedIdentifier])
def test_an_arm_that_costs_more_than_the_budget_is_pointed_out(make):
    with pytest.warns(ConvergenceWarning, match="below the price of arm 1, 30,"):
        make(noise=1, cost=[1, 30, 2], max_cost=20).start(NAMES)


@pytest.mark.slow
def test_a_dear_best_arm_is_not_dropped_after_an_unlucky_start():
    # In four of these runs it starts badly enough to fool a stop that ignores prices.
    seeds = range(2020, 2036)
    runs = [decisions.at_a_price("dear_best", "trade_off", s, None) for s in seeds]
    assert sum(is_wrong for is_wrong, _ in runs) <= 1
