import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import skpure
from skpure import ActionElimination, Campaign
from skpure._workflow.methods import METHODS
from skpure.cli import main


def status(lab):
    return json.loads(lab("status c.db --json").stdout, parse_constant=pytest.fail)


def test_init_says_what_it_decided_and_passes_the_options(lab):
    said = lab(
        "init c.db arms.csv --epsilon 2 --reward-range -10 -1 --minimize --budget 50 "
        "--seed 3 --delta 0.1 --noise 0.5 --method certified --C 4 --kernel rbf "
        "--set audit=False --categorical LOADING"
    ).stdout
    kinds = [line.split()[:2] for line in said.splitlines()[1:-1]]
    assert said.endswith("The first arm is row 2: 00120 / XPhos / None / 0.5\n")
    assert dict(kinds) == {"id": "label"} | dict.fromkeys(
        ["ligand", "base", "loading"], "categorical"
    )
    with Campaign.open("c.db") as campaign:
        parameters = campaign.identifier.get_params()
        assert campaign.arm_table([0]).to_numpy().tolist() == [
            ["00120", "XPhos", "None", "0.5"]
        ]
    assert tuple(parameters["reward_range"]) == (-10, -1)
    expected = {"epsilon": 2, "greater_is_better": False, "max_pulls": 50, "C": 4}
    expected |= {"random_state": 3, "delta": 0.1, "noise": 0.5, "audit": False}
    assert expected.items() <= parameters.items()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--epsilon 0", "epsilon"),
        ("--epsilon 1 --reward-range 5 1", "low < high"),
        ("--epsilon 1 --C 3", "--method bayesian takes no --C"),
        ("--epsilon 1 --numeric ligand", "row 2: ligand is 'XPhos', not a number"),
        ("--epsilon 1 --text colour", "no column 'colour'"),
        ("--epsilon 1 --text id --label ID", "cannot be text and label"),
        ("--epsilon 1 --set colour=1", "colour"),
        ("--epsilon 1 --encoding klingon", "no encoding"),
    ],
)
def test_a_refused_init_leaves_no_file(lab, options, message):
    assert message in lab.refuses(f"init c.db arms.csv {options}")
    assert [path.name for path in Path().iterdir()] == ["arms.csv"]


def test_init_points_out_repeated_rows_and_a_missing_noise(lab):
    Path("arms.csv").write_text("a,b\nx,1\ny,2\nx,1\n")
    said = lab("init c.db arms.csv --epsilon 1 --method certified").stderr
    assert "Row 4 repeats an earlier row (1 repeat in all)" in said
    assert "will not be certified" in said


def test_a_note_under_two_columns_is_no_arm(lab):
    arms = "ligand,base\nA,x\nA,y\nB,x\nB,y\n"
    Path("arms.csv").write_text(arms + "Exported on Monday\n")
    assert "row 6: 'Exported on" in lab.refuses("init c.db arms.csv --epsilon 1")
    Path("arms.csv").write_text(arms + "B,\n")
    assert "5 arms" in lab("init c.db arms.csv --epsilon 1").stdout


def test_json_lines_are_a_table_of_arms_cases_and_results(lab):
    def save(name, records):
        Path(name).write_text("".join(json.dumps(each) + "\n" for each in records))

    arms = [{"model": {"name": name, "top_k": k}} for name in "ab" for k in (1, 40)]
    save("arms.jsonl", [*arms, {"model": {"name": "plain"}}])
    save("cases.jsonl", [{"doc_id": i, "doc": {"q": f"Is {i} odd?"}} for i in range(3)])
    said = lab("init c.db arms.jsonl --cases cases.jsonl --epsilon 0.1").stdout
    assert (
        "The first arm is row 1: a / 1\n3 cases, with the columns doc_id, doc.q" in said
    )
    save("log.jsonl", [arms[1] | {"doc_id": i, "acc": i == 1} for i in range(3)])
    lab("observe c.db log.jsonl --reward-column acc")
    assert [
        (r["model.top_k"], float(r["reward"])) for r in lab.table("pulls c.db")
    ] == [
        ("40", 0),
        ("40", 1),
        ("40", 0),
    ]


