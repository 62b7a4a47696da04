import json

import pytest

from skpure import Campaign

pytestmark = pytest.mark.slow


def test_a_plate_keeps_to_its_limits(tab, terminal):
    tab.follow("Plates").press("Plan the plate", size="24", reserve="E1")
    assert "off the plate" in tab.errors["reserve"]
    limits = {"only:ligand": "dppf", "sign:only:ligand": "!="}
    tab.press("Plan the plate", limits, reserve="A", same="temperature")
    pulls = terminal.pulls()
    assert len(pulls) == 18
    assert {row["ligand"] for row in pulls} == {"XPhos", "SPhos"}
    assert len({row["temperature"] for row in pulls}) == 1
    shown = tab.page.select_one("[aria-label=ligand]").select(".well")
    assert [tile.text for tile in shown] == [""] * 6 + [row["ligand"] for row in pulls]
    kept = tab.follow("Plates").form("Plan the plate")[1]
    assert (kept["size"], kept["reserve"], kept["same"]) == (
        ["24"],
        ["A"],
        ["temperature"],
    )


def test_rules_are_added_and_lifted(tab):
    tab.follow("Rules")
    everything = {"rule:temperature": "0", "sign:rule:temperature": ">"}
    assert (
        "at least one must stay" in tab.press("Add the rule", everything).errors["rule"]
    )
    tab.press("Add the rule", {"rule:temperature": "66", "rule:base": "CsF"})
    assert len(Campaign.open("c.db").excluded) == 3
    assert "brings back 3 sets of conditions" in tab.press("Lift this rule").text
    assert not Campaign.open("c.db").rules


def test_levels_are_added(tab):
    tab.follow("Add").press("Add them", table="base\ncsf")
    assert "looks like 'CsF'" in tab.errors["table"]
    assert "Added 6 sets" in tab.press("Add them", keep_spelling="yes").text
    assert Campaign.open("c.db").n_arms == 18


def test_the_question_goes_from_each_kind_to_the_next(results, terminal):
    def asked():
        found = Campaign.open("c.db").identifier
        has = found.prefer is not None, found.trade_off is not None
        return found.n_best, found.threshold, *has

    tab = results.store({f"well:A{n}": str(10 * n) for n in range(1, 7)})
    for changes, expected in [
        ({"question": "several", "n_best": "3"}, (3, None, False, False)),
        ({"question": "cheapest", "prefer": "price"}, (1, None, True, False)),
        ({"question": "above", "threshold": "50"}, (1, 50, False, False)),
        ({"question": "front", "trade_off": "price"}, (1, None, False, True)),
        ({"question": "best"}, (1, None, False, False)),
    ]:
        assert not tab.follow("Goal").press("Save the goal", changes).errors
        assert asked() == expected
        if expected[-1]:
            late = tab.page.select("[data-fetch]")[-1]["href"]
            assert "<h2>The trade-off" in tab.client.get(late).text
    tab.follow("Goal").press("Save the goal", max_pulls="5")
    assert "23 experiments" in tab.errors["max_pulls"]


def test_a_spent_budget_ends_the_campaign_until_it_is_raised(tab):
    tab.follow("Goal").press("Save the goal", max_pulls="2")
    assert (
        "fewer than 24" in tab.follow("Plates").press("Plan the plate", size="24").text
    )
    tab.follow("Enter results").store({"well:A1": "1", "well:A2": "2"})
    assert "The campaign is done" in tab.text
    assert not tab.follow("Plates").page.form
    tab.follow("change its goal").press("Save the goal", max_pulls="")
    assert "Plan the next plate" in tab.text


def test_a_measurement_is_added_and_taken_away(tab):
    tab.follow("Goal").press("Save the goal", {"outcome:1": "time", "margin:1": "2"})
    tab.follow("Goal").press("Save the goal", {"at_most:1": "9"})
    assert Campaign.open("c.db").identifier.outcomes["time"].at_most == 9
    tab.follow("Goal").press("Save the goal", {"outcome:1": ""})
    assert not Campaign.open("c.db").identifier.outcomes


def test_earlier_and_related_results_are_imported(tab, terminal):
    table = "ligand,base,temperature,yield\ndppf,CsF,40,5\nPPh3,CsF,40,6"
    assert (
        "table" in tab.follow("Import").press("Check the results", table=table).errors
    )
    tab.store(skip_unmatched="yes")
    tab.follow("Import").store(table=table.replace("PPh3", "XPhos"), related="yes")
    assert "2 related results" in tab.text
    assert json.loads(terminal("status --json"))["n_observed"] == 1


def test_every_screen_shows_a_campaign_from_python(client, open_tab):
    from skpure import ActionElimination

    Campaign.create("c.db", ActionElimination(noise=1), [[0.0], [1.0]]).ask_table(2)
    for rest in ("", "plates", "plates/-1", "plates/-1/mend", "rules", "add", "report"):
        assert not open_tab(f"/campaigns/c.db/{rest}").errors
    open_tab("/campaigns/c.db/goal").press("Save the goal", epsilon="0.5")
    assert Campaign.open("c.db").identifier.epsilon == 0.5
    assert client.get("/campaigns/c.db/plates/7").status_code == 404
