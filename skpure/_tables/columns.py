"""What each column of a table of arms is, and how its cells are kept."""

import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skpure._log_scale import guess_log_scale
from skpure._tables.numbers import read_numbers, readings, shared_unit, split_unit
from skpure._tables.sheets import as_written
from skpure._tables.table import Table
from skpure._text import count
from skpure.preprocessing._codings import has_words
from skpure.preprocessing._input import Cells
from skpure.preprocessing._kinds import FEW_LEVELS, NO_NUMBER, Guess, guess_kind

_SHORTEST_COUNTER = 5  # rows: 1, 2, 3 is as likely to be a setting
_STRAY_SHARE = 0.1  # so few words among many numbers are slips, not levels
_TOTAL = re.compile(r"(grand )?totals?:?", re.I)
_RESULT = re.compile(
    r"(value|(.*[ _.%-])?(yield|reward|result|outcome|response|objective|score|"
    r"accuracy|loss|error|auc|f1|rmse|conversion|selectivity|fitness|p?ic50))"
    r"[ _]*([(\[].*|%|pct|percent)?",
    re.I,
)


@dataclass(frozen=True)
class Column:
    """A column, and a few words on what was decided."""

    name: str
    kind: str
    cells: Sequence[str]  # for plates and programs
    values: Sequence[str]  # for the encoder: numbers are in plain form
    remark: str


def decide_columns(table: Table, overrides: Mapping[str, str]) -> list[Column]:
    """Give every column a kind: the one in `overrides`, or else the likeliest."""
    if not len(table):
        raise ValueError(f"{table.source} has a header but no arms.")
    free = [name for name in table.columns if name not in overrides]
    for name in free:
        table.refuse_error_cells(name)
    refuse_stray_rows(table, free)
    guesses = {name: Guess(kind, "as you said") for name, kind in overrides.items()}
    guesses |= {name: _guess(table, name) for name in free}
    for name in [name for name in free if guesses[name].kind == "numeric"]:
        # A table's only setting is a setting, whatever it looks like.
        if sum(guess.kind != "label" for guess in guesses.values()) == 1:
            break
        if _RESULT.fullmatch(name):
            guesses[name] = Guess("label", "it looks like a result")
            warnings.warn(
                f"{name} looks like a result. To use it, run skpure observe with "
                f"--reward-column {name!r}. If it is a setting, give --numeric.",
                stacklevel=2,
            )
        elif _counts_rows(table, name):
            guesses[name] = Guess("label", "it counts the rows")
    return [_column(table, name, guesses[name]) for name in table.columns]


def _guess(table: Table, name: str) -> Guess:
    cells = _amounts(table.columns[name])
    levels = {cell: readings(cell) for cell in dict.fromkeys(cells)}
    plain = [next(iter(levels[cell].values()), cell) for cell in cells]
    guess = guess_kind(name, Cells(pd.Series(plain, dtype=object)))
    words = [c for c in levels if not levels[c] and not NO_NUMBER.fullmatch(c)]
    if guess.kind == "categorical" and 0 < len(words) <= sum(
        map(bool, levels.values())
    ):
        position, problem = (
            plain.index(words[0]),
            f"{name} is {words[0]!r}, among numbers",
        )
        if len(levels) > FEW_LEVELS and len(words) <= _STRAY_SHARE * len(levels):
            advice = f"Correct it, leave it blank, or give --categorical {name!r}."
            raise table.error(position, f"{problem}. {advice}")
        table.warn(position, f"{problem}, so the column is read as levels.")
    return guess


def _amounts(cells: Sequence[str]) -> Sequence[str]:
    """The cells without the unit that all their numbers share, if they do."""
    return [split_unit(cell)[0] for cell in cells] if shared_unit(cells) else cells