def test_lists_with_no_header_are_read_whole(lab):
    Path("a.txt").write_text("red\ngreen\nblue\n")
    command = "init c.db a.txt --cases a.txt --epsilon 1"
    assert "Give --header-row 0 if" in lab.refuses(command)
    assert "Give --cases-header-row 0 if" in lab.refuses(f"{command} --header-row 0")
    said = lab(f"{command} --header-row 0 --cases-header-row 0").stdout
    assert "3 arms" in said
    assert "3 cases" in said


def test_a_date_matches_after_a_spreadsheet_has_respelt_it(lab):
    days = ["2024-02-01", "2024-03-15", "2024-03-15 10:30:00"]
    Path("arms.csv").write_text("\n".join(["made", *days]))
    lab("init c.db arms.csv --epsilon 1")
    Path("in.csv").write_text(
        "made,reward\n01.02.2024,1\n3/15/24,2\n15/03/2024 10:30,3"
    )
    lab("observe c.db in.csv")
    assert [row["made"] for row in lab.table("pulls c.db")] == days


def test_the_methods_are_all_the_identifiers():
    identifiers = {n for n in skpure.__all__ if hasattr(getattr(skpure, n), "start")}
    assert set(METHODS.values()) == identifiers


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_a_plate(lab, method):
    if method == "neural":
        pytest.importorskip("skorch")
    lab(f"init c.db arms.csv --epsilon 0.3 --noise 1 --seed 0 --method {method}")
    assert status(lab)["guarantee"]["kind"] == "none"
    rows = lab.table("ask c.db -n 4")
    lab.save("plate.csv", [row | {"reward": row["loading"]} for row in rows])
    lab("tell c.db plate.csv")
    assert status(lab)["n_pulls"] == len(rows) > 0
    assert f"The {method} method" in " ".join(lab("status c.db").stdout.split())


@pytest.mark.parametrize("minimize", [False, True])
def test_plate_by_plate_to_the_best_arm(lab, minimize):
    lab("init c.db arms.csv --epsilon 2 --seed 0" + " --minimize" * minimize)
    rng = np.random.default_rng(0)
    for number in range(20):
        if not (rows := lab.table("ask c.db -n 24")):
            break
        for row in rows:
            row["day"] = number % 2
            row["reward"] = 10 * int(row["id"][-1]) + 5 * row["day"] + rng.normal()
        lab.save("plate.csv", rows)
        lab("tell c.db plate.csv --block DAY")
    facts = status(lab)
    assert (facts["best_arm"], facts["done"]) == (0 if minimize else 5, True)
    assert (facts["n_pulls"], facts["n_pending"]) == (24 * number, 0)
    assert facts["guarantee"]["kind"] == "estimated"
    leader = facts["leaders"][0]
    assert leader["lower"] < leader["mean"] < leader["upper"]
    assert f"Best arm: {leader['columns']['id']} / " in lab("status c.db").stdout
    assert lab.table("pulls c.db")[0]["block"] == "0"


def test_a_plate_has_only_the_table_and_can_be_written_again(lab, plate):
    assert list(plate[0]) == ["pull", "id", "ligand", "base", "loading", "reward"]
    assert lab.table("pending c.db") == [row | {"reward": ""} for row in plate]
    assert "6 from earlier still pending" in lab("ask c.db -n 1").stderr


def test_an_empty_table_says_that_it_wrote_no_file(lab):
    lab("init c.db arms.csv --epsilon 5")
    assert "again.csv was not written" in lab("pending c.db -o again.csv").stderr
    assert not Path("again.csv").exists()


