"""Which row of a sheet names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from itertools import islice, zip_longest

from skpure._messages import Message, Option
from skpure._tables.sheets import Rows, Sheet
from skpure._text import fold

IF_ONE_COLUMN = Message("For one column, give {}.", Option("delimiter", "tab"))
Names = Sequence[str | tuple[str, ...]]  # of a tuple, any one will do
_NUMBER = re.compile(r"[-+.,]*\d[-+\d.,eE]*")
_NO_NAME = re.compile(rf"{_NUMBER.pattern}|none|n/?a|nan|```.*", re.I)
_USUAL_NAME = re.compile(r"(?i:\b(id|name|smiles|inchi|base))$|[a-z](I[Dd]|Name)$")
# Items have these, unlike names: K3PO4, XPhos, THF, a/b, a.png, Plan B, a sentence.
_TRAITS = [r"\d", "[a-z][A-Z]|[A-Z]{2}[a-z]", "^([A-Z]{2,4}|[A-Z]{12,})$", r"[-/\\=]"]
_TRAITS += [r"\.[a-z]{2,3}$", r"\b[A-Z]$", r"[.!?]$|( \S+){3}"]


class _Sign(IntEnum):
    """How much a cell looks like the name of those under it, from least to most."""

    ITEM, ALIKE, NONE, OVER_REPEATS, OVER_NUMBERS = range(5)


def row_naming(sheet: Sheet, names: Names) -> int | None:
    """The first row that holds all the names, if any are given."""
    wanted = [set(map(fold, [n] if isinstance(n, str) else n)) for n in names]
    for number, row in islice(sheet.rows.items(), 100):
        if wanted and all(each.intersection(map(fold, row)) for each in wanted):
            return number
    return None


def guess_header(sheet: Sheet, ragged: bool, is_txt: bool) -> int:
    """The first row that is about as wide as the table, unless that is in doubt."""
    rows = dict(islice(sheet.rows.items(), 1000))
    widths = Counter(sum(map(bool, row)) for row in rows.values())
    # That of most cells, unless the columns are lists of different lengths.
    width = max(widths, key=lambda n: (ragged or widths[n] * n, n))
    number = _first_wide_row(rows, width)
    names, signs = list(filter(None, rows[number])), _signs(rows, number)
    above, here = rows.get(number - 1, []), Option("header_row", number)
    is_under_a_word = len(above) == 1 and " " not in above[0]
    title = "Row {} could be a title or the header. "
    if rival := _rival_below(rows, number, width):
        advice = "Give {} or {}, and delete any second header or row of units."
        doubt = Message(title + advice, number, Option("header_row", rival), here)
    elif is_under_a_word and sheet.delimiter in (",", ";") and not _heads(signs):
        doubt = Message(title + "{} Or else give {}.", number - 1, IF_ONE_COLUMN, here)
    elif sheet.delimiter and re.search(r";\S|\t", " ".join(names)):
        doubt = Message("Row {} is not split. Give {}.", number, Option("delimiter"))
    elif names[:3] == ["1", "2", "3"] and "A" in rows.get(number + 1, ()):
        doubt = Message("This is a plate reader's grid. Give it as `grid='FILE'`.")
    elif _may_be_items(names, signs, is_txt):
        advice = "Give {} if there is no header, or {} if this is it."
        template = "Row {} does not read as the columns' names: {!r:.80}. " + advice
        doubt = Message(template, number, names, Option("header_row", 0), here)
    else:
        return number
    raise ValueError(doubt)


def _first_wide_row(rows: Rows, width: int) -> int:
    """The first full row, or a nearly full one that no empty row sets apart from it."""
    filled = {}
    for number, row in rows.items():
        # Such as "Date:, 1 May", unless every name has a colon.
        is_note = row[0].endswith(":") and not "".join(row).endswith(":")
        is_note |= row[0].startswith("# ") and not any(row[1:])
        filled[number] = 0 if is_note else sum(map(bool, row))
        # pandas and R leave the column of row numbers unnamed.
        if filled[number] + (not row[0] and len(row) == width) >= width:
            break
    while 2 * filled.get(number - 1, 0) > width:
        number -= 1
    return number


def _rival_below(rows: Rows, header: int, width: int) -> int | None:
    """A row soon after that would do as the header just as well."""
    if width == 1 and header + 1 not in rows and {header + 2, header + 3} <= {*rows}:
        return header + 2
    no_item_yet = True
    for number in islice((n for n in rows if n > header), 10):
        signs = _signs(rows, number)
        no_item_yet &= _Sign.ITEM not in signs
        is_full, is_apart = len(signs) >= width, number - 1 not in rows and width > 1
        # With no empty row above, one odd level in one column is too weak a sign.
        is_clear = _Sign.OVER_NUMBERS in signs or (is_full and min(signs) > _Sign.NONE)
        if (no_item_yet and is_clear) or (is_full and is_apart and _heads(signs)):
            return number
    return None


def _may_be_items(names: list[str], signs: list[_Sign], is_txt: bool) -> bool:
    are_pandas_own = len(names) > 1 and names == list(map(str, range(len(names))))
    if are_pandas_own or _Sign.OVER_NUMBERS in signs or _heads(signs):
        return False
    is_plain_list = is_txt and len(names) == 1 and not _USUAL_NAME.search(names[0])
    are_alike = 2 * signs.count(_Sign.ALIKE) >= len(signs)
    return is_plain_list or are_alike or _Sign.ITEM in signs


def _heads(signs: list[_Sign]) -> bool:
    return min(signs) > _Sign.ITEM and max(signs) > _Sign.NONE


def _signs(rows: Rows, number: int) -> list[_Sign]:
    top = fold(rows[number])  # tables that were joined repeat it
    below = (row for n, row in rows.items() if n > number and fold(row) != top)
    columns = zip_longest(rows[number], *below, fillvalue="")
    return [_sign(cell, [*filter(None, cells)]) for cell, *cells in columns if cell]


def _sign(top: str, cells: list[str]) -> _Sign:
    if top in cells or _NO_NAME.fullmatch(top):
        return _Sign.ITEM
    if all(map(_NUMBER.fullmatch, cells)):
        return _Sign.OVER_NUMBERS if len(cells) > 1 else _Sign.NONE
    if min(Counter(cells).values()) > 1:
        return _Sign.OVER_REPEATS
    traits = [trait for trait in _TRAITS if re.search(trait, top)]
    is_alike = any(re.search(trait, cell) for trait in traits for cell in cells)
    return _Sign.ALIKE if is_alike and not _USUAL_NAME.search(top) else _Sign.NONE
