"""A table in which each column lists one factor's levels."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from skpure._tables.columns import TOTAL, refuse_units_row
from skpure._tables.table import Form, Table, read_table

MAX_COMBINATIONS = 1_000_000
_NOTES = re.compile(r"(note|comment|remark)s?", re.I)


def looks_like_levels(table: Table) -> bool:
    """Whether its columns are lists of different lengths, with no gap or repeat."""
    columns = table.columns.values()
    lengths = [len(set(cells) - {""}) for cells in columns]
    are_lists = not any(any(c[n:]) for c, n in zip(columns, lengths, strict=True))
    return are_lists and len(set(lengths) - {0, 1}) > 1


def read_levels(
    path: str, form: Form, factors: Sequence[str] = (), labels: Sequence[str] = ()
) -> tuple[Table, list[str]]:
    """The factors' columns, and the names of those that hold notes or `labels`."""
    table = read_table(path, form, ragged=True)
    notes = set(filter(_NOTES.fullmatch, table.others(factors)))
    notes |= set(map(table.require, labels))
    columns = {name: own for name, own in table.columns.items() if name not in notes}
    if not columns:
        raise ValueError(f"{table.source} has only notes, and no column of levels.")
    _refuse_stray_rows(table := replace(table, columns=columns))
    return table, sorted(notes)


def list_levels(table: Table, name: str) -> list[int]:
    """The position of each of a column's levels, where it first stands."""
    cells = table.sound_cells(name)
    first: dict[str, int] = {}
    for row, cell in enumerate(cells):
        if cell and row and not cells[row - 1]:
            raise table.error(
                row,
                f"{cell!r} stands under a gap in {name}. Delete it if it is a note. If "
                "the gap is a level, write a word such as none.",
            )
        if cell:
            first.setdefault(cell, row)
    return list(first.values())


def combine_levels(table: Table) -> Table:
    """A row for every combination. It bears the number of its lowest level's row."""
    factors = {name: list_levels(table, name) for name in table.columns}
    for name, rows in factors.items():
        if not rows:
            raise ValueError(f"{table.source} lists no level under {name}.")
    sizes = list(map(len, factors.values()))
    check_combinations(math.prod(sizes), f"{' x '.join(map(str, sizes))} levels")
    combinations = list(product(*factors.values()))
    columns: dict[str, Sequence[str]] = {
        name: [cells[rows[i]] for rows in combinations]
        for i, (name, cells) in enumerate(table.columns.items())
    }
    numbers = [table.row_numbers[max(rows)] for rows in combinations]
    return replace(table, row_numbers=numbers, columns=columns, rows=())


def check_combinations(number: int, cause: str) -> None:
    """Refuse more than a campaign can hold, before they are built."""
    if number > MAX_COMBINATIONS:
        raise ValueError(
            f"{cause} make {number:,} combinations, and the limit is "
            f"{MAX_COMBINATIONS:,}. List fewer levels, or leave out a factor."
        )


def _refuse_stray_rows(table: Table) -> None:
    """Units under the header, or a note at the foot, would become levels."""
    refuse_units_row(table, list(table.columns))
    if len(table) < 2:
        return
    *above, last = table.row_numbers
    first, *others = table.rows[-1]
    is_apart = last - above[-1] > 1 and above[-1] - above[0] < len(above)
    # A spreadsheet writes a row's delimiters even where its cells are blank.
    is_bare = table.delimiter and not others and "" in table.rows[-2]
    if TOTAL.fullmatch(first) or (not any(others) and (is_apart or is_bare)):
        advice = "Delete it or, if it is a level, move it up."
        raise table.error(-1, f"{first!r} looks like a total or a note. {advice}")