def test_names_do_not_become_formulas(lab, plate):
    assert plate[4]["ligand"] == "'=SUM(A1)"
    lab("pending c.db -o plate.xlsx")
    cells = load_workbook("plate.xlsx").active[6][1:5]
    assert [(cell.value, cell.data_type) for cell in cells] == [
        ("00124", "s"),
        ("=SUM(A1)", "s"),
        ("None", "s"),
        (1.25, "n"),
    ]


def as_workbook(table):
    table.assign(reward=table["reward"].astype(float)).to_excel(
        "saved.xlsx", startrow=2
    )
    Path("saved.xlsx").rename("saved")


def as_german(table):
    for name in ("loading", "reward"):
        table[name] = table[name].str.replace(".", ",")
    table["id"] = table["id"].str.lstrip("0")
    table["ligand"] = table["ligand"].str.lstrip("'")
    table.to_csv("saved", sep=";", encoding="cp1252", index=False)


def as_shuffled_unicode_text(table):
    text = (
        table.iloc[::-1, ::-1].rename(columns=str.upper).to_csv(sep="\t", index=False)
    )
    Path("saved").write_text("Plate 1\n\n" + text, encoding="utf-16")


@pytest.mark.parametrize("save", [as_workbook, as_german, as_shuffled_unicode_text])
def test_a_plate_as_people_save_it(lab, plate, save):
    save(pd.DataFrame(plate))
    assert lab("tell c.db saved").stderr == ""
    assert lab.rewards() == {row["pull"]: float(row["reward"]) for row in plate}
    assert "Nothing changed" in lab("tell c.db plate.csv").stdout


def test_blank_rewards_stay_pending(lab, plate):
    lab.save("part.csv", [plate[0], plate[1] | {"reward": ""}])
    lab("tell c.db -", input=Path("part.csv").read_bytes())
    assert (status(lab)["n_pulls"], status(lab)["n_pending"]) == (1, 5)
    assert "Stored 5 new" in lab("tell c.db plate.csv").stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reward": "failed"}, "not a number"),
        ({"reward": "NA"}, "not a number"),
        ({"reward": "#DIV/0!"}, "error #DIV/0!"),
        ({"reward": "2,5"}, "mixes decimal marks"),
        ({"pull": "paaaaaa-3"}, "another campaign"),
        ({"pull": "17"}, "unknown pull id"),
        ({"pull": ""}, "no pull id"),
        ({"ligand": "XPhos"}, "but this pull asked for 'Josiphos é'"),
        ({"loading": "0,50"}, "but this pull asked for '2.5'"),
    ],
)
def test_one_bad_row_refuses_the_plate(lab, plate, change, message):
    plate[2] |= change
    lab.save("plate.csv", plate)
    before = Path("c.db").read_bytes()
    error = lab.refuses("tell c.db plate.csv")
    assert "plate.csv, row 4: " in error
    assert message in error
    assert Path("c.db").read_bytes() == before


def test_ids_sorted_without_their_rows_are_caught(lab, plate):
    pulls = [row["pull"] for row in reversed(plate)]
    lab.save("plate.csv", [r | {"pull": p} for r, p in zip(plate, pulls, strict=True)])
    assert "sorted without the rest" in lab.refuses("tell c.db plate.csv")


def test_a_decimal_comma_that_splits_its_row_is_caught(lab, plate):
    text = Path("plate.csv").read_bytes()
    Path("plate.csv").write_bytes(text.replace(b"12.5", b"12,5"))
    assert "Row 2 has '5' in column 7" in lab.refuses("tell c.db plate.csv")


def write_plate(plate, header, ends):
    rows = (f"{row['pull']},{end}" for row, end in zip(plate, ends, strict=False))
    Path("typed.csv").write_text("\n".join([f"pull,{header}", *rows]))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["tell", "correct"])
