"""Do the selected arms' own readings bear a decision out?

A decision takes an arm for being good enough, so a lucky one needs no lead. Where many
good arms just miss a limit, one seems to meet it by luck, and the model draws it toward
the ordinary arms that do. And an arm that fails rarely, or has a long tail, looks both
good and steady until that shows.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.stop import Assessment
from skpure._inference.model.held_out import HeldOut
from skpure._inference.model.posterior import Posterior
from skpure._inference.question.base import NEVER
from skpure._inference.tally import Sample
from skpure._outcome import Limit
from skpure._typing import FloatArray, IntArray

# An unseen reading may be so many times as far out as the tail is long so far. With
# less, lognormal readings with σ = 1 too often pass a limit that they miss.
_TAIL = 3.0


class Tails(NamedTuple):
    """All `readings`, and their range. There are none if their noise is stated."""

    readings: Sample | None
    ends: tuple[float, float]

    def drops(
        self, own: HeldOut, arms: IntArray, side: int, delta: float
    ) -> FloatArray:
        """How far bad readings that are too rare to have shown could move each mean."""
        if self.readings is None:
            return np.zeros(len(arms))
        values, means = side * self.readings.rewards, side * own.own_mean[arms]
        worst, ends = min(side * end for end in self.ends), (values.min(), values.max())
        if np.isin(values, self.ends).all():
            depths = means - worst
        elif np.isin(values, ends).all():
            depths = means - ends[0]
        else:
            depths = np.minimum(_TAIL * self._lopsidedness(side), means - worst)
        rates = 1 - delta ** (1 / np.maximum(own.counts[arms], 1))
        return np.maximum(depths, 0) * rates

    def _lopsidedness(self, side: int) -> float:
        """How much further repeats have fallen below their mean than risen above it."""
        assert self.readings
        arms, rewards, blocks, _ = self.readings
        groups = np.unique(arms * (blocks.max() + 2) + blocks, return_inverse=True)[1]
        means = np.bincount(groups, rewards) / np.bincount(groups)
        residuals = side * (rewards - means[groups])
        return float(-residuals.min() - residuals.max())


def confirm_limit(
    assessment: Assessment,
    selected: IntArray,
    outcome: Posterior,
    tails: Tails,
    limit: Limit,
    delta: float,
) -> Assessment:
    """Withhold a claim until the readings stand out among as many tries as arms."""
    if assessment.measured_margin == math.inf:
        return assessment
    own, arms = outcome.held_out, selected[outcome.capacity[selected] > 0]
    share = delta / max(own.is_measured.sum(), 1)
    leads = limit.side * (own.own_mean[arms] - limit.bound) + limit.epsilon
    luck = -stdtrit(max(own.n_repeats, 1), share) * own.own_sd[arms]
    arms = arms[leads < luck + tails.drops(own, arms, limit.side, delta)]
    if not arms.size:
        return assessment
    return _widened(_wanting(assessment, arms, outcome), math.inf)


def confirm_rewards(
    assessment: Assessment, answer: Selection, tails: Tails, delta: float
) -> Assessment:
    """Widen the margin to what holds if a selected arm has yet to show its failures."""
    if assessment.measured_margin == math.inf:
        return assessment
    posterior, question, selected, epsilon = answer
    arms = selected[posterior.capacity[selected] > 0]
    drops = tails.drops(posterior.held_out, arms, 1, delta)
    arms, drops = arms[drops > 0], drops[drops > 0]
    means = np.where(posterior.allowed, posterior.mean, -np.inf)
    losses = np.zeros(len(arms))
    for row, arm in enumerate(arms):
        lowered = means.copy()
        lowered[arm] -= drops[row]
        losses[row] = question.loss(selected, lowered)
    if not (losses > epsilon).any():
        return assessment
    if assessment.may_end:
        assessment = _wanting(assessment, arms[losses > epsilon], posterior)
    return _widened(assessment, math.inf if losses.max() > NEVER / 2 else losses.max())


def _wanting(
    assessment: Assessment, arms: IntArray, posterior: Posterior
) -> Assessment:
    wanted, urgency = assessment.wanted.copy(), assessment.urgency.copy()
    more = np.minimum(1 + posterior.held_out.counts[arms] / 2, posterior.capacity[arms])
    wanted[arms], urgency[arms] = np.maximum(wanted[arms], more), 1
    return assessment._replace(wanted=wanted, urgency=urgency)


def _widened(assessment: Assessment, margin: float) -> Assessment:
    return assessment._replace(
        margin=max(assessment.margin, float(margin)),
        measured_margin=max(assessment.measured_margin, float(margin)),
        may_end=False,
    )
