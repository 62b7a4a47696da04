"""Algorithm 3: elimination in one dimension throughout."""

from typing import Any, Literal

from skpure._methods.elimination.adaptive import FixedMethod
from skpure._run.records import Setting
from skpure._typing import Matrix, Seed
from skpure.identifiers._adaptive import AdaptiveElimination
from skpure.identifiers._docs import document_common
from skpure.identifiers._parameters import check_dimension


@document_common
class FixedElimination(AdaptiveElimination):
    """Eliminate arms in one fixed dimension, allowing for what it leaves out.

    This is Algorithm 3 of Zhu et al. (2021): :class:`AdaptiveElimination` with the
    same embedding in every round. See :doc:`/methods/elimination`.

    Parameters
    ----------
    n_components : int or None, default=None
        The dimension, which counts the constant, and is raised if it would split
        tied singular values. None takes the effective dimension for `epsilon`. If
        it is too small for `epsilon`, the run warns and claims a larger one.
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
    >>> from skpure.datasets import make_high_dimensional_example
    >>> X, oracle = make_high_dimensional_example(50, random_state=0)
    >>> found = FixedElimination(C=1, audit=False).fit(X, oracle)
    >>> set(found.history_["dimension"]), found.guarantee_.kind
    ({2}, 'certified')
    """

    def __init__(
        self,
        *,
        n_components: int | None = None,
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
            C=C,
            misspecification=misspecification,
            zeta=zeta,
            initial_tolerance=initial_tolerance,
            audit=audit,
            embedding=embedding,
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

    def _unaudited(self, X: Matrix, setting: Setting) -> FixedMethod:
        adaptive = super()._unaudited(X, setting)
        d = check_dimension(self.n_components, adaptive.components)
        return FixedMethod(**vars(adaptive), n_components=d)
