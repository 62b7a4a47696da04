"""What is kept of a posterior, and the intervals that follow from it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from skpure._inference.model.posterior import Posterior
from skpure._run.facts import Facts
from skpure._run.records import Intervals, Lifts, Setting, State
from skpure._typing import FloatArray, IntArray

# The winner's lift is read when it looks best. Without this much more width, its 95%
# interval held the truth in about 91% of runs.
_FOR_SELECTION = 1.15


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelState(State):
    """The posterior's summary, so that reading a stored run needs no refit."""

    sds: FloatArray
    p_good: FloatArray
    model_arm: int
    model_selected: IntArray | None = None  # its answer, unless that is `model_arm`
    model_regret: float | None = None  # the 1 - delta quantile, for that answer
    features_trusted: bool = True  # whether they speak for arms never measured
    lift_sds: FloatArray | None = None  # of each mean less the baseline's

    @property
    def model_answer(self) -> IntArray:
        """The arms that the model selects, best first."""
        if self.model_selected is None:
            return np.array([self.model_arm])
        return self.model_selected

    @staticmethod
    def blank(facts: Facts) -> "ModelState":
        """The state before any reward."""
        allowed = facts.allowed
        first, unknown = int(allowed.argmax()), np.full(len(allowed), np.nan)
        return ModelState(
            best_arm=first,
            means=unknown,
            in_play=allowed,
            sds=unknown,
            p_good=unknown,
            model_arm=first,
        )


def interval_sds(
    posterior: Posterior, facts: Facts
) -> tuple[FloatArray, FloatArray | None]:
    """The standard deviations for the intervals of the means, and of any lifts."""
    width, baseline = facts.setting.width, facts.setting.question.baseline
    sds, is_known = posterior.cautious_sd, facts.reward_counts() > 0
    is_known |= bool(posterior.predicted_spread) or not width
    if baseline is None:
        return np.where(is_known, sds, width or 0), None
    caution = sds**2 - posterior.sd**2
    lift_sds = _FOR_SELECTION * np.sqrt(
        posterior.difference_sd(baseline) ** 2 + caution + caution[baseline]
    )
    return (
        np.where(is_known, sds, width or 0),
        np.where(is_known & is_known[baseline], lift_sds, width or 0),
    )


def intervals_of(state: ModelState, facts: Facts) -> Intervals:
    """Each arm's interval, within what a mean may be."""
    half_width = -ndtri(facts.setting.delta / 2) * state.sds
    return Intervals(
        np.clip(state.means - half_width, *reach(facts)),
        np.clip(state.means + half_width, *reach(facts)),
        state.p_good,
        _lifts(state, facts.setting),
    )


def _lifts(state: ModelState, setting: Setting) -> Lifts | None:
    if (baseline := setting.question.baseline) is None:
        return None
    lifts = state.means - state.means[baseline]
    sds = np.full(len(lifts), np.nan) if state.lift_sds is None else state.lift_sds
    is_other, most = np.arange(len(lifts)) != baseline, setting.width or np.inf
    half_width = -ndtri(setting.delta / 2) * sds * is_other
    is_tie = (lifts == 0) & (half_width == 0)
    return Lifts(
        lifts,
        np.maximum(lifts - half_width, -most),
        np.minimum(lifts + half_width, most),
        np.where(is_tie, 0.0, ndtr(lifts / (sds + 1e-100))),
    )


def reach(facts: Facts) -> tuple[float, float]:
    """What a mean may be: in the range, or as far outside it as rewards were."""
    low, high = facts.setting.low, facts.setting.high
    if low is None or high is None:
        return -np.inf, np.inf
    if not facts.notes.overshoot:
        return low, high
    rewards = facts.sample().rewards
    return rewards.min(initial=low), rewards.max(initial=high)
