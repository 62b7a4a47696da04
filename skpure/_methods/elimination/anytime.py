"""Algorithm 4 of Zhu et al. (2021): no bound on the misspecification is known.

Line numbers are those of the paper's box. Every arm survives at first (line 2), and
the loop of line 3 is the run's.
"""

from dataclasses import dataclass

from skpure._inference.proof.least_squares import log_term
from skpure._inference.tally import Tally
from skpure._messages import Message
from skpure._methods.elimination.linear import LinearMethod, LinearState
from skpure._methods.elimination.rounds import EliminationPlan, Round
from skpure._run.facts import Facts
from skpure._run.records import Plan


@dataclass(eq=False, kw_only=True)
class AnytimeMethod(LinearMethod):
    """Leaves half of each tolerance for a bias of unknown size."""

    can_certify = False

    n_components: int | None

    def plan_round(self, state: LinearState, facts: Facts, this: Round) -> Plan:
        # Line 1: a fixed d. A constant alone would find all arms equal, unopposed.
        kept = self.components
        d = max(self.n_components or kept.full_dimension, int(kept.dimensions[1]))
        # Lines 4 and 5: the design λ and its value τ.
        design = self.design(facts, this.survivors, d)
        # Line 6: N = 2²ᵏ · 8 (1 + ζ) τ log(|S|² / δ_k).
        L = log_term(design.n_targets, this.k, facts.setting.delta)
        variance = (1 + self.zeta) * design.value
        n_pulls = 8 * variance * L * (this.noise / this.tolerance) ** 2
        # Line 7: round the design. The run makes the pulls of line 8.
        return self.allot(
            facts, this, design.arms, design.weights, n_pulls, dimension=d, log_term=L
        )

    def eliminate(
        self, state: LinearState, facts: Facts, plan: EliminationPlan, tally: Tally
    ) -> LinearState:
        # Line 9: least squares.
        fit = self.fit(facts, plan, tally)
        # Line 10: recommend the leader, and drop each arm that trails it by 2⁻ᵏ.
        beaten = fit.estimates.max() - fit.estimates > plan.tolerance
        if plan.cut_short:  # the noise may then exceed the tolerance
            beaten &= fit.beaten()
        return self.drop_points(state, facts, plan, fit, beaten)

    def assumption(self, facts: Facts) -> str:
        return Message(
            "mean rewards are close to linear in the components that were kept",
            everyday="the main effects of the factors roughly add up",
        )

    def doubts(self) -> tuple[str, ...]:
        doubt = Message(
            "How close is unknown; a certificate needs `method='FixedElimination'` "
            "with `C` and `misspecification`."
        )
        return (doubt,)
