"""Numbers as people write them, with one decimal mark to a column."""

import math
import re
from collections.abc import Sequence

from skpure._messages import Message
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
    mark = table.decimal or _decimal_mark(table, name, options, bounds)
    numbers = [option.get(mark, "") for option in options]
    are_shares = all(0 <= float(number) <= 1 for number in numbers if number)
    for row, (cell, number) in enumerate(zip(cells, numbers, strict=True)):
        if cell and not options[row]:
            problem = Message("not a number.{}", advice)
        elif cell and not number:
            problem = Message("but `decimal` is {!r}.", mark)
        elif cell and math.isinf(float(number)):
            problem = Message("which is too large.")
        # A spreadsheet's IF with no third part gives FALSE where a result is missing.
        elif truth_as_digit(cell) != cell and not are_shares:
            problem = Message("among numbers beyond 0 to 1. Write one, or a blank.")
        else:
            continue
        raise table.error(row, Message("{} is {!r:.60}, {}", name, cell, problem))
    return numbers


def _decimal_mark(
    table: Table,
    name: str,
    options: list[dict[str, str]],
    bounds: tuple[float, float] | None,
) -> str:
    cells, numbers = table.columns[name], list(filter(None, options))
    first: dict[str, int] = {}  # the first row that seems to use each mark
    for row, option in enumerate(options):
        if len(option) == 1:
            first.setdefault(next(iter(option)), row)
        elif option and option["."] != option[","]:
            first.setdefault("." if "." in cells[row] else ",", row)
    mark, row = next(reversed(first.items()), (".", 0))
    certain = {next(iter(option)) for option in numbers if len(option) == 1}
    if len(certain) == 1 and any("." in cell and "," in cell for cell in cells):
        return certain.pop()  # 1,250.5 shows what the comma in 12,000 is
    if len(first) == 2:
        template = (
            "{} mixes decimal marks: {!r} here, and {!r} above. Use one mark, or give "
            "`decimal` if the other separates thousands."
        )
        earlier = cells[first[_OTHER[mark]]]
        raise table.error(row, Message(template, name, cells[row], earlier))
    if not first or any(len(option) == 1 for option in numbers):
        return mark
    # Only where the decimal mark is a comma does a point separate thousands. Such
    # files have semicolons, or also have whole numbers below a thousand.
    in_doubt = table.delimiter == ";" or any(n["."] == n[","] for n in numbers)
    if mark == "." and (table.delimiter == "," or not in_doubt):
        return mark
    low, high = bounds or (-math.inf, math.inf)
    fitting = [m for m in ".," if all(low <= float(n[m]) <= high for n in numbers)]
    if len(fitting) == 1 or (mark == "," and table.has_decimal_commas):
        return fitting[0] if len(fitting) == 1 else mark
    template = (
        "{} is {!r}, which could be {} or {}. Give `decimal=','` or `decimal='.'`"
    )
    both = options[row][mark], options[row][_OTHER[mark]]
    raise table.error(row, Message(template, name, cells[row], *both))
