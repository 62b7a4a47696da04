"""Files as grids of text: CSV, TSV, JSON Lines and xlsx."""

import csv
import io
import json
import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from zipfile import ZipFile

from skpure._messages import Message

# What spreadsheets save text as. Allowing more makes short files ambiguous.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
DELIMITERS = ",;\t"
MAX_BYTES = 500_000_000
MAX_CELLS = 20_000_000
MAX_WORKBOOK_BYTES = 200_000_000  # unpacked: some four million cells
UNCALCULATED = "#UNCALCULATED!"
_SEPARATOR_HINT = re.compile(r'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.I)  # for Excel
_JSON = re.compile(r"""\A[\s\[]*\{\s*["']|^\{"[^"\n]+":.*\}\s*$""", re.M)
# openpyxl's unescape would also garble a name such as tile_x1024_y512.
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.I)
Rows = dict[int, list[str]]


class Exact(str):
    """The text of a cell that is stored as a number, so its point is decimal."""


class Merged(str):
    """The text of a cell above, which was merged with this one."""


class Verbatim(str):
    """The tidied text of a cell that was quoted, or typed into a workbook."""

    written: str


class Sheet(NamedTuple):
    """The rows that hold anything, by their number. Row 0 names JSON's fields."""

    rows: Rows
    title: str | None = None
    delimiter: str | None = None


def tidy(text: str) -> str:
    """Remove differences that nobody can see."""
    text = unicodedata.normalize("NFC", text)
    return text.replace("\xa0", " ").replace("\r\n", "\n").strip()


def as_written(cell: str) -> str:
    """A cell with its own spaces and line ends."""
    return cell.written if isinstance(cell, Verbatim) else cell


def _verbatim(text: str) -> str:
    if (tidied := tidy(text)) != text:
        tidied = Verbatim(tidied)
        tidied.written = text
    return tidied


def read_sheets(
    data: bytes, encoding: str | None = None, delimiter: str | None = None
) -> list[Sheet]:
    """The visible sheets of a workbook, or the one sheet of a text file."""
    _check_size(len(data), MAX_BYTES, "bytes")
    if data.startswith(b"PK\x03\x04"):
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, not values
                return list(_read_workbook(io.BytesIO(data)))
        except Exception as error:  # damage shows as any error of zip, XML or openpyxl
            problem = f"The workbook cannot be read ({error})."
            raise ValueError(f"{problem} Save it as .xlsx or CSV.") from None
    text = _decode(data, encoding)
    is_json = not delimiter and _JSON.search(text)
    return [_read_json_lines(text) if is_json else _read_csv(text, delimiter)]


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(f"The table is over the limit of {limit:,} {unit}.")


def _decode(data: bytes, encoding: str | None) -> str:
    from chardet import detect

    scope: dict[str, Any] = {"include_encodings": ENCODINGS, "max_bytes": MAX_BYTES}
    with suppress(UnicodeError):
        encoding = encoding or detect(data, **scope)["encoding"]
        if encoding and "\0" not in (text := data.decode(encoding)):
            return text.replace("\ufeff", "")
    problem = "The file is not CSV, TSV, JSON Lines or xlsx, or has a password or a "
    problem += "code such as NUL. Save it as .xlsx or CSV, or give its `encoding`."
    raise ValueError(Message(problem))


