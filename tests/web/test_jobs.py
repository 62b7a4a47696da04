import threading

import pytest

from skpure import Campaign
from skpure._workflow import asking
from skpure.web import screen


def test_a_form_that_is_sent_again_asks_for_no_second_plate(tab, terminal):
    sent = tab.follow("Plates").form("Plan the plate", {"size": "24"})
    tab.client.post(sent[0], data=sent[1])  # the first click, still under way
    for _ in range(2):
        assert tab.send(*sent).page.h1.text == "Plate 1"
    tab.go(tab.address)
    assert "changed elsewhere" in tab.send(sent[0], sent[1] | {"size": "48"}).errors[""]
    assert list(tab.press("Plan the plate").errors) == ["another"]
    assert len(terminal.pulls()) == 24
    assert tab.press("Plan the plate", another="yes").page.h1.text == "Plate 2"


def test_going_back_to_a_checked_form_stores_nothing_twice(tab, terminal):
    table = "ligand,base,temperature,yield\ndppf,CsF,40,5"
    checked = tab.follow("Import").press("Check the results", table=table).address
    for _ in range(2):
        assert "Imported 1 result" in tab.go(checked).press("Store these results").text
    assert len(terminal.pulls()) == 1
    assert "may be stored already" in tab.go(checked).text


def test_a_stale_tab_keeps_its_own_edit_and_undoes_no_other(tab, terminal):
    tab.follow("Goal")
    terminal("set --epsilon 2")
    assert "changed elsewhere" in tab.press("Save the goal", max_pulls="500").errors[""]
    assert Campaign.open("c.db").identifier.max_pulls is None
    assert (tab.value("epsilon"), tab.value("max_pulls")) == ("2", "500")
    tab.press("Save the goal")
    now = Campaign.open("c.db").identifier
    assert (now.epsilon, now.max_pulls) == (2, 500)


def test_a_stale_tab_overwrites_no_result(results, open_tab, terminal):
    other = open_tab(results.address)
    results.press("Check the results", {"well:A1": "10", "well:A2": "20"})
    other.store({"well:A1": "11"})
    assert "changed elsewhere" in results.press("Store these results").errors[""]
    assert "A1: 11 becomes 10" in results.press("Check the results").errors["replaces"]
    results.store({"well:A1": ""})
    assert terminal.rewards() == {"A1": 11, "A2": 20}


def test_a_change_just_before_the_write_is_noticed(tab, terminal, monkeypatch):
    def overtaken(campaign, request, ask=asking.ask):
        Campaign.open("c.db").ask_table(wells=24)
        return ask(campaign, request)

    monkeypatch.setattr(asking, "ask", overtaken)
    assert "has changed" in tab.follow("Plates").press("Plan the plate").errors[""]
    assert len(terminal.pulls()) == 24


def test_a_slow_step_shows_progress_and_holds_up_no_page(tab, client, monkeypatch):
    def slow(campaign, request, ask=asking.ask):
        assert may_go_on.wait(60)
        return ask(campaign, request)

    may_go_on = threading.Event()
    monkeypatch.setattr(asking, "ask", slow)
    monkeypatch.setattr(screen, "_PATIENCE", 0.01)
    address, data = tab.follow("Plates").form("Plan the plate", {"size": "24"})
    waiting = client.post(address, data=data).location
    assert "Planning the plate…" in client.get(waiting).text
    assert client.get(f"/jobs/{waiting.partition('job=')[2]}").text.isdecimal()
    assert "0 experiments so far" in tab.follow("Answer").text
    may_go_on.set()
    assert tab.go(waiting).page.h1.text == "Plate 1"


def test_a_step_that_fails_keeps_the_form_and_can_be_tried_again(tab, client):
    address, data = tab.follow("Plates").form("Plan the plate", {"reserve": "B2"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(asking, "ask", lambda *_: 1 / 0)
        page = client.post(address, data=data, follow_redirects=True).text
    assert "This step failed" in page
    assert 'value="B2"' in page
    assert "Planned 95 experiments" in tab.send(address, data).text
