import itertools
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from skpure import BayesianIdentifier, Campaign
from skpure._inference.decision import futures
from skpure._views.everyday import Everyday
from skpure._views.report.page import TEMPLATES, render, values_for
from skpure._views.shifts import find_pattern
from skpure._views.standing import Standing
from skpure._views.status import status_text
from skpure.preprocessing import ArmEncoder

ARMS = pd.DataFrame(
    itertools.product("abc", "xy", [20, 60]), columns=["ligand", "base", "temp"]
)
# Only ligand b minds the base, and the temperature does little.
MEANS = (
    40.0
    + ARMS["ligand"].map({"a": 0, "b": 5, "c": 10})
    + 30 * ((ARMS["ligand"] == "b") & (ARMS["base"] == "y"))
    + ARMS["temp"] / 20
).to_numpy()


@pytest.fixture(autouse=True)
def few_futures(monkeypatch):
    monkeypatch.setattr(futures, "_N_FUTURES", (20, 20))


def start(tmp_path, arms=ARMS, **options):
    finder = BayesianIdentifier(**{"epsilon": 0.5, "random_state": 0} | options)
    pipeline = make_pipeline(ArmEncoder(), finder)
    return Campaign.create(tmp_path / "c.db", pipeline, arms, reward_name="yield")


def run_plate(campaign, shift=0.0, dry_row=None, wells=48, **options):
    plate = campaign.ask_table(wells=wells, **options)
    noise = np.random.default_rng(len(campaign.plates)).normal(size=len(plate))
    plate["reward"] = MEANS[campaign.arms_of(plate)] + shift + 3 * noise
    plate["reward"] -= 20 * (plate["well"].str[0] == dry_row)
    campaign.tell_table(plate)
    return plate


def part(campaign, name):
    """The text of one template, drawn by itself."""
    values = values_for(Standing(campaign), Everyday.of(campaign), 10, name)
    html = TEMPLATES.get_template(name).render(values)
    return " ".join(re.sub("<[^>]*>", " ", html).split())


def test_two_factors_are_shown_together(tmp_path):
    campaign = start(tmp_path)
    campaign.observe(arms := np.arange(24) % 12, MEANS[arms] + 0.1 * np.sin(range(24)))
    pair = Standing(campaign).factors.pair()
    truth = ARMS.assign(mean=MEANS).pivot_table("mean", "ligand", "base")
    assert (pair.means.index.name, pair.means.columns.name) == ("ligand", "base")
    assert (pair.means - truth).abs().max(axis=None) < 0.2
    assert (pair.counts == 4).all()
    assert pair.means.to_numpy()[pair.chosen] == pytest.approx([77], abs=0.2)
    assert "averaged over all the other choices" in part(campaign, "pair.html")


def test_a_shifted_plate_and_a_dry_row_are_pointed_out(tmp_path):
    campaign = start(tmp_path)
    run_plate(campaign, dry_row="C")
    assert "corrected" not in part(campaign, "answer.html")
    run_plate(campaign, shift=20)
    first, second = part(campaign, "plates.html").split("Plate 2")
    gap = re.search(r"row C read about ([\d.]+) lower", first)[1]
    assert float(gap) == pytest.approx(20, abs=4)
    assert "chance explains" not in second
    shifts = [re.search(r"appears to read ([\d.]+) ", t)[1] for t in (first, second)]
    assert sum(map(float, shifts)) == pytest.approx(20 + 20 / 6, abs=4)
    assert "on plates that appear to read" in part(campaign, "answer.html")
    assert "On plate 1, the wells of row C read" in part(campaign, "answer.html")
    assert "Plate correction" in part(campaign, "leaders.html")


def test_sound_plates_seldom_show_a_pattern():
    plates = np.random.default_rng(0).standard_t(2, (400, 8, 12))
    assert sum(find_pattern(plate, 1) is not None for plate in plates) <= 6
    plates[0][:, [0, -1]] -= 5
    assert find_pattern(plates[0], 1).wells == "the outer columns"


def test_a_factor_that_goes_with_the_plate_is_explained(tmp_path):
    campaign = start(tmp_path)
    for temp in (20, 60):
        run_plate(campaign, wells=24, among=np.flatnonzero(ARMS["temp"] == temp))
    assert "Each plate had a single temp," in part(campaign, "answer.html")
    assert part(campaign, "effects.html").count("Each plate had only one") == 1


def test_what_was_left_out_is_listed_under_the_users_title(tmp_path):
    campaign = start(tmp_path)
    assert part(campaign, "omissions.html") == ""
    voided = run_plate(campaign, wells=24).iloc[7]
    campaign.void(voided["pull"])
    campaign.exclude([0, 1, 2, 3], conditions=["ligand=a"])
    campaign.exclude([11])
    text = part(campaign, "omissions.html")
    assert "ligand=a (4 sets of conditions) c / y / 60" in text
    name = " / ".join(map(str, voided[list(ARMS)]))
    assert f"Plate 1, well {voided['well']} {name} {voided['reward']:.2f}" in text
    assert "<h1>Step &lt;3&gt;</h1>" in render(campaign, 10, title="Step <3>")


def test_no_percentage_covers_arms_that_the_claim_leaves_out(tmp_path):
    arms = pd.DataFrame({"x": np.linspace(0, 1, 900)})
    campaign = start(tmp_path, arms, epsilon=2)
    measured = np.repeat(np.linspace(0, 899, 10).astype(int), 4)
    noise = np.random.default_rng(0).normal(0, 0.3, 40)
    campaign.observe(measured, 50 * arms["x"].to_numpy()[measured] + noise)
    text = part(campaign, "answer.html")
    assert "How sure: settled only among those that were measured" in text
    assert "Among the 10 candidates that were measured, its yield is within 2" in text
    status = status_text(Standing(campaign), 5)
    assert re.findall(r"\d+%", text) == re.findall(r"\d+%", status) == ["95%"]
