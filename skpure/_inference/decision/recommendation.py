"""How a posterior answers a question, how wrong that may be, and what is in doubt."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from skpure._inference.decision.scenarios import Scenarios, select
from skpure._inference.model.arms.posterior import Posterior
from skpure._inference.question import SINGLE_BEST, Question
from skpure._typing import BoolArray, FloatArray, IntArray

# Fewer samples are quicker, but the margin for their error delays the stop.
_N_SAMPLES, _MAX_SAMPLES = 1200, 4800
# Times δ. With more, the small last rounds begin sooner, and there are more of them.
_NEARLY_SURE = 3
# With fewer samples than this in the tail, a union bound backs the quantile.
_MIN_TAIL = 24
# A plan compares rivals with this many of the selected arms. Each costs a pass.
_MAX_PIVOTS = 4
_N_PLANNING_SAMPLES = 384
# The part of the rivals' pulls that looks for a better answer, and not for a wrong
# one. A better answer makes every comparison cheaper, unless it is with a threshold.
_SEARCH_SHARE = 0.4
_TINY = 1e-300


class Recommendation(NamedTuple):
    """The answer `selected`, best first, and the single best guess `arm`.

    `regret` bounds how wrong the answer is, and `p_wrong` is the chance that this is
    more than ε. `p_good` is each arm's chance to be at most ε short of the line.
    """

    arm: int
    selected: IntArray
    regret: float
    p_wrong: float
    p_good: FloatArray

    def is_nearly_sure(self, delta: float) -> bool:
        """Whether the chance of error is close enough to δ to prepare for the stop."""
        return self.p_wrong < _NEARLY_SURE * delta


class Stakes(NamedTuple):
    """The comparisons on which an answer hangs, each of a rival with a pivot.

    `rivals` weighs each arm by the doubt about it, and sums to 1. `pivots` is each
    arm's share in being the other side: the weakest selected arm, or the baseline. A
    fixed threshold has none. `p_kept` and `p_good` are the pivots' chances to stay
    in the exact answer, and within ε of it.
    """

    rivals: FloatArray
    pivots: FloatArray
    p_kept: FloatArray
    p_good: FloatArray


def recommend(
    posterior: Posterior,
    epsilon: float,
    delta: float,
    ceiling: float | None,
    rng: np.random.Generator,
    question: Question = SINGLE_BEST,
) -> Recommendation:
    """Select the arms that are most often right, and bound the regret at 1 - δ.

    No mean can exceed `ceiling`, if there is one.
    """
    estimates = np.where(posterior.allowed, posterior.mean, -np.inf)
    selected = first_answer(posterior, question)
    n_samples = int(np.clip(math.ceil(_MIN_TAIL / delta), _N_SAMPLES, _MAX_SAMPLES))
    arms = posterior.arms[posterior.allowed[posterior.arms]]
    p_good = np.zeros(len(estimates))
    if question.threshold is None:
        # Arms that are never within epsilon of the answer need no samples.
        chances = posterior.exceedance(selected[-1], -epsilon)[arms]
        arms = np.append(arms[chances > 1e-3 * delta / len(posterior.arms)], selected)
    elif posterior.rest.size:
        leads, sds = _leads(posterior, question)
        p_good = ndtr((leads + epsilon) / sds) * posterior.allowed
    draws = Scenarios.draw(posterior, question, arms, n_samples, rng)
    is_drawn = np.isin(selected, draws.arms).all()
    if posterior.rest.size and is_drawn:
        best = posterior.sample_best_of_rest(n_samples, rng, question.n_best)
        draws = replace(draws, means=np.column_stack([draws.means, best]))
    if ceiling is not None:
        draws = replace(draws, means=np.minimum(draws.means, ceiling))
    p_good[draws.arms] = draws.p_good(epsilon)

    columns = select(draws.question, estimates[draws.arms], p_good[draws.arms])
    arm = posterior.leader
    if question.threshold is None:
        selected = draws.arms[columns]
        arm = int(selected[0])
    regrets = draws.regrets(columns)
    level = 1 - delta + np.sqrt(delta * (1 - delta) / n_samples)
    regret = float(np.quantile(regrets, min(level, 1)))
    p_wrong = float(np.mean(regrets > epsilon))
    if delta * n_samples < _MIN_TAIL or not is_drawn:

        def risk(margin: float) -> float:
            return float(misplaced(posterior, question, selected, margin).sum())

        regret = _least_margin(risk, max(regret, epsilon), delta)
        p_wrong = min(max(p_wrong, risk(epsilon)), 1)
    return Recommendation(arm, selected, regret, p_wrong, p_good)


def first_answer(posterior: Posterior, question: Question) -> IntArray:
    """Return the answer that the posterior means give, best first."""
    if question.is_single_best:
        return np.array([posterior.leader])
    allowed = posterior.allowed.copy()
    if question.threshold is None:
        allowed[posterior.rest] = False
    return select(question, np.where(allowed, posterior.mean, -np.inf))


def misplaced(
    posterior: Posterior,
    question: Question,
    selected: IntArray,
    margin: float,
    max_pivots: int | None = None,
) -> FloatArray:
    """Return the chance that each arm puts the answer wrong by more than `margin`.

    Their sum bounds the chance that any does, unless `max_pivots` cuts the work short.
    """
    if question.threshold is not None:
        leads, sds = _leads(posterior, question)
        leads[selected] *= -1
        return ndtr((leads - margin) / sds) * question.eligible(posterior.allowed)
    weakest = np.argsort(posterior.mean[selected] - posterior.sd[selected])
    chances = np.zeros(len(posterior.mean))
    for pivot in selected[weakest[:max_pivots]]:
        chances += posterior.exceedance(pivot, margin)
    chances[selected] = 0
    return np.minimum(chances, 1)


def close_calls(
    posterior: Posterior, question: Question, selected: IntArray
) -> FloatArray:
    """Return each arm's chance to be misplaced, or 1 if it may set the line."""
    chances = misplaced(posterior, question, selected, 0.0, _MAX_PIVOTS)
    if question.threshold is None:
        chances[selected] = 1
    elif question.baseline is not None:
        chances[question.baseline] = 1
    return chances


