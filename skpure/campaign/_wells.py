"""Where pulls stand on their plate. It follows from the log of the asks."""

import json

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


def read_wells(database: Database, positions: IntArray) -> list[Well]:
    """The well of each pull. An ask fills its plate row by row."""
    found: dict[int, Well] = {}
    with database.transaction() as connection:
        query = "SELECT detail FROM events WHERE action = 'ask' AND detail LIKE ?"
        for (text,) in connection.execute(query, ('%"plate"%',)):
            size, first, n_pulls = json.loads(text)["plate"]
            for place in range(n_pulls):
                name = well_name(*divmod(place, SHAPES[size][1]))
                found[first - 1 + place] = name, size
    return [found.get(position, NO_WELL) for position in positions.tolist()]
