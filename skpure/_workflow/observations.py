"""A file of results that nobody asked for, with the arm and case of each row."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._plate_shapes import Reading
from skpure._tables.fingerprints import digest, fingerprints, plain_cells, rounded
from skpure._tables.table import Form, Table
from skpure._text import fold
from skpure._workflow.catalogue import Catalogue, catalogues, own_columns
from skpure._workflow.outcomes import outcome_columns
from skpure._workflow.rewards import read_blocks, read_values, read_with_rewards
from skpure._workflow.texts import Meanings, key_of, meanings_for, text_column
from skpure._workflow.trials import read_trials

if TYPE_CHECKING:
    from skpure.campaign import Campaign

_EXPORTED = ("pull", "round", "status", "well")  # by a campaign, beside its rewards


class Observation(NamedTuple):
    """One row of a file."""

    position: int  # in the table
    arm: int
    case: int | None
    reward: float  # with a count, the share of successes
    block: str | None
    n_trials: int | None = None  # each of which is a measurement of 1 or 0
    text: str = ""  # in place of the reward
    outcomes: Mapping[str, Reading] = MappingProxyType({})  # without blanks

    @property
    def rewards(self) -> list[float]:
        """That of each measurement in the row."""
        if self.n_trials is None:
            return [self.reward]
        n_successes = round(self.reward * self.n_trials)
        return [1.0] * n_successes + [0.0] * (self.n_trials - n_successes)


@dataclass(frozen=True)
class ObservationFile:
    """What a file says, before it is compared with what the campaign has."""

    table: Table
    rows: list[Observation]
    unmatched: dict[int, str]  # why the row at each position names no arm, or no case
    fingerprints: dict[str, list[str]]  # of all but the rewards, under folded names
    digest: str  # the same in any encoding or format
    id_columns: list[str]  # those that the user named; these three are folded
    block_columns: list[str]
    spare_columns: list[str]  # neither ignored, nor the arms' or the cases' own
    unstored: list[str]
    n_blank: int
    n_cancelled: int
    read_as: Meanings  # those that are to be remembered

    @property
    def places(self) -> dict[int, int]:
        """The rank of each row with a reward, which blank rows do not shift."""
        positions = sorted([*(row.position for row in self.rows), *self.unmatched])
        return {position: place for place, position in enumerate(positions)}


def read_observations(
    campaign: Campaign,
    path: str,
    form: Form,
    *,
    reward_column: str | None = None,
    blocks: Sequence[str] = (),
    ids: Sequence[str] = (),
    ignore: Sequence[str] = (),
    skip_unmatched: bool = False,
    count: str | None = None,
    read_as: Meanings | None = None,
    related: bool = False,
) -> ObservationFile:
    """Read a file and find each row's arm and case. This stores nothing."""
    table, reward_column = read_with_rewards(campaign, path, form, reward_column)
    meanings, counts = meanings_for(campaign, read_as), dict[int, int]()
    if count is None:
        rewards = read_values(campaign, table, reward_column, meanings, blocks)
    else:
        count = table.require(count)
        rewards, counts = read_trials(campaign, table, reward_column, count, meanings)
    if not (
        filled := [p for p, (value, _) in enumerate(rewards) if not math.isnan(value)]
    ):
        raise ValueError(Message("{} holds no <rewards>.", table.source))
    ignored = list(map(table.require, ignore))
    used, positions = [reward_column, *ignored, *filter(None, [count])], filled
    # A row of many trials has no reading for each, and related results only guide.
    columns = {} if count or related else outcome_columns(campaign, table)
    columns = {name: own for name, own in columns.items() if own not in used}
    used += columns.values()
    if _is_export(table, ignored):
        statuses = table.columns[table.require("status")]
        positions = [p for p in filled if statuses[p].lower() != "cancelled"]
        used += filter(None, map(table.find, _EXPORTED))
        used += filter(None, (table.find(text_column(name)) for name in used[:]))
        rewards = _with_kept_texts(table, reward_column, rewards)
        if _takes_blocks(campaign) and table.find("block") not in (None, *ignored):
            blocks = blocks or ["block"]
    if (column := table.find("pull")) and column not in ignored:
        _refuse_pending(campaign, table, column, positions)
    for name in map(table.require, ids):
        _check_ids(table, name, reward_column, positions)
    outcomes = _read_outcomes(campaign, table, columns, meanings, filled)
    labels = read_blocks(table, blocks) or [None] * len(table)
    wanted = catalogues(campaign)[: 1 if related else None]  # its cases are others
    arms, cases, unmatched = _match(wanted, table, positions, used, skip_unmatched)
    cells = {
        fold(name): plain_cells(column, "," if table.has_decimal_commas else ".")
        for name, column in table.columns.items()
        if name != reward_column
    }
    own = own_columns(campaign, table)
    taken = set(map(fold, [*own, *ignored, *columns.values()]))
    return ObservationFile(
        table,
        [
            Observation(
                p,
                arms[p],
                cases.get(p),
                value,
                labels[p],
                counts.get(p),
                text,
                outcomes[p],
            )
            for p in positions
            if p not in unmatched
            for value, text in [rewards[p]]
        ],
        unmatched,
        {name: fingerprints(column) for name, column in cells.items()},
        _digest(cells, rewards, positions),
        id_columns=sorted(set(map(fold, ids))),
        block_columns=list(map(fold, blocks)),
        spare_columns=[name for name in cells if name not in taken],
        unstored=table.others([*used, *blocks, *ids, *own]),
        n_blank=len(table) - len(filled),
        n_cancelled=len(filled) - len(positions),
        read_as={key_of(text): value for text, value in (read_as or {}).items()},
    )


