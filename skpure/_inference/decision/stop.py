"""When a run may stop, what it can claim until then, and which pulls it still needs."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.margins import least_margin
from skpure._inference.decision.pending import if_late_pulls_object, late_shares
from skpure._inference.decision.recommendation import Recommendation
from skpure._inference.decision.reward_shape import Bounds
from skpure._inference.decision.rivals import N_FOR_SHAPE, Ratios, Rivals
from skpure._inference.model.posterior import Posterior, is_large_pool
from skpure._messages import Message
from skpure._typing import BoolArray, FloatArray, IntArray

# Fewer rewards say too little about the scale and the noise to support a claim.
MIN_REWARDS = 20
# With no noise stated, equal rewards below the top may only precede a rare success.
_MIN_EQUAL_REWARDS = 1000
# The unmeasured arms are out of reach if they number so many times the rewards.
OUT_OF_REACH = 10


class Progress(NamedTuple):
    """What a stop knows of a run, apart from the posterior."""

    counts: IntArray  # of each arm's rewards
    late: IntArray  # of its pending pulls that others have overtaken
    delta: float
    bounds: Bounds
    is_flat: bool  # the rewards are all equal, and need not stay so
    newcomers: list[int]  # arms that were added for a reason of the user's own
    prices: FloatArray  # of a pull of each arm
    has_any_budget: bool
    excuses: tuple[Ratios, ...] = ()  # for each limit, that an arm misses it

    @property
    def least_rewards(self) -> int:
        """How many rewards a claim needs."""
        return _MIN_EQUAL_REWARDS if self.is_flat else MIN_REWARDS


class Assessment(NamedTuple):
    """What can be claimed, and what would help. An infinite margin claims nothing."""

    margin: float
    measured_margin: float  # among the arms that have a reward
    may_end: bool
    wanted: FloatArray  # the pulls of each arm that the stop asks for next
    urgency: FloatArray  # which of those go first
    risk: float  # that the model has overlooked an arm, on the scale of δ
    suspects: BoolArray  # the arms whose own rewards have yet to speak against that
    trusts_features: bool  # to speak for arms never measured


@dataclass(frozen=True)
class Stop:
    """Ends a run once the model is sure, and no rival is likely to be an exception.

    With `trust_features`, arms that were never measured are left to features that have
    shown that they predict. Without, each needs a reward. By default they count as
    rivals, and a run that cannot reach them makes a claim about the others.
    """

    trust_features: bool | Literal["auto"] = "auto"

    def assess(
        self, answer: Selection, first: Recommendation, progress: Progress
    ) -> Assessment:
        """Judge the model's recommendation, `first`."""
        (posterior, _, _, epsilon), (counts, late, delta, bounds, *_) = answer, progress
        rivals = _rivals_of(answer, progress)
        is_measured, ratios = counts > 0, rivals.ratios(epsilon)
        is_required, within_reach, trusts = self._reach(posterior, progress)
        covered = within_reach if trusts else posterior.allowed

        is_owed = is_required & ~is_measured & posterior.allowed
        lacking = is_owed | (lacking_pulls(answer, counts) > 0)
        floor, is_late = if_late_pulls_object(answer, counts, late, bounds, delta)
        if lacking.any():  # whatever else holds, the goal is not quite reached
            floor = max(floor, 1.01 * epsilon)
        if _is_too_early(answer, rivals, progress):
            floor = math.inf

        claim = partial(_margin, answer, rivals, progress, floor)
        margin = measured = claim(covered, first.regret)
        is_exhausted = not (posterior.capacity * posterior.allowed).any()
        if is_exhausted and first.regret <= epsilon:
            margin = measured = 0.0
        elif not is_measured[posterior.allowed].all():
            measured = min(claim(is_measured, first.measured_regret), margin)

        risk = rivals.risk(ratios, within_reach)
        wanted, urgency = rivals.checks(ratios, within_reach, counts)
        wanted *= risk > delta
        if first.regret > epsilon and not first.is_nearly_sure(delta):
            # The bar will move yet. First looks and plain objections are never wasted.
            wanted *= ~is_measured | (ratios.values > 1 / delta)
            lacking = is_owed
        elif risk > delta and np.isinf(posterior.held_out.noise):
            n_had = counts[rivals.template]
            wanted[rivals.template] = np.clip(N_FOR_SHAPE - n_had, 0, 1 + n_had)
            urgency[rivals.template] = 1
        wanted = np.maximum(wanted, lacking + is_late * (late + 1 + counts / 2))
        urgency[lacking | ~is_measured] = 1
        if is_large_pool(posterior):  # few get a first look, so the likeliest go first
            urgency[~is_measured] += answer.close_calls()[~is_measured]
        is_sure = max(first.regret, floor) <= epsilon and risk <= delta
        # A screen's model is often sure too soon, so the rest of a budget is spent.
        is_sure &= not (progress.has_any_budget and (covered & ~within_reach).any())
        return Assessment(
            margin=margin,
            measured_margin=measured,
            may_end=bool(margin <= epsilon or is_sure),
            wanted=np.minimum(wanted, posterior.capacity * posterior.allowed),
            urgency=urgency,
            risk=rivals.risk(ratios, covered),
            suspects=(ratios.values >= 1) & covered & (margin > epsilon),
            trusts_features=trusts,
        )

    def margins_after(
        self, answer: Selection, progress: Progress, n_pulls: IntArray
    ) -> FloatArray:
        """For each of `n_pulls`, the least margin at which they rule rivals out."""
        posterior, rivals = answer.posterior, _rivals_of(answer, progress)
        _, within_reach, trusts = self._reach(posterior, progress)
        capacity = posterior.capacity * (within_reach if trusts else posterior.allowed)

        def is_refused(n: int, margin: float) -> bool:
            needed = rivals.pulls_to_rule_out(margin, progress.counts)
            return bool(np.minimum(needed, capacity).sum() > n)

        def least(n: int) -> float:
            if is_refused(n, _widest(answer, progress)):
                return math.inf
            return least_margin(partial(is_refused, n), answer.epsilon)

        return np.array([least(n) for n in n_pulls])

    def _reach(
        self, posterior: Posterior, progress: Progress
    ) -> tuple[BoolArray, BoolArray, bool]:
        """Which arms need a reward, which are checked, and if the rest are trusted."""
        counts, predicts = progress.counts, posterior.held_out.features_predict
        is_required = np.full(len(counts), self.trust_features is False)
        is_required[progress.newcomers] = True
        n_unmeasured = np.count_nonzero(posterior.allowed & (counts == 0))
        trusts = predicts and self.trust_features is True
        gives_up = predicts and n_unmeasured > OUT_OF_REACH * counts.sum()
        is_checked = (counts > 0) | is_required | (not (trusts or gives_up))
        return is_required, is_checked, trusts

    def reasons(self, selected: IntArray, progress: Progress) -> tuple[Message, ...]:
        """What holds a claim back, as far as the numbers of rewards show it."""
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
        if len(selected) > 1 and counts[selected].min() < 2:
            return (Message("Not all the leading <arms> have been measured twice."),)
        return (Message("Too few <pulls> were repeated to show how they scatter."),)


