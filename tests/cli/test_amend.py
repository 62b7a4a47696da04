from pathlib import Path

import pytest

from skpure import Campaign


def observed(lab):
    rows = lab.table("pulls c.db")
    return [(int(r["arm"]), float(r["reward"])) for r in rows if r["round"] == "0"]


def test_observe_finds_arms_by_their_cells(lab, plate):
    old = "Old runs\nYield;Loading;BASE\n5,5;0,50;NA\n5,5;0,5;NA\n;2,5;NA\n7;2,5;None\n"
    Path("old.csv").write_text(old)
    command = "observe c.db old.csv --reward-column yield"
    assert lab(command).stdout == "Added 3 measurements; 1 blank.\n"
    assert "Nothing changed; 3 observed before" in lab(command).stdout
    assert observed(lab) == [(3, 5.5), (3, 5.5), (2, 7)]


@pytest.mark.parametrize("text", ["arm,reward\n4,1\n", "id,reward\n124,1\n"])
def test_observe_by_number_or_by_an_id_that_lost_its_zeros(lab, plate, text):
    Path("old.csv").write_text(text)
    lab("observe c.db old.csv")
    assert observed(lab) == [(4, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ligand,reward\n=SUM(A1),1\nXPhos,1\n", "row 3: 2 arms have ligand 'XPhos'"),
        ("ligand,base,reward\nXPhos,KOH,1\n", "row 2: no arm has base 'KOH'"),
        ("colour,reward\nred,1\n", "no column that says which arm"),
        ("ligand,yield\nXPhos,1\n", "no column 'reward'"),
    ],
)
def test_observe_refuses_rows_without_one_arm(lab, plate, text, message):
    Path("old.csv").write_text(text)
    assert message in lab.refuses("observe c.db old.csv")
    assert observed(lab) == []


def test_a_plate_is_not_observed_by_mistake(lab, plate):
    assert "Give it to tell" in lab.refuses("observe c.db plate.csv")


def test_cancel(lab, plate):
    assert "--all" in lab.refuses("cancel c.db")
    lab("cancel c.db", plate[0]["pull"])
    assert len(lab.table("pending c.db")) == 5
    assert lab("cancel c.db --all").stdout == "Cancelled 5 pulls; 0 pending.\n"


def test_correct_one_reward_or_a_plate(lab, plate):
    first, second = plate[0]["pull"], plate[1]["pull"]
    assert "no reward to correct" in lab.refuses("correct c.db", first, 1)
    lab("tell c.db plate.csv")
    lab("correct c.db", first.upper(), "-7.5")
    assert lab.rewards()[first] == -7.5
    assert "not a number" in lab.refuses("correct c.db", first, "seven")
    assert "give the new reward" in lab.refuses("correct c.db", first)

    plate[1]["reward"] = "33"
    lab.save("plate.csv", plate)
    assert "use correct" in lab.refuses("tell c.db plate.csv")
    assert f"{second}: -3 is now 33" in lab("correct c.db plate.csv").stdout
    assert lab.rewards() == {row["pull"]: float(row["reward"]) for row in plate}
    assert "Nothing changed" in lab("correct c.db plate.csv").stdout


def test_correct_explains_what_it_cannot_do(lab, plate):
    first, second = plate[0]["pull"], plate[1]["pull"]
    lab("cancel c.db", first)
    lab("tell c.db plate.csv")
    assert "Give the result to observe" in lab.refuses("correct c.db", first, 1)
    assert "cannot be made blank" in lab.refuses("correct c.db", second, "")
    assert "No such option" in lab.refuses("correct c.db plate.csv --blok day")


def test_a_voided_reward_stays_as_it_was_recorded(lab, plate):
    lab("tell c.db plate.csv")
    lab("void c.db", first := plate[0]["pull"])
    stays = "stays as it was recorded: 12.5"
    assert stays not in lab("tell c.db plate.csv").stderr
    lab.save("plate.csv", [plate[0] | {"reward": 77}, *plate[1:]])
    assert stays in lab("tell c.db plate.csv").stderr
    assert stays in lab("correct c.db plate.csv").stderr
    assert stays in lab.refuses("correct c.db", first, 77)
    row = lab.table("pulls c.db")[0]
    assert (row["status"], row["reward"]) == ("cancelled", "12.5")


