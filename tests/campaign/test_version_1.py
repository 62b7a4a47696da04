"""Files as the first release wrote them. See make_version_1.py before changing one."""

import json
import shutil

import pytest
from campaign.cases import GOOD, finish, simulator
from campaign.make_version_1 import FOLDER, STORIES, seen

from skpure import Campaign

EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", [f"{name}-{story}.db" for name, story in STORIES])
def test_a_stored_file_opens_whole_and_goes_on(path, name):
    campaign = Campaign.open(shutil.copy(FOLDER / name, path))
    assert seen(campaign) == EXPECTED[name]
    if name.startswith("neural"):
        pytest.importorskip("skorch")
    before, oracle = campaign.pull_table().query("status == 'told'"), simulator(seed=1)
    found = campaign.run(oracle).identifier
    assert found.done_
    assert found.best_arm_ in GOOD
    assert found.guarantee_.kind != "none"
    assert (found.n_pulls_ > sum(EXPECTED[name]["pulls"])) != EXPECTED[name]["done"]
    assert campaign.pull_table()["reward"][before.index].equals(before["reward"])
    # A correction replays the stored plans, and an exclusion starts from the features.
    first = campaign.pull_table().query("status == 'told' and round > 0").iloc[0]
    campaign.correct(first["pull"], first["reward"] + 1e-6)
    campaign.exclude(2)
    campaign.set_budget(found.n_pulls_ + 1000)
    assert finish(campaign, oracle).best_arm_ in GOOD