def _with_kept_texts(table: Table, name: str, values: list[Reading]) -> list[Reading]:
    """A list of pulls has the texts that its numbers stand for beside them."""
    kept = table.find(text_column(name))
    pairs = zip(values, table.columns[kept] if kept else [""] * len(table), strict=True)
    return [Reading(value, text or old) for (value, text), old in pairs]


def _read_outcomes(
    campaign: Campaign,
    table: Table,
    columns: Mapping[str, str],
    meanings: Meanings,
    filled: list[int],
) -> list[dict[str, Reading]]:
    rows: list[dict[str, Reading]] = [{} for _ in range(len(table))]
    for name, own in columns.items():
        values = read_values(campaign, table, own, meanings, outcome=name)
        for row, reading in zip(
            rows, _with_kept_texts(table, own, values), strict=True
        ):
            row.update({} if math.isnan(reading.value) else {name: reading})
    if alone := sorted({p for p, row in enumerate(rows) if row} - set(filled)):
        template = (
            "there is an outcome but no <reward>, so it is left out ({:row} in all)."
        )
        table.warn(alone[0], Message(template, len(alone)))
    return rows


def _is_export(table: Table, ignored: list[str]) -> bool:
    return all(table.find(name) not in (None, *ignored) for name in ("pull", "status"))


def _takes_blocks(campaign: Campaign) -> bool:
    from skpure import BayesianIdentifier

    return isinstance(campaign.identifier, BayesianIdentifier)


def _refuse_pending(
    campaign: Campaign, table: Table, column: str, positions: list[int]
) -> None:
    pending = set(campaign.pull_table().query("status == 'pending'")["pull"])
    for position in positions:
        if table.columns[column][position].lower() in pending:
            raise table.error(
                position,
                Message(
                    "this <pull> is in the campaign. Give it to {}.",
                    Message("tell", everyday="`tell()`"),
                ),
            )


def _check_ids(table: Table, name: str, rewards: str, positions: list[int]) -> None:
    if name == rewards:
        raise ValueError(
            Message("{} holds the <rewards>, which cannot identify a row.", name)
        )
    cells = table.sound_cells(name)
    for position in positions:
        if not cells[position]:
            raise table.error(position, f"{name} is blank, so it identifies no row.")


def _match(
    wanted: list[Catalogue],
    table: Table,
    positions: list[int],
    used: list[str],
    skip_unmatched: bool,
) -> tuple[dict[int, int], dict[int, int], dict[int, str]]:
    """By position: the arms, any cases, and what is wrong with the other rows."""
    found: list[dict[int, int]] = []
    unmatched: dict[int, str] = {}
    for catalogue in wanted:
        matched, others = catalogue.find(table, positions, used)
        found.append(matched)
        unmatched |= others
        positions = list(matched)
    unmatched = dict(sorted(unmatched.items()))
    if unmatched and not skip_unmatched:
        first = min(unmatched)
        problem = Message(
            "{} To go on without such rows ({:,} in all), give `skip_unmatched`. To "
            "leave a column out of the match, give it to `ignore`.",
            unmatched[first],
            len(unmatched),
        )
        raise table.error(first, problem)
    return found[0], found[1] if found[1:] else {}, unmatched


def _digest(
    cells: dict[str, list[str]], rewards: list[Reading], positions: list[int]
) -> str:
    columns = {
        name: [rounded(column[p]) for p in positions]
        for name, column in cells.items()
        if any(column[p] for p in positions)
    }
    values = [
        key_of(rewards[p].text) or rounded(str(rewards[p].value)) for p in positions
    ]
    return digest(json.dumps([columns, values], sort_keys=True))
