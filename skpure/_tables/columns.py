"""What each column of a table of arms is, and how its cells are kept."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from skpure._tables.header import fold
from skpure._tables.numbers import read_numbers, readings, without_unit
from skpure._tables.sheets import as_written
from skpure._tables.table import Table
from skpure.preprocessing._input import Cells
from skpure.preprocessing._kinds import FEW_LEVELS, MIXED, NO_NUMBER, Guess, guess_kind

_SHORTEST_COUNTER = 5  # rows: 1, 2, 3 is as likely to be a setting
_STRAY_SHARE = 0.1  # so few words among many numbers are slips, not levels
TOTAL = re.compile(r"(grand )?totals?:?", re.I)
_RESULT = re.compile(
    r"(value|(.*[ _.%-])?(yield|reward|result|outcome|response|objective|score|"
    r"accuracy|loss|error|auc|f1|rmse|conversion|selectivity|fitness|p?ic50))"
    r"[ _]*([(\[].*|%|pct|percent)?",
    re.I,
)


class Column(NamedTuple):
    """A column, and what was decided about it."""

    name: str
    kind: str
    reason: str
    cells: Sequence[str]  # for plates and programs
    values: Sequence[str]  # for the encoder: numbers are in plain form


def decide_columns(
    table: Table, overrides: Mapping[str, str], reward_name: str = "reward"
) -> list[Column]:
    """Give every column a kind: the one in `overrides`, or else the likeliest."""
    if not len(table):
        raise ValueError(f"{table.source} has a header but no arms.")
    free = [name for name in table.columns if name not in overrides]
    refuse_stray_rows(table, free)
    guesses = {name: Guess(kind, "as you said") for name, kind in overrides.items()}
    guesses |= {name: _guess(table, name) for name in free}
    for name in [name for name in free if guesses[name].kind == "numeric"]:
        # A table's only setting is a setting, whatever it looks like.
        if sum(guess.kind != "label" for guess in guesses.values()) == 1:
            break
        if _RESULT.fullmatch(name) or fold(name) == fold(reward_name):
            guesses[name] = Guess("label", "it looks like a result")
            warnings.warn(
                f"{name} looks like a result. To use it, run skpure observe with "
                f"--reward-column {name!r}. If it is a setting, give --numeric.",
                stacklevel=2,
            )
        elif counts_rows(table, name):
            guesses[name] = Guess("label", "it counts the rows")
    return [read_column(table, name, *guesses[name]) for name in table.columns]


def read_column(table: Table, name: str, kind: str, reason: str = "") -> Column:
    """A column's cells as they are kept, and as the encoder takes them."""
    cells = table.columns[name]
    kept = list(map(as_written, cells))
    if kind != "numeric":
        return Column(name, kind, reason, kept, cells)
    amounts = ["" if NO_NUMBER.fullmatch(c) else c for c in without_unit(cells)[0]]
    numbers = read_numbers(table, name, cells=amounts)
    if table.has_decimal_commas:
        for row, (amount, number) in enumerate(zip(amounts, numbers, strict=True)):
            if number != readings(amount).get(".", ""):  # it has a decimal comma
                kept[row] = number + cells[row].removeprefix(amount)
    values = [number or cell for number, cell in zip(numbers, cells, strict=True)]
    return Column(name, kind, reason, kept, values)


def _guess(table: Table, name: str) -> Guess:
    cells, _ = without_unit(table.columns[name])
    levels = {cell: readings(cell) for cell in dict.fromkeys(cells)}
    plain = [next(iter(levels[cell].values()), cell) for cell in cells]
    guess = guess_kind(name, Cells(pd.Series(plain, dtype=object)))
    if guess == MIXED:
        words = [c for c in levels if not levels[c] and not NO_NUMBER.fullmatch(c)]
        row, problem = plain.index(words[0]), f"{name} is {words[0]!r}, among numbers"
        if len(levels) > FEW_LEVELS and len(words) <= _STRAY_SHARE * len(levels):
            advice = f"Correct it, leave it blank, or give --categorical {name!r}."
            raise table.error(row, f"{problem}. {advice}")
        table.warn(row, f"{problem}, so the column is read as levels.")
    return guess


def counts_rows(table: Table, name: str) -> bool:
    """Whether it runs 1, 2, 3, and is not needed to tell the rows apart."""
    cells = table.columns[name]
    numbers = map(str, range(cells[0] == "1", len(cells) + 1))
    if len(cells) < _SHORTEST_COUNTER or not all(map(str.__eq__, cells, numbers)):
        return False
    others = (column for own, column in table.columns.items() if own != name)
    return len(set(zip(*others, strict=True))) == len(cells)


def refuse_units_row(table: Table, names: Sequence[str]) -> None:
    """Failed formulas, or units under the header, would be measured like any row."""
    columns = [table.sound_cells(name) for name in names]
    if len(table) < 3:
        return
    tops = [cells[0] for cells in columns if all(map(readings, cells[1:100]))]
    gaps = [c for c in columns if not c[0].strip("-") and c[0] not in c[1:]]
    has_unit = gaps and not all(map(NO_NUMBER.fullmatch, tops))
    if len(gaps) == len(columns) > 1 or (has_unit and not any(map(readings, tops))):
        raise table.error(0, "this looks like a row of units or names. Delete it.")


def refuse_stray_rows(table: Table, names: Sequence[str]) -> None:
    """Refuse a row of units, and a total or a note at the foot."""
    refuse_units_row(table, names)
    columns = [table.columns[name] for name in names]
    last = [cells[-1] for cells in columns]
    words = [cell for cell in last if cell and not readings(cell)]
    if len(words) != 1 or len(last) < 2 or len(table) < 3:
        return
    n_lone_gaps = sum(not cells[-1] and all(cells[:-1]) for cells in columns)
    # In text, a row with blank cells still has its delimiters.
    is_bare = bool(table.delimiter and table.rows) and len(table.rows[-1]) == 1
    is_note = n_lone_gaps >= (1 if is_bare else 2) and not any(last[1:])
    if is_note or TOTAL.fullmatch(words[0]):
        advice = "Delete it or, if it is meant, move it up."
        raise table.error(-1, f"this looks like a total or a note. {advice}")
