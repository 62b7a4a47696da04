import csv
import re
import textwrap

import pytest
import results

ROWS = [{"Problem": "a, b", "Pulls": "1,500"}, {"Problem": "c", "Wrong": "0 of 9"}]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "FOLDER", tmp_path)
    monkeypatch.setattr(results, "_commit", lambda: "abc1234")
    return tmp_path


@pytest.mark.parametrize("data", [["--data", "/my data"], ["--data=/my data"]])
def test_a_saved_table_says_how_it_was_made(folder, monkeypatch, data):
    monkeypatch.setattr("sys.argv", ["/here/try.py", "--save", *data, "--plate", "96"])
    results.publish("try", iter([*ROWS, "A note."]), save=True, runs=9)
    head, table, note = (folder / "try.rst").read_text(encoding="utf-8").split("\n\n")
    assert "``try.py --data PATH --plate 96``, 9 runs, at abc1234\n" in head
    assert list(csv.reader(textwrap.dedent(table).splitlines())) == [
        ["Problem", "Pulls", "Wrong"],
        ["a, b", "1,500", ""],
        ["c", "", "0 of 9"],
    ]
    assert note == "A note.\n"


def test_a_table_is_only_printed_unless_saved(folder, capsys):
    results.publish("try", ROWS, save=False)
    assert "Pulls: 1,500" in capsys.readouterr().out
    assert not list(folder.iterdir())


def test_a_trial_run_cannot_be_saved():
    with pytest.raises(SystemExit):
        results.parser("", "").parse_args(["--quick", "--save"])


def test_the_manual_shows_every_saved_table_once():
    page = results.FOLDER.with_suffix(".rst").read_text(encoding="utf-8")
    shown = re.findall(r"^\.\. include:: results/(.+)", page, re.MULTILINE)
    assert sorted(shown) == sorted(path.name for path in results.FOLDER.iterdir())
