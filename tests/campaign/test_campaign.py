import copy
import pickle
import shutil

import numpy as np
import pytest
from campaign.cases import ESTIMATORS, X, estimator, make, neural, results, simulator
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import estimator_html_repr

import skpure
from skpure import ActionElimination, Campaign, MercerEmbedding, SVDEmbedding
from skpure.campaign._estimators import IDENTIFIERS
from skpure.exceptions import CampaignError


def start(estimator, X):
    if isinstance(estimator, Pipeline):
        return estimator[-1].start(estimator[:-1].fit_transform(X))
    return estimator.start(X)


def assert_reopening_changes_nothing(path, unfitted, X, **how_to_open):
    plain, oracle = start(clone(unfitted), X), simulator()
    Campaign.create(path, unfitted, X).close()

    def reopened():
        return Campaign.open(path, **how_to_open)

    while True:
        n = max(25, plain.n_pulls_)
        arms = plain.ask(n)
        assert_array_equal(reopened().ask(n), arms)
        if not len(arms):
            break
        rewards = oracle(arms)
        for part in (slice(7, None), slice(7)):
            plain.tell(arms[part], rewards[part])
            reopened().tell(arms[part], rewards[part])
            assert results(reopened().identifier) == results(plain)
    assert plain.done_
    assert plain.n_pulls_ > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ESTIMATORS)
def test_reopening_at_every_step_equals_never_leaving_memory(path, name):
    assert_reopening_changes_nothing(path, estimator(name), X)


def test_the_cases_and_the_format_cover_every_identifier():
    public = {
        name for name in skpure.__all__ if hasattr(getattr(skpure, name), "start")
    }
    assert public == {cls.__name__ for cls in IDENTIFIERS}
    assert public < {type(build()).__name__ for build in ESTIMATORS.values()}


@pytest.mark.parametrize(
    "container", [sparse.csr_array, sparse.coo_matrix, np.asfortranarray]
)
def test_any_layout_of_features_is_kept(path, container):
    assert_reopening_changes_nothing(path, make("BayesianIdentifier"), container(X))


@pytest.mark.parametrize(
    "embedding",
    [
        MercerEmbedding(kernel=lambda x, y: x @ y),
        make_pipeline(FunctionTransformer(lambda X: 2 * X), SVDEmbedding()),
    ],
)
def test_an_embedding_that_is_code_needs_no_storing(path, embedding):
    finder = make("RAGE", embedding=embedding, random_state=np.random.RandomState(0))
    assert_reopening_changes_nothing(path, finder, X)
    with pytest.raises(ValueError, match="cannot predict new rows"):
        Campaign.open(path).identifier.predict(X)
    assert "NotStored" in estimator_html_repr(Campaign.open(path).identifier)


def test_a_custom_network_is_passed_again(path):
    torch = pytest.importorskip("torch")
    pytest.importorskip("skorch")

    def network():
        layers = torch.nn.Linear(2, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1)
        return torch.nn.Sequential(*layers)

    finder = neural(module=network(), optimizer=torch.optim.RMSprop)
    # Its new random weights must give way to the stored ones.
    assert_reopening_changes_nothing(path, finder, X, module=network())
    with pytest.raises(ValueError, match="module="):
        Campaign.open(path)


def test_an_optimizer_that_is_code_is_refused_at_once(path):
    with pytest.raises(TypeError, match=r"torch\.optim"):
        Campaign.create(path, neural(optimizer=lambda weights, lr: None), X)


@pytest.mark.parametrize("name", ["adaptive", "bayesian", "certified"])
def test_opening_and_reading_compute_nothing(path, name, monkeypatch):
    expected = results(
        Campaign.create(path, estimator(name), X).run(simulator()).identifier
    )
    method = type(estimator(name).start(X)._run.method)
    monkeypatch.setattr(type(estimator(name)), "_build", None)
    for hook in ("begin", "plan", "settle", "estimate"):
        monkeypatch.setattr(method, hook, None)
    before = path.read_bytes()
    assert results(Campaign.open(path).identifier) == expected
    assert path.read_bytes() == before


