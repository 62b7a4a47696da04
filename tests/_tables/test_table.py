import csv
import io
import json
import zipfile
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from skpure._tables.numbers import read_numbers
from skpure._tables.sheets import as_written, read_sheets
from skpure._tables.table import Form, Table, read_table

CLEAN = 'id,name,dose\n00120,None,0.5\n00121,NA,12\n00122,"Café, 5 µm",-1.25\n'
GERMAN = "id;name;dose\n00120;None;0,5\n00121;NA;12\n00122;Café, 5 µm;-1,25\n"
CELLS = [
    ["id", "name", "dose"],
    ["00120", "None", 0.5],
    ["00121", "NA", 12],
    ["00122", "Café, 5 µm", -1.25],
]
JSON_LINES = "".join(
    json.dumps(dict(zip(CELLS[0], row, strict=True))) + "\n" for row in CELLS[1:]
)


def workbook(*sheets, formats=(), merged=()):
    book = Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for address, number_format in formats:
        sheet[address].number_format = number_format
    for cells in merged:
        sheet.merge_cells(cells)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def ods():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    return data.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, expected=(), name="table", **form):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(str(path), Form(**form), expected)

    return read


FORMS = {
    "clean": CLEAN,
    "semicolons": GERMAN,
    "separator hint": "sep=;\r\n" + GERMAN,
    "hint of a rare separator": "sep=|\n" + GERMAN.replace(";", "|"),
    "tabs": GERMAN.replace(";", "\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": GERMAN.replace(";", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "title": "Screen 7\n\n" + CLEAN,
    "padded title": "Screen 7;;\n;;\n" + GERMAN,
    "title with a comma": "Screen 7, May\n\n" + CLEAN,
    "title of one word": "Screen\n" + CLEAN,
    "preamble": "Project,Screen 7,\nOperator,Ann,\n,,\n" + CLEAN,
    "notes with colons": "Date:,1 May\nBy:,Ann,Bo\n" + CLEAN,
    "xlsx, merged title": workbook([["Screen"], [], *CELLS], merged=["A1:C2"]),
    "comments": "# exported\n# by a robot\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": CLEAN.replace("\n", ",\n").replace(
        "dose,", "dose"
    ),
    "full-width digits": CLEAN.replace("0.5", "\uff10\uff0e\uff15"),
    "spaces": CLEAN.replace(",N", ", N").replace("dose", " dose "),
    "header case": CLEAN.replace("id,name,dose", "ID,Name,DOSE"),
    "separate accents": CLEAN.replace("é", "e\u0301").replace("5 µ", "5\xa0µ"),
    "minus sign": CLEAN.replace("-", "−"),
    "spaces beside quotes": CLEAN.replace('"Café', '\xa0 "Café').replace('m"', 'm" \t'),
    "space after the last quote": CLEAN.replace("-1.25\n", '"-1.25" '),
    "json lines": JSON_LINES,
    "json lines from powershell": JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "xlsx": workbook(CELLS),
    "xlsx, offset": workbook([["Screen"], [], *([None, *row] for row in CELLS)]),
    "xlsx after notes": workbook([["Notes"], ["None so far"]], CELLS),
    "xlsx, padded ids": workbook(
        [CELLS[0], *([int(row[0]), *row[1:]] for row in CELLS[1:])],
        formats=[(f"A{row}", "00000") for row in (2, 3, 4)],
    ),
}


@pytest.mark.parametrize("expected", [(), ("id", "dose")])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, form, expected):
    table = read(FORMS[form], expected)
    assert len(table.columns) == 3
    assert table.columns[table.require("id")] == ["00120", "00121", "00122"]
    assert table.columns[table.require("name")] == ["None", "NA", "Café, 5 µm"]
    assert read_numbers(table, table.require("dose")) == ["0.5", "12", "-1.25"]


def test_one_accent_far_into_the_file_decides_the_encoding(read):
    text = "name,x\n" + f"{'plain ' * 50},1\n" * 1000 + "Café,2\n"
    for encoding in ("utf-8", "cp1252"):
        assert read(text.encode(encoding)).columns["name"][-1] == "Café"


def test_options_overrule_detection(read):
    data = "when|who\nname|x\nЖук|1\n".encode("koi8-r")
    table = read(data, encoding="koi8-r", delimiter="|", header_row=2)
    assert table.columns == {"name": ["Жук"], "x": ["1"]}
    assert read(workbook(CELLS, [["a", "b"], [1, 2]]), sheet="sheet1").find("b")


def test_single_columns_and_unnamed_row_numbers(read):
    assert read("smiles\nC\\C=C\nCO\n").columns == {"smiles": ["C\\C=C", "CO"]}
    assert read("sql\nEND;\nSELECT 1;\n").columns == {"sql": ["END;", "SELECT 1;"]}
    assert read("# By: Ann\n# On: Monday\nbase\nCsF\n").columns == {"base": ["CsF"]}
    assert read(",name\n0,a\n1,b\n").columns == {
        "index": ["0", "1"],
        "name": ["a", "b"],
    }


@pytest.mark.parametrize(
    "cells",
    [
        ["1,4-dioxane", "1,2-dichloroethane", "N,N-dimethylformamide", "THF"],
        ["2a, Boronic Acid", "2b, Boronic Ester", "2c, Trifluoroborate"],
        ["THF", "water", "1,4-dioxane"],
        ["0,5", "1,5", "2,5"],
    ],
)
def test_one_column_with_bare_commas_is_never_split_silently(read, cells):
    text = "\n".join(["choice", *cells])
    with pytest.raises(ValueError, match="one column, give delimiter='tab'"):
        read(text)
    assert read(text, delimiter="\t").columns == {"choice": cells}


def test_empty_rows_between_arms_leave_the_header_alone(read):
    table = read("ligand,base\n\nA,x\nA,y\n\nB,x\nB,y\n")
    assert table.columns == {"ligand": list("AABB"), "base": list("xyxy")}


@pytest.mark.parametrize(
    "text",
    [
        "name,family\nA,amine\nB,phosphine\nC,phosphine\nD,carbene\nE,carbene\n",
        "name,heat\nA,cold\nB,70\nC,\n",
        "name,dose\nA,1\nB,unknown\nC,2\nD,3\n",
        "name,family\nA,x\nA,y\nnone,none\nB,x\nB,x\n",
    ],
)
def test_an_odd_arm_is_not_taken_for_the_header(read, text):
    assert read(text).header_row == 1


def test_a_merged_cell_counts_in_each_of_its_rows(read):
    rows = [["dose", "base"], [1, "CsF"], [2], [3], [4, "DBU"]]
    table = read(workbook(rows, merged=["B2:B4"]))
    assert table.columns["base"] == ["CsF", "CsF", "CsF", "DBU"]


def test_a_repeated_header_is_dropped_unless_it_could_be_an_arm(read):
    assert read("lig,base\nA,x\nB,y\nLig,Base\nC,x\n").row_numbers == [2, 3, 5]
    table = read("\ufeffpull,reward\np,1\n" * 2, ("pull", "reward"))
    assert table.row_numbers == [2, 4]
    assert len(read("A,B\nA,A\nA,B\nB,A\n", header_row=1)) == 3


def test_a_sheet_called_notes_is_passed_over(read):
    book = load_workbook(io.BytesIO(workbook(CELLS, [["x"], ["a"], ["b"]])))
    book.worksheets[0].title = "Notes"
    book.save(data := io.BytesIO())
    assert read(data.getvalue()).columns == {"x": ["a", "b"]}


def test_only_quoted_and_typed_cells_keep_their_spaces(read):
    text = 'a,b\n" x ", y \n"u\r\n""v""\n",z\xa0\n'
    columns = read(text).columns
    assert columns == {"a": ["x", 'u\n"v"'], "b": ["y", "z"]}
    assert [*map(as_written, columns["a"])] == [" x ", 'u\r\n"v"\n']
    assert [*map(as_written, columns["b"])] == ["y", "z"]
    assert as_written(read(workbook([["a"], [" x\n"]])).columns["a"][0]) == " x\n"


def test_names_may_all_end_in_colons(read):
    assert list(read("Ligand:,Base:,\nA,x,\nB,y,\n").columns) == ["Ligand:", "Base:"]


def test_a_plate_may_repeat_names_that_are_not_needed(read):
    table = read("pull,reward,note,note\np,1,a,b\n", ("pull", "reward"))
    assert table.columns[table.require("reward")] == ["1"]
    with pytest.raises(ValueError, match="two columns called 'note'"):
        table.require("note")


def test_apostrophes_and_backslashes_are_not_quoting(read):
    table = read('name,n\n"\'""*",1\n2\'-F,2\nC\\,3\n')
    assert table.columns["name"] == ["'\"*", "2'-F", "C\\"]


@pytest.mark.parametrize("form", ["clean", "xlsx"])
def test_too_many_cells_are_refused(read, form, monkeypatch):
    monkeypatch.setattr("skpure._tables.sheets.MAX_CELLS", 10)
    monkeypatch.setattr("skpure._tables.sheets.MAX_WORKBOOK_BYTES", 10)
    with pytest.raises(ValueError, match="The table is over the limit of 10"):
        read(FORMS[form])


def test_json_lines_are_flattened_and_numbered_by_their_lines(read):
    samples = [
        {"doc_id": 0, "doc": {"q": " Why?\u2028", "by": {"n": 1.234}}, "acc": True},
        {"acc": 0.0, "doc_id": 2**70, "resps": [["é", -1.5]], "doc": {"q": "\ud83d"}},
        {"doc_id": 2, "acc": None, "doc": {"by": {"n": 950}}},
    ]
    lines = [
        json.dumps(samples[0], ensure_ascii=False),
        "",
        *map(json.dumps, samples[1:]),
    ]
    table = read("\n".join(lines))
    assert table.row_numbers == [1, 3, 4]
    assert table.columns == {
        "doc_id": ["0", str(2**70), "2"],
        "doc.q": ["Why?", "?", ""],
        "doc.by.n": ["1.234", "", "950"],
        "acc": ["true", "0.0", ""],
        "resps": ["", '[["é", -1.5]]', ""],
    }
    assert as_written(table.columns["doc.q"][0]) == " Why?\u2028"
    assert read_numbers(table, "acc") == ["1", "0.0", ""]
    assert read_numbers(table, "doc.by.n") == ["1.234", "", "950"]


def test_json_in_a_cell_is_text(read):
    assert read('config\n"{""k"": 1}"\n').columns == {"config": ['{"k": 1}']}


@pytest.mark.parametrize(
    "items",
    [
        ["XPhos", "SPhos", "dppf"],
        ["gpt-4o", "claude", "llama-3"],
        ["CCO", "c1ccccc1", "CCN"],
        ["Be brief.", "Think step by step."],
        ["You are a patient tutor", "Answer as a pirate would"],
        ["Variant A", "Variant B"],
        ["cat.png", "dog.png"],
        ["1e-3", "1e-2"],
        ["2024-01-05", "2024-01-06"],
        ["0", "1", "2"],
        ["aniline,water,40", "pyridine,toluene,70"],
        ["aniline,water", "aniline,toluene", "indole,water"],
        ["XPhos,water", "SPhos,toluene"],
    ],
)
def test_a_list_with_no_header_never_loses_its_first_item(read, items):
    with pytest.raises(ValueError, match="Give header_row=0 if there is no header"):
        read("\n".join(items))
    table = read("\n".join(items), header_row=0)
    assert table.columns["column1"] == [item.split(",")[0] for item in items]


def test_the_first_line_of_a_plain_list_may_be_an_item_like_any_other(read):
    with pytest.raises(ValueError, match="header_row=0"):
        read("red\ngreen\nblue\n", name="colours.txt")
    assert len(read("dose\n1\n2\n", name="doses.txt")) == 2


@pytest.mark.parametrize(
    "text",
    [
        "SMILES\nCCO\nCCCN\n",
        "SOLVENT\nTHF\nDMF\n",
        "modelName\nXPhos\nSPhos\n",
        "x1,x2\n1,2\n3,4\n",
        "0,1\n0.5,2\n3,4\n",
        "doc.id,doc.text\na,It rains.\nb,It pours.\n",
        "LIGAND,BASE\nXPhos,DBU\nSPhos,CsF\n",
    ],
)
def test_odd_names_are_still_a_header(read, text):
    assert len(read(text)) == 2


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_cell_may_be_a_whole_document(read, delimiter):
    text = 'It rose; it fell, and "rose".\n' * 9000 + "End"
    quoted = text.replace('"', '""')
    table = read(f'id{delimiter}text\nd1{delimiter}"{quoted}"\nd2{delimiter}Short\n')
    assert table.columns["text"] == [text, "Short"]


def test_excels_codes_for_control_characters(read):
    cells = read(workbook([["a"], ["x_x000D_\ny"], ["tile_x1024_y"]])).columns["a"]
    assert cells == ["x\ny", "tile_x1024_y"]
    assert as_written(cells[0]) == "x\r\ny"


def test_dates_read_as_they_are_shown(read):
    table = read(workbook([["day", "ok"], [datetime(2024, 2, 1), True]]))
    assert table.columns == {"day": ["2024-02-01"], "ok": ["TRUE"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a;b\n" + "1,2,x;1,2,y\n" * 8, "delimiter"),
        ("a,a\n1,2\n", "two columns called 'a'"),
        ("1.5,2\n3,4\n", "does not read as the columns' names"),
        ("a,b\nx,1\ny,2,5\nz,3\n", "Row 3 has '5' in column 3"),
        ("a,b,\nx,y,z\nu,v,w\n", "Row 2 has 'z' in column 3"),
        ('a,b\nx,1\n"y,2\nz,3\n', "Row 3 cannot be read"),
        ("Screen\n\nsmiles\nC\nCO\n", "header_row=3 or header_row=1"),
        ("By,Ann\nOn,Friday\n\nbase,dose\nCsF,1\nDBU,2\n", "header_row=4 or"),
        ("Screen 7, May\n\na,b\nx,u\nx,v\ny,u\ny,v\n", "header_row=3 or"),
        ("Screen 7,May,Ann\n" + CLEAN, "header_row=2 or header_row=1"),
        ("Screen 7,May\na,b\nx,u\nx,v\ny,u\ny,v\n", "header_row=2 or"),
        ("By,Ann\nOn,Friday\nbase,dose\nCsF,1\nDBU,\nKOH,2\n", "header_row=3 or"),
        ("Screen\ndose\n1\n2\n", "header_row=2 or"),
        (workbook([["Screen 7", 2024, "Ann"], *CELLS]), "header_row=2 or"),
        ("a,dose,note\nx,1,\ny,2,5,\nz,3,\n", "Row 3 is longer .* 2,5 could be"),
        ("dose, mg;time, h\n0,5;2,5\n1,5;3,5\n", "is not split"),
        ("a,b\n" + "x,1\n" * 200 + "y\0,2\n", "NUL"),
        (JSON_LINES[:-9], "Line 3 is not one whole JSON object"),
        (JSON_LINES[9:], "Line 1 is not one whole JSON object"),
        (JSON_LINES + "\n[1]\n", "Line 5 is not one whole JSON object"),
        (json.dumps([{"a": 1}, {"a": 2}], indent=1), "Line 1 is not one whole JSON"),
        ('{"a": ' * 100_000, "Line 1 is not one whole JSON"),
        ('a,b\nx,1\n"y" z,2\n', "Row 3 cannot be read"),
        ("a,b,c\n,,mg\nx,u,1\ny,u,2\nx,v,3\n", "row of units"),
        ("a,b,c\n,-,-\nx,u,1\ny,u,2\nx,v,3\n", "row of units"),
        (bytes(range(256)), "not CSV, TSV, JSON Lines or xlsx"),
        (workbook(CELLS)[:900], "workbook cannot be read"),
        (bytes.fromhex("d0cf11e0a1b11ae1") + bytes(99), "Save it as .xlsx or CSV"),
        (ods(), "Save it as .xlsx or CSV"),
        (workbook([["x"], [1], [2], [3]], CELLS), "Choose a sheet"),
        (workbook(CELLS, CELLS), "Choose a sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_unclear_files_get_the_reason(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("value", "number_format", "message"),
    [
        ("#DIV/0!", "General", "row 3: x holds the error #DIV/0!"),
        ("=1+1", "General", "row 3: x is a formula with no stored result"),
        (0.45, "0%", "row 3: x is '45%'"),
        (datetime(2024, 5, 12), "d.m", "row 3: x is '2024-05-12'"),
    ],
)
def test_cells_that_only_look_blank_or_numeric(read, value, number_format, message):
    data = workbook([["a", "x"], [1, 2], [3, value]], formats=[("B3", number_format)])
    with pytest.raises(ValueError, match=message):
        read_numbers(read(data), "x")


def numbers(cells, delimiter=";", decimal=None, bounds=None):
    rows = list(range(2, 2 + len(cells)))
    table = Table("t", 1, rows, {"x": cells}, delimiter, decimal)
    return [float(cell) for cell in read_numbers(table, "x", bounds)]


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1,234", "0,123"], {}, [1.234, 0.123]),
        (["1.234", "7"], {"delimiter": ","}, [1.234, 7]),
        (["1.234", "7.000"], {"delimiter": "\t"}, [1.234, 7]),
        (["1,234.5", "2.5"], {}, [1234.5, 2.5]),
        (["1.234,5", "1 234,5", "1,5E-03"], {}, [1234.5, 1234.5, 0.0015]),
        (["1,234", "2.5"], {"decimal": "."}, [1234, 2.5]),
        (["1,234"], {"decimal": ","}, [1.234]),
        (["True", "FALSE", "false", "0,5"], {}, [1, 0, 0, 0.5]),
        (["12,345", "7"], {}, [12.345, 7]),
        (["12,345"], {"delimiter": "\t", "bounds": (0, 100)}, [12.345]),
        (["12,345"], {"bounds": (100, 50_000)}, [12345]),
    ],
)
def test_numbers_that_are_clear(cells, options, values):
    assert numbers(cells, **options) == values


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (
            ["7", "1,234"],
            {"delimiter": "\t"},
            "row 3: x is '1,234', which could be 1.234 or 1234",
        ),
        (["1,234"], {"delimiter": ","}, "could be"),
        (["1.234"], {}, "could be"),
        (["950", "1.234"], {"delimiter": "\t"}, "could be"),
        (["1,234"], {"delimiter": ",", "bounds": (0, 5000)}, "could be"),
        (["1.5", "2,5"], {}, "row 3: x mixes decimal marks"),
        (["1.5", "2,500"], {}, "mixes decimal marks"),
        (["1.5"], {"decimal": ","}, "decimal is ','"),
        (["71.5", "FALSE"], {}, "row 3: x is 'FALSE', among numbers beyond 0 to 1"),
        (["1e999"], {}, "too large"),
        *(([cell], {}, "not a number") for cell in ("nan", "inf", "1_0", "<5", "1 2")),
    ],
)
def test_numbers_that_are_not(cells, options, message):
    with pytest.raises(ValueError, match=message):
        numbers(cells, **options)


def test_stored_numbers_are_never_ambiguous(read):
    table = read(workbook([["a", "x"], [1, 1.234], [2, 950]]))
    assert read_numbers(table, "x") == ["1.234", "950"]


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1),
    st.sampled_from(".,"),
)
def test_any_float_reads_back_with_either_mark(values, mark):
    cells = [repr(value).replace(".", mark) for value in [0.5, *values]]
    assert numbers(cells)[1:] == values


@given(
    st.lists(st.text("abé€µ,;\"' =<", min_size=1).map("x{}x".format), min_size=3),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_text_reads_back(names, delimiter, encoding):
    rows = [["n", "name", "dose"], *([str(i), n, "2"] for i, n in enumerate(names))]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    (sheet,) = read_sheets(text.getvalue().encode(encoding))
    assert list(sheet.rows.values()) == rows
