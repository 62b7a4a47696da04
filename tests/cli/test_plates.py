from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from openpyxl import Workbook

from skpure import Campaign
from skpure._workflow.plates import typed_plate
from skpure._workflow.telling import tell
from skpure._workflow.texts import UnknownTexts, parse_meanings

LEVELS = "ligand,base,heat\nA,x,40\nB,y,70\nC,z,100\nD,,\nE,,\n"
SHAPES = {24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24)}


@pytest.fixture
def start(lab):
    Path("levels.csv").write_text(LEVELS)
    return lambda options="": lab(
        f"init c.db levels.csv --levels --epsilon 1 --seed 0 {options}"
    )


@pytest.fixture
def wells(lab, start):
    """The pull in each well of plate.csv, which has 24."""
    start("--reward-range 0 100")
    lab.save("plate.csv", rows := lab.table("ask c.db --plate 24"))
    return {row["well"]: row["pull"] for row in rows}


def reading(well):
    return 10 * "ABCDEFGHIJKLMNOP".index(well[0]) + int(well[1:]) + 0.5


def grid(n_rows=4, n_columns=6):
    numbers = range(1, n_columns + 1)
    letters = "ABCDEFGHIJKLMNOP"[:n_rows]
    rows = [[row, *(reading(f"{row}{n}") for n in numbers)] for row in letters]
    return [["", *numbers], *rows]


