"""Which arm a row is about, after a spreadsheet has had its way with the cells."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from skpure._tables.numbers import readings
from skpure._tables.sheets import tidy
from skpure._tables.table import Table
from skpure._text import cell_text

if TYPE_CHECKING:
    from skpure.campaign import Campaign


class Levels:
    """The arms that have each value of one column."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._exact: dict[str, set[int]] = {}
        for arm, value in enumerate(values):
            self._exact.setdefault(tidy(cell_text(value)), set()).add(arm)

    @cached_property
    def _loose(self) -> dict[str, set[int]]:
        loose: dict[str, set[int]] = defaultdict(set)
        for text, arms in self._exact.items():
            for key in _loose_keys(text):
                loose[key] |= arms
        return dict(loose)

    def arms_with(self, cell: str) -> set[int]:
        """The arms with exactly this value, or else with one that it may stand for."""
        for text in (cell, cell.removeprefix("'")):
            if text in self._exact:
                return self._exact[text]
        return set().union(*(self._loose.get(key, ()) for key in _loose_keys(cell)))


def check_plate(
    campaign: Campaign, table: Table, arms: Mapping[int, int], skip: Sequence[str]
) -> None:
    """Refuse rows whose cells describe another arm than their pull id does.

    `arms` maps positions in the table to the arms of their ids.
    """
    own = campaign.arm_table(list(arms.values()))
    for name, column in _shared_columns(own.columns, table, skip).items():
        cells = table.columns[column]
        stored = zip(arms, map(cell_text, own[name].tolist()), strict=True)
        changed = [
            (position, text)
            for position, text in stored
            if cells[position] not in ("", text)
            and _loose_keys(cells[position]).isdisjoint(_loose_keys(tidy(text)))
        ]
        if not changed:
            continue
        levels = Levels(campaign.arm_table()[name].tolist())
        for position, text in changed:
            if levels.arms_with(cells[position]):
                raise table.error(
                    position,
                    f"{column} is {cells[position]!r}, but this pull asked for "
                    f"{text!r}. Was one column sorted without the rest? If you ran "
                    "another arm, cancel this pull and give the result to observe.",
                )
        # No arm has that value, so a spreadsheet probably rounded or converted it.
        position, text = changed[0]
        table.warn(position, f"{column} is {cells[position]!r}, taken to be {text!r}.")


def find_arms(
    campaign: Campaign, table: Table, positions: Sequence[int], skip: Sequence[str]
) -> list[int]:
    """The one arm that each of those rows describes, by its cells or its number."""
    own = campaign.arm_table()
    if "arm" not in map(str.casefold, own.columns):
        own = own.assign(arm=own.index)
    shared = _shared_columns(own.columns, table, skip)
    if not shared:
        raise ValueError(
            f"{table.source} has no column that says which arm was measured. It needs "
            f"enough of: {', '.join(own.columns[:30])}."
        )
    lookups = [cache(Levels(own[name].tolist()).arms_with) for name in shared]
    found = []
    for position in positions:
        cells = [table.columns[column][position] for column in shared.values()]
        groups = [look_up(cell) for look_up, cell in zip(lookups, cells, strict=True)]
        arms = set.intersection(*sorted(groups, key=len))
        if len(arms) != 1:
            wanted = list(zip(shared, cells, groups, strict=True))
            unknown = [item for item in wanted if not item[2]]
            words = ", ".join(f"{name} {cell!r}" for name, cell, _ in unknown or wanted)
            raise table.error(
                position,
                f"{len(arms)} arms have {words}. Add their other columns, or a column "
                "'arm' with the arm's number."
                if arms
                else f"no arm has {words}.",
            )
        found.append(arms.pop())
    return found


def _shared_columns(
    names: Iterable[str], table: Table, skip: Sequence[str]
) -> dict[str, str]:
    """The table's spelling of each of the arms' own columns that it has."""
    spellings = {
        name: table.find(f"{name} (arm)") or table.find(name) for name in names
    }
    return {name: s for name, s in spellings.items() if s and s not in skip}


def _loose_keys(cell: str) -> set[str]:
    """What survives a spreadsheet: 15 digits of a number, or the letters of text."""
    cell = cell.removeprefix("'")
    numbers = {f"{float(plain):.14g}" for plain in readings(cell).values()}
    return numbers or {" ".join(cell.casefold().split())}
