"""Elimination by optimal design and least squares: Algorithms 1, 3, 4 and RAGE."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge

from skpure._inference.proof.least_squares import Fit, fit_round, log_term
from skpure._inference.tally import Sample, Tally
from skpure._typing import BoolArray, FloatArray, Matrix
from skpure._validation import check_count
from skpure.design._solver import solve_design
from skpure.identifiers._assumptions import noise_doubts
from skpure.identifiers._audit import add_misfit, earlier_samples, plan_audit
from skpure.identifiers._clauses import equal_rows_clauses, twins
from skpure.identifiers._elimination import (
    BaseElimination,
    EliminationState,
    Round,
    Verdict,
)
from skpure.identifiers._featured import CANNOT_PREDICT, FeaturedIdentifier
from skpure.identifiers._geometry import order_features, with_constant
from skpure.identifiers._records import Claim, Plan

# Pulls grow as 1 / (tolerance - bias)², so the bias may take only this share.
_MAX_BIAS_SHARE = 0.75
# A round that the bias held back is the last, unless it drops this share of points.
_MIN_PROGRESS = 0.25


@dataclass(kw_only=True)
class LinearState(EliminationState):
    """Adds the fit behind ``predict``, which is no part of the proof."""

    coef: FloatArray = field(default_factory=lambda: np.empty(0))
    intercept: float | None = None


class LinearElimination(BaseElimination[LinearState], FeaturedIdentifier[LinearState]):
    """A method picks a dimension, and bounds what the other dimensions may hide."""

    _state_class = LinearState
    zeta: float
    initial_tolerance: float | None

    @abstractmethod
    def _dimension(self, tolerance: float) -> int:
        """The dimension of a round, the constant included."""

    @abstractmethod
    def _model(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The assumptions about the features, and the doubts about them."""

    def _error(self, dimension: int) -> float:
        """How far a mean may be from a linear function in that dimension."""
        return 0.0

    def _audited_class(self) -> tuple[float, float]:
        """The norm bound and the misspecification that the audit tests."""
        return math.inf, 0.0

    def _margin(self, tolerance: float, bias: float) -> float:
        """What the noise may add to a difference."""
        return tolerance - bias

    def _beaten(self, fit: Fit, plan: Plan) -> BoolArray:
        return fit.beaten()

    def _prepare(self, X: Matrix) -> dict[str, Any]:
        schedule = self._schedule(self.zeta, self.initial_tolerance)
        Z, residual = self._fit_embedding(X)
        features, self._rotation = order_features(
            Z, self._run.seed(1), self._stated_norm, self._run.setting.epsilon
        )
        features["residual"] += residual
        return features | schedule | {"audit": bool(getattr(self, "audit", False))}

    @property
    def _full_dimension(self) -> int:
        return int(self._run.features["dimensions"][-1])

    def _forced_dimension(self, features: dict[str, Any], wanted: Any) -> int | None:
        """`n_components`, raised so as to split no tie, or lowered to all there are."""
        if wanted is None:
            return None
        dimensions = features["dimensions"]
        index = np.searchsorted(dimensions, check_count(wanted, "n_components"))
        return int(dimensions[min(index, len(dimensions) - 1)])

    def _initial_state(self) -> LinearState:
        state = super()._initial_state()
        state.violation = self._run.features.get("violation")
        for sample in earlier_samples(self._run):
            self._test_fit(state, sample)
        if np.ptp(self._run.features["point_of"][state.in_play]) == 0:
            state.epsilon = self._twin_gap(state.best_arm)
            state.finished = True
        return state

    def _plan_round(self, n: int | None, rng: np.random.Generator) -> Plan | None:
        run = self._run
        if run.features["audit"] and not run.state.audited:
            in_doubt = self._violation or noise_doubts(run) or self._model()[1]
            if not in_doubt and (audit := plan_audit(run, self._pulls_left, rng)):
                return audit
        return super()._plan_round(n, rng)

    def _plan_elimination(self, this: Round) -> Plan:
        run, features = self._run, self._run.features
        allowed = np.flatnonzero(run.allowed)
        points, first = np.unique(features["point_of"][allowed], return_index=True)
        targets = np.flatnonzero(np.isin(points, features["point_of"][this.survivors]))

        dimension = self._dimension(this.tolerance)
        Z = with_constant(features["points"], dimension, points)
        design = solve_design(Z[points], targets)
        variance = (1 + features["zeta"]) * design.value
        error = self._error(dimension)
        bias = error * (2 + math.sqrt(variance))
        tolerance = max(this.tolerance, bias / _MAX_BIAS_SHARE)
        L = log_term(len(targets), this.k, run.setting.delta)
        return self._share_out(
            this._replace(tolerance=tolerance),
            allowed[first],
            design.weights,
            2 * variance * L * (this.noise / self._margin(tolerance, bias)) ** 2,
            dimension=dimension,
            error=error,
            log_term=L,
            held_back=tolerance > this.tolerance,
        )

    def _judge(self, state: LinearState, plan: Plan, tally: Tally) -> Verdict:
        data, point_of = plan.data, self._run.features["point_of"]
        used = point_of[self._run.allowed]
        Z = with_constant(self._run.features["points"], data["dimension"], used)
        survivors = data["survivors"]
        targets, first, target_of = np.unique(
            point_of[survivors], return_index=True, return_inverse=True
        )
        fit = fit_round(
            Z[point_of[plan.arms]],
            # Without noise one pull is worth any number, so use the exact design.
            tally.counts if data["noise"] else data["weights"],
            tally.means,
            Z[targets],
            data["noise"],
            data["log_term"],
            data["error"],
        )
        beaten, best = self._beaten(fit, plan), int(fit.estimates.argmax())
        if data["held_back"] and not data["cut_short"]:
            state.finished |= bool(beaten.mean() < _MIN_PROGRESS)
        state.finished |= bool(beaten.sum() == len(targets) - 1)
        leader = int(survivors[first[best]])
        epsilon = max(fit.regret_bound(best), self._twin_gap(leader))
        return Verdict(survivors[beaten[target_of]], leader, epsilon)

    def _close_round(self, state: LinearState, plan: Plan, sample: Sample) -> None:
        super()._close_round(state, plan, sample)
        self._test_fit(state, sample)
        if plan.data["kind"] == "audit":
            state.audited = True
            state.finished |= bool(state.violation)

    def _test_fit(self, state: LinearState, sample: Sample) -> None:
        run, features = self._run, self._run.features
        if features["audit"] and run.setting.noise is not None:
            tally = sample.tally()
            Z = features["points"][features["point_of"][tally.arms]]
            found = add_misfit(state.misfit, run, Z, tally, *self._audited_class())
            state.violation = state.violation or found

    def _twin_gap(self, arm: int) -> float:
        """How far an arm with the same features may be above `arm`."""
        has_twins = len(twins(self._run, arm)) > 1
        return 2 * self._error(self._full_dimension) if has_twins else 0.0

    def _claim(self) -> Claim | None:
        state = self._run.state
        if state.epsilon is None:
            return None
        assumptions, doubts = self._model()
        if not self._twin_gap(state.best_arm):
            assumptions += equal_rows_clauses(self._run)
        if len(twins(self._run, state.best_arm)) == self._run.n_allowed:
            doubts += (
                "The features do not tell any arms apart, so none was compared; "
                "CertifiedIdentifier(C=None) needs no features.",
            )
        return Claim(state.epsilon, assumptions, doubts)

    def _unmet_warning(self) -> str | None:
        state, epsilon = self._run.state, self._run.setting.epsilon
        if not state.finished or self._violation or (state.epsilon or 0) <= epsilon:
            return None
        return (
            f"epsilon={epsilon:g} is out of reach: misspecification and dropped "
            f"components allow only {state.epsilon:.3g}. Keep more components, or "
            "lower C or misspecification if that is still true."
        )

    def _describe_round(self, plan: Plan) -> dict[str, Any]:
        return {"dimension": plan.data.get("dimension", 0)}

    def _estimate(self, state: LinearState, tally: Tally) -> FloatArray:
        points, point_of = self._run.features["points"], self._run.features["point_of"]
        radius = self._run.features["tails"][0] or 1.0
        noise = self._noise
        scale = max(float(np.ptp(tally.means)), noise, self._run.setting.epsilon)
        ridge = Ridge(alpha=max((noise / (10 * scale)) ** 2, 1e-20), solver="svd")
        ridge.fit(points[point_of[tally.arms]] / radius, tally.means, tally.counts)
        state.coef, state.intercept = ridge.coef_ / radius, float(ridge.intercept_)
        return (points @ state.coef)[point_of] + state.intercept

    def _predict(self, X: Matrix) -> FloatArray:
        if not hasattr(self, "_rotation"):
            raise ValueError(CANNOT_PREDICT)
        state, Z = self._run.state, self._embed(X)
        if state.intercept is None:
            return np.full(Z.shape[0], np.nan)
        return np.asarray(self._rotation.transform(Z)) @ state.coef + state.intercept
