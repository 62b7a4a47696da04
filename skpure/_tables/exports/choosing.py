"""Find what covers some wells in an export, name it, and take the one that is meant."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from skpure._messages import Message, Option, join
from skpure._plate_shapes import SHAPES, is_on_plate, place_of
from skpure._tables.exports.grids import GridFinder
from skpure._tables.exports.lists import find_lists
from skpure._tables.exports.reads import Read, is_amount
from skpure._tables.sheets import DELIMITERS, Sheet, read_sheets
from skpure._tables.table import Form, Table, read_file, sheets_titled
from skpure._text import fold, one_line

# A read that lacks a few of the wells may be the right one, damaged. It must not let
# another be taken in silence.
_NEARLY_ALL = 0.75
_MOST_OFFERED = 20


@dataclass(frozen=True)
class WellTable(Table):
    """The columns well and reward. An error names the well, and not the row."""

    def where(self, position: int) -> str:
        """Such as "well B2"."""
        return f"well {self.columns['well'][position]}"


@dataclass(frozen=True)
class Export:
    """The reads of a file that cover some wells of a plate of one of some `sizes`."""

    source: str
    reads: list[Read]
    wells: Collection[str]
    sizes: Sequence[int]

    def choose(self, name: str | None) -> Read:
        """The only read, or the one of that name, if it is sound."""
        chosen = self.reads if name is None else _called(name, self.reads)
        if not chosen:
            template = "{} has no read called {!r}. Give {}."
            raise ValueError(
                Message(template, self.source, name, self._offer(self.reads))
            )
        # Exports often repeat a read in another form.
        if len({tuple(map(each.cells.get, self.wells)) for each in chosen}) > 1:
            template = "{} has {n:read} of these wells. Give {}."
            offer = self._offer(chosen)
            raise ValueError(Message(template, self.source, offer, n=len(chosen)))
        read = min(chosen, key=self._fault)
        if fault := self._fault(read):
            raise ValueError(f"{self.source}: {fault}")
        return read

    def _offer(self, reads: list[Read]) -> Message:
        offers = []
        for read in reads[:_MOST_OFFERED]:  # a reading shows which is which
            well = next(w for w in self.wells if is_amount(read.cells.get(w, "")))
            option = Option("read", read.name)
            offers.append(Message("{} ({} is {:.20})", option, well, read.cells[well]))
        if len(reads) > _MOST_OFFERED:
            offers.append(Message("another, up to {}", Option("read", reads[-1].name)))
        return join(" or ", offers)

    def _fault(self, read: Read) -> str:
        if read.flaw:
            return read.flaw
        filled = [place_of(w) for w, cell in read.cells.items() if is_amount(cell)]
        height, width = (len({place[i] for place in filled}) for i in (0, 1))
        n_rows, n_columns = SHAPES[size := self.sizes[-1]]
        start = (
            f"The read in rows {read.rows[0]} to {read.rows[-1]} has the wrong shape"
        )
        if not all(is_on_plate(w, size) for w, c in read.cells.items() if is_amount(c)):
            return (
                f"{start}: {height} rows x {width} columns, not {n_rows} x {n_columns} "
                f"for {size} wells."
            )
        if missing := [well for well in self.wells if well not in read.cells]:
            more = f" and {len(missing) - 1} more" * (len(missing) > 1)
            return (
                f"{start} for this plate: it has no cell for well {missing[0]}{more}. "
                "If only a part was read, leave the others out of the plate's table."
            )
        return ""


def read_export(
    path: str,
    form: Form,
    wells: Collection[str],
    sizes: Sequence[int],
    others: Collection[str] = (),
) -> Export:
    """Find the reads of these wells. Columns that `others` names hold none."""
    source, data = read_file(path)
    unwanted = set(map(fold, others))

    def find(sheets: list[Sheet]) -> list[Read]:
        return [
            read
            for sheet in sheets
            for read in (*GridFinder(sheet, wells, sizes), *find_lists(sheet))
            if form.header_row in (None, 0, read.rows[0])
            and fold(read.labels[0]) not in unwanted
            and any(is_amount(read.cells.get(well, "")) for well in wells)
        ]

    def share(read: Read) -> float:
        return sum(well in read.cells for well in wells) / len(wells)

    try:
        sheets = read_sheets(data, form.encoding, form.delimiter)
        found = find(sheets := sheets_titled(sheets, form.sheet))
    except ValueError as error:
        raise ValueError(Message("{}: {}", source, error)) from None
    # The text around a grid can outvote its delimiter.
    for delimiter in DELIMITERS if sheets[0].delimiter and not form.delimiter else ():
        if max(map(share, found), default=0) < _NEARLY_ALL:
            with suppress(ValueError):
                found += find(read_sheets(data, form.encoding, delimiter))
    if sheets[0].delimiter and not (found or form.delimiter):
        found = list(map(_refuse_gaps, find([_split_at_spaces(sheets[0])])))
    if not found:
        n_rows, n_columns = SHAPES[sizes[-1]]
        raise ValueError(
            f"{source}: There is no grid or list with numbers for this plate's wells. "
            "A grid has the column numbers above it, or is a block of just the plate's "
            f"size, such as {n_rows} x {n_columns}. A list names wells such as A1."
        )
    reads = [r for r in found if share(r) >= _NEARLY_ALL] or [max(found, key=share)]
    titles = [sheet.title for sheet in sheets]
    reads.sort(key=lambda read: (titles.index(read.sheet.title), read.rows[0]))
    return Export(source, _named(reads, found, len(sheets) > 1), wells, sizes)


def _split_at_spaces(sheet: Sheet) -> Sheet:
    """Read text whose columns are lined up with spaces."""
    rows = {n: (sheet.delimiter or "").join(c).split() for n, c in sheet.rows.items()}
    return sheet._replace(rows=rows, delimiter=" ")


def _refuse_gaps(read: Read) -> Read:
    flaw = "Its columns are parted by spaces, which do not show which wells are blank."
    return read if all(read.cells.values()) else read._replace(flaw=flaw)


def _named(reads: list[Read], found: list[Read], has_sheets: bool) -> list[Read]:
    """Give each read the nearest text that no other has, or else a number."""
    above = [_lines_above(read, found) for read in reads]
    # What every read has a line on, such as "Label", describes each. Other text above
    # the first may speak of them all.
    topics = set.intersection(*({_topic(line) for line in own} for own in above))
    texts = [
        [
            *read.labels[:1],
            *own[:1] * (all(above) or not read.labels[0]),
            *read.labels[1:],
            (read.sheet.title or "") * has_sheets,
            *(line for line in own[1:] if _topic(line) in topics),
        ]
        for read, own in zip(reads, above, strict=True)
    ]
    texts = [[one_line(t.replace('"', ""), 60) for t in own if t] for own in texts]
    counts = Counter(text for own in texts for text in set(map(fold, own)))
    named = []
    for number, (read, own) in enumerate(zip(reads, texts, strict=True), 1):
        unique = (text for text in own if counts[fold(text)] == 1)
        name = next(unique, f"{[*own, 'read'][0]} #{number}")
        named.append(read._replace(name=name, labels=own))
    return named


def _lines_above(read: Read, found: list[Read]) -> list[str]:
    """The text between a read and the one before it, nearest first."""
    top = read.rows[0]
    ends = (r.rows[-1] for r in found if r.sheet is read.sheet and r.rows[-1] < top)
    numbers = range(top - 1, max(top - 40, *ends, 0), -1)
    lines = filter(None, map(read.sheet.rows.get, numbers))
    over = slice(read.columns.start, read.columns.stop)
    return [" ".join(filter(None, c[over] if any(c[over]) else c)) for c in lines]


def _topic(line: str) -> str:
    return re.split(r"[\W\d]", fold(line))[0]


def _called(name: str, reads: list[Read]) -> list[Read]:
    """The reads of that name, or else with that text, or else with it among theirs."""
    name = fold(name)
    words = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])")
    are_labelled = name and all(read.labels for read in reads)
    return (
        [read for read in reads if fold(read.name) == name]
        or [read for read in reads if name in map(fold, read.labels)]
        or [
            r for r in reads if are_labelled and words.search(fold("\0".join(r.labels)))
        ]
    )
