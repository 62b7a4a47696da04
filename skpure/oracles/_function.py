"""An oracle around a user's function, with its failures and parallel pulls."""

import math
from collections.abc import Callable
from contextlib import closing
from itertools import takewhile
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from skpure._typing import IntArray, Seed
from skpure._validation import check_count
from skpure.oracles._base import Arrival, Arrivals, BaseOracle
from skpure.oracles._caller import Caller, Failure, MalformedResult, not_finite

_LOCAL_BACKENDS = ("LokyBackend", "SequentialBackend", "ThreadingBackend")
_TAKES_AN_ARRAY = (
    "The function was given an array of row indices. If it takes a single one, pass "
    "Oracle(func, n_arms, vectorized=False)."
)


class Oracle(BaseOracle):
    """A pull calls your function.

    Parameters
    ----------
    func : callable
        ``func(arms)`` takes an integer array of row indices and returns one reward
        for each entry.
    n_arms : int
        The number of rows of ``X``.
    vectorized : bool, default=True
        If False, `func` takes one index and returns one reward. Prefer this for
        costly pulls: each reward is then kept as soon as it arrives.
    pass_rng : bool, default=False
        Call ``func(arms, rng)`` with a :class:`numpy.random.Generator`. Rewards
        drawn from it are the same for any `n_jobs`.
    n_jobs : int or None, default=None
        Pulls to run at once through joblib, on whichever backend is active. Needs
        ``vectorized=False``.
    on_failure : "raise", "retry" or float, default="raise"
        What to do when `func` raises, or gives NaN, None or an infinity: raise,
        try again up to `max_retries` times and then raise, or count this reward in
        its place. A vectorised function should give NaN for a failed pull. If it
        raises and this is not ``"raise"``, its pulls are repeated one by one, and
        with a reward here, so are all later pulls. See :ref:`failed_pulls`.
    max_retries : int, default=3
        Further attempts at one pull under ``on_failure="retry"``.
    searchable : bool, default=False
        Let ``GridSearchCV`` and its kin use this oracle. They pay for a whole run
        for every setting and trial.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the generators of `pass_rng`.

    Examples
    --------
    >>> oracle = Oracle(lambda arm: 1 / arm, 3, vectorized=False, on_failure=0.0)
    >>> oracle([2, 1, 0])
    array([0.5, 1. , 0. ])
    """

    def __init__(
        self,
        func: Callable[..., Any],
        n_arms: int,
        *,
        vectorized: bool = True,
        pass_rng: bool = False,
        n_jobs: int | None = None,
        on_failure: Literal["raise", "retry"] | float = "raise",
        max_retries: int = 3,
        searchable: bool = False,
        random_state: Seed = None,
    ) -> None:
        if not callable(func):
            raise TypeError(f"func must be callable; got {type(func).__name__}.")
        is_reward = isinstance(on_failure, Real) and math.isfinite(on_failure)
        if isinstance(on_failure, bool) or not (
            is_reward or on_failure in ("raise", "retry")
        ):
            raise ValueError(
                'on_failure must be "raise", "retry" or a finite reward; '
                f"got {on_failure!r}."
            )
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(
                f"n_jobs must be None or a nonzero integer; got {n_jobs!r}."
            )
        if vectorized and n_jobs not in (None, 1):
            raise ValueError(
                f"n_jobs={n_jobs} runs single pulls side by side, so it needs "
                "vectorized=False and a func that takes one arm."
            )
        super().__init__(check_count(n_arms, "n_arms"), random_state)
        self.func = func
        self.vectorized = vectorized
        self.pass_rng = pass_rng
        self.n_jobs = n_jobs
        self.on_failure = on_failure
        self.max_retries = check_count(max_retries, "max_retries")
        self.searchable = searchable
        self._calls_singly = False

    def __getitem__(self, key: Any) -> Self:
        if not self.searchable:
            raise ValueError(
                "This Oracle cannot be split for a search or cross-validation, which "
                "pays for a whole run for every setting and trial: often millions of "
                "pulls. Search on a simulator instead. If pulls are cheap, pass "
                "Oracle(..., searchable=True) and score with "
                "skpure.model_selection.fresh_pulls_scorer."
            )
        return super().__getitem__(key)

    @property
    def _substitute(self) -> float | None:
        return None if isinstance(self.on_failure, str) else float(self.on_failure)

    def _pull(self, ids: IntArray, first_draw: int) -> Arrivals:
        caller = Caller(
            self.func,
            self.vectorized,
            self._entropy if self.pass_rng else None,
            self.max_retries if self.on_failure == "retry" else 0,
            self._substitute,
        )
        if not self.vectorized:
            return _pull_in_parallel(caller, ids, first_draw, self.n_jobs)
        return self._pull_together(caller, ids, first_draw)

    def _pull_together(
        self, caller: Caller, ids: IntArray, first_draw: int
    ) -> Arrivals:
        singly, n_failed = np.arange(len(ids)), 0
        if not self._calls_singly:
            try:
                rewards = caller.call(ids, caller.rng(first_draw))
            except MalformedResult:
                raise
            except Exception as error:
                if self.on_failure == "raise":
                    if first_draw == 0 and isinstance(error, TypeError | ValueError):
                        error.add_note(_TAKES_AN_ARRAY)
                    raise
                # Redrawing every call that raises would hide a flaky arm's failures.
                self._calls_singly = caller.substitute is not None
            else:
                valid = np.isfinite(rewards)
                yield Arrival(np.flatnonzero(valid), rewards[valid])
                singly = np.flatnonzero(~valid)
                if singly.size and not caller.n_retries:
                    if caller.substitute is None:
                        raise not_finite(ids[singly[0]], rewards[singly[0]])
                    substitutes = np.full(len(singly), caller.substitute)
                    yield Arrival(singly, substitutes, substituted=True)
                    return
            n_failed = 1
        for position in singly.tolist():
            draw = first_draw + position
            outcome = caller.pull_one(position, ids[position], draw, n_failed)
            if isinstance(outcome, Failure):
                raise outcome.error
            yield outcome


