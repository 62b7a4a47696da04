"""Calls to a local server that is slow, answers 429 and drops connections."""

import asyncio
import multiprocessing
import os
import signal
import threading
import time
from functools import partial

import joblib
import numpy as np
import pytest
from flaky_server import fetch, fetch_async, serve
from numpy.testing import assert_array_equal

from skpure import ActionElimination, BayesianIdentifier, Campaign, CertifiedIdentifier
from skpure.oracles import Oracle
from skpure.oracles._caller import LONGEST_WAIT

clients = pytest.mark.parametrize("client", [fetch, fetch_async])


@pytest.fixture(autouse=True)
def _threads():
    with joblib.parallel_config(backend="threading"):
        yield


def paid_oracle(client, port, n_arms, n_jobs):
    return Oracle(
        partial(client, port),
        n_arms,
        vectorized=False,
        n_jobs=n_jobs,
        on_failure="retry",
        max_retries=30,
        retry_wait=0.001,
    )


@clients
def test_a_run_outlasts_refusals_and_dropped_connections(client):
    with serve([0, 0, 3, 0], 0.005, p_refuse=0.2, p_drop=0.1) as service:
        oracle = paid_oracle(client, service.port, 4, n_jobs=8)
        found = ActionElimination(epsilon=1, noise=1).fit(np.eye(4), oracle)
    assert found.best_arm_ == 2
    assert found.n_pulls_ == service.fates["served"]
    assert min(service.fates.values()) > 0
    assert 1 < service.most_busy <= 8
    assert "retrying" in str(found.guarantee_)


@pytest.mark.slow
@pytest.mark.parametrize("identifier", [BayesianIdentifier, CertifiedIdentifier])
def test_rounds_keep_the_workers_busy_within_the_budget(identifier):
    async def coin(arm, rng):
        return rng.random() < 0.5

    def round_sizes(n_jobs):
        oracle = Oracle(coin, 6, pass_rng=True, n_jobs=n_jobs, random_state=0)
        finder = identifier(epsilon=0.001, reward_range=(0, 1), max_pulls=400)
        history = finder.set_params(random_state=0).fit(np.eye(6), oracle).history_
        return np.diff([0, *history["n_pulls"]])

    sizes = round_sizes(32)
    assert sizes.sum() == 400
    assert sizes[0] == 32 > round_sizes(1)[0]
    assert sizes[:-1].min() >= 32
    assert sizes.max() >= 128


def run_campaign(path, client, port):
    with joblib.parallel_config(backend="threading"):
        Campaign.open(path).run(paid_oracle(client, port, 4, n_jobs=8))


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
@clients
def test_a_killed_campaign_pays_again_only_for_calls_in_flight(client, tmp_path):
    path = tmp_path / "paid.db"
    finder = ActionElimination(epsilon=0.01, noise=1, max_pulls=300)
    Campaign.create(path, finder, np.eye(4))
    # With no delay, replies come faster than they can be saved.
    with serve(np.zeros(4), 0.0, p_refuse=0.1, p_drop=0.1) as service:
        arguments = path, client, service.port
        spawn = multiprocessing.get_context("spawn")
        runner = spawn.Process(target=run_campaign, args=arguments)
        runner.start()
        while service.fates["served"] < 100 and runner.is_alive():
            time.sleep(0.001)
        runner.kill()
        runner.join()
        assert 0 < Campaign.open(path).identifier.n_pulls_ < 300
        run_campaign(*arguments)
    assert Campaign.open(path).identifier.n_pulls_ == 300
    assert 300 <= service.fates["served"] <= 300 + 8


def test_n_jobs_calls_are_in_flight_and_on_one_loop():
    loops, all_five = set(), asyncio.Barrier(5)

    async def func(arm, case):
        loops.add(asyncio.get_running_loop())
        await asyncio.wait_for(all_five.wait(), 60)
        return arm + case

    for _ in range(2):
        rewards = Oracle(func, 10, 10, n_jobs=5)(np.arange(10), np.arange(10))
        assert_array_equal(rewards, 2 * np.arange(10))
    assert len(loops) == 1


@pytest.mark.parametrize("vectorized", [True, False])
@pytest.mark.parametrize("on_failure", ["retry", 0.0])
def test_awaiting_changes_no_reward(vectorized, on_failure):
    def func(arm, rng):
        return np.where(rng.random(np.shape(arm)) < 0.3, np.nan, arm + rng.normal())

    class Client:
        async def __call__(self, arm, rng):
            await asyncio.sleep(0)
            return func(arm, rng)

    options = {"on_failure": on_failure, "max_retries": 20, "retry_wait": 0}
    options |= {"vectorized": vectorized, "pass_rng": True, "random_state": 0}
    awaited = Oracle(Client(), 3, n_jobs=None if vectorized else 4, **options)
    arms = np.arange(30) % 3
    assert_array_equal(awaited(arms), Oracle(func, 3, **options)(arms))


@pytest.mark.parametrize("error", [KeyError, SystemExit, KeyboardInterrupt])
def test_an_async_failure_keeps_the_calls_in_flight_and_the_loop_alive(error):
    async def func(arm):
        if arm == 1:
            raise error("no such model")
        await asyncio.sleep(0.2)
        return arm

    found = ActionElimination(noise=0).start(np.eye(50))
    with pytest.raises(error, match="no such model"):
        found.run(Oracle(func, 50, n_jobs=3))
    assert np.flatnonzero(found.pulls_).tolist() == [0, 2]


@pytest.mark.skipif(os.name == "nt", reason="needs pthread_kill")
def test_ctrl_c_cancels_the_calls_in_flight_and_keeps_the_rest(request):
    # A shell starts its background jobs with Ctrl-C ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    cancelled = threading.Event()

    async def func(arm):
        if arm == 3:
            await asyncio.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            try:
                await asyncio.sleep(60)
            finally:
                cancelled.set()
        return arm

    found = ActionElimination(noise=0).start(np.eye(5))
    with pytest.raises(KeyboardInterrupt):
        found.run(Oracle(func, 5))
    assert cancelled.wait(30)
    assert found.pending().tolist() == [3, 4]


def test_mistakes_with_async_functions_are_named():
    with pytest.raises(ValueError, match="calls to keep in flight"):
        Oracle(fetch_async, 3, n_jobs=-1)
    with pytest.raises(ValueError, match="not a lambda"):
        Oracle(lambda arm: asyncio.sleep(0), 3, vectorized=False, on_failure=0)([0])


@pytest.mark.parametrize("is_async", [False, True])
def test_waits_double_up_to_a_limit_with_jitter(is_async, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    async def fail(arm):
        return np.nan

    monkeypatch.setattr("asyncio.sleep", sleep)
    monkeypatch.setattr("time.sleep", waits.append)
    func = fail if is_async else lambda arm: np.nan
    with pytest.raises(ValueError, match="All 13 attempts"):
        Oracle(func, 1, vectorized=False, on_failure="retry", max_retries=12)([0])
    shares = waits / np.minimum(0.1 * 2.0 ** np.arange(12), LONGEST_WAIT)
    assert 0.5 <= shares.min() < shares.max() <= 1


def test_a_vectorised_call_waits_once_for_all_its_failures(monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    oracle = Oracle(
        lambda arms: arms * (np.nan if len(arms) > 1 else 1), 50, on_failure="retry"
    )
    assert_array_equal(oracle(np.arange(50)), np.arange(50))
    assert len(waits) == 1
