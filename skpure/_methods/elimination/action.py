"""The baseline that ignores features: action elimination."""

import math
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from skpure._inference.proof.least_squares import compare_means, log_term
from skpure._inference.tally import Tally
from skpure._methods.elimination.rounds import Elimination, EliminationPlan, Round, drop
from skpure._methods.elimination.rounds import EliminationState as State
from skpure._run.facts import Facts
from skpure._run.records import Claim, Deferred, Features, NoClaim, Plan
from skpure._typing import FloatArray, Matrix


@dataclass(eq=False, kw_only=True)
class ActionMethod(Elimination[State]):
    """Pulls all survivors equally. Only `predict` looks at `X`."""

    X: Deferred[Matrix]

    def plan_round(self, state: State, facts: Facts, this: Round) -> Plan:
        n_arms = len(this.survivors)
        L = log_term(n_arms, this.k, facts.setting.delta)
        n_pulls = n_arms * math.ceil(4 * L * (this.noise / this.tolerance) ** 2)
        weights = np.full(n_arms, 1 / n_arms)
        return self.allot(facts, this, this.survivors, weights, n_pulls, log_term=L)

    def eliminate(
        self, state: State, facts: Facts, plan: EliminationPlan, tally: Tally
    ) -> State:
        best, beaten, regret = compare_means(tally, plan.noise, plan.log_term)
        return drop(state, facts, plan, plan.arms[beaten], plan.arms[best], regret)

    def with_means(self, state: State, facts: Facts, tally: Tally) -> State:
        means = np.full(facts.setting.n_arms, tally.means.mean())
        means[tally.arms] = tally.means
        return replace(state, means=means)

    def report(self, state: State, facts: Facts) -> Claim | NoClaim:
        return NoClaim() if state.epsilon is None else Claim(state.epsilon)

    def features(self) -> Features:
        return Features(self.X.value)

    def predict(self, state: State, facts: Facts, rows: Matrix) -> FloatArray:
        return state.means[pairwise_distances_argmin(rows, self.X.value)]