def as_text(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def save_workbook(name, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
    book.save(name)


@pytest.mark.slow
@pytest.mark.parametrize("size", SHAPES)
def test_a_plate_is_filled_row_by_row_and_read_back(lab, start, size):
    start()
    lab(f"ask c.db --plate {size} -o plate.xlsx")
    rows, (n_rows, n_columns) = lab.table("pending c.db"), SHAPES[size]
    assert list(rows[0]) == ["pull", "well", "ligand", "base", "heat", "reward"]
    assert [row["well"] for row in rows] == [
        f"{letter}{n + 1}"
        for letter in "ABCDEFGHIJKLMNOP"[:n_rows]
        for n in range(n_columns)
    ]
    Path("grid.csv").write_text(as_text(grid(n_rows, n_columns)))
    assert not lab("tell c.db plate.xlsx --grid grid.csv").stderr
    assert lab.rewards() == {row["pull"]: reading(row["well"]) for row in rows}


def test_pulls_keep_their_wells_when_they_are_written_again(lab, wells):
    lab("cancel c.db", wells.pop("A2"))
    lab("ask c.db -n 1")
    for command in ("pending", "pulls"):
        *rows, last = lab.table(f"{command} c.db")
        assert wells.items() <= {(row["well"], row["pull"]) for row in rows}
        assert last["well"] == ""


def test_a_column_of_the_arms_may_be_called_well(lab):
    Path("arms.csv").write_text("Well,dose\nB2,1\nC3,2\n")
    lab("init c.db arms.csv --epsilon 1")
    lab.save("plate.csv", rows := lab.table("ask c.db --plate 24"))
    assert list(rows[0]) == ["pull", "well", "Well (arm)", "dose", "reward"]
    Path("grid.csv").write_text(as_text(grid()))
    assert not lab("tell c.db plate.csv --grid grid.csv").stderr
    assert lab.rewards() == {row["pull"]: reading(row["well"]) for row in rows}


FORMS = {
    "decimal commas": as_text(grid(), ";").replace(".", ","),
    "percent": as_text(grid()).replace(".5", ".5%"),
}


@pytest.mark.parametrize("form", [*FORMS, "workbook"])
def test_a_grid_as_readers_save_it(lab, wells, form):
    if form == "workbook":
        rows = [["Plate", 1], [], *(["", *row] for row in grid()), [], ["End"]]
        save_workbook("grid", Protocol=[["A", 1, 2]] * 5, Result=rows)
    else:
        Path("grid").write_text(FORMS[form])
    assert not lab("tell c.db plate.csv --grid grid").stderr
    assert lab.rewards() == {pull: reading(well) for well, pull in wells.items()}


def test_one_of_several_grids_can_be_chosen(lab, wells):
    zeros = [grid()[0], *([row[0], *[0] * 6] for row in grid()[1:])]
    save_workbook("grid.xlsx", Raw=zeros, Net=[*zeros, ["Less blank"], *grid()])
    said = lab.refuses("tell c.db plate.csv --grid grid.xlsx")
    assert '--read Raw (A1 is 0) or --read "Net #2" (A1 is 0) or' in said
    assert '--read "Less blank" (A1 is 1.5).' in said
    lab("tell c.db plate.csv --grid grid.xlsx --sheet net --header-row 1")
    assert set(lab.rewards().values()) == {0}
    lab("correct c.db plate.csv --grid grid.xlsx --read", "less blank")
    assert lab.rewards() == {pull: reading(well) for well, pull in wells.items()}


@pytest.mark.slow
@pytest.mark.parametrize("method", ["bayesian", "certified --noise 40"])
def test_a_corrected_grid_replaces_the_whole_of_the_wrong_one(lab, start, method):
    start(f"--method {method}")
    lab.save("plate.csv", rows := lab.table("ask c.db --plate 24"))
    wrong = as_text(grid()).replace(".5", ".25").replace(",2.25", ",")
    Path("wrong.csv").write_text(wrong)
    Path("right.csv").write_text(as_text(grid()).replace("36.5", ""))
    lab("tell c.db plate.csv --grid wrong.csv")
    assert "24 rewards" in lab("correct c.db plate.csv --grid right.csv").stdout
    assert lab.rewards() == {row["pull"]: reading(row["well"]) for row in rows[:-1]}
    Path("right.csv").write_text(as_text(grid()))
    assert "Stored 1 new" in lab("tell c.db plate.csv --grid right.csv").stdout


def test_a_plate_that_is_partly_filled_and_partly_read(lab, start):
    start()
    lab.save("plate.csv", rows := lab.table("ask c.db --plate 96 -n 5"))
    Path("grid.csv").write_text(as_text(grid(8, 12)).replace(",2.5,", ",,"))
    result = lab("tell c.db plate.csv --grid grid.csv")
    assert "numbers in 91 wells that the plate's table does not list" in result.stderr
    assert [row["pull"] for row in lab.table("pending c.db")] == [rows[1]["pull"]]


def test_the_last_plates_grid_is_refused_unless_one_insists(lab, wells):
    Path("grid.csv").write_text(as_text(grid()))
    lab("ask c.db --plate 24 -o next.csv")
    for _ in range(2):
        assert not lab("tell c.db plate.csv --grid grid.csv").stderr
    lab("correct c.db", wells["A1"], 3)
    said = lab.refuses("tell c.db next.csv --grid grid.csv")
    assert "readings of plate 1" in said
    assert "--again" in said
    assert "24 new" in lab("tell c.db next.csv --grid grid.csv --again").stdout
    assert "Nothing changed" in lab("tell c.db next.csv --grid grid.csv").stdout


def test_plates_of_few_values_may_agree(lab, wells):
    Path("grid.csv").write_text(as_text([[0, 1, 1, 0, 0, 1]] * 4))
    lab("ask c.db --plate 24 -o next.csv")
    for name in ("plate", "next"):
        assert "24 new" in lab(f"tell c.db {name}.csv --grid grid.csv").stdout


def test_a_layout_of_ones_own(lab, wells):
    rows = [{"pull": wells["A1"], "Well": "h12"}, {"pull": wells["A2"], "Well": "B03"}]
    lab.save("own.csv", rows)
    Path("grid.csv").write_text(as_text(grid()))
    assert "H12 is off the plate" in lab.refuses("tell c.db own.csv --grid grid.csv")
    Path("grid.csv").write_text(as_text(grid(8, 12)))
    said = lab("tell c.db own.csv --grid grid.csv").stderr
    assert "row 2: this pull was laid out in A1, and is read from H12" in said
    assert list(lab.rewards().values()) == [82.5, 13.5]
    first, second = Campaign.open("c.db").plates
    assert (first.wells[0].status, second.wells[95].pull) == ("empty", wells["A1"])
    blocks = [row["block"][:7] for row in lab.table("pulls c.db")[:3]]
    assert blocks == ["plate 2", "plate 2", "plate 1"]


def test_wells_that_were_swapped_by_hand_are_stored(lab, wells):
    def give(first, second, run):
        rows = [
            {"pull": wells["A1"], "well": first},
            {"pull": wells["A2"], "well": second},
        ]
        lab.save("own.csv", [row | {"reward": 5} for row in rows])
        return run("tell c.db own.csv")

    assert "E1 is off the plate" in give("A2", "E1", lab.refuses)
    assert f"A3 holds {wells['A3']}" in give("A2", "A3", lab.refuses)
    assert "new wells of 2 pulls" in give("A2", "A1", lab).stdout
    assert [row["well"] for row in lab.table("pulls c.db")[:3]] == ["A2", "A1", "A3"]


def test_reserved_wells_are_remembered_and_their_readings_count_for_no_arm(lab, start):
    start()
    lab("ask c.db --plate 24 --reserve A1:D1 --reserve d6 -o plate.csv")
    Path("grid.csv").write_text(as_text(grid()).replace("36.5", "OVER"))
    told = lab("tell c.db plate.csv --grid grid.csv")
    assert (told.stderr, len(lab.rewards())) == ("", 19)
    (plate,) = Campaign.open("c.db").plates
    kept = {w.name: w.text or w.reading for w in plate.wells if w.status == "reserved"}
    assert kept == {"A1": 1.5, "B1": 11.5, "C1": 21.5, "D1": 31.5, "D6": "OVER"}
    assert not kept.keys() & {row["well"] for row in lab.table("ask c.db --plate 24")}
    assert len(lab.table("ask c.db --plate 24 --reserve none")) == 24


def test_every_text_is_listed_and_its_meaning_remembered(lab, wells):
    text = as_text(grid()).replace("12.5", "<LOD").replace("13.5", "< lod")
    Path("grid.csv").write_text(text.replace("24.5", ">99").replace("36.5", "MISSED"))
    said = lab.refuses("tell c.db plate.csv --grid grid.csv")
    assert all(part in said for part in ("B2", "<LOD", ">99", "MISSED", "--read-as"))
    assert "blank" not in said
    lab("cancel c.db", wells["D6"])
    lab("tell c.db plate.csv --grid grid.csv --read-as <LOD=0,5 --read-as >99=100")
    Path("old.csv").write_text("ligand,base,heat,reward\nA,x,40,>99\n")
    lab("observe c.db old.csv")
    lab("correct c.db", wells["A1"], "<LOD")
    lab("correct c.db", wells["B3"], 2)
    texts = [(r["reward_text"], r["reward"]) for r in lab.table("pulls c.db")]
    kept = [(text, float(reward)) for text, reward in texts if text]
    assert kept == [("<LOD", 0.5), ("<LOD", 0.5), (">99", 100), (">99", 100)]
    said = lab("correct c.db", wells["A2"], "<LOD", "--read-as", "<LOD=0").stderr
    assert "still counts as 0.5" in said


@pytest.mark.parametrize("given", ["<LOD", "<LOD=", "=3", "<LOD=low", "5=3", "x=1,234"])
def test_a_meaning_is_a_text_and_one_number(given):
    with pytest.raises(ValueError, match="read_as"):
        parse_meanings([given])


def test_a_page_can_preview_typed_wells_before_it_stores_them(lab, wells):
    campaign = Campaign.open("c.db")
    with pytest.raises(UnknownTexts) as raised:
        typed_plate(campaign, 1, {"A1": "low", "B2": "7", "C3": "high"})
    assert raised.value.texts == ["low", "high"]
    filled = typed_plate(campaign, 1, {"A1": "low", "B2": "7"}, read_as={"Low": 0})
    assert (filled.by_well(), lab.rewards()) == ({"A1": (0, "low"), "B2": (7, "")}, {})
    assert str(tell(campaign, filled)).startswith("Stored 2 new")
    assert lab.rewards() == {wells["A1"]: 0, wells["B2"]: 7}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"well": "A1"}, "row 3: A1 is listed twice"),
        ({"well": ""}, "row 3: '' is not a well"),
        ({"reward": "7"}, "row 3: the reward is 7, but the grid has 2.5"),
    ],
)
def test_a_plate_that_does_not_fit_its_grid(lab, wells, change, message):
    rows = lab.table("pending c.db")
    rows[1] |= change
    lab.save("plate.csv", rows)
    Path("grid.csv").write_text(as_text(grid()))
    assert message in lab.refuses("tell c.db plate.csv --grid grid.csv")


