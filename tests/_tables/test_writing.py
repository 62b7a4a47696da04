import csv
import errno
import io
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skpure._tables.sheets import as_written, read_sheets
from skpure._tables.writing import _as_text, _as_workbook, table_writer, write_whole

TABLE = pd.DataFrame({"pull": ["p-1"]})


@given(st.lists(st.text('a ,;"\r\n\té'), min_size=1), st.sampled_from(",\t"))
def test_any_text_comes_back_exactly(cells, delimiter):
    row = ["x", *cells]
    text = _as_text([row], delimiter)
    assert list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)) == [row]
    (sheet,) = read_sheets(text.encode(), "utf-8", delimiter)
    assert list(map(as_written, sheet.rows[1])) == row


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.sampled_from([*"a \0\x1b\v\n\uffff😀", "\rb", "_x000D_", "_x1024_"]))
)
def test_a_workbook_holds_any_text(parts):
    row = ["x" + "".join(parts)]
    (sheet,) = read_sheets(_as_workbook([row]))
    assert list(map(as_written, sheet.rows[1])) == row


@pytest.mark.parametrize(
    "rows",
    [[["a"], ["x" * 32_768]], [["😀" * 16_384]], [["a"] * 16_385], [["a"]] * 4],
    ids=["text", "emoji", "columns", "rows"],
)
def test_what_a_workbook_cannot_hold_is_refused(rows, monkeypatch):
    monkeypatch.setattr("skpure._tables.writing._XLSX_ROWS", 3)
    with pytest.raises(ValueError, match=r"Write a \.csv"):
        _as_workbook(rows)


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "Full"), KeyboardInterrupt()])
def test_a_failed_write_leaves_what_was_there(tmp_path, monkeypatch, error):
    def fail(descriptor):
        raise error

    monkeypatch.setattr("os.fsync", fail)
    (report := tmp_path / "report.html").write_text("earlier")
    with pytest.raises(type(error)):
        write_whole(report, b"later")
    with pytest.raises(type(error)):
        table_writer(str(tmp_path / "plate.csv"))(TABLE)
    assert {p: p.read_text() for p in tmp_path.iterdir()} == {report: "earlier"}


def test_a_plate_appears_only_whole_and_replaces_only_an_empty_file(tmp_path):
    path = str(tmp_path / "plate.csv")
    first, second = table_writer(path), table_writer(path)
    assert not list(tmp_path.iterdir())
    Path(path).touch()
    first(TABLE)
    with pytest.raises(ValueError, match="already exists"):
        second(pd.DataFrame({"pull": ["p-2"]}))
    assert Path(path).read_text() == "pull\np-1\n"
