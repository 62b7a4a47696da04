"""Which row of a sheet names the columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest

from skpure._tables.sheets import Sheet
from skpure._text import fold

IF_ONE_COLUMN = "If the table has one column, give --delimiter tab."
_HEADER_WITHIN = 100  # rows
_LONGEST_PREAMBLE = 10  # rows
_SAMPLED_ROWS = 1000
Names = Sequence[str | tuple[str, ...]]  # of a tuple, any one will do
_NUMERIC = re.compile(r"[-+.,]*\d[-+\d.,]*")
_NO_NAME = re.compile(rf"{_NUMERIC.pattern}|none|n/?a|nan", re.I)


def row_naming(sheet: Sheet, names: Names) -> int | None:
    """The first row that holds all the names, if any are given."""
    wanted = [set(map(fold, [n] if isinstance(n, str) else n)) for n in names]
    for number, row in islice(sheet.rows.items(), _HEADER_WITHIN):
        if wanted and all(each.intersection(map(fold, row)) for each in wanted):
            return number
    return None


def guess_header(sheet: Sheet, ragged: bool = False) -> int:
    """The first row that is about as wide as the table, unless another could be."""
    widths = Counter(map(_n_filled, islice(sheet.rows.values(), _SAMPLED_ROWS)))
    # That of most cells, unless the columns are lists of different lengths.
    width = max(widths, key=lambda n: (ragged or widths[n] * n, n))
    number = _first_wide_row(sheet, width)
    if rival := _rival_below(sheet, number, width):
        raise ValueError(
            f"Row {number} could be a title or the header. Give --header-row {rival} "
            f"or --header-row {number}. If row {rival} is a second header, delete it."
        )
    # One word over rows with commas may name a single column of text.
    above = sheet.rows.get(number - 1, ())
    is_word = len(above) == 1 and " " not in above[0]
    if is_word and sheet.delimiter in (",", ";") and not _heads_columns(sheet, number):
        raise ValueError(
            f"Row {number - 1} could be a title or the header. {IF_ONE_COLUMN} "
            f"If it is a title, give --header-row {number}."
        )
    names = [cell for cell in sheet.rows[number] if cell]
    numbered = names == [str(position) for position in range(len(names))]
    is_data = not numbered and all(map(_NUMERIC.fullmatch, names))
    if names[:3] == ["1", "2", "3"] and "A" in sheet.rows.get(number + 1, ()):
        raise ValueError("This is a plate reader's grid. Use: tell PLATE --grid FILE")
    if is_data or (sheet.delimiter and re.search(r";\S|\t", " ".join(names))):
        raise ValueError(
            f"Row {number} does not read as the columns' names: {names[:5]}. Add a "
            "header, or give --header-row or --delimiter."
        )
    return number


def _n_filled(row: Iterable[str]) -> int:
    return sum(map(bool, row))


def _first_wide_row(sheet: Sheet, width: int) -> int:
    """The first full row, or a nearly full one that no empty row sets apart from it."""
    nearly_full = None
    for number, row in sheet.rows.items():
        filled = _n_filled(row)
        # Such as "Date:, 1 May", unless every name has a colon.
        is_note = row[0].endswith(":") and not "".join(row).endswith(":")
        # pandas and R leave the column of row numbers unnamed.
        only_first_is_blank = not row[0] and 1 + filled == width == len(row)
        if (filled >= width and not is_note) or only_first_is_blank:
            break
        if number + 1 not in sheet.rows:
            nearly_full = None
        elif 2 * filled > width and not is_note:
            nearly_full = nearly_full or number
    return nearly_full or number


def _rival_below(sheet: Sheet, header: int, width: int) -> int | None:
    """A later row that would do as the header just as well."""
    later = list(islice((n for n in sheet.rows if n > header), _LONGEST_PREAMBLE))
    if width == 1 and header + 1 not in later and {header + 2, header + 3} <= {*later}:
        return header + 2
    no_arm_yet = True
    for number in later:
        columns = _columns_under(sheet, number)
        no_arm_yet &= bool(columns)
        if _n_filled(sheet.rows[number]) < width or not columns:
            continue
        if number - 1 not in sheet.rows and width > 1 and _heads_columns(sheet, number):
            return number
        # With no empty row above, one odd level in one column is too weak a sign.
        if no_arm_yet and (
            any(map(_are_numbers, columns)) or all(map(_repeat, columns))
        ):
            return number
    return None


def _heads_columns(sheet: Sheet, number: int) -> bool:
    """Whether a row's cells are all new words, and one tops only numbers or repeats."""
    columns = _columns_under(sheet, number)
    return any(_are_numbers(cells) or _repeat(cells) for cells in columns)


def _columns_under(sheet: Sheet, number: int) -> list[list[str]]:
    """The filled cells under each of a row's cells, if those are all new words."""
    rows = islice((row for n, row in sheet.rows.items() if n >= number), _SAMPLED_ROWS)
    columns = [column for column in zip_longest(*rows, fillvalue="") if column[0]]
    if any(_NO_NAME.fullmatch(top) or top in cells for top, *cells in columns):
        return []
    return [list(filter(None, cells)) for _, *cells in columns]


def _are_numbers(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and all(map(_NUMERIC.fullmatch, cells))


def _repeat(cells: Sequence[str]) -> bool:
    return min(Counter(cells).values(), default=0) > 1
