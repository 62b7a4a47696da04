"""The usual microplates, the names of their wells, and what is read in one."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

SHAPES = {24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24)}  # rows and columns
REWARD = ""  # the name under which the reward is kept beside other outcomes


class Reading(NamedTuple):
    """A number, or NaN, and any text that was written in its place, such as "<LOD"."""

    value: float = math.nan
    text: str = ""

    @property
    def is_given(self) -> bool:
        """Whether anything was written."""
        return bool(self.text) or not math.isnan(self.value)


def well_name(row: int, column: int) -> str:
    """Such as "B1" for row 1 and column 0."""
    return f"{chr(ord('A') + row)}{column + 1}"


def place_of(well: str) -> tuple[int, int]:
    """The inverse of `well_name`."""
    return ord(well[0]) - ord("A"), int(well[1:]) - 1


def parse_well(text: str) -> str | None:
    """A well's name in the form of `well_name`, also from the likes of "b01"."""
    match = re.fullmatch("([A-Z]) ?0*([1-9][0-9]{0,2})", text.upper())
    return match[1] + match[2] if match else None


def all_wells(size: int) -> list[str]:
    """The wells of a plate, row by row."""
    return [well_name(*divmod(place, SHAPES[size][1])) for place in range(size)]


def is_on_plate(well: str, size: int) -> bool:
    """Whether a plate of this size has that well."""
    return all(i < n for i, n in zip(place_of(well), SHAPES[size], strict=True))


def smallest_plate(wells: Iterable[str]) -> int | None:
    """The size of the smallest plate that has all these wells, if any has."""
    wells = list(wells)
    return next((n for n in SHAPES if all(is_on_plate(w, n) for w in wells)), None)


def describe_off_plate(well: str, size: int) -> str:
    """Why a well cannot be used."""
    last = all_wells(size)[-1]
    return f"{well} is off the plate, whose {size} wells run from A1 to {last}."
