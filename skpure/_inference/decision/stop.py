"""When a run may stop, what it can claim until then, and which pulls it still needs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.recommendation import Recommendation
from skpure._inference.decision.second_opinion import SecondOpinion
from skpure._messages import Message
from skpure._typing import BoolArray, FloatArray, IntArray

# Fewer rewards say too little about the scale and the noise to support a claim.
MIN_REWARDS = 20
# With no noise stated, equal rewards below the top may only precede a rare success.
_MIN_EQUAL_REWARDS = 1000
# Times ε: what is claimed while a part of the answer rests on a single reward.
_NOT_QUITE = 1.01
_N_FOLLOW_UPS = 2  # pulls a round; one seldom outweighs a lucky reward


class Progress(NamedTuple):
    """What a stop knows of a run, apart from the posterior."""

    counts: IntArray  # of each arm's rewards
    delta: float
    width: float  # of the range of the rewards; it may be infinite
    is_flat: bool  # the rewards are all equal, and need not stay so
    newcomers: list[int]  # arms that were added for a reason of the user's own

    @property
    def least_rewards(self) -> int:
        """How many rewards a claim needs."""
        return _MIN_EQUAL_REWARDS if self.is_flat else MIN_REWARDS


class Assessment(NamedTuple):
    """The `margin` that can be claimed, which is infinite for the `reasons` given."""

    margin: float
    reasons: tuple[Message, ...]
    wanted: FloatArray  # the pulls of each arm that would help next
    n_doubted: int  # arms that need a pull before a stop
    risk: float  # that the model has overlooked an arm, on the scale of δ
    barring: BoolArray  # the rivals that bar a stop by themselves
    trusts_features: bool  # to speak for arms never measured


@dataclass(frozen=True)
class Stop:
    """Checks the model's margin against the arms' own rewards.

    Unless it may `trust_features`, it wants a posterior that makes no use of them.
    """

    trust_features: bool = True

    def assess(
        self, answer: Selection, first: Recommendation, progress: Progress
    ) -> Assessment:
        """Judge the model's recommendation, `first`."""
        (posterior, _, selected, epsilon), counts = answer, progress.counts
        second = SecondOpinion(*answer, progress.delta, progress.newcomers)
        lacking, margin = _lacking(answer, counts), math.inf
        if not (posterior.capacity * posterior.allowed).any():
            margin = 0.0
        elif counts.sum() >= progress.least_rewards and not (
            selected.size and lacking[selected].all()
        ):
            margin = min(second.least_margin(first.regret), progress.width)
            if lacking.any():
                margin = max(margin, _NOT_QUITE * epsilon)
        checks = second.checks(counts)
        wanted = np.maximum(checks, lacking)
        if first.regret > epsilon and not first.is_nearly_sure(progress.delta):
            # For now it is enough that no lucky reward widens the model's margin.
            follow_ups = _N_FOLLOW_UPS * second.objectors(first.regret)
            wanted = np.where(counts == 0, wanted, follow_ups)
        return Assessment(
            float(margin),
            self.reasons(selected, progress) if margin == math.inf else (),
            wanted,
            int(np.count_nonzero(checks)),
            second.risk,
            second.vetoes,
            bool(second.trusts_features),
        )

    def reasons(self, selected: IntArray, progress: Progress) -> tuple[Message, ...]:
        """Why there is no claim, as far as the numbers of rewards show it."""
        counts, least = progress.counts, progress.least_rewards
        if (n_rewards := int(counts.sum())) < least:
            unless = Message(
                " (or fewer, once they differ or if you give `reward_range`)",
                everyday=" unless they begin to differ",
            )
            few = Message(
                "There are too few <rewards> to claim anything: {:,}, where the model "
                "needs {:,}{}.",
                n_rewards,
                least,
                unless if progress.is_flat else "",
            )
            return (few,)
        if len(selected) == 1 and counts[selected].max() < 2:
            return (Message("The leading <arm> has not been measured twice."),)
        if len(selected) > 1 and counts[selected].max() < 2:
            return (Message("The leading <arms> have not been measured twice."),)
        return ()


def _lacking(answer: Selection, counts: IntArray) -> BoolArray:
    """The arms that need a pull, if no answer is to rest on a single reward."""
    lacking = np.zeros(len(counts), dtype=bool)
    lacking[answer.selected] = True
    if not answer.comparisons.is_contest:  # Features may speak for a long list.
        lacking &= counts > 0
    return lacking & (counts < (1 if answer.posterior.is_noiseless else 2))
