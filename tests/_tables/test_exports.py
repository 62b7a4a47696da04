import random

import pytest

from skpure._plate_shapes import all_wells
from skpure._tables.exports.choosing import read_export
from skpure._tables.table import Form

WELLS, LETTERS, NUMBERS = all_wells(24), "ABCD", range(1, 7)
INNER = [f"{row}{column}" for row in "BC" for column in range(2, 6)]


def glow(well):
    return f"{10 * LETTERS.index(well[0]) + int(well[1:])}.5"


def haze(well):
    return f"0.0{ord(well[0]) % 8}{well[1:]}"


def row(letter, read=glow, columns=NUMBERS):
    return [read(f"{letter}{column}") for column in columns]


def grid(read=glow, letters=LETTERS, columns=NUMBERS):
    return [["", *columns], *([r, *row(r, read, columns)] for r in letters)]


def text(rows, delimiter=","):
    return "".join(delimiter.join(map(str, cells)) + "\n" for cells in rows)


def unlettered(read=glow):
    return [
        ["", "Temp", *NUMBERS],
        *(["", "25.1" * (r == "A"), *row(r, read)] for r in LETTERS),
    ]


def beside(left, right):
    return [[*one, "", *other] for one, other in zip(left, right, strict=True)]


def stacked(first="glow", second="haze"):
    pairs = ([[r, *row(r), first], ["", *row(r, haze), second]] for r in LETTERS)
    return [grid()[0], *(line for pair in pairs for line in pair)]


@pytest.fixture
def take(tmp_path):
    def take(content, name=None, wells=WELLS):
        (path := tmp_path / "export").write_text(content)
        cells = read_export(str(path), Form(), wells, [24], ["dose"]).choose(name).cells
        return {well: cells[well].replace(",", ".") for well in wells}

    return take


PROSE = "Reader 7, serial 1, 2\nOperator: Ann, B, C\n\n{}\nEnd time, 12:01, A, 5\n"
LAYOUT = [grid()[0], *([r, *[f"SPL{n}" for n in NUMBERS]] for r in LETTERS)]
ONE_READ = {
    "text around": PROSE.format(text(grid())),
    "tabs amid commas": PROSE.format(text(grid(), "\t").replace(".", ",")),
    "a margin": text([["", "Temperature", *cells] for cells in grid()]),
    "no corner": text(grid())[1:],
    "a corner": "<>" + text(grid()).lower(),
    "padded numbers": text([["", *(f"0{n}" for n in NUMBERS), ""], *grid()[1:]]),
    "a wavelength": text([grid()[0], *([*cells, 450] for cells in grid()[1:])]),
    "means": text([[*grid()[0], "mean"], *([*r, r[3]] for r in grid()[1:])]),
    "a row of means": text([*grid(), ["Mean", *row("B")], ["", *row("C")]]),
    "a note": text(grid()).replace("16.5", "16.5,bubbles"),
    "upside down": text(grid(letters="DCBA")),
    "double spaced": text(unlettered()).replace("\n", "\n\n"),
    "after its layout": text([["Layout"], *LAYOUT, ["Results"], *grid()]),
    "twice": text(grid() * 2),
    "beside a smaller one": text([*grid(haze, "AB", range(1, 4)), [], *grid()]),
    "no letters": text([["Run 4"], *unlettered(), [], ["~End"]], "\t"),
    "no header": text(grid()[1:]),
    "bare": PROSE.format(text(map(row, LETTERS))),
    "list": text([["Well", "Signal"], *([w, glow(w)] for w in reversed(WELLS))]),
    "bare list": text([glow(w), f"{w[0]}0{w[1]}"] for w in WELLS),
    "list with arms": text([["well", "dose", "x"], *([w, 1, glow(w)] for w in WELLS)]),
    "list by row and column": text(
        [["Row", "Col", "Content", "Raw"], *([*w, "X1", glow(w)] for w in WELLS)]
    ),
    "list with colons": text(([f"{w}:", glow(w)] for w in WELLS), "\t"),
    "list with a tray": text([f"P1-{w[0]}-0{w[1]}", glow(w)] for w in WELLS),
    "lined up": "Report 2\n" + text([[f"{c:>7}" for c in r] for r in grid()], ""),
    "list along a row": text([["Well", *WELLS], ["Raw", *map(glow, WELLS)]]),
}
TWO_READS = {
    "under each letter": text(stacked()),
    "titled": text([["Read 1: glow"], *grid(), [], ["Read 2: haze"], *grid(haze)]),
    "with settings": text(
        [["Label: glow"], ["Gain 1"], *grid(), ["Label: haze"], ["Gain 1"], *grid(haze)]
    ),
    "side by side": text(
        [["glow", *[""] * 7, "haze"], *beside(grid(), grid(haze))], "\t"
    ),
    "in the corner": text(
        [["glow", *NUMBERS], *grid()[1:], ["haze", *NUMBERS], *grid(haze)[1:]]
    ),
    "columns": text(
        [["Well", "glow", "haze"], *([w, glow(w), haze(w)] for w in WELLS)]
    ),
    "rows": text(
        [["", *WELLS], ["glow", *map(glow, WELLS)], ["haze", *map(haze, WELLS)]]
    ),
    "two trays": text(
        [
            ["Vial", "Tray", "Area"],
            *([f'"1:{w[0]},{w[1]}"', "glow", glow(w)] for w in WELLS),
            *([f'"2:{w[0]},{w[1]}"', "haze", haze(w)] for w in WELLS),
        ]
    ),
    "two header rows": text(
        [["", "glow", "haze"], ["Well", 0, 6], *([w, glow(w), haze(w)] for w in WELLS)]
    ),
    "beside the first row": text(
        [
            ["", "", *NUMBERS],
            *(["glow" * (r == "A"), "", *row(r)] for r in LETTERS),
            [],
            *(["haze" * (r == "A"), "", *row(r, haze)] for r in LETTERS),
        ]
    ),
    "long list": text(
        [
            ["Well", "Label", "Value"],
            *([w, read.__name__, read(w)] for w in WELLS for read in (glow, haze)),
        ]
    ),
}


