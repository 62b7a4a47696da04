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
from skpure._inference.proof.goals import Goal, goals_for, proved_answer
from skpure._inference.proof.settling import settle_by_range
from skpure._inference.question import Best
from skpure._inference.tally import Sample
from skpure._messages import Message
from skpure._methods.audit import Linearity
from skpure._methods.estimates import ModelState
from skpure._methods.proofs.first_look import first_look
from skpure._run.facts import Facts
from skpure._run.records import Claim, Limits, Plan, Setting
from skpure._typing import BoolArray, IntArray

P = TypeVar("P", bound=Posterior, contravariant=True)
A = TypeVar("A")  # an account of evidence


class Offer(NamedTuple):
    """A round that a proof would take, and the pulls that it expects to need in all."""

    plan: Plan
    pulls_to_go: float


class Brief(NamedTuple, Generic[A]):
    """What the planner of a round is told, apart from the posterior."""

    accounts: Sequence[A]
    facts: Facts  # whose question knows what is believed of the outcomes
    sizes: RoundSizes
    reserved: IntArray  # pulls that the estimates need, whatever the proof does
    rng: np.random.Generator


class Conclusion(NamedTuple):
    """The arms that are not ruled out, and the answer once the proof is complete."""

    standing: BoolArray
    answer: IntArray | None = None
    fallback: int | None = None  # to recommend, if that is not for the question to say


class Prover(ABC, Generic[P, A]):
    """One way to prove that an answer is right to within ε."""

    objection: str | None = None  # to its assumptions, before any reward

    def obstacle(self, facts: Facts) -> Message | None:
        """Why what was stated allows no certificate, however many pulls are made."""
        return None

    @abstractmethod
    def fewest_pulls(self, facts: Facts) -> int:
        """A budget under which a certificate is not worth trying for."""

    @abstractmethod
    def begin(self, facts: Facts, earlier: Sequence[A] = ()) -> tuple[A, ...]:
        """The accounts before any round, which may replace `earlier` ones."""

    def first_look(
        self, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan | None:
        """Pulls that give no evidence, but something for the model to go on."""
        return first_look(facts, limits, rng)

    @abstractmethod
    def offer(self, posterior: P, brief: Brief[A]) -> Offer | None:
        """The next round, unless none can help. `posterior` may be right or wrong."""

    def settle(
        self, accounts: tuple[A, ...], facts: Facts, plan: Plan, rewards: Sample
    ) -> tuple[A, ...]:
        """Add the evidence of a round, if it is one of this proof's."""
        return accounts

    @abstractmethod
    def conclude(
        self, accounts: Sequence[A], facts: Facts, estimates: ModelState
    ) -> Conclusion:
        """What is proved. The `estimates` only choose among answers that all are."""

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
            "`max_pulls`, {}or use `method='BayesianIdentifier'`.",
            facts.n_allowed,
            fewest,
            budget,
            Message("give `C`, ") if facts.setting.question == Best() else "",
        )


class Proof(Prover[P, Evidence]):
    """A proof about the rewards alone, with an account for each of its goals."""

    def goals(self, facts: Facts) -> tuple[Goal, ...]:
        """What it has to show."""
        return goals_of(facts)

    def opening(self, goal: Goal, setting: Setting) -> Evidence:
        """A goal's account before any round."""
        return goal.opening()

    def deduce(self, evidence: Evidence, goal: Goal, facts: Facts) -> Evidence:
        """Add to a goal's account what is certain without any bet."""
        return settle_by_range(evidence, goal, *facts.setting.ends)

    def begin(
        self, facts: Facts, earlier: Sequence[Evidence] = ()
    ) -> tuple[Evidence, ...]:
        return tuple(self.opening(goal, facts.setting) for goal in goals_of(facts))

    def conclude(
        self, accounts: Sequence[Evidence], facts: Facts, estimates: ModelState
    ) -> Conclusion:
        goals = self.goals(facts)
        # Deductions are not kept, or they would outlive a correction of their rewards.
        accounts = [
            self.deduce(evidence, goal, facts)
            for evidence, goal in zip(accounts, goals, strict=True)
        ]
        standing = accounts[0].standing & facts.allowed
        if goals[0].reference is None and accounts[0].has_candidates:
            standing[list(accounts[0].candidates)] = True
        return Conclusion(standing, proved_answer(goals, accounts, estimates.means))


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
