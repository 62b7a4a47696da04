import numpy as np
import pandas as pd
import pytest
import validity_decisions as traps
from scipy.stats import binom
from sklearn.exceptions import ConvergenceWarning

from skpure import Campaign, CertifiedIdentifier, Outcome
from skpure._inference.proof import decisions
from skpure.exceptions import AssumptionWarning

X, UNIT = np.eye(4), {"reward_range": (0, 1)}
YIELDS, DIRT = np.array([0.9, 0.88, 0.6, 0.2]), np.array([0.9, 0.8, 0.2, 0.1])
PRICES, N_CASES = np.array([10.0, 4, 5, 1]), 60
STATED = {
    "noisy": {"noise": 0.1},
    "exact": {"noise": 0},
    "cells": {"noise": 0, **UNIT},
    "open cells": {"noise": 0, "reward_range": (0, np.inf)},
    "unbounded cells": {"noise": 0},
    "noisy cells": {"noise": 0.05, **UNIT},
}


def started(kind="noisy", limits=None, campaign=None, **params):
    stated = STATED[kind]
    outcomes = {"dirt": Outcome(0.1, **limits, **stated)} if limits else None
    params = stated | {"n_cases": N_CASES if "cells" in kind else None} | params
    finder = CertifiedIdentifier(
        **{"epsilon": 0.15, "outcomes": outcomes, "random_state": 0} | params
    )
    if campaign:
        return Campaign.create(campaign, finder, pd.DataFrame({"base": list("wxyz")}))
    return finder.start(X)


def read(kind, cells, rng):
    readings = np.array([YIELDS, DIRT])[:, cells.arms]
    if "cells" in kind:
        readings = readings + 0.05 * (-1.0) ** cells.cases
    if "noisy" in kind:
        readings = readings + rng.uniform(-0.04, 0.04, readings.shape)
    return readings


def finish(finder, kind="noisy", spoil=lambda dirt: dirt):
    rng, view = np.random.default_rng(0), lambda: getattr(finder, "identifier", finder)
    while not view().done_:
        rewards, dirt = read(kind, cells := finder.ask_cells(), rng)
        outcomes = dict.fromkeys(view().outcomes or (), spoil(dirt))
        finder.tell(cells.arms, rewards, cases=cells.cases, outcomes=outcomes)
    return view()


PURE = {"at_most": 0.5}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:A certificate needs nearly all")
@pytest.mark.parametrize(
    ("kind", "asked", "answer"),
    [
        *((kind, {"limits": PURE, "prefer": PRICES}, {2}) for kind in STATED),
        ("noisy", {"prefer": PRICES}, {1}),
        ("cells", {"prefer": -PRICES, "case_weights": np.arange(N_CASES)}, {0}),
        ("noisy", {"limits": {"at_least": 0.35, "at_most": 0.65}}, set()),
        ("cells", {"limits": {"at_least": 0.0, "at_most": 0.45}}, {2}),
        ("noisy", {"limits": PURE, "greater_is_better": False}, {3}),
        ("cells", {"limits": PURE, "trade_off": PRICES}, {2, 3}),
        ("exact", {"trade_off": PRICES, "baseline": 3}, {0, 1, 3}),
    ],
)
def test_each_decision_is_certified(kind, asked, answer):
    found = finish(started(kind, **asked), kind)
    assert (found.guarantee_.kind, set(found.selected_)) == ("certified", answer)
    assert found.n_pulls_ == 4 or kind != "exact"


def test_the_nearest_miss_is_named_if_nothing_meets_the_limits():
    found = finish(started(limits={"at_least": 1.2}))
    assert (found.selected_.size, found.best_arm_) == (0, 0)
    words = str(found.guarantee_)
    assert words.startswith("Certified: no arm clearly meets the limits (dirt at least")
    assert "nearest miss" in words
    assert "in the outcome 'dirt'" in words


def test_an_arm_that_seems_to_meet_the_limits_is_proved_rather_than_none():
    found = finish(started(limits={"at_most": 0.12}))
    assert found.selected_.tolist() == [3]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"prefer": "dirt"}, "prefer can be certified only on known numbers"),
        ({"trade_off": ["dirt"]}, "trade_off can be certified only on known numbers"),
        ({"C": 1}, "With C, only the single best"),
        ({"relative": True}, "relative"),
        ({"n_cases": 9, "new_cases": True, **UNIT}, "new_cases"),
        ({"n_cases": 9, **UNIT}, "'dirt'.*both ends of reward_range"),
        ({"n_cases": 9, "noise": 0}, "'dirt'.*noise is not above 0"),
    ],
)
def test_what_cannot_be_certified_is_refused_before_any_pull(asked, cause):
    with pytest.raises(ValueError, match=cause):
        started(limits=PURE, **asked)


def test_an_outcome_of_unknown_noise_gives_only_an_estimate():
    found = finish(started(outcomes={"dirt": Outcome(0.1, **PURE)}))
    assert (found.guarantee_.kind, found.best_arm_) == ("estimated", 2)
    assert "'dirt': The noise was estimated" in found.guarantee_.reason


