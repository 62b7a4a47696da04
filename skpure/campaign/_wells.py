"""Plates as they are stored: where pulls stand, and what was read in each well."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from skpure._plate_shapes import REWARD, SHAPES, Reading, all_wells, place_of
from skpure._run.ledger import CANCELLED, NO_CASE, STATUS_NAMES, Ledger
from skpure.campaign._database import Database
from skpure.campaign._plates import PullIds


class Well(NamedTuple):
    """One well of a :class:`Plate`.

    Attributes
    ----------
    name : str
        Such as "B7".
    row, column : int
        From 0.
    status : {"told", "pending", "voided", "cancelled", "reserved", "empty"}
        Only a told well counts. A voided one has a reading, and a cancelled one none.
    pull : str or None
        The id of its pull.
    arm, case : int or None
        What was measured in it.
    reading : float
        The reward, or the reading of a reserved well. NaN if there is none.
    text : str
        What was written in place of that number, such as "<LOD", or else blank.
    outcomes : dict
        A ``(value, text)`` pair for each other outcome that was read.
    """

    name: str
    row: int
    column: int
    status: Literal["told", "pending", "voided", "cancelled", "reserved", "empty"]
    pull: str | None
    arm: int | None
    case: int | None
    reading: float
    text: str
    outcomes: dict[str, Reading]

    @property
    def readings(self) -> dict[str, Reading]:
        """The `outcomes`, and under the name "" the reward, if there is one."""
        own = Reading(self.reading, self.text)
        return ({REWARD: own} if own.is_given else {}) | self.outcomes


class Plate(NamedTuple):
    """A microplate of a campaign, as it is now.

    Attributes
    ----------
    number : int
        From 1, in the order of asking.
    shape : tuple of int
        Its rows and columns.
    wells : list of Well
        Every well, row by row.
    """

    number: int
    shape: tuple[int, int]
    wells: list[Well]

    @property
    def size(self) -> int:
        """The number of wells."""
        return len(self.wells)


class Place(NamedTuple):
    """Where a pull stands."""

    plate: int
    size: int
    well: str


def add_plate(database: Database, size: int, reserved: Sequence[str] = ()) -> int:
    """Store an empty plate, and return its number. Call it inside a write."""
    with database.transaction() as connection:
        query = "INSERT INTO plates (size, reserved) VALUES (?, ?)"
        return connection.execute(query, (size, json.dumps(reserved))).lastrowid or 0


def write_wells(database: Database, plate: int, wells: Mapping[int, str]) -> None:
    """Put the pulls at some positions in these wells, in place of any other."""
    rows = [(position + 1, plate, well) for position, well in wells.items()]
    with database.transaction() as connection:
        connection.executemany("INSERT OR REPLACE INTO wells VALUES (?, ?, ?)", rows)


def read_places(database: Database) -> dict[int, Place]:
    """The place of each pull that has one, by its position."""
    query = "SELECT pull, plate, size, well FROM wells JOIN plates USING (plate)"
    with database.transaction() as connection:
        return {row[0] - 1: Place(*row[1:]) for row in connection.execute(query)}


def values_of(ledger: Ledger, position: int) -> dict[str, float]:
    """The numbers that a pull has, by outcome."""
    columns = {REWARD: ledger.reward} | ledger.outcomes
    values = {
        k: float(own[position]) for k, own in columns.items() if own[position:].size
    }
    return {name: value for name, value in values.items() if not math.isnan(value)}


def read_texts(database: Database, ledger: Ledger) -> dict[tuple[int, str], Reading]:
    """By position and outcome, the texts whose numbers have not been corrected."""
    with database.transaction() as connection:
        rows = connection.execute("SELECT pull - 1, outcome, text, value FROM texts")
        return {
            (position, outcome): Reading(value, text)
            for position, outcome, text, value in rows
            if text
            and position < len(ledger)
            and values_of(ledger, position).get(outcome) == value
        }


def read_plates(database: Database, ledger: Ledger, ids: PullIds) -> list[Plate]:
    """Every plate that holds a pull."""
    controls: dict[tuple[int, str], dict[str, Reading]] = {}
    with database.transaction() as connection:
        plates = connection.execute(
            "SELECT plate, size, reserved FROM plates"
        ).fetchall()
        query = "SELECT * FROM controls WHERE value IS NOT NULL OR text != ''"
        for plate, name, outcome, value, text in connection.execute(query):
            reading = Reading(math.nan if value is None else value, text)
            controls.setdefault((plate, name), {})[outcome] = reading
        texts, places = read_texts(database, ledger), read_places(database)
    held = {(p.plate, p.well): i for i, p in places.items() if i < len(ledger)}

    def well(plate: int, name: str, reserved: list[str]) -> Well:
        pull, arm, case = None, None, None
        status = "reserved" if name in reserved else "empty"
        read = dict(controls.get((plate, name), {}))
        if (i := held.get((plate, name))) is not None:
            values = values_of(ledger, i)
            read = {k: texts.get((i, k), Reading(v)) for k, v in values.items()}
            is_void = ledger.status[i] == CANCELLED and bool(read)
            status = "voided" if is_void else STATUS_NAMES[ledger.status[i]]
            pull, arm = ids.of(i), int(ledger.arm[i])
            case = None if ledger.case[i] == NO_CASE else int(ledger.case[i])
        value, text = read.pop(REWARD, Reading())
        return Well(name, *place_of(name), status, pull, arm, case, value, text, read)  # type: ignore[arg-type]

    used = {plate for plate, _ in held}
    return [
        Plate(plate, SHAPES[size], [well(plate, w, reserved) for w in all_wells(size)])
        for plate, size, reserved in ((p, n, json.loads(r)) for p, n, r in plates)
        if plate in used
    ]
