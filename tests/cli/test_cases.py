import json
import sys
from pathlib import Path

import pytest

CASES = "id;amine;pKa\n7;aniline;4,6\n8;morpholine;8,4\n9;aniline;4,7\n"


@pytest.fixture
def start(lab):
    Path("cases.csv").write_text(CASES)
    return lambda options="": lab(
        f"init c.db arms.csv --epsilon 0.01 --seed 0 --cases cases.csv {options}"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,amine,reward\n00120,indole,1\n", "row 2: no case has amine 'indole'"),
        ("id,amine,reward\n00120,aniline,1\n", "Add the columns id (case), pKa"),
        ("id,reward\n00120,1\n", "no column that says which case"),
        ("arm,case,reward\n0,3,1\n", "no case has '3'"),
    ],
)
def test_a_row_must_name_one_case(lab, start, text, message):
    start()
    Path("old.csv").write_text(text)
    assert message in lab.refuses("observe c.db old.csv")
    assert lab.table("pulls c.db") == []


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\nx,1\ny,2\nx,1\n", "", "row 4: this case is a duplicate of row 2"),
        ("a,b\n", "", "no cases"),
        ("Title\n\na\nx\ny\n", "", "--cases-header-row 3 or"),
        (CASES, "--method rage", "--cases needs --method"),
        (
            "a\n" + "".join(f"c{i}\n" for i in range(11)),
            "",
            "at most 60; got 6 times 11",
        ),
    ],
)
def test_bad_cases_leave_no_campaign(lab, monkeypatch, text, options, message):
    monkeypatch.setattr("skpure.identifiers._parameters.MAX_CELLS", 60)
    Path("cases.csv").write_text(text)
    command = f"init c.db arms.csv --epsilon 1 --cases cases.csv {options}"
    assert message in lab.refuses(command)
    assert not Path("c.db").exists()


def score(row):
    """Arm 00125 is best on average, though it is the worst on morpholine."""
    arm, is_morpholine = int(row["id"][-1]), row["amine"] == "morpholine"
    return (5 - arm if is_morpholine else 2 * arm) / 10


@pytest.mark.parametrize("method", ["bayesian", "certified"])
def test_plates_name_each_wells_case_and_no_cell_comes_twice(lab, start, method):
    start(f"--reward-range 0 1 --noise 0 --method {method}")
    cells = []
    while rows := lab.table("ask c.db -n 5"):
        assert list(rows[0])[4:] == ["loading", "id (case)", "amine", "pKa", "reward"]
        cells += [(row["id"], row["id (case)"], row["pKa"]) for row in rows]
        lab.save("plate.csv", [row | {"reward": score(row)} for row in rows[::-1]])
        assert "not stored" not in lab("tell c.db plate.csv").output
    assert len(set(cells)) == len(cells)
    assert {cell[1:] for cell in cells} == {("7", "4.6"), ("8", "8.4"), ("9", "4.7")}
    facts = json.loads(lab("status c.db --json").stdout)
    assert (facts["best_arm"], facts["done"], facts["n_cases"]) == (5, True, 3)
    assert all(float(r["reward"]) == score(r) for r in lab.table("pulls c.db"))


def test_a_case_that_was_sorted_away_from_its_pull_is_caught(lab, start):
    start()
    (row,) = lab.table("ask c.db -n 1")
    other = "aniline" if row["amine"] == "morpholine" else "morpholine"
    lab.save("plate.csv", [row | {"amine": other, "reward": 1}])
    assert "but this pull asked for" in lab.refuses("tell c.db plate.csv")


def test_a_cell_has_one_reward(lab, start):
    start()
    (row,) = lab.table("ask c.db -n 1")
    lab.save("plate.csv", [row | {"reward": 1}, row | {"reward": 2}])
    assert "appears twice" in lab.refuses("tell c.db plate.csv")
    lab.save("plate.csv", [row | {"reward": 1}])
    lab("tell c.db plate.csv")
    del row["pull"]
    lab.save("old.csv", [row | {"reward": 1}])
    assert "Nothing changed" in lab("observe c.db old.csv").stdout
    lab.save("old.csv", [row | {"reward": 2}])
    assert "row 2: this arm was already measured" in lab.refuses("observe c.db old.csv")
    assert list(lab.rewards().values()) == [1]
    lab("observe c.db old.csv --again")
    assert list(lab.rewards().values()) == [1, 2]


def test_a_noisy_cell_takes_any_number_of_rewards(lab, start):
    start("--noise 0.5")
    (row,) = lab.table("ask c.db -n 1")
    lab.save("plate.csv", [row | {"reward": 1}])
    lab("tell c.db plate.csv")
    del row["pull"]
    lab.save("old.csv", [row | {"reward": 1}, row | {"reward": 0}])
    lab("observe c.db old.csv")
    assert list(lab.rewards().values()) == [1, 1, 0]


@pytest.mark.parametrize("method", ["bayesian", "certified"])
def test_cells_measured_earlier_are_never_asked_for(lab, start, method):
    start(f"--reward-range 0 1 --method {method}")
    old = "".join(f"0012{arm},{pKa},0\n" for arm in range(6) for pKa in (4.6, 8.4))
    Path("old.csv").write_text("id,pKa,reward\n" + old)
    assert "Added 12 measurements" in lab("observe c.db old.csv").stdout
    assert "Nothing changed" in lab("observe c.db old.csv").stdout
    assert {row["pKa"] for row in lab.table("ask c.db -n 18")} == {"4.7"}


def test_an_observed_cell_fills_the_pull_that_waits_for_it(lab, start):
    start()
    (row,) = lab.table("ask c.db -n 1")
    pull = row.pop("pull")
    lab.save("old.csv", [row | {"reward": 3}])
    lab("observe c.db old.csv")
    assert lab.rewards() == {pull: 3}


def test_a_program_is_given_its_case(lab, start):
    start("--noise 0")
    program = "import sys; a, b, c = map(float, sys.argv[1:]); print(a * b + c)"
    command = "run c.db --", sys.executable, "-Sc", program
    assert "must be given its case" in lab.refuses(*command, "{loading}", 1, 1)
    lab(*command, "{loading}", "{pka}", "{id (case)}")
    rows = lab.table("pulls c.db")
    assert [float(row["reward"]) for row in rows] == [
        float(row["loading"]) * float(row["pKa"]) + int(row["id (case)"])
        for row in rows
    ]
    assert len({(row["arm"], row["case"]) for row in rows}) == len(rows) > 5


def test_one_case_with_equal_scores_just_works(lab):
    Path("cases.csv").write_text("amine\naniline\n")
    lab("init c.db arms.csv --epsilon 0.01 --cases cases.csv --noise 0")
    lab.save("plate.csv", [r | {"reward": 0} for r in lab.table("ask c.db -n 96")])
    assert "The campaign is done" in lab("tell c.db plate.csv").stdout
    assert len(lab.rewards()) == 6
