"""Numbers as people write them, with one decimal mark to a column."""

import math
import re
from collections.abc import Sequence

from skpure._tables.sheets import Exact
from skpure._tables.table import Table

_SPACES = " \u2009\u202f'’"  # between thousands, whatever the decimal mark
_OTHER = {".": ",", ",": "."}
_NARROW = {ord(c) + 0xFEE0: c for c in "0123456789+-.,"}  # from East Asian keyboards


def _pattern(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{_SPACES}{_OTHER[mark]}])\d{{3}}"
    whole = rf"(?:\d+|{grouped}(?:(?P=gap)\d{{3}})*)"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)"
    return re.compile(rf"[-+−]?{digits}(?:[eE][-+−]?\d+)?")


_NUMBER = {mark: _pattern(mark) for mark in ".,"}
_COMMON = re.compile(r"-?(\d+|0\.\d+|\d+\.(\d\d?|\d{4,}))")  # plain as it stands
# Such as 20 °C, 5% or 7B, but not compound 2a.
_AMOUNT = re.compile(r"(.*?\d)(?![a-f]$)\s*((?:[^\W\d_]|[%°℃])[^\d,;()]{0,11})")
_TO_PLAIN = {
    mark: str.maketrans(mark + "−", ".-", _SPACES + _OTHER[mark]) for mark in ".,"
}


def readings(cell: str) -> dict[str, str]:
    """For each decimal mark that makes `cell` a number, that number in plain form."""
    if isinstance(cell, Exact):
        return dict.fromkeys(".,", str(cell)) if cell else {}
    if not cell.isascii():
        cell = cell.translate(_NARROW)
    if _COMMON.fullmatch(cell):
        return {".": cell} if "." in cell else {".": cell, ",": cell}
    return {
        mark: cell.translate(_TO_PLAIN[mark])
        for mark in ".,"
        if _NUMBER[mark].fullmatch(cell)
    }


def truth_as_digit(text: str) -> str:
    """True as 1 and False as 0, in any letter case. Other text stays."""
    return {"true": "1", "false": "0"}.get(text.lower(), text)


def split_unit(cell: str) -> tuple[str, str]:
    """A number and its unit, or else the whole cell and no unit."""
    match = _AMOUNT.fullmatch(cell) if cell[:2].lstrip("+-−.")[:1].isdigit() else None
    return (match[1], match[2]) if match and readings(match[1]) else (cell, "")


def without_unit(cells: Sequence[str]) -> tuple[Sequence[str], str]:
    """The cells less their unit, and that unit, if all with a digit share one."""
    parts = {cell: split_unit(cell) for cell in set(cells)}
    units = {unit for cell, (_, unit) in parts.items() if re.search(r"\d", cell)}
    return (
        ([parts[c][0] for c in cells], units.pop()) if len(units) == 1 else (cells, "")
    )


def read_numbers(
    table: Table,
    name: str,
    bounds: tuple[float, float] | None = None,
    cells: Sequence[str] = (),
    advice: str = "",
) -> list[str]:
    """A column, or `cells` in its place, as text that ``float`` reads, with blanks.

    `bounds`, if the numbers are known to have any, can settle what 1,234 means.
    """
    own = table.sound_cells(name)
    cells = cells or own
    options = [readings(truth_as_digit(cell)) for cell in cells]
    for position, (cell, option) in enumerate(zip(cells, options, strict=True)):
        if cell and not option:
            raise table.error(position, f"{name} is {cell!r}, not a number.{advice}")
    mark = table.decimal or _decimal_mark(table, name, options, bounds)
    for position, option in enumerate(options):
        if option and mark not in option:
            problem = f"{name} is {cells[position]!r}, but --decimal is {mark!r}."
            raise table.error(position, problem)
        if option and math.isinf(float(option[mark])):
            raise table.error(position, f"{name} is {cells[position]}: too large.")
    return [option.get(mark, "") for option in options]


def _decimal_mark(
    table: Table,
    name: str,
    options: list[dict[str, str]],
    bounds: tuple[float, float] | None,
) -> str:
    cells = table.columns[name]
    suggested: dict[str, int] = {}  # the first row that uses each mark
    unclear, is_settled = [], False
    for position, option in enumerate(options):
        if len(option) == 1:
            suggested.setdefault(next(iter(option)), position)
            is_settled = True
        elif option and option["."] != option[","]:
            suggested.setdefault("." if "." in cells[position] else ",", position)
            unclear.append(position)
    if len(suggested) == 2:
        first, second = sorted(suggested.values())
        raise table.error(
            second,
            f"{name} mixes decimal marks: {cells[second]!r} here, and "
            f"{cells[first]!r} in row {table.row_numbers[first]}. Use one mark, or "
            "give --decimal if the other separates thousands.",
        )
    mark = next(iter(suggested), ".")
    if is_settled or not unclear:
        return mark

    if mark == ".":
        # Only where the decimal mark is a comma does a point separate thousands.
        # Such files have semicolons, or also have whole numbers below a thousand.
        uniform = len(unclear) == sum(map(bool, options))
        if table.delimiter == "," or (uniform and table.delimiter != ";"):
            return mark
    if bounds is not None:
        possible = [
            each
            for each in ".,"
            if all(bounds[0] <= float(options[i][each]) <= bounds[1] for i in unclear)
        ]
        if len(possible) == 1:
            return possible[0]
    if mark == "," and table.delimiter == ";":
        return mark  # semicolons are there to leave the comma to the decimals
    option = options[unclear[0]]
    raise table.error(
        unclear[0],
        f"{name} is {cells[unclear[0]]!r}, which could be {option[mark]} or "
        f"{option[_OTHER[mark]]}. Give the decimal mark: --decimal , or --decimal .",
    )
