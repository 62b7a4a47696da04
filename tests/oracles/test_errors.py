"""Whose fault a failure is, and how long a service asks its clients to wait."""

import errno
import importlib
import time
from email.utils import formatdate
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

from skpure import ActionElimination
from skpure.exceptions import OracleError
from skpure.oracles import Oracle

either_way = pytest.mark.parametrize("vectorized", [True, False])


@pytest.fixture(params=["urllib", "httpx"])
def fetch(request, service):
    def with_urllib(arm):
        opener = build_opener(ProxyHandler({}))
        try:
            with opener.open(f"{service.url}/{np.max(arm)}") as reply:
                return np.full(np.shape(arm), float(reply.read()))
        except HTTPError as error:
            error.close()
            raise

    def with_httpx(arm):
        reply = client.get(f"/{np.max(arm)}").raise_for_status()
        return np.full(np.shape(arm), float(reply.text))

    if request.param == "urllib":
        yield with_urllib
        return
    httpx = pytest.importorskip("httpx")
    with httpx.Client(base_url=service.url, trust_env=False, verify=False) as client:
        yield with_httpx


@either_way
def test_retries_wait_as_long_as_they_are_asked_to(
    fetch, service, vectorized, monkeypatch
):
    monkeypatch.setattr("time.sleep", (waits := []).append)
    date = formatdate(time.time() + 100, usegmt=True)
    asked = ["45", date, "soon", "-5", "nan"]
    service.refusals += [(429, {"Retry-After": text}) for text in asked]
    options = {"on_failure": "retry", "max_retries": 5, "retry_wait": 0}
    assert Oracle(fetch, 3, vectorized=vectorized, **options)([2]) == [2]
    assert waits == [45, pytest.approx(100, abs=30), 0, 0, 0]


@either_way
@pytest.mark.parametrize(("n_refusals", "reward"), [(2, 1), (3, -1)])
def test_a_reward_stands_in_only_after_the_retries(
    fetch, service, vectorized, n_refusals, reward
):
    service.refusals += [(500, {})] * n_refusals
    options = {"on_failure": -1, "max_retries": 2, "retry_wait": 0}
    (*_, arrival) = Oracle(fetch, 3, vectorized=vectorized, **options)._stream([1])
    assert (arrival.rewards, arrival.failed) == ([reward], [reward == -1])
    assert arrival.retried
    assert len(service.calls) == 3


@either_way
@pytest.mark.parametrize("refusal", [(401, {}), (429, {"retry-after": "86400"})])
def test_a_lapsed_key_or_quota_stops_the_run(fetch, service, vectorized, refusal):
    service.refusals.append(refusal)
    oracle = Oracle(fetch, 3, vectorized=vectorized, on_failure=0, max_retries=2)
    found = ActionElimination(noise=0).start(np.eye(3))
    with pytest.raises(OracleError, match=f"counts against no arm.*{refusal[0]}"):
        found.run(oracle)
    assert (found.n_pulls_, len(service.calls)) == (0, 1)


def throw(error):
    raise error


@either_way
@pytest.mark.parametrize("on_failure", ["retry", 0.0])
@pytest.mark.parametrize(
    "func",
    [
        lambda arm: importlib.import_module("skpure.missing"),
        lambda arm: cleint,  # noqa: F821
        lambda arm, case: 1,
        lambda arm: throw(OSError(errno.EMFILE, "Too many open files")),
        lambda arm: throw(ExceptionGroup("", [RuntimeError("no running event loop")])),
    ],
)
def test_an_error_of_the_setup_is_no_failed_pull(func, vectorized, on_failure):
    with pytest.raises(OracleError, match="counts against no arm"):
        Oracle(func, 3, vectorized=vectorized, on_failure=on_failure)([0])


def test_an_error_that_was_mended_is_not_held_against_later_pulls():
    try:
        raise ImportError
    except ImportError:
        oracle = Oracle(lambda arm: float(None), 3, vectorized=False, on_failure=7)
        assert oracle([0]) == [7]


@either_way
@pytest.mark.parametrize("kind", [bool, np.bool_])
def test_true_and_false_are_rewards(vectorized, kind):
    def passes(arm):
        return [kind(a == 1) for a in arm] if vectorized else kind(arm == 1)

    for oracle in Oracle(passes, 3, vectorized=vectorized), [False, True, False]:
        found = ActionElimination(noise=0).fit(np.eye(3), oracle)
        assert found.estimated_means_.tolist() == [0, 1, 0]
