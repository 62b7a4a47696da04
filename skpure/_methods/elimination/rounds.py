"""What the elimination methods share: rounds that halve a tolerance."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from skpure._inference.tally import Sample, Tally
from skpure._methods.audit import ENOUGH_REPEATS, AuditState, probe_random_arms
from skpure._run.facts import Facts
from skpure._run.method import Method
from skpure._run.records import Limits, Plan
from skpure._typing import FloatArray, IntArray
from skpure.design import round_design

# Pulls that estimate an unknown noise, and that test a stated one. More of either
# give a sharper figure, and eliminate nothing.
_PILOT_PULLS = 120
_REPEATS_TO_TEST_NOISE = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class EliminationState(AuditState):
    """The progress of an elimination."""

    eliminated_at: IntArray
    tolerance: float | None = None  # of the next round, once one has closed
    epsilon: float | None = None  # the least regret shown for best_arm


@dataclass(frozen=True, eq=False, kw_only=True)
class EliminationPlan(Plan):
    """A round that may eliminate.

    Other plans give no evidence: a "pilot" for the noise, an "audit", or the
    "leftover" of a budget that is too small for the design.
    """

    number: int  # among all rounds
    tolerance: float
    noise: float
    survivors: IntArray
    weights: FloatArray  # the design, before it was rounded
    cut_short: bool  # by the budget
    log_term: float = 0.0
    dimension: int = 0
    error: float = 0.0  # how far from linear a mean may be, in that dimension
    held_back: bool = False  # whether that error kept the tolerance from halving
    wanted: float = 0.0  # pulls, whatever the budget


class Round(NamedTuple):
    """What a method knows when it plans. `k` counts eliminating rounds from 1."""

    k: int
    tolerance: float
    noise: float
    survivors: IntArray
    pulls_left: int


E = TypeVar("E", bound=EliminationState)


@dataclass(eq=False, kw_only=True)
class Elimination(Method[E]):
    """A method says what to pull at a tolerance, and whom the rewards then rule out."""

    state_class: ClassVar[type[Any]] = EliminationState

    zeta: float = 0.0
    initial_tolerance: float | None = None

    @abstractmethod
    def plan_round(self, state: E, facts: Facts, this: Round) -> Plan:
        """The lines of the algorithm up to its pulls. The last calls `allot`."""

    @abstractmethod
    def eliminate(
        self, state: E, facts: Facts, plan: EliminationPlan, tally: Tally
    ) -> E:
        """The lines after the pulls, on this round's rewards alone. See `drop`."""

    @abstractmethod
    def with_means(self, state: E, facts: Facts, tally: Tally) -> E:
        """Estimate every arm's mean from all rewards, of which there are some."""

    def begin(self, facts: Facts, earlier: E | None = None) -> E:
        n_arms, allowed = facts.setting.n_arms, facts.allowed
        return self.state_class(
            best_arm=int(allowed.argmax()),
            means=np.full(n_arms, np.nan),
            in_play=allowed,
            eliminated_at=np.zeros(n_arms, dtype=np.intp),
        )

    def plan(
        self, state: E, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan:
        left = limits.pulls_left
        if _needs_pilot(facts):
            repeats = max(4, _PILOT_PULLS // facts.n_allowed)
            pilot = probe_random_arms(facts, repeats, left // 2, rng, "pilot")
            return pilot or Plan(np.array([state.best_arm]), np.array([left]), "pilot")
        k = 1 + sum(isinstance(plan, EliminationPlan) for plan in facts.plans)
        tolerance = state.tolerance or self.first_tolerance(facts)
        survivors = np.flatnonzero(state.in_play)
        this = Round(k, tolerance, noise_of(facts), survivors, left)
        return self.plan_round(state, facts, this)

    def settle(self, state: E, facts: Facts, plan: Plan, rewards: Sample) -> E:
        if not isinstance(plan, EliminationPlan):
            return state
        return self.eliminate(state, facts, plan, rewards.tally())

    def estimate(self, state: E, facts: Facts) -> E:
        if not facts.n_rewards:
            return state
        state = self.with_means(state, facts, facts.sample().tally())
        if state.epsilon is not None:  # once there is a claim, it names the arm
            return state
        leader = np.where(state.in_play, state.means, -np.inf).argmax()
        return replace(state, best_arm=int(leader))

    def survives_replay(self, before: E, after: E) -> bool:
        return np.array_equal(before.eliminated_at, after.eliminated_at)

    def first_tolerance(self, facts: Facts) -> float:
        """The user's, or else ε times a power of two, near half the largest gap."""
        epsilon, noise = facts.setting.epsilon, noise_of(facts)
        if self.initial_tolerance or noise == 0:
            return self.initial_tolerance or epsilon
        # Rounds far above the noise cost the least that a round can, and add little.
        wanted = min(self.largest_gap(facts) / 2, max(4 * epsilon, 2 * noise))
        if math.isinf(self.largest_gap(facts)):
            wanted = max(4 * epsilon, noise / 4)
        return epsilon * 2 ** math.ceil(math.log2(max(wanted / epsilon, 1)) - 1e-9)

    def largest_gap(self, facts: Facts) -> float:
        """The most by which two means can differ."""
        return facts.setting.width or math.inf

    def allot(
        self,
        facts: Facts,
        this: Round,
        arms: IntArray,
        weights: FloatArray,
        n_pulls: float,
        **plan_fields: float,
    ) -> Plan:
        """The paper's ROUND: a design over `arms` as whole pulls, within the budget."""
        support = np.flatnonzero(weights)
        support = support[np.argsort(arms[support])]
        arms, weights, left = arms[support], weights[support], this.pulls_left
        if left < len(arms):
            heaviest = np.sort(np.argsort(-weights, kind="stable")[:left])
            return Plan(arms[heaviest], np.ones(left, np.intp), "leftover")
        if this.noise == 0:
            n_pulls = len(arms)
        elif self.zeta:
            # The paper's r(ζ): from here on, rounding adds at most ζ to a variance.
            n_pulls = max(n_pulls, len(arms) * (1 + self.zeta) / self.zeta)
        if this.k == 1 and this.noise and not facts.setting.noise_is_from_range:
            n_pulls = max(n_pulls, len(arms) + _REPEATS_TO_TEST_NOISE)
        n_pulls *= 1 - 1e-12  # so that rounding error adds no pull
        plan = EliminationPlan(
            arms,
            round_design(weights, max(math.ceil(min(n_pulls, left)), len(arms))),
            "elimination",
            number=len(facts.plans) + 1,
            tolerance=this.tolerance,
            noise=this.noise,
            survivors=this.survivors,
            weights=weights,
            cut_short=bool(n_pulls > left),
        )
        return replace(plan, **plan_fields)  # type: ignore[arg-type]


def drop(
    state: E,
    facts: Facts,
    plan: EliminationPlan,
    beaten: IntArray,
    leader: int,
    regret: float,
) -> E:
    """Eliminate the `beaten` arms, and stop if the leader's `regret` is within ε."""
    in_play, eliminated_at = state.in_play.copy(), state.eliminated_at.copy()
    in_play[beaten], eliminated_at[beaten] = False, plan.number
    # A round that the budget cut short may show less than the one before.
    if state.epsilon is not None and regret > state.epsilon and in_play[state.best_arm]:
        leader, regret = state.best_arm, state.epsilon
    return replace(
        state,
        in_play=in_play,
        eliminated_at=eliminated_at,
        best_arm=int(leader),
        epsilon=float(regret),
        tolerance=plan.tolerance / (1 if plan.cut_short else 2),
        finished=bool(state.finished or regret <= facts.setting.epsilon),
    )


def noise_of(facts: Facts) -> float:
    """The noise that was stated, or else the one that repeats have shown."""
    stated = facts.setting.noise
    return facts.sample().tally().pooled_noise if stated is None else stated


def _needs_pilot(facts: Facts) -> bool:
    if facts.setting.noise is not None:
        return False
    has_tried = any(plan.kind == "pilot" for plan in facts.plans)
    return facts.sample().tally().n_repeats < (1 if has_tried else ENOUGH_REPEATS)
