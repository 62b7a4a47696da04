import base64
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

NAMES = ["<script>alert(1)</script>", "$\\bad$ & co", '配体 "a"', "{{ 7 * 7 }}"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_stands_alone_and_keeps_names_as_text(lab):
    lab.save("odd.csv", [{"<i>name</i>": name, "n": i} for i, name in enumerate(NAMES)])
    lab("init c.db odd.csv --epsilon 0.1 --seed 0")
    lab("report c.db")
    assert "none yet" in Page("report.html").texts

    rows = lab.table("ask c.db -n 12")
    lab.save("plate.csv", [row | {"reward": row["n"]} for row in rows])
    lab("tell c.db plate.csv")
    assert lab("report c.db").stderr == ""
    page = Page("report.html")
    assert {*NAMES, "<i>name</i>"} <= set(page.texts)
    assert not page.tags & {"script", "i", "link"}

    prefix = "data:image/svg+xml;base64,"
    assert [link.startswith(prefix) for link in page.links] == [True] * 4
    leaders = ElementTree.fromstring(base64.b64decode(page.links[0][len(prefix) :]))
    assert {f"{name} / {i}" for i, name in enumerate(NAMES)} <= set(leaders.itertext())
    assert "is within 0.1 of the best." in "".join(page.texts)


def test_a_report_is_not_named_as_another_format(lab, plate):
    assert "must end in .html" in lab.refuses("report c.db -o report.pdf")
    assert not Path("report.pdf").exists()


def test_another_page_is_not_overwritten(lab, plate):
    Path("report.html").write_text("<p>Mine</p>")
    assert "is not a report" in lab.refuses("report c.db")
    assert Path("report.html").read_text() == "<p>Mine</p>"
