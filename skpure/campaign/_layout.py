"""Choose wells, so that no place on a plate is taken for an arm's merit."""

import re
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from skpure._messages import Message, Option
from skpure._plate_shapes import (
    SHAPES,
    all_wells,
    describe_off_plate,
    is_on_plate,
    parse_well,
    place_of,
    well_name,
)
from skpure._typing import IntArray


class Layout(NamedTuple):
    """A plate's size, the wells that are left to the user, and those to be filled."""

    size: int
    reserved: list[str]
    free: list[str]

    @classmethod
    def of(cls, size: int, reserve: str, n_pulls: int | None) -> Self:
        """Check a request. The pulls take the first free wells, row by row."""
        if size not in SHAPES:
            sizes = list(SHAPES)
            raise ValueError(f"wells must be one of {sizes} or None; got {size!r}.")
        given = Option("reserve", reserve)
        try:
            reserved = reserved_wells(reserve, size)
        except ValueError as error:
            template = "In {}: {} Give other wells, or `reserve='none'`."
            raise ValueError(Message(template, given, error, everyday="{1}")) from None
        if not (free := [well for well in all_wells(size) if well not in reserved]):
            template = "{} reserves every well of the plate, and leaves none to fill."
            raise ValueError(Message(template, given))
        if n_pulls is not None and n_pulls > len(free):
            template = "{n:pull} do not fit on a plate of {} wells{}."
            less = Message(", of which {} leaves {}", given, len(free))
            raise ValueError(
                Message(template, size, less if reserved else "", n=n_pulls)
            )
        return cls(int(size), sorted(reserved, key=place_of), free[:n_pulls])


def reserved_wells(text: str, size: int) -> set[str]:
    """The wells that a list such as "edge, B2:B5, C, 6" names.

    >>> sorted(reserved_wells("a1:B2, 6", 24))
    ['A1', 'A2', 'A6', 'B1', 'B2', 'B6', 'C6', 'D6']
    """
    n_rows, n_columns = SHAPES[size]
    wells = set()
    for part in re.findall(r"[^\s,;]+", re.sub(r"\s*[:-]\s*", ":", text.upper())):
        if part == "EDGE":
            ends = f"A, {well_name(n_rows - 1, 0)[0]}, 1, {n_columns}"
            wells |= reserved_wells(ends, size)
        elif part != "NONE":
            corners = [c for end in part.split(":", 1) for c in _corners(end, size)]
            spans = (range(min(i), max(i) + 1) for i in zip(*corners, strict=True))
            wells |= {well_name(row, column) for row, column in product(*spans)}
    return wells


def _corners(text: str, size: int) -> list[tuple[int, int]]:
    """The place of a well, or those of the two ends of a row or a column."""
    last, ends = all_wells(size)[-1], [text]
    if text.isdecimal():
        ends = ["A" + text, last[0] + text]
    elif text.isalpha():
        ends = [text + "1", text + last[1:]]
    if not (wells := list(filter(None, map(parse_well, ends)))):
        raise ValueError(
            f"{text!r} is not a well such as A1, a row such as A, a column such as 12, "
            "or edge."
        )
    if not is_on_plate(wells[0], size):
        raise ValueError(describe_off_plate(wells[0], size))
    return list(map(place_of, wells))


def shuffled(arms: IntArray, wells: list[str], rng: np.random.Generator) -> IntArray:
    """An order of some pulls in which they go into these wells.

    It starts at random, and swaps pulls for as long as that leaves fewer pairs of one
    arm's replicates in a row or in a column.
    """
    order = rng.permutation(len(arms))
    held = np.unique(arms, return_inverse=True)[1][order]
    rows, columns = np.array(list(map(place_of, wells))).T
    lines = np.stack([rows, rows.max() + 1 + columns])
    counts = np.zeros((held.max() + 1, lines.max() + 1), np.intp)
    np.add.at(counts, (held, lines), 1)
    has_swapped = True
    while has_swapped:
        has_swapped = False
        for one in rng.permutation(len(order)):
            arm, own = held[one], lines[:, [one]]
            added = 2 + counts[arm, lines] - counts[arm, own]
            added += counts[held, own] - counts[held, lines]
            change = (added * (lines != own)).sum(axis=0) * (held != arm)
            if change.min() < 0:
                pair = [one, rng.choice(np.flatnonzero(change == change.min()))]
                np.add.at(counts, (held[pair], lines[:, pair]), -1)
                held[pair], order[pair] = held[pair[::-1]], order[pair[::-1]]
                np.add.at(counts, (held[pair], lines[:, pair]), 1)
                has_swapped = True
    return order
