import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from skpure import ActionElimination, Campaign
from skpure.plot import PlateDisplay


@pytest.fixture
def campaign(tmp_path):
    arms = pd.DataFrame({"dose": np.arange(4)})
    yield Campaign.create(tmp_path / "c.db", ActionElimination(random_state=0), arms)
    plt.close("all")


@pytest.mark.slow
def test_wells_stand_where_they_are_and_only_told_ones_are_tiles(campaign):
    plate = campaign.ask_table(wells=24, reserve="A1")
    assert PlateDisplay.from_campaign(campaign).colorbar_ is None
    rows = np.array(["ABCD".index(well[0]) for well in plate["well"]])
    columns = plate["well"].str[1:].astype(int).to_numpy() - 1
    campaign.tell_table(plate.assign(reward=10.0 * rows + columns)[:-1])
    campaign.void(plate["pull"][plate["well"] == "B3"])

    display = PlateDisplay.from_campaign(campaign, plate=1)
    expected = 10.0 * np.arange(4)[:, None] + np.arange(6)
    expected[0, 0] = expected[1, 2] = expected[3, 5] = np.nan
    np.testing.assert_equal(display.tiles_.get_array().filled(np.nan), expected)
    marks = {name: m.get_offsets().tolist() for name, m in display.marks_.items()}
    assert marks == {"reserved": [[0, 0]], "voided": [[2, 1]], "pending": [[5, 3]]}


def test_a_residual_is_a_well_less_the_other_wells_of_its_arm(campaign):
    plate = campaign.ask_table(wells=24)
    plate["reward"] = 50.0 * plate["dose"] + np.random.default_rng(0).normal(size=24)
    campaign.tell_table(plate)
    campaign.tell_table((rest := campaign.ask_table()).assign(reward=50 * rest["dose"]))
    told = campaign.pull_table().groupby("arm")["reward"].agg(["sum", "count"])
    total, n = told.loc[plate["dose"]].to_numpy().T
    expected = plate["reward"] - (total - plate["reward"]) / (n - 1)
    shown = PlateDisplay.from_campaign(campaign, kind="residual").values.ravel()
    np.testing.assert_allclose(shown, expected - expected.median(), atol=0.02)


def test_what_cannot_be_drawn_is_named(campaign):
    with pytest.raises(ValueError, match="has no plate"):
        PlateDisplay.from_campaign(campaign)
    campaign.ask_table(wells=24)
    with pytest.raises(ValueError, match=r"one of \[1\]; got 0"):
        PlateDisplay.from_campaign(campaign, plate=0)
    with pytest.raises(ValueError, match="kind must be"):
        PlateDisplay.from_campaign(campaign, kind="raw")
    with pytest.raises(ValueError, match="rows and columns"):
        PlateDisplay([1, 2]).plot()
