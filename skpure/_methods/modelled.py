"""What the methods that keep a posterior over the arms' mean rewards share."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import ndtr, ndtri

from skpure._inference.model.noise import NoiseBounds
from skpure._inference.model.posterior import Posterior, Prior
from skpure._inference.model.recommendation import (
    Recommendation,
    first_answer,
    recommend,
)
from skpure._inference.model.second_opinion import SecondOpinion
from skpure._inference.planning.allocation import (
    MAX_FIELD,
    Answer,
    Batch,
    busiest_group,
    plan_exact,
    plan_for_budget,
    plan_to_stop,
)
from skpure._methods.clauses import unpulled_scope
from skpure._run.facts import Facts
from skpure._run.ledger import CANCELLED, TOLD
from skpure._run.method import Method
from skpure._run.records import (
    Claim,
    Deferred,
    Features,
    Intervals,
    Lifts,
    Limits,
    NoClaim,
    Setting,
    State,
)
from skpure._typing import FloatArray, IntArray, Matrix

MAX_ARMS = 5_000_000
# Fewer rewards say too little about the scale and the noise to support a claim.
MIN_REWARDS = 20
# With nothing stated about the noise, equal rewards may only precede a rare event.
_MIN_EQUAL_REWARDS = 1000
# Until the model is sure, arms never measured take at most this share of a round if
# they bar a stop. The rest looks for a better leader, which makes every check cheaper.
_FIRST_CHECKS_SHARE = 0.5
# They take this share if they number so many times the pulls so far: the end of a large
# pool is out of reach, and following up its hits is what lets features earn trust.
_UNTRIED_SHARE, _OUT_OF_REACH = 0.25, 10
# The share of a budget that may go to making a claim possible, not a better answer.
_PRICE_OF_CLAIM = 0.1
# The share of a budget that seeks a large pool's single best arm, before its best few.
# With less, the list fills from a lower peak. With more, its last arms are less sure.
_CLIMBING_SHARE = 0.65
# Times ε: what is claimed while a part of the answer rests on a single reward.
_NOT_QUITE = 1.01
# The most of a round that goes to the baseline for the sake of the lifts alone.
_BASELINE_SHARE = 0.5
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
            return self._guide(facts)
        return self._fit_without_features.posterior(
            facts, lambda: np.zeros((facts.setting.n_arms, 1))
        )

    def _guide(self, facts: Facts) -> Posterior:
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
            reward_counts(facts),
        )
        posterior, (first, second) = self.posterior(facts), self.opinions(facts)
        lacking, regret = self._lacking(facts), np.inf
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

    def _lacking(self, facts: Facts) -> IntArray:
        """The pulls that each arm lacks, if no answer is to rest on a single reward."""
        counts, question = reward_counts(facts), facts.setting.question
        arms = self.recommendation(facts).selected
        if question.threshold is not None:  # Features may speak for a long list.
            arms = arms[counts[arms] > 0]
        lacking = np.zeros_like(counts)
        least = 1 if self.posterior(facts).is_noiseless else 2
        lacking[arms] = np.maximum(least - counts[arms], 0)
        return lacking

    def checks(self, facts: Facts, n_pulls: int) -> FloatArray:
        """The pulls that the second opinion wants of a round of at most this size."""
        counts, (first, second) = reward_counts(facts), self.opinions(facts)
        wanted = np.maximum(second.checks(counts), self._lacking(facts) > 0)
        most, untried = float(n_pulls), wanted[counts == 0].sum()
        if untried > _OUT_OF_REACH * (counts.sum() + most):
            wanted[counts == 0] *= _UNTRIED_SHARE * most / untried
        if first.regret > facts.setting.epsilon:
            most *= _FIRST_CHECKS_SHARE
            if not first.is_nearly_sure(facts.setting.delta):
                wanted *= counts == 0
        return wanted * (most / max(wanted.sum(), most))

    def baseline_pulls(self, state: M, facts: Facts, n_pulls: int) -> int:
        """How many pulls of a round of this size the baseline needs for the lifts."""
        baseline = facts.setting.question.baseline
        if baseline is None:
            return 0
        live = facts.count_by_arm(facts.ledger.status != CANCELLED)[baseline]
        most = math.ceil(_BASELINE_SHARE * n_pulls)
        return int(np.clip(_baseline_target(state, facts) - live, 0, most))

    def baseline_is_known(self, state: M, facts: Facts) -> bool:
        """Whether the baseline, if any, is measured well enough for a run to end."""
        baseline = facts.setting.question.baseline
        return baseline is None or bool(
            reward_counts(facts)[baseline] > _baseline_target(state, facts) / 2
        )

    def answer(self, state: M, facts: Facts, *, by_features: bool = False) -> Answer:
        """What a plan is to test: the model's answer, or that of its features."""
        question, posterior = facts.setting.question, self.posterior(facts)
        if by_features and not self.trust_features:
            posterior = self._guide(facts)
        elif facts.n_rewards:
            selected = state.model_answer
            return Answer(posterior, question, selected, facts.setting.epsilon)
        selected = first_answer(posterior, question)
        return Answer(posterior, question, selected, facts.setting.epsilon)

    def search_counts(
        self,
        state: M,
        facts: Facts,
        limits: Limits,
        n_pulls: int,
        rng: np.random.Generator,
        *,
        to_budget: bool,
    ) -> IntArray:
        """Allot pulls for the best answer on the budget, or for the soonest stop."""
        pending = facts.count_by_arm(facts.ledger.pending())
        batch = Batch(n_pulls, pending, n_pulls * facts.allowed)
        if limits.room is not None:
            batch = batch.within(limits.room)
        pulls = self._fill(batch, state, facts, limits, rng, to_budget=to_budget)
        if limits.groups is None:
            return pulls
        # Once the model is sure, only the group of an arm that bars the stop is of use.
        votes = pulls.astype(float)
        if facts.n_rewards and self.recommendation(facts).p_wrong < facts.setting.delta:
            barring = self.checks(facts, n_pulls)
            if not self.baseline_is_known(state, facts):
                barring[facts.setting.question.baseline] = n_pulls
            votes += n_pulls * np.maximum(barring - pending, 0) * (batch.room > 0)
        batch = batch.within(n_pulls * busiest_group(votes, limits.groups, rng))
        return self._fill(batch, state, facts, limits, rng, to_budget=to_budget)

    def _fill(
        self,
        batch: Batch,
        state: M,
        facts: Facts,
        limits: Limits,
        rng: np.random.Generator,
        *,
        to_budget: bool,
    ) -> IntArray:
        counts = reward_counts(facts)
        pulls = np.zeros_like(counts)
        if (baseline := facts.setting.question.baseline) is not None:
            wanted = self.baseline_pulls(state, facts, batch.size)
            pulls[baseline] = min(wanted, batch.room[baseline])
        by_features = to_budget or not counts[facts.allowed].all()
        answer = self.answer(state, facts, by_features=by_features)
        if answer.posterior.is_noiseless:
            batch = batch.after(pulls)
            return pulls + plan_exact(answer, batch, counts + batch.pending > 0, rng)
        left = limits.pulls_left
        if to_budget and not state.features_trusted and left <= limits.budget / 2:
            pulls += _last_unmeasured(batch.after(pulls), counts, limits, rng)
        if to_budget and left > (1 - _CLIMBING_SHARE) * limits.budget:
            answer = _for_climbing(answer)
        if to_budget and (left < 2 * batch.size or not _needs_breadth(answer, batch)):
            pulls += plan_for_budget(answer, batch.after(pulls), left, rng)
        if not (batch := batch.after(pulls)).size:
            return pulls
        checks = None
        if counts.any() and not to_budget:
            checks = self.checks(facts, batch.size + int(batch.pending.sum()))
        return pulls + plan_to_stop(answer, batch, counts, rng, checks)

    def model_claim(self, state: M, facts: Facts, remedy: str) -> Claim | NoClaim:
        """The model's claim for its answer. `remedy` says what would certify it."""
        if state.model_regret is not None:
            doubt = f"It rests on a model fitted to the rewards; {remedy}"
            return Claim(
                state.model_regret, doubts=(doubt,), scope=_unmeasured(state, facts)
            )
        if self.waits_for_rounds and (facts.round_is_open or not facts.n_rewards):
            return NoClaim()
        if not facts.n_rewards:
            return NoClaim("There are no rewards yet.")
        if facts.n_rewards >= (least := _least_rewards(facts)):
            counts, reasons = reward_counts(facts)[state.model_answer], []
            if counts.size and counts.max() < 2:
                arms = "arm has" if counts.size == 1 else "arms have"
                reasons = [f"The leading {arms} not been measured twice."]
            return NoClaim(" ".join([*reasons, *_unmeasured(state, facts)]))
        reason = (
            f"There are too few rewards to claim anything: {facts.n_rewards:,}, where "
            f"the model needs {least:,}"
        )
        if least == _MIN_EQUAL_REWARDS:
            reason += " (or fewer, once they differ or if you give reward_range)"
        return NoClaim(f"{reason}.")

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
        return np.clip(self._guide(facts).predict(rows), *_reach(facts))


