"""One call of a user's function, and what becomes of it when it fails."""

import math
import pickle
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import wrap_non_picklable_objects

from skpure._typing import FloatArray, IntArray
from skpure.exceptions import OracleError
from skpure.oracles._base import Arrival, draw_rng


class MalformedResult(OracleError):
    """A fault in the function itself, which no retry or substitute may hide."""


@dataclass(frozen=True)
class Failure:
    """An error as a value, since raising it would lose other workers' rewards."""

    error: BaseException

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave a worker with the traceback, and in a form that is sure to arrive."""
        error = self.error
        report = "".join(traceback.format_exception(error))
        try:
            wrapped = wrap_non_picklable_objects(error, keep_wrapper=False)
            portable = pickle.loads(pickle.dumps(wrapped))
        except Exception:
            portable = OracleError(f"A pull raised {type(error).__name__}: {error}")
        if error.__traceback__:
            portable.add_note(f"In the worker:\n{report}")
        return Failure, (portable,)


@dataclass(frozen=True)
class Caller:
    """Calls the function under its failure policy. Small, as workers get copies."""

    func: Callable[..., Any]
    vectorized: bool
    entropy: int | None
    n_retries: int
    substitute: float | None

    def pull_one(
        self, position: int, arm: int, draw: int, n_failed: int = 0
    ) -> Arrival | Failure:
        """Make at least one attempt at a pull, after `n_failed` made elsewhere."""
        positions, rng = np.array([position]), self.rng(draw)
        for attempt in range(n_failed, max(self.n_retries, n_failed) + 1):
            try:
                own_rng = None if rng is None else rng.spawn(1)[0]
                reward = self.call(np.array([arm]), own_rng)
                if np.isfinite(reward[0]):
                    return Arrival(positions, reward, retried=attempt > 0)
                error: Exception = not_finite(arm, reward[0])
            except MalformedResult as malformed:
                return Failure(malformed)
            except Exception as raised:
                raised.add_note(f"Raised while pulling arm {arm}.")
                error = raised
        if self.substitute is not None:
            return Arrival(positions, np.array([self.substitute]), n_failed > 0, True)
        if self.n_retries:
            error.add_note(f"All {self.n_retries + 1} attempts at this pull failed.")
        return Failure(error)

    def rng(self, draw: int) -> np.random.Generator | None:
        """The generator of the oracle's `draw`-th reward, if `func` takes one."""
        return None if self.entropy is None else draw_rng(self.entropy, draw)

    def call(self, ids: IntArray, rng: np.random.Generator | None) -> FloatArray:
        """One number for each of `ids`, which is not finite if the pull failed."""
        arms = ids.copy() if self.vectorized else int(ids[0])
        result = self.func(arms) if rng is None else self.func(arms, rng)
        try:
            if np.ma.isMaskedArray(result):  # what lies under a mask is no reward
                result = np.ma.filled(result.astype(float), np.nan)
            rewards = np.asarray(result, dtype=float)
        except (TypeError, ValueError) as error:
            raise MalformedResult(f"The oracle must return numbers: {error}") from None
        if self.vectorized and rewards.shape != ids.shape:
            raise MalformedResult(
                f"The oracle returned shape {rewards.shape} for {len(ids)} pull(s), "
                f"but shape {ids.shape} is needed: one reward for each. A "
                "function of a single arm needs Oracle(..., vectorized=False)."
            )
        if rewards.size != len(ids):
            raise MalformedResult(
                f"The oracle returned shape {rewards.shape} for arm {arms}, but with "
                "vectorized=False it must return one number."
            )
        return rewards.reshape(len(ids))


def not_finite(arm: int, value: float) -> OracleError:
    """The error for a pull that gave NaN or an infinity."""
    return OracleError(
        f"The oracle returned {'NaN' if math.isnan(value) else value} for arm {arm}. "
        "Valid rewards are kept, and run(oracle) goes on from them. If pulls can "
        "fail, set Oracle(..., on_failure=...)."
    )
