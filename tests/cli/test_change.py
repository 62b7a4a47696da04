import json
import shutil
import sys
from itertools import product
from pathlib import Path

import campaign_crashes
import numpy as np
import pandas as pd
import pytest

from skpure import BayesianIdentifier, Campaign
from skpure._workflow.additions import plain_values

LEVELS = "ligand,base,heat\nA,x,40 °C\nB,y,70 °C\nC,,\n"
MEANS = {"A": 10, "B": 50, "C": 30, "D": 90}


def status(lab):
    return json.loads(lab("status c.db --json").stdout)


def words(result):
    return " ".join(result.output.split())


def arms():
    return list(Campaign.open("c.db").arm_table().itertuples(index=False, name=None))


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def finish(lab):
    """Measure until the campaign is done. Base y is worth 8, and the heat 4."""
    rng = np.random.default_rng(0)
    while rows := lab.table("ask c.db -n 96"):
        for row in rows:
            mean = MEANS[row["ligand"]] + 8 * (row["base"] == "y")
            row["reward"] = rng.normal(mean + 4 * ("70" in row["heat"]), 0.5)
        lab.save("plate.csv", rows)
        result = lab("tell c.db plate.csv")
    return result


@pytest.fixture
def start(lab):
    write("levels.csv", LEVELS)
    return lambda options="": lab(
        f"init c.db levels.csv --levels --epsilon 2 --noise 0.5 --seed 0 {options}"
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", ["bayesian", "certified"])
def test_each_change_reopens_a_campaign_that_says_how_to_go_on(lab, start, method):
    start(f"--method {method}")
    for result in (finish(lab), lab("ask c.db"), lab("status c.db")):
        assert 'The campaign is done. To go on, "skpure set"' in words(result)
    assert status(lab)["best_name"] == "B / y / 70 °C"

    rewards = lab.rewards()
    write("new.csv", "ligand\nD\n")
    assert "campaign goes on" in words(lab("add c.db new.csv --levels"))
    assert lab.rewards() == rewards
    finish(lab)
    assert status(lab)["best_name"] == "D / y / 70 °C"

    best = [r["pull"] for r in lab.table("pulls c.db") if r["ligand"] == "D"]
    assert "campaign goes on" in words(lab("void c.db", *best))
    assert lab.rewards().keys().isdisjoint(best)
    finish(lab)

    assert "campaign goes on" in words(lab("set c.db --epsilon 0.1 --threshold 98"))
    finish(lab)
    facts = status(lab)
    assert {arms()[arm][:2] for arm in facts["selected"]} == {("D", "y")}
    assert facts["guarantee"]["met"]
    assert rewards.items() <= lab.rewards().items()


def test_a_spent_budget_says_how_to_go_on(lab, start):
    start("--budget 4")
    assert 'spent its budget. To go on, "skpure set" a larger --budget.' in words(
        finish(lab)
    )
    assert "campaign goes on" in words(lab("set c.db --unset budget"))


def test_the_grown_list_of_levels_gives_the_grown_table(lab, start):
    start()
    before = arms()
    write("levels.csv", LEVELS.replace("C,,", "C,z,100°C\nD,,").replace("40", "40.0"))
    said = lab("add c.db levels.csv --levels").stdout
    assert "Added 24 arms, which makes 36; it had 7 levels already" in said
    assert arms()[:12] == before
    heats = ["40 °C", "70 °C", "100°C"]
    assert sorted(arms()) == sorted(product("ABCD", "xyz", heats))
    assert "Nothing changed" in lab("add c.db levels.csv --levels").stdout


def test_a_new_level_goes_only_with_settings_that_are_in_use(lab):
    write("arms.csv", "id,ligand,base,heat\nr1,A,x,1\nr2,A,y,2\nr3,B,x,1\nr4,B,z,2\n")
    lab("init c.db arms.csv --epsilon 1")
    lab("exclude c.db base=z")
    write("new.csv", "LIGAND\nD\n")
    lab("add c.db new.csv --levels")
    assert arms()[4:] == [("", "D", "x", "1"), ("", "D", "y", "2")]
    assert "Each base has its own heat" in lab.refuses(
        "add c.db - --levels", input="base\nw\n"
    )


def test_rows_are_added_once_and_as_they_were_written(lab, plate):
    rows = "2,50;None;Josiphos é;ok\n7,5;NA;xphos;\n7,5;NA;xphos;\n"
    write("new.csv", "New ones\n\nLoading;base;ligand;note\n" + rows)
    before = Path("c.db").read_bytes()
    refusal = lab.refuses("add c.db new.csv")
    assert "row 5: ligand is 'xphos', which looks like 'XPhos'" in refusal
    assert Path("c.db").read_bytes() == before
    result = lab("add c.db new.csv --keep-spelling")
    assert arms()[6:] == [("", "xphos", "NA", "7.5")]
    assert "it had 2 rows already" in result.stdout
    assert "New in ligand: xphos\nColumns not stored: note." in result.stdout
    assert "Stored 6 new" in lab("tell c.db plate.csv").stdout


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("ligand\nD\n", "", "lacks the columns base, heat. If the file lists new"),
        (LEVELS, "", "row 4: base is blank"),
        ("ligand,base,heat\n", "", "no arms"),
        ("ligand,base,heat\nD,x,hot\n", "", "row 2: heat is 'hot', not a number"),
        ("ligand,base,heat\nD,x,313 K\n", "", "heat in K, and the campaign in °C"),
        ("ligand,base,heat\nD,x,40\n", "", "heat in no unit, and the campaign in °C"),
        ("solvent\nTHF\n", "--levels", "factors are ligand, base, heat"),
        (
            "ligand,base\n" + "".join(f"L{i},b{i}\n" for i in range(997)),
            "--levels",
            "1,998,000 combinations",
        ),
    ],
)
def test_a_refused_add_changes_nothing(lab, start, text, options, message):
    start()
    write("new.csv", text)
    before = Path("c.db").read_bytes()
    assert message in lab.refuses(f"add c.db new.csv {options}")
    assert Path("c.db").read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        ("id,lot\n001,007\n002,B\n", "id,lot\n1,7\n2,B\n3,C\n", [("3", "C")]),
        ("name,lig\nx,A\ny,B\n", "name,lig\nrenamed,A\nz,C\nw,C\n", [("z", "C")]),
        ("id,lig\n001,A\n002,A\n003,B\n", "id,lig\n1,A\n2,A\n4,A\n", [("4", "A")]),
        ("dose\n1\n2\n", "dose\n0.5\n0.50\n2.0\n", [("0.5",)]),
        ("hot,n\nTrue,1\nFalse,2\n", "hot,n\nTRUE,1\nTRUE,2\n", [("True", "2")]),
        (
            "day\n2024-01-01\n2024-01-09\n",
            "day\n2024-01-09\n2024-03-01\n",
            [("2024-03-01",)],
        ),
    ],
)
def test_only_what_tells_arms_apart_makes_a_row_new(lab, old, new, added):
    write("arms.csv", old)
    write("new.csv", new)
    lab("init c.db arms.csv --epsilon 1")
    before = arms()
    lab("add c.db new.csv")
    assert arms() == before + added


