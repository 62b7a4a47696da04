"""One number for each of some wells, and what shows that a row of them has slipped."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from skpure._tables.numbers import readings, split_unit, truth_as_digit
from skpure._tables.sheets import Sheet

Line = tuple[int, list[str]]  # a row's number, and its cells


class Read(NamedTuple):
    """A grid or a list in an export."""

    sheet: Sheet
    rows: range  # of the file, from its header on
    columns: range  # of the file, with any margin
    labels: list[str]  # the text within it, the most telling first
    cells: dict[str, str]  # by well
    flaw: str = ""  # why a cell may not be its well's
    name: str = ""  # unlike that of any other in the file


def at(cells: Sequence[str], index: int) -> str:
    """A cell, or a blank beyond either end of its row."""
    return cells[index] if 0 <= index < len(cells) else ""


def is_amount(cell: str) -> bool:
    """Whether a cell is a number, perhaps with a unit, or a limit such as <LOD."""
    if not cell or cell == "<>":  # some readers write that in a grid's corner
        return False
    return cell[0] in "<>≤≥" or bool(readings(truth_as_digit(split_unit(cell)[0])))


def is_letter(cell: str) -> bool:
    """Whether a cell could name a row of a plate."""
    return len(cell) == 1 and cell.isascii() and cell.isalpha()


def whole(cell: str) -> int:
    """The number of a plate's column, also from 01 or 1.0, or else 0."""
    numbers = set(readings(cell).values())
    number = float(numbers.pop()) if len(numbers) == 1 else 0.0
    return int(number) if 1 <= number <= 48 and number.is_integer() else 0


def tail(cells: Sequence[str], start: int) -> tuple[str, ...]:
    """The cells from some index up to the next blank."""
    return tuple(takewhile(bool, cells[start:]))


def find_slip(
    sheet: Sheet, lines: Mapping[int, list[str]], needed: int, end: int
) -> str:
    """A cell too many or too few gives the rest of its row to other wells.

    Each row needs `needed` cells, and those from `end` on are under no heading.
    """
    tails = {number: tail(cells, end) for number, cells in lines.items()}
    # Readers write the same label, such as the wavelength, after every row.
    is_label = len(lines) > 1 and len(set(tails.values())) == 1
    lengths = Counter(map(len, lines.values()))
    usual = max(needed, max(lengths, key=lambda n: (lengths[n], -n), default=0))
    for number, cells in lines.items():
        is_long = not is_label and any(map(readings, tails[number]))
        has_note = len(cells) > usual and cells[usual] and not readings(cells[usual])
        # Unlike a workbook, text keeps the blanks at the end of a row.
        if is_long or (sheet.delimiter and len(cells) != usual and not has_note):
            return (
                f"Row {number} has the wrong shape: it does not have one cell for each "
                "column. Is one missing, or split at a comma?"
            )
    return ""
