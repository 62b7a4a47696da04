"""What a certificate has to show: steps 5 and 6 of the manual's proof.

Every question comes down to goals of one form: that a rival does not lead the
candidates by more than a margin. doc/methods/certified_questions.rst says why.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.question import Question
from skpure._typing import BoolArray, FloatArray, IntArray

# The share of δ for the first proof. More saves it pulls, and costs each restart some.
_FIRST_SHARE = 0.9


class _Mirrorable(Protocol):
    def mirrored(self) -> Self: ...


M = TypeVar("M", bound=_Mirrorable)


def evidence_needed(delta: float, n_restarts: int) -> float:
    """The log-evidence that clears a hypothesis. All proofs' errors sum to `delta`."""
    r = n_restarts
    share = (1 - _FIRST_SHARE) / (r * (r + 1)) if r else _FIRST_SHARE
    return -math.log(share * delta)


class Goal(NamedTuple):
    """To rule out that an `allowed` rival leads a candidate by more than `margin`.

    The fields from `n_best` on are those of a question's `Requirement`.
    """

    epsilon: float
    needed: float  # the log-evidence that it takes
    allowed: BoolArray
    n_best: int = 1
    reference: int | None = None
    offset: float = 0.0
    sign: int = 1

    @property
    def margin(self) -> float:
        """The lead that is to be ruled out."""
        return self.offset + self.epsilon

    def facing(self, rewards: M) -> M:
        """A game, or anything else about rewards, in this goal's sign."""
        return rewards if self.sign > 0 else rewards.mirrored()

    def opening(self, edges: FloatArray | None = None) -> Evidence:
        """The evidence before any round."""
        blank = Evidence.blank(len(self.allowed), edges)
        if self.reference is None:
            return blank
        return self.clear(blank.backing(self.reference))

    def clear(self, evidence: Evidence) -> Evidence:
        """Step 5: clear what has the evidence needed at both ends of its band."""
        cleared = evidence.cleared | (evidence.totals.min(axis=1) >= self.needed)
        cleared[:, ~self.allowed] = True
        if evidence.has_candidates:
            cleared[:, list(evidence.candidates)] = True
        return replace(evidence, cleared=cleared)

    def leaders(self, scores: FloatArray) -> tuple[int, ...]:
        """The reference, or else the `n_best` allowed arms that score most."""
        if self.reference is not None:
            return (self.reference,)
        arms = np.flatnonzero(self.allowed)
        best = arms[np.argsort(-scores[arms], kind="stable")[: self.n_best]]
        return tuple(best.tolist())


def goals_for(
    question: Question,
    epsilon: float,
    delta: float,
    n_restarts: int,
    allowed: BoolArray,
) -> tuple[Goal, ...]:
    """What the proof after `n_restarts` has to show. Any one goal settles a rival."""
    requirements, n_false = question.requirements(int(allowed.sum()))
    needed = evidence_needed(delta, n_restarts) + math.log(n_false)
    return tuple(Goal(epsilon, needed, allowed, *each) for each in requirements)


def undecided(accounts: Sequence[Evidence]) -> BoolArray:
    """The rivals that no goal has ruled out."""
    return np.logical_and.reduce([evidence.standing for evidence in accounts])


def proved_answer(
    goals: Sequence[Goal], accounts: Sequence[Evidence], estimates: FloatArray
) -> IntArray | None:
    """The arms that are certified, if the proof is complete.

    An arm that may go on either side of a line goes where the `estimates` put it.
    """
    if undecided(accounts).any():
        return None
    if (reference := goals[0].reference) is None:
        return np.array(accounts[0].candidates) if accounts[0].has_candidates else None
    may_be_above, may_be_below = (evidence.standing for evidence in accounts)
    line = goals[0].offset + (0 if reference == NO_CANDIDATE else estimates[reference])
    is_rival = goals[0].allowed & (np.arange(len(estimates)) != reference)
    return np.flatnonzero(
        is_rival & ~may_be_below & (may_be_above | (estimates > line))
    )
