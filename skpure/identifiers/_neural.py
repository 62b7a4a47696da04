"""Algorithm 2: elimination by a network that is retrained after every round."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from skpure._inference.tally import Tally
from skpure._typing import FloatArray, IntArray, Matrix, Seed
from skpure._validation import check_number
from skpure.design._solver import solve_design
from skpure.embeddings._ntk import NTKEmbedding
from skpure.embeddings._rows import distinct_rows
from skpure.exceptions import TruncationWarning
from skpure.identifiers._clauses import equal_rows_clauses
from skpure.identifiers._docs import document_common
from skpure.identifiers._elimination import (
    BaseElimination,
    EliminationState,
    Round,
    Verdict,
)
from skpure.identifiers._records import Claim, Plan

MAX_ARMS = 5_000


@dataclass(kw_only=True)
class NeuralState(EliminationState):
    """Adds each round's trained network, and the prediction that an arm had to beat."""

    fits: list[dict[str, Any]] = field(default_factory=list)
    bars: list[float] = field(default_factory=list)


@document_common
class NeuralElimination(BaseElimination[NeuralState]):
    """Eliminate the arms that a neural network predicts to be poor.

    This is Algorithm 2 of Zhu et al. (2021). Each round pulls by an optimal design
    on the network's gradients, retrains the network, and drops arms. It never
    certifies, and it can err far more often than `delta`. It needs
    torch and skorch. See :doc:`/neural`.

    Parameters
    ----------
    allocation : float or None, default=None
        The paper's A, to which a round's pulls are proportional. None takes the
        value of the round's design.
    {rounds}
    {common_parameters}
    embedding : NTKEmbedding or None, default=None
        The network and how to train it; None means ``NTKEmbedding()``. It is
        cloned. An earlier step of a Pipeline is out of reach, and is not retrained.

    Attributes
    ----------
    {elimination_attributes}
    embedding_ : NTKEmbedding
        The embedding with the latest round's network.

    Examples
    --------
    >>> from skpure.oracles import GaussianOracle
    >>> kelvin = np.arange(280, 380, 5)[:, None]
    >>> yields = 80 * np.exp(-(((kelvin[:, 0] - 310) / 12) ** 2))
    >>> oracle = GaussianOracle(yields, noise=5, random_state=0)
    >>> found = NeuralElimination(epsilon=5, random_state=0).fit(kelvin, oracle)
    >>> kelvin[found.best_arm_], found.guarantee_.kind
    (array([310]), 'estimated')
    """

    _state_class = NeuralState
    _can_certify = False

    def __init__(
        self,
        *,
        allocation: float | None = None,
        zeta: float = 0.1,
        initial_tolerance: float | None = None,
        epsilon: float = 0.1,
        delta: float = 0.05,
        noise: float | None = None,
        reward_range: tuple[float, float] | None = None,
        greater_is_better: bool = True,
        max_pulls: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        embedding: NTKEmbedding | None = None,
    ) -> None:
        super().__init__(
            epsilon=epsilon,
            delta=delta,
            noise=noise,
            reward_range=reward_range,
            greater_is_better=greater_is_better,
            max_pulls=max_pulls,
            random_state=random_state,
            verbose=verbose,
        )
        self.allocation = allocation
        self.zeta = zeta
        self.initial_tolerance = initial_tolerance
        self.embedding = embedding

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the default embedding can be set too."""
        is_nested = any(name.startswith("embedding__") for name in params)
        if is_nested and params.get("embedding", self.embedding) is None:
            params["embedding"] = NTKEmbedding()
        return super().set_params(**params)

    @property
    def embedding_(self) -> NTKEmbedding:
        """The embedding with the latest round's network."""
        return self._gradient_features()[0]

    def _plan_elimination(self, this: Round) -> Plan:
        run, features = self._run, self._run.features
        Z = self._gradient_features()[1]
        dimension = Z.shape[1]
        if dimension == 1:  # One arm would do, but teaches a network nothing.
            Z = np.c_[np.ones(len(Z)), Z / (np.abs(Z).max() or 1)]
        arms = np.flatnonzero(run.allowed)
        design = solve_design(Z[arms], np.searchsorted(arms, this.survivors))
        A = features["allocation"] or design.value
        L = math.log(8 * this.k**2 * len(arms) ** 2 / run.setting.delta)
        n_pulls = A * (1 + features["zeta"]) * L * (this.noise / this.tolerance) ** 2
        return self._share_out(
            this, arms, design.weights, n_pulls, dimension=dimension, wanted=n_pulls
        )

    def _judge(self, state: NeuralState, plan: Plan, tally: Tally) -> Verdict:
        data, epsilon = plan.data, self._run.setting.epsilon
        survivors, tolerance = data["survivors"], data["tolerance"]
        fit, predicted = self._retrain(tally, data["noise"])
        leader = survivors[predicted[survivors].argmax()]
        bar = predicted[leader] - (tolerance / 8 + 3 * epsilon / 8)
        kept = predicted[survivors] > bar
        if data["cut_short"]:  # The margin above is too narrow for so few pulls.
            tolerance *= math.sqrt(max(data["wanted"] / tally.counts.sum(), 1))
            kept[:], bar = True, predicted[survivors].min() - tolerance
        elif self._are_alike(survivors[kept]):
            tolerance = min(tolerance, epsilon)
        state.means[survivors] = predicted[survivors]
        state.fits.append(fit)
        state.bars.append(float(bar))
        return Verdict(survivors[~kept], leader, tolerance)

    def _retrain(self, tally: Tally, noise: float) -> tuple[dict[str, Any], FloatArray]:
        """Train on one round's rewards; return the fit and each arm's estimate."""
        X, embedding = self._run.features["X"], self._embedding(None)
        with _truncating_quietly():
            embedding.fit_rewards(X[tally.arms], tally.means, tally.counts)
        predicted = embedding.predict_rewards(X)
        # A network can smooth a narrow peak away. It may not overrule the pulls.
        L = math.log(2 * len(tally.arms) / self._run.setting.delta)
        widths = noise * np.sqrt(2 * L / tally.counts)
        predicted[tally.arms] = predicted[tally.arms].clip(
            tally.means - widths, tally.means + widths
        )
        return embedding._model.export_fit(), predicted

    def _prepare(self, X: Matrix) -> dict[str, Any]:
        schedule = self._schedule(self.zeta, self.initial_tolerance)
        allocation = self.allocation
        if allocation is not None:
            allocation = check_number(allocation, "allocation")
        embedding = self._unfitted_embedding()
        if embedding.random_state is None:
            embedding.random_state = self._run.seed()
        X = embedding._check_input(X, reset=True).copy()
        if X.shape[0] > MAX_ARMS and embedding.n_components in ("auto", None):
            raise ValueError(
                f"X has {X.shape[0]:,} arms. Past {MAX_ARMS:,}, each round's design "
                "is too slow in full dimension: pass NTKEmbedding(n_components=30), "
                "say, or use BayesianIdentifier, which is made for large pools."
            )
        return schedule | {
            "allocation": allocation,
            "X": X,
            "point_of": distinct_rows(X)[1],
            "network": embedding._untrained_model(X).export_start(),
        }

    def _unfitted_embedding(self) -> NTKEmbedding:
        if not isinstance(self.embedding, NTKEmbedding | None):
            raise TypeError(
                "embedding must be an NTKEmbedding, whose network is retrained; got "
                f"{self.embedding!r}. Put other transformers ahead in a Pipeline."
            )
        return NTKEmbedding() if self.embedding is None else clone(self.embedding)

    def _embedding(self, fit: dict[str, Any] | None) -> NTKEmbedding:
        """The run's network, with the weights of `fit` or else the initial ones."""
        start = self._run.features["network"]
        embedding = self._unfitted_embedding().set_params(random_state=start["seed"])
        return embedding._restore_model(start, fit)

    def _gradient_features(self) -> tuple[NTKEmbedding, FloatArray]:
        fits, X = self._run.state.fits, self._run.features["X"]
        embedding = self._embedding(fits[-1] if fits else None)
        with _truncating_quietly():
            return embedding, embedding._embed_with(embedding._model, X)

    def _are_alike(self, arms: IntArray) -> bool:
        return not np.ptp(self._run.features["point_of"][arms])

    def _initial_state(self) -> NeuralState:
        state = super()._initial_state()
        if self._are_alike(np.flatnonzero(state.in_play)):
            state.epsilon, state.finished = 0.0, True
        return state

    def _first_tolerance(self, noise: float) -> float:
        # A round drops arms within an eighth of its tolerance, so a coarse one
        # would drop the best arm by chance.
        tolerance = super()._first_tolerance(noise)
        is_given = self._run.features["tolerance"] is not None
        return tolerance if is_given else min(tolerance, 4 * self._run.setting.epsilon)

    def _claim(self) -> Claim | None:
        if self._run.state.epsilon is None:
            return None
        assumption = "the network can learn each arm's mean from its features"
        if n_unseen := np.count_nonzero(self._run.allowed & (self.pulls_ == 0)):
            assumption += f", though {n_unseen:,} of the arms had no pull"
        doubt = (
            "The theorem for this method needs a far wider network and far more "
            "pulls, and it can err far more often than stated. For a "
            "certificate, use CertifiedIdentifier."
        )
        if self._are_alike(np.flatnonzero(self._run.allowed)):
            doubt = f"The features tell no arms apart, so none was compared. {doubt}"
        assumptions = (assumption, *equal_rows_clauses(self._run))
        return Claim(self._run.state.epsilon, assumptions, (doubt,))

    def _describe_round(self, plan: Plan) -> dict[str, Any]:
        return {"dimension": plan.data.get("dimension", 0)}

    def _estimate(self, state: NeuralState, tally: Tally) -> FloatArray:
        if state.fits:
            return state.means
        means = np.full(len(state.means), np.average(tally.means, weights=tally.counts))
        means[tally.arms] = tally.means
        return means

    def _predict(self, X: Matrix) -> FloatArray:
        # A later network has seen only the good arms, so a row is judged by the
        # round that would have dropped it.
        state, means = self._run.state, np.full(X.shape[0], np.nan)
        rows = np.arange(X.shape[0])
        for fit, bar in zip(state.fits, state.bars, strict=True):
            if rows.size:
                means[rows] = self._embedding(fit)._model.predict(X[rows])
                rows = rows[means[rows] > bar]
        return means


@contextmanager
def _truncating_quietly() -> Iterator[None]:
    """The warning is about certificates, and this method gives none."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TruncationWarning)
        yield
