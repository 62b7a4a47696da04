import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from skpure import ActionElimination, BayesianIdentifier, Campaign, Outcome
from skpure.plot import AllocationDisplay, FrontDisplay, LeadersDisplay
from skpure.preprocessing import ArmEncoder

NAMES = ["$\\bad$", "zinc", "tin", "lead", "iron"]
YIELDS = np.array([90.0, 89.5, 75, 60, 50])
DIRT = np.array([2.0, 1.5, 0.2, 0.1, 0.3])
PRICES = np.array([10.0, 4, 5, 1, 2])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def observed(tmp_path, **asked):
    finder = BayesianIdentifier(epsilon=4, random_state=0, **asked)
    campaign = Campaign.create(tmp_path / "c.db", finder, NAMES, reward_name="yield")
    arms, noise = np.arange(40) % 5, np.repeat([-1, 1], 20)
    outcomes = {"dirt": DIRT[arms] + 0.02 * noise} if "outcomes" in asked else None
    campaign.observe(arms, YIELDS[arms] + noise, outcomes=outcomes)
    return campaign


def texts(display):
    return {label.get_text() for label in display.labels_}


@pytest.mark.parametrize(("x_sign", "y_sign"), itertools.product([1, -1], repeat=2))
def test_the_staircase_joins_the_points_that_none_beats(x_sign, y_sign):
    rng = np.random.default_rng(0)
    points, is_within = rng.integers(0, 30, (80, 2)), rng.random(80) < 0.7
    table = pd.DataFrame(points, columns=["other", "mean"])
    display = FrontDisplay(
        table.assign(within_limits=is_within),
        other_is_better="more" if x_sign > 0 else "less",
        greater_is_better=y_sign > 0,
    ).plot()
    merits = points[is_within] * [x_sign, y_sign]
    unbeaten = {
        (x_sign * a[0], y_sign * a[1])
        for a in merits
        if not any((b >= a).all() and (b > a).any() for b in merits)
    }
    assert set(map(tuple, display.front_.get_xydata())) == unbeaten


def test_a_preference_shows_the_answer_beside_the_best(tmp_path):
    display = FrontDisplay.from_estimator(observed(tmp_path, prefer=PRICES))
    chosen = display.points_["Selected"].get_offsets().ravel().tolist()
    assert chosen == pytest.approx([4, 89.5], abs=0.3)
    assert display.good_enough == pytest.approx((86, 90), abs=0.3)
    assert texts(display) == {"zinc", "$\\bad$"}
    assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == ("Cost", "yield")


def test_a_limit_is_drawn_with_the_outcomes_intervals(tmp_path):
    campaign = observed(tmp_path, outcomes={"dirt": Outcome(0.1, at_most=0.5)})
    display = FrontDisplay.from_estimator(campaign)
    assert [line.get_xdata()[0] for line in display.limits_] == [0.5]
    assert len(display.points_["Misses a limit"].get_offsets()) == 2
    across, upright = display.intervals_.get_segments()[:2]
    best = campaign.identifier.summary().loc[2]
    assert across[:, 0].tolist() == best[["dirt_lower", "dirt_upper"]].tolist()
    assert upright[:, 1].tolist() == best[["lower", "upper"]].tolist()


def test_no_display_selects_the_nearest_miss(tmp_path):
    campaign = observed(tmp_path, outcomes={"dirt": Outcome(0.1, at_least=3)})
    display = FrontDisplay.from_estimator(campaign)
    assert list(display.points_) == ["Nearest miss", "Misses a limit"]
    assert display.front_ is None
    assert "Selected" not in AllocationDisplay.from_estimator(campaign).points_
    leaders = LeadersDisplay.from_estimator(campaign)
    assert leaders.threshold_ is None
    assert [key.get_text() for key in leaders.ax_.get_legend().texts] == [
        "Misses a limit"
    ]


def test_any_run_can_be_drawn_against_prices_that_it_never_knew():
    pipeline = make_pipeline(ArmEncoder(), ActionElimination(epsilon=4, noise=0))
    pipeline.fit(NAMES, YIELDS)
    with pytest.raises(ValueError, match="no price and no second outcome"):
        FrontDisplay.from_estimator(pipeline)
    with pytest.raises(ValueError, match="no outcome 'dirt'"):
        FrontDisplay.from_estimator(pipeline, against="dirt")
    with pytest.raises(ValueError, match="each of the 5 arms"):
        FrontDisplay.from_estimator(pipeline, against=PRICES[1:])
    display = FrontDisplay.from_estimator(pipeline, against=PRICES, names=NAMES)
    assert display.front_.get_xydata().tolist() == [[1, 60], [4, 89.5], [10, 90]]


def test_a_run_without_rewards_says_so():
    run = BayesianIdentifier(trade_off=PRICES).start(NAMES)
    (text,) = FrontDisplay.from_estimator(run).ax_.texts
    assert text.get_text() == "No estimates yet"


def test_names_never_overlap_or_leave_the_axes():
    points = np.random.default_rng(0).standard_t(2, (15, 2))
    table = pd.DataFrame(points, columns=["other", "mean"]).assign(name="long " * 30)
    display = FrontDisplay(table).plot()
    display.figure_.draw_without_rendering()
    boxes = [label.get_bbox_patch().get_window_extent() for label in display.labels_]
    assert len(boxes) > 3
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(display.ax_.bbox.count_contains(box.corners()) == 4 for box in boxes)
