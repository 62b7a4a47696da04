import json
import sys
from pathlib import Path

import numpy as np
import pytest

from skpure import Campaign

LEVELS = """\
ligand;ligand.price;base;base.price
XPhos;12,50 €;CsF;4 €
SPhos;3 €;K3PO4;0,25 €
PPh3;0,5 €;;
"""
PRICES = [16.5, 12.75, 7, 3.25, 4.5, 0.75]
YIELDS = np.array([90, 60, 89, 70, 40, 30])
DIRT = np.array([0.2, 0.1, 0.3, 1.5, 2, 0.9])
INIT = "init c.db levels.csv --levels --epsilon 4 --seed 0 --reward-name yield"
PURE = "--outcome dirt=0.1 --at-most dirt=0.5"


@pytest.fixture(autouse=True)
def levels(lab):
    Path("levels.csv").write_text(LEVELS, encoding="utf-8")


def filled(lab, ask="-n 48"):
    rows, rng = lab.table(f"ask c.db {ask}"), np.random.default_rng(0)
    arms = Campaign.open("c.db").arms_of([row["pull"] for row in rows])
    for row, arm in zip(rows, arms, strict=True):
        row["reward"] = f"{rng.normal(YIELDS[arm], 0.3):.2f}"
        if "dirt" in row:
            row["dirt"] = f"{rng.normal(DIRT[arm], 0.02):.4f}"
    return rows


def tell(lab, rows):
    lab.save("plate.csv", rows)
    return said(lab("tell c.db plate.csv"))


def said(result):
    return " ".join(result.output.split())


def status(lab):
    return json.loads(lab("status c.db --json").stdout)


def stored(lab, name="dirt"):
    return [row[name] and float(row[name]) for row in lab.table("pulls c.db")]


@pytest.mark.slow
def test_the_cheapest_pure_arm_is_found_and_its_saving_and_the_money_are_told(lab):
    created = said(lab(f"{INIT} {PURE} --cost price --max-cost 900 --prefer price"))
    assert "as ligand.price + base.price, is €0.75 to €16.50" in created
    assert Campaign.open("c.db").identifier.cost.tolist() == PRICES
    tell(lab, rows := filled(lab))
    spent = np.array(PRICES)[Campaign.open("c.db").pull_table()["arm"]].sum()
    facts, text = status(lab), said(lab("status c.db"))
    assert stored(lab) == [float(row["dirt"]) for row in rows]
    assert facts["selected"] == [2]
    assert facts["cost"]["spent"] == spent
    assert facts["cost"]["left"] == 900 - spent
    assert facts["saving"]["share"] == pytest.approx(1 - 7 / 16.5)
    dirt = facts["leaders"][0]["outcomes"]["dirt"]
    assert dirt["lower"] < dirt["mean"] == pytest.approx(0.3, abs=0.03)
    assert "In price, it comes to €7, against €16.50 for XPhos / CsF" in text
    assert "of a budget of €900" in text

    lab("set c.db --trade-off price --at-most dirt=none")
    assert [arm["arm"] for arm in status(lab)["front"]] == [0, 2, 3, 5]
    assert "Selected: 4 arms on the front yield price XPhos" in said(lab("status c.db"))


def test_the_nearest_miss_is_named(lab):
    lab(f"{INIT} --outcome dirt=0.1 --at-least dirt=3")
    assert "none yet" in lab("status c.db").output
    tell(lab, filled(lab))
    text = said(lab("status c.db"))
    assert "No arm seems to meet the limits. The nearest miss: PPh3 / CsF" in text
    assert "below the limit of 3" in text
    assert status(lab)["nearest_miss"]["misses"] == ["dirt"]


@pytest.mark.slow
def test_a_budget_in_money_is_kept_and_can_be_raised(lab):
    lab(f"{INIT} --cost price --max-cost 50")
    tell(lab, filled(lab, "-n 2"))
    assert "Another 2 pulls would cost about €" in said(lab("status c.db"))
    while rows := filled(lab):
        tell(lab, rows)
    assert 50 - 0.75 < status(lab)["cost"]["spent"] <= 50
    assert "a larger --max-cost" in said(lab("status c.db"))
    assert "already spent" in lab.refuses("set c.db --max-cost 20")
    assert "goes on" in lab("set c.db --max-cost 500").output


def test_an_outcome_may_come_before_or_after_its_reward(lab):
    lab(f"{INIT} {PURE}")
    rows = filled(lab, "-n 12")
    first = [row | {"reward" if i < 3 else "dirt": ""} for i, row in enumerate(rows)]
    assert "Still missing: the dirt of 9 pulls" in tell(lab, first)
    alone = [{"Pull": row["pull"], "Dirt": row["dirt"]} for row in rows]
    assert "outcomes of 9 more pulls" in tell(lab, alone)
    assert "Stored 3 new rewards" in tell(lab, rows)
    assert stored(lab) == [float(row["dirt"]) for row in rows]
    lab.save("other.csv", [rows[0] | {"dirt": "7"}])
    assert "use correct" in lab.refuses("tell c.db other.csv")


