"""Algorithm 2 of Zhu et al. (2021): a network that is retrained after every round.

Line numbers are those of the paper's box. Every arm survives at first (line 1), and
the loop of line 2 is the run's. The manual lists each departure from the paper.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from skpure._inference.tally import Tally
from skpure._messages import Message
from skpure._methods.clauses import equal_rows_clauses, twins, unpulled_scope
from skpure._methods.elimination.rounds import (
    Elimination,
    EliminationPlan,
    EliminationState,
    Round,
    drop,
)
from skpure._run.facts import Facts
from skpure._run.records import Claim, Deferred, Features, NoClaim, Plan
from skpure._typing import FloatArray, IntArray, Matrix
from skpure.design._solver import solve_design
from skpure.embeddings._network_records import NetworkFit, NetworkStart
from skpure.embeddings._ntk import NTKEmbedding, Retrainer

# A round drops arms within an eighth of its tolerance, so a first tolerance above
# this multiple of ε would save pulls, and drop the best arm by chance.
_COARSEST_TOLERANCE = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class NeuralState(EliminationState):
    """Adds each round's trained network, and the prediction that an arm had to beat."""

    fits: list[NetworkFit] = field(default_factory=list)
    bars: list[float] = field(default_factory=list)


@dataclass(eq=False, kw_only=True)
class NeuralMethod(Elimination[NeuralState]):
    """Designs on the gradients of a network, and eliminates by its predictions."""

    state_class = NeuralState
    can_certify = False

    allocation: float | None
    X: Deferred[Matrix]
    point_of: IntArray
    network: Deferred[NetworkStart]
    template: NTKEmbedding | None  # how to build and train it

    def plan_round(self, state: NeuralState, facts: Facts, this: Round) -> Plan:
        # Line 3: the truncated SVD of the last network's gradients.
        Z = self.gradient_features(state)[1]
        d = Z.shape[1]
        if d == 1:  # One arm would do, but teaches a network nothing.
            Z = np.c_[np.ones(len(Z)), Z / (np.abs(Z).max() or 1)]
        # Line 4: the design λ and its value τ.
        arms = np.flatnonzero(facts.allowed)
        design = solve_design(Z[arms], np.searchsorted(arms, this.survivors))
        # Line 5: N = 2²ᵏ A (1 + ζ) log(|X|² / δ_k), with δ_k = δ / (8 k²).
        A = self.allocation or design.value
        L = math.log(8 * this.k**2 * len(arms) ** 2 / facts.setting.delta)
        n_pulls = A * (1 + self.zeta) * L * (this.noise / this.tolerance) ** 2
        # Line 6: round the design. The run makes the pulls of line 7.
        return self.allot(
            facts, this, arms, design.weights, n_pulls, dimension=d, wanted=n_pulls
        )

    def eliminate(
        self, state: NeuralState, facts: Facts, plan: EliminationPlan, tally: Tally
    ) -> NeuralState:
        survivors, regret = plan.survivors, plan.tolerance
        epsilon = facts.setting.epsilon
        # Line 8: train from the initial weights, on this round's rewards.
        fit, predicted = self._retrain(tally, plan.noise, facts.setting.delta)
        # Line 9: drop each arm that another leads by 2⁻ᵏ / 8 + 3 ε / 8.
        leader = survivors[predicted[survivors].argmax()]
        bar = predicted[leader] - (plan.tolerance / 8 + 3 * epsilon / 8)
        kept = predicted[survivors] > bar
        if plan.cut_short:  # That margin is too narrow for so few pulls.
            regret *= math.sqrt(max(plan.wanted / tally.counts.sum(), 1))
            kept[:], bar = True, predicted[survivors].min() - regret
        elif self._are_alike(survivors[kept]):
            regret = min(regret, epsilon)
        state = replace(
            state,
            means=np.where(state.in_play, predicted, state.means),
            fits=[*state.fits, fit],
            bars=[*state.bars, float(bar)],
        )
        return drop(state, facts, plan, survivors[~kept], leader, regret)

    def gradient_features(self, state: NeuralState) -> tuple[NTKEmbedding, FloatArray]:
        """The embedding with the latest round's network, and the arms under it."""
        fit = state.fits[-1] if state.fits else None
        return self._retrainer.embed(fit, self.X.value)

    def begin(self, facts: Facts, earlier: NeuralState | None = None) -> NeuralState:
        state = super().begin(facts)
        if self._are_alike(np.flatnonzero(state.in_play)):
            return replace(state, epsilon=0.0, finished=True)
        return state

    def first_tolerance(self, facts: Facts) -> float:
        coarsest = _COARSEST_TOLERANCE * facts.setting.epsilon
        return self.initial_tolerance or min(super().first_tolerance(facts), coarsest)

    def with_means(self, state: NeuralState, facts: Facts, tally: Tally) -> NeuralState:
        if state.fits:
            return state
        means = np.full(len(state.means), np.average(tally.means, weights=tally.counts))
        means[tally.arms] = tally.means
        return replace(state, means=means)

    def report(self, state: NeuralState, facts: Facts) -> Claim | NoClaim:
        if state.epsilon is None:
            return NoClaim()
        assumption = Message(
            "the network can learn each arm's mean from its features",
            everyday="a neural network can learn how well <an arm> does from its "
            "description",
        )
        doubt = Message(
            "The theorem for this method needs a far wider network and far more "
            "<pulls>, and it often errs among near ties. For a "
            "certificate, use `method='CertifiedIdentifier'`."
        )
        equal = twins(state.best_arm, self.point_of, facts.allowed)
        if len(equal) == facts.n_allowed:
            doubt = Message(
                "The <features> tell no <arms> apart, so none was compared. {}", doubt
            )
        assumptions = (assumption, *equal_rows_clauses(equal))
        return Claim(
            state.epsilon,
            assumptions,
            (doubt,),
            unpulled_scope(facts),
            calibrated=False,
        )

    def dimension(self, plan: Plan) -> int:
        return plan.dimension if isinstance(plan, EliminationPlan) else 0

    def features(self) -> Features:
        return Features(self.X.value)

    def predict(self, state: NeuralState, facts: Facts, rows: Matrix) -> FloatArray:
        # A later network has seen only the good arms, so a row is judged by the
        # round that would have dropped it.
        means, left = np.full(rows.shape[0], np.nan), np.arange(rows.shape[0])
        for fit, bar in zip(state.fits, state.bars, strict=True):
            if left.size:
                means[left] = self._retrainer.predict(fit, rows[left])
                left = left[means[left] > bar]
        return means

    def _retrain(
        self, tally: Tally, noise: float, delta: float
    ) -> tuple[NetworkFit, FloatArray]:
        """Train on one round's rewards; return the fit and each arm's estimate."""
        X = self.X.value
        fit = self._retrainer.train(X[tally.arms], tally.means, tally.counts)
        predicted = self._retrainer.predict(fit, X)
        # A network can smooth a narrow peak away. It may not overrule the pulls.
        L = math.log(2 * len(tally.arms) / delta)
        widths = noise * np.sqrt(2 * L / tally.counts)
        predicted[tally.arms] = predicted[tally.arms].clip(
            tally.means - widths, tally.means + widths
        )
        return fit, predicted

    @property
    def _retrainer(self) -> Retrainer:
        return Retrainer(self.template, self.network.value)

    def _are_alike(self, arms: IntArray) -> bool:
        return not np.ptp(self.point_of[arms])
