import os
import pickle
import threading
from collections import Counter

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skpure import ActionElimination
from skpure.exceptions import OracleError
from skpure.oracles import Oracle
from skpure.oracles._arrival import Arrival

ARMS = np.eye(3)


def noisy(arm, rng):
    return arm + rng.normal(size=np.shape(arm))


def flaky(arm, rng):
    """Arm 0 pays 1 when it works, which is 3 times in 10. Arm 1 always pays 0.6."""
    if arm == 0 and rng.random() < 0.7:
        raise TimeoutError("no answer")
    return [1.0, 0.6, 0.1][arm]


def all_or_nothing(arms, rng):
    return [flaky(arm, rng) for arm in arms]


class Scripted:
    """Fails in the given way at the first `n_failures` pulls of arm 1."""

    def __init__(self, failure, n_failures):
        self.failure, self.n_failures, self.calls = failure, n_failures, Counter()

    def __call__(self, arms):
        if np.ndim(arms):
            return [self(arm) for arm in arms]
        self.calls[int(arms)] += 1
        if arms != 1 or self.calls[1] > self.n_failures:
            return 10.0 + arms
        if isinstance(self.failure, type):
            raise self.failure("the pump is stuck")
        return self.failure


failures = pytest.mark.parametrize("failure", [RuntimeError, np.nan, None, -np.inf])
either_way = pytest.mark.parametrize("vectorized", [True, False])


@failures
@either_way
def test_a_failure_raises_by_default(failure, vectorized):
    func = Scripted(failure, 1)
    expected = RuntimeError if failure is RuntimeError else OracleError
    with pytest.raises(expected, match=r"stuck|for arm 1"):
        Oracle(func, 3, vectorized=vectorized)([0, 1, 2])
    assert func.calls[1] == 1


@failures
@either_way
def test_retries_are_bounded(failure, vectorized):
    options = {"vectorized": vectorized, "on_failure": "retry", "max_retries": 2}
    options["retry_wait"] = 0
    assert_array_equal(
        Oracle(Scripted(failure, 2), 3, **options)([0, 1, 2]), [10, 11, 12]
    )
    func = Scripted(failure, 3)
    with pytest.raises((RuntimeError, OracleError), match="All 3 attempts"):
        Oracle(func, 3, **options)([0, 1, 2])
    assert func.calls[1] == 3


@failures
@either_way
def test_a_reward_counts_in_place_of_each_failure(failure, vectorized):
    oracle = Oracle(Scripted(failure, np.inf), 3, vectorized=vectorized, on_failure=-1)
    assert_array_equal(oracle([0, 1, 2, 1]), [10, -1, 12, -1])


@failures
@either_way
def test_arrivals_say_which_pulls_failed_and_why(failure, vectorized):
    oracle = Oracle(Scripted(failure, np.inf), 3, vectorized=vectorized, on_failure=10)
    arrival = Arrival.merged(list(oracle._stream(np.array([0, 1, 2, 1]))))
    arrival = pickle.loads(pickle.dumps(arrival))
    assert sorted(arrival.positions[arrival.failed]) == [1, 3]
    expected = "RuntimeError: the pump" if failure is RuntimeError else "for arm 1"
    assert expected in str(arrival.first_failure)


def test_a_masked_reward_is_a_failure():
    oracle = Oracle(lambda arms: np.ma.masked_equal(arms, 1), 3, on_failure=-1)
    assert_array_equal(oracle([0, 1, 2]), [0, -1, 2])


@pytest.mark.parametrize("seed", range(5))
def test_a_flaky_arm_does_not_win(seed):
    oracle = Oracle(
        flaky, 3, vectorized=False, pass_rng=True, on_failure=0.0, random_state=seed
    )
    found = ActionElimination(epsilon=0.2, reward_range=(0, 1)).fit(ARMS, oracle)
    assert (found.best_arm_, found.guarantee_.kind) == (1, "certified")
    assert "in place of failures" in str(found.guarantee_)


def test_small_vectorised_calls_do_not_hide_failures():
    # Were each call that raises redrawn, arm 0 would seem to pay 1 - 0.7² = 0.51.
    oracle = Oracle(all_or_nothing, 3, pass_rng=True, on_failure=0.0, random_state=0)
    assert np.mean([oracle([0]) for _ in range(1000)]) == pytest.approx(0.3, abs=0.05)


def test_retrying_flatters_a_flaky_arm_so_the_guarantee_says_what_it_assumes():
    oracle = Oracle(
        flaky,
        3,
        vectorized=False,
        pass_rng=True,
        on_failure="retry",
        max_retries=100,
        retry_wait=0,
        random_state=0,
    )
    found = ActionElimination(epsilon=0.2, reward_range=(0, 1)).fit(ARMS, oracle)
    assert "retrying a pull was unrelated to its reward" in str(found.guarantee_)


def test_a_substitute_must_respect_the_range():
    func = Scripted(np.nan, np.inf)
    with pytest.raises(ValueError, match="on_failure=-1 is outside reward_range"):
        ActionElimination(reward_range=(0, 20)).fit(
            ARMS, Oracle(func, 3, on_failure=-1)
        )
    assert not func.calls


def test_a_substitute_that_breaks_the_stated_noise_withdraws_the_guarantee():
    oracle = Oracle(
        flaky, 3, vectorized=False, pass_rng=True, on_failure=-9.0, random_state=0
    )
    with pytest.warns(UserWarning, match="withdrawn"):
        found = ActionElimination(epsilon=0.2, noise=0.5).fit(ARMS, oracle)
    assert found.guarantee_.kind == "none"


