import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR
from sklearn.utils import estimator_checks

from skpure.preprocessing import ArmEncoder
from skpure.preprocessing._input import needs_encoding

VARIANTS = ["".join(letters) for letters in itertools.product("ACDE", repeat=3)]
SMILES = [f"{'C' * i}(=O){'Nn'[i % 2]}" for i in range(1, 30)]
DAYS = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-06"])
PROMPTS = ["Say yes or no.", "Think, then say it", "say say SAY no"]


def dense(features):
    return sparse.csr_array(features).toarray()


@estimator_checks.parametrize_with_checks([ArmEncoder()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "dataframe_column_names_consistency",
        "get_feature_names_out_error",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "set_output_transform",
        "set_output_transform_pandas",
        "global_output_transform_pandas",
    ],
)
def test_names_and_output_follow_scikit_learn(check):
    getattr(estimator_checks, f"check_{check}")("ArmEncoder", ArmEncoder())


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("dose", ["1", "2.5", ""], "numeric"),
        ("dose", ["1", "2.5", "NA"], "numeric"),
        ("depth", [None, 3, 5], "numeric"),
        ("gamma", ["scale", 0.1, np.inf, 1], "numeric"),
        ("compound", ["1", "2", "2a"], "categorical"),
        ("base", ["None", "NA", "NaOH"], "categorical"),
        ("shuffle", [True, False], "categorical"),
        ("layers", [(64, 32, 8), (8, 32, 64)], "categorical"),
        ("lot", ["00120", "00121", "00120"], "categorical"),
        ("code", ["00120", "00121", "15"], "label"),
        ("compound_id", [7, 8, 9], "label"),
        ("code", [f"CHEMBL{i}" for i in range(30)], "label"),
        ("refractive index", [1.33, 1.36, 1.5], "numeric"),
        ("made", ["2024-02-01", "2024-02-03 10:30:00", ""], "numeric"),
        ("caption", PROMPTS, "text"),
        ("smiles", SMILES, "text"),
        ("variant", VARIANTS, "sequence"),
    ],
)
def test_kinds(name, cells, kind):
    arms = [{name: cell} for cell in cells]
    encoder = ArmEncoder().fit(arms)
    assert encoder.kinds_ == {name: kind}
    n_distinct = len(np.unique(dense(encoder.transform(arms)), axis=0))
    assert n_distinct == len(set(cells))


def test_features_match_those_made_by_hand():
    arms = pd.DataFrame(
        {
            "id": ["a", "b", "c"],
            "heat": [20, 40, 60],
            "rate": [0.001, 0.01, 0.1],
            "base": pd.Categorical(["x", "y", "x"]),
            "lab": ["z", "z", "z"],
            "dose": pd.array([1, None, 3]),
        },
        index=["u", "v", "w"],
    )
    step = np.sqrt(1.5)
    expected = pd.DataFrame(
        [[-step, -step, 1, 0, -1, 0], [0, 0, 0, 1, 0, 1], [step, step, 1, 0, 1, 0]],
        columns=["heat", "rate", "base=x", "base=y", "dose", "dose="],
        index=arms.index,
    )
    features = ArmEncoder().set_output(transform="pandas").fit_transform(arms)
    pd.testing.assert_frame_equal(features, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (PROMPTS, {"token_pattern": r"\w+|[^\w\s]"}),
        (SMILES, {"analyzer": "char", "ngram_range": (1, 3), "lowercase": False}),
    ],
)
def test_text_is_tf_idf(texts, options):
    expected = TfidfVectorizer(**options).fit_transform(texts).toarray()
    np.testing.assert_allclose(dense(ArmEncoder().fit_transform(texts)), expected)


def test_sequences_are_sparse_and_count_matching_positions():
    features = ArmEncoder().fit_transform([f"M{variant}" for variant in VARIANTS])
    matches = [sum(map(str.__eq__, VARIANTS[6], other)) for other in VARIANTS]
    assert (features @ features.T).toarray()[6].tolist() == matches
    assert SVR().fit(features, matches).n_features_in_ == 12


def test_a_list_of_grids_with_objects():
    steps = [Ridge(0.5, max_iter=100, tol=0.1, random_state=0)] * 14
    long = [make_pipeline(*steps, Ridge(a), *steps) for a in (2, 3)]
    grid = ParameterGrid(
        [
            {"model": [SVR(), *long], "C": [1, 10]},
            {"score": [np.mean, lambda x: 0, lambda x: 1], "sizes": [(8,), [8, 4]]},
        ]
    )
    encoder = ArmEncoder().fit(grid)
    features = dense(encoder.transform(grid))
    assert len(np.unique(features, axis=0)) == len(grid)
    again = encoder.transform([{"C": 1.0, "model": SVR()}])
    np.testing.assert_array_equal(dense(again), features[:1])
    assert ArmEncoder().fit_transform(long).shape == (2, 2)


