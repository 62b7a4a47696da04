"""Which arm or case a row is about, after a spreadsheet has had its way with it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from skpure._tables.numbers import readings, split_unit
from skpure._tables.sheets import as_written, tidy
from skpure._tables.table import Table
from skpure._text import cell_text

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign

_UNROUNDED = re.compile(r"[1-9]\d{14,}[1-9]0*")  # more digits than a spreadsheet keeps


class _Levels:
    """The rows that have each value of one column."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.texts = list(map(cell_text, values))
        self._exact: dict[str, set[int]] = {}
        for row, text in enumerate(self.texts):
            self._exact.setdefault(tidy(text), set()).add(row)
        self.are_ids = len(self._exact) == len(self.texts)

    @cached_property
    def _loose(self) -> dict[str, set[int]]:
        loose: dict[str, set[int]] = defaultdict(set)
        for text, rows in self._exact.items():
            for key in _loose_keys(text) | _loose_keys(split_unit(text)[0]):
                loose[key] |= rows
        return dict(loose)

    def rows_with(self, cell: str) -> set[int]:
        """The rows with exactly this value, or else with one that it may stand for."""
        for text in (cell, tidy(cell.removeprefix("'"))):
            if text in self._exact:
                return self._exact[text]
        keys = () if _UNROUNDED.fullmatch(cell) else _loose_keys(cell)
        found = [self._loose[key] for key in keys if key in self._loose]
        return found[0] if len(found) == 1 else set().union(*found)


def _loose_keys(cell: str) -> set[str]:
    """What survives a spreadsheet: 15 digits of a number, or the letters of text."""
    amount, unit = split_unit(cell.removeprefix("'"))
    numbers = {f"{float(plain):.14g}{unit}" for plain in readings(amount).values()}
    return numbers or {" ".join(amount.casefold().split())}


class Catalogue:
    """A campaign's arms, or its cases, to be looked up by their cells."""

    def __init__(
        self, noun: str, own: pd.DataFrame, labels: Collection[str] = ()
    ) -> None:
        self._noun, self._labels = noun, labels
        self._levels = {name: _Levels(own[name].tolist()) for name in own.columns}
        self._n_rows = len(own)

    @classmethod
    def of_arms(cls, campaign: Campaign) -> Catalogue:
        """The arms, with the labels that ``init`` found."""
        kinds = campaign.metadata.get("columns")
        labels = (
            [n for n in kinds if kinds[n] == "label"] if type(kinds) is dict else []
        )
        return cls("arm", campaign.arm_table(), labels)

    def columns_in(self, table: Table, skip: Collection[str] = ()) -> dict[str, str]:
        """The table's spelling of each of these columns that it has."""
        spellings = {
            name: table.find(f"{name} ({self._noun})") or table.find(name)
            for name in self._levels
        }
        return {name: s for name, s in spellings.items() if s and s not in skip}

    def meeting(self, conditions: Sequence[str]) -> set[int]:
        """The rows that meet each COLUMN=VALUE; one column's are alternatives."""
        title = f"The table of {self._noun}s"
        header = Table(title, 1, [], dict.fromkeys(self._levels, ()))
        groups: dict[str, set[int]] = defaultdict(set)
        for condition in conditions:
            name, _, value = map(tidy, condition.partition("="))
            if not (rows := self._levels[header.require(name)].rows_with(value)):
                raise ValueError(f"No {self._noun} has {condition}.")
            groups[header.require(name)] |= rows
        if not (rows := set.intersection(*groups.values())):
            raise ValueError(f"No {self._noun} has {' and '.join(conditions)}.")
        return rows

    def find(
        self, table: Table, positions: Sequence[int], skip: Collection[str]
    ) -> list[int]:
        """The one that each of those rows describes. Labels and numbers break ties."""
        shared = self.columns_in(table, skip)
        number = table.find(self._noun)
        # Another campaign's numbers mean nothing here, unless there is nothing else.
        if number in shared.values() or (self._levels and table.find("pull")):
            number = None
        missing = [name for name in self._levels if name not in shared]
        needed = [name for name in missing if name not in self._labels] or missing
        advice = f"Add the columns {', '.join(needed[:30])}, or " if needed else "Add "
        advice += f"a column {self._noun!r} with the {self._noun}'s number."
        if not shared and not number:
            raise ValueError(
                f"{table.source} has no column that says which {self._noun} was "
                f"measured. {advice}"
            )
        found = {}
        for position in positions:
            cells = {name: table.columns[own][position] for name, own in shared.items()}
            typed = table.columns[number][position] if number else None
            try:
                rows = self._candidates(cells, typed)
            except ValueError as error:
                raise table.error(position, str(error)) from None
            if len(rows) > 1:
                words = ", ".join(f"{name} {cell!r}" for name, cell in cells.items())
                problem = f"{len(rows)} {self._noun}s have {words}. {advice}"
                raise table.error(position, problem)
            (found[position],) = rows
        for name in shared.keys() & self._labels:
            levels, cells_of = self._levels[name], table.columns[shared[name]]
            for position, row in found.items() if levels.are_ids else ():
                if (cell := cells_of[position]) and row not in levels.rows_with(cell):
                    taken = f"{name} is {cell!r}, but the other columns describe"
                    table.warn(position, f"{taken} {levels.texts[row]!r}.")
                    break
        return list(found.values())

    def _candidates(self, cells: Mapping[str, str], number: str | None) -> set[int]:
        groups = {name: self._levels[name].rows_with(c) for name, c in cells.items()}
        needs = [name for name in cells if name not in self._labels]
        hints = [groups[name] for name in cells if name in self._labels]
        if number and number.isdecimal() and int(number) < self._n_rows:
            hints.append({int(number)})
        sets = [groups[name] for name in needs] or [next(filter(None, hints), set())]
        if not (rows := set.intersection(*sorted(sets, key=len))):
            names = [name for name in needs if not groups[name]] or needs or cells
            words = ", ".join(f"{name} {cells[name]!r}" for name in names)
            raise ValueError(
                f"no {self._noun} has {words or f'the number {number!r}'}."
            )
        for hint in hints:
            rows = rows & hint or rows
        for name in needs if len(rows) > 1 else ():  # prompts may differ in spaces only
            texts, cell = self._levels[name].texts, as_written(cells[name])
            rows = {row for row in rows if texts[row] == cell} or rows
        return rows

    def changes(
        self, table: Table, asked: Mapping[int, int], skip: Collection[str]
    ) -> Iterable[tuple[int, str, bool]]:
        """Each cell of a plate that is not what was asked for at its position.

        It comes in words, and with whether it belongs to another arm or case.
        """
        for name, column in self.columns_in(table, skip).items():
            levels = self._levels[name]
            identifies = name not in self._labels or levels.are_ids
            for position, row in asked.items():
                cell, text = table.columns[column][position], levels.texts[row]
                if cell and row not in (rows := levels.rows_with(cell)):
                    words = f"{column} is {cell!r}, but this pull asked for {text!r}"
                    yield position, words, identifies and bool(rows)
