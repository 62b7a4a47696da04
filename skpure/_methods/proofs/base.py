"""What the certified method needs of a proof.

A proof joins a planner to the mathematics in ``_inference/proof``. Its `settle` reads a
frozen plan and that round's rewards, and nothing of the model.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from skpure._inference.betting.pacing import RoundSizes
from skpure._inference.model.posterior import Posterior
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.goals import Goal, goals_for
from skpure._inference.proof.settling import settle_by_range
from skpure._inference.tally import Sample
from skpure._messages import Message
from skpure._methods.audit import Linearity
from skpure._methods.proofs.first_look import first_look
from skpure._run.facts import Facts
from skpure._run.records import Claim, Limits, Plan, Setting
from skpure._typing import IntArray

P = TypeVar("P", bound=Posterior, contravariant=True)


class Offer(NamedTuple):
    """A round that a proof would take, and the pulls that it expects to need in all."""

    plan: Plan
    pulls_to_go: float


class Brief(NamedTuple):
    """What the planner of a round is told, apart from the posterior."""

    accounts: Sequence[Evidence]  # one for each of `goals_of`
    facts: Facts
    sizes: RoundSizes
    reserved: IntArray  # pulls that the estimates need, whatever the proof does
    rng: np.random.Generator


class Proof(ABC, Generic[P]):
    """One way to prove that an answer is right to within ε."""

    objection: str | None = None  # to its assumptions, before any reward

    def obstacle(self, facts: Facts) -> Message | None:
        """Why what was stated allows no certificate, however many pulls are made."""
        return None

    def goals(self, facts: Facts) -> tuple[Goal, ...]:
        """What it has to show."""
        return goals_of(facts)

    @abstractmethod
    def fewest_pulls(self, facts: Facts) -> int:
        """A budget under which a certificate is not worth trying for."""

    def opening(self, goal: Goal, setting: Setting) -> Evidence:
        """A goal's account before any round."""
        return goal.opening()

    def first_look(
        self, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan | None:
        """Pulls that give no evidence, but something for the model to go on."""
        return first_look(facts, limits, rng)

    @abstractmethod
    def offer(self, posterior: P, brief: Brief) -> Offer | None:
        """The next round, unless none can help. `posterior` may be right or wrong."""

    def settle(
        self, accounts: tuple[Evidence, ...], facts: Facts, plan: Plan, rewards: Sample
    ) -> tuple[Evidence, ...]:
        """Add the evidence of a round, if it is one of this proof's."""
        return accounts

    def deduce(self, evidence: Evidence, goal: Goal, facts: Facts) -> Evidence:
        """Add to a goal's account what is certain without any bet."""
        return settle_by_range(evidence, goal, *facts.setting.ends)

    def claim(self, best_arm: int, facts: Facts) -> Claim:
        """The claim of the finished proof."""
        return Claim(facts.setting.epsilon)

    def linearity(self, arms: IntArray) -> Linearity:
        """What it assumes of these arms' features, which by default is nothing."""
        return Linearity(np.empty((len(arms), 0)), 0.0, np.inf)

    def warning(self, facts: Facts, budget: int) -> Message | None:
        """Why a certificate is out of reach, before the first round."""
        if budget >= (fewest := self.fewest_pulls(facts)):
            return None
        return Message(
            "A certificate for {:arm} needs {:pull} or more, and `max_pulls` is {:,}. "
            "The run will search, and its guarantee will be an estimate at best. Raise "
            "`max_pulls`, give `C`, or use `method='BayesianIdentifier'`.",
            facts.n_allowed,
            fewest,
            budget,
        )


def lacking_range(facts: Facts, subject: Message) -> Message | None:
    """Say that a certificate for `subject` needs a finite range, if there is none."""
    if facts.setting.width:
        return None
    return Message("A certificate for {} needs both ends of `reward_range`.", subject)


def goals_of(facts: Facts) -> tuple[Goal, ...]:
    """What the present proof has to show."""
    setting, n_restarts = facts.setting, facts.notes.n_restarts
    return goals_for(
        setting.question, setting.epsilon, setting.delta, n_restarts, facts.allowed
    )
