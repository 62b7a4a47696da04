"""Which rows of a file a campaign has already.

A row is a repeat only if the same file was given before, or if its id says so. Equal
values prove nothing, since most rewards of 0 and 1 are equal. They can only raise a
doubt, and then the file is refused.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._tables.fingerprints import loose_part
from skpure._text import cell_text, fold
from skpure._workflow.observations import Observation, ObservationFile

if TYPE_CHECKING:
    from skpure.campaign import Campaign
    from skpure.campaign._imports import Import

_NAMES_AN_ID = re.compile(r"(?i:(^|[\W_])(uu|gu)?id$|^id[\W_])|[a-z]I[dD]$")
RowId = tuple[str, ...]


class StoredPull(NamedTuple):
    """A pull as the campaign has it now."""

    pull: str
    round: int
    status: str
    arm: int
    case: int | None
    reward: float
    block: str | None

    def fits(self, row: Observation, *former_rewards: float) -> bool:
        """Whether the row may be this measurement."""
        rewards = self.reward, *former_rewards
        return (self.arm, self.case) == (row.arm, row.case) and any(
            # Spreadsheets keep 15 digits.
            math.isclose(reward, row.reward, rel_tol=1e-12)
            for reward in rewards
        )


def stored_pulls(campaign: Campaign) -> list[StoredPull]:
    """Every pull, in order."""
    table = campaign.pull_table()
    columns = {"case": [None] * len(table)} | {n: table[n].tolist() for n in table}
    columns["block"] = [cell_text(block) or None for block in columns["block"]]
    rows = zip(*(columns[name] for name in StoredPull._fields), strict=True)
    return list(map(StoredPull._make, rows))


def named_by_same_file(
    file: ObservationFile, imports: Sequence[Import]
) -> dict[int, int]:
    """By position, the pull of each row, if this very file was stored whole."""
    return {
        row.position: position
        for each in imports
        if each.digest == file.digest and len(each.positions) == len(file.rows)
        for row, position in zip(file.rows, each.positions, strict=True)
    }


def not_in_same_file(
    file: ObservationFile, rows: list[Observation], imports: Sequence[Import]
) -> list[Observation]:
    """The rows that no earlier giving of this very file has stored."""
    if not (same := [each for each in imports if each.digest == file.digest]):
        return rows
    if all(each.block_columns != file.block_columns for each in same):
        raise ValueError(
            Message(
                "{} was observed before, with another choice of `block`. To count it "
                "twice, give `again`. To change blocks, write them into the list of "
                "`pulls()`, and give that to `correct()`.",
                file.table.source,
            )
        )
    skipped, places = set.intersection(*(set(e.skipped) for e in same)), file.places
    return [row for row in rows if places[row.position] in skipped]


class RowIds:
    """The columns that identify a file's rows, and the earlier rows that they name.

    Columns that the user names are trusted. Those whose names suggest an id, such as
    ``plate_id``, are taken for one only as long as nothing contradicts it.
    """

    def __init__(self, file: ObservationFile, imports: Sequence[Import]) -> None:
        self._file = file
        has_pulls = "pull" in file.spare_columns and any(file.fingerprints["pull"])
        self._is_trusted = bool(file.id_columns) or has_pulls
        self.columns = (
            file.id_columns or ["pull"] * has_pulls or _suggested_ids(file, imports)
        )
        self._ids = self._read(file.fingerprints)
        given = [id_ for row in file.rows if (id_ := self.of(row))]
        if not self._is_trusted and len(set(given)) < len(given):
            if 2 * len(set(given)) > len(given):
                self._warn_of_twins()
            self.columns, self._ids = [], []
        # Where ids began anew and all rows were added, the latest counts.
        self._earlier = {
            id_: (each, index)
            for each in imports
            for index, id_ in enumerate(self.in_import(each))
            if id_
        }

    def of(self, row: Observation) -> RowId | None:
        """A row's id, if it has one."""
        return self._ids[row.position] if self._ids else None

    def in_import(self, earlier: Import) -> list[RowId | None]:
        """The id of each of an import's rows."""
        ids = self._read(earlier.fingerprints)
        counts = Counter(filter(None, ids))
        if ids and (self._is_trusted or max(counts.values(), default=1) == 1):
            return ids
        return [None] * len(earlier.positions)

    def split(
        self, rows: list[Observation], pulls: Sequence[StoredPull]
    ) -> tuple[list[Observation], dict[int, int]]:
        """The rows whose ids are new, and by position the pull of each known id."""
        new, named = [], {}
        firsts: dict[RowId, Observation] = {}
        for row in rows:
            if (id_ := self.of(row)) is None:
                new.append(row)
            elif (first := firsts.setdefault(id_, row)) is not row:
                self._check_twin(row, first)
            elif id_ in self._earlier:
                earlier, index = self._earlier[id_]
                named[row.position] = position = earlier.positions[index]
                if not self._repeats(row, earlier, index, pulls[position]):
                    new.append(row)
            else:
                new.append(row)
        return new, named

    def _read(self, columns: Mapping[str, list[str]]) -> list[RowId | None]:
        if not all(name in columns for name in self.columns):
            return []
        rows = zip(*(columns[name] for name in self.columns), strict=True)
        return [row if any(row) else None for row in rows]

    def _describe(self, row: Observation) -> str:
        table = self._file.table
        names = map(table.require, self.columns)
        return " with ".join(f"{n} {table.columns[n][row.position]!r}" for n in names)

    def _warn_of_twins(self) -> None:
        counts = Counter(map(self.of, self._file.rows))
        row = next(r for r in self._file.rows if self.of(r) and counts[self.of(r)] > 1)
        doubt = Message(
            "{} is in several rows, so it is taken for no row's id, and all count. "
            "`id` says which columns identify a row.",
            self._describe(row),
        )
        self._file.table.warn(row.position, doubt)

    def _check_twin(self, row: Observation, first: Observation) -> None:
        if row._replace(position=first.position) != first:
            problem = Message(
                "{} is also in row {}, with other values. Mend the file, repeat `id` "
                "until the columns identify a row, or give `again` to add every row.",
                self._describe(row),
                self._file.table.row_numbers[first.position],
            )
            raise self._file.table.error(row.position, problem)

    def _repeats(
        self, row: Observation, earlier: Import, index: int, old: StoredPull
    ) -> bool:
        """Whether a row repeats the one with its id, or is what replaces a void one."""
        fits, count = (
            old.fits(row, earlier.rewards[index]),
            earlier.counts[index : index + 1],
        )
        if count or row.n_trials:
            totals = [row.n_trials] == count and row.reward == earlier.rewards[index]
            fits = fits and totals
        if not fits and old.status == "cancelled":
            return False
        if (old.arm, old.case) != (row.arm, row.case):
            other = "arm" if old.arm != row.arm else "case"
            was = Message("of another {}. If that was a slip, use `void()`", other)
        elif not fits and (count or row.n_trials):
            was = Message(
                "with other totals. If they have grown, give only what is new"
            )
        elif not fits:
            was = Message(
                "with the <reward> {:.12g}. If you mended that, use `correct()`",
                old.reward,
            )
        elif column := self._other_difference(row, earlier, index):
            was = Message(
                "with another {}. If it is the same row, give that column to `ignore`",
                self._file.table.require(column),
            )
        else:
            return True
        problem = Message(
            "{} was observed before ({}, from {}), {}. If ids begin anew in each file, "
            "give `again` to add every row, or `id` for each column that it takes to "
            "identify one.",
            self._describe(row),
            old.pull,
            earlier.source,
            was,
        )
        raise self._file.table.error(row.position, problem)

    def _other_difference(
        self, row: Observation, earlier: Import, index: int
    ) -> str | None:
        """A column, such as the day, which suggests that the id was used again."""
        file = self._file
        for name in file.spare_columns:
            is_compared = name in file.block_columns or not self._is_trusted
            if is_compared and name in earlier.fingerprints:
                now = loose_part(file.fingerprints[name][row.position])
                then = loose_part(earlier.fingerprints[name][index])
                if now and then and now != then:
                    return name
        return None


def _suggested_ids(file: ObservationFile, imports: Sequence[Import]) -> list[str]:
    for each in reversed(imports):
        if each.id_columns and set(each.id_columns) <= set(file.fingerprints):
            return each.id_columns
    named = (fold(name) for name in file.table.columns if _NAMES_AN_ID.search(name))
    found = [n for n in named if n in file.spare_columns and any(file.fingerprints[n])]
    return [] if set(found) <= set(file.block_columns) else found  # rows share a block
