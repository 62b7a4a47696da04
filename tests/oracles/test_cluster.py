"""The same code on a real Dask cluster of two worker processes, on loopback."""

import logging
import os
import signal

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skpure import ActionElimination, AdaptiveElimination, Campaign, MercerEmbedding
from skpure.model_selection import RepeatedTrials
from skpure.oracles import GaussianOracle, Oracle

distributed = pytest.importorskip("distributed")
# A killed worker leaves its sockets for the garbage collector to close.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::ResourceWarning")]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def killer(marker):
    """A function that kills the first worker to call it, and notes its pid."""
    test_process = os.getpid()

    def kill_once():
        if os.getpid() != test_process:
            try:
                with marker.open("x") as file:
                    file.write(str(os.getpid()))
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    return kill_once


def test_pulls_run_on_the_workers(client):
    with joblib.parallel_config(backend="dask"):
        pids = Oracle(lambda arm: os.getpid(), 1, vectorized=False, n_jobs=-1)([0] * 8)
    assert set(pids) <= set(client.run(os.getpid).values())


def test_cases_and_failures_travel_to_and_from_the_workers(client):
    oracle = Oracle(
        lambda arm, case: arm / case, 3, 5, vectorized=False, n_jobs=-1, on_failure=-1
    )
    with joblib.parallel_config(backend="dask"):
        assert_array_equal(oracle([2, 1, 1], [4, 0, 1]), [0.5, -1, 1])


def test_a_campaign_outlives_a_worker_and_gets_the_same_rewards(client, tmp_path):
    kill_once = killer(tmp_path / "killed")

    def measure(arm, rng):
        if arm == 3:
            kill_once()
        return arm + rng.normal()

    def run(name, n_jobs):
        oracle = Oracle(
            measure, 5, vectorized=False, pass_rng=True, n_jobs=n_jobs, random_state=0
        )
        finder = ActionElimination(epsilon=2, noise=1, random_state=0)
        return Campaign.create(tmp_path / name, finder, np.eye(5)).run(oracle)

    local = run("local.db", 1)
    workers = set(client.run(os.getpid).values())
    with joblib.parallel_config(backend="dask"):
        remote = run("remote.db", -1)
    assert int((tmp_path / "killed").read_text()) in workers
    assert_array_equal(remote.pull_table()["reward"], local.pull_table()["reward"])
    assert remote.identifier.best_arm_ == 4
    # Dask ran the lost pull again without a word, so the certificate must allow for it.
    assert "retrying" in str(remote.identifier.guarantee_)
    assert "retrying" not in str(local.identifier.guarantee_)


def test_a_search_outlives_a_worker_and_gets_the_same_scores(client, tmp_path):
    kill_once = killer(tmp_path / "killed")

    class Fatal(AdaptiveElimination):
        def fit(self, X, y):
            if self.C == 100:
                kill_once()
            return super().fit(X, y)

    doses = np.linspace(0, 1, 12)[:, None]
    pipe = Pipeline([("embed", MercerEmbedding()), ("find", Fatal(random_state=0))])

    def search(n_jobs):
        return GridSearchCV(
            pipe.set_params(find__epsilon=0.3),
            {"embed__gamma": [1, 10], "find__C": [10, 100]},
            cv=RepeatedTrials(2, random_state=0),
            n_jobs=n_jobs,
            error_score="raise",
            refit=False,
        ).fit(doses, GaussianOracle(np.sin(3 * doses[:, 0]), 0.3, random_state=0))

    local = search(1)
    client.wait_for_workers(2, timeout=120)
    with joblib.parallel_config(backend="dask"):
        remote = search(-1)
    assert (tmp_path / "killed").exists()
    for column in ("split0_test_score", "split1_test_score"):
        assert_array_equal(remote.cv_results_[column], local.cv_results_[column])
    assert local.best_score_ > 0.99
