"""The base of identifiers that keep a posterior over the arms' mean rewards."""

import hashlib
from dataclasses import dataclass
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
from skpure._typing import FloatArray, IntArray, Matrix
from skpure.identifiers._featured import FeaturedIdentifier
from skpure.identifiers._records import Claim, State

MAX_ARMS = 5_000_000
# Fewer rewards say too little about the scale and the noise to support a claim.
MIN_REWARDS = 20
# With nothing stated about the noise, equal rewards may only precede a rare event.
MIN_EQUAL_REWARDS = 1000
_VERDICT_STREAM = 7


@dataclass(kw_only=True)
class ModelState(State):
    """The posterior's summary, so that reading a stored run needs no refit."""

    sds: FloatArray
    p_good: FloatArray
    model_arm: int = 0
    model_regret: float | None = None  # its 1 - delta quantile, for `model_arm`


M = TypeVar("M", bound=ModelState)


class ModelledIdentifier(FeaturedIdentifier[M]):
    """Refits the model from the ledger, and reports what it believes."""

    def _prepare(self, X: Matrix) -> dict[str, Any]:
        n_arms = self._run.setting.n_arms
        if n_arms > MAX_ARMS:
            raise ValueError(
                f"{type(self).__name__} takes at most {MAX_ARMS:,} arms; got "
                f"{n_arms:,}. Filter the pool, or search a random part of it."
            )
        self.__dict__.pop("_cache", None)
        Z, residual = self._fit_embedding(X)
        return {"Z": Z.copy() if Z is X else Z, "residual": residual}

    def _blank_estimates(self) -> dict[str, Any]:
        """The fields of a `ModelState` before any reward."""
        allowed = self._run.allowed
        first = int(allowed.argmax())
        unknown = {
            name: np.full(len(allowed), np.nan) for name in ("means", "sds", "p_good")
        }
        return {
            "best_arm": first,
            "model_arm": first,
            "model_regret": None,
            "in_play": allowed,
            **unknown,
        }

    def _posterior(self) -> Posterior:
        """The posterior given every reward in the ledger, refitted only if needed."""
        run, setting = self._run, self._run.setting
        cache = self.__dict__.setdefault("_cache", {})
        if cache.get("Z") is not run.features["Z"]:
            cache.clear()
            cache.update(Z=run.features["Z"], model=Prior(run.features["Z"]))
        sample, allowed = run.sample(), run.allowed
        key = hashlib.sha256(
            b"".join(part.tobytes() for part in (*sample, allowed))
        ).digest()
        if cache.get("key") != key:
            bounds = NoiseBounds(
                setting.epsilon,
                None if setting.noise_is_from_range else setting.noise,
                None
                if setting.low is None or setting.high is None
                else (setting.low, setting.high),
            )
            cache.update(
                posterior=cache["model"].condition(sample, bounds, allowed), key=key
            )
        return cache["posterior"]

    def _learn(self, state: M) -> None:
        """Update the estimates and the model's own recommendation, and no more."""
        run, setting = self._run, self._run.setting
        arms = run.sample().arms
        if not len(arms):
            blank = self._blank_estimates()
            for name in ("means", "sds", "p_good", "model_arm", "model_regret"):
                setattr(state, name, blank[name])
            return
        posterior = self._posterior()
        verdict = recommend(
            posterior,
            setting.epsilon,
            setting.delta,
            setting.high,
            run.rng(len(arms), _VERDICT_STREAM),
        )
        state.means, state.sds = self._within_range(posterior.mean), posterior.sd
        state.p_good, state.model_arm = verdict.p_good, verdict.arm
        if posterior.is_noiseless and np.isin(np.flatnonzero(run.allowed), arms).all():
            state.model_regret = 0.0
        elif len(arms) >= self._least_rewards():
            state.model_regret = float(min(verdict.regret, setting.width or np.inf))
        else:
            state.model_regret = None

    def _least_rewards(self) -> int:
        """How many rewards a claim needs."""
        run = self._run
        unbounded = run.setting.noise is None and not run.notes.from_table
        if unbounded and np.ptp(run.sample().rewards) == 0:
            return MIN_EQUAL_REWARDS
        return MIN_REWARDS

    def _search_counts(
        self, n_pulls: int, rng: np.random.Generator, *, to_budget: bool
    ) -> IntArray:
        """Share out pulls for the best answer on the budget, or the soonest stop."""
        run, posterior = self._run, self._posterior()
        pending = np.bincount(self.pending(), minlength=run.setting.n_arms)
        counts = np.bincount(run.sample().arms, minlength=run.setting.n_arms)
        leader = run.state.model_arm if counts.any() else posterior.leader
        if posterior.is_noiseless:
            return plan_exact(
                posterior, leader, n_pulls, seen=counts + pending > 0, rng=rng
            )
        shared: dict[str, Any] = {
            "epsilon": run.setting.epsilon,
            "pending": pending,
            "rng": rng,
        }
        if to_budget and not self._needs_breadth(n_pulls, leader):
            return plan_for_budget(
                posterior, leader, n_pulls, pulls_left=self._pulls_left, **shared
            )
        return plan_to_stop(posterior, leader, n_pulls, counts=counts, **shared)

    def _needs_breadth(self, n_pulls: int, leader: int) -> bool:
        """Whether the bounded field of a design is too narrow for this batch.

        It is for a big batch, and in a large pool where nothing stands out yet.
        """
        run, posterior = self._run, self._posterior()
        is_big = min(n_pulls, run.n_allowed // 2) > MAX_FIELD
        lead = posterior.mean[leader] - posterior.mean.mean()
        is_early = posterior.rest.size > 0 and lead < run.setting.epsilon / 2
        return bool(is_big or is_early) and self._pulls_left >= 2 * n_pulls

    def _model_claim(self, remedy: str) -> Claim | None:
        """The model's word on `model_arm`. `remedy` says what would certify it."""
        regret = self._run.state.model_regret
        if regret is None:
            return None
        return Claim(
            regret, doubts=(f"It rests on a model fitted to the rewards; {remedy}",)
        )

    def _intervals(self) -> dict[str, FloatArray]:
        """Each arm's own 1 - delta interval, and its chance of being ε-good."""
        state = self._run.state
        half_width = -ndtri(self._run.setting.delta / 2) * state.sds
        return {
            "lower": self._within_range(state.means - half_width),
            "upper": self._within_range(state.means + half_width),
            "p_good": state.p_good,
        }

    def _predict(self, X: Matrix) -> FloatArray:
        rows = self._embed(X)
        if not len(self._run.sample().arms):
            return np.full(rows.shape[0], np.nan)
        return self._within_range(self._posterior().predict(rows))

    def _within_range(self, means: FloatArray) -> FloatArray:
        setting = self._run.setting
        return (
            means if setting.low is None else np.clip(means, setting.low, setting.high)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in super().__getstate__().items()
            if name != "_cache"
        }
