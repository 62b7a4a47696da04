import base64
import itertools
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from skpure import BayesianIdentifier, Campaign
from skpure._inference.decision import futures
from skpure._views.outlook import describe_next_batch
from skpure._views.standing import Standing
from skpure.preprocessing import ArmEncoder

NAMES = ["<script>alert(1)</script>", "$\\bad$ & co", '配体 "a"', "{{ 7 * 7 }}"]
JARGON = re.compile(
    r"\b(arms?|pull\w*|epsilon|rewards?|spectrum|features?|nan|inf|sub-gaussian)\b"
    r"|ε|\w_\w|Identifier|Elimination|\bRAGE\b",
    re.IGNORECASE,
)
LIGANDS, HEATS = (
    {"XPhos": 0, "SPhos": 10, "dppf": 30},
    {"25 C": 0, "60 C": 12, "100 C": 4},
)
SUBSTRATES = {f"halide {letter}": 4 * i for i, letter in enumerate("abcdef")}
IMAGE = "data:image/svg+xml;base64,"


class Page(HTMLParser):
    def __init__(self, path="report.html"):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(Path(path).read_text(encoding="utf-8"))
        images = [base64.b64decode(link.removeprefix(IMAGE)) for link in self.links]
        self.drawn = [
            text.text
            for image in images
            for text in ElementTree.fromstring(image).iterfind(".//{*}text")
        ]
        self.text = " ".join(" ".join(self.texts + self.drawn).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.texts += [value for name, value in attributes if name == "alt"]

    def handle_data(self, data):
        if self.lasttag != "style":
            self.texts.append(data)


@pytest.fixture(autouse=True)
def few_futures(monkeypatch):
    monkeypatch.setattr(futures, "_N_FUTURES", (20, 20))


def measure(table, noise):
    effects = table["ligand"].map(LIGANDS) + table["heat"].map(HEATS)
    if "substrate" in table:
        effects += table["substrate"].map(SUBSTRATES)
    return (
        20
        + effects
        + np.random.default_rng(len(table)).uniform(-1, 1, len(table)) * noise
    )


def screen(lab, options, plates=(40,), noise=10):
    """Run a small screen, and return its report."""
    levels = itertools.product(LIGANDS, HEATS)
    lab.save("all.csv", [{"ligand": a, "heat": b} for a, b in levels])
    lab.save("cases.csv", [{"substrate": name} for name in SUBSTRATES])
    lab(f"init c.db all.csv --epsilon 2 --reward-name yield --seed 0 {options}")
    with Campaign.open("c.db") as campaign:
        for size in plates:
            if len(plate := campaign.ask_table(size)):
                campaign.tell_table(plate.assign(reward=measure(plate, noise)))
    assert lab("report c.db").stderr == ""
    page = Page()
    assert not JARGON.findall(page.text), JARGON.search(page.text)
    return page


def test_the_report_stands_alone_and_keeps_names_as_text(lab):
    lab.save("odd.csv", [{"<i>name</i>": name, "n": i} for i, name in enumerate(NAMES)])
    lab.save("cases.csv", [{"<b>": f"{name}!"} for name in NAMES])
    lab("init c.db odd.csv --cases cases.csv --epsilon 0.1 --reward-name $\\no$<b>")
    lab("report c.db")
    assert "none yet" in Page().texts

    with Campaign.open("c.db") as campaign:
        plate = campaign.ask_table(12)
        campaign.tell_table(plate.assign(reward=plate["n"].astype(float)))
    assert lab("report c.db").stderr == ""
    page = Page()
    assert {*NAMES, "<i>name</i>"} <= set(page.texts)
    assert not page.tags & {"script", "i", "b", "link"}
    assert {link.startswith(IMAGE) for link in page.links} == {True}
    assert {*(f"{name}!" for name in NAMES), "$\\no$<b>"} <= set(page.drawn)


def test_a_screen_over_substrates_against_current_practice(lab):
    options = "--cases cases.csv --baseline arm=0"
    page = screen(lab, options, plates=(54,), noise=0)
    # The table is complete, so that every number is known exactly.
    assert (
        "9 sets of conditions gives the highest yield, averaged over 6 substrates"
        in page.text
    )
    assert "ligand dppf heat 60 C Expected yield: 72.0. Measured on every" in page.text
    assert "expected yield of 30.0. The answer is 42.0 higher. " in page.text
    assert "dppf +16.7 SPhos −3.3 XPhos −13.3" in page.text
    assert "25 C −5.3 60 C +6.7 100 C −1.3" in page.text
    assert "average 72.0 (62.0 to 82.0)" in page.text
    assert "no more experiments are needed" in page.text
    assert {*SUBSTRATES, "Current practice", "82"} <= set(page.drawn)
    order = ["How sure", "Compared with", "would buy", "by substrate", "each factor"]
    places = [page.text.index(words) for words in [*order, "The leaders", "Progress"]]
    assert places == sorted(places)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--n-best 2", "Which 2 of 9 sets of conditions give the highest yield?"),
        ("--threshold 45", "3 sets of conditions appear to have a yield above 45."),
        ("--threshold 90", "No set of conditions appears to have a yield above 90."),
        ("--minimize --threshold 27", "appear to have a yield below 27."),
        ("--minimize --baseline arm=7", "lower (likely"),
    ],
)
def test_the_words_follow_the_question(lab, options, words):
    assert words in screen(lab, options, noise=2).text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "plates", "label", "percentage"),
    [
        ("", (), "too early to say", None),
        ("", (8,), "too early to say", None),
        ("", (40,), "estimated, not proved", "about 95%"),
        (
            "--method certified --noise 6 --delta 0.01",
            (None,) * 30,
            "proved",
            "most 1%",
        ),
        ("--method action --reward-range 0 100", (None,) * 2, "proved", "most 5%"),
        ("--method fixed --C 200 --noise 6", (None,) * 2, "proved", "most 5%"),
        ("--method fixed --noise 6", (None,), "a rough estimate", None),
        ("--method certified --noise 0.1", (None,) * 2, "not reliable", None),
    ],
)
@pytest.mark.filterwarnings("ignore::skpure.exceptions.AssumptionWarning")
def test_a_percentage_is_given_only_if_the_guarantee_states_one(
    lab, options, plates, label, percentage
):
    text = screen(lab, options, plates).text
    assert re.search(rf"How sure: (not settled yet \()?{label}", text)
    assert percentage in text if percentage else "%" not in text


