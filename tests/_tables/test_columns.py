import pytest

from skpure._tables.columns import decide_columns
from skpure._tables.table import Table


def decide(overrides=None, delimiter=",", **columns):
    n_rows = len(next(iter(columns.values())))
    rows = list(zip(*columns.values(), strict=True))
    table = Table("arms", 1, list(range(2, 2 + n_rows)), columns, delimiter, rows=rows)
    return decide_columns(table, overrides or {})


@pytest.mark.parametrize(
    ("cells", "delimiter", "kept", "values"),
    [
        (["256 128", "256"], ",", None, ["256128", "256"]),
        (["1,2", "1,3"], ",", None, ["1.2", "1.3"]),
        (["1,2", "1,3"], "\t", None, ["1.2", "1.3"]),
        (["1,2", "1.300,5", "7"], ";", ["1.2", "1300.5", "7"], ["1.2", "1300.5", "7"]),
        (["1.5", "1,300.5"], ";", None, ["1.5", "1300.5"]),
        (["-20 °C", "4°C", ""], ",", None, ["-20", "4", ""]),
        (["5%", "10%", "NA"], ",", None, ["5", "10", "NA"]),
        (["0,5 mol %", "1 mol %"], ";", ["0.5 mol %", "1 mol %"], ["0.5", "1"]),
        (
            ["2024-01-05", "2024-03-01 10:30:00", ""],
            ";",
            None,
            ["2024-01-05", "2024-03-01 10:30:00", ""],
        ),
        (["None", "3", "1e-3"], ",", None, ["None", "3", "1e-3"]),
    ],
)
def test_numbers_are_read_for_features_but_kept_as_written(
    cells, delimiter, kept, values
):
    (column,) = decide(delimiter=delimiter, x=cells)
    assert (column.kind, column.cells, column.values) == (
        "numeric",
        kept or cells,
        values,
    )


@pytest.mark.parametrize(
    "cells", [["5 mM", "5 µM"], ["1a", "2a"], ["2-MeTHF", "3-MeTHF"]]
)
def test_names_and_mixed_units_are_no_numbers(cells):
    assert decide(x=cells)[0].kind == "categorical"


@pytest.mark.parametrize(
    ("others", "kind"),
    [
        ({"a": "xxxyyy", "b": "uvwuvw"}, "label"),
        ({"a": "xxxyyy"}, "numeric"),
        ({"name": "uvwxyz"}, "numeric"),
        ({}, "numeric"),
    ],
)
@pytest.mark.parametrize("counter", ["012345", "123456"])
def test_a_counter_is_a_label_unless_it_is_needed(counter, others, kind):
    columns = {name: list(cells) for name, cells in others.items()}
    assert decide(k=list(counter), **columns)[0].kind == kind


@pytest.mark.parametrize("name", ["Yield (%)", "val_loss", "mean_test_score", "value"])
def test_a_result_is_no_feature(name):
    columns = {name: ["1.5", "7"], "loss_weight": ["1", "2"]}
    with pytest.warns(UserWarning, match="looks like a result.* run observe"):
        assert [column.kind for column in decide(**columns)] == ["label", "numeric"]
    assert decide({name: "numeric"}, **columns)[0].kind == "numeric"


def test_a_word_among_numbers_is_pointed_out():
    with pytest.warns(UserWarning, match="row 2: depth is 'auto', among numbers"):
        assert decide(depth=["auto", "3", "5"])[0].kind == "categorical"
    with pytest.warns(UserWarning, match="row 3: dose is '2024-05-01', among numbers"):
        assert decide(dose=["0.5", "2024-05-01", "2"])[0].kind == "categorical"
    many = [*map(str, range(30)), "ca. 5"]
    with pytest.raises(ValueError, match=r"row 32: dose is 'ca\. 5'"):
        decide(dose=many)
    assert decide({"dose": "categorical"}, dose=many)[0].kind == "categorical"


@pytest.mark.parametrize(
    ("position", "row", "message"),
    [
        (3, ["Total", "", "6"], "row 5: 'Total' looks like a total"),
        (3, ["Made on Monday", "", ""], "row 5: 'Made on Monday' looks like .* a note"),
        (1, ["x", "#REF!", "2"], "row 3: b holds the error #REF!"),
    ],
)
def test_rows_that_are_no_arms(position, row, message):
    rows = [["x", "u", "1"], ["y", "u", "2"], ["x", "v", "3"]]
    rows.insert(position, row)
    with pytest.raises(ValueError, match=message):
        decide(**dict(zip("abc", zip(*rows, strict=True), strict=True)))
