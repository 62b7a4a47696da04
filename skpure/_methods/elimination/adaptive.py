"""Algorithms 1 and 3 of Zhu et al. (2021), which differ only in the dimension.

Line numbers are those of the paper's boxes, which agree from line 5 on. The loop of
line 2 is the run's, and the tolerance 2⁻ᵏ is in units of the first one. The manual
lists each departure from the paper.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from skpure._inference.proof.least_squares import log_term
from skpure._inference.proof.truncation import linear_error
from skpure._inference.tally import Tally
from skpure._messages import Message
from skpure._methods.audit import Linearity
from skpure._methods.clauses import bounded_linear_clause
from skpure._methods.elimination.linear import GENEROSITY, LinearMethod, LinearState
from skpure._methods.elimination.rounds import EliminationPlan, Round, noise_of
from skpure._run.facts import Facts
from skpure._run.records import Plan
from skpure._typing import IntArray

# Pulls grow as 1 / (tolerance - bias)², so the bias may take only this share.
_MAX_BIAS_SHARE = 0.75
# A round that the bias held back is the last, unless it drops this share of points.
_MIN_PROGRESS = 0.25


@dataclass(eq=False, kw_only=True)
class AdaptiveMethod(LinearMethod):
    """Algorithm 1: the dimension grows as the tolerance shrinks."""

    C: float | None  # None: to be guessed
    misspecification: float
    gap_by_norm: float = math.inf  # the largest gap that C allows
    objection: str | None = None  # to a C that assumes the answer

    def begin(self, facts: Facts, earlier: LinearState | None = None) -> LinearState:
        # Line 1: every arm survives.
        return replace(super().begin(facts), violation=self.objection)

    def plan_round(self, state: LinearState, facts: Facts, this: Round) -> Plan:
        # Line 3: d = d_eff(4 · 2⁻ᵏ).
        d = self.dimension_at(facts, this.tolerance)
        # Line 4: the misspecification γ̃(d) that keeping d dimensions induces.
        error = self.error(facts, d)
        # Line 5: the design λ and its value τ.
        design = self.design(facts, this.survivors, d)
        # Line 6: the bias ε_k, and N = 2 (1 + ζ) τ log(|S|² / δ_k) / (2⁻ᵏ - ε_k)².
        variance = (1 + self.zeta) * design.value
        bias = error * (2 + math.sqrt(variance))
        tolerance = max(this.tolerance, bias / _MAX_BIAS_SHARE)
        L = log_term(design.n_targets, this.k, facts.setting.delta)
        n_pulls = 2 * variance * L * (this.noise / (tolerance - bias)) ** 2
        # Line 7: round the design. The run makes the pulls of line 8.
        return self.allot(
            facts,
            this._replace(tolerance=tolerance),
            design.arms,
            design.weights,
            n_pulls,
            dimension=d,
            error=error,
            log_term=L,
            held_back=tolerance > this.tolerance,
        )

    def eliminate(
        self, state: LinearState, facts: Facts, plan: EliminationPlan, tally: Tally
    ) -> LinearState:
        # Line 9: least squares.
        fit = self.fit(facts, plan, tally)
        # Line 10: drop each arm that another leads by more than the width ω.
        beaten = fit.beaten()
        if plan.held_back and not plan.cut_short and beaten.mean() < _MIN_PROGRESS:
            state = replace(state, finished=True)
        return self.drop_points(state, facts, plan, fit, beaten)

    def dimension_at(self, facts: Facts, tolerance: float) -> int:
        """The dimension of a round with this tolerance, the constant included."""
        return self.effective_dimension(facts, 4 * tolerance)

    def effective_dimension(self, facts: Facts, accuracy: float) -> int:
        """Definition 1: the least d with γ(d) ≤ `accuracy`, or else the least γ(d)."""
        d, dropped = self.components.dimensions, self.components.tails
        dropped = dropped + self.components.residual
        errors = linear_error(self._norm(facts), dropped, self.misspecification)
        gamma = (16 + 8 * np.sqrt(4 * (1 + self.zeta) * d)) * errors
        gamma[0] = math.inf  # a constant alone tells no arms apart
        return int(d[np.argmax(gamma <= max(accuracy, gamma.min()))])

    def error(self, facts: Facts, dimension: int) -> float:
        kept = self.components
        dropped = kept.tails[kept.dimensions == dimension][0] + kept.residual
        return float(linear_error(self._norm(facts), dropped, self.misspecification))

    def largest_gap(self, facts: Facts) -> float:
        return min(super().largest_gap(facts), self.gap_by_norm)

    def linearity(self, facts: Facts, arms: IntArray) -> Linearity:
        kept, first = self.components, self.first_tolerance(facts)
        truncates = (
            kept.residual or self.dimension_at(facts, first) < kept.full_dimension
        )
        # C plays no part in a run that keeps everything, so it need not be true.
        norm = self.C if truncates and self.C else math.inf
        return super().linearity(facts, arms)._replace(norm=norm)

    def assumption(self, facts: Facts) -> str:
        return bounded_linear_clause(self._norm(facts), self.misspecification)

    def doubts(self) -> tuple[str, ...]:
        guess = Message(
            "`C` was guessed; a certificate needs a `C` that you know to be true."
        )
        return (guess,) if self.C is None else ()

    def _norm(self, facts: Facts) -> float:
        """C, or else a guess that lets the means vary far more than rewards do."""
        if self.C is not None:
            return self.C
        setting, kept = facts.setting, self.components
        scale = max(setting.width or 0, noise_of(facts), GENEROSITY * setting.epsilon)
        return GENEROSITY * scale / (kept.tails[0] + kept.residual or 1)


@dataclass(eq=False, kw_only=True)
class FixedMethod(AdaptiveMethod):
    """Algorithm 3: one dimension throughout."""

    n_components: int | None

    def dimension_at(self, facts: Facts, tolerance: float) -> int:
        # Line 1: the d that was given, or else d_eff(ε), as in Remark 6.
        return self.n_components or self.effective_dimension(
            facts, facts.setting.epsilon
        )
