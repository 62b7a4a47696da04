"""Files as the first release wrote them. See make_version_1.py before changing one."""

import io
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from campaign.cases import GOOD, MEANS, finish, simulator
from campaign.make_version_1 import FOLDER, STORIES, seen
from numpy.testing import assert_allclose

from skpure import Campaign
from skpure.campaign import _store

EXPECTED = json.loads((FOLDER / "expected.json").read_text())
NAMES = [f"{name}-{story}.db" for name, story in STORIES]
# The part of the state that comes from settling rounds, and not from a model.
SETTLED = (
    *("candidate", "kept", "if_bad", "if_good", "cleared", "former", "forgone"),
    *("edges", "eliminated_at", "tolerance", "epsilon", "misfit", "audited"),
    *("finished", "bars"),
)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_stored_file_opens_whole_and_goes_on(path, name):
    campaign = Campaign.open(shutil.copy(FOLDER / name, path))
    assert seen(campaign) == EXPECTED[name]
    if name.startswith("neural"):
        pytest.importorskip("skorch")
    before, oracle = campaign.pull_table().query("status == 'told'"), simulator(seed=1)
    if "exact" in name:
        oracle = MEANS.__getitem__
    found = campaign.run(oracle).identifier
    assert found.done_
    assert found.best_arm_ in GOOD
    assert found.guarantee_.kind != "none"
    assert (found.n_pulls_ > sum(EXPECTED[name]["pulls"])) != EXPECTED[name]["done"]
    assert campaign.pull_table()["reward"][before.index].equals(before["reward"])
    # A correction replays the stored plans, and an exclusion starts from the features.
    first = campaign.pull_table().query("status == 'told' and round > 0").iloc[0]
    campaign.correct(first["pull"], first["reward"] + 1e-9)
    campaign.exclude(2)
    campaign.set_budget(found.n_pulls_ + 1000)
    assert finish(campaign, oracle).best_arm_ in GOOD


def settled_state(path):
    """Read the state as the manual describes it, without skpure."""
    with closing(sqlite3.connect(path)) as file:
        (text,) = file.execute("SELECT value FROM records WHERE kind = 'state'")
        state = {k: v for k, v in json.loads(text[0]).items() if k in SETTLED}
        query = "SELECT data FROM arrays WHERE owner = ? AND digest = ? ORDER BY part"
        for name, value in state.items():
            if isinstance(value, dict):
                parts = file.execute(query, ("state/0", value["$array"]))
                value = np.load(io.BytesIO(b"".join(part for (part,) in parts)))
            state[name] = np.array(value, dtype=float)
    return state


WITHOUT_BETS = ("bayesian", "pipeline", "certified_exact")


@pytest.mark.parametrize(
    "name",
    [n for n in NAMES if EXPECTED[n]["rounds"] and not n.startswith(WITHOUT_BETS)],
)
def test_settling_the_stored_rounds_again_gives_the_stored_state(path, name):
    if name.startswith("neural"):
        pytest.importorskip("skorch")
    campaign = Campaign.open(shutil.copy(FOLDER / name, path))
    kind = campaign.identifier.guarantee_.kind
    # Any correction in a closed round has them all settled again.
    first = campaign.pull_table().query("status == 'told' and round == 1").iloc[0]
    campaign.correct(first["pull"], first["reward"] + 1e-12)
    stored, again = settled_state(FOLDER / name), settled_state(path)
    tolerance = 1e-3 if name.startswith("neural") else 1e-8  # it trains in float32
    for field, value in stored.items():
        assert_allclose(again[field], value, atol=tolerance, err_msg=field)
    assert campaign.identifier.guarantee_.kind == kind


def format_and_pulls(path):
    with closing(sqlite3.connect(path)) as file:
        query = "SELECT number, round, arm, status, reward, block, asked FROM pulls"
        (version,) = file.execute("PRAGMA user_version").fetchone()
        return version, file.execute(query).fetchall()


@pytest.mark.parametrize("name", ["bayesian-untidy.db", "certified-under_way.db"])
def test_the_first_write_upgrades_a_file_whole_or_not_at_all(path, name, monkeypatch):
    campaign = Campaign.open(shutil.copy(FOLDER / name, path))
    other = Campaign.open(path)
    seen(campaign)
    with monkeypatch.context() as patch:
        patch.setattr(
            _store.Codec, "dump", None
        )  # fails after the upgrade's statements
        with pytest.raises(TypeError):
            campaign.set_budget(30_000)
    assert path.read_bytes() == (FOLDER / name).read_bytes()

    campaign.set_budget(30_000)
    assert format_and_pulls(path) == (3, format_and_pulls(FOLDER / name)[1])
    for reader in (other, Campaign.open(path)):
        assert seen(reader) == EXPECTED[name] | {"max_pulls": 30_000}
