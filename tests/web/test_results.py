import io
from pathlib import Path

import openpyxl
import pytest

from skpure import Campaign

pytestmark = pytest.mark.slow
YIELDS = {
    f"{row}{n}": 10.0 * i + n for i, row in enumerate("ABCD") for n in range(1, 7)
}
COUNTED = {well: value for well, value in YIELDS.items() if well != "D6"}


def grid(cells, title=""):
    rows = [[row, *(cells.get(f"{row}{n}", "") for n in range(1, 7))] for row in "ABCD"]
    lines = [[title], ["", *range(1, 7)], *rows]
    return "\n".join("\t".join(map(str, line)) for line in lines) + "\n"


def test_a_pasted_grid_is_shown_before_it_is_stored(results, terminal):
    results.press("Check the results", export=grid(YIELDS))
    tiles = results.page.select(".check .well")
    assert [float(tile.text) for tile in tiles] == list(YIELDS.values())
    assert len({tile["style"] for tile in tiles[:-1]}) == 23
    assert not terminal.rewards()
    results.press("Store these results", export=grid(YIELDS | {"A1": 9}))
    assert "changed since you checked" in results.text
    assert not terminal.rewards()
    results.press("Store these results")
    assert terminal.rewards() == COUNTED | {"A1": 9}
    assert "The leaders" in results.text
    forecast = results.client.get(results.page.select_one("[data-fetch]")["href"]).text
    assert f"<p>{forecast}</p>" in terminal("report -o -")
    assert "The plates" in results.follow("Report").text


def test_typed_texts_get_a_meaning_and_blanks_wait(results, terminal):
    typed = {"well:A1": "4,5", "well:B2": "<LOD", "well:C3": "7"}
    assert "wells" in results.press("Check the results", typed).errors
    assert results.page.select_one(".well [aria-invalid]")["name"] == "well:B2"
    results.press("Check the results", {"means:<LOD": "nothing"})
    assert list(results.errors) == ["means%3A%3CLOD"]
    results.store({"means:<LOD": "0"})
    assert terminal.rewards() == {"A1": 4.5, "B2": 0, "C3": 7}
    assert "waiting for 20 results" in results.text


def test_one_of_several_reads_is_chosen(results, terminal):
    doubled = {well: 2 * value for well, value in YIELDS.items()}
    export = f"{grid(YIELDS, 'UV 254')}\n{grid(doubled, 'UV 280')}"
    results.press("Check the results", export=(io.BytesIO(export.encode()), "r.txt"))
    assert "2 reads" in results.errors["read"]
    assert "Your file: r.txt" in results.text
    results.store(read="UV 280")
    assert terminal.rewards() == {well: doubled[well] for well in COUNTED}


def test_stored_results_are_replaced_only_on_purpose(results, terminal):
    address = results.address
    results.store(export=grid(YIELDS)).go(address)
    results.press("Check the results", export=grid(YIELDS | {"B2": 50}))
    assert "B2: 12 becomes 50" in results.errors["replaces"]
    results.store(replaces="yes")
    assert terminal.rewards() == COUNTED | {"B2": 50}


def test_last_weeks_grid_is_refused(results, terminal):
    results.store(export=grid(YIELDS)).follow("Plates").press("Plan the plate")
    results.follow("Enter results").press("Check the results", export=grid(YIELDS))
    assert "repeats the readings of plate 1" in results.errors["export"]
    results.store(again="yes")
    assert [row["status"] for row in terminal.pulls()] == ["told"] * 46


def test_a_downloaded_sheet_goes_back_by_the_page_or_the_terminal(results, terminal):
    data = results.client.get("/campaigns/c.db/plates/1/sheet.xlsx").data
    book = openpyxl.load_workbook(io.BytesIO(data))
    header, first, second, *_ = book.active.rows
    assert [cell.value for cell in header][1::5] == ["well", "yield"]
    first[-1].value = 31
    book.save("filled.xlsx")
    terminal("tell filled.xlsx")
    first[-1].value, second[-1].value = 13, 32
    book.save("filled.xlsx")
    file = io.BytesIO(Path("filled.xlsx").read_bytes()), "filled.xlsx"
    results.go(results.address).press("Check the results", export=file)
    results.store(replaces="yes")
    assert terminal.rewards() == {"A1": 13, "A2": 32}


def test_wrong_files_are_refused_in_everyday_words(results, terminal):
    sheet = results.client.get("/campaigns/c.db/plates/1/sheet.csv").text
    header, first, *_ = sheet.splitlines()
    swapped = first.replace("CsF", "?").replace("K3PO4", "CsF").replace("?", "K3PO4")
    for export in (
        "",
        "hello",
        header,
        sheet,
        f"{header}\npbbbbbb-1,A1,,,,,5",
        f"{header}\n{first}5\n{first}6",
        f"{header}\n{first}5\n,,,,,,7",
        f"{header}\n{swapped}5",
        grid(YIELDS).replace("\t22.0", ""),
        grid(YIELDS | {"A1": "1,5"}),
    ):
        results.press("Check the results", export=export)
        assert list(results.errors) == ["export"], export
    assert not terminal.rewards()