@pytest.mark.parametrize(
    ("header", "ends"),
    [
        ("reward,note", ["3,", "12,5", "7.5,cloudy"]),
        ("reward,note", ["3", "12,5"]),
        ("reward,note", ["3,", "12,5,"]),
        ("reward,day,note", ["3.5,1,", "12,5,1,"]),
        ("reward,", [",", "12,5"]),
        ("mass,reward", ["3,1", "12,5,"]),
    ],
)
def test_a_decimal_comma_that_spills_into_a_blank_is_caught(
    lab, plate, command, header, ends
):
    write_plate(plate, header, ends)
    said = lab.refuses(f"{command} c.db typed.csv")
    assert "row 3" in said.lower()
    assert "could be two cells or one number" in said
    assert lab.rewards() == {}
    lab(f"{command} c.db typed.csv --decimal .")


def test_a_spill_in_every_row_is_pointed_out(lab, plate):
    write_plate(plate, "reward,note", ["12,5", "3,25"])
    assert "write 12.5" in lab("tell c.db typed.csv").stderr


@pytest.mark.parametrize(
    ("header", "ends", "options"),
    [
        ("reward,day", ["12,5", "3.5,6", "4,"], ""),
        ("reward,day", ["12,5", "3,6"], "--block DAY"),
        ("reward,note", ["12,5", "3,"], "--decimal ."),
        ("reward,dose", ["12,5", "3,"], ""),
    ],
)
def test_whole_numbers_beside_the_reward_are_no_spill(lab, header, ends, options):
    Path("arms.csv").write_text("name,dose\na,5\nb,5\n")
    lab("init c.db arms.csv --epsilon 5")
    plate = lab.table("ask c.db -n 3")
    write_plate(plate, header, ends)
    assert lab(f"tell c.db typed.csv {options}").stderr == ""
    assert lab.rewards()[plate[0]["pull"]] == 12


def test_a_plate_with_no_rewards_is_pointed_out(lab, plate):
    lab.save("plate.csv", [row | {"reward": "", "yield": "5"} for row in plate])
    assert "give --reward-column" in lab("tell c.db plate.csv").stderr


def test_missing_blocks_are_pointed_out_and_can_come_later(lab):
    lab("init c.db arms.csv --epsilon 5")
    rows = [row | {"reward": 1, "day": "7"} for row in lab.table("ask c.db -n 4")]
    lab.save("first.csv", rows[:2])
    lab.save("all.csv", rows)
    lab("tell c.db first.csv --block day")
    assert not lab("tell c.db first.csv --block day").stderr
    assert "and these without" in lab("tell c.db all.csv").stderr
    lab("tell c.db all.csv --block day")
    assert [row["block"] for row in lab.table("pulls c.db")] == ["7"] * 4


def test_a_numbered_block_is_the_same_with_a_decimal_zero(lab):
    lab("init c.db arms.csv --epsilon 5")
    rows = zip(lab.table("ask c.db -n 3"), ["1", "1.0", "1.05"], strict=True)
    lab.save("plate.csv", [row | {"reward": 1, "day": day} for row, day in rows])
    lab("tell c.db plate.csv --block day")
    assert [row["block"] for row in lab.table("pulls c.db")] == ["1", "1", "1.05"]


def test_a_merged_reward_is_not_counted_for_each_row(lab, plate):
    lab("pending c.db -o plate.xlsx")
    book = load_workbook("plate.xlsx")
    book.active["F2"] = 12.5
    book.active.merge_cells("F2:F4")
    book.save("plate.xlsx")
    assert "row 3: reward is merged" in lab.refuses("tell c.db plate.xlsx")


def test_a_typed_reward_has_no_row(lab, plate):
    said = lab.refuses("correct c.db", plate[0]["pull"], "abc")
    assert said.startswith("Error: reward is 'abc', not a number.")


def test_status_names_the_epsilon_that_is_sought(lab, plate):
    assert "to within 5." in " ".join(lab("status c.db").stdout.split())


def test_status_says_why_there_are_no_estimates(lab, plate):
    lab.save("plate.csv", plate[:2])
    lab("tell c.db plate.csv")
    assert "until its first round" in " ".join(lab("status c.db").stdout.split())


