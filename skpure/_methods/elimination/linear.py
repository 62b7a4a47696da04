"""The steps that Algorithms 1, 3 and 4 and RAGE share: a design, and least squares.

Arms with equal rows are one point, so these steps translate between the two.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge

from skpure._inference.proof.least_squares import LeastSquares, fit_round
from skpure._inference.tally import Tally
from skpure._messages import Message, Option
from skpure._methods.audit import Auditable, Linearity
from skpure._methods.clauses import equal_rows_clauses, twins, unpulled_scope
from skpure._methods.components import Components
from skpure._methods.elimination.rounds import (
    Elimination,
    EliminationPlan,
    EliminationState,
    drop,
    noise_of,
)
from skpure._run.facts import Facts
from skpure._run.records import Claim, Features, Limits, NoClaim, Plan
from skpure._typing import BoolArray, FloatArray, IntArray, Matrix
from skpure.design._solver import solve_design

CANNOT_PREDICT = (
    "A campaign stores its arms' features, not the steps that made them, so it "
    "cannot predict new rows. Its own arms are in estimated_means_."
)
# Coefficients are taken to be at most this many times what the rewards suggest. It
# is generous, so that it keeps a fit finite and hardly biases it.
GENEROSITY = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearState(EliminationState):
    """Adds the fit behind ``predict``, which is no part of the proof."""

    coef: FloatArray = field(default_factory=lambda: np.empty(0))
    intercept: float | None = None


class RoundDesign(NamedTuple):
    """The paper's λ, as `weights` on `arms`, and its value τ."""

    arms: IntArray
    weights: FloatArray
    value: float
    n_targets: int  # the distinct points among the survivors


@dataclass(eq=False, kw_only=True)
class LinearMethod(Elimination[LinearState], Auditable[LinearState]):
    """Works in some of the leading `components`."""

    state_class = LinearState

    components: Components

    @abstractmethod
    def assumption(self, facts: Facts) -> str:
        """What is assumed of the features, as a clause."""

    def doubts(self) -> tuple[str, ...]:
        """Why that assumption supports no certificate."""
        return ()

    def error(self, facts: Facts, dimension: int) -> float:
        """The paper's γ̃(d): how far a mean may be from linear in that dimension."""
        return 0.0

    def design(self, facts: Facts, survivors: IntArray, dimension: int) -> RoundDesign:
        """The design over all arms that best tells the survivors apart."""
        allowed, point_of = np.flatnonzero(facts.allowed), self.components.point_of
        points, first = np.unique(point_of[allowed], return_index=True)
        targets = np.flatnonzero(np.isin(points, point_of[survivors]))
        Z = self.components.with_constant(dimension, points)
        solved = solve_design(Z[points], targets)
        return RoundDesign(allowed[first], solved.weights, solved.value, len(targets))

    def fit(self, facts: Facts, plan: EliminationPlan, tally: Tally) -> LeastSquares:
        """Least squares on one round, with an estimate for each surviving point."""
        point_of = self.components.point_of
        Z = self.components.with_constant(plan.dimension, point_of[facts.allowed])
        return fit_round(
            Z[point_of[plan.arms]],
            # Without noise one pull is worth any number, so use the exact design.
            tally.counts if plan.noise else plan.weights,
            tally.means,
            Z[np.unique(point_of[plan.survivors])],
            plan.noise,
            plan.log_term,
            plan.error,
        )

    def drop_points(
        self,
        state: LinearState,
        facts: Facts,
        plan: EliminationPlan,
        fit: LeastSquares,
        beaten: BoolArray,
    ) -> LinearState:
        """Eliminate the arms of the `beaten` points, and vouch for the leader."""
        points = self.components.point_of[plan.survivors]
        _, first, target_of = np.unique(points, return_index=True, return_inverse=True)
        best = int(fit.estimates.argmax())
        leader = int(plan.survivors[first[best]])
        regret = max(fit.regret_bound(best), self._twin_gap(facts, leader))
        if np.count_nonzero(~beaten) == 1:
            state = replace(state, finished=True)
        dropped = plan.survivors[beaten[target_of]]
        return drop(state, facts, plan, dropped, leader, regret)

    def begin(self, facts: Facts, earlier: LinearState | None = None) -> LinearState:
        state = super().begin(facts)
        if np.ptp(self.components.point_of[state.in_play]):
            return state
        gap = self._twin_gap(facts, state.best_arm)
        return replace(state, epsilon=gap, finished=True)

    def linearity(self, facts: Facts, arms: IntArray) -> Linearity:
        points = self.components.points.value[self.components.point_of[arms]]
        error = self.error(facts, self.components.full_dimension)
        return Linearity(points, math.inf, error)

    def rests_on_a_guess(self) -> bool:
        return bool(self.doubts())

    def report(self, state: LinearState, facts: Facts) -> Claim | NoClaim:
        if state.epsilon is None:
            return NoClaim()
        assumptions: tuple[str, ...] = (self.assumption(facts),)
        doubts = self.doubts()
        equal = twins(state.best_arm, self.components.point_of, facts.allowed)
        if not self._twin_gap(facts, state.best_arm):
            assumptions += equal_rows_clauses(equal)
        if len(equal) == facts.n_allowed:
            doubts += (
                Message(
                    "The <features> do not tell any <arms> apart, so none was "
                    "compared; `method='CertifiedIdentifier'` without `C` needs none."
                ),
            )
        return Claim(
            state.epsilon,
            assumptions,
            doubts,
            unpulled_scope(facts),
            calibrated=not doubts,
        )

    def warning(self, state: LinearState, facts: Facts, limits: Limits) -> str | None:
        epsilon, refuted = facts.setting.epsilon, facts.notes.violation
        if not state.finished or state.violation or refuted:
            return None
        if (state.epsilon or 0) <= epsilon:
            return None
        return Message(
            "{} is out of reach: misspecification and dropped components allow only "
            "{:.3g}. Keep more components, or lower `C` or `misspecification` if that "
            "is still true.",
            Option("epsilon", epsilon),
            state.epsilon,
        )

    def dimension(self, plan: Plan) -> int:
        return plan.dimension if isinstance(plan, EliminationPlan) else 0

    def with_means(self, state: LinearState, facts: Facts, tally: Tally) -> LinearState:
        points, point_of = self.components.points.value, self.components.point_of
        radius, noise = self.components.tails[0] or 1.0, noise_of(facts)
        scale = max(float(np.ptp(tally.means)), noise, facts.setting.epsilon)
        ridge = Ridge(max((noise / (GENEROSITY * scale)) ** 2, 1e-20), solver="svd")
        ridge.fit(points[point_of[tally.arms]] / radius, tally.means, tally.counts)
        coef, intercept = ridge.coef_ / radius, float(ridge.intercept_)
        means = (points @ coef)[point_of] + intercept
        return replace(state, means=means, coef=coef, intercept=intercept)

    def features(self) -> Features:
        kept = self.components
        return Features(kept.points.value[kept.point_of], kept.residual, True)

    def predict(self, state: LinearState, facts: Facts, rows: Matrix) -> FloatArray:
        if self.components.rotation is None:
            raise ValueError(CANNOT_PREDICT)
        if state.intercept is None:
            return np.full(rows.shape[0], np.nan)
        points = np.asarray(self.components.rotation.transform(rows))
        return points @ state.coef + state.intercept

    def _twin_gap(self, facts: Facts, arm: int) -> float:
        """How far an arm with the same features may be above `arm`."""
        if len(twins(arm, self.components.point_of, facts.allowed)) == 1:
            return 0.0
        return 2 * self.error(facts, self.components.full_dimension)
