from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from openpyxl import Workbook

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


AROUND = "Reader 7, serial 1, 2\nOperator: Ann, B, C\n\n{}\nEnd time, 12:01, A, 5\n"
FORMS = {
    "text around": AROUND.format(as_text(grid())),
    "tabs, decimal commas": AROUND.format(as_text(grid(), "\t").replace(".", ",")),
    "semicolons": as_text(grid(), ";").replace(".", ","),
    "a margin": as_text([["", "Temperature", *row] for row in grid()]),
    "no corner": as_text(grid())[1:],
    "a corner": "<>" + as_text(grid()).lower(),
    "a wavelength": as_text([grid()[0], *([*row, 450] for row in grid()[1:])]),
    "means": as_text([[*grid()[0], "mean"], *([*r, r[3]] for r in grid()[1:])]),
    "a note": as_text(grid()).replace("16.5", "16.5,bubbles"),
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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (as_text(grid(8, 12)), "wrong shape: 8 rows x 12 columns, not 4 x 6"),
        (as_text(grid(3, 6)), "wrong shape: 3 rows x 6 columns"),
        (as_text(grid(5, 6)), "wrong shape: 5 rows x 6 columns"),
        (as_text(grid(4, 5)), "wrong shape: 4 rows x 5 columns"),
        (as_text(zip(*grid(), strict=True)), "There is no grid"),
        (as_text(row[1:] for row in grid()[1:]), "There is no grid"),
        (as_text(grid()).replace("12.5,", ""), "Row 3 has the wrong shape"),
        (as_text(grid()).replace("12.5", "12,5"), "Row 3 has the wrong shape"),
        (as_text(grid()).replace("16.5", "").replace("12.5", "12,5"), "Row 3 has"),
        (as_text(grid()).replace(".", ","), "Row 2 has the wrong shape"),
        (as_text(grid()).replace(".5", ",0")[:35], "wrong shape"),
        (as_text(grid()).replace("12.5", "OVRFLW"), "well B2: reward is 'OVRFLW'"),
        (as_text(grid()) * 2, "2 grids. Give --header-row 1 or --header-row 6."),
        ("", "The file is empty"),
    ],
)
def test_a_grid_that_could_be_misread_is_refused(lab, wells, text, message):
    Path("grid.csv").write_text(text)
    assert message in lab.refuses("tell c.db plate.csv --grid grid.csv")
    assert lab.rewards() == {}


def test_one_of_several_grids_can_be_chosen(lab, wells):
    zeros = [grid()[0], *([row[0], *[0] * 6] for row in grid()[1:])]
    save_workbook("grid.xlsx", Raw=zeros, Net=zeros + grid())
    said = lab.refuses("tell c.db plate.csv --grid grid.xlsx")
    assert "or --sheet Net --header-row 6." in said
    lab("tell c.db plate.csv --grid grid.xlsx --sheet net --header-row 1")
    assert set(lab.rewards().values()) == {0}
    lab("correct c.db plate.csv --grid grid.xlsx --header-row 6")
    assert lab.rewards() == {pull: reading(well) for well, pull in wells.items()}


def test_a_plate_that_is_partly_filled_and_partly_read(lab, start):
    start()
    lab.save("plate.csv", rows := lab.table("ask c.db --plate 96 -n 5"))
    Path("grid.csv").write_text(as_text(grid()))
    assert "not 8 x 12" in lab.refuses("tell c.db plate.csv --grid grid.csv")
    Path("grid.csv").write_text(as_text(grid(8, 12)).replace(",2.5,", ",,"))
    result = lab("tell c.db plate.csv --grid grid.csv")
    assert "numbers in 91 wells that plate.csv does not list" in result.stderr
    assert [row["pull"] for row in lab.table("pending c.db")] == [rows[1]["pull"]]


def test_the_last_plates_grid_is_pointed_out(lab, wells):
    Path("grid.csv").write_text(as_text(grid()))
    lab("ask c.db --plate 24 -o next.csv")
    for _ in range(2):
        assert not lab("tell c.db plate.csv --grid grid.csv").stderr
    assert "same rewards as an" in lab("tell c.db next.csv --grid grid.csv").stderr


def test_a_layout_of_ones_own(lab, wells):
    rows = [{"pull": wells["A1"], "Well": "h12"}, {"pull": wells["A2"], "Well": "B03"}]
    lab.save("own.csv", rows)
    Path("grid.csv").write_text(as_text(grid()))
    assert "no cell for well H12" in lab.refuses("tell c.db own.csv --grid grid.csv")
    Path("grid.csv").write_text(as_text(grid(8, 12)))
    said = lab("tell c.db own.csv --grid grid.csv").stderr
    assert "row 2: this pull was laid out in A1, and is read from H12" in said
    assert list(lab.rewards().values()) == [82.5, 13.5]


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--plate 50", "not one of"),
        ("--plate 24 -n 25", "25 pulls do not fit"),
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
