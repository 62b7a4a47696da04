"""Which rows `observe` takes for repeats, and which files it refuses."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skpure import Campaign
from skpure._tables.table import Form
from skpure._workflow import observing
from skpure._workflow.observations import read_observations
from skpure.campaign._imports import ImportLog


@pytest.fixture
def give(lab):
    """Observe some text, whose spaces end its lines, in a campaign of arms A to C."""
    Path("arms.csv").write_text("page\nA\nB\nC\n")
    lab("init c.db arms.csv --epsilon 0.1 --seed 0")

    def give(text, options="", refused=False):
        Path("in.csv").write_text(text.replace(" ", "\n"))
        command = f"observe c.db in.csv {options}"
        if not refused:
            return lab(command).output
        before = lab.table("pulls c.db")
        said = lab.refuses(command)
        assert lab.table("pulls c.db") == before
        return said

    return give


def counted():
    with Campaign.open("c.db") as campaign:
        told = campaign.pull_table().query("status == 'told'")
    return " ".join(f"{'ABCD'[row.arm]}{row.reward:g}" for row in told.itertuples())


def pull(lab, position):
    return lab.table("pulls c.db")[position]["pull"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["id", "visitor_id", "Run ID", "sampleId", "pull"])
def test_rows_are_known_by_their_ids_and_not_by_their_values(give, name):
    header = f"{name.replace(' ', '-')},page,reward"
    give(f"{header} 001,A,1 002,B,0")
    give(f"{header} 003,A,1 004,B,0")
    said = give(f"{header} 5,A,1 4.0,B,0 1,A,1")
    assert said.startswith("Added 1 measurement; 2 observed before")
    assert counted() == "A1 B0 A1 B0 A1"


@pytest.mark.parametrize(
    "ids",
    [("1700000000.001", "1700000000.002"), ("aB", "Ab"), ("1" * 20, "1" * 19 + "2")],
)
def test_ids_that_are_nearly_equal_are_two(give, ids):
    for each in ids:
        give(f"id,page,reward {each},A,1")
    assert counted() == "A1 A1"


SAVES = {
    "in.tsv": lambda table, path: table.to_csv(path, sep="\t", encoding="utf-16"),
    "in.txt": lambda table, path: table.to_csv(path, sep=";", decimal=",", index=False),
    "in.xlsx": lambda table, path: table.to_excel(path, index=False),
    "in.jsonl": lambda table, path: Path(path).write_text(
        "\n".join(map(json.dumps, table.to_dict("records")))
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SAVES)
def test_the_same_file_is_known_in_any_format(lab, give, name):
    give(f"page,by,dose,ok,reward A,Zoë,0.50,TRUE,{1 / 3} A,Bo,2,FALSE,1")
    SAVES[name](pd.read_csv("in.csv").iloc[:, ::-1], name)
    assert lab("observe c.db", name).stdout.startswith("Nothing changed; 2 observed")
    assert lab("observe c.db --again", name).stdout.startswith("Added 2")


@pytest.mark.slow
@pytest.mark.parametrize(
    "rows",
    [
        "1,A,5.1 2,B,6.2 3,C,70 4,A,5.1",
        "4,A,5.1 3,C,70 2,B,6.2 1,A,5.1",
        "2,B,6.2 3,C,70 4,A,5.1",
    ],
    ids=["longer", "sorted", "less a row"],
)
def test_a_possible_copy_is_refused_until_a_column_identifies_its_rows(give, rows):
    give("n,page,reward 1,A,5.1 2,B,6.2 3,C,70")
    said = give(f"n,page,reward {rows}", refused=True)
    assert "--again" in said
    assert "--id" in said
    give(f"n,page,reward {rows}", "--id N")
    give(f"n,page,reward {rows} 5,C,70")  # the column is remembered
    assert counted() == "A5.1 B6.2 C70 A5.1 C70"


@pytest.mark.slow
def test_passes_and_fails_without_ids(give):
    def day(n_passes, n_fails):
        return "page,reward" + " A,1" * n_passes + " A,0" * n_fails

    give(day(5, 45))
    give(day(4, 46), refused=True)  # one row may have been mended
    give(day(8, 52), refused=True)
    assert "Added 60" in give(day(8, 52), "--again")
    assert "Added 70" in give(day(2, 68))
    assert "Added 1 " in give(day(1, 0))


@pytest.mark.slow
@pytest.mark.parametrize("column", ["id", "note"])
def test_a_mended_row_is_not_added_beside_its_typo(lab, give, column):
    typo, mended = (f"{column},page,reward x,A,1 y,B,{each}" for each in (66, 56))
    give(typo)
    said = give(mended, refused=True)
    assert "skpure correct" in said
    lab("correct c.db", pull(lab, 1), 56)
    for text in (mended, typo):
        assert "Nothing changed" in give(text, f"--id {column}")
    assert counted() == "A1 B56"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,tue,A,1 2,tue,A,0", "another day"),
        ("1,,A,1 2,,A,0", "another arm"),
        ("1,,A,0", "the reward 1"),
    ],
)
def test_ids_that_begin_anew_each_day(give, rows, cause):
    give("id,day,page,reward 1,mon,A,1 2,mon,B,0")
    said = give(f"id,day,page,reward {rows}", refused=True)
    assert all(words in said for words in (cause, "--again", "--id"))
    give(f"id,day,page,reward {rows}", "--again")
    assert len(counted().split()) == 2 + len(rows.split())


def test_several_columns_identify_a_row(give):
    give("n,day,page,reward 1,mon,A,1 2,mon,B,0")
    give("n,day,page,reward 1,tue,A,1 2,mon,B,0 2,tue,B,0", "--id n --id day")
    assert counted() == "A1 B0 A1 B0"
    give("plate_id,well_id,page,reward p,1,C,1 p,2,C,1 q,1,C,1")
    assert "Added 1 " in give("plate_id,well_id,page,reward q,1,C,1 q,2,C,1")


def test_an_edited_note_can_be_ignored(give):
    give("id,note,page,reward 1,ok,A,1")
    give("id,note,page,reward 1,fine,A,1 2,ok,A,1", "--ignore note")
    give("id,note,page,reward 1,good,A,1 3,ok,A,1", "--id id")
    assert counted() == "A1 A1 A1"


def test_dates_that_a_spreadsheet_rewrote_add_no_row_twice(give):
    give("id,day,page,reward 1,2024-05-01,A,1 2,2024-05-02,B,0", "--block day")
    rewritten = "id,day,page,reward 1,5/1/2024,A,1 2,5/2/2024,B,0 3,5/3/2024,A,1"
    for options in ("--id day", "--ignore id"):
        assert "might repeat" in give(rewritten, f"--block day {options}", refused=True)
    give(rewritten, "--block day")
    assert counted() == "A1 B0 A1"


def test_the_cells_that_identify_a_row_are_not_kept(give):
    give("id,by,page,reward ann@example.org,Annabel,A,1")
    assert b"example.org" not in Path("c.db").read_bytes()
    assert b"Annabel" not in Path("c.db").read_bytes()


def test_a_column_that_rows_share_is_no_id(give):
    assert "Warning" not in give("batch_id,page,reward b,A,1 b,A,1 b,B,0")
    give("batch_id,page,reward b,B,0")
    assert "in several rows" in give("id,page,reward 1,C,5 2,C,6 2,C,7")
    for reward in (8, 9):
        give(f"plate_id,page,reward p,C,{reward}", "--block plate_id")
    assert counted() == "A1 A1 B0 B0 C5 C6 C7 C8 C9"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("1,A,1 1,A,0", "--id n", "row 3: n '1' is also in row 2"),
        ("1,A,1 ,A,0", "--id n", "row 3: n is blank"),
        ("1,A,1", "--id reward", "holds the rewards"),
        ("1,A,1", "--id run", "no column 'run'"),
        ("1,A,1", "--ignore run", "no column 'run'"),
        ("1,A,1", "--ignore page", "no column that says which arm"),
    ],
)
def test_columns_that_cannot_serve(give, rows, options, message):
    assert message in give(f"n,page,reward {rows}", options, refused=True)


def test_a_row_that_is_in_a_file_twice_counts_once(give):
    give("n,page,reward 1,A,1 2,A,1 1,A,1", "--id n")
    assert counted() == "A1 A1"


def test_a_voided_row_stays_void_until_its_id_has_another_reward(lab, give):
    give("id,page,reward 1,A,1 2,B,2")
    lab("void c.db", pull(lab, 0))
    give("id,page,reward 1,A,1 2,B,2 3,C,3")
    assert counted() == "B2 C3"
    give("page,reward A,1 B,2 C,4", refused=True)
    for more in ("", " 4,C,4"):
        give(f"id,page,reward 1,A,5 2,B,2{more}")
    assert counted() == "B2 C3 A5 C4"


def test_blocks_tell_files_apart_and_cannot_be_chosen_anew(give):
    give("page,day,reward A,mon,0 B,mon,1", "--block day")
    said = give("page,day,reward A,mon,0 B,mon,1", refused=True)
    assert "another choice of --block" in said
    give("page,day,reward A,tue,0 B,tue,1", "--block day")
    give("page,day,reward A,tue,0 B,tue,1 A,wed,1", "--block day", refused=True)
    assert counted() == "A0 B1 A0 B1"


def test_the_campaigns_own_pulls_are_known(lab, give):
    rows = [row | {"reward": 1} for row in lab.table("ask c.db -n 3")]
    lab.save("plate.csv", rows[:2])
    lab("tell c.db plate.csv")
    lab("void c.db", rows[1]["pull"])
    lab("cancel c.db", rows[2]["pull"])
    lab.save("plate.csv", rows)
    said = lab("observe c.db plate.csv").stdout
    assert said.startswith("Added 1 measurement; 1 observed before")
    assert "1 in the campaign already" in said
    export = lab("pulls c.db").stdout
    assert "Nothing changed" in give(export)
    lab.save("plate.csv", [rows[0] | {"reward": 2}])
    assert "skpure correct" in lab.refuses("observe c.db plate.csv")


def test_rows_from_python_have_no_ids_but_their_pulls(give):
    with Campaign.open("c.db") as campaign:
        first, second = campaign.observe([0, 1], [1, 0])
    said = give("id,page,reward 1,A,1 2,B,0 3,A,1", "--id id", refused=True)
    assert "--id cannot know those rows" in said
    give(f"pull,page,reward {first},A,1 {second},B,0 ,A,1 ,B,0")
    assert counted() == "A1 B0 A1 B0"


def test_observations_of_an_older_format_are_not_counted_twice(lab):
    stored = Path(__file__).parents[1] / "campaign" / "version_1"
    shutil.copy(stored / "bayesian-untidy.db", "c.db")
    with Campaign.open("c.db") as campaign:
        old = campaign.pull_table().query("round == 0")[["arm", "reward"]]
    old.to_csv("old.csv", index=False)
    assert "might repeat" in lab.refuses("observe c.db old.csv")
    assert f"Added {len(old)} " in lab("observe c.db old.csv --again").stdout
    assert "Nothing changed" in lab("observe c.db old.csv").stdout


def test_skipped_rows_are_listed_and_taken_once_their_arm_exists(lab, give):
    text = "page,reward A,1 D,2 B,3 E,4"
    assert "(2 in all), give --skip-unmatched" in give(text, refused=True)
    said = give(text, "--skip-unmatched")
    assert "row 3: no arm has page 'D'.\n  row 5: no arm has page 'E'." in said
    Path("more.csv").write_text("page\nD\n")
    lab("add c.db more.csv")
    for _ in range(2):
        give(text, "--skip-unmatched")
    assert counted() == "A1 B3 D2"


def test_a_column_of_the_arms_that_changes_can_be_ignored(lab):
    Path("arms.csv").write_text("page,dose\nA,0.5\nB,0.7\nA,0.9\nC,0.7\n")
    lab("init c.db arms.csv --epsilon 1")
    Path("in.csv").write_text("page,dose,reward\nB,0.1,4\n")
    assert "--ignore" in lab.refuses("observe c.db in.csv")
    lab("observe c.db in.csv --ignore dose")
    assert counted() == "B4"
    Path("in.csv").write_text("page,dose,reward\nA,0.1,4\n")
    assert "2 arms have" in lab.refuses(
        "observe c.db in.csv --ignore dose --skip-unmatched"
    )


def test_a_growing_log_of_cases(lab):
    Path("arms.csv").write_text("page\nA\nB\n")
    Path("cases.csv").write_text("doc_id\nx\ny\nz\n")
    lab("init c.db arms.csv --epsilon 0.1 --cases cases.csv")
    Path("in.csv").write_text("page,doc_id,reward\nA,x,1\nB,x,1\nA,w,0\n")
    assert "no case has" in lab("observe c.db in.csv --skip-unmatched").stdout
    Path("in.csv").write_text("page,doc_id,reward\nA,x,1\nB,x,1\nA,y,1\n")
    assert "might repeat" in lab.refuses("observe c.db in.csv")
    lab("observe c.db in.csv --id page --id doc_id")
    assert counted() == "A1 B1 A1"


@pytest.mark.slow
def test_any_windows_of_a_log_store_each_row_once(give):
    rng = np.random.default_rng(0)
    log = [(rng.choice(list("ABC")), rng.integers(2)) for _ in range(30)]
    seen = {}
    for _ in range(8):
        window = rng.choice(len(log), rng.integers(1, 12), replace=False)
        give(
            " ".join(
                ["id,page,reward", *(f"{i},{log[i][0]},{log[i][1]}" for i in window)]
            )
        )
        seen |= {i: f"{log[i][0]}{log[i][1]}" for i in window}
        assert counted() == " ".join(seen.values())


def test_a_failure_between_the_rows_and_their_ids_stores_neither(give, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ImportLog, "append", lambda *_: 1 / 0)
        give("id,page,reward 1,A,1", refused=True)
    assert "Added 1 " in give("id,page,reward 1,A,1")


def test_importers_that_both_saw_a_file_as_new_store_it_once(give):
    Path("in.csv").write_text("page,reward\nA,1\nB,0\n")
    campaigns = [Campaign.open("c.db") for _ in range(2)]
    files = [read_observations(each, "in.csv", Form()) for each in campaigns]
    assert [len(each.new) for each in map(observing.preview, campaigns, files)] == [
        2,
        2,
    ]
    assert counted() == ""
    with ThreadPoolExecutor(2) as pool:
        intakes = list(pool.map(observing.observe, campaigns, files))
    assert sorted(len(each.new) for each in intakes) == [0, 2]
    assert counted() == "A1 B0"
