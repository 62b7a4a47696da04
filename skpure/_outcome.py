"""What else a pull measures, and the numbers that are known of each arm."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from skpure._typing import FloatArray


@dataclass(frozen=True)
class Outcome:
    """Something that each pull measures besides its reward, such as an impurity.

    With a limit, the answer must meet it. Without one, the outcome is only estimated,
    unless ``cost``, ``prefer`` or ``trade_off`` names it. Read more in
    :doc:`/decisions`.

    Parameters
    ----------
    epsilon : float
        A difference in this outcome that is too small to matter.
    at_least, at_most : float or None, default=None
        Limits on an arm's mean.
    greater_is_better : bool or None, default=None
        Its direction, which ``prefer`` and ``trade_off`` need. None takes it from a
        single limit, or from the outcome being the ``cost``.
    noise : float or None, default=None
        As an identifier's ``noise``, for this outcome.
    reward_range : (float, float) or None, default=None
        Bounds on a single reading of it.
    relative : bool, default=False
        Whether `epsilon` is a share of the limit, or of the mean it is compared with.

    Examples
    --------
    >>> Outcome(0.1, at_most=0.5)
    Outcome(epsilon=0.1, at_most=0.5)
    """

    epsilon: float
    _: KW_ONLY
    at_least: float | None = None
    at_most: float | None = None
    greater_is_better: bool | None = None
    noise: float | None = None
    reward_range: tuple[float, float] | None = None
    relative: bool = False

    def __post_init__(self) -> None:
        for name in ("epsilon", "at_least", "at_most", "noise"):
            if (value := getattr(self, name)) is not None or name == "epsilon":
                object.__setattr__(self, name, _finite(value, name))
        if self.epsilon <= 0 or (self.noise or 0) < 0:
            raise ValueError(
                f"epsilon must be positive, and noise not negative: {self}"
            )
        if self.greater_is_better not in (True, False, None):
            raise TypeError(f"greater_is_better must be True, False or None: {self}")
        if self.relative and (self.epsilon >= 1 or 0 in (self.at_least, self.at_most)):
            raise ValueError(
                f"A relative epsilon is below 1, and its limit is not 0: {self}"
            )
        if self.reward_range is not None:
            ends = tuple(map(float, self.reward_range))
            if len(ends) != 2 or not ends[0] < ends[1]:
                raise ValueError(f"reward_range must be (low, high): {self}")
            object.__setattr__(self, "reward_range", ends)
        low, high = self.reward_range or (-math.inf, math.inf)
        least = low if self.at_least is None else max(low, self.at_least)
        most = high if self.at_most is None else min(high, self.at_most)
        if least > most:
            raise ValueError(
                f"The limits contradict each other or the range, so nothing can meet "
                f"them: {self}"
            )
        if self.at_least is not None:
            low = max(low, least + tolerance(self, least))
        if self.at_most is not None:
            high = min(high, most - tolerance(self, most))
        if low > high:  # then no arm would count against any answer
            raise ValueError(
                "No arm could meet the limits with epsilon to spare, so the rewards "
                f"would not be compared. Lower the outcome's epsilon: {self}"
            )

    def __repr__(self) -> str:
        given = {k: v for k, v in vars(self).items() if v is not None}
        if not self.relative:
            del given["relative"]
        return f"Outcome({', '.join(f'{k}={v!r}' for k, v in given.items())})"


def direction_of(outcome: Outcome, *, is_cost: bool) -> bool | None:
    """Whether more is better: as stated, or as one limit or being the cost shows."""
    if outcome.greater_is_better is not None:
        return outcome.greater_is_better
    if (outcome.at_least is None) != (outcome.at_most is None):
        return outcome.at_most is None
    return False if is_cost else None


def sign_of(outcome: Outcome) -> int:
    """What an outcome is multiplied by, so that larger is better."""
    return -1 if outcome.greater_is_better is False else 1


def tolerance(outcome: Outcome, value: Any) -> Any:
    """How far from this value a mean may be, and not matter."""
    return outcome.epsilon * (abs(value) if outcome.relative else 1)


class Limit(NamedTuple):
    """An outcome's signed mean must be above `bound`, or below if `side` is -1."""

    name: str
    bound: float
    side: int
    epsilon: float


def limits_of(outcomes: dict[str, Outcome]) -> list[Limit]:
    """All the limits, on signed means."""
    return [
        Limit(name, sign_of(each) * bound, sign_of(each) * side, tolerance(each, bound))
        for name, each in outcomes.items()
        for side, bound in ((1, each.at_least), (-1, each.at_most))
        if bound is not None
    ]


@dataclass(frozen=True)
class PerArm:
    """A number for each arm, such as its price. Unlike an array, it can be compared."""

    data: bytes

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        """Keep a copy of some numbers."""
        return cls(np.asarray(values, dtype=np.float64).tobytes())

    @property
    def values(self) -> FloatArray:
        """The numbers, for reading only."""
        return np.frombuffer(self.data)


def _finite(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"An outcome's {name} must be a number; got {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"An outcome's {name} must be finite; got {value}.")
    return float(value)