def test_true_and_false_are_rewards(lab):
    lab("init c.db arms.csv --epsilon 0.1 --reward-range 0 1")
    rows = lab.table("ask c.db --plate 24")
    lab.save("plate.csv", rows)
    lab.save("two.csv", [rows[0] | {"reward": True}, rows[1] | {"reward": "FALSE"}])
    lab("tell c.db two.csv")
    assert list(lab.rewards().values()) == [1, 0]
    lab("correct c.db", rows[1]["pull"], "true")
    assert list(lab.rewards().values()) == [1, 1]
    lines = [f"{letter},True,TRUE,false,False,1,0\n" for letter in "ABCD"]
    Path("grid.csv").write_text(",1,2,3,4,5,6\n" + "".join(lines))
    lab("tell c.db plate.csv --grid grid.csv")
    told = {row["well"]: float(row["reward"]) for row in lab.table("pulls c.db")}
    assert told == {well: float(well[1] in "125") for well in told}
    Path("old.csv").write_text("arm,reward\n0,True\n1,False\n")
    lab("observe c.db old.csv")
    assert observed(lab) == [(0, 1), (1, 0)]


def test_exclude_takes_alternatives_and_leaves_running_wells_to_be_told(lab, plate):
    assert "No arm has id=7" in lab.refuses("exclude c.db id=00120 id=7")
    said = lab("exclude c.db loading=0.5 loading=2.5 base=NA").stdout
    assert said.endswith("Still to tell or cancel: 2 pending pulls of those.\n")
    assert lab("tell c.db plate.csv").stdout.startswith("Stored 6 new rewards.")
    with Campaign.open("c.db") as campaign:
        assert campaign.excluded.tolist() == [3, 5]
        assert "loading=2.5" in str(campaign.rules)


def test_exclude(lab, plate):
    assert "No arm has" in lab.refuses("exclude c.db ligand=SPhos")
    assert "--arm" in lab.refuses("exclude c.db 00120")
    assert "no arm 6" in lab.refuses("exclude c.db --arm 6")
    assert "00121 / XPhos" in lab("exclude c.db Ligand=XPhos base=NA").stdout
    lab("exclude c.db ligand==SUM(A1)")
    lab("exclude c.db --arm 0")
    assert "Nothing changed" in lab("exclude c.db ligand=XPhos").stdout
    with Campaign.open("c.db") as campaign:
        assert campaign.excluded.tolist() == [0, 1, 4]


def test_a_larger_budget_reopens_the_campaign(lab):
    lab("init c.db arms.csv --epsilon 0.001 --budget 8 --seed 0")
    rows = lab.table("ask c.db -n 96")
    lab.save("plate.csv", [row | {"reward": i % 3} for i, row in enumerate(rows)])
    assert "is done" in lab("tell c.db plate.csv").stdout
    assert "is done" in lab("ask c.db -o next.csv").stderr
    assert not Path("next.csv").exists()
    assert "below the 8" in lab.refuses("budget c.db 5")
    lab("budget c.db 11")
    assert len(lab.table("ask c.db -n 96")) == 3
    lab("budget c.db none")
    assert len(lab.table("ask c.db -n 5")) == 5


def test_a_plate_with_mended_new_and_cancelled_rows_can_be_stored(lab, plate):
    lab.save("early.csv", plate[:2])
    lab("tell c.db early.csv")
    lab("cancel c.db", plate[2]["pull"])
    plate[0]["reward"] = "21.5"
    lab.save("plate.csv", plate)
    assert "use correct" in lab.refuses("tell c.db plate.csv")
    assert "also has 3 new rewards" in lab("correct c.db plate.csv").stderr
    lab("tell c.db plate.csv")
    assert list(lab.rewards().values()) == [21.5, -3, 47.125, 9, 80]