@pytest.mark.parametrize("on_failure", ["raise", "retry", 0.0])
@pytest.mark.parametrize(
    ("func", "vectorized", "message"),
    [
        (lambda arms: 1.0, True, "vectorized=False"),
        (lambda arms: np.ones((len(arms), 1)), True, r"shape \(2, 1\)"),
        (lambda arm: [1.0, 2.0], False, "one number"),
        (lambda arm: "high", False, "must return numbers"),
    ],
)
def test_no_policy_hides_a_faulty_function(func, vectorized, message, on_failure):
    with pytest.raises(OracleError, match=message):
        Oracle(func, 3, vectorized=vectorized, on_failure=on_failure)([0, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on_failure": "ignore"}, "on_failure"),
        ({"on_failure": np.nan}, "on_failure"),
        ({"on_failure": False}, "on_failure"),
        ({"n_jobs": 2}, "vectorized=False"),
        ({"n_jobs": 0, "vectorized": False}, "n_jobs"),
        ({"max_retries": 0}, "max_retries"),
        ({"retry_wait": -1}, "retry_wait"),
        ({"n_cases": 0}, "n_cases"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Oracle(np.sqrt, 3, **options)


@given(st.lists(st.integers(0, 2), min_size=1, max_size=20), st.integers(0, 20))
def test_single_pulls_do_not_depend_on_how_they_are_batched(arms, cut):
    whole, parts = (
        Oracle(noisy, 3, vectorized=False, pass_rng=True, random_state=0)
        for _ in range(2)
    )
    rewards = whole(arms)
    assert_array_equal(rewards, [*parts(arms[:cut]), *parts(arms[cut:])])
    assert len(set(rewards)) == len(arms)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "n_jobs"), [("threading", 5), ("loky", 2), ("multiprocessing", 2)]
)
@pytest.mark.parametrize("on_failure", ["retry", 0.0])
def test_any_number_of_workers_gives_the_same_rewards(backend, n_jobs, on_failure):
    def func(arm, rng):
        return np.nan if rng.random() < 0.2 else arm + rng.normal()

    def rewards(n_jobs):
        oracle = Oracle(
            func,
            3,
            vectorized=False,
            pass_rng=True,
            n_jobs=n_jobs,
            on_failure=on_failure,
            max_retries=20,
            retry_wait=0,
            random_state=0,
        )
        return [oracle(np.arange(30) % 3) for _ in range(2)]

    with joblib.parallel_config(backend=backend):
        assert_array_equal(rewards(n_jobs), rewards(1))


def test_pulls_really_run_side_by_side():
    all_four = threading.Barrier(4, timeout=60)
    oracle = Oracle(lambda arm: all_four.wait(), 4, vectorized=False, n_jobs=4)
    with joblib.parallel_config(backend="threading"):
        assert sorted(oracle(np.arange(4))) == [0, 1, 2, 3]


def test_a_failure_keeps_the_pulls_under_way_and_starts_few_more():
    finished, failed = [], threading.Event()

    def func(arm):
        if arm == 1:
            failed.set()
            raise RuntimeError("the pump is stuck")
        failed.wait(60)
        threading.Event().wait(0.01)
        finished.append(arm)
        return arm

    found = ActionElimination(noise=0).start(np.eye(500))
    with (
        joblib.parallel_config(backend="threading"),
        pytest.raises(RuntimeError, match="pulling arm 1"),
    ):
        found.run(Oracle(func, 500, vectorized=False, n_jobs=3))
    assert 0 in finished
    assert np.flatnonzero(found.pulls_).tolist() == sorted(finished)
    assert len(finished) < 100


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_an_error_in_a_worker_arrives_with_its_type_and_traceback(backend):
    def divide(arm):
        return 1 / arm

    with (
        joblib.parallel_config(backend=backend),
        pytest.raises(ZeroDivisionError, match=r"(?s)arm 0.*in divide"),
    ):
        Oracle(divide, 3, vectorized=False, n_jobs=2)([1, 0])


@pytest.mark.slow
def test_an_error_that_cannot_be_pickled_does_not_break_the_pool():
    class Jammed(Exception):
        def __init__(self, well, reason):
            super().__init__(f"{well} {reason}")

    def func(arm):
        if arm == 0:
            raise Jammed("A1", "is dry")
        return arm

    found = ActionElimination(noise=0).start(ARMS)
    with pytest.raises(OracleError, match="Jammed: A1 is dry"):
        found.run(Oracle(func, 3, vectorized=False, n_jobs=2))
    assert found.pending().tolist() == [0]


@pytest.mark.slow
def test_a_run_goes_on_after_a_worker_dies():
    def fatal(arm):
        return os._exit(1) if arm == 2 else arm

    found = ActionElimination(noise=0).start(ARMS)
    with pytest.raises(RuntimeError, match="terminated"):
        found.run(Oracle(fatal, 3, vectorized=False, n_jobs=2))
    assert 2 in found.pending()
    assert found.run(Oracle(float, 3, vectorized=False)).best_arm_ == 2
    assert found.n_pulls_ == 3
    assert "retrying" in str(found.guarantee_)


def test_a_function_of_one_arm_is_told_how_to_say_so():
    with pytest.raises(ValueError, match="truth value") as raised:
        ActionElimination().fit(ARMS, lambda arm: 1 if arm == 2 else 0)
    assert "vectorized=False" in raised.value.__notes__[0]
