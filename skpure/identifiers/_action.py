"""The baseline that ignores features."""

import math
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from skpure._inference.proof.least_squares import log_term
from skpure._inference.tally import Tally
from skpure._typing import FloatArray, Matrix
from skpure.identifiers._docs import document_common
from skpure.identifiers._elimination import (
    BaseElimination,
    EliminationState,
    Round,
    Verdict,
)
from skpure.identifiers._records import Claim, Plan


@document_common
class ActionElimination(BaseElimination[EliminationState]):
    """Pull all surviving arms equally, and drop those that are surely beaten.

    The features play no part, so the certificate assumes nothing about them. Only
    :meth:`predict` looks at them, to give a row the estimate of the nearest arm.
    See :doc:`/elimination`.

    Parameters
    ----------
    {common_parameters}

    Attributes
    ----------
    {elimination_attributes}

    Examples
    --------
    >>> from skpure.oracles import BernoulliOracle
    >>> oracle = BernoulliOracle([0.2, 0.7, 0.4], random_state=0)
    >>> found = ActionElimination().fit(np.eye(3), oracle)
    >>> found.best_arm_, found.guarantee_.kind
    (1, 'certified')
    """

    _state_class = EliminationState

    def _prepare(self, X: Matrix) -> dict[str, Any]:
        return {"X": X.copy()}

    def _plan_elimination(self, this: Round) -> Plan:
        n_arms = len(this.survivors)
        L = log_term(n_arms, this.k, self._run.setting.delta)
        each = math.ceil(4 * L * (this.noise / this.tolerance) ** 2)
        weights = np.full(n_arms, 1 / n_arms)
        return self._share_out(this, this.survivors, weights, each * n_arms, log_term=L)

    def _judge(self, state: EliminationState, plan: Plan, tally: Tally) -> Verdict:
        best = int(tally.means.argmax())
        variances = 1 / tally.counts + 1 / tally.counts[best]
        widths = plan.data["noise"] * np.sqrt(2 * plan.data["log_term"] * variances)
        gaps = tally.means[best] - tally.means
        epsilon = np.delete(widths - gaps, best).max(initial=0)
        return Verdict(plan.arms[gaps > widths], int(plan.arms[best]), epsilon)

    def _estimate(self, state: EliminationState, tally: Tally) -> FloatArray:
        means = np.full(self._run.setting.n_arms, tally.means.mean())
        means[tally.arms] = tally.means
        return means

    def _claim(self) -> Claim | None:
        epsilon = self._run.state.epsilon
        return None if epsilon is None else Claim(epsilon)

    def _predict(self, X: Matrix) -> FloatArray:
        nearest = pairwise_distances_argmin(X, self._run.features["X"])
        return self._run.state.means[nearest]
