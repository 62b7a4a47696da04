"""Files as release 11f7ab5 wrote them. See make_version_2.py before changing one."""

import json
import shutil

import numpy as np
import pytest
from campaign.make_version_2 import FOLDER, MEANS, STORIES, measure, oracle, seen
from campaign.test_version_1 import settled_state
from numpy.testing import assert_allclose

from skpure import Campaign

EXPECTED = json.loads((FOLDER / "expected.json").read_text())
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