@pytest.mark.slow
def test_a_wide_margin_does_not_read_as_a_firm_answer(lab):
    screen(lab, "--cases cases.csv --noise 0", plates=())
    cells = pd.read_csv("all.csv").merge(pd.read_csv("cases.csv")[:4], "cross")
    cells.assign(reward=measure(cells, 20)).to_csv("cells.csv", index=False)
    lab("observe c.db cells.csv")
    lab("report c.db")
    text = Page().text
    assert "How sure: not settled yet (estimated, not proved)" in text
    assert "nother set of conditions could still be up to" in text
    assert "The goal is a margin of 2." in text
    assert "Measured on 4 of the 6 substrates" in text


def test_a_lone_column_and_an_option_give_the_nouns(lab):
    Path("one.csv").write_text("id,Catalyst\n001,Pd\n002,Ni\n003,Cu\n")
    lab("init c.db one.csv --epsilon 0.001 --threshold 1420.4051")
    lab("report c.db --reward-name turnover")
    assert "Which of 3 catalysts have a turnover above 1,420.4051?" in Page().text
    assert "1420.4051" in lab("status c.db").output


def test_imported_results_count_as_experiments(lab):
    screen(lab, "", plates=())
    earlier = pd.concat([pd.read_csv("all.csv")[:8]] * 3)
    earlier.assign(reward=measure(earlier, 10)).to_csv("earlier.csv", index=False)
    lab("observe c.db earlier.csv")
    lab("report c.db")
    page = Page()
    assert "24 experiments so far (all imported), on 8 sets of conditions." in page.text
    assert "1 set of conditions was never measured" in page.text
    assert "Imported" in page.drawn
    header, best = lab("status c.db --top 1").output.splitlines()[-2:]
    assert (header.split()[-2:], best.split()[-2:]) == (
        ["pulls", "observed"],
        ["0", "3"],
    )
    assert not JARGON.findall(page.text)


def test_the_forecast_is_for_a_batch_of_the_last_size(lab):
    page = screen(lab, "--n-best 5 --budget 55", plates=(30, 25), noise=20)
    standing = Standing(campaign := Campaign.open("c.db"))
    sentence = describe_next_batch(standing.next_batch, standing.guarantee)
    assert f"The budget is used up. {sentence}" in page.text
    assert sentence.startswith("The next 25 experiments would")
    assert f" {campaign.identifier.forecast(25)['epsilon'].item():.2g}. " in sentence


def test_factors_are_found_in_sequences_and_numbers_but_not_in_names(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": [f"v{i}" for i in range(60)],
            "gene": ["M" + "".join(rng.choice(list("AG"), 2)) for _ in range(60)],
            "dose": np.arange(60),
        }
    )
    encoder = ArmEncoder(kinds={"id": "label", "gene": "sequence", "dose": "numeric"})
    finder = BayesianIdentifier(greater_is_better=False, random_state=0)
    X = np.c_[table["dose"] / 60, table["gene"].str[1] == "A"]
    campaign = Campaign.create(tmp_path / "c.db", make_pipeline(encoder, finder), table)
    campaign.observe(np.arange(60), X @ [0.0, 5.0] + rng.normal(size=60))
    second, _, dose = factors = Standing(campaign).factors.effects
    assert [f.name for f in factors] == ["gene, position 2", "gene, position 3", "dose"]
    assert [(v.level, v.verdict) for v in second.effects] == [
        ("G", "better"),
        ("A", "worse"),
    ]
    assert second.effects[0].size < 0
    assert [effect.level for effect in dose.effects][:2] == ["0 to 11", "12 to 23"]


def test_a_report_is_not_named_as_another_format(lab, plate):
    assert "must end in .html" in lab.refuses("report c.db -o report.pdf")
    assert not Path("report.pdf").exists()


def test_another_page_is_not_overwritten(lab, plate):
    Path("report.html").write_text("<p>Mine</p>")
    assert "is not a report" in lab.refuses("report c.db")
    assert Path("report.html").read_text() == "<p>Mine</p>"
