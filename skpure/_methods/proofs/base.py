"""The ways to prove a candidate without assuming anything about the features.

These join a planner to the mathematics in ``_inference/proof``. `settle` reads a
frozen plan and that round's rewards, and nothing of the model.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skpure._inference.betting.advice import Forecast
from skpure._inference.betting.band_plan import plan_levels
from skpure._inference.betting.pacing import RoundSizes
from skpure._inference.proof.bands import LevelBets, Rewards, first_edges
from skpure._inference.proof.betting import BoundedGame, Game, SubGaussianGame
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import (
    Goal,
    best_arms_goals,
    line_goals,
    log_threshold,
)
from skpure._inference.proof.settling import (
    exact_means,
    settle_by_range,
    settle_exactly,
    settle_levels,
)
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

    accounts: tuple[Evidence, ...]  # one for each of `goals_of`
    abandoned: bool = False  # an assumption is refuted, so only the search goes on


class Offer(NamedTuple):
    """A round that a proof would take, and the pulls that it expects to need in all."""

    plan: Plan
    pulls_to_go: float


class Proof(ABC):
    """One way to prove that an answer is right to within ε."""

    @abstractmethod
    def fewest_pulls(self, facts: Facts) -> int:
        """A budget under which a certificate is not worth trying for."""

    def begin(self, facts: Facts) -> CertifiedState:
        """The state before any evidence."""
        accounts = tuple(self.opening(goal, facts.setting) for goal in goals_of(facts))
        return CertifiedState(**vars(ModelState.blank(facts)), accounts=accounts)

    def opening(self, goal: Goal, setting: Setting) -> Evidence:
        """A goal's account before any round."""
        return goal.opening()

    def settle(
        self, state: CertifiedState, facts: Facts, plan: Plan, rewards: Sample
    ) -> CertifiedState:
        """Add the evidence of a round, if it is one of this proof's."""
        return state

    def deduce(self, evidence: Evidence, goal: Goal, facts: Facts) -> Evidence:
        """Add to a goal's account what is certain without any bet."""
        low, high = facts.setting.low, facts.setting.high
        if low is None or high is None:
            return evidence
        return settle_by_range(evidence, goal, low, high)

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
        """The pulls, the candidates and the bets of the next round."""


class ExactProof(Proof):
    """Without noise, pull each arm once and compare. Pulls of any round count."""

    def fewest_pulls(self, facts: Facts) -> int:
        return facts.n_allowed

    def known_means(self, facts: Facts) -> FloatArray:
        """NaN for an arm that is yet to be pulled."""
        return exact_means(facts.select(facts.is_pull), facts.allowed)

    def deduce(self, evidence: Evidence, goal: Goal, facts: Facts) -> Evidence:
        # Afresh each time, as an earlier deduction may rest on a reward since voided.
        evidence = super().deduce(self.opening(goal, facts.setting), goal, facts)
        return settle_exactly(evidence, goal, self.known_means(facts))

    def plan(self, facts: Facts, pulls_left: int) -> Plan:
        """One pull of each arm that has had none."""
        arms = np.flatnonzero(np.isnan(self.known_means(facts)))[:pulls_left]
        return Plan(arms, np.ones(len(arms), np.intp), "exact")


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelPlan(Plan):
    """A round of bets on the levels of the means."""

    candidates: tuple[int, ...]
    noise: float
    bets: Deferred[tuple[LevelBets, ...]]  # for each goal


class LevelProof(BettingProof):
    """Bets on each arm's own rewards."""

    def fewest_pulls(self, facts: Facts) -> int:
        return 2 * facts.n_allowed

    def opening(self, goal: Goal, setting: Setting) -> Evidence:
        game = _game(setting, setting.noise or 0.0)
        return goal.opening(first_edges(goal, game.low, game.high))

    def offer(
        self,
        state: CertifiedState,
        facts: Facts,
        forecast: Forecast,
        noise: float,
        sizes: RoundSizes,
        rng: np.random.Generator,
    ) -> Offer:
        game, goals = _game(facts.setting, noise), goals_of(facts)
        counts, candidates, bets, pulls_to_go = plan_levels(
            state.accounts, goals, game, forecast, sizes, rng
        )
        plan = LevelPlan.of_counts(
            counts, "levels", candidates=candidates, noise=noise, bets=Deferred.of(bets)
        )
        return Offer(plan, pulls_to_go)

    def settle(
        self, state: CertifiedState, facts: Facts, plan: Plan, rewards: Sample
    ) -> CertifiedState:
        if not isinstance(plan, LevelPlan):
            return state
        outcomes = Rewards.of(_game(facts.setting, plan.noise), rewards)
        each = zip(state.accounts, goals_of(facts), plan.bets.value, strict=True)
        accounts = tuple(
            settle_levels(evidence, goal, plan.candidates, bets, outcomes)
            for evidence, goal, bets in each
        )
        return replace(state, accounts=accounts)


def goals_of(facts: Facts) -> tuple[Goal, ...]:
    """What the present proof has to show."""
    setting, question = facts.setting, facts.setting.question
    threshold = log_threshold(setting.delta, facts.notes.n_restarts)
    terms = setting.epsilon, threshold, facts.allowed
    if question.threshold is None:
        return best_arms_goals(*terms, question.n_best)
    return line_goals(*terms, question.threshold, question.baseline)


def _game(setting: Setting, noise: float) -> Game:
    """Either is valid. Stored stakes depend on the choice, so it must not change."""
    low, high = setting.low, setting.high
    if low is None or high is None or noise < _SMALL_NOISE * (high - low):
        return SubGaussianGame(noise)
    return BoundedGame(low, high)
