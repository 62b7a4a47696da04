"""Tables for a spreadsheet, in which text stays text."""

from __future__ import annotations

import io
import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skpure._text import cell_text

if TYPE_CHECKING:
    import pandas as pd

_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARACTERS = 1_048_576, 16_384, 32_767
# What XML cannot hold, and what would be read as the code for such a character.
_UNSTORABLE = re.compile(
    r"[\0-\x08\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]|\r(?!\n)|_(?=x[0-9a-fA-F]{4}_)"
)
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_Grid = list[list[str]]


def table_writer(path: str) -> Callable[[pd.DataFrame], None]:
    """Give a way to write a new file, or standard output for "-".

    The checks come first, so that no pulls are handed out for a file that cannot be
    written. A table with no rows makes no file.
    """
    if path == "-":
        return lambda table: _print(_as_text(_rows(table), ","))
    target = Path(path)
    if target.suffix.lower() not in _FORMATS:
        raise ValueError(f"The name {path} must end in one of {', '.join(_FORMATS)}.")
    _refuse_existing(target)
    with _draft(target):
        pass

    def write(table: pd.DataFrame) -> None:
        if len(table):
            data = table_bytes(table, target.suffix)
            _refuse_existing(target)  # it may have appeared while pulls were planned
            write_whole(target, data)

    return write


def table_bytes(table: pd.DataFrame, suffix: str) -> bytes:
    """The content of a .csv, .tsv or .xlsx file."""
    return _FORMATS[suffix.lower()](_rows(table))


def write_whole(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that a failure leaves what was there."""
    if path.exists() and not path.is_file():  # a device or a pipe
        path.write_bytes(data)
        return
    with _draft(path) as draft:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    """An empty file beside `path`, which is gone after the block."""
    draft = path.resolve().with_name(f".skpure-{secrets.token_hex(4)}.part")
    try:
        draft.touch(exist_ok=False)
        yield draft
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _refuse_existing(path: Path) -> None:
    if path.exists() and path.stat().st_size:
        raise ValueError(
            f"{path} already exists, and may hold results. Choose another name."
        )


def _print(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _rows(table: pd.DataFrame) -> _Grid:
    body = table.itertuples(index=False, name=None)
    return [list(map(cell_text, row)) for row in (table.columns, *body)]


def _as_text(rows: _Grid, delimiter: str) -> str:
    # The csv module would not quote outer spaces, nor a bare return in Python 3.11.
    needs_quotes = re.compile(rf'[{delimiter}"\r\n]|^\s|\s$').search

    def field(cell: str) -> str:
        return '"' + cell.replace('"', '""') + '"' if needs_quotes(cell) else cell

    return "".join(delimiter.join(field(_guard(c)) for c in row) + "\n" for row in rows)


def _guard(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula and not _PLAIN_NUMBER.fullmatch(cell) else cell


def _as_text_file(rows: _Grid, delimiter: str) -> bytes:
    text = _as_text(rows, delimiter)
    # Without the byte-order mark, Excel garbles accents.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _code(character: re.Match[str]) -> str:
    return f"_x{ord(character[0]):04X}_"


def _refuse_overflow(rows: _Grid) -> None:
    """openpyxl would cut a long text short, or write what Excel cannot open."""
    advice = "Write a .csv, which has no such limit."
    if len(rows) > _XLSX_ROWS or len(rows[0]) > _XLSX_COLUMNS:
        size = f"{_XLSX_ROWS:,} rows and {_XLSX_COLUMNS:,} columns"
        raise ValueError(f"A workbook holds {size} at most. {advice}")
    for row in rows:
        for name, text in zip(rows[0], row, strict=True):
            if len(text.encode("utf-16-le")) > 2 * _XLSX_CHARACTERS:  # as Excel counts
                raise ValueError(
                    f"A text under {name!r:.60} is longer than the "
                    f"{_XLSX_CHARACTERS:,} characters of a workbook's cell. {advice}"
                )


def _as_workbook(rows: _Grid) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    rows = [[_UNSTORABLE.sub(_code, text) for text in row] for row in rows]
    _refuse_overflow(rows)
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
        cell = WriteOnlyCell(sheet, text)
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for row in rows:
        sheet.append([stored(text) for text in row])
    data = io.BytesIO()
    workbook.save(data)
    return data.getvalue()


_FORMATS: dict[str, Callable[[_Grid], bytes]] = {
    ".csv": lambda rows: _as_text_file(rows, ","),
    ".tsv": lambda rows: _as_text_file(rows, "\t"),
    ".xlsx": _as_workbook,
}