def test_parameters_come_back(path):
    finder = make(
        "FixedElimination",
        reward_range=(-3, np.float32(4)),
        greater_is_better=False,
        max_pulls=np.int64(500),
        embedding=MercerEmbedding(kernel="poly", kernel_params={"degree": 2}),
    )
    stored = Campaign.create(path, finder, X).identifier.get_params()
    assert stored | {"embedding": None} == finder.get_params() | {"embedding": None}
    assert not hasattr(finder, "n_features_in_")


def test_the_seed_is_fixed_at_creation(path, tmp_path):
    Campaign.create(path, make("BayesianIdentifier", random_state=None), np.eye(50))
    twin = shutil.copy(path, tmp_path / "copy.db")
    assert_array_equal(Campaign.open(path).ask(9), Campaign.open(twin).ask(9))


def test_metadata_and_spectrum_are_kept(path):
    notes = {"$array": "not ours", "columns": {"dose": ["numeric", 1.5, None]}}
    pipe = make_pipeline(make_pipeline(SVDEmbedding()), make_pipeline(make("RAGE")))
    Campaign.create(path, pipe, X, metadata=notes)
    assert Campaign.open(path).metadata == notes
    assert Campaign.open(path).spectrum == pytest.approx(np.linalg.svd(X)[1])


def test_only_known_identifiers_are_accepted(path):
    class Mine(ActionElimination):
        pass

    for unfit in (Mine(), StandardScaler(), make_pipeline(SVDEmbedding()), "RAGE"):
        with pytest.raises(TypeError, match="Pipeline that ends in one"):
            Campaign.create(path, unfit, X)
    assert not path.exists()


def test_the_identifier_refuses_work_that_would_not_be_saved(screen):
    arms = screen.ask(3)
    with pytest.raises(ValueError, match="would not be saved"):
        screen.identifier.tell(arms, [1, 2, 3])
    with pytest.raises(ValueError, match="cannot predict new rows"):
        screen.identifier.predict(np.ones((1, 5)))
    assert len(screen.pending()) == 3
    assert clone(screen.identifier).fit(X, simulator().means).done_


def test_a_copy_of_the_identifier_needs_no_file(path):
    Campaign.create(path, make("BayesianIdentifier"), X).run(simulator())
    found = Campaign.open(path).identifier
    copies = pickle.loads(pickle.dumps(found)), copy.deepcopy(found)
    expected = found.predict(X)
    path.unlink()
    for twin in copies:
        assert_array_equal(twin.predict(X), expected)


def test_a_closed_campaign_keeps_its_results_and_takes_no_more(proof):
    with proof:
        proof.tell(proof.ask(2), [0, 1])
    assert proof.identifier.n_pulls_ == 2
    for use in (proof.ask, proof.pending, proof.pull_table):
        with pytest.raises(CampaignError, match="closed"):
            use()


def test_a_relative_path_survives_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    campaign = Campaign.create("50% é #1 [a].db", make("RAGE"), X)
    monkeypatch.chdir(tmp_path.parent)
    assert campaign.run(simulator()).identifier.done_
    assert [file.name for file in tmp_path.iterdir()] == ["50% é #1 [a].db"]


def test_a_path_may_begin_at_home_and_be_given_to_the_class(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    Campaign.create("~/screen.db", ActionElimination(), X).close()
    assert Campaign("~/screen.db").path == (tmp_path / "screen.db").resolve()


def test_a_whole_plate_can_be_cancelled(screen):
    kept, dropped = screen.ask_table(3), screen.ask_table(4)
    screen.cancel(dropped)
    assert screen.pending_table()["pull"].tolist() == kept["pull"].tolist()


def test_a_mask_of_arms_is_told_how_to_become_indices(screen, conditions):
    with pytest.raises(ValueError, match="flatnonzero"):
        screen.exclude(conditions["ligand"] == "XPhos")
