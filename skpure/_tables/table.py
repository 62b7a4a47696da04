"""A user's table: its named columns, and which row of the file each cell is in."""

import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from skpure._messages import Message, Option
from skpure._tables.commas import refuse_long_rows
from skpure._tables.header import IF_ONE_COLUMN, Names, guess_header, row_naming
from skpure._tables.sheets import MAX_BYTES, UNCALCULATED, Rows, Sheet, read_sheets
from skpure._text import fold

_ERROR_CELL = re.compile(r"#(N/A|NV|[A-Z][A-Z_/0]+[!?])|Err:\d{3}")
_NOTES = re.compile(r"\b(notes?|read ?me|info|about|meta(data)?|instructions)\b", re.I)


@dataclass(frozen=True)
class Form:
    """What the user said about a file. None means: work it out."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # 0 if there is no header


@dataclass(frozen=True)
class Table:
    """Named columns of text."""

    source: str
    header_row: int  # 0 if the names stand in no row, as in JSON Lines
    row_numbers: list[int]
    columns: dict[str, Sequence[str]]
    delimiter: str | None = None
    decimal: str | None = None
    header: Sequence[str] = ()  # as in the file, with its blank and repeated names
    rows: Sequence[Sequence[str]] = ()

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def has_decimal_commas(self) -> bool:
        """Whether the dialect leaves no doubt that 1,5 is a number."""
        return self.decimal == "," if self.decimal else self.delimiter == ";"

    def find(self, name: str) -> str | None:
        """This file's spelling of a column's name, if it has that column."""
        if name in self.columns and self.header.count(name) < 2:
            return name
        matches = [own for own in self.columns if fold(own) == fold(name)]
        if len(matches) > 1 or any(self.header.count(own) > 1 for own in matches):
            raise ValueError(f"{self.source} has two columns called {name!r}.")
        return matches[0] if matches else None

    def require(self, name: str, advice: str = "") -> str:
        """This file's spelling of the name of a column that it must have."""
        if (found := self.find(name)) is None:
            own = ", ".join(islice(self.columns, 30))
            template = "{} has no column {!r}; it has {}.{}"
            raise ValueError(Message(template, self.source, name, own, advice))
        return found

    def others(self, names: Sequence[str]) -> list[str]:
        """The columns that hold anything, apart from these."""
        known = set(map(fold, names))
        return [n for n, c in self.columns.items() if any(c) and fold(n) not in known]

    def after(self, name: str) -> tuple[str, list[str]]:
        """The name and the cells of the next column, which may be blank."""
        index = self.header.index(name) + 1
        title, *cells = (
            row[index] if index < len(row) else "" for row in (self.header, *self.rows)
        )
        return title, cells

    def where(self, position: int) -> str:
        """Such as "row 7"."""
        return f"row {self.row_numbers[position]}"

    def error(self, position: int, problem: str) -> ValueError:
        """An error that names the row."""
        if not self.source:  # the cell was typed, and is in no file
            return ValueError(problem)
        where = self.where(position)
        return ValueError(Message("{}, {}: {}", self.source, where, problem))

    def warn(self, position: int, doubt: str) -> None:
        """Issue a warning that names the row."""
        warnings.warn(Message.of(self.error(position, doubt)), stacklevel=2)

    def sound_cells(self, name: str) -> Sequence[str]:
        """A column's cells. It raises if a formula among them has failed."""
        for position, cell in enumerate(cells := self.columns[name]):
            if cell == UNCALCULATED:
                problem = "is a formula with no stored result. Open and save the file."
                raise self.error(position, Message("{} {}", name, problem))
            if _ERROR_CELL.fullmatch(cell):
                raise self.error(
                    position, Message("{} holds the error {}.", name, cell)
                )
        return cells


class Upload(str):
    """The name of a file that is only in memory, to be read in place of a path."""

    data: bytes


def read_file(path: str) -> tuple[str, bytes]:
    """The name and the content of a file, or of standard input for "-"."""
    if isinstance(path, Upload):
        return str(path), path.data
    if path == "-":
        return "standard input", sys.stdin.buffer.read(MAX_BYTES + 1)
    with open(path, "rb") as file:
        return path, file.read(MAX_BYTES + 1)


