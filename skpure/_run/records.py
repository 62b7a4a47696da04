"""The immutable records that a run and its method pass to each other.

Rewards and means are signed so that larger is better. Records that hold arrays
compare by identity, which is how a campaign sees what it has to save.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from skpure._inference.question import Best, Question
from skpure._inference.tally import Pulls, Sample
from skpure._inference.target import Target
from skpure._messages import Message
from skpure._outcome import Outcome, PerArm, sign_of, tolerance
from skpure._typing import BoolArray, FloatArray, IntArray, Matrix

T = TypeVar("T")


@dataclass(frozen=True)
class Setting:
    """What is asked of a run, and what is stated about its rewards."""

    n_arms: int
    epsilon: float
    delta: float
    sign: int
    entropy: int
    noise: float | None  # None: to be estimated
    noise_is_from_range: bool
    low: float | None
    high: float | None  # one end of the range may be infinite
    target: Target | None = None  # in a run with cases, as it was stated
    question: Question = field(default_factory=Best)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    cost: PerArm | str | None = None  # the price of a pull, or the outcome that is it
    max_cost: float | None = None
    relative: bool = False  # `epsilon` is a share of the best mean

    @property
    def n_cases(self) -> int | None:
        """How many cases there are, if any."""
        return self.target.n_cases if self.target else None

    @property
    def new_cases(self) -> bool:
        """Whether the cases are a sample, and the claim is about others."""
        return bool(self.target and self.target.new_cases)

    @property
    def ends(self) -> tuple[float, float]:
        """The signed range of the rewards. An end that is not known is infinite."""
        low, high = self.low, self.high
        return (-math.inf, math.inf) if low is None or high is None else (low, high)

    @property
    def width(self) -> float | None:
        """The width of the range of rewards, if it is known and finite."""
        width = self.ends[1] - self.ends[0]
        return width if math.isfinite(width) else None

    @property
    def reward_range(self) -> tuple[float, float] | None:
        """The range of rewards in the user's own sign."""
        if self.low is None or self.high is None:
            return None
        return (self.low, self.high) if self.sign > 0 else (-self.high, -self.low)

    @property
    def stated_noise(self) -> float | None:
        """The noise, if it was given and does not merely follow from the range."""
        return None if self.noise_is_from_range else self.noise

    def of_outcome(self, name: str) -> Self:
        """The setting of a run whose reward is one of the outcomes."""
        outcome = self.outcomes[name]
        sign, ends, noise = sign_of(outcome), outcome.reward_range, outcome.noise
        low, high = sorted(sign * end for end in ends) if ends else (None, None)
        if target := self.target:  # as for the reward, a stated noise is a cell's
            if target.noise:
                target = replace(target, noise=noise or math.inf)
            noise = None
        width = ends[1] - ends[0] if ends else math.inf
        if is_from_range := noise is None and math.isfinite(width):
            noise = width / 2
        return replace(
            self,
            target=target,
            relative=False,
            epsilon=tolerance(outcome, outcome.at_most or outcome.at_least or 1),
            sign=sign,
            noise=noise,
            noise_is_from_range=is_from_range,
            low=low,
            high=high,
            question=Best(),
            outcomes={},
            cost=None,
            max_cost=None,
        )

    def rng(self, round_number: int, purpose: int = 0) -> np.random.Generator:
        """Randomness that depends on nothing but the seed and the arguments."""
        key = (0, round_number, purpose)
        seed = np.random.SeedSequence(self.entropy, spawn_key=key)
        return np.random.default_rng(seed)

    def seed(self, purpose: int = 0) -> int:
        """A ``random_state`` for an estimator that is fitted at the start."""
        return int(self.rng(0, purpose).integers(2**31))


@dataclass(frozen=True)
class Notes:
    """What has happened to a run, whatever its method."""

    n_closed: int = 0  # rounds that are over
    proof_start: int = 0  # rounds that came before the present proof
    n_restarts: int = 0
    n_learnt: int = 0  # rewards that the state has seen
    n_drawn: int = 0  # how much of a seeded oracle's noise is used up
    excluded: list[int] = field(default_factory=list)
    newcomers: list[int] = field(default_factory=list)  # a few arms, added midway
    violation: str | None = None  # how the rewards contradict their noise or range
    overshoot: str | None = None  # how they leave the range, if only slightly
    retried: bool = False
    corrected: bool = False
    voided: bool = False
    substituted: bool = False
    from_table: bool = False
    cells_differ: bool = False  # from their repeats, where no noise was stated
    related: tuple[
        Sample, ...
    ] = ()  # results of similar problems, for the search alone

    def restarted(self, n_rounds: int, is_used: bool) -> Self:
        """Begin a proof after `n_rounds`, on a new share of δ if the last `is_used`."""
        n_restarts = self.n_restarts + is_used
        return replace(
            self, proof_start=n_rounds, n_restarts=n_restarts, violation=None
        )