@pytest.mark.slow
def test_an_outcome_is_corrected_by_itself_and_voided_with_its_pull(lab):
    lab(f"{INIT} {PURE}")
    tell(lab, rows := filled(lab))
    rewards, pull = lab.rewards(), rows[0]["pull"]
    assert "is now 0.25" in lab(f"correct c.db {pull} 0.25 --outcome Dirt").output
    assert stored(lab)[0] == 0.25
    lab.save("plate.csv", [row | {"dirt": "2.5"} for row in rows])
    lab("correct c.db plate.csv")
    assert (set(stored(lab)), lab.rewards()) == ({2.5}, rewards)
    assert status(lab)["selected"] == []
    lab("void c.db", *rewards)
    assert status(lab)["nearest_miss"] is None
    assert "no outcome 'dust'" in lab.refuses(f"correct c.db {pull} 1 --outcome dust")


def save_grid(rows, column, blank=None):
    cells = {row["well"]: row[column] for row in rows if row["well"] != blank}
    lines = [[r, *(cells.get(f"{r}{c}", "") for c in "123456")] for r in "ABCD"]
    Path("grid.csv").write_text("\n".join(map(",".join, [["", *"123456"], *lines])))


@pytest.mark.slow
def test_a_grid_gives_one_outcome_and_leaves_the_other_alone(lab):
    lab(f"{INIT} {PURE}")
    rows = sorted(filled(lab, "--plate 24"), key=lambda row: int(row["pull"][8:]))
    lab.save("plate.csv", [row | {"reward": "", "dirt": ""} for row in rows])
    dirt, grid = [float(row["dirt"]) for row in rows], "c.db plate.csv --grid grid.csv"
    save_grid(rows, "reward")
    lab(f"tell {grid}")
    assert "repeats the readings" in lab.refuses(f"tell {grid} --outcome dirt")
    save_grid(rows, "dirt")
    lab(f"tell {grid} --outcome dirt")
    assert stored(lab) == dirt
    save_grid(rows, "reward", blank=rows[0]["well"])
    lab(f"correct {grid}")
    assert (stored(lab), stored(lab, "reward")[0]) == (dirt, "")
    save_grid(rows, "dirt", blank=rows[1]["well"])
    lab(f"correct {grid} --outcome dirt")
    assert (stored(lab), len(lab.rewards())) == ([dirt[0], "", *dirt[2:]], 23)


def test_a_text_may_count_differently_in_each_outcome(lab):
    lab(f"{INIT} {PURE}")
    lab.save("p.csv", [filled(lab, "-n 1")[0] | {"reward": "<LOD", "dirt": "<LOD"}])
    lab("tell c.db p.csv --read-as <LOD=1 --read-as dirt:<LOD=0.01")
    (row,) = lab.table("pulls c.db")
    assert (float(row["reward"]), float(row["dirt"])) == (1, 0.01)
    assert row["dirt_text"] == "<LOD"


def test_whole_outcomes_beside_whole_rewards_are_no_split_decimals(lab):
    lab(f"{INIT} --outcome ee=1")
    one, two = (row["pull"] for row in lab.table("ask c.db -n 2"))
    Path("p.csv").write_text(f"pull,reward,ee\n{one},90,5,\n{two},80,\n")
    assert "decimal" in lab.refuses("tell c.db p.csv")
    Path("p.csv").write_text(f"pull,reward,ee\n{one},90,95\n{two},80,NA\n")
    assert "--read-as NA=missing" in lab.refuses("tell c.db p.csv")
    assert "Warning" not in lab("tell c.db p.csv --read-as NA=missing").output
    assert stored(lab, "ee") == [95, ""]


def test_prices_may_have_a_sign_and_thousands(lab):
    Path("a.csv").write_text('m,fee\na,"$1,250.5"\nb,"$12,000"\nc,0\n')
    lab("init c.db a.csv --epsilon 1 --cost fee")
    assert Campaign.open("c.db").identifier.cost.tolist() == [1250.5, 12000, 0]


def test_observed_rows_gain_their_outcomes_later_and_cost_nothing(lab):
    lab(f"{INIT} {PURE} --cost price")
    log = "run_id,ligand,base,yield,dirt\n1,XPhos,CsF,90,0.2\n2,SPhos,CsF,88,"
    Path("log.csv").write_text(log)
    lab("observe c.db log.csv")
    Path("log.csv").write_text(f"{log}0.3\n3,PPh3,CsF,40,2\n4,PPh3,CsF,,1.5\n")
    text = said(lab("observe c.db log.csv"))
    assert "Added 1 measurement, and outcomes of 1 more" in text
    assert "row 5: there is an outcome but no reward" in text
    assert (stored(lab), status(lab)["cost"]["spent"]) == ([0.2, 0.3, 2], 0)


