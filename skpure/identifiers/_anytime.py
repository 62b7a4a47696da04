"""Algorithm 4: elimination without a bound on the misspecification."""

from typing import Any

from skpure._methods.components import Components
from skpure._methods.elimination.anytime import AnytimeMethod
from skpure._run.method import Method
from skpure._run.records import Setting
from skpure._typing import Matrix, Seed
from skpure.identifiers._base import Eliminating
from skpure.identifiers._docs import document_common
from skpure.identifiers._parameters import check_dimension, check_schedule


@document_common
class AnytimeElimination(Eliminating):
    """Eliminate arms in a fixed dimension, not knowing how well it fits.

    This is Algorithm 4 of Zhu et al. (2021). It leaves half of each tolerance for a
    bias of unknown size, and so never certifies. It stops when the linear model
    finds its leader ε-good. See :doc:`/methods/elimination`.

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

    def _build(self, X: Matrix, setting: Setting) -> Method:
        schedule = check_schedule(self)
        components = Components.of(*self._embed(X, 0, setting), 0, setting)
        d = check_dimension(self.n_components, components)
        return AnytimeMethod(components=components, n_components=d, **schedule)
