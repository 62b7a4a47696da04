"""The linear baseline of Fiez et al. (2019): Algorithm 1 with nothing left out."""

from dataclasses import dataclass

from skpure._inference.proof.least_squares import log_term
from skpure._inference.tally import Tally
from skpure._messages import Message
from skpure._methods.clauses import LINEAR
from skpure._methods.elimination.linear import LinearMethod, LinearState
from skpure._methods.elimination.rounds import EliminationPlan, Round
from skpure._run.facts import Facts
from skpure._run.records import Plan


@dataclass(eq=False, kw_only=True)
class RageMethod(LinearMethod):
    """Keeps every dimension, and so allows for no bias."""

    def plan_round(self, state: LinearState, facts: Facts, this: Round) -> Plan:
        d = self.components.full_dimension
        design = self.design(facts, this.survivors, d)
        L = log_term(design.n_targets, this.k, facts.setting.delta)
        variance = (1 + self.zeta) * design.value
        n_pulls = 2 * variance * L * (this.noise / this.tolerance) ** 2
        return self.allot(
            facts, this, design.arms, design.weights, n_pulls, dimension=d, log_term=L
        )

    def eliminate(
        self, state: LinearState, facts: Facts, plan: EliminationPlan, tally: Tally
    ) -> LinearState:
        fit = self.fit(facts, plan, tally)
        return self.drop_points(state, facts, plan, fit, fit.beaten())

    def assumption(self, facts: Facts) -> str:
        return LINEAR

    def doubts(self) -> tuple[str, ...]:
        doubt = Message(
            "The features were truncated; a certificate needs all of them, or "
            "`method='AdaptiveElimination'` with a `C` that bounds what was dropped."
        )
        return (doubt,) if self.components.residual else ()