def test_wells_are_corrected_and_voided(results, terminal):
    results.store({"well:A1": "1", "well:A2": "2", "well:A3": "3"})
    tab = results.follow("See plate 1").follow("Mend wells")
    assert "value" in tab.press("Correct it", wells=["A1", "A2"], value="5").errors
    assert "A1: 1 becomes 5" in tab.press("Correct it", wells="A1").text
    tab.follow("Mend wells").press("Void", wells=["A2", "B1"])
    assert len(terminal.rewards()) == 3
    assert "1 voided, 1 cancelled" in tab.press("Yes, void them").text
    assert terminal.rewards() == {"A1": 5, "A3": 3}


def test_a_second_measurement_is_entered_and_mended(results, terminal):
    terminal("set --outcome impurity=0.1 --at-most impurity=0.5")
    address = results.address
    results.go(address).store(export=grid(YIELDS))
    assert "The impurity is missing for 23 experiments" in results.text
    results.go(address).follow("impurity")
    results.press("Check the results", {"well:A1": "<LOD", "well:A2": "0.75"})
    assert results.page.select_one(".well [aria-invalid]")["name"] == "well:A1"
    results.store({"means:impurity:<LOD": "0.25"})
    assert Campaign.open("c.db").habits.read_as == {"impurity:<lod": 0.25}
    results.go("/campaigns/c.db/plates/1/mend")
    results.press("Correct it", wells="A2", outcome="impurity", value="0.3")
    assert terminal.rewards("impurity") == {"A1": 0.25, "A2": 0.3}
    assert terminal.rewards() == COUNTED


def test_experiments_on_no_plate_are_a_list(tab, terminal):
    terminal("ask -n 3")
    tab.follow("Answer").follow("Enter results").store({"well:1": "5", "well:3": "7,5"})
    assert [row["reward"] for row in terminal.pulls()] == ["5.0", "", "7.5"]
    tab.follow("Plates").press("Plan the plate", size="", n="2", another="yes")
    assert "List 1 2 measured, 3 waiting" in tab.text


def test_the_yields_limit_of_detection_is_not_taken_for_an_impuritys(results, terminal):
    terminal("set --outcome impurity=0.1 --at-most impurity=0.5")
    address = results.address
    results.go(address).press("Check the results", {"well:A1": "<LOD"})
    results.store({"means:<LOD": "0.5"})
    pull = Campaign.open("c.db").plates[0].wells[0].pull
    sheet = f"pull,impurity\n{pull},<LOD\n"
    results.go(address).press("Check the results", export=sheet)
    results.store({"means:impurity:<LOD": "0.01"})
    assert terminal.rewards() == {"A1": 0.5}
    assert terminal.rewards("impurity") == {"A1": 0.01}


def test_an_impossible_correction_is_stored_only_on_purpose(results, terminal):
    results.store({"well:A1": "1", "well:A2": "2"}).go("/campaigns/c.db/plates/1/mend")
    results.press("Correct it", wells="A1", value="680")
    assert results.errors == {"value": "yield is 680, outside 0 to 100."}
    assert terminal.rewards() == {"A1": 1, "A2": 2}
    results.press("Correct it", again="yes").follow("Mend wells")
    results.press("Correct it", wells="A2", value="3")
    assert terminal.rewards() == {"A1": 680, "A2": 3}


def test_a_remembered_text_is_shown_and_can_be_changed(results, terminal):
    address, export = results.address, grid({"A1": "<LOD"})
    results.press("Check the results", export=export).store({"means:<LOD": "0.5"})
    results.go(address).press("Check the results", {"well:A2": "<LOD"})
    assert results.page.select_one("[name^=means]")["placeholder"] == "0.5, as before"
    results.press("Store these results")
    typed = {"well:A3": "<LOD", "well:A4": "< lod"}
    results.go(address).press("Check the results", typed)
    assert len(results.page.select("[name^=means]")) == 1
    terminal("set --epsilon 2")
    assert results.press("Check the results", {"means:<LOD": "0"}).errors[""]
    assert "give their plates to “Enter results” again" in results.store().text
    assert terminal.rewards() == {"A1": 0.5, "A2": 0.5, "A3": 0, "A4": 0}
    export = grid({f"A{n}": "<LOD" for n in range(1, 5)})
    results.go(address).store(export=export, replaces="yes")
    assert list(terminal.rewards().values()) == [0] * 4

    table = "ligand,base,temperature,yield\ndppf,CsF,40,<LOD"
    results.follow("Import").press("Check the results", table=table)
    results.store({"means:<LOD": "1"})
    assert terminal.pulls()[-1]["reward"] == "1.0"
