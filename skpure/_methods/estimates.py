"""What is kept of a posterior, and the intervals that follow from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from skpure._inference.model.posterior import Posterior
from skpure._run.facts import Facts
from skpure._run.records import Intervals, Lifts, Setting, State
from skpure._typing import FloatArray, IntArray

# An arm is pulled until it looks best or looks beaten, which is when its interval is
# read. Without this much more width, 95% intervals held the truth in about 90% of runs.
_FOR_SELECTION = 1.15


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelState(State):
    """The posterior's summary, so that reading a stored run needs no refit."""

    sds: FloatArray
    p_good: FloatArray
    model_arm: int
    model_selected: IntArray | None = None  # its answer, unless that is `model_arm`
    model_regret: float | None = None  # the margin that can be claimed for that answer
    measured_regret: float | None = None  # the same among measured arms, if it is less
    predicted_regret: float | None = None  # what the features predict for all arms
    midpoints: FloatArray | None = None  # of the intervals, unless they are the means
    features_trusted: bool = True  # whether they speak for arms never measured
    lift_sds: FloatArray | None = None  # of each mean less the baseline's
    outcomes: tuple[FloatArray, ...] = ()  # as in `Intervals`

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
            features_trusted=False,
            outcomes=tuple(np.array([unknown] * 3) for _ in facts.setting.outcomes),
        )


class Spreads(NamedTuple):
    """The `midpoints` of the intervals, and the deviations that set their widths."""

    midpoints: FloatArray
    sds: FloatArray
    lift_sds: FloatArray | None


def spreads_of(posterior: Posterior, facts: Facts) -> Spreads:
    """Intervals that hold for a typical arm, and for one of the best few too."""
    setting, held_out = facts.setting, posterior.held_out
    z = -ndtri(setting.delta / 2)
    means, sds = np.array(
        [(posterior.mean, posterior.sd), held_out.if_among_the_best(setting.delta)]
    ).swapaxes(0, 1)
    half_widths = _FOR_SELECTION * z * sds
    lower, upper = (means - half_widths).min(axis=0), (means + half_widths).max(axis=0)
    midpoints, sds = (lower + upper) / 2, (upper - lower) / (2 * z)
    is_exact = posterior.sd == 0
    midpoints[is_exact], sds[is_exact] = posterior.mean[is_exact], 0
    if setting.width and not held_out.features_predict:
        sds[~held_out.is_measured] = setting.width
    if (baseline := setting.question.baseline) is None:
        return Spreads(midpoints, sds, None)
    added = sds**2 - (_FOR_SELECTION * posterior.sd) ** 2
    variances = (_FOR_SELECTION * posterior.difference_sd(baseline)) ** 2
    return Spreads(midpoints, sds, np.abs(variances + added + added[baseline]) ** 0.5)


def intervals_of(state: ModelState, facts: Facts) -> Intervals:
    """Each arm's interval, within what a mean may be."""
    half_width = -ndtri(facts.setting.delta / 2) * state.sds
    midpoints = state.means if state.midpoints is None else state.midpoints
    return Intervals(
        np.clip(midpoints - half_width, *reach(facts)),
        np.clip(midpoints + half_width, *reach(facts)),
        state.p_good,
        _lifts(state, midpoints, facts.setting),
        state.outcomes,
    )


def outcome_estimates(posterior: Posterior, facts: Facts) -> FloatArray:
    """Rows of an outcome's means and of their intervals' ends, in its own sign."""
    if not facts.n_rewards:
        return np.full((3, facts.setting.n_arms), np.nan)
    midpoints, sds, _ = spreads_of(posterior, facts)
    half_width = -ndtri(facts.setting.delta / 2) * sds * facts.setting.sign
    rows = [posterior.mean, midpoints - half_width, midpoints + half_width]
    return facts.setting.sign * np.clip(rows, *reach(facts))


def _lifts(state: ModelState, midpoints: FloatArray, setting: Setting) -> Lifts | None:
    if (baseline := setting.question.baseline) is None:
        return None
    lifts = state.means - state.means[baseline]
    sds = np.full(len(lifts), np.nan) if state.lift_sds is None else state.lift_sds
    is_other, most = np.arange(len(lifts)) != baseline, setting.width or np.inf
    half_width = -ndtri(setting.delta / 2) * sds * is_other
    is_tie = (lifts == 0) & (half_width == 0)
    centres = midpoints - midpoints[baseline]  # less shrunk than the means are
    return Lifts(
        lifts,
        np.maximum(np.minimum(centres - half_width, lifts), -most),
        np.minimum(np.maximum(centres + half_width, lifts), most),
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