def test_an_outcome_that_leaves_its_range_is_never_certified():
    outcomes = {"dirt": Outcome(0.1, **PURE, noise=0.1, reward_range=(0, 0.9))}
    with pytest.warns(ConvergenceWarning, match="'dirt'.*outside"):
        found = finish(started(outcomes=outcomes))
    assert found.guarantee_.kind == "estimated"


@pytest.mark.parametrize("kind", ["noisy", "cells"])
def test_a_budget_in_money_is_kept(kind):
    asked = {"cost": PRICES, "max_cost": 200, "prefer": PRICES, "epsilon": 0.005}
    found = finish(started(kind, **asked), kind)
    assert 190 <= found.cost_ <= 200
    assert found.guarantee_.kind != "certified"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["noisy", "cells"])
def test_a_certificate_allows_for_a_few_missing_readings(kind):
    def spoil(dirt):
        return np.where(np.arange(len(dirt)) % 8 == 1, np.nan, dirt)

    found = finish(started(kind, PURE), kind, spoil)
    assert (found.guarantee_.kind, found.best_arm_) == ("certified", 2)
    assert ("when a reading came" in str(found.guarantee_)) == (kind == "noisy")


@pytest.mark.parametrize("order", [1, -1])
def test_late_readings_are_evidence_only_in_the_order_of_their_rounds(tmp_path, order):
    campaign = started(limits=PURE, campaign=tmp_path / "c.db")
    plates, rng = [], np.random.default_rng(0)
    for _ in range(3):
        plate = campaign.ask_table(60)
        arms = campaign.arms_of(plate["pull"])
        rewards, dirt = np.array([YIELDS, DIRT])[:, arms] + rng.normal(
            0, 0.05, len(arms)
        )
        campaign.tell_table(plate.assign(reward=rewards))
        plates.append(plate.assign(reward=rewards, dirt=dirt))
    assert campaign.identifier.guarantee_.kind == "none"
    for plate in plates[::order]:
        campaign.tell_table(plate)
    run = Campaign.open(tmp_path / "c.db").identifier._run
    assert len(run.state.accounts[3].passed) == (0 if order > 0 else 120)
    assert (run.state.accounts[3].slopes > 0).any()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["noisy", "exact", "cells"])
def test_no_certificate_outlives_what_refutes_it(tmp_path, kind):
    def certified():
        found = Campaign.open(tmp_path / "c.db").identifier
        return (
            found.selected_.tolist() if found.guarantee_.kind == "certified" else None
        )

    campaign = started(kind, PURE, tmp_path / "c.db", prefer=PRICES)
    finish(campaign, kind)
    assert certified() == [2]
    own = campaign.pull_table().query("arm == 2")
    campaign.correct(own["pull"], outcomes={"dirt": own["dirt"] + 0.6})
    assert certified() != [2]
    campaign.correct(own["pull"], outcomes={"dirt": own["dirt"]})
    assert certified() == [2]
    campaign.void(own["pull"])
    assert certified() is None
    finish(campaign, kind)
    campaign.exclude([2])
    assert certified() in (None, [3])
    assert finish(campaign, kind).best_arm_ == 3
    campaign.amend(outcomes={"dirt": Outcome(0.1, at_least=0.5, **STATED[kind])})
    assert certified() in (None, [1])
    finish(campaign, kind)
    assert certified() == [1]
    campaign.amend(prefer=-PRICES)
    finish(campaign, kind)
    assert certified() == [0]


def test_an_observed_outcome_that_contradicts_its_range_withdraws_it(tmp_path):
    outcomes = {"dirt": Outcome(0.1, **PURE, noise=0.1, **UNIT)}
    campaign = started(outcomes=outcomes, campaign=tmp_path / "c.db")
    assert finish(campaign).guarantee_.kind == "certified"
    with pytest.warns(AssumptionWarning, match="dirt"):
        campaign.observe([2], [0.6], outcomes={"dirt": [7.0]})
    assert campaign.identifier.guarantee_.kind == "none"


def test_listing_the_outcomes_in_another_order_changes_no_answer(tmp_path):
    dirt, other = (Outcome(0.1, at_most=most, noise=0.1) for most in (0.5, 5))
    campaign = started(outcomes={"a": dirt, "b": other}, campaign=tmp_path / "c.db")
    assert finish(campaign).selected_.tolist() == [2]
    campaign.amend(epsilon=0.16, outcomes={"b": other, "a": dirt})
    found = Campaign.open(tmp_path / "c.db").identifier
    assert (found.guarantee_.kind, found.selected_.tolist()) == ("certified", [2])


N_RUNS = 8
TOO_MANY = binom.ppf(0.99, N_RUNS, traps.DELTA)


@pytest.mark.slow
@pytest.mark.parametrize("name", traps.TRAPS)
def test_false_certificates_are_rare(name):
    assert traps.n_false(traps.TRAPS[name], N_RUNS) <= TOO_MANY


@pytest.mark.slow
def test_the_simulation_would_catch_a_low_bar(monkeypatch):
    monkeypatch.setattr(decisions, "evidence_needed", lambda *_: -2.5)
    trap = traps.TRAPS["Many arms just past a limit"]
    assert traps.n_false(trap, N_RUNS) > TOO_MANY
