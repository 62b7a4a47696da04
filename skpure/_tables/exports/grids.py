"""Blocks of numbers that lie as the wells do, with or without letters and a header."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise
from statistics import mode
from typing import NamedTuple

from skpure._plate_shapes import SHAPES, place_of, well_name
from skpure._tables.exports.reads import (
    Line,
    Read,
    at,
    find_slip,
    is_amount,
    is_letter,
    tail,
    whole,
)
from skpure._tables.sheets import Sheet

_NARROWEST = 3  # columns without letters: a bare "1, 2" is as likely to be a setting
_MOST_LINES = 5000  # under one header


class _Frame(NamedTuple):
    """Where a grid's columns lie in the file."""

    top: Line  # its header, which has no cells if there is none
    left: int  # where its margin begins
    span: range  # its numbers
    first: int  # the plate's column that comes first, from 0
    end: int  # of all that has a heading, such as a mean after the last column
    flaw: str = ""

    def amounts(self, cells: list[str]) -> int:
        return sum(is_amount(at(cells, index)) for index in self.span)


_Rows = tuple[dict[int, Line], str]  # the lines of one read by the plate's row; a flaw


class GridFinder:
    """Finds the grids of a sheet that may hold some wells of a plate."""

    def __init__(self, sheet: Sheet, wells: Collection[str], sizes: Sequence[int]):
        self._sheet, self._lines = sheet, list(sheet.rows.items())
        self._shapes = [SHAPES[size] for size in sizes]
        self._rows = {place_of(well)[0] for well in wells}
        self._columns = {place_of(well)[1] for well in wells}
        self._free = {n: list(cells) for n, cells in self._lines}  # of no grid so far

    def __iter__(self) -> Iterator[Read]:
        for index, (number, _) in enumerate(self._lines):
            left = 0
            for run in _counting_runs(self._free[number]):
                yield from self._under_header(index, left, run)
                left = run[-1] + 1
        for shape in self._shapes:
            yield from self._without_header(*shape)

    def _under_header(self, index: int, left: int, run: list[int]) -> Iterator[Read]:
        top, below = self._lines[index], self._lines[index + 1 : index + _MOST_LINES]
        letters = (
            column
            for column in range(run[0], left - 1, -1)
            if any(is_letter(at(cells, column)) for _, cells in below[:2])
        )
        margin = next(letters, None)
        frame = self._frame(top, below, left, run, margin)
        if margin is None:
            reads = self._by_position(frame, below) if len(run) >= _NARROWEST else []
        elif _row_of(at(top[1], margin)) + 1 == _row_of(at(below[0][1], margin)) > 0:
            reads = []  # it is a row of the plate, whose readings happen to count up
        else:
            reads = self._by_letter(frame, below, margin)
        yield from self._reads(frame, reads)

    def _frame(
        self,
        top: Line,
        below: list[Line],
        left: int,
        run: list[int],
        margin: int | None,
    ) -> _Frame:
        number, header = top
        shift = int(margin == run[0])  # some programs write no corner above the letters
        start, stop, origin = run[0], run[-1] + 1, run[0] - whole(header[run[0]]) + 1

        def is_headless(index: int) -> bool:
            cells = [at(cells, index + shift) for _, cells in below[:4]]
            is_free = index >= left and (margin is None or index + shift > margin)
            is_filled = 2 * sum(map(is_amount, cells)) > len(cells)
            return is_free and is_filled and index - origin in self._columns

        start, stop = start - is_headless(start - 1), stop + is_headless(stop)
        flaws = (
            f"Row {number}, the header of the grid, has {at(header, index)!r:.40} "
            f"where the column number {index - origin + 1} should be."
            for index in range(start, stop)
            if whole(at(header, index)) != index - origin + 1
        )
        span, end = range(start + shift, stop + shift), stop + len(tail(header, stop))
        return _Frame(top, left, span, start - origin, end + shift, next(flaws, ""))

    def _by_letter(self, frame: _Frame, lines: list[Line], margin: int) -> list[_Rows]:
        """The first line under each letter is one read, the second another."""
        groups: dict[int, list[Line]] = {}
        row, flaw = -1, ""
        for line, following in pairwise([*lines, (0, [])]):
            number, cells = line
            mark, is_filled = at(cells, margin), frame.amounts(cells) > 0
            next_row = _row_of(at(following[1], margin))
            if is_letter(mark):
                if _row_of(mark) != row and _row_of(mark) in groups:
                    break
                row = _row_of(mark)
            elif _repeats_header(frame, cells) or (mark and next_row in groups):
                break
            elif mark or not groups:
                if not (is_filled and row + 1 in self._rows):
                    if next_row < 0:
                        break
                    continue
                row += 1
                flaw = (
                    flaw or f"Row {number} has {mark!r:.40} where a letter should be."
                )
            elif not any(cells[margin : frame.end + 1]):
                continue
            groups.setdefault(row, []).append(line)
        if not groups:
            return []
        *inner, last = groups.values()
        depth = mode(map(len, inner or [last]))
        for group in (*inner, last[:depth]):  # what follows the last may be anything
            if len(group) != depth:
                flaw = flaw or (
                    f"The letter in row {group[0][0]} has {len(group)} rows, and "
                    f"others have {depth}. Is a letter or a row missing?"
                )
        return [
            ({row: group[k] for row, group in groups.items() if group[k:]}, flaw)
            for k in range(depth)
        ]

    def _by_position(self, frame: _Frame, lines: list[Line]) -> list[_Rows]:
        """Without letters, only a grid's height or its gaps tell which row is which."""
        width, top = frame.first + len(frame.span), frame.top[0]
        height = next((r for r, c in self._shapes if c >= width), self._shapes[-1][0])
        body: list[Line] = []
        for number, cells in lines:
            margin = "".join(cells[frame.left : frame.span.start])
            n_filled = sum(bool(at(cells, index)) for index in frame.span)
            is_prose = 0 < 2 * n_filled < len(frame.span) and not frame.amounts(cells)
            begins_anew = any(map(str.isalpha, margin)) or _repeats_header(frame, cells)
            if is_prose or (body and begins_anew):
                break
            body.append((number, cells))
        reads: list[_Rows] = []
        for piece in _evenly_spaced(body) if len(body) > height else [body]:
            placed = {n - top - 1: (n, c) for n, c in piece if frame.amounts(c)}
            if len(piece) == height and len(_evenly_spaced(piece)) == 1:
                reads.append((dict(enumerate(piece)), ""))
            elif placed.keys() == self._rows:
                reads.append((placed, ""))
            elif piece:
                flaw = (
                    f"The grid under row {top} has the wrong shape: with no letters, "
                    f"it needs {height} rows in a block, and has {len(piece)} from row "
                    f"{piece[0][0]} on. Write each row's letter before it."
                )
                reads.append((dict(enumerate(piece[:height])), flaw))
        return reads

    def _without_header(self, height: int, width: int) -> Iterator[Read]:
        """With no header, only a block's width tells which column is which."""
        filled = [
            (number, cells)
            for number, cells in self._free.items()
            if 2 * sum(map(is_amount, cells)) >= width
        ]
        for piece in _evenly_spaced(filled):
            used = {i for _, c in piece for i, cell in enumerate(c) if is_amount(cell)}
            left = 0
            for _, group in groupby(enumerate(sorted(used)), lambda p: p[1] - p[0]):
                indices = [index for _, index in group]
                span = range(indices[0], indices[-1] + 1)
                frame, left = (
                    _Frame((piece[0][0], []), left, span, 0, span.stop),
                    span.stop,
                )
                rows = [_row_of(at(cells, span.start - 1)) for _, cells in piece]
                lines = [(number, self._sheet.rows[number]) for number, _ in piece]
                if any(is_amount(at(cells, span.start - 1)) for _, cells in lines):
                    continue  # it is what another grid has too much of
                if max(rows) < 0 and len(piece) == height:
                    rows = list(range(height))
                if len(span) == width and min(rows) >= 0 and len({*rows}) == len(rows):
                    by_row = dict(zip(rows, lines, strict=True))
                    yield from self._reads(frame, [(by_row, "")])

    def _reads(self, frame: _Frame, reads: list[_Rows]) -> Iterator[Read]:
        (top, header), left, span, first, end, _ = frame
        corner = " ".join(filter(None, header[left : span.start]))
        beside = [
            [_text_beside(frame, cells) for _, cells in rows.values()]
            for rows, _ in reads
        ]
        needed = min(span.stop, span.start + max(self._columns) - first + 1)
        for (rows, flaw), labels in zip(reads, beside, strict=True):
            label = mode(labels)
            others = {mode(each) for each in beside} - {label, ""}
            if others.intersection(labels):
                flaw = flaw or f"The reads under row {top} are not always in one order."
            filled = {n: cells for n, cells in rows.values() if frame.amounts(cells)}
            numbers = [top, *(number for number, _ in rows.values())]
            for number in numbers:
                free = self._free[number]
                free[left : span.stop] = [""] * len(free[left : span.stop])
            yield Read(
                self._sheet,
                range(top, max(numbers) + 1),
                range(left, span.stop),
                # Text beside most rows names a read, and else that beside the first.
                [label * (2 * labels.count(label) > len(labels)), corner, labels[0]],
                {
                    well_name(row, first + place): at(cells, index)
                    for row, (_, cells) in rows.items()
                    for place, index in enumerate(span)
                },
                frame.flaw or flaw or find_slip(self._sheet, filled, needed, end),
            )


