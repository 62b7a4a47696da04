"""Algorithm 1: elimination in a dimension that grows as the tolerance shrinks."""

import math
from typing import Any, Literal

import numpy as np

from skpure._typing import FloatArray, Matrix, Seed
from skpure._validation import check_number
from skpure.identifiers._audit import vacuous_norm
from skpure.identifiers._clauses import bounded_linear_clause
from skpure.identifiers._docs import document_common
from skpure.identifiers._geometry import diameter
from skpure.identifiers._linear import LinearElimination


@document_common
class AdaptiveElimination(LinearElimination):
    """Eliminate arms in as few dimensions as each round's tolerance allows.

    This is Algorithm 1 of Zhu et al. (2021). Each round keeps the leading principal
    components of the features, pulls by an optimal design, fits least squares, and
    drops the arms that are surely beaten. See :doc:`/elimination`.

    Parameters
    ----------
    {norm_bound}
    {rounds}
    {audit}
    {common_parameters}
    {embedding}

    Attributes
    ----------
    {elimination_attributes}

    Examples
    --------
    >>> from skpure.datasets import make_linear_clusters
    >>> X, oracle = make_linear_clusters(random_state=0)
    >>> found = AdaptiveElimination(C=1, random_state=0).fit(X, oracle)
    >>> print(oracle.means[found.best_arm_].round(2), found.guarantee_.kind)
    0.8 certified
    >>> X.shape[1], max(found.history_["dimension"])
    (20, 2)
    """

    def __init__(
        self,
        *,
        C: float | Literal["auto"] = "auto",
        misspecification: float = 0.0,
        zeta: float = 0.1,
        initial_tolerance: float | None = None,
        audit: bool = True,
        epsilon: float = 0.1,
        delta: float = 0.05,
        noise: float | None = None,
        reward_range: tuple[float, float] | None = None,
        greater_is_better: bool = True,
        max_pulls: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        embedding: Any = None,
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
        self.C = C
        self.misspecification = misspecification
        self.zeta = zeta
        self.initial_tolerance = initial_tolerance
        self.audit = audit
        self.embedding = embedding

    def _prepare(self, X: Matrix) -> dict[str, Any]:
        if isinstance(self.C, str | None) and self.C != "auto":
            raise ValueError(f'C must be a positive number or "auto"; got {self.C!r}.')
        C = None if self.C == "auto" else check_number(self.C, "C")
        slack = check_number(self.misspecification, "misspecification", allow_zero=True)
        features = super()._prepare(X)
        features.update(C=C, misspecification=slack)
        if C is not None:
            across = diameter(features["points"]) + 2 * features["residual"]
            features["violation"] = vacuous_norm(C, across, self._run.setting.epsilon)
            features["largest_gap"] = C * across + 2 * slack
        return features

    @property
    def _norm_bound(self) -> float:
        features, setting = self._run.features, self._run.setting
        if features["C"] is not None:
            return float(features["C"])
        scale = max(setting.width or 0, self._noise, 10 * setting.epsilon)
        return 10 * scale / (features["tails"][0] + features["residual"] or 1)

    def _errors(self) -> FloatArray:
        """The paper's γ̃(d) for each dimension on offer, by Cauchy-Schwarz."""
        features = self._run.features
        dropped = features["tails"] + features["residual"]
        return self._norm_bound * dropped + features["misspecification"]

    def _error(self, dimension: int) -> float:
        return float(self._errors()[self._run.features["dimensions"] == dimension][0])

    def _effective_dimension(self, accuracy: float) -> int:
        """The least d with γ(d) ≤ `accuracy`, or else the d with the least γ(d)."""
        d, zeta = self._run.features["dimensions"], self._run.features["zeta"]
        gamma = (16 + 8 * np.sqrt(4 * (1 + zeta) * d)) * self._errors()
        gamma[0] = math.inf  # a constant alone tells no arms apart
        return int(d[np.argmax(gamma <= max(accuracy, gamma.min()))])

    def _dimension(self, tolerance: float) -> int:
        return self._effective_dimension(4 * tolerance)

    def _largest_gap(self) -> float:
        by_norm = self._run.features.get("largest_gap", math.inf)
        return min(super()._largest_gap(), by_norm)

    def _audited_class(self) -> tuple[float, float]:
        features = self._run.features
        first = self._dimension(self._first_tolerance(self._noise))
        truncates = first < self._full_dimension or features["residual"] > 0
        # C plays no part in a run that keeps everything, so it need not be true.
        norm = features["C"] if truncates and features["C"] else math.inf
        return norm, self._error(self._full_dimension)

    def _model(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        features = self._run.features
        linear = bounded_linear_clause(self._norm_bound, features["misspecification"])
        guess = "C was guessed; a certificate needs a C that you know to be true."
        return (linear,), (guess,) if features["C"] is None else ()