class Limits(NamedTuple):
    """What the next round must satisfy."""

    size: int | None  # the number of pulls that was asked for
    pulls_left: int  # of the budget, and of the cells if there are cases
    budget: int
    has_budget: bool  # if not, `budget` is where the run gives up
    # Only a method that does not wait for rounds is given the rest.
    capacity: IntArray | None = None  # the most pulls that each arm may get
    groups: IntArray | None = None  # a label for each arm; a round keeps to one
    # The pulls that tie a round which is a block, such as a plate, to earlier ones.
    references: int | None = 0  # None: it is a block, and the method decides
    prices: FloatArray | None = None  # of one pull of each arm, if they have any


@dataclass(frozen=True, eq=False)
class Plan:
    """One round, frozen before its first ask: `counts` pulls of increasing `arms`.

    A round that gives evidence adds whatever else settling it needs, such as bets.
    """

    arms: IntArray
    counts: IntArray
    kind: str = "search"
    cases: IntArray | None = None  # the case of each pull, grouped by arm

    @classmethod
    def of_cells(cls, cells: Pulls, kind: str = "search", **fields: Any) -> Self:
        """Build a plan from its cells. Each arm's keep their order."""
        arms, counts = np.unique(cells.arms, return_counts=True)
        cases = cells.cases[np.argsort(cells.arms, kind="stable")]
        return cls(arms, counts, kind, cases, **fields)

    @property
    def cells(self) -> Pulls:
        """The arm and the case of each pull, in a run with cases."""
        assert self.cases is not None
        return Pulls(np.repeat(self.arms, self.counts), self.cases)

    @classmethod
    def of_counts(cls, counts: IntArray, kind: str = "search", **fields: Any) -> Self:
        """Build a plan from one count for every arm, most of which may be zero."""
        arms = np.flatnonzero(counts)
        return cls(arms, counts[arms], kind, **fields)


@dataclass(frozen=True, eq=False, kw_only=True)
class State:
    """What every method has concluded so far. Methods add fields of their own."""

    best_arm: int
    means: FloatArray
    in_play: BoolArray
    finished: bool = False
    violation: str | None = None  # how the rewards contradict the method's assumptions
    selected: IntArray | None = None  # the answer, unless that is just `best_arm`


@dataclass(frozen=True)
class RoundSummary:
    """A closed round's entry of ``history_``."""

    round: int
    n_pulls: int
    n_candidates: int
    best_arm: int
    dimension: int | None = None


class Claim(NamedTuple):
    """A method's bound on the regret of its recommendation.

    `assumptions` are clauses that follow "assumes that". Each of the `doubts` is a
    sentence on why this is no certificate; with none, it is one. `scope` and
    `calibrated` are those of a `Guarantee`.
    """

    epsilon: float
    assumptions: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()
    calibrated: bool = True
    epsilon_measured: float | None = None  # among the measured arms, if that is less
    n_cases_needed: int | None = None  # for a proof of ε on new cases


class NoClaim(NamedTuple):
    """Why a method has nothing to claim yet."""

    reason: str = Message(
        "No round that supports a claim is complete yet.",
        everyday="No batch that supports a claim is complete yet.",
    )


class Lifts(NamedTuple):
    """Each mean less the baseline's, with a 1 - δ interval and its chance to be > 0."""

    mean: FloatArray
    lower: FloatArray
    upper: FloatArray
    p_better: FloatArray


class Intervals(NamedTuple):
    """Each arm's own 1 - δ interval, and its chance of being ε-good."""

    lower: FloatArray
    upper: FloatArray
    p_good: FloatArray
    lifts: Lifts | None = None
    # For each outcome, rows of means and of both ends, in the outcome's own sign.
    outcomes: Sequence[FloatArray] = ()


class Features(NamedTuple):
    """What a method keeps of the arms, and the most norm that a row lost on the way."""

    values: Matrix
    lost: float = 0.0
    are_rotated: bool = False  # so that new rows cannot be put beside them


class Deferred(Generic[T]):
    """A large value, which a stored run reads from its file only if it is used."""

    def __init__(self, load: Callable[[], T]) -> None:
        self._load = load

    @classmethod
    def of(cls, value: T) -> "Deferred[T]":
        """Wrap a value that is at hand."""
        return cls(lambda: value)

    @cached_property
    def value(self) -> T:
        """The value itself."""
        return self._load()

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred.of, (self.value,)  # a copy must not need the file
