"""What comes back from pulls: rewards as they arrive, and failures."""

import pickle
import traceback
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from joblib import wrap_non_picklable_objects

from skpure._typing import BoolArray, FloatArray, IntArray
from skpure.exceptions import OracleError


@dataclass(frozen=True)
class Failure:
    """An error as a value, since raising it would lose other workers' rewards."""

    error: BaseException

    def __str__(self) -> str:
        return f"{type(self.error).__name__}: {self.error}"

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave a worker with the traceback, and in a form that is sure to arrive."""
        error = self.error
        report = "".join(traceback.format_exception(error))
        try:
            wrapped = wrap_non_picklable_objects(error, keep_wrapper=False)
            portable = pickle.loads(pickle.dumps(wrapped))
        except Exception:
            portable = OracleError(f"A pull raised {self}")
        if error.__traceback__:
            portable.add_note(f"In the worker:\n{report}")
        # A class that is local to a function travels only in this wrapper.
        return Failure, (wrap_non_picklable_objects(portable, keep_wrapper=False),)


@dataclass(frozen=True)
class Arrival:
    """Finite rewards for some positions of a batch, and how they were obtained."""

    positions: IntArray
    rewards: FloatArray
    # For each position, whether the pull failed and its reward is a substitute.
    failed: BoolArray
    # Why the first of those failed.
    first_failure: Failure | None = None
    retried: bool = False
    # What else was returned by name, with NaN where a pull gave no number for it.
    outcomes: dict[str, FloatArray] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        positions: IntArray,
        rewards: FloatArray,
        failure: Failure | None = None,
        *,
        retried: bool = False,
        outcomes: dict[str, FloatArray] | None = None,
    ) -> Self:
        """Rewards that were all measured or, given a `failure`, all substituted."""
        failed = np.full(len(positions), failure is not None)
        return cls(positions, rewards, failed, failure, retried, outcomes or {})

    @classmethod
    def merged(cls, arrivals: Sequence[Self]) -> Self:
        """Join one or more arrivals of the same batch."""
        return cls(
            np.concatenate([arrival.positions for arrival in arrivals]),
            np.concatenate([arrival.rewards for arrival in arrivals]),
            np.concatenate([arrival.failed for arrival in arrivals]),
            next((a.first_failure for a in arrivals if a.first_failure), None),
            any(arrival.retried for arrival in arrivals),
            {
                name: np.concatenate([arrival.outcome(name) for arrival in arrivals])
                for name in {name for arrival in arrivals for name in arrival.outcomes}
            },
        )

    def outcome(self, name: str) -> FloatArray:
        """The readings of one outcome, which may all be missing."""
        return self.outcomes.get(name, np.full(len(self.rewards), np.nan))

    @property
    def substituted(self) -> bool:
        """Whether any of the rewards stands in for a failure."""
        return self.first_failure is not None


Arrivals = Generator[Arrival, None, None]
