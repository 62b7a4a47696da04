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