@pytest.mark.parametrize("form", ONE_READ)
def test_the_only_read_is_taken(take, form):
    assert take(ONE_READ[form]) == {well: glow(well) for well in WELLS}


@pytest.mark.parametrize("form", TWO_READS)
def test_several_reads_are_offered_by_name(take, form):
    with pytest.raises(ValueError, match=r"2 reads.*glow.*haze"):
        take(TWO_READS[form])
    for read in (glow, haze):
        assert take(TWO_READS[form], read.__name__) == {w: read(w) for w in WELLS}
    with pytest.raises(ValueError, match="no read called 'glo'"):
        take(TWO_READS[form], "glo")


def test_reads_with_no_text_of_their_own_are_numbered(take):
    right = [cells[2:] for cells in unlettered(haze)]
    content = text([["Wavelengths 450 600"], *beside(unlettered(), right)])
    with pytest.raises(ValueError, match=r"2 reads.*#2"):
        take(content, "600")
    assert take(content, "Wavelengths 450 600 #2")["B3"] == haze("B3")


def test_a_part_of_the_plate_is_enough_if_it_covers_the_wells(take):
    gaps = [["", "", "", *row(r, glow, range(2, 6)), ""] for r in "BC"]
    for rows in (grid(glow, "BC", range(2, 6)), [unlettered()[0], [""] * 8, *gaps]):
        assert take(text(rows), wells=INNER) == {well: glow(well) for well in INNER}
    with pytest.raises(ValueError, match="needs 4 rows"):  # are these A and B?
        take(text([unlettered()[0], *gaps]), wells=INNER[:4])


def test_readings_that_count_up_are_no_header(take):
    counting = {well: str(n) for n, well in enumerate(WELLS, 1)}
    for rows in (grid(counting.get), grid(counting.get)[1:], unlettered(counting.get)):
        assert take(text(rows)) == counting


LIST = ONE_READ["list"]
GRID = text(grid())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            text(grid(lambda _: 7.5, "ABCDEFGH", range(1, 13))),
            "8 rows x 12 columns, not 4",
        ),
        (text(grid(letters="ABC")), "no cell for well D1 and 5 more"),
        (text(grid(columns=range(1, 6))), "no cell for well A6"),
        (text(zip(*grid(), strict=True)), "There is no grid"),
        (GRID.replace("12.5,", ""), "Row 3 has the wrong shape"),
        (GRID.replace("12.5", "12,5"), "Row 3 has the wrong shape"),
        (GRID.replace("16.5", "").replace("12.5", "12,5"), "Row 3 has"),
        (GRID.replace(".", ","), "Row 2 has the wrong shape"),
        (GRID.replace(",3,", ",E,"), "has 'E' where the column number 3"),
        (GRID.replace(",1,", ",l,"), "has 'l' where the column number 1"),
        (GRID.replace(",6\n", ",7\n"), "has '7' where the column number 6"),
        (GRID.replace("3,4,", "4,3,"), "has '4' where the column number 3"),
        (GRID.replace("B", "8"), "Row 3 has '8' where a letter"),
        (GRID.replace("B", ""), "Is a letter or a row missing"),
        (GRID.replace(",3,", ",?,") + text(grid(haze)), "2 reads"),
        (text(stacked()[:3] + stacked()[4:]), "2 reads"),
        (text(unlettered()[:-1]), "needs 4 rows"),
        (text([*unlettered(), unlettered()[-1]]), "needs 4 rows"),
        (LIST.replace("12.5", "12,5"), "2 reads|wrong shape"),
        (LIST.replace("B2", "B3"), "2 reads|B3 is in 2 rows"),
        (GRID.replace("12.5", "").replace(",", " "), "parted by spaces"),
        (text([f"P{1 + (w > 'C')}-{w}", glow(w)] for w in WELLS), "several trays"),
        ("", "The file is empty"),
    ],
    ids=lambda value: value[:25] if " " in value else "",
)
def test_what_could_be_misread_is_refused(take, content, message):
    with pytest.raises(ValueError, match=message):
        take(content)


@pytest.mark.slow
@pytest.mark.parametrize("form", [*ONE_READ, *TWO_READS])
def test_a_lost_or_doubled_cell_or_line_never_moves_a_reading(take, form):
    content, name = (ONE_READ | TWO_READS)[form], "glow" if form in TWO_READS else None
    delimiter, rng = "\t" if "\t" in content else ",", random.Random(form)
    for _ in range(12):
        rows = [line.split(delimiter) for line in content.splitlines()]
        part = rng.choice([rows, rng.choice(rows), rng.choice(rows)])
        index = rng.randrange(len(part))
        part[index : index + 1] = part[index : index + 1] * rng.choice([0, 2])
        try:
            taken = take(text(rows, delimiter), name)
        except ValueError:
            continue
        assert all(cell in (glow(w), "") for w, cell in taken.items()), text(rows)
