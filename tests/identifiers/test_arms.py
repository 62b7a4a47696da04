"""Arms go in as people keep them, and the answer comes back in the same terms."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_series_equal
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import skpure
from skpure import ActionElimination, BayesianIdentifier, Campaign, MercerEmbedding
from skpure.campaign._estimators import IDENTIFIERS
from skpure.plot import LeadersDisplay
from skpure.preprocessing import ArmEncoder

MEANS = [0.1, 0.3, 0.9, 0.2]
FRAME = pd.DataFrame({"base": list("aabb"), "mean": [1, 2, 1, 2], "t": [0.5, 1, 2, 4]})
GRID = ParameterGrid([{"C": [1, 10], "depth": [None]}, {"kernel": ["rbf", "poly"]}])
NAMES = ["tin", "zinc", "lead", "iron"]
PAIRS = pd.MultiIndex.from_product([["p", "q"], [1, 2]], names=["plate", "well"])
# The arms, the best of them, and its name in a plot.
FORMS = {
    "frame": (FRAME, FRAME.iloc[2], "b / mean=1 / t=2"),
    "labels": (X := FRAME.set_axis(NAMES), X.iloc[2], "lead"),
    "filtered": (X := FRAME.set_axis([3, 5, 8, 9]), X.iloc[2], "b / mean=1 / t=2"),
    "two_labels": (X := FRAME.set_axis(PAIRS), X.iloc[2], "q / 1"),
    "numbers": (X := FRAME[["mean", "t"]], X.astype(object).iloc[2], "mean=1 / t=2"),
    "grid": (GRID, {"kernel": "rbf"}, "rbf"),
    "dicts": (list(GRID)[::-1], {"C": 10, "depth": None}, "C=10"),
    "names": (NAMES, "lead", "lead"),
    "series": (pd.Series(NAMES, index=[3, 5, 8, 9]), "lead", "lead"),
}


def first_name(estimator):
    return LeadersDisplay.from_estimator(estimator, ax=Figure().subplots()).names[0]


def in_memory(estimator, X, path):
    return estimator.fit(X, MEANS)


def from_file(estimator, X, path):
    Campaign.create(path, estimator, X).run(MEANS).close()
    return Campaign.open(path).identifier


def from_deleted_file(estimator, X, path):
    pickled = pickle.dumps(from_file(estimator, X, path))
    path.unlink()
    return pickle.loads(pickled)


@pytest.mark.slow
@pytest.mark.parametrize("run", [in_memory, from_file, from_deleted_file])
@pytest.mark.parametrize("form", FORMS)
def test_the_answer_comes_back_as_it_was_given(form, run, tmp_path):
    X, best, name = FORMS[form]
    found = run(ActionElimination(noise=0), X, tmp_path / "c.db")
    if isinstance(best, pd.Series):
        assert_series_equal(found.best_row_, best)
        assert isinstance(found.best_row_["mean"], int | np.integer)
    else:
        assert found.best_row_ == best
    assert first_name(found) == name
    assert_allclose(found.predict(X), MEANS)
    joined = found.summary(with_arms=True)
    assert joined[found.summary().columns].equals(found.summary())


@pytest.mark.parametrize("run", [in_memory, from_file])
@pytest.mark.parametrize(
    ("form", "own"),
    [
        ("frame", {"base": "b", "mean (arm)": 1, "t": 2}),
        ("filtered", {"index": 8, "base": "b", "mean (arm)": 1, "t": 2}),
        ("labels", {"index": "lead", "base": "b", "mean (arm)": 1, "t": 2}),
        ("grid", {"C": None, "depth": None, "kernel": "rbf"}),
        ("names", {"candidate": "lead"}),
    ],
)
def test_the_summary_begins_with_the_arms_own_columns(form, own, run, tmp_path):
    found = run(ActionElimination(noise=0), FORMS[form][0], tmp_path / "c.db")
    first = found.summary(with_arms=True).drop(columns=list(found.summary())).iloc[0]
    assert (first.name, first.to_dict()) == (2, own)


@pytest.mark.parametrize("cls", IDENTIFIERS)
def test_every_identifier_asks_what_it_would_after_the_encoder(cls):
    if cls is skpure.NeuralElimination:
        pytest.importorskip("torch")
    direct = cls(noise=0.1, random_state=0).start(FRAME)
    encoded = cls(noise=0.1, random_state=0).start(ArmEncoder().fit_transform(FRAME))
    assert_array_equal(direct.ask(), encoded.ask())
    assert direct.feature_names_in_.tolist() == list(FRAME)
    assert direct.encoder_.kinds_["base"] == "categorical"
    assert encoded.encoder_ is None


def test_changing_X_later_does_not_change_the_answer():
    for X in (np.eye(4), list(GRID), FRAME.copy()):
        found = ActionElimination(noise=0).fit(X, MEANS)
        before = str(found.best_row_)
        X[2].clear() if isinstance(X, list) else X.__setitem__(slice(2, 3), X[:1])
        assert str(found.best_row_) == before


def test_an_unseeded_sampler_is_drawn_once():
    sampler = ParameterSampler({"C": range(1000), "kind": ["a", "b"]}, n_iter=4)
    found = ActionElimination(noise=0).fit(sampler, MEANS)
    assert found.predict([found.best_row_]).tolist() == [0.9]


def test_a_dict_of_lists_is_told_to_become_a_grid():
    with pytest.raises(TypeError, match=r"ParameterGrid\(X\)"):
        BayesianIdentifier().start({"C": [1, 10]})


@pytest.mark.parametrize("container", [pd.DataFrame, np.array, list])
def test_rows_with_text_are_encoded_unless_an_embedding_takes_them(container):
    X = container([[1, "KOH"], [2, "KOH"], [1, "DBU"], [2, "DBU"]])
    assert ActionElimination(noise=0).fit(X, MEANS).best_row_[1] == "DBU"
    with pytest.raises(ValueError, match=r"column 1 of X has 'KOH'.*ArmEncoder"):
        BayesianIdentifier(embedding=MercerEmbedding()).start(X)


def test_labels_pass_through_a_pipeline_that_outputs_frames():
    encoder = OneHotEncoder(sparse_output=False).set_output(transform="pandas")
    pipe = make_pipeline(encoder, ActionElimination(noise=0))
    pipe.fit(FRAME.set_axis(NAMES), MEANS)
    assert pipe[-1].best_row_.name == "lead"
    assert first_name(pipe) == "lead"


@pytest.mark.parametrize("is_step", [True, False])
def test_a_campaign_keeps_an_encoder_that_it_was_given(is_step, tmp_path):
    encoder = ArmEncoder(kinds={"mean": "categorical"})
    estimator = BayesianIdentifier(noise=0, random_state=0)
    if is_step:
        estimator = make_pipeline(encoder, "passthrough", estimator)
    else:
        estimator.set_params(embedding=encoder)
    stored = from_file(estimator, FRAME, tmp_path / "c.db")
    new = pd.DataFrame({"base": ["b", "c"], "mean": [2, 1], "t": [2, 3]})
    assert stored.encoder_.kinds_["mean"] == "categorical"
    assert_allclose(stored.predict(new), estimator.fit(FRAME, MEANS).predict(new))


def test_a_campaign_with_further_steps_keeps_labels_but_cannot_predict(tmp_path):
    pipe = make_pipeline(ArmEncoder(), MercerEmbedding(), ActionElimination(noise=0))
    stored = from_file(pipe, NAMES, tmp_path / "c.db")
    assert stored.best_row_ == "lead"
    with pytest.raises(ValueError, match="cannot predict new rows"):
        stored.predict(NAMES)


def test_a_wide_frame_keeps_its_labels_off_the_plate(tmp_path):
    X = pd.DataFrame(np.eye(4, 300), index=NAMES)
    campaign = Campaign.create(tmp_path / "c.db", ActionElimination(noise=0), X)
    assert list(campaign.ask_table()) == ["pull", "arm", "reward"]
    assert campaign.run(MEANS).identifier.best_row_.name == "lead"
