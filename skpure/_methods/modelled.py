"""What the methods that keep a posterior over the arms' mean rewards share."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from scipy.special import ndtri

from skpure._inference.model.measurements import NoiseBounds
from skpure._inference.model.posterior import Posterior, Prior
from skpure._inference.model.recommendation import recommend
from skpure._inference.planning.allocation import (
    MAX_FIELD,
    plan_exact,
    plan_for_budget,
    plan_to_stop,
)
from skpure._run.facts import Facts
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
_MIN_REWARDS = 20
# With nothing stated about the noise, equal rewards may only precede a rare event.
_MIN_EQUAL_REWARDS = 1000
_RECOMMENDATION_STREAM = 7


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelState(State):
    """The posterior's summary, so that reading a stored run needs no refit."""

    sds: FloatArray
    p_good: FloatArray
    model_arm: int
    model_regret: float | None = None  # its 1 - delta quantile, for `model_arm`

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


@dataclass
class _Fitted:
    """The last fit, which is too large to pickle and can be made again."""

    prior: Prior | None = None
    posterior: Posterior | None = None
    digest: bytes = b""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Fitted, ()


@dataclass(eq=False, kw_only=True)
class ModelledMethod(Method[M]):
    """Refits the model from the ledger, and reports what it believes."""

    Z: Deferred[Matrix]
    _fitted: _Fitted = field(default_factory=_Fitted, init=False)

    def posterior(self, facts: Facts) -> Posterior:
        """The posterior given every reward in the ledger, refitted only if needed."""
        setting, fitted = facts.setting, self._fitted
        sample, allowed = facts.sample(), facts.allowed
        data = b"".join(part.tobytes() for part in (*sample, allowed))
        digest = hashlib.sha256(data).digest()
        if fitted.posterior is None or fitted.digest != digest:
            low, high = setting.low, setting.high
            bounds = NoiseBounds(
                setting.epsilon,
                setting.stated_noise,
                None
                if low is None or high is None or not setting.width
                else (low, high),
            )
            prior = fitted.prior or Prior(self.Z.value)
            posterior = prior.condition(sample, bounds, allowed)
            self._fitted = _Fitted(prior, posterior, digest)
            return posterior
        return fitted.posterior

    def estimate(self, state: M, facts: Facts) -> M:
        """Update the estimates and the model's own recommendation, and no more."""
        setting, arms = facts.setting, facts.sample().arms
        if not len(arms):
            return state
        posterior = self.posterior(facts)
        rng = setting.rng(len(arms), _RECOMMENDATION_STREAM)
        best = recommend(posterior, setting.epsilon, setting.delta, setting.high, rng)
        regret: float | None = None
        if (
            posterior.is_noiseless
            and np.isin(np.flatnonzero(facts.allowed), arms).all()
        ):
            regret = 0.0
        elif len(arms) >= _least_rewards(facts):
            regret = float(min(best.regret, setting.width or np.inf))
        return replace(
            state,
            means=_within_range(posterior.mean, setting),
            sds=posterior.sd,
            p_good=best.p_good,
            model_arm=best.arm,
            model_regret=regret,
        )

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
        counts = np.bincount(facts.sample().arms, minlength=len(pending))
        leader = state.model_arm if counts.any() else posterior.leader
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
        return plan_to_stop(
            posterior,
            leader,
            n_pulls,
            epsilon=epsilon,
            counts=counts,
            pending=pending,
            rng=rng,
        )

    def model_claim(self, state: M, facts: Facts, remedy: str) -> Claim | NoClaim:
        """The model's estimate for `model_arm`. `remedy` says what would certify it."""
        if state.model_regret is not None:
            doubt = f"It rests on a model fitted to the rewards; {remedy}"
            return Claim(state.model_regret, doubts=(doubt,))
        if self.waits_for_rounds and (facts.round_is_open or not facts.n_rewards):
            return NoClaim()
        if not facts.n_rewards:
            return NoClaim("There are no rewards yet.")
        if facts.n_rewards >= (least := _least_rewards(facts)):
            return NoClaim()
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
        return _within_range(self.posterior(facts).predict(rows), facts.setting)


def _least_rewards(facts: Facts) -> int:
    """How many rewards a claim needs."""
    unbounded = facts.setting.noise is None and not facts.notes.from_table
    if unbounded and np.ptp(facts.sample().rewards) == 0:
        return _MIN_EQUAL_REWARDS
    return _MIN_REWARDS


def _within_range(means: FloatArray, setting: Setting) -> FloatArray:
    return means if setting.low is None else np.clip(means, setting.low, setting.high)
