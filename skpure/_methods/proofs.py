"""The ways to prove a candidate without assuming anything about the features.

These join a planner to the mathematics in ``_inference/proof``. `settle` reads a
frozen plan and that round's rewards, and nothing of the model.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from skpure._inference.planning.forecast import Forecast
from skpure._inference.planning.level_plan import plan_levels
from skpure._inference.planning.rounds import RoundSizes
from skpure._inference.proof.betting import BoundedGame, Game, SubGaussianGame
from skpure._inference.proof.evidence import Evidence, Goal, log_threshold
from skpure._inference.proof.levels import LevelBets, first_edges
from skpure._inference.proof.settling import exact_means, settle_levels
from skpure._inference.tally import Sample
from skpure._methods.audit import AuditState
from skpure._methods.modelled import ModelState
from skpure._run.facts import Facts
from skpure._run.records import Claim, Deferred, Plan, Setting
from skpure._typing import FloatArray

# Bets on the range adapt to the variance, but cannot use a stated noise. They lose to
# bets on the noise once it is under this share of the range.
_SMALL_NOISE = 1 / 4


@dataclass(frozen=True, eq=False, kw_only=True)
class CertifiedState(ModelState, AuditState):
    """Adds what a proof has settled."""

    evidence: Evidence
    edges: FloatArray = field(default_factory=lambda: np.empty(0))
    abandoned: bool = False  # an assumption is refuted, so only the search goes on


class Offer(NamedTuple):
    """A round that a proof would take, and the pulls that it expects to need in all."""

    plan: Plan
    pulls_to_go: float


class Proof(ABC):
    """One way to prove that a candidate is ε-good."""

    @abstractmethod
    def fewest_pulls(self, facts: Facts) -> int:
        """A budget under which a certificate is not worth trying for."""

    def begin(self, facts: Facts) -> CertifiedState:
        """The state before any evidence."""
        evidence = Evidence.blank(1, facts.setting.n_arms)
        return CertifiedState(**vars(ModelState.blank(facts)), evidence=evidence)

    def settle(
        self, state: CertifiedState, facts: Facts, plan: Plan, rewards: Sample
    ) -> CertifiedState:
        """Add the evidence of a round, if it is one of this proof's."""
        return state

    def claim(self, state: CertifiedState, facts: Facts) -> Claim:
        """The claim of the finished proof."""
        return Claim(facts.setting.epsilon)


class BettingProof(Proof):
    """A proof by e-processes, whose bets the model chooses."""

    @abstractmethod
    def offer(
        self,
        state: CertifiedState,
        facts: Facts,
        forecast: Forecast,
        noise: float,
        sizes: RoundSizes,
        rng: np.random.Generator,
    ) -> Offer:
        """The pulls, the candidate and the bets of the next round."""


class ExactProof(Proof):
    """Without noise, pull each arm once and compare. Pulls of any round count."""

    def fewest_pulls(self, facts: Facts) -> int:
        return facts.n_allowed

    def known_means(self, facts: Facts) -> FloatArray:
        """NaN for an arm that is yet to be pulled."""
        return exact_means(facts.select(facts.is_pull), facts.allowed)

    def plan(self, facts: Facts, pulls_left: int) -> Plan:
        """One pull of each arm that has had none."""
        arms = np.flatnonzero(np.isnan(self.known_means(facts)))[:pulls_left]
        return Plan(arms, np.ones(len(arms), np.intp), "exact")


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelPlan(Plan):
    """A round of bets on the level of the best mean."""

    candidate: int
    noise: float
    bets: Deferred[LevelBets]


class LevelProof(BettingProof):
    """Bets on each arm's own rewards."""

    def fewest_pulls(self, facts: Facts) -> int:
        return 2 * facts.n_allowed

    def begin(self, facts: Facts) -> CertifiedState:
        setting = facts.setting
        edges = first_edges(_game(setting, setting.noise or 0.0), setting.epsilon)
        evidence = Evidence.blank(2, setting.n_arms)
        return replace(super().begin(facts), evidence=evidence, edges=edges)

    def offer(
        self,
        state: CertifiedState,
        facts: Facts,
        forecast: Forecast,
        noise: float,
        sizes: RoundSizes,
        rng: np.random.Generator,
    ) -> Offer:
        game, goal = _game(facts.setting, noise), goal_of(facts)
        counts, candidate, bets, pulls_to_go = plan_levels(
            state.evidence, game, state.edges, forecast, goal, sizes, rng
        )
        plan = LevelPlan.of_counts(
            counts, "levels", candidate=candidate, noise=noise, bets=Deferred.of(bets)
        )
        return Offer(plan, pulls_to_go)

    def settle(
        self, state: CertifiedState, facts: Facts, plan: Plan, rewards: Sample
    ) -> CertifiedState:
        if not isinstance(plan, LevelPlan):
            return state
        game, bets = _game(facts.setting, plan.noise), plan.bets.value
        evidence = settle_levels(
            state.evidence,
            state.edges,
            goal_of(facts),
            game,
            plan.candidate,
            bets,
            rewards,
        )
        return replace(state, evidence=evidence, edges=bets.edges)


def goal_of(facts: Facts) -> Goal:
    """What the present proof has to show."""
    threshold = log_threshold(facts.setting.delta, facts.notes.n_restarts)
    return Goal(facts.setting.epsilon, threshold, facts.allowed)


def _game(setting: Setting, noise: float) -> Game:
    """Either is valid. Stored stakes depend on the choice, so it must not change."""
    low, high = setting.low, setting.high
    if low is None or high is None or noise < _SMALL_NOISE * (high - low):
        return SubGaussianGame(noise)
    return BoundedGame(low, high)