def read_table(
    path: str, form: Form, expected: Names = (), *, ragged: bool = False
) -> Table:
    """Find the table in a file.

    A row that holds the `expected` names is the header. Without any, the header is
    known from a title by its shape, and every column must have a name, as it must if
    they are `ragged` lists.
    """
    source, data = read_file(path)
    try:
        sheets = read_sheets(data, form.encoding, form.delimiter)
        sheet = _choose_sheet(sheets_titled(sheets, form.sheet), expected)
        header_row, header = _find_header(sheet, form, expected, ragged, path)
        body = {n: row for n, row in sheet.rows.items() if n > header_row}
        body = _without_repeats(header, body)
        columns = _name_columns(sheet, header, body, ragged or not expected)
        if sheet.delimiter == "," and form.decimal != ".":
            refuse_long_rows(header, body)
    except ValueError as error:
        raise ValueError(Message("{}: {}", source, error)) from None
    if len(sheets) > 1:
        source += f" (sheet {sheet.title})"
    rows, marks = list(body.values()), (sheet.delimiter, form.decimal)
    return Table(source, header_row, list(body), columns, *marks, header, rows)


def _find_header(
    sheet: Sheet, form: Form, expected: Names, ragged: bool, path: str
) -> tuple[int, list[str]]:
    number = 0 if 0 in sheet.rows else form.header_row
    if number is None:
        is_txt = path.lower().endswith(".txt")
        number = row_naming(sheet, expected) or guess_header(sheet, ragged, is_txt)
    if number in sheet.rows:
        return number, sheet.rows[number]
    if number:
        raise ValueError(f"Row {number} is empty, so it is not the header.")
    columns = enumerate(zip_longest(*sheet.rows.values()), 1)
    return 0, [f"column{i}" if any(cells) else "" for i, cells in columns]


def _without_repeats(header: list[str], rows: Rows) -> Rows:
    """Tables that were joined repeat their header, unless its names are levels too."""
    names = list(map(str.lower, header))
    rest = {n: row for n, row in rows.items() if list(map(str.lower, row)) != names}
    pairs = (pair for row in rest.values() for pair in zip(header, row, strict=False))
    return rows if any(name == cell != "" for name, cell in pairs) else rest


def sheets_titled(sheets: list[Sheet], title: str | None) -> list[Sheet]:
    """The sheets that hold anything, or the one with this title."""
    chosen = [s for s in sheets if title is None or fold(s.title or "") == fold(title)]
    if title is not None and not chosen:
        raise ValueError(f"There is no sheet {title!r}; it has {_titles(sheets)}.")
    if not (filled := [sheet for sheet in chosen if sheet.rows]):
        raise ValueError("The file is empty.")
    return filled


def _titles(sheets: list[Sheet]) -> str:
    return ", ".join(sheet.title or "no sheets" for sheet in sheets)


def _choose_sheet(filled: list[Sheet], expected: Names) -> Sheet:
    tables = (
        [sheet for sheet in filled if row_naming(sheet, expected)]
        or [s for s in filled if len(s.rows) > 2 and not _NOTES.search(s.title or "")]
        or filled
    )
    if len(tables) > 1:
        template = "Several sheets hold a table ({}). Choose a {}."
        raise ValueError(Message(template, _titles(tables), Option("sheet")))
    return tables[0]


def _name_columns(
    sheet: Sheet, header: list[str], body: Rows, all_needed: bool
) -> dict[str, Sequence[str]]:
    columns: dict[str, Sequence[str]] = {}
    grid = zip_longest(header, *body.values(), fillvalue="")
    for position, (name, *cells) in enumerate(grid):
        if name in columns and all_needed:
            raise ValueError(f"The header has two columns called {name!r}.")
        if name:
            columns[name] = cells
        elif position == 0 and all_needed and cells and all(cells):
            columns["index"] = cells
        # In text, a cell beyond the header means that its row has slipped.
        elif any(cells) and (
            all_needed or (sheet.delimiter and position >= len(header))
        ):
            number, cell = next(p for p in zip(body, cells, strict=True) if p[1])
            template = (
                "Row {} has {!r:.60} in column {}, which has no name. Name it, put "
                "quotes around cells that hold the delimiter, or give {}. {}"
            )
            advice = Option("header_row"), IF_ONE_COLUMN if len(header) == 1 else ""
            raise ValueError(Message(template, number, cell, position + 1, *advice))
    return columns