def _counts_rows(table: Table, name: str) -> bool:
    """Whether it runs 1, 2, 3, and is not needed to tell the rows apart."""
    cells = table.columns[name]
    numbers = map(str, range(cells[0] == "1", len(cells) + 1))
    if len(cells) < _SHORTEST_COUNTER or not all(map(str.__eq__, cells, numbers)):
        return False
    others = (column for own, column in table.columns.items() if own != name)
    return len(set(zip(*others, strict=True))) == len(cells)


def _column(table: Table, name: str, guess: Guess) -> Column:
    values = table.columns[name]
    cells, facts = list(map(as_written, values)), []
    if guess.kind == "numeric":
        unit = shared_unit(values)
        cells, values = read_amounts(table, name)
        numbers = Cells(pd.Series(values, dtype=object)).numbers
        if not np.isnan(numbers).all():
            span = f"{np.nanmin(numbers):g} to {np.nanmax(numbers):g} {unit}"
            facts += [span.strip(), "on a log scale" * bool(guess_log_scale(numbers))]
        if n_missing := int(np.isnan(numbers).sum()) - values.count(""):
            facts.append(f"{n_missing:,} with no number")
    elif guess.kind == "categorical":
        facts.append(count(len(set(values)), "level"))
        _warn_of_lookalikes(name, values)
    elif guess.kind == "text":
        facts.append("by words" if has_words(values) else "by runs of characters")
    elif guess.kind == "sequence":
        facts.append(f"{max(map(len, values))} positions")
    if any(values) and (n_blank := values.count("")):
        facts.append(f"{n_blank:,} blank")
    remark = "; ".join(filter(None, [*facts, guess.reason]))
    return Column(name, guess.kind, cells, values, remark)


def read_amounts(table: Table, name: str) -> tuple[list[str], list[str]]:
    """A column of numbers as it is kept, and in plain form with no unit."""
    cells = table.columns[name]
    amounts = ["" if NO_NUMBER.fullmatch(cell) else cell for cell in _amounts(cells)]
    numbers = read_numbers(replace(table, columns={name: amounts}), name)
    has_commas = table.decimal == "," or (table.delimiter == ";" and not table.decimal)
    kept = [
        number + cell[len(amount) :]
        if has_commas and number and number != readings(amount).get(".")
        else as_written(cell)
        for cell, amount, number in zip(cells, amounts, numbers, strict=True)
    ]
    return kept, [number or cell for number, cell in zip(numbers, cells, strict=True)]


def refuse_stray_rows(table: Table, names: Sequence[str]) -> None:
    """Units under the header, or a total or note at the foot, would be measured."""
    if len(table) < 3:
        return
    columns = [table.columns[name] for name in names]
    tops = [cells[0] for cells in columns if all(map(readings, cells[1:100]))]
    has_gap = any(not cells[0] and all(cells[1:]) for cells in columns)
    if (
        has_gap
        and not all(map(NO_NUMBER.fullmatch, tops))
        and not any(map(readings, tops))
    ):
        raise table.error(
            0, "this looks like a row of units, or a second header. Delete it."
        )
    last = [cells[-1] for cells in columns]
    words = [cell for cell in last if cell and not readings(cell)]
    if len(words) != 1 or len(last) < 2:
        return
    n_lone_gaps = sum(not cells[-1] and all(cells[:-1]) for cells in columns)
    # In text, a row with blank cells still has its delimiters.
    is_bare = bool(table.delimiter and table.rows) and len(table.rows[-1]) == 1
    is_note = n_lone_gaps >= (1 if is_bare else 2) and not any(last[1:])
    if is_note or _TOTAL.fullmatch(words[0]):
        raise table.error(
            -1,
            "this looks like a total or a note. Delete it, or name the column that "
            f"holds {words[0]!r} with --categorical.",
        )


def _warn_of_lookalikes(name: str, cells: Sequence[str]) -> None:
    seen: dict[str, str] = {}
    for level in dict.fromkeys(cells):
        key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
        if (other := seen.setdefault(key, level)) != level:
            message = f"{name} has both {other!r} and {level!r}; they stay two levels."
            warnings.warn(message, stacklevel=2)
            return
