"""The usual microplates, and the names of their wells."""

import re

SHAPES = {24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24)}  # rows and columns


def well_name(row: int, column: int) -> str:
    """Such as "B1" for row 1 and column 0."""
    return f"{chr(ord('A') + row)}{column + 1}"


def parse_well(text: str) -> str | None:
    """A well's name in the form of `well_name`, also from the likes of "b01"."""
    match = re.fullmatch("([A-Z]) ?0*([1-9][0-9]*)", text.upper())
    return match[1] + match[2] if match else None