def _counting_runs(cells: list[str]) -> list[list[int]]:
    """The indices of each run of column numbers, if those are most of the numbers."""
    by_origin = defaultdict(list)
    for index, cell in enumerate(cells):
        if number := whole(cell):
            by_origin[index - number].append(index)
    runs = [
        run for run in by_origin.values() if 2 * len(run) > max(run[-1] - run[0] + 1, 2)
    ]
    return runs if 5 * sum(map(len, runs)) >= 3 * sum(map(is_amount, cells)) else []


def _row_of(cell: str) -> int:
    return ord(cell.upper()) - ord("A") if is_letter(cell) else -1


def _repeats_header(frame: _Frame, cells: list[str]) -> bool:
    return all(at(cells, index) == at(frame.top[1], index) for index in frame.span)


def _text_beside(frame: _Frame, cells: list[str]) -> str:
    texts = [*cells[frame.left : frame.span.start], *tail(cells, frame.end)]
    return " ".join(text for text in texts if text and not is_letter(text))


def _evenly_spaced(lines: list[Line]) -> list[list[Line]]:
    """Split lines at their wider gaps. Some files have an empty line after each."""
    step = min([2, *(b[0] - a[0] for a, b in pairwise(lines))])
    pieces = groupby(enumerate(lines), lambda pair: pair[1][0] - step * pair[0])
    return [[line for _, line in piece] for _, piece in pieces]
