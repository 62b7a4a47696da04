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
MAX_WORKBOOK_CELLS = 4_000_000  # openpyxl makes an object of each
UNCALCULATED = "#UNCALCULATED!"
_SEPARATOR_HINT = re.compile(r'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.I)  # for Excel
_SNIFFED_CHARACTERS = 65_536
Rows = dict[int, list[str]]


class Exact(str):
    """The text of a cell that is stored as a number, so its point is decimal."""

    __slots__ = ()


class Merged(str):
    """The text of a cell above, which was merged with this one."""

    __slots__ = ()


class Verbatim(str):
    """The tidied text of a cell that was quoted, or typed into a workbook."""

    written: str


def as_written(cell: str) -> str:
    """A cell with its own spaces and line ends."""
    return cell.written if isinstance(cell, Verbatim) else cell


def _verbatim(text: str) -> str:
    if (tidied := tidy(text)) != text:
        tidied = Verbatim(tidied)
        tidied.written = text
    return tidied


_NO_VALUE = Exact()  # unlike the empty text that a formula may give


@dataclass(frozen=True)
class Sheet:
    """The rows that hold anything, by the number that a spreadsheet shows."""

    rows: Rows
    title: str | None = None
    delimiter: str | None = None


def read_sheets(
    data: bytes, encoding: str | None = None, delimiter: str | None = None
) -> list[Sheet]:
    """The visible sheets of a workbook, or the one sheet of a text file."""
    if len(data) > MAX_BYTES:
        raise ValueError(f"The file is over the limit of {MAX_BYTES // 10**6} MB.")
    if data.startswith(b"\xd0\xcf\x11\xe0") or data[30:].startswith(b"mimetypeapp"):
        raise ValueError(
            "The file is .xls or .ods, or has a password. Save it as .xlsx or CSV."
        )
    if data.startswith(b"PK\x03\x04"):
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, not values
                return _read_workbook(data)
        except Exception as error:  # damage shows as any error of zip, XML or openpyxl
            raise ValueError(f"The workbook cannot be read: {error}") from None
    return [_read_text(_decode(data, encoding), delimiter)]


def tidy(text: str) -> str:
    """Remove differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.replace("\r\n", "\n").strip()


def _check_size(n_cells: int, limit: int) -> None:
    if n_cells > limit:
        raise ValueError(
            f"The table is over the limit of {limit:,} cells. From Python, "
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
        return data.decode(encoding).replace("\ufeff", "")
    except UnicodeError as error:
        raise ValueError(f"{error}. Give the right --encoding.") from None


def _find_delimiter(text: str) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    # clevercsv's Sniffer would also try apostrophes as quotes, and tie on prose.
    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in DELIMITERS]
    scores = ConsistencyDetector().compute_consistency_scores(
        text[:_SNIFFED_CHARACTERS], dialects
    )
    return str(max(scores, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def _read_text(text: str, delimiter: str | None) -> Sheet:
    if "\0" in text:
        line = 1 + text.count("\n", 0, text.index("\0"))
        raise ValueError(f"Line {line} has a NUL. Remove it, or check the --encoding.")
    if hint := _SEPARATOR_HINT.match(text):
        text, delimiter = text[hint.end() :], delimiter or hint[1]
    delimiter = delimiter or _find_delimiter(text)
    _check_size(text.count(delimiter) + text.count("\n"), MAX_CELLS)
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, number, start = {}, 0, 0
    try:
        for number, cells in enumerate(reader, 1):
            source, start = "".join(lines[start : reader.line_num]), reader.line_num
            row = [tidy(cell) for cell in cells]
            for i, cell in enumerate(cells if row != cells else ()):
                if '"' + cell.replace('"', '""') + '"' in source:
                    row[i] = _verbatim(cell)
            if any(row):
                rows[number] = row
    except csv.Error as error:
        raise ValueError(
            f"Row {number + 1} cannot be read ({error}). Check its quotation marks."
        ) from None
    return Sheet(rows, delimiter=delimiter)


def _read_workbook(data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    values = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    grids: dict[str, Rows] = {}
    n_cells = 0
    for worksheet in values.worksheets:
        worksheet.reset_dimensions()  # some programs state them wrongly
        rows = grids[worksheet.title] = {}
        for number, cells in enumerate(worksheet.iter_rows(), 1):
            _check_size(n_cells := n_cells + len(cells), MAX_WORKBOOK_CELLS)
            if cells:
                rows[number] = [_cell_text(cell) for cell in cells]
    titles = [each.title for each in values.worksheets if each.sheet_state == "visible"]
    shown = [list(grids[title].values()) for title in titles]
    if any(len(set(map(len, rows))) > 1 or not all(map(all, rows)) for rows in shown):
        # Only a full load shows formulas and merges. It is safe now the size is known.
        book = load_workbook(io.BytesIO(data))
        for title in titles:
            grids[title] = _fill_false_blanks(grids[title], book[title])
    return [Sheet(grids[title], title) for title in titles]


def _fill_false_blanks(rows: Rows, worksheet: Any) -> Rows:
    """Neither a formula saved without its result nor a merged cell is blank."""
    for number, row in rows.items():
        for column, cell in enumerate(row, 1):
            if cell is _NO_VALUE and worksheet.cell(number, column).data_type == "f":
                row[column - 1] = UNCALCULATED
    rows = {number: row for number, row in rows.items() if any(row)}
    for merge in worksheet.merged_cells.ranges:
        column = merge.min_col
        for top in rows.get(merge.min_row, [])[column - 1 : column]:
            for number in rows.keys() & range(merge.min_row + 1, merge.max_row + 1):
                rows[number] += [""] * (column - len(rows[number]))
                rows[number][column - 1] = Merged(top)
    return rows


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
    return _verbatim(str(value))
