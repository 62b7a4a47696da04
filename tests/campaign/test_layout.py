import numpy as np
import pandas as pd
import pytest

from skpure import BayesianIdentifier, Campaign, CertifiedIdentifier
from skpure._plate_shapes import all_wells, place_of
from skpure.campaign._layout import shuffled


@pytest.mark.parametrize(("size", "n_arms"), [(24, 6), (96, 12), (96, 31), (384, 24)])
def test_replicates_seldom_share_a_row_or_a_column(size, n_arms):
    arms, wells = np.arange(size) % n_arms, all_wells(size)
    order = shuffled(arms, wells, np.random.default_rng(0))
    assert sorted(order) == list(range(size))
    for lines in zip(*map(place_of, wells), strict=True):
        n_shared = pd.DataFrame({"arm": arms[order], "line": lines}).duplicated().sum()
        assert n_shared <= size / 12  # at random, it is a third


def test_each_arm_is_as_likely_in_any_well():
    arms, wells = np.repeat([0, 1, 2], [12, 8, 4]), all_wells(24)
    plates = [arms[shuffled(arms, wells, np.random.default_rng(n))] for n in range(200)]
    assert abs((np.array(plates) == 1).mean(axis=0) - 1 / 3).max() < 0.12


def make(path, seed=0):
    find = BayesianIdentifier(epsilon=0.1, random_state=seed)
    return Campaign.create(path, find, pd.DataFrame({"dose": range(6)}))


def test_a_seed_fixes_the_layout(tmp_path):
    first, twin, other = (
        make(tmp_path / name, seed).ask_table(wells=24)["dose"].tolist()
        for name, seed in zip("abc", (0, 0, 1), strict=True)
    )
    assert first == twin != other


def test_plates_show_every_well(path):
    campaign = make(path)
    table = campaign.ask_table(4, wells=24, reserve="edge")
    campaign.tell_table(table.assign(reward=[1, 2, None, None]))
    campaign.void(table["pull"][1])
    campaign.cancel(table["pull"][2])
    (plate,) = Campaign.open(path).plates
    statuses = [well.status for well in plate.wells[6:14]]
    assert " ".join(statuses[:5]) == "reserved told voided cancelled pending"
    assert (plate.shape, statuses[-1]) == ((4, 6), "empty")
    pull, arm = table.iloc[0][["pull", "dose"]]
    assert plate.wells[7][:9] == ("B2", 1, 1, "told", pull, arm, None, 1, "")


def test_a_plate_is_a_block_until_it_is_given_another(path):
    campaign, rng = make(path), np.random.default_rng(0)
    for shift in (0, 30):
        table = campaign.ask_table(wells=24)
        campaign.tell_table(table.assign(reward=shift + rng.normal(size=24)))
    before = campaign.pull_table()["block"]
    assert before.str[:7].tolist() == ["plate 1"] * 24 + ["plate 2"] * 24
    means = campaign.identifier.summary()["mean"].sort_index()
    campaign.set_blocks(campaign.pull_table(), "Monday")
    assert set(Campaign.open(path).pull_table()["block"]) == {"Monday"}
    assert not np.allclose(campaign.identifier.summary()["mean"].sort_index(), means)
    campaign.set_blocks(campaign.pull_table(), None)
    assert campaign.pull_table()["block"].equals(before)


def test_a_proof_has_no_blocks(path):
    campaign = Campaign.create(path, CertifiedIdentifier(noise=1), np.eye(4))
    with pytest.raises(ValueError, match="takes no blocks"):
        campaign.ask_table(wells=24, references=2)
    campaign.tell_table(campaign.ask_table(wells=24).assign(reward=0))
    assert campaign.pull_table()["block"].isna().all()
