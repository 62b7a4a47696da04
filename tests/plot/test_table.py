import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from skpure import BayesianIdentifier, Campaign
from skpure.oracles import MatrixOracle
from skpure.plot import TableDisplay


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("greater_is_better", [True, False])
def test_tiles_are_the_measured_cells_and_dots_the_others(greater_is_better):
    rng = np.random.default_rng(0)
    scores = rng.random((5, 1)) + rng.random(8) + 0.2 * rng.random((5, 8))
    run = BayesianIdentifier(greater_is_better=greater_is_better, random_state=0)
    run.start(list("abcde"), MatrixOracle(scores))
    assert TableDisplay.from_estimator(run).tiles_ is None
    arms, cases = run.ask_cells(24)
    run.tell(arms, scores[arms, cases], cases=cases)

    names = [f"$\\bad{case}$" for case in range(8)]
    display = TableDisplay.from_estimator(run, case_names=names)
    columns = [names.index(text.get_text()) for text in display.ax_.get_xticklabels()]
    rows = ["abcde".index(text.get_text()) for text in display.ax_.get_yticklabels()]
    assert rows[0] == run.best_arm_
    expected = np.full(scores.shape, np.nan)
    expected[arms, cases] = scores[arms, cases]
    expected = expected[np.ix_(rows, columns)]
    np.testing.assert_allclose(display.tiles_.get_array().filled(np.nan), expected)
    dots = np.argwhere(np.isnan(expected))[:, ::-1]
    assert display.dots_.get_offsets().tolist() == dots.tolist()
    np.testing.assert_allclose(
        display.scores.mean(axis=1), run.estimated_means_[rows], atol=0.02
    )
    low, high = display.tiles_.to_rgba(np.array([0.0, 3.0]))[:, :3].sum(axis=1)
    assert (high < low) == greater_is_better, "better is darker"


def test_many_cases_are_grouped_without_mixing_measured_and_predicted():
    measured = np.zeros((2, 50_000), dtype=bool)
    measured[0, :390] = True
    scores = pd.DataFrame(np.where(measured, 1.0, 0.25))
    display = TableDisplay(scores, measured).plot()
    tiles = display.tiles_.get_array()
    assert tiles.shape == (2, 40)
    assert tiles.compressed().tolist() == [1.0] * 39
    assert display.dots_.get_array().tolist() == [0.25] * 41
    assert display.ax_.get_xticklabels()[0].get_text() == "other\n49,610"


def test_what_has_no_table_is_refused():
    with pytest.raises(ValueError, match="no cases"):
        TableDisplay.from_estimator(BayesianIdentifier().start(list("ab")))
    run = BayesianIdentifier(n_cases=3).start(list("ab"))
    with pytest.raises(ValueError, match="2 case_names for 3 cases"):
        TableDisplay.from_estimator(run, case_names=["x", "y"])


def test_a_long_name_of_two_parts_keeps_both():
    names = ["6-chloroquinoline / 2a, boronic acid", "a / b"]
    display = TableDisplay(pd.DataFrame([[2, 1]], columns=names), [[True, True]]).plot()
    labels = [label.get_text() for label in display.ax_.get_xticklabels()]
    assert labels == ["6-chloroquinoline\n2a, boronic acid", "a / b"]


def test_a_tile_shows_what_was_read_of_a_noisy_cell(tmp_path):
    cases = pd.DataFrame({"solvent": ["THF", "DMF"]})
    finder = BayesianIdentifier(n_cases=2, noise=5, greater_is_better=False)
    campaign = Campaign.create(tmp_path / "c.db", finder, ["a", "b"], cases=cases)
    campaign.observe([0, 0, 0, 1], [10, 14, 30, 20], cases=[0, 0, 1, 0])
    display = TableDisplay.from_estimator(campaign)
    read = display.scores.where(display.measured).stack().dropna().to_dict()
    assert read == {(0, "THF"): 12, (0, "DMF"): 30, (1, "THF"): 20}
