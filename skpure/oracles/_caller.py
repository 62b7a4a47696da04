"""One call of a user's function, and what becomes of it when it fails."""

import asyncio
import inspect
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from threading import Event
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skpure._messages import Message
from skpure._typing import FloatArray
from skpure._validation import is_reward
from skpure.exceptions import OracleError
from skpure.oracles._arrival import Arrival, Failure
from skpure.oracles._base import draw_rng
from skpure.oracles._errors import (
    SetupError,
    explained,
    is_of_another_loop,
    is_setup_error,
    retry_after,
)

# Seconds at which the wait stops doubling. Rate limits mostly lift within a minute,
# and longer waits would leave workers idle after they have.
LONGEST_WAIT = 30.0

PullResult = Arrival | Failure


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

    def pull(self, pull: Pull, stopped: Event | None = None) -> PullResult:
        """Attempt a pull until it is settled, or its batch is `stopped`."""
        sleep = stopped.wait if stopped else time.sleep
        for attempt, arguments in self._attempts(pull):
            try:
                result = self._read(pull, attempt, self.func(*arguments))
            except BaseException as error:
                result = Failure(error)
            if isinstance(result, Arrival):
                return result
            if not self.is_retried(result.error, attempt):
                return self._give_up(pull, attempt, result)
            if sleep(self.backoff(result.error, attempt)):
                break
        return result

    async def pull_async(self, pull: Pull) -> PullResult:
        """Do as `pull` does, for a function that must be awaited."""
        for attempt, arguments in self._attempts(pull):
            try:
                result = self._read(pull, attempt, await self.func(*arguments))
            except Exception as error:
                result = Failure(error)
            if isinstance(result, Arrival):
                return result
            if not self.is_retried(result.error, attempt):
                result = self._give_up(pull, attempt, result)
                break
            await asyncio.sleep(self.backoff(result.error, attempt))
        return result

    def is_retried(self, error: BaseException, attempt: int) -> bool:
        """Whether another attempt follows this one, counting from 0."""
        if is_of_another_loop(error):  # a client drops the connection that failed
            return attempt < max(self.n_retries, 1)
        is_ordinary = isinstance(error, Exception) and not is_setup_error(error)
        return is_ordinary and attempt < self.n_retries

    def backoff(self, error: BaseException, attempt: int) -> float:
        """Seconds to wait after this attempt has failed."""
        doubled = self.retry_wait * 2.0 ** min(attempt, 64)
        # Unseeded, so that pulls that failed together do not come back together.
        jitter = np.random.default_rng().uniform(0.5, 1)
        own = jitter * min(doubled, max(LONGEST_WAIT, self.retry_wait))
        return retry_after(error) + own

    def to_raise(self, error: BaseException) -> BaseException:
        """The error itself, unless the user will wonder why the run has stopped."""
        has_policy = self.n_retries or self.substitute is not None
        if is_of_another_loop(error) or (has_policy and is_setup_error(error)):
            return explained(error)
        return error

    def rng(self, draw: int) -> list[np.random.Generator]:
        """The generator of the oracle's `draw`-th reward, if `func` takes one."""
        return [] if self.entropy is None else [draw_rng(self.entropy, draw)]

    def read(
        self, result: Any, n_pulls: int
    ) -> tuple[FloatArray, dict[str, FloatArray]]:
        """The rewards that `func` returned, and any outcomes beside them."""
        is_named = isinstance(result, Mapping | pd.DataFrame)
        if isinstance(result, pd.Series) and not self.vectorized:
            is_named = "reward" in result.index
        if not is_named:
            return self._rewards(result, n_pulls), {}
        if "reward" not in result:
            raise SetupError(
                f"The oracle returned {list(result)!r:.200}, without 'reward'."
            )
        outcomes = {}
        for name, cells in result.items():
            if (
                name != "reward"
                and np.size(cells := np.array(cells, object)) == n_pulls
            ):
                values = pd.to_numeric(pd.Series(cells.ravel()), errors="coerce")
                numbers = values.astype(float).to_numpy()
                outcomes[str(name)] = np.where(is_reward(numbers), numbers, np.nan)
        return self._rewards(result["reward"], n_pulls), outcomes

    def _rewards(self, result: Any, n_pulls: int) -> FloatArray:
        """A reward is not finite if its pull failed."""
        if inspect.iscoroutine(result):
            result.close()
            raise SetupError(
                "The oracle returned a coroutine. Give Oracle an `async def` that "
                "awaits it, not a lambda or a plain function."
            )
        try:
            if np.ma.isMaskedArray(result):  # what lies under a mask is no reward
                result = np.ma.filled(result.astype(float), np.nan)
            rewards = np.asarray(result, dtype=float)
        except (TypeError, ValueError) as error:
            raise SetupError(f"The oracle must return numbers: {error}") from None
        if self.vectorized and rewards.shape != (n_pulls,):
            raise SetupError(
                f"The oracle returned shape {rewards.shape} for {n_pulls} pull(s), "
                f"but shape {(n_pulls,)} is needed: one reward for each. A "
                "function of a single arm needs Oracle(..., vectorized=False)."
            )
        if rewards.size != n_pulls:
            raise SetupError(
                f"The oracle returned shape {rewards.shape} for one pull, but with "
                "vectorized=False it must return one number."
            )
        return rewards.reshape(n_pulls)

    def _attempts(self, pull: Pull) -> Iterator[tuple[int, list[Any]]]:
        """Yield the number of each attempt, and its arguments."""
        parents = self.rng(pull.draw)
        for attempt in count(pull.n_failed):
            cell = [np.array([i]) if self.vectorized else i for i in pull.cell]
            yield attempt, [*cell, *(rng.spawn(1)[0] for rng in parents)]

    def _read(self, pull: Pull, attempt: int, returned: Any) -> PullResult:
        reward, outcomes = self.read(returned, 1)
        if not is_reward(reward[0]):
            return not_finite(pull.cell, reward[0])
        position = np.array([pull.position])
        return Arrival.of(position, reward, retried=attempt > 0, outcomes=outcomes)

    def _give_up(self, pull: Pull, attempt: int, failure: Failure) -> PullResult:
        error = self.to_raise(failure.error)
        if failure.error.__traceback__:
            error.add_note(f"Raised while pulling {_name(pull.cell)}.")
        if not isinstance(error, Exception) or is_setup_error(error):
            return Failure(error)
        if self.substitute is not None:
            positions, reward = np.array([pull.position]), np.array([self.substitute])
            return Arrival.of(positions, reward, failure, retried=attempt > 0)
        if self.n_retries:
            error.add_note(f"All {attempt + 1} attempts at this pull failed.")
        return failure


def not_finite(cell: Sequence[int], value: float) -> Failure:
    """The failure of a pull that gave NaN, or too large a number."""
    return Failure(
        OracleError(
            Message(
                "The oracle returned {} for {}. Valid <rewards> are kept, and `run()` "
                "goes on from them. If <pulls> can fail, set `on_failure`.",
                "NaN" if math.isnan(value) else value,
                _name(cell),
            )
        )
    )


def _name(cell: Sequence[int]) -> str:
    return "arm " + " on case ".join(map(str, cell))
