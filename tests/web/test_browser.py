import shutil

import pytest

from skpure import BayesianIdentifier, Campaign

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH"),
]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def page(browser, server):
    """On a tablet. No script may fail, and nothing may be fetched from elsewhere."""
    page, trouble = browser.new_page(viewport={"width": 768, "height": 1024}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda said: trouble.append(said.text))
    own = (f"http://127.0.0.1:{server.port}/", "data:")
    page.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))
    page.goto(server.address)
    yield page
    page.close()
    assert not trouble


def click(page, name, then, **how):
    """Click, and wait for the page that has this text. It must fit the width."""
    page.locator("a, button").get_by_text(name, exact=True).first.click(**how)
    see(page, then)


def see(page, text):
    page.locator("main").get_by_text(text).first.wait_for()
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def paste(page, text):
    page.evaluate(
        """text => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text", text);
            const options = {clipboardData, bubbles: true, cancelable: true};
            document.activeElement.dispatchEvent(new ClipboardEvent("paste", options));
        }""",
        text,
    )


def rewards(path):
    wells = Campaign.open(path).plates[0].wells
    return {well.name: well.reading for well in wells if well.status == "told"}


def test_a_campaign_by_mouse(page, server, tmp_path):
    assert "token" not in page.url
    click(page, "New campaign", "What can you vary?")
    page.get_by_label("Name of the campaign").fill("By mouse")
    (levels := tmp_path / "levels.csv").write_text("ligand,base\na,x\nb,y\nc,")
    page.get_by_label("or a file").first.set_input_files(levels)
    click(page, "Continue", "6 candidates")
    assert not page.get_by_label("How many").is_visible()
    page.get_by_label("The best few").check()
    page.get_by_label("How many").fill("2")
    click(page, "Start the campaign", "Give a plain number")
    page.keyboard.type("3")  # the field at fault has the focus
    click(page, "Start the campaign", "The campaign is set up", click_count=2)

    click(page, "Plan the first plate", "Same in every well")
    page.get_by_label("24", exact=True).check()
    click(page, "Plan the plate", "Well by well", click_count=2)
    page.reload()
    page.go_back()
    click(page, "Plan the plate", "Enter their results first")
    path = server.folder / "By mouse.db"
    assert len(Campaign.open(path).pull_table()) == 24

    page.get_by_role("link", name="Plate 1").click()
    with page.expect_download() as download:
        click(page, "Download .csv", "Well by well")
    assert download.value.suggested_filename == "By mouse plate 1.csv"
    header, *rows = download.value.path().read_text().splitlines()
    click(page, "Enter results", "From the reader")
    filled = [f"{row}{number}" for number, row in enumerate(rows)]
    page.locator("textarea").fill("\n".join([header, *filled]))
    click(page, "Check the results", "Does this look right?")
    click(page, "Store these results", "of plate 1 are stored", click_count=2)
    page.go_back()
    click(page, "Store these results", "of plate 1 are stored")
    assert list(rewards(path).values()) == list(range(24))
    page.get_by_text("Working it out").wait_for(state="detached")
    assert not page.get_by_text("Show the forecast").count()
    click(page, "Report", "The plates")


def test_a_large_plate_by_keyboard(page, server):
    path, keys = server.folder / "keys.db", page.keyboard
    campaign = Campaign.create(path, BayesianIdentifier(epsilon=3), list("abcdef"))
    campaign.ask_table(wells=384, reserve="P24")
    page.goto(f"{page.url}campaigns/keys.db/plates/1/results")
    for _ in range(30):
        keys.press("Tab")
        if page.locator(".well input:focus").count():
            break
    for text, key in [("1", "Enter"), ("2", "ArrowDown"), ("3", "ArrowRight")]:
        keys.type(text)
        keys.press(key)
    paste(page, "\t".join("9" * 23))  # too wide from B3
    paste(page, "4\t5\r\n6\t7\r\n")
    with page.expect_event("dialog") as leaving:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.evaluate("setTimeout(() => document.querySelector('nav a').click())")
    assert leaving.value.type == "beforeunload"
    page.wait_for_function("() => document.forms[0].checkValidity()")
    keys.press("Tab")
    keys.press("Enter")
    see(page, "Does this look right?")
    keys.press("Tab")
    keys.press("Enter")
    see(page, "of plate 1 are stored")
    typed = {"A1": 1, "A2": 2, "B2": 3, "B3": 4, "B4": 5, "C3": 6, "C4": 7}
    assert rewards(path) == typed

    page.goto(page.url.partition("?")[0] + "plates/1/mend")
    page.get_by_label("A1:").focus()
    for key in ("ArrowRight", "Space", "Tab", "8", "Enter"):
        keys.press(key)
    see(page, "A2: 2 becomes 8")
    assert rewards(path) == typed | {"A2": 8}
    page.emulate_media(media="print")
    assert not page.locator("nav").is_visible()
    assert page.get_by_text("Well by well").is_visible()
