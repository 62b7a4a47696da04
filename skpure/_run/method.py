"""What a run needs of an algorithm."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

import numpy as np

from skpure._inference.decision.new_cases import Support
from skpure._inference.tally import Sample
from skpure._run.facts import Facts
from skpure._run.records import Claim, Features, Intervals, Limits, NoClaim, Plan, State
from skpure._typing import FloatArray, IntArray, Matrix

S = TypeVar("S", bound=State)


class Method(ABC, Generic[S]):
    """An algorithm, with its parameters and what it keeps of the features.

    It changes nothing that it is given, and returns each new state. So an interrupt
    loses nothing, and a proof can be replayed after a correction.
    """

    # A proof needs one round open at a time, settled only when it is complete. A
    # method without one plans each ask by itself and learns from every reward.
    waits_for_rounds: ClassVar[bool] = True
    can_certify: ClassVar[bool] = True

    @abstractmethod
    def begin(self, facts: Facts, earlier: S | None = None) -> S:
        """The state at the beginning of a proof, which may replace an `earlier` one."""

    @abstractmethod
    def plan(
        self, state: S, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan:
        """Plan the next round, of at least one pull."""

    def settle(self, state: S, facts: Facts, plan: Plan, rewards: Sample) -> S:
        """Add a complete round's evidence. This uses no later reward, and no model."""
        return state

    @abstractmethod
    def estimate(self, state: S, facts: Facts) -> S:
        """Update the estimates from all rewards, which are not evidence here."""

    @abstractmethod
    def report(self, state: S, facts: Facts) -> Claim | NoClaim:
        """What can be said of the recommendation now."""

    @abstractmethod
    def predict(self, state: S, facts: Facts, rows: Matrix) -> FloatArray:
        """Estimate the means of arms with these features."""

    @abstractmethod
    def features(self) -> Features:
        """Enough to build the method again, for another setting."""

    def intervals(self, state: S, facts: Facts) -> Intervals | None:
        """Intervals around the estimates, if the method has them."""
        return None

    def support(self, facts: Facts, selected: IntArray) -> Support | None:
        """What a run's cases support of an answer on new ones, if that is known."""
        return None

    def dimension(self, plan: Plan) -> int | None:
        """The dimension in which a round works, if the method has one."""
        return None

    def loosened(self, state: S, facts: Facts) -> S:
        """What stays of a state once ε is larger, as it now is in `facts`."""
        return state

    def survives_replay(self, before: S, after: S) -> bool:
        """Whether a proof replayed with a corrected reward may go on."""
        return True

    def warning(self, state: S, facts: Facts, limits: Limits) -> str | None:
        """Why ε is out of reach. It is asked before the first round and at the end."""
        return None