def test_a_grid_needs_wells(lab, plate):
    assert "ask --plate" in lab.refuses("tell c.db plate.csv --grid plate.csv")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["bayesian", "certified", "action"])
@pytest.mark.parametrize("cases", ["", "--cases arms.csv"])
def test_every_plate_keeps_to_its_limits(lab, start, method, cases):
    start(f"--reward-range 0 100 --method {method} {cases * (method != 'action')}")
    rng = np.random.default_rng(0)
    for _ in range(2):
        limits = "--same HEAT --only ligand!=A --only base=x --only base=y"
        rows = lab.table(f"ask c.db --plate 24 --max-repeats 2 {limits}")
        repeats = Counter((row["ligand"], row["base"], row["heat"]) for row in rows)
        ligands, bases, heats = map(set, zip(*repeats, strict=True))
        assert (len(heats), "A" in ligands, "z" in bases) == (1, False, False)
        assert max(repeats.values()) <= 2
        lab.save("plate.csv", [row | {"reward": rng.uniform(0, 100)} for row in rows])
        lab("tell c.db plate.csv")


def test_ask_says_what_the_plate_shares_and_why_it_is_short(lab, start):
    start()
    result = lab("ask c.db --plate 24 --same heat --same base --max-repeats 1")
    _, _, _, base, heat, _ = result.stdout.splitlines()[1].split(",")
    assert "Asked for 5 pulls" in result.stderr
    assert f"All have heat {heat} and base {base}." in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--plate 50", "not one of"),
        ("--plate 24 -n 25", "25 pulls do not fit"),
        ("--plate 24 --reserve A:D", "reserves every well"),
        ("--plate 24 --reserve A1:H1", "H1 is off the plate"),
        ("--plate 24 --reserve rim", "'RIM' is not a well"),
        ("--plate 24 --reserve edge -n 9", "--reserve edge leaves 8"),
        ("--reserve edge", "needs --plate"),
        ("--plate 24 --reference 24", "--reference 24 leaves none"),
        ("--same colour", "no column 'colour'"),
        ("--same loading", "loading describes the cases"),
        ("--only id=00120", "id describes the cases"),
        ("--only ligand=F", "No arm has ligand=F"),
        ("--only ligand", "not COLUMN=VALUE"),
        ("--only ligand=A", "Every arm with ligand=A is excluded"),
    ],
)
def test_limits_that_cannot_be_met_cost_no_pull(lab, start, options, message):
    start("--cases arms.csv")
    lab("exclude c.db ligand=A")
    assert message in lab.refuses(f"ask c.db {options}")
    assert lab.table("pulls c.db") == []


