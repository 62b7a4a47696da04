"""Columns of prices, or of other numbers that are known of each arm."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from skpure._messages import Message
from skpure._tables.numbers import read_numbers, readings
from skpure._tables.properties import is_price
from skpure._tables.table import Table
from skpure._text import fold, owners_of

CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR)\b")
_PRICE = re.compile(rf"((?:{CURRENCY.pattern})?\s*)([-+−]?[\d.,](?:.*\d)?)(\D*)")


def price_columns(columns: Collection[str], name: str) -> list[str]:
    """The column with this name, or else that property of every factor."""
    return [own for own in columns if fold(own) == fold(name)] or [
        own for own in owners_of(columns) if fold(own.partition(".")[2]) == fold(name)
    ]


def split_price(cell: str) -> tuple[str, str]:
    """The amount and what stands around it, or else the whole cell and nothing."""
    match = _PRICE.fullmatch(cell)
    if match and readings(match[2]):
        return match[2], (match[1] + match[3]).strip()
    return cell, ""


def read_prices(table: Table, name: str) -> list[str]:
    """A column's amounts as text that ``float`` reads, with blanks."""
    cells = table.sound_cells(name)
    parts = {cell: split_price(cell) for cell in dict.fromkeys(cells)}
    units = {unit: cell for cell, (amount, unit) in parts.items() if amount.strip("0")}
    numbers = read_numbers(table, name, cells=[parts[cell][0] for cell in cells])
    if all(map(CURRENCY.fullmatch, filter(None, units))):  # 5k beside 300 is not 5
        units.pop("", None)
    if len(units) > 1:
        first, second, *_ = units.values()
        template = "{} is {!r:.60} here, and {!r:.60} elsewhere. Use one unit for all."
        raise table.error(cells.index(second), Message(template, name, second, first))
    return numbers


def plain_prices(table: Table, name: str) -> Sequence[str]:
    """A column with decimal points, since only its file shows what 1,250 means."""
    pairs = zip(table.columns[name], read_prices(table, name), strict=True)
    return [cell.replace(split_price(cell)[0], number) for cell, number in pairs]


def kept_prices(
    table: Table, name: str, needed: Collection[str]
) -> Sequence[str] | None:
    """The `plain_prices` of a column that is `needed`, or may be. None for others."""
    if name in needed:
        return plain_prices(table, name)
    with suppress(ValueError):
        return plain_prices(table, name) if is_price(name) else None
    return None