@pytest.mark.parametrize("options", ["", "--levels"])
@pytest.mark.parametrize(
    "levels", ["xphos", "X-Phos", "X Phos.", "BINAP\nBinap", "3.10"]
)
def test_a_level_that_may_be_misspelt_is_refused(lab, levels, options):
    write("arms.csv", "ligand\nXPhos\nSPhos\n3.1\n")
    lab("init c.db arms.csv --epsilon 1 --categorical ligand")
    write("new.csv", f"ligand\n{levels}\n")
    assert "give --keep-spelling" in lab.refuses(f"add c.db new.csv {options}")
    assert len(arms()) == 3


def test_features_that_were_not_made_from_the_table_must_be_supplied(lab):
    table = pd.DataFrame({"mass": [1.0, 2, 4], "cost": [3.0, 1, 2]})
    Campaign.create("c.db", BayesianIdentifier(), np.eye(3)[:, :2], table=table).close()
    assert "must be supplied" in lab.refuses("add c.db -", input="mass,cost\n5,6\n")


def test_a_baseline_needs_the_threshold_to_be_given_again(lab, start):
    start("--threshold 20")
    baseline = "--baseline ligand=A,base=x,heat=40"
    assert "Give --threshold again" in lab.refuses(f"set c.db {baseline}")
    lab(f"set c.db {baseline} --threshold 20")
    assert "Give --threshold again" in lab.refuses("set c.db --unset baseline")
    lab("set c.db --unset baseline --n-best 2")


def test_c_can_be_set_and_unset(lab, start):
    start("--method certified --C 50")
    assert "--C was 50, and is now 90." in lab("set c.db --C 90").stdout
    assert "--C was 90, and is now not set." in lab("set c.db --unset C").stdout


def test_earlier_numbers_are_encoded_as_they_were_read():
    cells = pd.DataFrame({"dose": ["0,5 g", "1,250 g", "1.200,5 g", "2.125 g", "NA"]})
    values = plain_values(cells, {"dose": "numeric"})["dose"]
    assert values.tolist() == ["0.5", "1.250", "1200.5", "2.125", "NA"]


@pytest.mark.parametrize("first", [["a", "b"], [1, 2]])
def test_add_to_a_campaign_made_in_python(lab, first):
    X = pd.DataFrame({"kind": first * 2, "dose": [0.5, 0.5, 1.5, 1.5]})
    Campaign.create("c.db", BayesianIdentifier(), X).close()
    lab("add c.db - --levels", input="dose\n1.50\n2.5\n")
    assert arms()[4:] == [(first[0], 2.5), (first[1], 2.5)]


def test_add_to_numbers_that_have_names(lab):
    X = pd.DataFrame({"dose": [1.0, 2]}, pd.Index(["low", "high"], name="name"))
    Campaign.create("c.db", BayesianIdentifier(), X).close()
    lab("add c.db -", input="name,dose\nhigh,2\ntop,5\n")
    assert arms()[2:] == [("top", 5)]


