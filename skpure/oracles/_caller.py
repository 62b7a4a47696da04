"""One call of a user's function, and what becomes of it when it fails."""

import asyncio
import inspect
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from skpure._typing import FloatArray
from skpure._validation import is_reward
from skpure.exceptions import OracleError
from skpure.oracles._arrival import Arrival, Failure
from skpure.oracles._base import draw_rng

# Seconds at which the wait stops doubling. Rate limits mostly lift within a minute,
# and longer waits would leave workers idle after they have.
LONGEST_WAIT = 30.0

Outcome = Arrival | Failure


class MalformedResult(OracleError):
    """A fault in the function itself, which no retry or substitute may hide."""


class Pull(NamedTuple):
    """One entry of a batch."""

    position: int
    cell: tuple[int, ...]  # the arm, and its case if there are cases
    draw: int  # how many pulls the oracle was asked for before it
    n_failed: int = 0  # attempts already made, as part of a vectorised call


@dataclass(frozen=True)
class Caller:
    """Calls the function under its failure policy. Small, as workers get copies."""

    func: Callable[..., Any]
    vectorized: bool
    entropy: int | None
    n_retries: int
    retry_wait: float
    substitute: float | None

    def pull(self, pull: Pull, stopped: Event | None = None) -> Outcome:
        """Attempt a pull until it is settled, or its batch is `stopped`."""
        sleep = stopped.wait if stopped else time.sleep
        for attempt, arguments in self._attempts(pull):
            try:
                result = self.func(*arguments)
            except BaseException as error:
                result = Failure(error)
            outcome = self._outcome(pull, attempt, result)
            if not self._is_retried(outcome, attempt) or sleep(self.backoff(attempt)):
                break
        return outcome

    async def pull_async(self, pull: Pull) -> Outcome:
        """Do as `pull` does, for a function that must be awaited."""
        for attempt, arguments in self._attempts(pull):
            try:
                result = await self.func(*arguments)
            except Exception as error:
                result = Failure(error)
            outcome = self._outcome(pull, attempt, result)
            if not self._is_retried(outcome, attempt):
                break
            await asyncio.sleep(self.backoff(attempt))
        return outcome

    def backoff(self, attempt: int) -> float:
        """Seconds to wait after this attempt has failed, counting from 0."""
        doubled = self.retry_wait * 2.0 ** min(attempt, 64)
        # Unseeded, so that pulls that failed together do not come back together.
        jitter = np.random.default_rng().uniform(0.5, 1)
        return jitter * min(doubled, max(LONGEST_WAIT, self.retry_wait))

    def rng(self, draw: int) -> list[np.random.Generator]:
        """The generator of the oracle's `draw`-th reward, if `func` takes one."""
        return [] if self.entropy is None else [draw_rng(self.entropy, draw)]

    def rewards(self, result: Any, n_pulls: int) -> FloatArray:
        """Read what `func` returned. A reward is not finite if its pull failed."""
        if inspect.iscoroutine(result):
            result.close()
            raise MalformedResult(
                "The oracle returned a coroutine. Give Oracle an `async def` that "
                "awaits it, not a lambda or a plain function."
            )
        try:
            if np.ma.isMaskedArray(result):  # what lies under a mask is no reward
                result = np.ma.filled(result.astype(float), np.nan)
            rewards = np.asarray(result, dtype=float)
        except (TypeError, ValueError) as error:
            raise MalformedResult(f"The oracle must return numbers: {error}") from None
        if self.vectorized and rewards.shape != (n_pulls,):
            raise MalformedResult(
                f"The oracle returned shape {rewards.shape} for {n_pulls} pull(s), "
                f"but shape {(n_pulls,)} is needed: one reward for each. A "
                "function of a single arm needs Oracle(..., vectorized=False)."
            )
        if rewards.size != n_pulls:
            raise MalformedResult(
                f"The oracle returned shape {rewards.shape} for one pull, but with "
                "vectorized=False it must return one number."
            )
        return rewards.reshape(n_pulls)

    def _attempts(self, pull: Pull) -> Iterator[tuple[int, list[Any]]]:
        """Yield the number of each attempt allowed, at least one, and its arguments."""
        parents = self.rng(pull.draw)
        for attempt in range(pull.n_failed, max(self.n_retries, pull.n_failed) + 1):
            cell = [np.array([i]) if self.vectorized else i for i in pull.cell]
            yield attempt, [*cell, *(rng.spawn(1)[0] for rng in parents)]

    def _outcome(self, pull: Pull, attempt: int, result: Any) -> Outcome:
        positions, retried = np.array([pull.position]), attempt > 0
        if isinstance(result, Failure):
            failure = result
            failure.error.add_note(f"Raised while pulling {_name(pull.cell)}.")
        else:
            try:
                reward = self.rewards(result, 1)
            except MalformedResult as malformed:
                return Failure(malformed)
            if is_reward(reward[0]):
                return Arrival.of(positions, reward, retried=retried)
            failure = not_finite(pull.cell, reward[0])
        if self.substitute is not None and _is_ordinary(failure):
            reward = np.array([self.substitute])
            return Arrival.of(positions, reward, failure, retried=retried)
        if 0 < self.n_retries <= attempt:
            failure.error.add_note(f"All {attempt + 1} attempts at this pull failed.")
        return failure

    def _is_retried(self, outcome: Outcome, attempt: int) -> bool:
        has_failed = isinstance(outcome, Failure) and _is_ordinary(outcome)
        return has_failed and attempt < self.n_retries


def not_finite(cell: Sequence[int], value: float) -> Failure:
    """The failure of a pull that gave NaN, or too large a number."""
    return Failure(
        OracleError(
            f"The oracle returned {'NaN' if math.isnan(value) else value} for "
            f"{_name(cell)}. Valid rewards are kept, and run(oracle) goes on from "
            "them. If pulls can fail, set Oracle(..., on_failure=...)."
        )
    )


def _is_ordinary(failure: Failure) -> bool:
    """Tell a failed pull from an interrupt, or from a fault in the function."""
    error = failure.error
    return isinstance(error, Exception) and not isinstance(error, MalformedResult)


def _name(cell: Sequence[int]) -> str:
    return "arm " + " on case ".join(map(str, cell))
