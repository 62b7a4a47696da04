"""A plate reader's export, matched with the wells of a plate."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._plate_shapes import Reading, is_on_plate
from skpure._tables.exports.choosing import Export, WellTable, read_export
from skpure._tables.exports.reads import is_amount
from skpure._tables.table import Form
from skpure._text import count
from skpure._workflow.outcomes import what_was_read
from skpure._workflow.placing import Placement
from skpure._workflow.rewards import read_values
from skpure._workflow.texts import Meanings

if TYPE_CHECKING:
    from skpure.campaign import Campaign

_FEW_VALUES = 5  # plates of scores such as 0 and 1 can agree by chance
_NEARLY_ALL = 0.9  # a few wells of the earlier plate may have been mended since


class Grid(NamedTuple):
    """A reader's export, and what to take from it."""

    path: str
    read: str | None = None  # the name of one of several reads
    outcome: str | None = None  # what was read, if not the reward
    again: bool = False  # take it even if another plate has the same readings
    replaces: bool = False  # it is to take the place of a wrong one


class GridReadings(NamedTuple):
    """What an export says of a plate's pulls and of its reserved wells."""

    name: str
    is_one_of_several: bool
    outcome: str
    by_well: dict[str, Reading]
    size: int  # of the plate, which only the grid shows if that is the user's own


def find_reads(
    campaign: Campaign, placement: Placement, grid: Grid, form: Form
) -> Export:
    """The reads that cover the wells which wait for one, or else all that count."""
    record = campaign.pull_table().set_index("pull")["status"]
    by_status = [
        [well for pull, well in placement.wells.items() if record[pull] in statuses]
        for statuses in ({"pending"}, {"pending", "told"}, set(record))
    ]
    wells = next(filter(None, by_status[grid.replaces or bool(grid.outcome) :]))
    own = [*campaign.arm_table([]), *campaign.case_table([])]
    return read_export(grid.path, form, wells, placement.sizes, own)


def read_grid(
    campaign: Campaign, placement: Placement, grid: Grid, form: Form, meanings: Meanings
) -> GridReadings:
    """Take one read of an export. It is refused if it may be another plate's."""
    outcome = what_was_read(campaign, grid.outcome)
    name = outcome or "reward"
    try:
        export = find_reads(campaign, placement, grid, form)
        read = export.choose(grid.read)
    except ValueError as error:
        if not placement.misfit:
            raise
        raise ValueError(Message("{} {}", placement.misfit, error)) from None
    lost = set(campaign.pull_table().query("status == 'cancelled'")["pull"])
    live = [well for pull, well in placement.wells.items() if pull not in lost]
    wells = [*placement.wells.values(), *placement.reserved]
    table = WellTable(
        export.source,
        read.rows[0],
        [0] * len(wells),
        {"well": wells, name: [read.cells.get(well, "") for well in wells]},
        read.sheet.delimiter,
        form.decimal,
    )
    idle = {position for position, well in enumerate(wells) if well not in live}
    values = read_values(campaign, table, name, meanings, outcome=outcome, idle=idle)
    by_well = dict(zip(wells, values, strict=True))
    if not grid.again:
        _refuse_repeat(campaign, placement, outcome, by_well, export.source)
    filled = {well for well, cell in read.cells.items() if is_amount(cell)}
    if n_unused := len(filled - by_well.keys()):
        warnings.warn(
            f"{export.source} has numbers in {count(n_unused, 'well')} that the "
            "plate's table does not list. They are left out.",
            stacklevel=2,
        )
    sizes = (n for n in placement.sizes if all(is_on_plate(w, n) for w in read.cells))
    size = next(sizes, placement.sizes[-1])
    return GridReadings(read.name, len(export.reads) > 1, outcome, by_well, size)


def _refuse_repeat(
    campaign: Campaign,
    placement: Placement,
    outcome: str,
    by_well: Mapping[str, Reading],
    source: str,
) -> None:
    """A grid names no pull, so nothing else shows that it is last week's."""
    given = {w: r.value for w, r in by_well.items() if not math.isnan(r.value)}
    stored: dict[tuple[int, str], dict[str, float]] = {}
    for plate in campaign.plates:
        is_own = plate.number == placement.plate
        for well in plate.wells:
            if well.name in given and (is_own or well.pull not in placement.wells):
                for name, (value, _) in well.readings.items():
                    stored.setdefault((plate.number, name), {})[well.name] = value
    if stored.pop((placement.plate or 0, outcome), None) == given:
        return  # it was insisted on before
    for (number, _), earlier in stored.items():
        same = [value for well, value in earlier.items() if given[well] == value]
        if len(set(same)) > _FEW_VALUES and len(same) >= _NEARLY_ALL * len(earlier):
            raise ValueError(
                Message(
                    "{} repeats the readings of plate {}. Is it the wrong file? If it "
                    "is the right one, give `again`.",
                    source,
                    number,
                )
            )
