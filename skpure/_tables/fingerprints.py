"""Short digests by which a cell is known again, without keeping what it says."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress

from skpure._tables.dates import date_readings
from skpure._tables.numbers import readings, truth_as_digit

_WHOLE = re.compile(r"\A0*(\d+)(?:\.0*)?\Z")
_FRACTION = re.compile(r"\.|\d[eE][-+]")
_LARGEST_ROUNDED = 1e6  # a timestamp needs all its digits
_EXACT_BYTES, _LOOSE_BYTES = 8, 4


def plain_cells(cells: Sequence[str], decimal: str) -> list[str]:
    """Cells in one form, whichever format held them. No digit of an id is lost."""

    def plain(cell: str) -> str:
        numbers = readings(cell)
        text = numbers.get(decimal) or next(iter(numbers.values()), cell)
        return _WHOLE.sub(r"\1", truth_as_digit(text))

    forms = {cell: plain(cell) for cell in set(cells)}
    return [forms[cell] for cell in cells]


def rounded(cell: str) -> str:
    """What is left of a plain cell in any program, some of which keep 15 digits."""
    if _FRACTION.search(cell):
        with suppress(ValueError):
            if abs(number := float(cell)) < _LARGEST_ROUNDED:
                return f"{number:.12g}"
    return cell


def loose_form(cell: str) -> str:
    """A plain cell rounded, or a date with its day and month in either order."""
    if dates := date_readings(cell):
        day, time = min(dates).split()
        return " ".join([*sorted(day.split("-")), time])
    return rounded(cell)


def fingerprints(cells: Sequence[str]) -> list[str]:
    """The digests of each plain cell and of its loose form, joined. Blanks stay."""
    prints = {
        cell: cell
        and digest(cell, _EXACT_BYTES) + digest(loose_form(cell), _LOOSE_BYTES)
        for cell in set(cells)
    }
    return [prints[cell] for cell in cells]


def loose_part(fingerprint: str) -> str:
    """What is equal for cells that a spreadsheet may have rewritten as each other."""
    return fingerprint[2 * _EXACT_BYTES :]


def digest(text: str, n_bytes: int = 16) -> str:
    """In hexadecimal."""
    data = text.encode(errors="surrogatepass")
    return hashlib.blake2b(data, digest_size=n_bytes).hexdigest()
