import csv
import io
from pathlib import Path

import pytest
from click.testing import CliRunner

from skpure.cli import main

ARMS = """\
id,ligand,base,loading
00120,XPhos,None,0.5
00121,XPhos,NA,1.25
00122,Josiphos é,None,2.5
00123,Josiphos é,NA,0.5
00124,=SUM(A1),None,1.25
00125,<b>$\\bad$</b>,NA,2.5
"""


class Lab:
    """The command line, in a folder of its own."""

    def __call__(self, *arguments, **options):
        result = self.attempt(*arguments, **options)
        assert result.exit_code == 0, result.output
        return result

    def attempt(self, *arguments, **options):
        words = [*arguments[0].split(), *map(str, arguments[1:])]
        return CliRunner().invoke(main, words, catch_exceptions=False, **options)

    def refuses(self, *arguments, **options):
        """Run a command that must fail in one line, and return that line."""
        result = self.attempt(*arguments, **options)
        assert result.exit_code != 0, result.output
        assert result.stderr.splitlines()[-1].startswith("Error: ")
        return result.stderr.splitlines()[-1]

    def table(self, *arguments):
        return list(csv.DictReader(io.StringIO(self(*arguments).stdout)))

    def save(self, name, rows):
        with open(name, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)

    def rewards(self):
        rows = self.table("pulls c.db")
        return {r["pull"]: float(r["reward"]) for r in rows if r["status"] == "told"}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("arms.csv").write_text(ARMS, encoding="utf-8")
    return Lab()


@pytest.fixture
def plate(lab):
    """One pull of each arm of c.db, filled in and saved but not told."""
    lab("init c.db arms.csv --epsilon 5 --reward-range -100 100 --method action")
    rows = lab.table("ask c.db -n 6")
    for row, reward in zip(rows, ["12.5", "-3", "0", "47.125", "9", "80"], strict=True):
        row["reward"] = reward
    lab.save("plate.csv", rows)
    return rows
