import io
import re

import numpy as np
import pandas as pd
import pytest
from campaign.cases import X, make, results
from pandas.testing import assert_frame_equal

from skpure import BayesianIdentifier, Campaign


@pytest.fixture
def plate(screen):
    rewards = np.random.default_rng(0).uniform(0, 100, 8)
    return screen.ask_table(8).assign(reward=rewards).astype({"reward": object})


def test_a_plate_has_ids_the_arms_own_text_and_empty_rewards(screen, conditions):
    plate = screen.ask_table(20)
    assert list(plate) == ["pull", "ligand", "base", "reward"]
    assert plate["pull"].is_unique
    assert plate["pull"].str.fullmatch(r"p[a-z]{6}-\d+").all()
    assert plate["reward"].isna().all()
    expected = conditions.iloc[screen.pending()].reset_index(drop=True)
    assert_frame_equal(plate[["ligand", "base"]], expected)
    assert screen.arms_of(plate["pull"]).tolist() == screen.pending().tolist()
    assert_frame_equal(Campaign.open(screen.path).pending_table(), plate)


def test_without_a_table_a_plate_names_rows(proof):
    assert list(proof.pending_table()) == ["pull", "arm", "reward"]
    assert proof.ask_table(5)["arm"].tolist() == proof.pending().tolist()


def test_the_table_keeps_types_names_and_clashing_columns(path):
    table = pd.DataFrame(
        {
            " Reward": ["1,5", "", "é\n😀", "007", "nan", None],
            "pull": [1, 2, 3, 4, 5, 2**60 + 1],
            7: [0.1, np.nan, 1e-300, np.inf, 1 / 3, -1.0],
            "day": pd.date_range("2026-01-01", periods=6),
        },
        index=pd.Index(list("abcdef"), name="arm"),
    )
    campaign = Campaign.create(path, make("ActionElimination"), X, table=table)
    expected = table.reset_index().rename(columns=str)
    expected["day"] = [f"2026-01-0{day} 00:00:00" for day in range(1, 7)]
    assert_frame_equal(campaign.arm_table(), expected.rename_axis("arm"))
    assert campaign.arm_table([5, 0, 5])["arm"].tolist() == ["f", "a", "f"]
    plate = campaign.ask_table(3)
    assert list(plate)[1:4] == ["arm", " Reward (arm)", "pull (arm)"]
    assert campaign.tell_table(plate.assign(reward=1)).n_new == 3


def test_a_table_of_the_wrong_length_is_refused(path, conditions):
    with pytest.raises(ValueError, match="table has 5 rows, but X has 6"):
        Campaign.create(path, make("RAGE"), X, table=conditions[:5])


def test_telling_twice_changes_nothing_and_says_so(screen, plate):
    assert str(screen.tell_table(plate)) == "Stored 8 new rewards."
    screen.ask(8)  # pending pulls of the same arms, which must not absorb the repeat
    before = screen.path.read_bytes()
    saved = plate.astype({"reward": float}).to_csv(float_format="%.15g")
    receipt = screen.tell_table(pd.read_csv(io.StringIO(saved)))
    assert receipt == (0, 8, 0, 0)
    assert str(receipt) == "Nothing changed; 8 already told."
    assert screen.path.read_bytes() == before


def test_blank_rewards_stay_pending_until_they_are_filled_in(screen, plate):
    partial = plate.copy()
    partial.loc[:3, "reward"] = [None, np.nan, " ", pd.NA]
    partial.loc[8] = None
    assert screen.tell_table(partial) == (4, 0, 4, 0)
    assert screen.pending_table()["pull"].tolist() == plate["pull"][:4].tolist()
    assert screen.tell_table(plate) == (4, 4, 0, 0)
    assert screen.pull_table()["reward"].tolist() == plate["reward"].tolist()


def test_an_untidy_plate_equals_a_clean_one(screen, plate, tmp_path):
    twin = tmp_path / "twin.db"
    twin.write_bytes(screen.path.read_bytes())
    plate["day"] = [1, 1, 2, 2, 3, 3, None, 1]
    screen.tell_table(plate, block="day")
    untidy = plate.assign(
        pull=" " + plate["pull"].str.upper(),
        reward=plate["reward"].map(" {!r} ".format),
        day=["1", "1", "2", "2", "3", "3", "", "1"],
    ).iloc[[7, 5, 3, 3, 6, 4, 2, 1, 0], ::-1]
    assert Campaign.open(twin).tell_table(untidy, block="day").n_new == 8
    assert results(Campaign.open(twin).identifier) == results(screen.identifier)
    blocks = Campaign.open(twin).pull_table()["block"].fillna("-")
    assert "".join(blocks) == "112233-1"


