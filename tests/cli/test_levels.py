from itertools import product
from pathlib import Path

import pytest

from skpure import Campaign

LEVELS = "ligand,base,heat\nA,x,40\nB,y,70\nC,z,100\nD,,\nE,,\n"
ALL = list(product("ABCDE", "xyz", ["40", "70", "100"]))


def arms():
    return list(Campaign.open("c.db").arm_table().itertuples(index=False, name=None))


def start(lab, text, options=""):
    Path("arms.csv").write_text(text)
    return lab.attempt(f"init c.db arms.csv --epsilon 5 {options}")


@pytest.mark.parametrize(
    "text",
    [
        LEVELS,
        LEVELS.replace(",,", ""),
        "Factors\n\n" + LEVELS.replace(",", ";"),
        LEVELS.replace("\n", "\n\n"),
        "ligand,base,heat\n" + "\n".join(map(",".join, ALL[::2] + ALL[1::2])),
    ],
)
def test_levels_give_every_combination(lab, text):
    result = start(lab, text, "--levels")
    assert sorted(arms()) == sorted(ALL)
    assert "5 levels: A, B, C, D, E" in result.stdout
    assert not result.stderr


def test_notes_and_labels_are_no_factors(lab):
    text = "ligand,cas,Notes\nA,1-2,new\nB,3-4,\nC,5-6,ask Ann\n"
    assert "not stored: Notes, cas." in start(lab, text, "--levels --label CAS").stdout
    lab("add c.db - --levels", input="ligand,remark\nD,new\n")
    assert arms() == [("A",), ("B",), ("C",), ("D",)]


@pytest.mark.parametrize("name", ["", "#", "No.", "Unnamed: 0", "Level", "Run no"])
def test_a_row_counter_is_no_factor(lab, name):
    lines = zip([name, 1, 2, 3, 4, 6], LEVELS.splitlines(), strict=True)
    start(lab, "".join(f"{number},{line}\n" for number, line in lines), "--levels")
    assert arms() == ALL


@pytest.mark.parametrize("name", ["layers", "prompt_id", "n", "s"])
def test_a_factor_may_run_one_two_three(lab, name):
    start(lab, f"{name},base\n1,x\n2,y\n3,\n", "--levels")
    assert len(arms()) == 6


@pytest.mark.parametrize(
    ("levels", "options", "kept"),
    [
        (["0.5", "0.50", "5e-1", "1", "1.0"], "", ["0.5", "1"]),
        (["5 mM", "5.0mM", "5 µM"], "", ["5 mM", "5 µM"]),
        (["3.1", "3.10"], "--categorical dose", ["3.1", "3.10"]),
        (["007", "7"], "", ["007", "7"]),
    ],
)
def test_a_number_is_one_level_however_it_is_spelt(lab, levels, options, kept):
    start(lab, "\n".join(["dose", *levels]), f"--levels {options}")
    assert [dose for (dose,) in arms()] == kept


def test_a_known_factor_is_never_taken_for_an_item(lab):
    start(lab, "R1\nC6H5\nCH3\n", "--levels --categorical R1")
    Path("more.txt").write_text("R1\nC2H5\n")
    lab("add c.db more.txt --levels")
    assert arms() == [("C6H5",), ("CH3",), ("C2H5",)]


def test_one_long_list_does_not_hide_the_header(lab):
    rows = "".join(f"L{number},,\n" for number in range(30))
    start(lab, "Screen 4\nligand,base,heat\nA,x,40\nB,y,70\n" + rows, "--levels")
    assert len(arms()) == 32 * 2 * 2


@pytest.mark.parametrize("text", [LEVELS, LEVELS.replace("E,,\n", "")])
def test_levels_without_the_flag_get_a_hint(lab, text):
    assert "start again with --levels" in start(lab, text).stderr


@pytest.mark.parametrize(
    "text", ["a,b\nx,1\ny,2\n", "a,note\nx,new\ny,\nz,\n", "a,b\nx,1\nx,2\ny,\nz,\n"]
)
def test_a_table_of_arms_gets_no_hint(lab, text):
    assert "--levels" not in start(lab, text).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEVELS + "\nMade on Monday,,\n", "row 8: 'Made on Monday' looks like"),
        (LEVELS + "Made on Monday\n", "row 7: 'Made on Monday' looks like"),
        (LEVELS + "Total,,\n", "row 7: 'Total' looks like"),
        (LEVELS + ",ask Ann,\n", "row 7: 'ask Ann' stands under a gap in base"),
        (LEVELS.replace("heat\n", "heat\n,,°C\n"), "row"),
        (LEVELS.replace("100", "#REF!"), "row 4: heat holds the error"),
        ("a,b\nx,\ny,\n", "no level under b"),
        (
            "a,b,c,d,e,f,g\n" + "".join(f"{i}," * 6 + f"{i}\n" for i in range(30)),
            "21,870,000,000 combinations",
        ),
    ],
)
def test_what_is_no_list_of_levels_is_refused(lab, text, message):
    assert message in start(lab, text, "--levels").stderr
    assert not Path("c.db").exists()


def test_a_doubtful_level_is_named_by_its_own_row(lab):
    text = LEVELS.replace("100", "reflux")
    assert "row 4: heat is 'reflux'" in start(lab, text, "--levels").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--baseline ligand=A", "9 arms have ligand=A, and the baseline is one. Give "),
        ("--baseline ligand=F", "No arm has ligand=F."),
        ("--baseline A", "'A' is not COLUMN=VALUE"),
        ("--n-best 45", "--n-best must be less than the number of arms, 45"),
        ("--n-best 2 --threshold 1", "different questions"),
        (
            "--threshold 200 --reward-range 0 100",
            "--threshold 200 is outside --reward-range 0 100.",
        ),
        ("--n-best 2 --method rage", "--method rage takes no --n-best"),
        ("--baseline arm=0 --method rage", "needs --method bayesian"),
    ],
)
def test_a_question_that_cannot_be_answered(lab, options, message):
    assert message in start(lab, LEVELS, f"--levels {options}").stderr
    assert not Path("c.db").exists()


def test_a_column_with_the_rewards_name_is_no_setting(lab):
    result = start(lab, "a,titre\nx,1.5\ny,0.2\n", "--reward-name Titre")
    assert "titre looks like a result" in result.stderr


@pytest.mark.parametrize("nothing", ["none", "NA"])
def test_a_first_level_that_is_no_number_is_not_a_second_header(lab, nothing):
    Path("levels.csv").write_text(
        f"ligand,additive\nXPhos,{nothing}\nSPhos,1\ndppf,2\n"
    )
    assert "with 9 arms" in lab("init c.db levels.csv --levels --epsilon 1").output