def test_an_export_moves_to_a_wider_campaign(lab):
    Path("arms.csv").write_text("id,status,heat\n1,A,20\n2,B,20\n")
    lab("init old.db arms.csv --epsilon 1 --seed 0")
    rows = [row | {"reward": 4, "day": "x"} for row in lab.table("ask old.db -n 3")]
    lab("cancel old.db", rows[0]["pull"])
    lab.save("plate.csv", rows)
    lab("tell old.db plate.csv --block day")
    Path("old.csv").write_text(lab("pulls old.db").stdout)

    Path("wide.csv").write_text("id,status,heat\n1,C,20\n2,A,40\n3,B,20\n4,A,20\n")
    lab("init c.db wide.csv --epsilon 1")
    result = lab("observe c.db old.csv")
    assert result.stdout == "Added 2 measurements; 1 of cancelled pulls, not used.\n"
    assert "but the other columns describe" in result.stderr
    moved = [
        (r["status (arm)"], r["heat"], r["block"]) for r in lab.table("pulls c.db")
    ]
    assert moved == [(row["status"], "20", "x") for row in rows[1:]]

    Path("wide.csv").write_text("status,base\nA,x\nB,x\nA,y\nB,y\n")
    lab("init other.db wide.csv --epsilon 1")
    assert "Add the columns base," in lab.refuses("observe other.db old.csv")


def test_labels_and_numbers_break_ties_but_never_block(lab):
    Path("arms.csv").write_text("heat,state\n5 °C,new\n9 °C,new\n9 °C,old\n")
    lab("init c.db arms.csv --epsilon 1 --label state")
    rows = "5,done,2,1\n9.0°C,old,0,2\n9 °C,done,1,3\n"
    Path("old.csv").write_text("heat,state,arm,reward\n" + rows)
    assert not lab("observe c.db old.csv").stderr
    assert observed(lab) == [(0, 1), (2, 2), (1, 3)]


def test_near_twins_are_not_confused(lab):
    stem = "123456789012345678"
    Path("arms.csv").write_text(f'id,prompt\n{stem}1,"A: "\n{stem}2,A:\n')
    lab("init c.db arms.csv --epsilon 1")
    Path("old.csv").write_text('prompt,reward\nA:,1\n"A: ",2\n')
    lab("observe c.db old.csv")
    assert observed(lab) == [(1, 1), (0, 2)]
    assert [row["id"] for row in lab.table("pulls c.db")] == [f"{stem}2", f"{stem}1"]
    Path("old.csv").write_text(f"id,reward\n{stem}3,1\n")
    assert "no arm has id" in lab.refuses("observe c.db old.csv")


@pytest.mark.parametrize(("high", "reward"), [(1, 0.457), (100, 45.7), (200, None)])
def test_the_range_says_what_a_percentage_is(lab, high, reward):
    lab(f"init c.db arms.csv --epsilon 0.1 --reward-range 0 {high}")
    Path("old.csv").write_text("arm,reward\n0,45.7%\n")
    if reward is None:
        assert "with no unit or %" in lab.refuses("observe c.db old.csv")
    else:
        lab("observe c.db old.csv")
        assert observed(lab) == [(0, reward)]


@pytest.mark.parametrize("command", ["tell", "observe"])
def test_an_outlying_reward_is_named_by_its_row_in_the_file(lab, command):
    lab("init c.db arms.csv --epsilon 1")
    rows = lab.table("ask c.db -n 12")[::-1]
    for number, row in enumerate(rows):
        row["reward"] = {1: "", 7: 5150}.get(number, 50 + number)
        if command == "observe":
            del row["pull"]
    lab.save("plate.csv", rows)
    assert "5150 in row 9 " in lab(f"{command} c.db plate.csv").stderr


def test_excluding_the_baseline_says_how_to_go_on(lab):
    lab("init c.db arms.csv --epsilon 1 --baseline arm=0")
    assert "--unset baseline" in lab.refuses("exclude c.db ligand=XPhos")