def test_the_rewards_name_may_head_their_column(lab, start):
    start("--reward-name yield")
    first, second = lab.table("ask c.db -n 2")
    lab.save("plate.csv", [first | {"Yield": 5}])
    lab("tell c.db plate.csv")
    Path("old.csv").write_text("Week 1\nligand,base,heat,yield\nA,x,40,7\n")
    lab("observe c.db old.csv")
    lab.save("plate.csv", [second | {"reward": 6, "yield": 0}])
    assert "not stored: yield" in lab("tell c.db plate.csv").stdout
    assert list(lab.rewards().values()) == [5, 6, 7]


def test_earlier_results_among_the_arms_are_never_a_plates_rewards(lab):
    Path("arms.csv").write_text("ligand,yield\nA,50\nB,60\n")
    lab("init c.db arms.csv --epsilon 1 --reward-name yield")
    lab("ask c.db -n 2 -o plate.csv")
    assert "nothing under reward" in lab("tell c.db plate.csv").stderr
    assert lab.rewards() == {}


def test_a_grid_in_the_place_of_the_plate_points_to_the_option(lab, plate):
    rows = "".join(f"{letter},5,6,7,8,9,10\n" for letter in "ABCD")
    Path("grid.csv").write_text(f",1,2,3,4,5,6\n{rows}")
    assert "--grid FILE" in lab.refuses("tell c.db grid.csv")