def test_a_file_is_read_again_for_an_outcome_that_was_declared_since(lab):
    lab(INIT)
    Path("log.csv").write_text("ligand,base,yield,dirt\nXPhos,CsF,90,0.2\n")
    lab("observe c.db log.csv")
    lab(f"set c.db {PURE}")
    lab("observe c.db log.csv")
    assert stored(lab) == [0.2]


def test_new_arms_bring_their_prices(lab):
    lab(f"{INIT} --cost price --prefer ligand.price")
    Path("new.csv").write_text("ligand,ligand.price\nBINAP,\n")
    assert "of BINAP is missing" in lab.refuses("add c.db new.csv --levels")
    Path("new.csv").write_text("ligand,ligand.price\nBINAP,€7.5\n", encoding="utf-8")
    lab("add c.db new.csv --levels")
    found = Campaign.open("c.db").identifier
    assert found.cost.tolist() == [*PRICES, 11.5, 7.75]
    assert found.prefer.tolist() == [12.5, 12.5, 3, 3, 0.5, 0.5, 7.5, 7.5]
    Campaign.open("c.db").amend(cost=found.cost * 2)
    Path("new.csv").write_text("ligand,ligand.price\ndppf,1\n")
    assert "came from no column" in lab.refuses("add c.db new.csv --levels")


def test_a_price_is_no_feature_but_a_preferred_setting_stays_one(lab):
    Path("a.csv").write_text("id,m,depth,fee\n1,a,2,0\n2,a,4,0\n3,b,2,0\n4,b,4,3\n")
    lab("init c.db a.csv --epsilon 1 --cost fee --prefer depth")
    kinds = Campaign.open("c.db").kinds
    assert (kinds["fee"], kinds["depth"]) == ("label", "numeric")


def test_a_certificate_is_known_to_need_an_outcomes_range(lab):
    created = lab(f"{INIT} {PURE} --method certified --reward-range 0 100")
    assert "Without --outcome-range for dirt" in created.stderr


def test_a_direction_outlasts_the_limit_that_showed_it(lab):
    lab(f"{INIT} {PURE} --outcome ee=1")
    lab("set c.db --at-most dirt=none --trade-off dirt --trade-off ee")
    outcomes = status(lab)["outcomes"]
    assert [own["greater_is_better"] for own in outcomes.values()] == [False, True]
    assert "needs the outcome ee" in lab.refuses("set c.db --outcome ee=none")
    assert "Nothing changed" in lab("set c.db --less-is-better dirt").output


@pytest.mark.parametrize(
    ("options", "price", "cause"),
    [
        ("--cost price", "-3 €", "ligand.price of SPhos is -3 €, and a price cannot"),
        ("--cost price", "", "ligand.price of SPhos is missing"),
        ("--prefer price", "ask", "row 3: ligand.price is 'ask', not a number"),
        ("--cost price", "3k", "Use one unit"),
        ("--cost price", "3 $", "Use one unit"),
        ("--cost fee", "3 €", "--cost fee names no column"),
        ("--at-most dust=1", "3 €", "no outcome 'dust'"),
        (f"{PURE} --at-least dirt=1", "3 €", "contradict"),
        (f"{PURE} --outcome-range dirt 1 2", "3 €", "contradict"),
        ("--outcome dirt=0", "3 €", "above 0"),
        ("--outcome dirt=5%", "3 €", "plain number"),
        ("--outcome Yield=1", "3 €", "is taken"),
        ("--cost price --max-cost 0.5", "3 €", "cheapest pull"),
        ("--max-cost 50", "3 €", "--max-cost needs --cost"),
        ("--prefer price --trade-off price", "3 €", "one of them"),
        (f"{PURE} --trade-off price --trade-off dirt", "3 €", "one column"),
        ("--cost price --method rage", "3 €", "--cost needs --method bayesian"),
    ],
)
def test_a_bad_decision_creates_nothing(lab, options, price, cause):
    Path("levels.csv").write_text(LEVELS.replace(";3 €", f";{price}"), encoding="utf-8")
    assert cause in lab.refuses(f"{INIT} {options}")
    assert not Path("c.db").exists()


@pytest.mark.slow
def test_a_program_prints_its_outcomes_as_json(lab):
    lab(f"{INIT} {PURE} --budget 6")
    code = (
        'print(\'{ log\'); print(\'{\\n"Yield": 5{arm}, "dirt": 0.{arm}, "x": {}\\n}\')'
    )
    Path("p.py").write_text("import sys\n" + code.replace("{arm}", "'+sys.argv[1]+'"))
    lab("run c.db --", sys.executable, "-S", "p.py", "{arm}")
    pulls = Campaign.open("c.db").pull_table()
    assert pulls["reward"].tolist() == (50 + pulls["arm"]).tolist()
    assert pulls["dirt"].tolist() == (pulls["arm"] / 10).tolist()
