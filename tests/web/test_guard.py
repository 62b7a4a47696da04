import io
import shutil
from pathlib import Path

import pytest

from skpure.web import entry

ASK = "/campaigns/c.db/plates"


def test_every_address_needs_the_token(client, terminal):
    stranger = client.application.test_client()
    addresses = [
        "/",
        "/new",
        ASK,
        "/campaigns/c.db/results.csv",
        "/static/page.js",
        "/x",
    ]
    for address in addresses:
        for query in ("", "?token=", "?token=secre", "?token=sécret"):
            for answer in (
                stranger.get(address + query),
                stranger.post(address + query),
            ):
                assert answer.status_code == 403
                assert "Set-Cookie" not in answer.headers
    stranger.set_cookie("skpure-8000", "wrong")
    assert stranger.get("/").status_code == 403
    cookie = stranger.get("/?token=secret").headers["Set-Cookie"]
    assert "HttpOnly; Path=/; SameSite=Strict" in cookie
    assert stranger.get(ASK).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://localhost:8001"},
        {"Origin": "null"},
        {"Host": "elsewhere.example:8000"},
        {"Host": "localhost:8001"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_origin_or_host_is_refused_despite_the_token(tab, terminal, headers):
    address, data = tab.follow("Plates").form("Plan the plate", {"size": "24"})
    assert tab.client.post(address, data=data, headers=headers).status_code == 403
    if "Sec-Fetch-Site" not in headers:
        assert tab.client.get("/?token=secret", headers=headers).status_code == 403
    assert not terminal.pulls()


def test_no_address_leads_out_of_the_folder(client, terminal):
    shutil.copy("c.db", "../outside.db")
    Path("link.db").symlink_to("../outside.db")
    for name in (
        "..%2Foutside.db",
        "..%5Coutside.db",
        "../outside.db",
        "link.db",
        "%00",
    ):
        for page in ("", "results.csv", "report.html"):
            assert client.get(f"/campaigns/{name}/{page}").status_code == 404
        assert client.post(f"/campaigns/{name}/plates").status_code == 404
    assert client.get("/static/../guard.py").status_code == 404
    assert "link" not in client.get("/").text.partition("<main")[2]


def test_no_name_of_a_new_campaign_leads_out_or_overwrites(
    terminal, open_tab, tmp_path
):
    Path("link.db").symlink_to("../planted.db")
    tab, before = open_tab("/new?example").press("Continue"), set(tmp_path.rglob("*"))
    for name in ("../x", f"{tmp_path}/x", r"..\x", ".x", "", "NUL", "a:b", "C", "link"):
        assert list(tab.press("Start the campaign", name=name).errors) == ["name"]
    assert set(tmp_path.rglob("*")) == before


def test_a_path_in_place_of_a_table_is_not_opened(tab, terminal, tmp_path):
    (path := tmp_path / "old.csv").write_text(
        "ligand,base,temperature,yield\ndppf,CsF,40,5"
    )
    address, data = tab.follow("Import").form("Check the results")
    tab.send(address, data | {"table.name": str(path), "table.data": ""})
    assert "empty" in tab.errors["table"]


def test_uploads_have_a_limit(open_tab, client, monkeypatch):
    monkeypatch.setattr(entry, "MAX_FILE_BYTES", 100)
    file = io.BytesIO(b"ligand\n" + b"x\n" * 47), "big.csv"
    tab = open_tab("/new").press("Continue", name="kept", table=file)
    assert (tab.errors, tab.value("name")) == ({"table": entry.TOO_LARGE}, "kept")
    monkeypatch.setitem(client.application.config, "MAX_CONTENT_LENGTH", 1000)
    answer = client.post("/new", data={"table": "x" * 1001})
    assert answer.status_code == 413
    assert entry.TOO_LARGE in answer.text


def test_users_text_stays_text(open_tab, client):
    mark = "\"'><x-mark onclick=a>{{7*7}}"
    table = f"l{mark}\tbase\na{mark}\t=SUM(A1)\nb{mark}\tCsF"
    tab = open_tab("/new").press("Continue", name="c & d", table=table, header_row="1")
    assert not tab.errors
    pages = [tab.page]
    tab.press("Start the campaign", {"epsilon": "1", "reward_name": f"y{mark}"})
    tab.follow("Plates").press("Plan the plate", size="24").follow("Enter results")
    pages.append(tab.press("Check the results", {"well:A1": mark}).page)
    tab.store({f"means:{mark}": "0", "well:A2": "5"})
    for rest in ("", "plates", "plates/1", "plates/1/mend", "rules", "goal", "report"):
        pages.append(open_tab(f"/campaigns/c & d.db/{rest}").page)
    for page in pages:
        assert mark in page.text
        assert not page.select("x-mark, [onclick]")
    answer = client.get("/campaigns/c & d.db/plates/1/sheet.csv")
    assert ",'=SUM(A1)," in answer.text
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]


def test_a_file_that_is_no_campaign_says_so(client):
    Path("notes.db").write_text("my notes" * 50)
    assert "is not a skpure campaign" in client.get("/campaigns/notes.db/").text
