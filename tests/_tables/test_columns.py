import itertools

import numpy as np
import pytest
from scipy import sparse

from skpure._tables.columns import decide_columns, encode
from skpure._tables.table import Table

VARIANTS = ["".join(letters) for letters in itertools.product("ACDE", repeat=3)]


def decide(overrides=None, **columns):
    n_rows = len(next(iter(columns.values())))
    table = Table("arms", 1, list(range(2, 2 + n_rows)), columns, ",")
    return decide_columns(table, overrides or {})


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("dose", ["1", "2.5", ""], "numeric"),
        ("base", ["None", "NA", "NaOH"], "categorical"),
        ("lot", ["00120", "00121", "00120"], "categorical"),
        ("code", ["00120", "00121", "15"], "label"),
        ("compound_id", ["7", "8", "9"], "label"),
        ("code", [f"CHEMBL{i}" for i in range(30)], "label"),
        ("refractive index", ["1.33", "1.36", "1.5"], "numeric"),
        ("caption", ["a fine day", "not so fine", "what a day"], "text"),
        ("smiles", [f"{'C' * i}(=O)N" for i in range(1, 30)], "text"),
        ("variant", VARIANTS, "sequence"),
    ],
)
def test_kinds(name, cells, kind):
    (column,) = decide(**{name: cells})
    assert (column.kind, column.cells) == (kind, cells)
    assert encode([column]).shape[0] == len(cells)


def test_a_word_among_numbers_is_pointed_out():
    with pytest.warns(UserWarning, match="row 2: depth is 'None', among numbers"):
        assert decide(depth=["None", "3", "5"])[0].kind == "categorical"
    many = [*map(str, range(30)), "ca. 5"]
    with pytest.raises(ValueError, match=r"row 32: dose is 'ca\. 5'"):
        decide(dose=many)
    assert decide({"dose": "categorical"}, dose=many)[0].kind == "categorical"


def test_levels_that_differ_only_in_case_stay_apart():
    with pytest.warns(UserWarning, match="both 'CO' and 'Co'"):
        assert encode(decide(metal=["CO", "Co", "Ni"])).shape == (3, 3)


@pytest.mark.parametrize(
    ("position", "row", "message"),
    [
        (0, ["", "", "mg"], "row 2: this looks like a row of units"),
        (3, ["Total", "", "6"], "row 5: this looks like a total"),
        (3, ["Made on Monday", "", ""], "row 5: this looks like a total or a note"),
        (1, ["x", "#REF!", "2"], "row 3: b holds the error #REF!"),
    ],
)
def test_rows_that_are_no_arms(position, row, message):
    rows = [["x", "u", "1"], ["y", "u", "2"], ["x", "v", "3"]]
    rows.insert(position, row)
    with pytest.raises(ValueError, match=message):
        decide(**dict(zip("abc", zip(*rows, strict=True), strict=True)))


def test_features_match_those_made_by_hand():
    columns = decide(
        id=["a", "b", "c"],
        heat=["20", "40", "60"],
        rate=["0.001", "0.01", "0.1"],
        base=["x", "y", "x"],
        lab=["z", "z", "z"],
    )
    step = np.sqrt(1.5)
    expected = [[-step, -step, 1, 0], [0, 0, 0, 1], [step, step, 1, 0]]
    np.testing.assert_allclose(encode(columns), expected, atol=1e-12)


def test_a_blank_number_is_its_own_feature():
    features = sparse.csr_array(encode(decide(dose=["1", "", "3"]))).toarray()
    np.testing.assert_allclose(features, [[-1, 0], [0, 1], [1, 0]])


def test_sequences_are_sparse_and_count_matching_positions():
    features = encode(decide(variant=VARIANTS))
    matches = [sum(map(str.__eq__, VARIANTS[6], other)) for other in VARIANTS]
    assert (features @ features.T).toarray()[6].tolist() == matches
