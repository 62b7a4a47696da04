"""An oracle around a user's function, with its failures and parallel pulls."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from joblib import Parallel, delayed

from skpure._typing import FloatArray, IntArray, Seed
from skpure._validation import check_count
from skpure.exceptions import OracleError
from skpure.oracles._base import Arrival, Arrivals, BaseOracle, draw_rng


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
        its place. If a vectorised call raises and this is not ``"raise"``, its
        pulls are repeated one by one to find those that fail.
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
        if not is_reward and on_failure not in ("raise", "retry"):
            raise ValueError(
                'on_failure must be "raise", "retry" or a finite reward; '
                f"got {on_failure!r}."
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
        caller = _Caller(
            self.func,
            self.vectorized,
            self._entropy if self.pass_rng else None,
            self.max_retries if self.on_failure == "retry" else 0,
            self._substitute,
        )
        if self.vectorized:
            yield from caller.pull_together(ids, first_draw)
            return
        # After a failure nothing new starts, but pulls under way are kept.
        errors: list[Exception] = []
        tasks = (
            delayed(caller.pull_one)(position, arm, first_draw + position)
            for position, arm in enumerate(ids.tolist())
        )
        parallel = Parallel(self.n_jobs, batch_size=1, return_as="generator_unordered")
        for outcome in parallel(takewhile(lambda _: not errors, tasks)):
            if isinstance(outcome, Exception):
                errors.append(outcome)
            else:
                yield outcome
        if errors:
            raise errors[0]


class _MalformedResult(OracleError):
    """A fault in the function itself, which no retry or substitute may hide."""


@dataclass(frozen=True)
class _Caller:
    """Calls the function under its failure policy. Small, as workers get copies."""

    func: Callable[..., Any]
    vectorized: bool
    entropy: int | None
    n_retries: int
    substitute: float | None

    def pull_together(self, ids: IntArray, first_draw: int) -> Iterator[Arrival]:
        raised = False
        try:
            rewards = self._call(ids, self._rng(first_draw))
        except _MalformedResult:
            raise
        except Exception:
            if not self.n_retries and self.substitute is None:
                raise
            rewards, raised = np.full(len(ids), np.nan), True
        valid = np.isfinite(rewards)
        yield Arrival(np.flatnonzero(valid), rewards[valid])
        failed = np.flatnonzero(~valid)
        if failed.size and not raised and not self.n_retries:
            if self.substitute is None:
                raise _not_finite(ids[failed[0]], rewards[failed[0]])
            yield Arrival(failed, np.full(len(failed), self.substitute), False, True)
            return
        for position in failed.tolist():
            outcome = self.pull_one(position, ids[position], first_draw + position, 1)
            if isinstance(outcome, Exception):
                raise outcome
            yield outcome

    def pull_one(
        self, position: int, arm: int, draw: int, n_failed: int = 0
    ) -> Arrival | Exception:
        """Return the error, since raising would lose other workers' rewards."""
        positions, rng = np.array([position]), self._rng(draw)
        for attempt in range(n_failed, max(self.n_retries, n_failed) + 1):
            try:
                own_rng = None if rng is None else rng.spawn(1)[0]
                reward = self._call(np.array([arm]), own_rng)
                if np.isfinite(reward[0]):
                    return Arrival(positions, reward, retried=attempt > 0)
                error: Exception = _not_finite(arm, reward[0])
            except _MalformedResult as malformed:
                return malformed
            except Exception as raised:
                raised.add_note(f"Raised while pulling arm {arm}.")
                error = raised
        if self.substitute is None:
            return error
        return Arrival(positions, np.array([self.substitute]), n_failed > 0, True)

    def _rng(self, draw: int) -> np.random.Generator | None:
        return None if self.entropy is None else draw_rng(self.entropy, draw)

    def _call(self, ids: IntArray, rng: np.random.Generator | None) -> FloatArray:
        arms = ids.copy() if self.vectorized else int(ids[0])
        result = self.func(arms) if rng is None else self.func(arms, rng)
        try:
            rewards = np.asarray(result, dtype=float)
        except (TypeError, ValueError) as error:
            message = f"The oracle must return numbers: {error}"
            raise _MalformedResult(message) from None
        if rewards.shape != np.shape(arms):
            raise _MalformedResult(
                f"The oracle returned shape {rewards.shape} for {len(ids)} pull(s), "
                f"but shape {np.shape(arms)} is needed: one reward for each. A "
                "function of a single arm needs Oracle(..., vectorized=False)."
            )
        return rewards.reshape(len(ids))


def _not_finite(arm: int, value: float) -> OracleError:
    return OracleError(
        f"The oracle returned {'NaN' if math.isnan(value) else value} for arm {arm}. "
        "Valid rewards are kept, and run(oracle) goes on from them. If pulls can "
        "fail, set Oracle(..., on_failure=...)."
    )