def test_init_warns_that_elimination_cannot_certify_without_noise(lab):
    said = lab("init c.db arms.csv --epsilon 5 --method action").stderr
    assert "will not be certified" in said


def test_warnings_are_one_line_each(lab, plate):
    plate[0] |= {"reward": "250", "loading": "01-May"}
    lab.save("plate.csv", plate)
    outside, converted, withdrawn = lab("tell c.db plate.csv").stderr.splitlines()
    assert outside == "Warning: plate.csv, row 2: reward is 250, outside -100 to 100."
    assert converted.startswith("Warning: plate.csv, row 2: loading is '01-May'")
    assert withdrawn.startswith("Warning: The guarantee is withdrawn.")


@pytest.mark.parametrize("target", ["c.db", "plate.csv"])
@pytest.mark.parametrize(
    "command",
    [
        "init {} arms.csv --epsilon 1",
        "ask c.db -o {}",
        "pending c.db -o {}",
        "pulls c.db -o {}",
        "report c.db -o {}",
    ],
)
def test_nothing_is_overwritten(lab, plate, command, target):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert target in lab.refuses(command.format(target))
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_no_pulls_are_spent_on_a_file_that_cannot_be_written(lab, plate):
    assert "No such file" in lab.refuses("ask c.db -o nowhere/plate.csv")
    assert status(lab)["n_pending"] == 6


@pytest.mark.parametrize("name", ["arms.csv", "missing.db"])
def test_files_that_are_no_campaign(lab, name):
    assert name in lab.refuses("status", name)


@pytest.mark.parametrize(
    "X", [np.eye(3), pd.DataFrame({"reward": [0.1, np.nan, 1 / 3], "on": [1, 0, 1]})]
)
def test_a_campaign_made_in_python(lab, X):
    table = X if isinstance(X, pd.DataFrame) else None
    Campaign.create("c.db", ActionElimination(noise=1), np.eye(3), table=table).close()
    lab("ask c.db -n 3 -o plate.xlsx")
    pd.read_excel("plate.xlsx").assign(reward=[1, 2, 3]).to_csv("plate.csv")
    assert lab("tell c.db plate.csv").stderr == ""
    assert list(lab.rewards().values()) == [1, 2, 3]
    assert status(lab)["n_arms"] == 3


def test_help_needs_no_heavy_import():
    code = (
        "import runpy, sys\n"
        "try: runpy.run_module('skpure', run_name='__main__')\n"
        "finally: print({'numpy', 'joblib', 'chardet', 'openpyxl'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, "--help"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(f"\n  {name} " in output for name in main.commands)
    assert output.endswith("set()\n")


def test_tell_reports_every_changed_well_and_what_it_did_not_store(lab, plate):
    for row, loading in zip(plate, ["0.51", "220", "7"], strict=False):
        row["loading"] = loading
    lab.save("plate.csv", [row | {"by": "Ann", "empty": ""} for row in plate])
    result = lab("tell c.db plate.csv")
    assert [line.split("'")[1] for line in result.stderr.splitlines()] == [
        "0.51",
        "220",
        "7",
    ]
    assert "Columns not stored: by.\n" in result.stdout


def test_a_reward_that_is_not_in_yet_gets_advice(lab, plate):
    write_plate(plate, "reward", ["1", "PENDING"])
    assert "--read-as PENDING=NUMBER" in lab.refuses("tell c.db typed.csv")


def test_an_absurd_plate_is_refused(lab, plate):
    assert "not in the range" in lab.refuses("ask c.db -n 1000000000")


def test_init_describes_each_column(lab):
    Path("arms.csv").write_text(
        "metal,dose\nCO,1 mM\nCo,10 mM\nNi,100 mM\nNi,NA\nNi,\n"
    )
    result = lab("init c.db arms.csv --epsilon 1")
    assert "both 'CO' and 'Co'; they stay two" in result.stderr
    assert "3 levels\n" in result.stdout
    assert "1 to 100 mM; on a log scale; 1 with no number; 1 blank\n" in result.stdout