def _find_delimiter(sample: str) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    # Under a name with no semicolon, those that end lines are text, as in SQL.
    sample = sample if re.match(".*;", sample) else re.sub(r"(?m);\r?$", "", sample)
    # clevercsv's Sniffer would also try apostrophes as quotes, and tie on prose.
    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in DELIMITERS]
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    return str(max(scores, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def _read_csv(text: str, delimiter: str | None) -> Sheet:
    if hint := _SEPARATOR_HINT.match(text):
        text, delimiter = text[hint.end() :], delimiter or hint[1]
    delimiter = delimiter or _find_delimiter(text[: 2**16])
    _check_size(text.count(delimiter) + text.count("\n"), MAX_CELLS, "cells")
    # The csv module allows no space beside quotation marks, and forgets which had any.
    ends = rf"{re.escape(delimiter)}\r\n"
    parts = re.split(rf'(?<![^{ends}])[^\S{ends}]*((?:"[^"]*")+)[^\S{ends}]*', text)
    quoted = {part[1:-1].replace('""', '"') for part in parts[1::2]}
    csv.field_size_limit(MAX_BYTES)
    lines = io.StringIO("".join(parts), newline="")
    rows, number = {}, 0
    try:
        for cells in csv.reader(lines, delimiter=delimiter, strict=True):
            number += 1
            if any(row := [(_verbatim if c in quoted else tidy)(c) for c in cells]):
                rows[number] = row
    except csv.Error as error:
        problem = f"Row {number + 1} cannot be read ({error})."
        raise ValueError(f"{problem} Check its quotation marks.") from None
    return Sheet(rows, delimiter=delimiter)


def _read_json_lines(text: str) -> Sheet:
    records = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            records[number] = dict(_fields(json.loads(line))) if line.strip() else {}
        except (ValueError, AttributeError, RecursionError):
            problem = f"Line {number} is not one whole JSON object"
            raise ValueError(f"{problem}: {line.strip()!r:.60}") from None
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    _check_size(len(records) * len(names), MAX_CELLS, "cells")
    rows = {n: [record.get(k, "") for k in names] for n, record in records.items()}
    return Sheet({n: row for n, row in ({0: names} | rows).items() if any(row)})


def _fields(record: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.")
        elif type(value) in (int, float) and value - value == 0:  # it is finite
            yield tidy(prefix + key), Exact(value)
        else:
            if not isinstance(value, str):
                value = "" if value is None else json.dumps(value, ensure_ascii=False)
            # A model's output may end in half an emoji, which no file can hold.
            yield tidy(prefix + key), _verbatim(value.encode(errors="replace").decode())


def _read_workbook(file: io.BytesIO) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    size = sum(part.file_size for part in ZipFile(file).infolist())
    _check_size(size, MAX_WORKBOOK_BYTES, "bytes, unpacked")
    values = load_workbook(file, read_only=True, data_only=True)
    # Only a full load shows formulas and merges, and neither of those is blank.
    for sheet in load_workbook(file).worksheets:
        (stored := values[sheet.title]).reset_dimensions()  # some are stated wrongly
        rows = {
            number: row
            for number, cells in enumerate(stored.iter_rows(), 1)
            if any(row := [_cell_text(cell, sheet) for cell in cells])
        }
        for column, top, _, bottom in (m.bounds for m in sheet.merged_cells.ranges):
            for text in rows.get(top, [])[column - 1 : column]:
                for row in filter(None, map(rows.get, range(top + 1, bottom + 1))):
                    row += [""] * (column - len(row))
                    row[column - 1] = Merged(text)
        if sheet.sheet_state == "visible":
            yield Sheet(rows, sheet.title)


def _cell_text(cell: Any, formulas: Any) -> str:
    """What the cell shows, but with all the digits of a number."""
    value, number_format = cell.value, cell.number_format or ""
    if value is None:  # a formula's empty text has another type, and a gap no format
        is_unset = number_format and cell.data_type == "n"
        is_formula = is_unset and formulas[cell.coordinate].data_type == "f"
        return UNCALCULATED if is_formula else ""
    if isinstance(value, str):
        return _verbatim(_ESCAPED.sub(lambda code: chr(int(code[1], 16)), value))
    if isinstance(value, bool):
        return str(value).upper()
    if cell.data_type == "d":
        return str(value).removesuffix(" 00:00:00")
    if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return f"{100 * value:.12g}%"
    n_digits = len(number_format) if re.fullmatch("00+", number_format) else 0
    return Exact(repr(value).removesuffix(".0").zfill(n_digits))
