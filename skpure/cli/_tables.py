"""A user's table: where its header is, and which row of the file each cell is in."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from skpure.cli._sheets import MAX_BYTES, UNCALCULATED, Sheet, read_sheets

_HEADER_WITHIN = 100  # rows
_ERROR_CELL = re.compile(r"#(N/A|NV|[A-Z][A-Z_/0]+[!?])|Err:\d{3}")


@dataclass(frozen=True)
class Form:
    """What the user said about a file. None means: work it out."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    header_row: int | None = None


@dataclass(frozen=True)
class Table:
    """Named columns of text."""

    source: str
    header_row: int
    row_numbers: list[int]
    columns: dict[str, Sequence[str]]
    delimiter: str | None = None
    decimal: str | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find(self, name: str) -> str | None:
        """This file's spelling of a column's name, if it has that column."""
        if name in self.columns:
            return name
        matches = [own for own in self.columns if _fold(own) == _fold(name)]
        if len(matches) > 1:
            raise ValueError(f"{self.source} has two columns called {name!r}.")
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        """This file's spelling of the name of a column that it must have."""
        if (found := self.find(name)) is None:
            raise ValueError(
                f"{self.source} has no column {name!r}; it has "
                f"{', '.join(islice(self.columns, 30))}."
            )
        return found

    def error(self, position: int, problem: str) -> ValueError:
        """An error that names the row."""
        return ValueError(f"{self.source}, row {self.row_numbers[position]}: {problem}")

    def warn(self, position: int, doubt: str) -> None:
        """Issue a warning that names the row."""
        warnings.warn(str(self.error(position, doubt)), stacklevel=2)

    def refuse_error_cells(self, name: str) -> None:
        """Raise if a formula in the column has failed."""
        for position, cell in enumerate(self.columns[name]):
            if cell == UNCALCULATED:
                raise self.error(
                    position,
                    f"{name} is a formula with no stored result. Open the file in a "
                    "spreadsheet and save it.",
                )
            if _ERROR_CELL.fullmatch(cell):
                raise self.error(position, f"{name} holds the error {cell}.")


def read_table(path: str, form: Form, expected: Sequence[str] = ()) -> Table:
    """Read a file, or standard input for "-".

    A row that holds the `expected` names is the header. Without any, the header is
    told from a title by its shape, and every column must have a name.
    """
    if path == "-":
        source, data = "standard input", sys.stdin.buffer.read(MAX_BYTES + 1)
    else:
        with open(path, "rb") as file:
            source, data = path, file.read(MAX_BYTES + 1)
    try:
        sheets = read_sheets(data, form.encoding, form.delimiter)
        sheet = _choose_sheet(sheets, form.sheet, expected)
        header_row = (
            form.header_row or _row_naming(sheet, expected) or _guess_header(sheet)
        )
        if header_row not in sheet.rows:
            raise ValueError(f"Row {header_row} is empty, so it is not the header.")
        body = {
            number: row for number, row in sheet.rows.items() if number > header_row
        }
        columns = _name_columns(sheet, header_row, body, all_needed=not expected)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
    if len(sheets) > 1:
        source += f" (sheet {sheet.title})"
    return Table(source, header_row, list(body), columns, sheet.delimiter, form.decimal)


def _fold(name: str) -> str:
    # The apostrophe is what keeps a written name from being a formula.
    return " ".join(name.removeprefix("'").casefold().split())


def _n_filled(row: Iterable[str]) -> int:
    return sum(map(bool, row))


def _choose_sheet(
    sheets: list[Sheet], title: str | None, expected: Sequence[str]
) -> Sheet:
    titles = ", ".join(sheet.title or "no sheets" for sheet in sheets)
    if title is not None:
        sheets = [s for s in sheets if _fold(s.title or "") == _fold(title)]
        if not sheets:
            raise ValueError(f"There is no sheet {title!r}; the file has {titles}.")
    filled = [sheet for sheet in sheets if sheet.rows]
    if not filled:
        raise ValueError("The file is empty.")
    tables = (
        [sheet for sheet in filled if _row_naming(sheet, expected)]
        or [sheet for sheet in filled if _usual_width(sheet) > 1]
        or filled
    )
    if len(tables) > 1:
        raise ValueError(f"Several sheets hold a table ({titles}). Choose a --sheet.")
    return tables[0]


def _usual_width(sheet: Sheet) -> int:
    widths = Counter(map(_n_filled, islice(sheet.rows.values(), 10 * _HEADER_WITHIN)))
    return max(widths, key=lambda width: (widths[width] * width, width))


def _row_naming(sheet: Sheet, names: Sequence[str]) -> int | None:
    wanted = set(map(_fold, names))
    for number, row in islice(sheet.rows.items(), _HEADER_WITHIN):
        if wanted and wanted <= set(map(_fold, row)):
            return number
    return None


def _guess_header(sheet: Sheet) -> int:
    """The first row that is about as wide as the table."""
    width, rows = _usual_width(sheet), sheet.rows
    for number, row in rows.items():
        filled, set_apart = _n_filled(row), number + 1 not in rows
        # pandas and R leave the column of row numbers unnamed.
        only_first_is_blank = not row[0] and 1 + filled == width == len(row)
        if filled >= width or only_first_is_blank:
            break
        if filled > width / 2 and not set_apart:
            break
    if width == 1 and set_apart and number + 2 in rows and number + 3 in rows:
        raise ValueError(
            f"Row {number} could be a title or the column's name. Give --header-row."
        )
    # Commas inside cells can outvote the true delimiter, and leave the header whole.
    above = "".join(rows.get(number - 1, ()))
    if sheet.delimiter == "," and any(d in above and d in "".join(row) for d in ";\t"):
        raise ValueError("Cannot tell what separates the columns: give --delimiter.")
    names = [cell for cell in row if cell]
    numbered = names == [str(position) for position in range(len(names))]
    if not numbered and all(re.fullmatch(r"[-+\d.,]+", name) for name in names):
        raise ValueError(
            f"Row {number} holds numbers where the columns' names should be. Add a "
            "header, or give --header-row or --delimiter."
        )
    return number


def _name_columns(
    sheet: Sheet, header_row: int, body: dict[int, list[str]], all_needed: bool
) -> dict[str, Sequence[str]]:
    columns: dict[str, Sequence[str]] = {}
    header = sheet.rows[header_row]
    grid = zip_longest(header, *body.values(), fillvalue="")
    for position, (name, *cells) in enumerate(grid):
        if name in columns:
            raise ValueError(f"Row {header_row} has two columns called {name!r}.")
        if name:
            columns[name] = cells
        elif position == 0 and all_needed and cells and all(cells):
            columns["index"] = cells
        # In text, a cell beyond the header means that its row has slipped.
        elif any(cells) and (
            all_needed or (sheet.delimiter and position >= len(header))
        ):
            number, cell = next(p for p in zip(body, cells, strict=True) if p[1])
            raise ValueError(
                f"Row {number} has {cell!r} in column {position + 1}, which has no "
                f"name in the header (row {header_row}). Name the column, put quotes "
                "around cells that hold the delimiter, or give --header-row."
            )
    return columns