def contenders(
    posterior: Posterior,
    selected: IntArray | int,
    delta: float,
    question: Question = SINGLE_BEST,
) -> BoolArray:
    """Return `selected` and enough rivals to hold the exact answer by chance 1 - δ."""
    selected = np.atleast_1d(selected)
    chances = misplaced(posterior, question, selected, 0.0, _MAX_PIVOTS)
    chances[selected] = 1
    ordered = np.sort(chances)
    n_unlikely = np.searchsorted(np.cumsum(ordered), delta, side="right")
    return chances >= np.append(ordered, np.inf)[n_unlikely]


def stakes(
    posterior: Posterior,
    question: Question,
    selected: IntArray,
    epsilon: float,
    rng: np.random.Generator,
) -> Stakes:
    """Weigh each rival by its chance to put the answer wrong, or to improve it."""
    arms = posterior.arms[posterior.allowed[posterior.arms]]
    draws = Scenarios.draw(posterior, question, arms, _N_PLANNING_SAMPLES, rng)
    arms, is_rival = draws.arms, question.eligible(posterior.allowed)
    columns = np.flatnonzero(np.isin(arms, selected))
    pivots, p_kept, p_good = np.zeros((3, len(is_rival)))
    threat = misplaced(posterior, question, selected, epsilon, _MAX_PIVOTS)
    if question.threshold is not None:
        # Counting sees heavy tails, and the normal law sees what is rarely drawn.
        threat[arms] = np.maximum(threat[arms], draws.p_misplaced(columns, epsilon))
        if question.baseline is not None:
            pivots[question.baseline] = p_good[question.baseline] = 1
        return Stakes(_shares((threat + _TINY) * is_rival), pivots, p_kept, p_good)

    is_rival[selected] = False
    p_kept[arms], p_good[arms] = draws.p_good(0.0), draws.p_good(epsilon)
    rivals = (1 - _SEARCH_SHARE) * _shares((threat + _TINY) * is_rival)
    rivals += _SEARCH_SHARE * _shares(p_kept * is_rival)
    # The pivot is the weakest selected arm, in the draws that come nearest to error.
    own = draws.means[:, columns]
    gaps = draws.means[:, is_rival[arms]].max(axis=1, initial=-np.inf) - own.min(axis=1)
    worst = np.argsort(gaps)[-len(gaps) // 4 :]
    pivots[arms[columns]] = np.bincount(own[worst].argmin(axis=1), None, len(columns))
    return Stakes(_shares(rivals), _shares(pivots), p_kept, p_good)


def _shares(weights: FloatArray) -> FloatArray:
    return weights / (weights.sum() or 1)


def _leads(posterior: Posterior, question: Question) -> tuple[FloatArray, FloatArray]:
    """Return how far above a threshold's line each arm is, and the error of that."""
    baseline = question.baseline
    sds = posterior.sd if baseline is None else posterior.difference_sd(baseline)
    return posterior.mean - question.line(posterior.mean), sds + _TINY**0.5


def _least_margin(risk: Callable[[float], float], start: float, delta: float) -> float:
    """Return the least margin, from `start` up, whose `risk` is at most δ."""
    if risk(high := start) <= delta:
        return start
    while risk(high := 2 * high) > delta:
        pass
    slack = 1e-3 * start
    return brentq(lambda x: risk(x) - delta, high / 2, high, xtol=slack) + slack