def _pull_in_parallel(
    caller: Caller, ids: IntArray, first_draw: int, n_jobs: int | None
) -> Arrivals:
    """After a failure nothing new starts, but pulls under way are kept."""
    failures: list[Failure] = []
    tasks = (
        delayed(caller.pull_one)(position, arm, first_draw + position)
        for position, arm in enumerate(ids.tolist())
    )
    # A cluster runs a dead worker's pulls again, and does not say which they were.
    may_rerun = type(get_active_backend()[0]).__name__ not in _LOCAL_BACKENDS
    parallel = Parallel(n_jobs, batch_size=1, return_as="generator_unordered")
    ready: list[Arrival] = []
    try:
        with closing(parallel(takewhile(lambda _: not failures, tasks))) as outcomes:
            for n_received, outcome in enumerate(outcomes, 1):
                if isinstance(outcome, Failure):
                    failures.append(outcome)
                else:
                    ready.append(outcome)
                # What is waiting goes in one piece, or a slow disk would fall behind.
                if ready and n_received >= parallel.n_completed_tasks:
                    arrival, ready = _merged(ready, may_rerun), []
                    yield arrival
    except (Exception, KeyboardInterrupt) as error:  # such as a worker's death
        failures.insert(0, Failure(error))
    if ready:
        yield _merged(ready, may_rerun)
    if failures:
        raise failures[0].error


def _merged(arrivals: list[Arrival], may_rerun: bool) -> Arrival:
    positions, rewards, retried, substituted = zip(*arrivals, strict=True)
    return Arrival(
        np.concatenate(positions),
        np.concatenate(rewards),
        may_rerun or any(retried),
        any(substituted),
    )
