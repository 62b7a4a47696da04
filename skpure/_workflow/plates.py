"""A plate that has come back, checked against what was asked for."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._plate_shapes import REWARD, Reading, parse_well
from skpure._tables.exports.choosing import WellTable
from skpure._tables.exports.reads import Read
from skpure._tables.table import Form, Table, read_table
from skpure._workflow.catalogue import Difference, catalogues, own_columns
from skpure._workflow.grids import Grid, GridReadings, find_reads, read_grid
from skpure._workflow.outcomes import outcome_columns, what_was_read
from skpure._workflow.placing import Placement, place
from skpure._workflow.rewards import (
    read_blocks,
    read_returned,
    read_values,
)
from skpure._workflow.texts import Meanings, key_of, meanings_for, text_column

if TYPE_CHECKING:
    from skpure.campaign import Campaign

_NO_ID = Message(
    "there is a reward but no pull id. Give extra results to observe.",
    everyday="there is <a reward> but no <pull>. Give extra results to `observe()`.",
)


class FilledPull(NamedTuple):
    """One pull of a plate that has come back."""

    row: int  # its number in the file
    readings: dict[str, Reading]  # by outcome, without blanks
    block: str | None = None


@dataclass(frozen=True)
class FilledPlate:
    """What a plate's file says. None of it is stored yet."""

    source: str
    pulls: dict[str, FilledPull]
    placements: list[Placement] = field(default_factory=list)
    controls: dict[str, dict[str, Reading]] = field(default_factory=dict)  # by well
    read_as: Meanings = field(default_factory=dict)  # those that are to be remembered
    grid: GridReadings | None = None
    unstored: list[str] = field(default_factory=list)  # columns

    @property
    def outcomes(self) -> list[str]:
        """Those that it has readings of, besides the reward."""
        names = [name for own in self.pulls.values() for name in own.readings]
        grid = [self.grid.outcome] if self.grid else []
        return list(filter(None, dict.fromkeys([*names, *grid])))

    def values(self, outcome: str = REWARD) -> dict[str, float]:
        """The number of each pull that has one."""
        pairs = ((pull, own.readings.get(outcome)) for pull, own in self.pulls.items())
        return {p: r.value for p, r in pairs if r and not math.isnan(r.value)}

    def by_well(self, outcome: str = REWARD) -> dict[str, Reading]:
        """What was read in each well of the one plate, reserved ones included."""
        wells = self.placements[0].wells if self.placements else {}
        found = {
            w: self.pulls[pull].readings for pull, w in wells.items()
        } | self.controls
        return {well: own[outcome] for well, own in found.items() if outcome in own}


def read_plate(
    campaign: Campaign,
    plate: str | int,
    form: Form,
    *,
    reward_column: str | None = None,
    blocks: Sequence[str] = (),
    grid: Grid | None = None,
    read_as: Meanings | None = None,
) -> FilledPlate:
    """Read a plate's file, or take a stored plate by its number, and any `grid` of it.

    Each row that is not what was asked is reported. With a grid, `form` describes that.
    """
    column: str | None
    if isinstance(plate, int):
        table, column = _stored_table(campaign, plate, {}), None
    elif grid:
        table = read_table(plate, Form(), expected=["pull"])
        column = table.find(reward_column or "reward")
    else:
        table, column = read_returned(campaign, plate, form, reward_column)
    columns = ({REWARD: column} if column else {}) | outcome_columns(campaign, table)
    filled = _fill(campaign, table, columns, blocks, read_as, grid, form)
    if not (grid or filled.controls or any(p.readings for p in filled.pulls.values())):
        doubt = Message(
            "{} has nothing under {}. Was it saved? If the results are elsewhere, give "
            "`reward_column` or `grid`.",
            table.source,
            " or ".join(columns.values()),
        )
        warnings.warn(doubt, stacklevel=2)
    return filled


def typed_plate(
    campaign: Campaign,
    number: int,
    cells: Mapping[str, str],
    *,
    outcome: str = REWARD,
    read_as: Meanings | None = None,
    decimal: str | None = None,
) -> FilledPlate:
    """Read what was typed into some wells of a stored plate, as if it were a file."""
    table = replace(_stored_table(campaign, number, cells), decimal=decimal)
    outcome = what_was_read(campaign, outcome)
    columns = dict(table.columns)
    columns[name := outcome or "reward"] = columns.pop("reward")
    table = replace(table, columns=columns)
    return _fill(campaign, table, {outcome: name}, (), read_as, None, Form())


def reads_in(campaign: Campaign, number: int, grid: Grid, form: Form) -> list[Read]:
    """The reads of a stored plate that an export offers, with their names and cells."""
    table = _stored_table(campaign, number, {})
    pulls = {row: pull for row, pull in enumerate(table.columns["pull"]) if pull}
    (placement,) = place(campaign, table, pulls, for_grid=True)
    return find_reads(campaign, placement, grid, form).reads


def _stored_table(campaign: Campaign, number: int, cells: Mapping[str, str]) -> Table:
    plates = {plate.number: plate for plate in campaign.plates}
    if number not in plates:
        raise ValueError(f"This campaign has no plate {number}.")
    wells = [w for w in plates[number].wells if w.pull or cells.get(w.name)]
    columns: dict[str, Sequence[str]] = {
        "pull": [well.pull or "" for well in wells],
        "well": [well.name for well in wells],
        "reward": [cells.get(well.name, "").strip() for well in wells],
    }
    return WellTable(f"Plate {number}", 0, [*range(1, len(wells) + 1)], columns, ",")