def test_a_file_of_format_1_takes_every_change(lab):
    shutil.copy(Path(__file__).with_name("version_1") / "screen.db", "c.db")
    rewards = lab.rewards()
    lab("add c.db - --levels", input="ligand\nD\n")
    lab("add c.db - --levels", input="base\nz\n")
    lab("set c.db --epsilon 1 --baseline ligand=A,base=x,heat=40")
    lab("void c.db", rewards.popitem()[0])
    assert lab.rewards() == rewards
    finish(lab)
    assert status(lab)["best_name"] == "D / y / 70"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_change_that_is_killed_has_happened_whole_or_not_at_all(tmp_path):
    start, commands = campaign_crashes.changes(tmp_path, "bayesian")
    for command in commands:
        rng = np.random.default_rng(0)
        counts = campaign_crashes.crash_command(start, command, 2, rng)
        assert (counts["half_done"], counts["retry_differs"]) == (0, 0)


def test_void(lab, plate):
    first, second = plate[0]["pull"], plate[1]["pull"]
    lab.save("part.csv", plate[:1])
    lab("tell c.db part.csv")
    assert "use cancel" in lab.refuses("void c.db", first, second)
    assert "unknown pull id" in lab.refuses("void c.db A1")
    assert f"{first}: 12.5 of 00120" in lab("void c.db", first.upper(), first).stdout
    assert "Nothing changed" in lab("void c.db", first).stdout
    lab("tell c.db plate.csv")
    assert first not in lab.rewards()


def test_set_says_what_it_changed(lab, start):
    start("--threshold 20 --reward-range 0 50")
    said = lab("set c.db --n-best 2 --reward-range 0 100 --epsilon 2 --unset noise")
    assert said.stdout.splitlines()[:-1] == [
        "--reward-range was 0 50, and is now 0 100.",
        "--n-best was 1, and is now 2.",
        "--noise was 0.5, and is now not set.",
        "--threshold was 20, and is now not set.",
    ]
    assert "Nothing changed" in lab("set c.db --reward-range 0 100").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give something to change"),
        ("--epsilon 0 --noise 3", "epsilon"),
        ("--n-best 2 --threshold 3", "different questions"),
        ("--noise 1 --unset noise", "either --noise or --unset noise"),
        ("--baseline arm=0", "both the baseline and excluded"),
        ("--baseline ligand=B", "Give --baseline for base, heat too"),
    ],
)
def test_a_refused_set_changes_nothing(lab, start, options, message):
    start()
    lab("exclude c.db --arm 0")
    before = Path("c.db").read_bytes()
    assert message in lab.refuses(f"set c.db {options}")
    assert Path("c.db").read_bytes() == before


def test_only_some_methods_take_another_question(lab, plate):
    assert "takes no --n-best" in lab.refuses("set c.db --n-best 2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ("--n-best 2", "Selected: the best 2 arms B / y / 70 °C B / y / 40 °C Est"),
        ("--threshold 60", "Selected: 1 arm with a mean yield above 60 B / y / 70"),
        ("--threshold 90", "Selected: no arm seems to have a mean yield above 90."),
        ("--threshold 12 --minimize", "1 arm with a mean yield below 12 A / x / 40"),
        (
            "--threshold 2 --baseline ligand=B,base=y --baseline heat=40",
            "above the baseline's B / y / 70",
        ),
    ],
)
def test_status_follows_the_question(lab, start, options, answer):
    start(f"--reward-name yield {options}")
    assert "Selected: none yet" in lab("status c.db").stdout
    finish(lab)
    assert answer in words(lab("status c.db"))


def test_status_forecasts_a_batch_of_the_last_size(lab, start):
    start("--noise 30")
    rng = np.random.default_rng(0)
    assert "The next" not in words(lab("status c.db"))
    for size in (30, 18):
        rows = lab.table(f"ask c.db -n {size}")
        lab.save("plate.csv", [row | {"reward": rng.normal(0, 30)} for row in rows])
        lab("tell c.db plate.csv")
    epsilon = Campaign.open("c.db").identifier.forecast(18)["epsilon"].item()
    forecast = words(lab("status c.db")).partition("The next 18 ")[2]
    assert f" {epsilon:.2g}. The goal is 2. " in forecast


@pytest.mark.parametrize(("options", "lift"), [("", 32), ("--minimize", -20)])
def test_status_gives_the_lift_over_the_baseline(lab, start, options, lift):
    said = start(f"--baseline ligand=C,base=x,heat=40 {options}").stdout
    assert "The baseline is: C / x / 40 °C" in said
    finish(lab)
    facts = status(lab)
    assert facts["baseline"]["name"] == "C / x / 40 °C"
    assert (found := facts["leaders"][0]["lift"]) == pytest.approx(lift, abs=1.5)
    assert f"baseline, C / x / 40 °C, is {found:+.1f} (" in words(lab("status c.db"))
