"""Files as grids of text: CSV, TSV and xlsx."""

import csv
import io
import re
import unicodedata
import warnings
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

# What spreadsheets save text as. Allowing more makes short files ambiguous.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
DELIMITERS = ",;\t"
MAX_BYTES = 500_000_000
MAX_CELLS = 20_000_000
UNCALCULATED = "#UNCALCULATED!"
_SNIFFED_CHARACTERS = 65_536
# Hidden from the sniffer, which would try each as the way of quoting, and tie.
_QUOTING = re.compile(r""""[^"]*"|["'~\\]""")


class _TooLarge(ValueError):
    """The file may be sound, but would not fit in memory as text."""


class Exact(str):
    """The text of a cell that is stored as a number, so its point is decimal."""

    __slots__ = ()


_NO_VALUE = Exact()  # unlike the empty text that a formula may give


@dataclass(frozen=True)
class Sheet:
    """The rows that hold anything, by the number that a spreadsheet shows."""

    rows: dict[int, list[str]]
    title: str | None = None
    delimiter: str | None = None


def read_sheets(
    data: bytes, encoding: str | None = None, delimiter: str | None = None
) -> list[Sheet]:
    """The visible sheets of a workbook, or the one sheet of a text file."""
    if len(data) > MAX_BYTES:
        raise ValueError(f"The file is over the limit of {MAX_BYTES // 10**6} MB.")
    if data.startswith(b"PK\x03\x04"):
        return _read_workbook(data)
    return [_read_text(_decode(data, encoding), delimiter)]


def tidy(text: str) -> str:
    """Remove differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.replace("\r\n", "\n").strip()


def _check_size(n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise _TooLarge(
            f"The table is over the limit of {MAX_CELLS:,} cells. From Python, "
            "Campaign.create takes an array or a sparse matrix of features."
        )


def _decode(data: bytes, encoding: str | None) -> str:
    import chardet

    if encoding is None:
        encoding = chardet.detect(
            data, include_encodings=ENCODINGS, max_bytes=len(data) + 1
        )["encoding"]
    if encoding is None:
        raise ValueError(
            "The file is not CSV, TSV or xlsx, or holds control characters. Save it "
            "as one of those, or give its --encoding."
        )
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise ValueError(f"{error}. Give the right --encoding.") from None


def _read_text(text: str, delimiter: str | None) -> Sheet:
    import clevercsv

    if "\0" in text:
        line = 1 + text.count("\n", 0, text.index("\0"))
        raise ValueError(f"Line {line} has a NUL. Remove it, or check the --encoding.")
    if delimiter is None:
        sample = _QUOTING.sub("x", text[:_SNIFFED_CHARACTERS])
        dialect = clevercsv.Sniffer().sniff(sample, DELIMITERS)
        if dialect is None:
            raise ValueError(
                "Cannot tell what separates the columns: give --delimiter."
            )
        delimiter = dialect.delimiter or "\t"  # a single column has none
    _check_size(text.count(delimiter) + text.count("\n"))
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    rows, number = {}, 0
    try:
        for number, cells in enumerate(reader, 1):
            if any(row := [tidy(cell) for cell in cells]):
                rows[number] = row
    except csv.Error as error:
        raise ValueError(
            f"Row {number + 1} cannot be read ({error}). Check its quotation marks."
        ) from None
    return Sheet(rows, delimiter=delimiter)


def _read_workbook(data: bytes) -> list[Sheet]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and such, never about values
            return _read_cells(data)
    except _TooLarge:
        raise
    except Exception as error:  # damage surfaces as any error of zip, XML or openpyxl
        raise ValueError(f"The file is not a readable xlsx workbook: {error}") from None


def _read_cells(data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    values = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    sheets, n_cells = [], 0
    for worksheet in values.worksheets:
        if worksheet.sheet_state != "visible":
            continue
        worksheet.reset_dimensions()  # some programs state them wrongly
        rows = {}
        for number, cells in enumerate(worksheet.iter_rows(), 1):
            _check_size(n_cells := n_cells + len(cells))
            rows[number] = [_cell_text(cell) for cell in cells]
        if not all(map(all, rows.values())):
            _mark_uncalculated(data, worksheet.title, rows)
        filled = {number: row for number, row in rows.items() if any(row)}
        sheets.append(Sheet(filled, worksheet.title))
    return sheets


def _mark_uncalculated(data: bytes, title: str, rows: dict[int, list[str]]) -> None:
    """A formula that a program saved without its result must not pass as blank."""
    from openpyxl import load_workbook

    worksheet = load_workbook(io.BytesIO(data), read_only=True)[title]
    worksheet.reset_dimensions()
    for row, cells in zip(rows.values(), worksheet.iter_rows(), strict=True):
        for position, cell in enumerate(cells):
            if cell.data_type == "f" and row[position] is _NO_VALUE:
                row[position] = UNCALCULATED


def _cell_text(cell: Any) -> str:
    """What the cell shows, but with all the digits of a number."""
    value = cell.value
    if value is None:
        return _NO_VALUE if cell.data_type == "n" else ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        number_format = cell.number_format or ""
        if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
            return f"{100 * value:.12g}%"
        if isinstance(value, int) and re.fullmatch("00+", number_format):
            return Exact(str(value).zfill(len(number_format)))
        return Exact(repr(value).removesuffix(".0"))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return tidy(str(value))