def _fill(
    campaign: Campaign,
    table: Table,
    columns: Mapping[str, str],  # the table's name for each outcome that it has
    blocks: Sequence[str],
    read_as: Meanings | None,
    grid: Grid | None,
    form: Form,
) -> FilledPlate:
    used = [table.require("pull"), *columns.values()]
    ids = dict(enumerate(map(str.lower, table.columns[used[0]])))
    if not (pulls := {row: pull for row, pull in ids.items() if pull}):
        raise ValueError(Message("{} has a header but no <pulls>.", table.source))
    _check_ids(campaign, table, pulls)
    meanings = meanings_for(campaign, read_as)
    lost = set(campaign.pull_table().query("status == 'cancelled'")["pull"])
    idle = {row for row, pull in ids.items() if not pull or pull in lost}
    readings: list[dict[str, Reading]] = [{} for _ in ids]
    for outcome, name in columns.items():
        values = read_values(
            campaign, table, name, meanings, blocks, outcome=outcome, idle=idle
        )
        for own, reading in zip(readings, values, strict=True):
            own.update({outcome: reading} if reading.is_given else {})
    placements = place(campaign, table, pulls, for_grid=grid is not None)
    extras = {row: readings[row] for row in ids if readings[row] and not ids[row]}
    controls = _controls(table, placements, extras)
    read = None
    if grid:
        read = read_grid(campaign, placements[0], grid, form, meanings)
        placements = [placements[0]._replace(size=read.size)]
        for row, pull in pulls.items():
            _merge(table, row, readings[row], read, placements[0].wells[pull])
        for well in placements[0].reserved:
            if read.by_well[well].is_given or grid.replaces:
                controls.setdefault(well, {})[read.outcome] = read.by_well[well]
    measured = {row: pull for row, pull in pulls.items() if readings[row]}
    _compare(
        campaign, table, measured, [*used, *["well"] * isinstance(table, WellTable)]
    )
    labels = read_blocks(table, blocks) or [None] * len(table)
    known = [
        *used,
        *blocks,
        "well",
        *map(text_column, used),
        *own_columns(campaign, table),
    ]
    return FilledPlate(
        table.source,
        _by_pull(table, pulls, readings, labels),
        placements,
        controls,
        {key_of(text): value for text, value in (read_as or {}).items()},
        read,
        [] if isinstance(table, WellTable) else table.others(known),
    )


def _check_ids(campaign: Campaign, table: Table, pulls: dict[int, str]) -> None:
    try:
        campaign.arms_of(list(pulls.values()))
    except ValueError:
        for row in pulls:  # to find which it was
            try:
                campaign.arms_of([table.columns[table.require("pull")][row]])
            except ValueError as error:
                raise table.error(row, Message.of(error)) from None
        raise


def _controls(
    table: Table, placements: list[Placement], extras: dict[int, dict[str, Reading]]
) -> dict[str, dict[str, Reading]]:
    """A row with a reading and no pull must be of a reserved well."""
    controls, column = {}, table.find("well")
    reserved = placements[0].reserved if len(placements) == 1 else []
    for row, readings in extras.items():
        well = parse_well(table.columns[column][row]) if column else None
        if not well or well not in reserved:
            raise table.error(row, _NO_ID)
        controls[well] = readings
    return controls


def _merge(
    table: Table, row: int, typed: dict[str, Reading], grid: GridReadings, well: str
) -> None:
    """Add the grid's reading to those that were typed into a row."""
    if (reading := grid.by_well[well]).is_given:
        other = typed.get(grid.outcome, reading).value
        if abs(other - reading.value) > 0:
            name, value = grid.outcome or "reward", reading.value
            problem = f"the {name} is {other:.12g}, but the grid has {value:.12g}."
            raise table.error(row, f"{problem} Clear one.")
        if math.isnan(other) or not math.isnan(reading.value):
            typed[grid.outcome] = reading


def _by_pull(
    table: Table,
    pulls: dict[int, str],
    readings: list[dict[str, Reading]],
    blocks: list[str | None],
) -> dict[str, FilledPull]:
    found: dict[str, FilledPull] = {}
    for row, pull in pulls.items():
        own = FilledPull(table.row_numbers[row], readings[row], blocks[row])
        first = found.setdefault(pull, own)
        for outcome, reading in readings[row].items():
            if (
                abs(first.readings.setdefault(outcome, reading).value - reading.value)
                > 0
            ):
                template = "{} appears twice, with different {}."
                what = f"values of {outcome}" if outcome else Message("<rewards>")
                raise table.error(row, Message(template, pull, what))
    return found


def _compare(
    campaign: Campaign, table: Table, pulls: dict[int, str], used: list[str]
) -> None:
    ids = list(pulls.values())
    differences: list[Difference] = []
    asked = campaign.arms_of(ids), campaign.cases_of(ids)
    for catalogue, own in zip(catalogues(campaign), asked, strict=False):
        rows = dict(zip(pulls, own.tolist(), strict=True))
        differences += catalogue.differences(table, rows, used)
    swap = min((each for each in differences if each.is_swap), default=None)

    def words(each: Difference, ending: str) -> Message:
        template = "{} is {!r}, but this <pull> asked for {!r}{}"
        return Message(template, each.name, each.cell, each.own, ending)

    for each in sorted(each for each in differences if each != swap):
        table.warn(each.row, words(each, "." if swap else ", and counts as that."))
    if swap:
        advice = Message(
            ". Was one column sorted without the rest? If you ran something else, "
            "cancel this <pull> and give the result to {}.",
            Message("observe", everyday="`observe()`"),
        )
        raise table.error(swap.row, words(swap, advice))
