import csv
import io
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner

from skpure.cli import main

if not (find_spec("flask") and find_spec("waitress")):
    collect_ignore_glob = ["test_*.py"]

JARGON = re.compile(r"\b(arms?|pulls?|epsilon|rewards?)\b|--[a-z]| [a-z]+_[a-z]+", re.I)
LEVELS = """\
ligand,ligand.price,base,temperature
XPhos,12,K3PO4,40
SPhos,9,CsF,100
dppf,2,,
"""


class Tab:
    """A browser's tab without scripts: it sends a form as that stands on the page."""

    def __init__(self, client):
        self.client = client

    def go(self, address):
        return self._show(self.client.get(address, follow_redirects=True))

    def follow(self, text):
        return self.go(self._with_text("a", text)["href"])

    def form(self, button, changes=()):
        """What pressing a button would send, after some fields were changed."""
        form, data = self.page.form, {}
        for field in form.select("input, select, textarea"):
            values = data.setdefault(field["name"], [])
            if field.name == "textarea":
                values.append(field.text.removeprefix("\n"))
            elif field.name == "select":
                option = field.select_one("[selected]") or field.option
                values.append(option.get("value", option.text))
            elif field.get("type") in (None, "hidden") or field.has_attr("checked"):
                values.append(field["value"])
        assert data.keys() >= dict(changes).keys()
        if (pressed := self._with_text("button", button)).get("name"):
            data[pressed["name"]] = pressed["value"]
        return form["action"], data | dict(changes)

    def send(self, address, data):
        return self._show(self.client.post(address, data=data, follow_redirects=True))

    def press(self, button, changes=(), **more):
        return self.send(*self.form(button, dict(changes) | more))

    def store(self, changes=(), **more):
        self.press("Check the results", changes, **more).press("Store these results")
        assert self.page.select(".banner.done"), self.errors
        return self

    @property
    def text(self):
        return " ".join(self.page.main.get_text(" ").split())

    @property
    def errors(self):
        """By the field that each stands beside, or "" for the top."""
        found = self.page.select(".error")
        return {e.get("id", "").removesuffix("-error"): e.text for e in found}

    def value(self, name):
        return self.page.find(attrs={"name": name})["value"]

    def _with_text(self, tag, text):
        return next(e for e in self.page.select(tag) if e.text.strip().startswith(text))

    def _show(self, response):
        from bs4 import BeautifulSoup

        assert response.status_code == 200, response.text
        self.page = BeautifulSoup(response.text, "html.parser")
        self.address = response.request.full_path
        if self.page.main.progress:
            return self.go(self.address)
        said = self.page.main.find_all(string=JARGON)
        assert not [text for text in said if text.parent.name != "textarea"]
        assert "This step failed" not in self.text
        return self


@pytest.fixture(scope="session")
def app():
    """One for all, as compiling its templates takes longer than most tests."""
    from skpure.web.app import create_app
    from skpure.web.guard import Guard
    from skpure.web.jobs import Jobs

    class InThisProcess(Jobs):
        def start_workers(self):
            return ThreadPoolExecutor(1)

    with InThisProcess() as jobs:
        app = create_app(None, Guard("secret", 8000), jobs)
        app.config.update(SERVER_NAME="localhost:8000", TESTING=True)
        yield app


@pytest.fixture
def client(app, tmp_path, monkeypatch):
    (folder := tmp_path / "lab").mkdir()
    monkeypatch.chdir(folder)
    app.config["FOLDER"] = folder
    client = app.test_client()
    client.get("/?token=secret")
    return client


@pytest.fixture
def open_tab(client):
    return lambda address: Tab(client).go(address)


class Terminal:
    """The command line, on the campaign c.db."""

    def __call__(self, command, *more):
        name, *words = command.split()
        result = CliRunner().invoke(main, [name, "c.db", *words, *more])
        assert result.exit_code == 0, result.output
        return result.stdout

    def pulls(self):
        return list(csv.DictReader(io.StringIO(self("pulls"))))

    def rewards(self, column="reward"):
        rows = (row for row in self.pulls() if row["status"] == "told" and row[column])
        return {row.get("well") or row["pull"]: float(row[column]) for row in rows}


@pytest.fixture
def terminal(client, tmp_path):
    (levels := tmp_path / "levels.csv").write_text(LEVELS)
    terminal = Terminal()
    options = "--levels --epsilon 3 --reward-name yield --reward-range 0 100 --seed 0"
    terminal(f"init {options}", str(levels))
    return terminal


@pytest.fixture
def tab(terminal, open_tab):
    """On a campaign of 12 sets of conditions, which the command line has made."""
    return open_tab("/").follow("c")


@pytest.fixture
def results(terminal, open_tab):
    """On the results of its first plate, whose last well is reserved."""
    terminal("ask --plate 24 --reserve D6")
    return open_tab("/campaigns/c.db/").follow("Enter results")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The real command. It runs away from the checkout, so a wheel can be tested."""
    folder = tmp_path_factory.mktemp("served")
    command = [sys.executable, "-m", "skpure", "serve", "--no-browser"]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            run.address = next(line.strip() for line in run.stdout if "token=" in line)
            run.folder, run.port = folder, urlsplit(run.address).port
            yield run
            run.send_signal(signal.SIGINT)
            assert run.wait(60) == 0
        finally:
            run.kill()
