"""Which of a campaign's arms or cases each row of a file is about."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._tables.matching import ColumnIndex
from skpure._tables.sheets import as_written
from skpure._tables.table import Table
from skpure._text import cell_text, column_titles

if TYPE_CHECKING:
    from skpure.campaign import Campaign


class Difference(NamedTuple):
    """A cell of a file that is not the campaign's own."""

    row: int
    name: str
    cell: str
    own: str
    is_swap: bool  # the cell belongs to another arm or case


def catalogues(campaign: Campaign) -> list[Catalogue]:
    """The arms, and the cases if there are any."""
    nouns = ["arm", "case"] if campaign.n_cases else ["arm"]
    return [Catalogue(campaign, noun) for noun in nouns]


def own_columns(campaign: Campaign, table: Table) -> list[str]:
    """The columns of a file that say which arm or case a row is about."""
    parts = [[c.noun, *c.columns_in(table).values()] for c in catalogues(campaign)]
    return [name for part in parts for name in part]


class Catalogue:
    """A campaign's arms, or its cases, to be looked up by their cells."""

    def __init__(self, campaign: Campaign, noun: str = "arm") -> None:
        self.noun, is_arm = noun, noun == "arm"
        self._read = campaign.arm_table if is_arm else campaign.case_table
        self._n_rows = campaign.n_arms if is_arm else campaign.n_cases or 0
        # As on a plate, a name that both tables have is the arm's.
        self._taken = [] if is_arm else list(campaign.arm_table([0]))
        self._names = list(self._read([0]))
        kinds = campaign.kinds if is_arm else campaign.case_kinds
        self._labels = {name for name in self._names if kinds.get(name) == "label"}

    @cached_property
    def _indexes(self) -> dict[str, ColumnIndex]:
        return {name: ColumnIndex(own.tolist()) for name, own in self._read().items()}

    def columns_in(self, table: Table, skip: Collection[str] = ()) -> dict[str, str]:
        """The table's spelling of each of these columns that it has."""
        own = {
            name: table.find(f"{name} ({self.noun})") or table.find(self._title(name))
            for name in self._names
        }
        return {name: s for name, s in own.items() if s and s not in skip}

    def _title(self, name: str) -> str:
        return column_titles([name], self.noun, self._taken)[name]

    def find(
        self, table: Table, positions: Sequence[int], skip: Collection[str]
    ) -> tuple[dict[int, int], dict[int, str]]:
        """The one that each of those rows describes, and why the others describe none.

        Labels and numbers break ties. A row that still fits several is an error.
        """
        noun, shared = self.noun, self.columns_in(table, skip)
        number = table.find(noun)
        # Another campaign's numbers mean nothing here, unless there is nothing else.
        if number in (*shared.values(), *skip) or (self._names and table.find("pull")):
            number = None
        missing = [name for name in self._names if name not in shared]
        needed = [self._title(n) for n in missing if n not in self._labels] or missing
        own = Message("<arm>" if noun == "arm" else "<case>")
        lacking = ", ".join(needed[:30])
        advice = Message(
            "Add {}a column {noun!r} with the {noun}'s number.",
            f"the columns {lacking}, or " * bool(needed),
            noun=noun,
            lacking=lacking,
            everyday="Add the columns {lacking}." if needed else "",
        )
        if not shared and not number:
            template = "{} has no column that says which {} was measured. {}"
            raise ValueError(Message(template, table.source, own, advice))
        found, unmatched = dict[int, int](), dict[int, str]()
        for row in positions:
            cells = {name: table.columns[own][row] for name, own in shared.items()}
            typed = table.columns[number][row] if number else ""
            if len(rows := self._candidates(cells, typed)) == 1:
                (found[row],) = rows
                continue
            unknown = [n for n in cells if not self._indexes[n].rows_with(cells[n])]
            names = [n for n in unknown if n not in self._labels] or cells
            words = ", ".join(f"{n} {cells[n]!r}" for n in names) or repr(typed)
            if rows:
                several = Message("{:arm}" if noun == "arm" else "{:case}", len(rows))
                raise table.error(
                    row, Message("{} have {}. {}", several, words, advice)
                )
            unmatched[row] = Message("no {} has {}.", own, words)
        for row, name, cell, text, _ in self.differences(table, found, skip):
            if self._indexes[name].are_ids:
                doubt = f"{name} is {cell!r}, but the other columns describe {text!r}."
                table.warn(row, doubt)
                break
        return found, unmatched

    def _candidates(self, cells: Mapping[str, str], number: str) -> set[int]:
        groups = {name: self._indexes[name].rows_with(c) for name, c in cells.items()}
        needs = [name for name in cells if name not in self._labels]
        hints = [groups[name] for name in cells if name in self._labels]
        if number.isdecimal() and int(number) < self._n_rows:
            hints.append({int(number)})
        sets = [groups[name] for name in needs] or [next(filter(None, hints), set())]
        rows = set.intersection(*sorted(sets, key=len))
        for hint in hints:
            rows = rows & hint or rows
        for name in needs if len(rows) > 1 else ():  # prompts may differ in spaces only
            texts, cell = self._indexes[name].texts, as_written(cells[name])
            rows = {row for row in rows if texts[row] == cell} or rows
        return rows

    def differences(
        self, table: Table, asked: Mapping[int, int], skip: Collection[str]
    ) -> Iterator[Difference]:
        """The cells that do not fit the arm or case that their row stands for."""
        own = self._read(list(asked.values()))
        for name, column in self.columns_in(table, skip).items():
            texts = map(cell_text, own[name].tolist())
            for (row, index), text in zip(asked.items(), texts, strict=True):
                cell = table.columns[column][row]
                if cell in ("", text) or index in self._indexes[name].rows_with(cell):
                    continue
                column_index = self._indexes[name]
                identifies = column_index.are_ids or name not in self._labels
                is_swap = identifies and bool(column_index.rows_with(cell))
                yield Difference(row, name, cell, text, is_swap)
