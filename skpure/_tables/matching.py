"""Which rows of a column a cell stands for, after a spreadsheet has rewritten it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from skpure._tables.dates import date_readings
from skpure._tables.numbers import readings, split_unit
from skpure._tables.sheets import tidy
from skpure._text import ISO_DATE, cell_text

_UNROUNDED = re.compile(r"[1-9]\d{14,}[1-9]0*")  # more digits than a spreadsheet keeps


class ColumnIndex:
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
            dates = date_readings(text) if ISO_DATE.fullmatch(text) else set()
            for key in _loose_keys(text) | _loose_keys(split_unit(text)[0]) | dates:
                loose[key] |= rows
        return dict(loose)

    def rows_with(self, cell: str) -> set[int]:
        """The rows with exactly this value, or else with one that it may stand for."""
        for text in (cell, tidy(cell.removeprefix("'"))):
            if text in self._exact:
                return self._exact[text]
        keys = (
            ()
            if _UNROUNDED.fullmatch(cell)
            else _loose_keys(cell) | date_readings(cell)
        )
        found = [self._loose[key] for key in keys if key in self._loose]
        return found[0] if len(found) == 1 else set().union(*found)


def _loose_keys(cell: str) -> set[str]:
    """What survives a spreadsheet: 15 digits of a number, or the letters of text."""
    amount, unit = split_unit(cell.removeprefix("'"))
    numbers = {f"{float(plain):.14g}{unit}" for plain in readings(amount).values()}
    return numbers or {" ".join(amount.casefold().split())}
