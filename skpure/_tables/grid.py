"""A plate reader's grid, with row letters and column numbers, amid other text."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from string import ascii_uppercase
from typing import NamedTuple

from skpure._messages import Message, Option, join
from skpure._plate_shapes import SHAPES, well_name
from skpure._tables.fingerprints import plain_cells, rounded
from skpure._tables.numbers import readings
from skpure._tables.sheets import DELIMITERS, Sheet, read_sheets
from skpure._tables.table import Form, Table, read_file, sheets_titled

_NARROWEST = 3  # columns: a bare "1, 2" is as likely to be a setting


class _Grid(NamedTuple):
    sheet: Sheet
    header_row: int
    width: int
    n_named: int  # the columns under the header: the numbered ones, and any after them
    rows: dict[int, list[str]]  # the cells after each letter, by the row's number


@dataclass(frozen=True)
class _Wells(Table):
    def error(self, position: int, problem: str) -> ValueError:
        well = self.columns["well"][position]
        return ValueError(Message("{}, well {}: {}", self.source, well, problem))


def read_grid(
    path: str, form: Form, wells: Sequence[str], size: int | None
) -> tuple[Table, int]:
    """The columns well and reward for these wells, and how many others hold a number.

    The grid must be that of a plate of this `size`, or else of any usual one.
    """
    source, data = read_file(path)
    try:
        grid = _the_grid(data, form)
        _check_shape(grid, size)
        _refuse_slipped_rows(grid)
    except ValueError as error:
        raise ValueError(Message("{}: {}", source, error)) from None
    cells = {
        well_name(row, column): values[column] if column < len(values) else ""
        for row, values in enumerate(grid.rows.values())
        for column in range(grid.width)
    }
    if missing := [well for well in wells if well and well not in cells]:
        raise ValueError(
            f"{source}: The grid has the wrong shape for this plate: it has no cell "
            f"for well {missing[0]}."
        )
    columns = {"well": wells, "reward": [cells.get(well, "") for well in wells]}
    marks = grid.sheet.delimiter, form.decimal
    rows = dict(zip(ascii_uppercase, grid.rows, strict=False))
    numbers = [rows.get(well[:1], 0) for well in wells]
    table = _Wells(source, grid.header_row, numbers, columns, *marks)
    return table, sum(bool(readings(cells[well])) for well in cells.keys() - wells)


def _the_grid(data: bytes, form: Form) -> _Grid:
    sheets = sheets_titled(read_sheets(data, form.encoding, form.delimiter), form.sheet)
    grids = [grid for sheet in sheets for grid in _grids(sheet)]
    # The text around a grid can outvote its delimiter.
    for delimiter in DELIMITERS if sheets[0].delimiter and not grids else ():
        with suppress(ValueError):
            grids += _grids(*read_sheets(data, form.encoding, delimiter))
    grids = [grid for grid in grids if form.header_row in (None, grid.header_row)]
    if not grids:
        raise ValueError(
            "There is no grid: a row with the numbers 1, 2, 3 and so on, above rows "
            "that begin with A, B, C and so on."
        )
    if len(grids) > 1:
        places = (
            join(
                " ",
                [Option("sheet", grid.sheet.title)] * (len(sheets) > 1)
                + [Option("header_row", grid.header_row)],
            )
            for grid in grids[:10]
        )
        choice = join(" or ", places)
        raise ValueError(Message("There are {} grids. Give {}.", len(grids), choice))
    return grids[0]


def _grids(sheet: Sheet) -> Iterator[_Grid]:
    lines = list(sheet.rows.items())
    for index, (_, first) in enumerate(lines[1:], 1):
        number, header = lines[index - 1]
        labels = [cell.upper() for cell in first]
        numbers = [rounded(cell) for cell in plain_cells(header, ".")]
        if "A" not in labels or "1" not in numbers:
            continue
        margin, start = labels.index("A"), numbers.index("1")
        counted = zip(numbers[start:], map(str, count(1)), strict=False)
        width = len(list(takewhile(lambda pair: pair[0] == pair[1], counted)))
        # Some programs write no corner above the letters.
        start_below = max(start, margin + 1)
        rows = {}
        for letter, (below, cells) in zip(ascii_uppercase, lines[index:], strict=False):
            if "".join(cells[margin : margin + 1]).upper() != letter:
                break
            rows[below] = cells[start_below:]
        if width >= _NARROWEST:
            n_named = max(i for i, cell in enumerate(header[start:], 1) if cell)
            yield _Grid(sheet, number, width, n_named, rows)


def _check_shape(grid: _Grid, size: int | None) -> None:
    shapes = {size: SHAPES[size]} if size else SHAPES
    if (len(grid.rows), grid.width) not in shapes.values():
        right = ", ".join(f"{r} x {c} for {n} wells" for n, (r, c) in shapes.items())
        raise ValueError(
            f"The grid under row {grid.header_row} has the wrong shape: "
            f"{len(grid.rows)} rows x {grid.width} columns, not {right}."
        )


def _refuse_slipped_rows(grid: _Grid) -> None:
    """A cell too many or too few would give the rest of its row to other wells."""
    rows = {number: cells for number, cells in grid.rows.items() if any(cells)}
    tails = {n: tuple(filter(None, cells[grid.n_named :])) for n, cells in rows.items()}
    # Readers write the same label, such as the wavelength, after every row.
    is_label = len(rows) > 1 and len(set(tails.values())) == 1
    usual = max(grid.width, min(map(len, rows.values()), default=0))
    for number, cells in rows.items():
        is_long = not is_label and any(map(readings, tails[number]))
        # Unlike a workbook, text keeps the blanks at the end of a row.
        is_uneven = grid.sheet.delimiter and len(cells) != usual and not tails[number]
        if is_long or is_uneven:
            raise ValueError(
                f"Row {number} has the wrong shape: it does not have one cell for each "
                f"of the {grid.width} columns. Is one missing, or split at a comma?"
            )
