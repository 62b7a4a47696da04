"""Lists that name each well, down a column or along a row."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from statistics import mode

from skpure._plate_shapes import parse_well
from skpure._tables.exports.reads import (
    Line,
    Read,
    at,
    find_slip,
    is_amount,
    is_letter,
    whole,
)
from skpure._tables.sheets import Sheet

_Entry = tuple[str, Line]  # a well, and the line that names it
# A sampler may put its tray before a well, as in P1-A-01 or 1:A,1.
_POSITION = re.compile(r"(?:(P?\d{1,2})[-:])?([A-Z])[-,:]?(\d+):?", re.I)
_MOST_HEADER_ROWS = 3


def find_lists(sheet: Sheet) -> Iterator[Read]:
    """Each column of numbers beside some wells, and each row of numbers under some."""
    lines = list(sheet.rows.items())
    named = [_wells_in(cells) for _, cells in lines]
    for column in sorted({column for wells in named for column in wells}):
        header: Line = (0, [])
        entries: list[_Entry] = []
        for line, wells in zip([*lines, (0, [])], [*named, {}], strict=True):
            if column in wells:
                entries.append((wells[column], line))
            else:
                yield from _beside(sheet, header, entries, column) if entries else ()
                header, entries = line, []
    for index, wells in enumerate(named):
        if len(wells) > 2:
            rest = zip(lines[index + 1 :], named[index + 1 :], strict=True)
            body = [line for line, _ in takewhile(lambda pair: not pair[1], rest)]
            yield from _under(sheet, lines[index], wells, body)


def _wells_in(cells: list[str]) -> dict[int, str]:
    """By index, the wells that are named in one cell, or as a letter and a number."""
    names = {
        index: f"{cell}{whole(at(cells, index + 1))}"
        if is_letter(cell)
        else _split_tray(cell)[1]
        for index, cell in enumerate(cells)
    }
    return {index: well for index, name in names.items() if (well := parse_well(name))}


def _split_tray(cell: str) -> tuple[str, str]:
    match = _POSITION.fullmatch(cell)
    return (match[1] or "", match[2] + match[3]) if match else ("", cell)


def _headings(sheet: Sheet, header: Line, index: int) -> list[str]:
    """A number, such as a time, says little without the headings above it."""
    (top, cells), parts = header, [at(header[1], index)]
    while is_amount(parts[0]) and len(parts) < _MOST_HEADER_ROWS:
        if len(above := sheet.rows.get(top - len(parts), [])) != len(cells):
            break
        parts.insert(0, at(above, index))
    return list(filter(None, parts))


def _beside(
    sheet: Sheet, header: Line, entries: list[_Entry], column: int
) -> Iterator[Read]:
    by_well = defaultdict(list)
    for well, line in entries:
        by_well[well].append(line)
    first = entries[0][1]
    is_split = is_letter(first[1][column])
    if is_split and len({well[0] for well in by_well}) == len(by_well):
        return  # these are the rows of a grid
    if (not at(header[1], column) and len(list(filter(None, header[1]))) < 2) or len(
        header[1]
    ) == 1 < len(first[1]):
        header = first[0], []
    depth = mode(map(len, by_well.values()))
    flaws = (
        f"{well} is in {len(own)} rows from row {first[0]} on, and most in {depth}."
        for well, own in by_well.items()
        if len(own) != depth
    )
    flaw = next(flaws, "")
    columns = _own_columns([cells for _, (_, cells) in entries], column)
    for k in range(depth):  # a well that comes again begins another read
        lines = {well: own[k] for well, own in by_well.items() if own[k:]}
        rows = [cells for _, cells in lines.values()]
        filled = {n: c for n, c in lines.values() if any(c[column + 1 + is_split :])}
        end = len(header[1]) or max(map(len, rows))
        slip = find_slip(sheet, filled, 0, end) or _find_split(header, filled)
        trays = {_split_tray(cells[column])[0] for cells in rows}
        if len(trays) > 1:
            slip = f"The wells from row {first[0]} on are of several trays."
        shared = [
            " ".join(filter(None, [at(header[1], i), at(rows[0], i)]))
            for i in columns
            if len({at(cells, i) for cells in rows}) == 1
            and len({at(cells, i) for _, (_, cells) in entries}) > 1
        ]
        shared += filter(None, trays if depth > 1 else ())
        for index in columns:
            if not column <= index <= column + is_split:
                heading = " ".join(parts := _headings(sheet, header, index))
                yield Read(
                    sheet,
                    range(header[0], entries[-1][1][0] + 1),
                    columns,
                    [", ".join(filter(None, [heading, *shared])), heading, *parts[:-1]],
                    {well: at(cells, index) for well, (_, cells) in lines.items()},
                    flaw or slip,
                )


def _find_split(header: Line, lines: dict[int, list[str]]) -> str:
    """Numbers under no heading are most likely the halves of others."""
    for number, cells in lines.items():
        if header[1] and is_amount(at(cells, len(header[1]))):
            return (
                f"Row {number} has the wrong shape: it is longer than the header. Is a "
                "number split at a comma?"
            )
    return ""


def _own_columns(rows: list[list[str]], column: int) -> range:
    """Of lists that stand side by side, each ends where the next names its wells."""
    width, wells = max(map(len, rows)), defaultdict(set)
    for index, well in (pair for cells in rows for pair in _wells_in(cells).items()):
        wells[index].add(well)
    # Samples may have names such as B1 too, but not those of the same wells.
    starts = [
        i for i in wells if 2 * len(wells[i] & wells[column]) > len(wells[column])
    ]
    stop = min((index for index in starts if index > column), default=width)
    own = range(column if min(starts) < column else 0, stop)
    has_numbers = any(is_amount(at(cells, index)) for cells in rows for index in own)
    return own if has_numbers else range(width)


def _under(
    sheet: Sheet, header: Line, wells: dict[int, str], lines: list[Line]
) -> Iterator[Read]:
    top, names = header
    flaw = f"Row {top} names a well twice." * (len({*wells.values()}) < len(wells))
    for number, cells in lines:
        if not any(is_amount(at(cells, index)) for index in wells):
            break
        yield Read(
            sheet,
            range(top, number + 1),
            range(len(names)),
            [" ".join(filter(None, cells[: min(wells)])), *cells[: min(wells)]],
            {well: at(cells, index) for index, well in wells.items()},
            flaw or find_slip(sheet, {number: cells}, max(wells) + 1, len(names)),
        )
