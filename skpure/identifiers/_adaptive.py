"""Algorithm 1: elimination in a dimension that grows as the tolerance shrinks."""

from typing import Any, Literal

from skpure._methods.audit import Audited, vacuous_norm
from skpure._methods.components import Components
from skpure._methods.elimination.adaptive import AdaptiveMethod
from skpure._run.method import Method
from skpure._run.records import Setting
from skpure._typing import Matrix, Seed
from skpure._validation import check_number
from skpure.identifiers._base import Eliminating
from skpure.identifiers._docs import document_common
from skpure.identifiers._parameters import check_schedule


@document_common
class AdaptiveElimination(Eliminating):
    """Eliminate arms in as few dimensions as each round's tolerance allows.

    This is Algorithm 1 of Zhu et al. (2021). Each round keeps the leading principal
    components of the features, pulls by an optimal design, fits least squares, and
    drops the arms that are surely beaten. See :doc:`/methods/elimination`.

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

    def _build(self, X: Matrix, setting: Setting) -> Method:
        method = self._unaudited(X, setting)
        return Audited(method) if self.audit else method

    def _unaudited(self, X: Matrix, setting: Setting) -> AdaptiveMethod:
        if isinstance(self.C, str | None) and self.C != "auto":
            raise ValueError(f'C must be a positive number or "auto"; got {self.C!r}.')
        C = None if self.C == "auto" else check_number(self.C, "C")
        slack = check_number(self.misspecification, "misspecification", allow_zero=True)
        schedule = check_schedule(self)
        components = Components.of(*self._embed(X, C or 0, setting), C or 0, setting)
        method = AdaptiveMethod(
            components=components, C=C, misspecification=slack, **schedule
        )
        if C is not None:
            diameter = components.diameter()
            method.gap_by_norm = C * diameter + 2 * slack
            method.objection = vacuous_norm(C, diameter, setting.epsilon)
        return method