def _rivals_of(answer: Selection, progress: Progress) -> Rivals:
    delta, bounds, newcomers = progress.delta, progress.bounds, progress.newcomers
    return Rivals(answer, delta, bounds, newcomers, progress.excuses, progress.prices)


def _widest(answer: Selection, progress: Progress) -> float:
    """No margin this wide says anything: an arm could then be anywhere."""
    low, high, least, most = progress.bounds
    return min(high - low, 1e6 * (answer.epsilon + most - least))


def _is_too_early(answer: Selection, rivals: Rivals, progress: Progress) -> bool:
    """Whether the scale, the noise or the bar is still unknown."""
    return (
        progress.counts.sum() < progress.least_rewards
        or not (rivals.has_shape or answer.posterior.is_noiseless)
        or not progress.counts[answer.comparisons.pivots].all()
    )


def _margin(
    answer: Selection,
    rivals: Rivals,
    progress: Progress,
    floor: float,
    among: BoolArray,
    regret: float,
) -> float:
    """The least margin, from `floor` and the model's `regret` up, that rivals allow."""
    (low, high, *_), widest = progress.bounds, _widest(answer, progress)

    def is_refused(margin: float) -> bool:
        return rivals.risk(rivals.ratios(margin), among) > progress.delta

    margin = max(regret, floor, answer.epsilon)
    if margin < widest and is_refused(margin):
        margin = math.inf if is_refused(widest) else least_margin(is_refused, margin)
    is_capped = floor < math.inf and answer.has_one_line
    return float(min(margin, high - low) if is_capped else margin)


def lacking_pulls(answer: Selection, counts: IntArray) -> IntArray:
    """The pulls that each arm needs, if no answer is to rest on a single reward."""
    lacking, arms = np.zeros_like(counts), answer.selected
    if not answer.comparisons.is_contest:  # Features may speak for a long list.
        arms = arms[counts[arms] > 0]
    lacking[arms] = np.clip(2 - counts[arms], 0, answer.posterior.capacity[arms])
    return lacking


def describe_late_pulls(progress: Progress) -> tuple[Message, ...]:
    """Say that a margin allows for pending pulls, if it may."""
    if not late_shares(progress.counts, progress.late).any():
        return ()
    sentence = Message(
        "It allows for the worst from {:pull} still pending, since a late result need "
        "not be a typical one.",
        int(progress.late.sum()),
    )
    return (sentence,)
