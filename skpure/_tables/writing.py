"""Tables for a spreadsheet, in which text stays text."""

from __future__ import annotations

import csv
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skpure._text import cell_text

if TYPE_CHECKING:
    import pandas as pd

_XLSX_ROWS = 1_048_576
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
Rows = list[list[str]]


@contextmanager
def new_table(path: str) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Claim a new file, or standard output for "-", and give a way to fill it.

    Claiming comes first, so that no pulls are handed out for a file that cannot be
    written. A file that is left empty or unfinished is removed.
    """
    if path == "-":
        yield lambda table: _print(_as_text(_rows(table), ","))
        return
    target = Path(path)
    render = _FORMATS.get(target.suffix.lower())
    if render is None:
        raise ValueError(f"The name {path} must end in one of {', '.join(_FORMATS)}.")
    try:
        target.touch(exist_ok=False)
    except FileExistsError:
        raise ValueError(
            f"{path} already exists, and may hold results. Choose another name."
        ) from None
    finished = False

    def write(table: pd.DataFrame) -> None:
        nonlocal finished
        if len(table):
            target.write_bytes(render(_rows(table)))
            finished = True

    try:
        yield write
    finally:
        if not finished:
            target.unlink()


def _print(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _rows(table: pd.DataFrame) -> Rows:
    body = table.itertuples(index=False, name=None)
    return [list(map(cell_text, row)) for row in (table.columns, *body)]


def _as_text(rows: Rows, delimiter: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(_guard, row) for row in rows)
    return text.getvalue()


def _guard(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    cell = cell.replace("\r", "\n")  # Python 3.11 leaves a bare return unquoted
    return f"'{cell}" if is_formula and not _PLAIN_NUMBER.fullmatch(cell) else cell


def _as_text_file(rows: Rows, delimiter: str) -> bytes:
    text = _as_text(rows, delimiter)
    # Without the byte-order mark, Excel garbles accents.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _as_workbook(rows: Rows) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.utils import get_column_letter

    if len(rows) > _XLSX_ROWS:
        raise ValueError(f"A workbook holds {_XLSX_ROWS:,} rows at most. Write a .csv.")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("pulls")
    sheet.freeze_panes = "A2"
    for number, column in enumerate(zip(*rows[:200], strict=True), 1):
        width = min(50, max(10, 2 + max(map(len, column))))
        sheet.column_dimensions[get_column_letter(number)].width = width

    def stored(text: str) -> Any:
        if not text:
            return None
        if _PLAIN_NUMBER.fullmatch(text) and f"{float(text):.15g}" == text:
            return float(text)
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for row in rows:
        sheet.append([stored(text) for text in row])
    data = io.BytesIO()
    workbook.save(data)
    return data.getvalue()


_FORMATS: dict[str, Callable[[Rows], bytes]] = {
    ".csv": lambda rows: _as_text_file(rows, ","),
    ".tsv": lambda rows: _as_text_file(rows, "\t"),
    ".xlsx": _as_workbook,
}
