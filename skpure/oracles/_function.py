"""An oracle around a user's function, with its failures and parallel pulls."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from inspect import iscoroutinefunction
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from joblib import effective_n_jobs

from skpure._messages import Message
from skpure._typing import IntArray, Seed
from skpure._validation import check_count, check_number, is_reward
from skpure.oracles._arrival import Arrival, Arrivals, Failure
from skpure.oracles._base import BaseOracle
from skpure.oracles._caller import Caller, Pull, not_finite
from skpure.oracles._errors import SetupError, is_setup_error, retry_after
from skpure.oracles._loops import run_to_completion
from skpure.oracles._workers import pull_singly

_RETRIES = 3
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
        for each entry; True and False count as 1 and 0. For an identifier with
        ``outcomes``, it returns a mapping of ``"reward"`` and their names. It may be
        an ``async def``: see :ref:`paid_calls`.
    n_arms : int
        The number of rows of ``X``.
    n_cases : int or None, default=None
        The number of cases, such as test examples, that an arm can be tried on.
        The call is then ``func(arms, cases)``, with a case for each entry. For a
        method that chooses no cases, the oracle draws them at random.
    vectorized : bool or None, default=None
        If False, `func` takes one arm, and one case if there are cases, and returns
        one reward. Prefer this for costly pulls: each reward is then kept as soon as
        it arrives. None means True, but False for an ``async def``.
    pass_rng : bool, default=False
        Give `func` a :class:`numpy.random.Generator` as its last argument. A pull's
        draws from it are the same for any `n_jobs`.
    n_jobs : int or None, default=None
        Pulls to run at once: on whichever backend of joblib is active, or on an
        event loop for an ``async def``. Needs ``vectorized=False``.
    on_failure : "raise", "retry" or float, default="raise"
        What to do when `func` raises, or gives NaN, None or an infinity: raise,
        try again up to `max_retries` times and then raise, or count this reward in
        its place. A vectorised function should give NaN for a failed pull. If it
        raises and this is not ``"raise"``, its pulls are repeated one by one, and
        with a reward here, so are all later pulls. An error of the set-up, such as a
        refused key or a missing module, always stops the run. See :ref:`failed_pulls`.
    max_retries : int or None, default=None
        Further attempts at a pull that fails, unless `on_failure` is ``"raise"``.
        None means 3 with ``"retry"``, and 0 with a reward.
    retry_wait : float, default=0.1
        Seconds before a pull's first retry. The wait doubles each time, up to 30
        seconds, and a random part of up to a half is taken off. If the error has an
        HTTP response with ``Retry-After``, that time comes first.
    searchable : bool, default=False
        Let ``GridSearchCV`` and its kin use this oracle. They pay for a whole run
        for every setting and trial.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the generators of `pass_rng`, and the cases that are drawn at random.

    Examples
    --------
    >>> oracle = Oracle(lambda arm: 1 / arm, 3, vectorized=False, on_failure=0.0)
    >>> oracle([2, 1, 0])
    array([0.5, 1. , 0. ])
    >>> oracle = Oracle(lambda arms, cases: arms * cases, 3, n_cases=100)
    >>> oracle([2, 1], cases=[40, 7])
    array([80.,  7.])
    """

    def __init__(
        self,
        func: Callable[..., Any],
        n_arms: int,
        n_cases: int | None = None,
        *,
        vectorized: bool | None = None,
        pass_rng: bool = False,
        n_jobs: int | None = None,
        on_failure: Literal["raise", "retry"] | float = "raise",
        max_retries: int | None = None,
        retry_wait: float = 0.1,
        searchable: bool = False,
        random_state: Seed = None,
    ) -> None:
        if not callable(func):
            raise TypeError(f"func must be callable; got {type(func).__name__}.")
        is_number = isinstance(on_failure, Real) and is_reward(float(on_failure))
        if isinstance(on_failure, bool) or not (
            is_number or on_failure in ("raise", "retry")
        ):
            raise ValueError(
                Message(
                    '`on_failure` must be "raise", "retry" or a finite <reward>; '
                    "got {!r}.",
                    on_failure,
                )
            )
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(
                f"n_jobs must be None or a nonzero integer; got {n_jobs!r}."
            )
        self._is_async = any(map(iscoroutinefunction, (func, type(func).__call__)))
        if self._is_async and n_jobs is not None and n_jobs < 0:
            raise ValueError(
                f"n_jobs={n_jobs} counts processors, which do not limit an async "
                "def. Give the number of calls to keep in flight."
            )
        if vectorized is None:
            vectorized = not self._is_async
        if vectorized and n_jobs not in (None, 1):
            raise ValueError(
                f"n_jobs={n_jobs} runs single pulls side by side, so it needs "
                "vectorized=False and a func that takes one arm."
            )
        super().__init__(check_count(n_arms, "n_arms"), random_state)
        self.func = func
        self.n_cases = None if n_cases is None else check_count(n_cases, "n_cases")
        self.vectorized = vectorized
        self.pass_rng = pass_rng
        self.n_jobs = n_jobs
        self.on_failure = on_failure
        if max_retries is None:
            max_retries = 0 if is_number else _RETRIES
        self.max_retries = check_count(
            max_retries, "max_retries", minimum=0 if is_number else 1
        )
        self.retry_wait = check_number(retry_wait, "retry_wait", allow_zero=True)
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

    @property
    def _n_workers(self) -> int:
        if self.vectorized or self._is_async:
            return int(self.n_jobs or 1)
        return effective_n_jobs(self.n_jobs)

    def _pull(self, cells: list[IntArray], first_draw: int) -> Arrivals:
        is_awaited_here = self._is_async and self.vectorized
        caller = Caller(
            partial(run_to_completion, self.func) if is_awaited_here else self.func,
            self.vectorized,
            self._entropy if self.pass_rng else None,
            0 if self.on_failure == "raise" else self.max_retries,
            self.retry_wait,
            self._substitute,
        )
        if self.vectorized and not self._calls_singly:
            return self._pull_together(caller, cells, first_draw)
        pulls = _single_pulls(cells, np.arange(len(cells[0])), first_draw)
        is_async = self._is_async and not is_awaited_here
        return pull_singly(caller, pulls, self._n_workers, is_async=is_async)

    def _pull_together(
        self, caller: Caller, cells: list[IntArray], first_draw: int
    ) -> Arrivals:
        failed = np.arange(len(cells[0]))
        try:
            result = caller.func(*map(np.copy, cells), *caller.rng(first_draw))
            rewards, outcomes = caller.read(result, len(failed))
        except SetupError:
            raise
        except Exception as error:
            if not caller.is_retried(error, 0) and (
                caller.substitute is None or is_setup_error(error)
            ):
                if first_draw == 0 and isinstance(error, TypeError | ValueError):
                    error.add_note(_TAKES_AN_ARRAY)
                if (explained := caller.to_raise(error)) is not error:
                    raise explained from error
                raise
            # Redrawing every call that raises would hide a flaky arm's failures.
            self._calls_singly = caller.substitute is not None
            failure = Failure(error)
        else:
            valid = is_reward(rewards)
            outcomes = {name: values[valid] for name, values in outcomes.items()}
            yield Arrival.of(np.flatnonzero(valid), rewards[valid], outcomes=outcomes)
            failed = np.flatnonzero(~valid)
            if not failed.size:
                return
            failure = not_finite([c[failed[0]] for c in cells], rewards[failed[0]])
            if not caller.n_retries:
                if caller.substitute is None:
                    raise failure.error
                yield Arrival.of(
                    failed, np.full(len(failed), caller.substitute), failure
                )
                return
        wait = caller.backoff(failure.error, 0)
        time.sleep(wait if caller.n_retries else retry_after(failure.error))
        yield from pull_singly(caller, _single_pulls(cells, failed, first_draw, 1), 1)


def _single_pulls(
    cells: list[IntArray], positions: IntArray, first_draw: int, n_failed: int = 0
) -> Iterator[Pull]:
    for position in positions.tolist():
        cell = tuple(int(indices[position]) for indices in cells)
        yield Pull(position, cell, first_draw + position, n_failed)
