"""An async oracle beside other users of event loops: notebooks, clients, oracles."""

import asyncio
import gc
import threading
import warnings
from queue import SimpleQueue

import numpy as np
import pytest

from skpure import ActionElimination
from skpure.exceptions import OracleError
from skpure.oracles import Oracle
from skpure.oracles._loops import take

ARMS = [0, 1, 2, 3]


@pytest.fixture
def client(service):
    httpx = pytest.importorskip("httpx")
    return httpx.AsyncClient(base_url=service.url, trust_env=False)


def grader(client):
    async def grade(arm):
        return float((await client.get(f"/{arm}")).text)

    return grade


def test_a_notebook_shares_its_client_before_and_after_a_fit(service, client):
    grade = grader(client)

    async def notebook():
        async with client:
            await asyncio.gather(grade(0), grade(1))
            oracle = Oracle(grade, 4, n_jobs=4, on_failure=0.0)
            found = ActionElimination(noise=0).fit(np.eye(4), oracle)
            return found, await grade(7)

    found, later = asyncio.run(notebook())
    assert (found.estimated_means_.tolist(), later) == (ARMS, 7)
    assert len(service.calls) == 2 + 4 + 1


@pytest.mark.slow
def test_a_script_can_try_its_client_once_before(client):
    grade, oracle = grader(client), Oracle(grader(client), 4, on_failure=-1)
    asyncio.run(grade(0))

    async def close(arm):
        await client.aclose()
        return 0

    with warnings.catch_warnings():  # of the connection that the closed loop had
        warnings.simplefilter("ignore", ResourceWarning)
        assert oracle(ARMS).tolist() == ARMS
        Oracle(close, 1)([0])
        gc.collect()


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_notebook_keeps_its_locks_and_its_other_tasks(vectorized):
    async def notebook():
        gate = asyncio.Semaphore(1)

        async def grade(arm):
            async with asyncio.timeout(60), gate:
                return await asyncio.sleep(0.001, arm)

        async def fit():
            n_jobs = None if vectorized else 4
            return Oracle(grade, 4, vectorized=vectorized, n_jobs=n_jobs)(ARMS).tolist()

        await asyncio.gather(grade(0), grade(1))
        return await asyncio.gather(grade(5), fit(), grade(6), fit(), grade(7))

    assert asyncio.run(notebook()) == [5, ARMS, 6, ARMS, 7]


@pytest.mark.parametrize("on_failure", ["raise", "retry", 0.0])
def test_a_lock_of_a_loop_that_has_gone_is_explained(on_failure):
    gate = asyncio.Event()

    async def grade(arm):
        try:
            await asyncio.wait_for(gate.wait(), 0.001)
        except TimeoutError:
            return 1
        except RuntimeError as error:
            raise ConnectionError("Connection error.") from error  # as openai does

    asyncio.run(grade(0))
    with pytest.raises(OracleError, match="another event loop"):
        Oracle(grade, 4, on_failure=on_failure, retry_wait=0)(ARMS)


@pytest.mark.slow
@pytest.mark.parametrize("in_a_loop", [False, True])
@pytest.mark.parametrize("n_jobs", [1, 200])
def test_an_async_oracle_can_call_another(n_jobs, in_a_loop):
    async def judge(arms):
        return await asyncio.sleep(0.001, arms)

    async def answer(arm):
        await asyncio.sleep(0)
        inner = Oracle(judge, 200, vectorized=bool(arm % 2))
        return inner([arm, arm]).sum()

    async def cell():
        return oracle(arms)

    oracle, arms = Oracle(answer, 200, n_jobs=n_jobs), np.arange(max(n_jobs, 3))
    assert ((asyncio.run(cell()) if in_a_loop else oracle(arms)) == 2 * arms).all()


def test_an_interrupt_leaves_the_notebooks_loop_working():
    async def grade(arm):
        if arm == 2:
            raise KeyboardInterrupt
        return arm

    async def notebook():
        found = ActionElimination(noise=0).start(np.eye(4))
        with pytest.raises(KeyboardInterrupt):
            found.run(Oracle(grade, 4))
        return await asyncio.sleep(0.001, found.pending().tolist())

    assert asyncio.run(notebook()) == [2, 3]


def test_no_wait_is_without_a_timeout():
    timeouts = []

    class Watched(SimpleQueue):
        def get(self, timeout=None):
            timeouts.append(timeout)
            return super().get(timeout=timeout)

    queue = Watched()
    threading.Timer(0.15, queue.put, [7]).start()
    assert take(queue) == 7
    assert max(timeouts) < 1
