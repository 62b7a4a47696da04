"""What the methods that keep a posterior over the arms' mean rewards share."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import ndtr, ndtri

from skpure._inference.decision.recommendation import (
    Recommendation,
    recommend,
)
from skpure._inference.decision.second_opinion import SecondOpinion
from skpure._inference.model.arms.noise import NoiseBounds
from skpure._inference.model.arms.posterior import Posterior, Prior
from skpure._messages import Message, join
from skpure._methods.clauses import unpulled_scope
from skpure._run.facts import Facts
from skpure._run.method import Method
from skpure._run.records import (
    Claim,
    Deferred,
    Features,
    Intervals,
    Lifts,
    NoClaim,
    Setting,
    State,
)
from skpure._typing import FloatArray, IntArray, Matrix

MAX_ARMS = 5_000_000
# Fewer rewards say too little about the scale and the noise to support a claim.
MIN_REWARDS = 20
# With no noise stated, equal rewards below the top may only precede a rare success.
_MIN_EQUAL_REWARDS = 1000
# Times ε: what is claimed while a part of the answer rests on a single reward.
_NOT_QUITE = 1.01
# The winner's lift is read when it looks best. Without this much more width, its 95%
# interval held the truth in about 91% of runs.
_FOR_SELECTION = 1.15
_RECOMMENDATION_STREAM = 7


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


M = TypeVar("M", bound=ModelState)


class Opinions(NamedTuple):
    """The model's recommendation, and what the arms' own rewards say to it."""

    first: Recommendation
    second: SecondOpinion


class Fit:
    """A model's last fit, which is too large to pickle and can be made again."""

    def __init__(self) -> None:
        self._prior: Prior | None = None
        self._last: tuple[bytes, Posterior] | None = None
        self.first: tuple[Posterior, Setting, Recommendation] | None = None
        self.second: SecondOpinion | None = None

    def posterior(self, facts: Facts, features: Callable[[], Matrix]) -> Posterior:
        """The posterior given every reward in the ledger, refitted only if needed."""
        setting, sample, allowed = facts.setting, facts.sample(), facts.allowed
        bounds = NoiseBounds(setting.stated_noise)
        if setting.width and setting.low is not None and setting.high is not None:
            bounds = bounds._replace(reward_range=(setting.low, setting.high))
        data = b"".join(part.tobytes() for part in (*sample, allowed))
        digest = hashlib.sha256(data + repr(bounds).encode()).digest()
        if self._last is None or self._last[0] != digest:
            self._prior = self._prior or Prior(features())
            self._last = digest, self._prior.condition(sample, bounds, allowed)
        return self._last[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, ()


@dataclass(eq=False, kw_only=True)
class ModelledMethod(Method[M]):
    """Refits the model from the ledger, and reports what it believes."""

    Z: Deferred[Matrix]
    trust_features: bool = True
    _fit: Fit = field(default_factory=Fit, init=False)
    _fit_without_features: Fit = field(default_factory=Fit, init=False)

    def posterior(self, facts: Facts) -> Posterior:
        """The posterior that estimates the means, and decides when to stop."""
        if self.trust_features:
            return self.guide(facts)
        return self._fit_without_features.posterior(
            facts, lambda: np.zeros((facts.setting.n_arms, 1))
        )

    def guide(self, facts: Facts) -> Posterior:
        """The posterior with the features, trusted or not."""
        return self._fit.posterior(facts, lambda: self.Z.value)

    def recommendation(self, facts: Facts) -> Recommendation:
        """The posterior's answer to the question."""
        setting, posterior = facts.setting, self.posterior(facts)
        if not self._fit.first or self._fit.first[:2] != (posterior, setting):
            first = recommend(
                posterior,
                setting.epsilon,
                setting.delta,
                _reach(facts)[1],
                setting.rng(facts.n_rewards, _RECOMMENDATION_STREAM),
                setting.question,
            )
            self._fit.first, self._fit.second = (posterior, setting, first), None
        return self._fit.first[2]

    def opinions(self, facts: Facts) -> Opinions:
        """Answer the question, and have the answer checked."""
        setting, first = facts.setting, self.recommendation(facts)
        self._fit.second = self._fit.second or SecondOpinion(
            self.posterior(facts),
            setting.question,
            first.selected,
            setting.epsilon,
            setting.delta,
            facts.notes.newcomers,
        )
        return Opinions(first, self._fit.second)

    def summarised(self, state: M, facts: Facts) -> M:
        """Take up the posterior's estimates and its answer, unchecked."""
        question = facts.setting.question
        posterior, first = self.posterior(facts), self.recommendation(facts)
        baseline = question.baseline
        selected = None if question.is_single_best else first.selected
        return replace(
            state,
            means=np.clip(posterior.mean, *_reach(facts)),
            sds=posterior.sd,
            lift_sds=None if baseline is None else posterior.difference_sd(baseline),
            p_good=first.p_good,
            model_arm=first.arm,
            selected=selected,
            model_selected=selected,
            model_regret=first.regret,
        )

    def estimate(self, state: M, facts: Facts) -> M:
        """Update the estimates and the model's own recommendation, and no more."""
        if not facts.n_rewards:
            return state
        state, setting, counts = (
            self.summarised(state, facts),
            facts.setting,
            facts.reward_counts(),
        )
        posterior, (first, second) = self.posterior(facts), self.opinions(facts)
        lacking, regret = self.lacking(facts), np.inf
        if posterior.is_noiseless and counts[facts.allowed].all():
            regret = 0.0
        elif facts.n_rewards >= _least_rewards(facts) and not (
            first.selected.size and lacking[first.selected].all()
        ):
            regret = min(second.least_margin(first.regret), setting.width or np.inf)
            if lacking.any():
                regret = max(regret, _NOT_QUITE * setting.epsilon)
        # An overlooked arm would raise the line, unless that is a threshold.
        most_likely = 1 / (1 + second.risk * (setting.question.threshold is None))
        sds, lift_sds = posterior.cautious_sd, state.lift_sds
        if lift_sds is not None:
            caution = sds**2 - posterior.sd**2
            lift_sds = _FOR_SELECTION * np.sqrt(
                lift_sds**2 + caution + caution[setting.question.baseline]
            )
        if setting.width and not posterior.predicted_spread:
            sds = np.where(counts > 0, sds, setting.width)
            if lift_sds is not None:
                is_known = (counts > 0) & (counts[setting.question.baseline] > 0)
                lift_sds = np.where(is_known, lift_sds, setting.width)
        return replace(
            state,
            sds=sds,
            lift_sds=lift_sds,
            p_good=np.minimum(first.p_good, most_likely),
            model_regret=float(regret) if regret < np.inf else None,
            features_trusted=bool(second.trusts_features),
        )

    def lacking(self, facts: Facts) -> IntArray:
        """The pulls that each arm lacks, if no answer is to rest on a single reward."""
        counts, question = facts.reward_counts(), facts.setting.question
        arms = self.recommendation(facts).selected
        if question.threshold is not None:  # Features may speak for a long list.
            arms = arms[counts[arms] > 0]
        lacking = np.zeros_like(counts)
        least = 1 if self.posterior(facts).is_noiseless else 2
        lacking[arms] = np.maximum(least - counts[arms], 0)
        return lacking

    def model_claim(self, state: M, facts: Facts, remedy: str) -> Claim | NoClaim:
        """The model's claim for its answer. `remedy` says what would certify it."""
        if state.model_regret is not None:
            doubt = Message("It rests on a model fitted to the <rewards>; {}", remedy)
            return Claim(
                state.model_regret, doubts=(doubt,), scope=_unmeasured(state, facts)
            )
        if self.waits_for_rounds and (facts.round_is_open or not facts.n_rewards):
            return NoClaim()
        if not facts.n_rewards:
            return NoClaim(Message("There are no <rewards> yet."))
        if facts.n_rewards >= (least := _least_rewards(facts)):
            counts, reasons = facts.reward_counts()[state.model_answer], []
            if counts.size and counts.max() < 2:
                arms = "<arm> has" if counts.size == 1 else "<arms> have"
                reasons = [
                    Message("The leading {} not been measured twice.", Message(arms))
                ]
            return NoClaim(join(" ", [*reasons, *_unmeasured(state, facts)]))
        remark = Message("")
        if least == _MIN_EQUAL_REWARDS:
            remark = Message(
                " (or fewer, once they differ or if you give `reward_range`)",
                everyday=" unless they begin to differ",
            )
        reason = Message(
            "There are too few <rewards> to claim anything: {:,}, where the model "
            "needs {:,}{}.",
            *(facts.n_rewards, least, remark),
        )
        return NoClaim(reason)

    def intervals(self, state: M, facts: Facts) -> Intervals:
        half_width = -ndtri(facts.setting.delta / 2) * state.sds
        return Intervals(
            np.clip(state.means - half_width, *_reach(facts)),
            np.clip(state.means + half_width, *_reach(facts)),
            state.p_good,
            _lifts(state, facts.setting),
        )

    def features(self) -> Features:
        return Features(self.Z.value)

    def predict(self, state: M, facts: Facts, rows: Matrix) -> FloatArray:
        if not facts.n_rewards:
            return np.full(rows.shape[0], np.nan)
        return np.clip(self.guide(facts).predict(rows), *_reach(facts))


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


def _unmeasured(state: ModelState, facts: Facts) -> tuple[str, ...]:
    """Say how many of the arms have no reward, if any, and what was made of them."""
    number = np.count_nonzero(facts.reward_counts()[facts.allowed] == 0)
    if state.features_trusted or not number:
        return unpulled_scope(facts)
    template = "{:arm} {} never measured, and cannot yet be ruled out."
    return (Message(template, number, "was" if number == 1 else "were"),)


def _least_rewards(facts: Facts) -> int:
    """How many rewards a claim needs."""
    if facts.setting.noise is None and not facts.notes.from_table:
        rewards = facts.sample().rewards
        if rewards.min() == rewards.max() != facts.setting.high:
            return _MIN_EQUAL_REWARDS
    return MIN_REWARDS


def _reach(facts: Facts) -> tuple[float, float]:
    """What a mean may be: in the range, or as far outside it as rewards were."""
    low, high = facts.setting.low, facts.setting.high
    if low is None or high is None:
        return -np.inf, np.inf
    if not facts.notes.overshoot:
        return low, high
    rewards = facts.sample().rewards
    return rewards.min(initial=low), rewards.max(initial=high)