def reward_counts(facts: Facts) -> IntArray:
    """How many rewards each arm has."""
    return facts.count_by_arm(facts.ledger.status == TOLD)


def _last_unmeasured(
    batch: Batch, counts: IntArray, limits: Limits, rng: np.random.Generator
) -> IntArray:
    """A pull of each arm that has none, and so bars any claim, if they are few."""
    unmeasured = (counts + batch.pending == 0) & (batch.room > 0)
    pulls = np.zeros_like(counts)
    if unmeasured.sum() <= min(_PRICE_OF_CLAIM * limits.budget, limits.pulls_left):
        pulls[rng.permutation(np.flatnonzero(unmeasured))[: batch.size]] = 1
    return pulls


def _for_climbing(answer: Answer) -> Answer:
    """In a large pool the best few lie around the very best, so seek that first."""
    posterior, question = answer.posterior, answer.question
    if not posterior.rest.size or question.n_best == 1:
        return answer
    question = replace(question, n_best=1)
    return answer._replace(question=question, selected=np.array([posterior.leader]))


def _needs_breadth(answer: Answer, batch: Batch) -> bool:
    """Whether a design's bounded field would be too narrow.

    It is for a big batch, and in a large pool where nothing stands out yet.
    """
    posterior = answer.posterior
    lead = posterior.mean[posterior.leader] - posterior.mean.mean()
    is_early = posterior.rest.size > 0 and lead < answer.epsilon / 2
    return is_early or min(batch.size, posterior.allowed.sum() // 2) > MAX_FIELD


def _baseline_target(state: ModelState, facts: Facts) -> int:
    """As many rewards as the leader has, or enough to know the baseline to ε / 2."""
    setting, counts = facts.setting, reward_counts(facts)
    baseline = setting.question.baseline
    if setting.noise == 0 and not setting.n_cases:
        return 1
    least = min(2, setting.n_cases or 2)
    if counts[baseline] < least:
        return least
    half_width = -ndtri(setting.delta / 2) * state.sds[baseline]
    enough = counts[baseline] * (2 * half_width / setting.epsilon) ** 2
    return max(least, math.ceil(min(counts[state.model_arm], enough)))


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
    number = np.count_nonzero(reward_counts(facts)[facts.allowed] == 0)
    if state.features_trusted or not number:
        return unpulled_scope(facts)
    arms = "1 arm was" if number == 1 else f"{number:,} arms were"
    return (f"{arms} never measured, and may have any mean.",)


def _least_rewards(facts: Facts) -> int:
    """How many rewards a claim needs."""
    unbounded = facts.setting.noise is None and not facts.notes.from_table
    if unbounded and np.ptp(facts.sample().rewards) == 0:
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
