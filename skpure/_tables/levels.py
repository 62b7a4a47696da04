"""A table in which each column lists one factor's levels, or a property of them."""

import math
import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import product

from skpure._tables.columns import refuse_stray_rows
from skpure._tables.numbers import readings, split_unit
from skpure._tables.table import Form, Table, read_table
from skpure._text import owners_of

MAX_COMBINATIONS = 1_000_000
_NOTES = re.compile(r"(note|comment|remark)s?", re.I)
_COUNTER = re.compile(
    r"(row|line|entry|item|level|run|trial|exp(eriment)?|s[./]?n|s\.|sr\.?|serial)? ?"
    r"[_.]?(id|idx|index|n[or°º]\.?|num(ber)?|#)?|unnamed: \d+|\.\.\.1",
    re.I,
)


def looks_like_levels(table: Table) -> bool:
    """Whether its columns are lists of different lengths, with no gap or repeat."""
    owners = owners_of(table.columns)
    columns = [cells for name, cells in table.columns.items() if name not in owners]
    lengths = [len(set(cells) - {""}) for cells in columns]
    are_lists = not any(any(c[n:]) for c, n in zip(columns, lengths, strict=True))
    return are_lists and len(set(lengths) - {0, 1}) > 1


def read_levels(
    path: str, form: Form, factors: Sequence[str] = (), labels: Sequence[str] = ()
) -> tuple[Table, list[str]]:
    """Factors and their properties, and the names of counters, notes and `labels`."""
    table = read_table(path, form, [tuple(factors)] if factors else (), ragged=True)
    free = table.others(factors)
    notes = {n for n in free if _NOTES.fullmatch(n) or _numbers_the_rows(table, n)}
    notes |= set(map(table.require, labels))
    owners = owners_of(table.columns)
    notes -= {*owners, *owners.values()}
    columns = {name: own for name, own in table.columns.items() if name not in notes}
    if not columns:
        raise ValueError(f"{table.source} has only notes, and no column of levels.")
    refuse_stray_rows(table, [n for n in columns if n not in owners], ragged=True)
    return replace(table, columns=columns), sorted(notes)


def _numbers_the_rows(table: Table, name: str) -> bool:
    """Only its name tells a counter from a factor such as 1, 2 or 3 layers."""
    numbers = [cell.rstrip(".") for cell in table.columns[name]]
    if len(table.columns) == 1 or not _COUNTER.fullmatch(name):
        return False
    are_whole = all(n.isdecimal() and len(n) < 10 for n in numbers)
    # Rows may have been deleted, and pandas keeps the numbers of those that are left.
    return are_whole and (name == "index" or max(map(int, numbers)) <= 2 * len(table))


def list_levels(table: Table, name: str, as_text: bool = False) -> list[int]:
    """The position of each of a column's levels, where it first stands."""
    cells = table.sound_cells(name)
    properties = [own for own, of in owners_of(table.columns).items() if of == name]
    first: dict[Hashable, int] = {}
    for row, cell in enumerate(cells):
        if cell and row and not cells[row - 1]:
            raise table.error(
                row,
                f"{cell!r} stands under a gap in {name}. Delete it if it is a note. If "
                "the gap is a level, write a word such as none.",
            )
        if cell:
            earlier = first.setdefault(cell if as_text else _amount(table, cell), row)
        for own in properties:
            if not (value := table.columns[own][row]):
                continue
            if not cell:
                advice = "If it is a factor of its own, name it without the dot."
                problem = f"{own} is {value!r:.60}, beside no {name}. {advice}"
                raise table.error(row, problem)
            if _amount(table, value) != _amount(table, table.columns[own][earlier]):
                problem = f"{cell!r:.60} is listed again, with another {own}."
                raise table.error(row, problem)
    return list(first.values())


def _amount(table: Table, cell: str) -> Hashable:
    """What 0.5 and 0.50 have in common. Other text, even 007, is itself."""
    number, unit = split_unit(cell)
    if not (plain := readings(number)) or re.match(r"0\d", number):
        return cell
    mark = "," if table.has_decimal_commas else "."
    return Decimal(plain.get(mark) or next(iter(plain.values()))), unit


def combine_levels(table: Table, texts: Collection[str] = ()) -> Table:
    """A row for every combination. It bears the number of its lowest level's row.

    In the columns of `texts`, such as versions, 3.1 and 3.10 are two levels.
    """
    owners = owners_of(table.columns)
    names = [name for name in table.columns if name not in owners]
    factors = {name: list_levels(table, name, name in texts) for name in names}
    for name, rows in factors.items():
        if not rows:
            raise ValueError(f"{table.source} lists no level under {name}.")
    sizes = list(map(len, factors.values()))
    check_combinations(math.prod(sizes), f"{' x '.join(map(str, sizes))} levels")
    combinations = list(product(*factors.values()))
    rows_of = dict(zip(names, zip(*combinations, strict=True), strict=True))
    columns: dict[str, Sequence[str]] = {
        name: [table.columns[name][row] for row in rows_of[owners.get(name, name)]]
        for name in (*names, *owners)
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
