"""What happens when the file, the disk or the refit lets a campaign down."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath

import numpy as np
import pytest
from campaign.cases import X, make, results, simulator
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skpure import ActionElimination, Campaign
from skpure._methods.bayesian import Bayesian
from skpure.campaign import _codec, _database
from skpure.campaign._database import connect
from skpure.exceptions import AssumptionWarning, CampaignError


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def restrict(monkeypatch):
    """Make each new connection run a pragma, so that SQLite itself refuses a write."""
    connect = _database.connect

    def apply(pragma):
        def restricted(*args, **kwargs):
            connection = connect(*args, **kwargs)
            connection.execute(f"PRAGMA {pragma}")
            return connection

        monkeypatch.setattr(_database, "connect", restricted)

    return apply


@pytest.mark.parametrize("content", [b"", b"my notes"])
def test_create_never_overwrites(path, content):
    path.write_bytes(content)
    with pytest.raises(CampaignError, match="exists already"):
        Campaign.create(path, make("RAGE"), X)
    assert path.read_bytes() == content


def test_create_spares_a_file_that_appears_while_it_fits(path, monkeypatch):
    intruder = FunctionTransformer(lambda X: path.write_text("theirs") and X)
    with pytest.raises(CampaignError, match="exists"):
        Campaign.create(path, make_pipeline(intruder, ActionElimination()), X)
    assert path.read_text() == "theirs"


def test_a_failed_create_leaves_no_file(path, restrict):
    with pytest.raises(ValueError, match="epsilon"):
        Campaign.create(path, make("RAGE", epsilon=0), X)
    with pytest.raises(TypeError, match="JSON"):
        Campaign.create(path, make("RAGE"), X, metadata={"when": object()})
    with pytest.raises(CampaignError, match="no such folder"):
        Campaign.create(path / "screen.db", make("RAGE"), X)
    restrict("max_page_count = 5")
    with pytest.raises(CampaignError, match="disk is full"):
        Campaign.create(path, make("RAGE"), X)
    assert not list(path.parent.iterdir())


def test_open_creates_nothing(path):
    for missing in (path, path.parent):
        with pytest.raises(CampaignError, match="There is no campaign"):
            Campaign.open(missing)
    assert not path.exists()


def assert_refused_and_untouched(path, message):
    before = path.read_bytes()
    with pytest.raises(CampaignError, match=message):
        Campaign.open(path).ask()
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("content", [b"", b"x", b"pull,reward\n" * 100, None])
def test_a_file_that_is_no_campaign(path, content):
    if content is None:
        sql(path, "CREATE TABLE pulls (number)")
    else:
        path.write_bytes(content)
    assert_refused_and_untouched(path, "is not a skpure campaign")


def test_a_newer_format(proof):
    sql(proof.path, "PRAGMA user_version = 4")
    assert_refused_and_untouched(proof.path, "newer format 4.*Upgrade")
    with pytest.raises(CampaignError, match="newer format"):
        proof.ask()


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE pulls",
        "DELETE FROM records WHERE kind = 'state'",
        "DELETE FROM pulls WHERE number = 2",
        "DELETE FROM events",
        "UPDATE records SET value = '{' WHERE kind = 'notes'",
        "UPDATE arrays SET data = substr(data, 2)",
        "UPDATE records SET value = replace(value, 'ActionElimination', 'Campaign')",
        None,
    ],
)
def test_a_damaged_file(proof, damage):
    proof.ask(3)
    if damage:
        sql(proof.path, damage)
    else:
        proof.path.write_bytes(proof.path.read_bytes()[:10_000])
    assert_refused_and_untouched(proof.path, "is damaged")


def test_a_file_swapped_for_an_older_copy_is_noticed(proof):
    backup = proof.path.read_bytes()
    arms = proof.ask(2)
    proof.path.write_bytes(backup)
    Campaign.open(proof.path).ask(5)
    with pytest.raises(CampaignError, match="replaced"):
        proof.tell(arms, [0, 1])


@pytest.mark.parametrize(
    ("pragma", "message"),
    [("max_page_count = 1", "disk is full"), ("query_only = ON", "read-only")],
)
def test_a_failed_write_leaves_file_and_memory_as_they_were(
    screen, restrict, monkeypatch, pragma, message
):
    plate = screen.ask_table(2000).assign(reward=np.linspace(0, 100, 2000))
    found, file = screen.identifier, screen.path.read_bytes()
    memory = results(found)
    restrict(pragma)
    for write in (
        lambda: screen.tell_table(plate),
        lambda: screen.ask(2000),
        lambda: screen.observe([0] * 2000, plate["reward"]),
    ):
        with pytest.raises(CampaignError, match=message):
            write()
        assert results(found) == memory
        assert screen.path.read_bytes() == file
    monkeypatch.undo()
    assert screen.tell_table(plate).n_new == found.n_pulls_ == 2000


def test_a_disk_that_fills_after_the_rewards_are_saved_is_no_refusal(
    screen, restrict, monkeypatch
):
    arms, conclude = screen.ask(6), screen._store.conclude
    monkeypatch.setattr(
        screen._store, "conclude", lambda: (restrict("query_only = ON"), conclude())
    )
    with pytest.warns(RuntimeWarning, match="rewards are saved"):
        screen.tell(arms, 10.0 * arms)
    monkeypatch.undo()
    screen.ask(1)
    assert (screen.identifier.n_pulls_, screen.identifier.best_arm_) == (6, arms.max())


def test_a_lock_that_is_never_released_ends_in_an_error(proof, monkeypatch):
    monkeypatch.setattr(_database, "PATIENCE", 0.05)
    with closing(sqlite3.connect(proof.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert proof.identifier.n_pulls_ == 0
        with pytest.raises(CampaignError, match="locked by another process"):
            proof.ask()


@pytest.mark.parametrize("error", [KeyboardInterrupt, FloatingPointError])
def test_rewards_survive_a_refit_that_does_not(screen, monkeypatch, tmp_path, error):
    plate = screen.ask_table(30).assign(reward=np.arange(30))
    calm = tmp_path / "calm.db"
    calm.write_bytes(screen.path.read_bytes())
    Campaign.open(calm).tell_table(plate)

    def interrupt(*arguments):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(Bayesian, "estimate", interrupt)
        with pytest.raises(error):
            screen.tell_table(plate)
    assert Campaign.open(screen.path).identifier.n_pulls_ == 30
    assert screen.tell_table(plate).n_already_told == 30
    assert results(screen.identifier) == results(Campaign.open(calm).identifier)


def test_a_reward_that_breaks_the_refit_can_be_corrected(screen, monkeypatch):
    estimate = Bayesian.estimate

    def fragile(self, state, facts):
        if facts.sample().rewards.max() > 1e6:
            raise FloatingPointError
        return estimate(self, state, facts)

    monkeypatch.setattr(Bayesian, "estimate", fragile)
    plate = screen.ask_table(2).assign(reward=[1e9, 5])
    with pytest.raises(FloatingPointError):
        screen.tell_table(plate)
    screen.correct(plate["pull"][0], 10)
    assert len(screen.ask(2)) == 2


def test_a_warning_made_an_error_undoes_nothing(proof):
    arms = proof.ask()
    with pytest.raises(AssumptionWarning, match="outside reward_range"):
        proof.tell(arms, 2.0 * arms)
    found = Campaign.open(proof.path).identifier
    assert found.n_pulls_ == len(arms)
    assert "outside reward_range" in found.guarantee_.reason


def test_a_step_reads_and_writes_only_what_it_needs(path, monkeypatch):
    Campaign.create(path, make("BayesianIdentifier"), sparse.csr_array(np.eye(50)))
    touched = []

    def spy_on(name):
        original = getattr(_codec.Codec, name)

        def spy(self, *args):
            touched.append((name, self._owner))
            return original(self, *args)

        monkeypatch.setattr(_codec.Codec, name, spy)

    spy_on("_read_array")
    spy_on("_write_array")
    campaign = Campaign.open(path)
    results(campaign.identifier)
    assert set(touched) == {("_read_array", "state/0")}
    touched.clear()
    arms = campaign.ask(5)
    assert set(touched) == {("_read_array", "features/0")}
    touched.clear()
    campaign.tell(arms, np.arange(5) / 10)
    assert set(touched) == {("_write_array", "state/0")}
    query = "SELECT count(DISTINCT digest) FROM arrays WHERE owner = 'state/0'"
    state = vars(campaign.identifier._run.state).values()
    assert sql(path, query)[0][0] <= sum(isinstance(x, np.ndarray) for x in state)


def test_the_log_keeps_every_step_in_order_with_what_a_correction_replaced(proof):
    plate = proof.ask_table(2).assign(reward=[0.25, 1])
    proof.tell_table(plate)
    proof.correct(plate["pull"][0], 0.5)
    proof.exclude(2)
    events = sql(proof.path, "SELECT action, detail FROM events ORDER BY revision")
    assert [(action, json.loads(detail)) for action, detail in events] == [
        ("create", {}),
        ("ask", {}),
        ("tell", {}),
        ("correct", {"was": {plate["pull"][0]: 0.25}}),
        ("exclude", {"arms": [2]}),
    ]
    assert sql(proof.path, "SELECT asked, revision FROM pulls") == [(2, 4), (2, 3)]


def test_records_are_strict_json(path):
    Campaign.create(path, make("AdaptiveElimination"), X).run(simulator())
    assert sql(path, "SELECT DISTINCT json_valid(value) FROM records") == [(1,)]


arrays = npst.arrays(
    npst.floating_dtypes() | npst.integer_dtypes() | npst.boolean_dtypes(),
    npst.array_shapes(min_dims=0, min_side=0),
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | arrays,
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner)
    ),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    database = _database.Database(tmp_path_factory.mktemp("codec") / "empty.db")
    with database.creating():
        return database


@pytest.mark.slow
@given(values)
def test_values_come_back_as_they_were(database, value):
    codec = _codec.Codec(database, "test")
    with database.transaction(write=True), np.printoptions(floatmode="unique"):
        assert repr(codec.decode(json.loads(codec.dump(value)))) == repr(value)


def test_an_array_may_span_many_blobs(database):
    array = np.arange(2_500_000.0).reshape(500, -1).T
    codec = _codec.Codec(database, "test")
    with database.transaction(write=True) as connection:
        back = codec.decode(json.loads(codec.dump(array)))
        assert connection.execute("SELECT max(part) FROM arrays").fetchone()[0] > 1
        connection.execute("DELETE FROM arrays")
    assert np.array_equal(back, array)
    assert back.flags.f_contiguous


@pytest.mark.skipif(os.name != "posix", reason="the server is a top folder here")
def test_a_path_on_a_network_share_opens(tmp_path):
    share = PureWindowsPath(f"/{tmp_path}/a #1?.db")
    assert not share.as_uri().startswith("file:///")
    with closing(connect(share, timeout=1, mode="rwc")) as connection:
        connection.execute("CREATE TABLE t (x)")
    assert (tmp_path / "a #1?.db").exists()
