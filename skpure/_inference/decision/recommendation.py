"""How a posterior answers a question, and how wrong that may be."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skpure._inference.decision.margins import least_margin
from skpure._inference.decision.scenarios import Scenarios
from skpure._inference.model.posterior import Posterior, is_large_pool
from skpure._inference.question import Question
from skpure._inference.question.base import NEVER, best_first
from skpure._typing import BoolArray, FloatArray, IntArray

# Fewer samples are quicker, but the margin for their error delays the stop.
_N_SAMPLES, _MAX_SAMPLES = 1200, 4800
# Times δ. With more, the small last rounds begin sooner, and there are more of them.
_NEARLY_SURE = 3
# With fewer samples than this in the tail, a union bound backs the quantile.
_MIN_TAIL = 24


class Recommendation(NamedTuple):
    """The answer `selected`, best first, and the single best guess `arm`.

    `regret` bounds how wrong the answer is, and `p_wrong` is the chance that this is
    more than ε. `measured_regret` is the bound among the measured arms. `p_good` is
    each arm's chance to be at most ε short of the line.
    """

    arm: int
    selected: IntArray
    regret: float
    measured_regret: float
    p_wrong: float
    p_good: FloatArray

    def is_nearly_sure(self, delta: float) -> bool:
        """Whether the chance of error is close enough to δ to prepare for the stop."""
        return self.p_wrong < _NEARLY_SURE * delta


def recommend(
    posterior: Posterior,
    question: Question,
    epsilon: float,
    delta: float,
    ceiling: float,
    rng: np.random.Generator,
) -> Recommendation:
    """Select the arms that are most often right, and bound the regret at 1 - δ.

    No mean can exceed `ceiling`.
    """
    estimates = np.where(posterior.allowed, posterior.mean, -np.inf)
    selected = question.answer(posterior)
    n_samples = int(np.clip(math.ceil(_MIN_TAIL / delta), _N_SAMPLES, _MAX_SAMPLES))
    arms, p_good = question.screen(posterior, selected, epsilon, 1e-3 * delta)
    draws = Scenarios.draw(posterior, question, arms, n_samples, rng)
    undrawn, means = np.setdiff1d(selected, draws.arms), draws.means
    if not undrawn.size:
        best = posterior.sample_best_unlisted(n_samples, question.n_leaders, rng)
        means = np.column_stack([means, best])
    draws = replace(draws, means=np.minimum(means, ceiling))
    p_good[draws.arms] = draws.p_good(epsilon)

    columns = draws.question.select(estimates[draws.arms], p_good[draws.arms])
    selected = best_first(np.r_[draws.arms[columns], undrawn], estimates)
    regrets = draws.regrets(columns)
    level = min(1 - delta + np.sqrt(delta * (1 - delta) / n_samples), 1)
    regret = measured = float(np.quantile(regrets, level))
    p_wrong = float(np.mean(regrets > epsilon))
    is_measured = posterior.held_out.is_measured
    has_unmeasured = not is_measured[posterior.allowed].all()
    if has_unmeasured:
        measured = float(np.quantile(draws.regrets_among(is_measured, columns), level))
    looks = posterior.lucky_looks
    regret = draws.against_luck(regret, columns, delta, looks)
    measured = draws.against_luck(measured, columns, delta, looks, is_measured)
    regret, measured = (x if x < NEVER**0.9 else math.inf for x in (regret, measured))
    is_incomplete = undrawn.size or (
        is_large_pool(posterior) and not question.n_leaders
    )
    if delta * n_samples < _MIN_TAIL or is_incomplete:

        def risk(margin: float, among: BoolArray) -> float:
            return float(question.misplaced(posterior, selected, margin) @ among)

        def bound(start: float, among: BoolArray) -> float:
            if start == math.inf or risk(NEVER, among) > delta:
                return math.inf
            return least_margin(lambda x: risk(x, among) > delta, max(start, epsilon))

        regret = bound(regret, posterior.allowed)
        measured = bound(measured, is_measured) if has_unmeasured else regret
        p_wrong = min(max(p_wrong, risk(epsilon, posterior.allowed)), 1)
    arm = question.recommended(selected, estimates)
    return Recommendation(arm, selected, regret, measured, p_wrong, p_good)
