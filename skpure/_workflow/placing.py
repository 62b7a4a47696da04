"""Where the pulls of a returned plate stood, which may not be where they were put."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from skpure._messages import Message
from skpure._plate_shapes import (
    SHAPES,
    describe_off_plate,
    is_on_plate,
    parse_well,
    smallest_plate,
)
from skpure._tables.table import Table
from skpure._text import fold

if TYPE_CHECKING:
    from skpure.campaign import Campaign, Plate


class Placement(NamedTuple):
    """Some pulls on one plate."""

    plate: int | None  # None for a plate of the user's own, which is not stored yet
    size: int
    wells: dict[str, str]  # by pull
    moved: dict[str, str]  # those that are not stored so
    reserved: list[str]  # and holding no pull
    misfit: str = ""  # why they cannot be on the plate that was asked for

    @property
    def sizes(self) -> list[int]:
        """The sizes that the plate may have."""
        return [self.size] if self.plate else [n for n in SHAPES if n >= self.size]


def place(
    campaign: Campaign, table: Table, pulls: Mapping[int, str], *, for_grid: bool
) -> list[Placement]:
    """The plates of the pulls at some positions of a table. A grid has just one."""
    plates = {plate.number: plate for plate in campaign.plates}
    homes = {w.pull: (n, w.name) for n, p in plates.items() for w in p.wells if w.pull}
    stored = {row: homes[pull] for row, pull in pulls.items() if pull in homes}
    wells = {row: well for row, (_, well) in stored.items()}
    column = table.find("well")
    if for_grid and not column and len(stored) < len(pulls):
        raise ValueError(
            Message(
                '{} has no column "well" to match the grid with. `ask()` writes one '
                "when given `plate`, or you can add your own.",
                table.source,
                command_line='{} has no column "well" to match the grid with. '
                '"ask --plate" writes one, or you can add your own.',
            )
        )
    cells = {row: table.columns[column][row] for row in pulls} if column else {}
    if not (for_grid or stored or _is_own_layout(campaign, cells)):
        return []
    for row, cell in cells.items():
        if well := parse_well(cell):
            wells[row] = well
        elif for_grid or (cell and row in stored):
            raise table.error(row, f"{cell!r} is not a well such as A1.")
    numbers = {number for number, _ in stored.values()}
    is_edited = any(wells[row] != well for row, (_, well) in stored.items())
    groups: dict[int, dict[int, str]] = defaultdict(dict)
    for row, well in wells.items():
        if len(numbers) < 2 or (for_grid and is_edited):
            groups[min(numbers) if len(numbers) == 1 else 0][row] = well
        elif row in stored:
            groups[stored[row][0]][row] = well
    if for_grid and len(groups) > 1:
        raise ValueError(
            Message(
                "{} has <pulls> of {} plates, and a grid is of one. "
                "Tell one plate at a time.",
                table.source,
                len(groups),
            )
        )
    placements = [
        _on_plate(table, plates.get(number), pulls, own, for_grid)
        for number, own in groups.items()
    ]
    for row in (row for row, (_, well) in stored.items() if wells[row] != well):
        doubt = Message(
            "this <pull> was laid out in {}, and is read from {}. The layout is taken "
            "as edited.",
            stored[row][1],
            wells[row],
        )
        table.warn(row, doubt)
        break
    return placements


def _is_own_layout(campaign: Campaign, cells: Mapping[int, str]) -> bool:
    """Whether a column that nobody asked for names the wells of one plate."""
    own = map(fold, [*campaign.arm_table([]), *campaign.case_table([])])
    wells = {well for cell in cells.values() if (well := parse_well(cell))}
    is_plate = len(wells) == len(cells) > 0 and smallest_plate(wells)
    return bool(is_plate) and "well" not in own


def _on_plate(
    table: Table,
    home: Plate | None,
    pulls: Mapping[int, str],
    by_row: dict[int, str],
    for_grid: bool,
) -> Placement:
    wells: dict[str, str] = {}
    holders: dict[str, str] = {}
    for row, well in by_row.items():
        if holders.setdefault(well, pulls[row]) != pulls[row]:
            raise table.error(row, f"{well} is listed twice. Tell one plate at a time.")
        if wells.setdefault(pulls[row], well) != well:
            raise table.error(row, f"{pulls[row]} is listed in two wells.")
        if not is_on_plate(well, max(SHAPES)):
            size = home.size if home else max(SHAPES)
            raise table.error(row, describe_off_plate(well, size))
    size = smallest_plate(holders) or max(SHAPES)
    if home is None:
        return Placement(None, size, wells, wells, [])
    now = {well.name: well for well in home.wells}
    reserved = [w for w in now if now[w].status == "reserved" and w not in holders]
    for row, well in by_row.items():
        if well not in now:
            problem = describe_off_plate(well, home.size)
        elif now[well].pull in (None, *wells) or now[well].status == "cancelled":
            continue
        else:
            problem = f"{well} holds {now[well].pull}, which this table does not move."
        if not for_grid:  # only a grid can show that these pulls are on another plate
            raise table.error(row, problem)
        return Placement(None, size, wells, wells, [], str(table.error(row, problem)))
    moved = {pull: well for pull, well in wells.items() if now[well].pull != pull}
    return Placement(home.number, home.size, wells, moved, reserved)
