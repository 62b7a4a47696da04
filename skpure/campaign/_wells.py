"""Where pulls stand on their plates."""

from skpure._plate_shapes import SHAPES, well_name
from skpure._typing import IntArray
from skpure.campaign._database import Database

Well = tuple[str, int]  # its name, and the size of its plate
NO_WELL: Well = ("", 0)


def check_plate(n: int | None, wells: int | None) -> int | None:
    """How many pulls to ask for."""
    if wells is None:
        return n
    if wells not in SHAPES:
        raise ValueError(f"wells must be one of {list(SHAPES)} or None; got {wells!r}.")
    if n is not None and n > wells:
        raise ValueError(f"{n:,} pulls do not fit on a plate of {wells} wells.")
    return wells if n is None else n


def write_plate(database: Database, size: int, positions: IntArray) -> None:
    """Put some pulls on a new plate, row by row. Call it inside a write."""
    with database.transaction() as connection:
        plate = connection.execute("INSERT INTO plates (size) VALUES (?)", (int(size),))
        wells = [
            (position + 1, plate.lastrowid, well_name(*divmod(place, SHAPES[size][1])))
            for place, position in enumerate(positions.tolist())
        ]
        connection.executemany("INSERT INTO wells VALUES (?, ?, ?)", wells)


def read_wells(database: Database, positions: IntArray) -> list[Well]:
    """The well of each pull."""
    query = "SELECT pull, well, size FROM wells JOIN plates USING (plate)"
    with database.transaction() as connection:
        found = {pull: (well, size) for pull, well, size in connection.execute(query)}
    return [found.get(position + 1, NO_WELL) for position in positions.tolist()]
