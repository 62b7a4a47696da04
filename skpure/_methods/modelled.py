"""What the methods that keep a posterior over the arms' mean rewards share."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import ndtri

from skpure._inference.model.noise import NoiseBounds
from skpure._inference.model.posterior import Posterior, Prior
from skpure._inference.model.recommendation import Recommendation, recommend
from skpure._inference.model.second_opinion import SecondOpinion
from skpure._inference.planning.allocation import (
    MAX_FIELD,
    plan_exact,
    plan_for_budget,
    plan_to_stop,
)
from skpure._methods.clauses import unpulled_scope
from skpure._run.facts import Facts
from skpure._run.ledger import TOLD
from skpure._run.method import Method
from skpure._run.records import (
    Claim,
    Deferred,
    Intervals,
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
_RECOMMENDATION_STREAM = 7


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelState(State):
    """The posterior's summary, so that reading a stored run needs no refit."""

    sds: FloatArray
    p_good: FloatArray
    model_arm: int
    model_regret: float | None = None  # its 1 - delta quantile, for `model_arm`
    features_trusted: bool = True  # whether they speak for arms never measured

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
        self.opinions: tuple[Posterior, Setting, Opinions] | None = None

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

    def opinions(self, facts: Facts) -> Opinions:
        """Recommend an arm, and have the recommendation checked."""
        setting, posterior = facts.setting, self.posterior(facts)
        if not self._fit.opinions or self._fit.opinions[:2] != (posterior, setting):
            epsilon, delta = setting.epsilon, setting.delta
            rng = setting.rng(facts.n_rewards, _RECOMMENDATION_STREAM)
            first = recommend(posterior, epsilon, delta, setting.high, rng)
            second = SecondOpinion(posterior, first.arm, epsilon, delta)
            self._fit.opinions = posterior, setting, Opinions(first, second)
        return self._fit.opinions[2]

    def estimate(self, state: M, facts: Facts) -> M:
        """Update the estimates and the model's own recommendation, and no more."""
        if not facts.n_rewards:
            return state
        setting, counts = facts.setting, _counts(facts)
        posterior, (first, second) = self.posterior(facts), self.opinions(facts)
        regret = np.inf
        if posterior.is_noiseless and counts[facts.allowed].all():
            regret = 0.0
        elif facts.n_rewards >= _least_rewards(facts) and (
            counts[first.arm] > (0 if posterior.is_noiseless else 1)
        ):
            regret = min(second.least_margin(first.regret), setting.width or np.inf)
        sds = posterior.sd
        if setting.width and not posterior.predicted_spread:
            sds = np.where(counts > 0, sds, setting.width)
        return replace(
            state,
            means=_within_range(posterior.mean, setting),
            sds=sds,
            p_good=np.minimum(first.p_good, 1 / (1 + second.risk)),
            model_arm=first.arm,
            model_regret=float(regret) if regret < np.inf else None,
            features_trusted=bool(second.trusts_features),
        )

    def checks(self, facts: Facts, n_pulls: int) -> FloatArray:
        """The pulls that the second opinion wants of a round of at most this size."""
        counts, (first, second) = _counts(facts), self.opinions(facts)
        wanted, most = second.checks(counts), float(n_pulls)
        if first.regret > facts.setting.epsilon:
            most *= _FIRST_CHECKS_SHARE
            if not first.is_nearly_sure(facts.setting.delta):
                wanted *= counts == 0
        return wanted * (most / max(wanted.sum(), most))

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
        posterior, epsilon = self.posterior(facts), facts.setting.epsilon
        pending = facts.count_by_arm(facts.ledger.pending())
        counts = _counts(facts)
        leader = state.model_arm if counts.any() else posterior.leader
        if not self.trust_features and (to_budget or not counts[facts.allowed].all()):
            posterior = self._guide(facts)
            leader = posterior.leader
        if posterior.is_noiseless:
            seen = counts + pending > 0
            return plan_exact(posterior, leader, n_pulls, seen=seen, rng=rng)
        # A design's bounded field is too narrow for a big batch, and in a large pool
        # where nothing stands out yet.
        is_big = min(n_pulls, facts.n_allowed // 2) > MAX_FIELD
        lead = posterior.mean[leader] - posterior.mean.mean()
        is_early = posterior.rest.size > 0 and lead < epsilon / 2
        needs_breadth = (is_big or is_early) and limits.pulls_left >= 2 * n_pulls
        if to_budget and not needs_breadth:
            return plan_for_budget(
                posterior,
                leader,
                n_pulls,
                epsilon=epsilon,
                pulls_left=limits.pulls_left,
                pending=pending,
                rng=rng,
            )
        checks = None
        if counts.any() and not to_budget:
            checks = self.checks(facts, n_pulls + int(pending.sum()))
        return plan_to_stop(
            posterior,
            leader,
            n_pulls,
            epsilon=epsilon,
            counts=counts,
            pending=pending,
            checks=checks,
            rng=rng,
        )

    def model_claim(self, state: M, facts: Facts, remedy: str) -> Claim | NoClaim:
        """The model's estimate for `model_arm`. `remedy` says what would certify it."""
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
            once = "The leading arm has not been measured twice."
            reasons = [once] if _counts(facts)[state.model_arm] < 2 else []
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
            _within_range(state.means - half_width, facts.setting),
            _within_range(state.means + half_width, facts.setting),
            state.p_good,
        )

    def predict(self, state: M, facts: Facts, rows: Matrix) -> FloatArray:
        if not facts.n_rewards:
            return np.full(rows.shape[0], np.nan)
        return _within_range(self._guide(facts).predict(rows), facts.setting)


def _counts(facts: Facts) -> IntArray:
    """How many rewards each arm has."""
    return facts.count_by_arm(facts.ledger.status == TOLD)


def _unmeasured(state: ModelState, facts: Facts) -> tuple[str, ...]:
    """Say how many of the arms have no reward, if any, and what was made of them."""
    number = np.count_nonzero(_counts(facts)[facts.allowed] == 0)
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


def _within_range(means: FloatArray, setting: Setting) -> FloatArray:
    return means if setting.low is None else np.clip(means, setting.low, setting.high)
