"""Algorithm 4: elimination without a bound on the misspecification."""

from typing import Any

from skpure._inference.proof.least_squares import Fit
from skpure._typing import BoolArray, Matrix, Seed
from skpure.identifiers._docs import document_common
from skpure.identifiers._linear import LinearElimination
from skpure.identifiers._records import Plan


@document_common
class AnytimeElimination(LinearElimination):
    """Eliminate arms in a fixed dimension, not knowing how well it fits.

    This is Algorithm 4 of Zhu et al. (2021). It leaves half of each tolerance for a
    bias of unknown size, and so never certifies. It stops when the linear model
    finds its leader ε-good. See :doc:`/elimination`.

    Parameters
    ----------
    n_components : int or None, default=None
        The dimension, which counts the constant, and is raised if it would split
        tied singular values or leave only the constant. None keeps every component.
    {rounds}
    {common_parameters}
    {embedding}

    Attributes
    ----------
    {elimination_attributes}

    Examples
    --------
    >>> from skpure.datasets import make_nonlinear_clusters
    >>> X, oracle = make_nonlinear_clusters(random_state=0)
    >>> found = AnytimeElimination(n_components=2).fit(X, oracle)
    >>> print(oracle.means[found.best_arm_].round(2), found.guarantee_.kind)
    0.8 estimated
    """

    _can_certify = False

    def __init__(
        self,
        *,
        n_components: int | None = None,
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
        self.n_components = n_components
        self.zeta = zeta
        self.initial_tolerance = initial_tolerance
        self.embedding = embedding

    def _prepare(self, X: Matrix) -> dict[str, Any]:
        features = super()._prepare(X)
        features["forced"] = self._forced_dimension(features, self.n_components)
        return features

    def _dimension(self, tolerance: float) -> int:
        features = self._run.features
        # A constant alone would find all arms equal, and nothing here could object.
        fewest = int(features["dimensions"][1])
        return max(features["forced"] or self._full_dimension, fewest)

    def _margin(self, tolerance: float, bias: float) -> float:
        return tolerance / 2

    def _beaten(self, fit: Fit, plan: Plan) -> BoolArray:
        beaten = fit.estimates.max() - fit.estimates > plan.data["tolerance"]
        return beaten & fit.beaten() if plan.data["cut_short"] else beaten

    def _model(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        linear = "mean rewards are close to linear in the components that were kept"
        doubt = (
            "How close is unknown; a certificate needs FixedElimination with C and "
            "misspecification."
        )
        return (linear,), (doubt,)