def test_several_columns_can_make_a_block(screen, plate):
    plate = plate.assign(day=[1, 2] * 4, person=["a"] * 4 + ["b"] * 4)
    screen.tell_table(plate, block=["day", "person"])
    assert pd.factorize(screen.pull_table()["block"])[0].tolist() == [
        0,
        1,
        0,
        1,
        2,
        3,
        2,
        3,
    ]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("pull", "paaaaaa-3", "another campaign"),
        ("pull", "{code}-9", "unknown pull id"),
        ("pull", "{code}-0", "unknown pull id"),
        ("pull", "{code}-" + "9" * 5000, "unknown pull id"),
        ("pull", 3, "unknown pull id"),
        ("pull", None, "no pull id"),
        ("pull", "{code}-1", "appears twice"),
        *[
            ("reward", cell, "not a finite number")
            for cell in ["n/a", "NA", "nan", "#DIV/0!", "1,5", "1_0", np.inf, 1j]
        ],
    ],
    ids=lambda value: str(value)[:20],
)
def test_one_bad_row_refuses_the_table_and_is_named(
    screen, plate, column, cell, message
):
    if isinstance(cell, str):
        cell = cell.format(code=plate["pull"][0].split("-")[0])
    plate = plate.astype(object).set_axis(range(2, 10))
    plate.loc[7, column] = cell
    before = screen.path.read_bytes()
    with pytest.raises(ValueError, match=f"^Row 7: .*{message}"):
        screen.tell_table(plate)
    assert screen.path.read_bytes() == before
    assert len(screen.pending()) == 8


def test_a_twin_with_the_same_seed_is_another_campaign(tmp_path):
    first, second = (Campaign.create(tmp_path / n, make("RAGE"), X) for n in "ab")
    second.ask(5)
    with pytest.raises(ValueError, match="another campaign"):
        second.tell_table(first.ask_table(5).assign(reward=0))


def test_a_changed_reward_points_to_correct(screen, plate):
    screen.tell_table(plate[:4])
    plate.loc[2, "reward"] += 1e-6
    with pytest.raises(ValueError, match=f"Row 2: Pull {plate['pull'][2]}.*correct"):
        screen.tell_table(plate)
    assert screen.identifier.n_pulls_ == 4


def test_a_late_reward_of_a_cancelled_pull_is_kept_but_not_used(screen, plate):
    screen.cancel(plate["pull"][0])
    assert screen.tell_table(plate) == (7, 0, 0, 1)
    first = Campaign.open(screen.path).pull_table().iloc[0]
    assert (first["status"], first["reward"]) == ("cancelled", plate["reward"][0])
    assert screen.identifier.n_pulls_ == 7


@pytest.mark.parametrize(
    "columns", [["pull"], ["reward"], ["pull", "reward", "reward"]]
)
def test_missing_and_doubled_columns_are_named(screen, plate, columns):
    with pytest.raises(ValueError, match=re.escape(str(columns))):
        screen.tell_table(plate[columns])


def test_a_refused_tell_changes_nothing(proof):
    plate = proof.ask_table(3).assign(reward=1, day=1)
    with pytest.raises(ValueError, match="takes no blocks"):
        proof.tell_table(plate, block="day")
    with pytest.raises(ValueError, match="pending pull"):
        proof.tell([0, 1, 1], [1, 1, 1])
    with pytest.raises(ValueError, match="NaN"):
        proof.tell([0, 1], [1, np.nan])
    assert proof.pull_table()["reward"].isna().all()


def test_whole_numbers_stay_whole(tmp_path):
    table = pd.DataFrame(
        {
            "depth": [4, 8, None],
            "id": pd.Series([2**62 + 1, None, 3], dtype=object),
            "share": pd.Series([1, 1.0, 0.5], dtype=object),
            "C": [1.0, 10.0, 100.0],
        }
    )
    path = tmp_path / "c.db"
    campaign = Campaign.create(path, BayesianIdentifier(), np.eye(3), table=table)
    assert campaign.arm_table().to_csv(index=False, header=False).split() == [
        f"4,{2**62 + 1},1,1.0",
        "8,,1.0,10.0",
        ",3,0.5,100.0",
    ]


def test_an_absurd_batch_is_refused(screen, monkeypatch):
    monkeypatch.setattr("skpure._run.run.GIVE_UP_AT", 10**7)
    with pytest.raises(ValueError, match="at most 1,000,000 pulls at once"):
        screen.ask(10**9)
    screen.set_budget(10)
    assert len(screen.ask(10**9)) == 10
