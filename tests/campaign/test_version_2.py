"""Files as release 11f7ab5 wrote them. See make_version_2.py before changing one."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from campaign.make_version_2 import FOLDER, MEANS, STORIES, measure, oracle, seen
from campaign.test_version_1 import settled_state
from numpy.testing import assert_allclose

from skpure import Campaign

EXPECTED = json.loads((FOLDER / "expected.json").read_text())
for shown in EXPECTED.values():
    if shown["cases"]["data"]:  # their cells were exact, which noise=0 now says
        shown["parameters"]["noise"] = 0
NAMES = [f"{name}.db" for name in STORIES]


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_file_opens_whole(path, name):
    assert seen(Campaign.open(shutil.copy(FOLDER / name, path))) == EXPECTED[name]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_stored_file_goes_on(path, name):
    campaign = Campaign.open(shutil.copy(FOLDER / name, path))
    before, pull = campaign.pull_table().query("status == 'told'"), oracle(seed=1)
    campaign.set_budget(None)
    found = measure(campaign, pull)
    assert found.done_
    assert found.guarantee_.met
    means = MEANS[: campaign.n_arms] * (1 if found.greater_is_better else -1)
    if found.threshold is None:
        assert means[found.best_arm_] >= np.sort(means)[-2]
    else:
        assert {2, 5} <= set(found.selected_) <= {2, 3, 5}
    assert campaign.pull_table()["reward"][before.index].equals(before["reward"])
    campaign.exclude(2)
    assert measure(campaign, pull, 1).best_arm_ != 2


@pytest.mark.parametrize(
    "name",
    [n for n in NAMES if "certified" in n and "amended" not in n and "loose" not in n],
)
def test_settling_the_stored_rounds_again_gives_the_stored_state(path, name):
    campaign = Campaign.open(shutil.copy(FOLDER / name, path))
    first = campaign.pull_table().query("status == 'told' and round == 1").iloc[0]
    campaign.correct(first["pull"], first["reward"] + 1e-12)
    stored, again = settled_state(FOLDER / name), settled_state(path)
    for field, value in stored.items():
        assert_allclose(again[field], value, atol=1e-8, err_msg=field)


def test_the_command_line_s_notes_become_fields(path):
    campaign = Campaign.open(shutil.copy(FOLDER / "command-laboratory.db", path))
    for _ in ("converted in memory", "upgraded"):
        assert campaign.kinds == {"ligand": "categorical", "temp": "numeric"}
        assert (campaign.reward_name, campaign.rules) == ("yield", [([], [4])])
        assert seen(campaign)["wells"] == EXPECTED["command-laboratory.db"]["wells"]
        campaign.set_budget(500)
        campaign = Campaign.open(path)
    campaign.exclude([6, 7], conditions=["ligand=SPhos"])
    assert campaign.rules[1] == (["ligand=SPhos"], [6, 7])


def test_reading_an_older_file_changes_nothing_and_follows_its_release(path):
    campaign = Campaign.open(shutil.copy(FOLDER / "bayesian-above.db", path))
    seen(campaign)
    assert path.read_bytes() == (FOLDER / "bayesian-above.db").read_bytes()
    with closing(sqlite3.connect(path)) as file, file:  # as set_budget did in format 2
        query = "INSERT INTO events (time, action, detail) VALUES ('now', '', '{}')"
        revision = file.execute(query).lastrowid
        query = "UPDATE records SET value = '77', revision = ? WHERE kind = 'budget'"
        file.execute(query, (revision,))
    assert campaign.identifier.max_pulls == 77


@pytest.mark.slow
def test_a_process_that_dies_while_it_upgrades_leaves_the_older_file(path):
    name = "command-laboratory.db"
    script = """if True:
        import os, sys
        from skpure import Campaign
        from skpure.campaign import _upgrade

        def die(file):
            file.execute("PRAGMA cache_size = 1")  # so that pages reach the file
            file.execute("CREATE TABLE filler AS SELECT zeroblob(100000)")
            os._exit(9)

        campaign = Campaign.open(sys.argv[1])
        _upgrade._take_kinds_from_the_metadata = die
        campaign.set_budget(500)"""
    command = [sys.executable, "-c", script, shutil.copy(FOLDER / name, path)]
    assert subprocess.run(command, check=False).returncode == 9
    assert path.read_bytes() != (FOLDER / name).read_bytes()
    assert seen(Campaign.open(path)) == EXPECTED[name]
    assert path.read_bytes() == (FOLDER / name).read_bytes()