def test_arms_with_only_labels_stay_apart_unless_there_are_very_many():
    names = [f"model {number}" for number in range(1001)]
    few = dense(ArmEncoder().fit_transform(names[:30]))
    np.testing.assert_array_equal(few @ few.T, np.eye(30))
    np.testing.assert_array_equal(ArmEncoder().fit_transform(names), np.ones((1001, 1)))


VALUES = st.sampled_from([None, 0, 1e-3, 0.1, 10, 1e300, -1, True, "a", "b c d", (1,)])
ARMS = st.lists(st.fixed_dictionaries({"x": VALUES, "y": VALUES}), min_size=1)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(ARMS, ARMS, st.sampled_from(["numeric", "categorical", "text", "sequence"]))
def test_a_stored_encoder_encodes_as_the_fitted_one(first, more, kind):
    fitted = ArmEncoder(kinds={"x": kind}).fit(first)
    stored = json.dumps(fitted.to_dict(), allow_nan=False)
    found = dense(ArmEncoder.from_dict(json.loads(stored)).transform(first + more))
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found, dense(fitted.transform(first + more)))


def test_unseen_levels_have_no_feature_and_unseen_keys_are_refused():
    encoder = ArmEncoder().fit([{"base": b, "heat": 25} for b in "xy"])
    assert not dense(encoder.transform([{"base": "a", "heat": 60}])).any()
    with pytest.raises(ValueError, match="the key 'colour'"):
        encoder.transform([{"colour": "red"}])


@pytest.mark.parametrize(
    ("X", "kinds", "message"),
    [
        ({"C": [1, 2]}, None, "ParameterGrid"),
        ([{}], None, "needs an arm and a column"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, "two columns called 'a'"),
        ([{"a": 1}], {"b": "text"}, "kinds names 'b'"),
        ([{"a": 1}], {"a": "words"}, "'words' is not one of"),
    ],
)
def test_mistakes_are_named(X, kinds, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ArmEncoder(kinds=kinds).fit(X)


def test_only_what_is_not_numeric_needs_encoding():
    mixed = [["a", "b"], ["1", "2"], [{"C": 1}], [["a", 1]], [SVR()], pd.Series(["a"])]
    mixed += [ParameterGrid({"C": [1]}), pd.DataFrame({"a": ["x"], "b": [1]})]
    numeric = [np.eye(2), sparse.eye(2), [[1, 2]], [[1], [1, 2]], [[np.nan]], [1, 2]]
    numeric += [
        pd.DataFrame({"a": [True], "b": ["1.5"]}),
        pd.DataFrame([[1]]),
        [],
        None,
    ]
    assert all(map(needs_encoding, mixed))
    assert not any(map(needs_encoding, numeric))


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        DAYS.tz_localize("Asia/Tokyo"),
        DAYS.date,
        DAYS - DAYS[1],
        (DAYS - DAYS[0]).to_pytimedelta(),
        DAYS.astype(str),
    ],
)
def test_dates_and_durations_are_numbers(column):
    arms = pd.DataFrame({"made": column})
    assert needs_encoding(arms)
    expected = (np.array([0, 1, 5]) - 2) / np.std([0, 1, 5])
    np.testing.assert_allclose(ArmEncoder().fit_transform(arms)[:, 0], expected)


@pytest.mark.slow
@settings(max_examples=60, deadline=None, derandomize=True)
@given(ARMS, ARMS, st.sampled_from(["numeric", "categorical", "text", "sequence"]))
def test_more_arms_only_add_features_that_the_known_ones_lack(first, more, kind):
    fitted = ArmEncoder(kinds={"x": kind}).fit(first)
    before = dense(fitted.transform(first))
    after = dense(fitted._extended(first + more, len(first)).transform(first))
    np.testing.assert_allclose(after[:, : before.shape[1]], before, atol=1e-12)
    assert not after[:, before.shape[1] :].any()


def test_new_levels_words_and_amounts_get_features():
    arms = pd.DataFrame(
        {
            "base": list("xyzx"),
            "heat": [25, 25, 50, 75],
            "prompt": ["say it now", "say it twice", "shout it", "say it"],
        }
    )
    grown = ArmEncoder().fit(arms[:2])._extended(arms, 2)
    assert grown.get_feature_names_out()[-3:].tolist() == [
        "base=z",
        "heat",
        "prompt:shout",
    ]
    heat = dense(grown.transform(arms))[:, -2]
    np.testing.assert_allclose(heat / heat[2], [0, 0, 1, 2])
