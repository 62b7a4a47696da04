"""The plain records that a method and the base pass to each other.

Their fields hold only arrays and JSON values, and their names are part of the
campaign file format. Rewards and means are signed so that larger is better.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from skpure._typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Setting:
    """What was fixed at ``start``."""

    n_arms: int
    epsilon: float
    delta: float
    sign: int
    entropy: int
    noise: float | None  # None: to be estimated
    noise_is_from_range: bool
    low: float | None
    high: float | None

    @property
    def width(self) -> float | None:
        """The width of the range of rewards, if one is known."""
        return None if self.low is None or self.high is None else self.high - self.low

    @property
    def reward_range(self) -> tuple[float, float] | None:
        """The range of rewards in the user's own sign."""
        if self.low is None or self.high is None:
            return None
        return (self.low, self.high) if self.sign > 0 else (-self.high, -self.low)


@dataclass(frozen=True)
class Plan:
    """One round, frozen before its first ask: `counts` pulls of increasing `arms`.

    `data` holds whatever else closing the round needs, such as bets.
    """

    arms: IntArray
    counts: IntArray
    data: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_counts(cls, counts: IntArray, **data: Any) -> Self:
        """Build a plan from one count for every arm, most of which may be zero."""
        arms = np.flatnonzero(counts)
        return cls(arms, counts[arms], data)


@dataclass(kw_only=True)
class State:
    """What every method has concluded so far. Methods add fields of their own."""

    best_arm: int
    means: FloatArray
    in_play: BoolArray
    finished: bool = False
    violation: str | None = None  # the assumption that a test of the method refuted


class Claim(NamedTuple):
    """A method's bound on the regret of its recommendation.

    `assumptions` are clauses that follow "assumes that". Each of the `doubts` is a
    sentence on why this is no certificate; with none, it is one.
    """

    epsilon: float
    assumptions: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
