"""The linear baseline, which keeps every dimension."""

import math
from typing import Any

from skpure._methods.audit import Audited
from skpure._methods.components import Components
from skpure._methods.elimination.rage import RageMethod
from skpure._run.method import Method
from skpure._run.records import Setting
from skpure._typing import Matrix, Seed
from skpure.identifiers._base import Eliminating
from skpure.identifiers._docs import document_common
from skpure.identifiers._parameters import check_schedule


@document_common
class RAGE(Eliminating):
    """Eliminate arms by optimal design in the full span of the features.

    This is the method of Fiez et al. (2019). Choosing it states that mean rewards
    are linear in the features, with coefficients of any size. See
    :doc:`/methods/elimination`.

    Parameters
    ----------
    {rounds}
    {audit}
    {common_parameters}
    embedding : transformer or None, default=None
        Cloned, fitted on `X` and applied to it. If it truncates, nothing is
        certified, since no bound says how much that matters.

    Attributes
    ----------
    {elimination_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from skpure.oracles import GaussianOracle
    >>> X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    >>> oracle = GaussianOracle(X @ [1.0, -0.5], noise=0.2, random_state=0)
    >>> found = RAGE(random_state=0).fit(X, oracle)
    >>> found.best_arm_, found.guarantee_.kind
    (2, 'certified')
    """

    def __init__(
        self,
        *,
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
        self.zeta = zeta
        self.initial_tolerance = initial_tolerance
        self.audit = audit
        self.embedding = embedding

    def _build(self, X: Matrix, setting: Setting) -> Method:
        schedule = check_schedule(self)
        Z, lost = self._embed(X, math.inf, setting)
        components = Components.of(Z, lost, math.inf, setting)
        method = RageMethod(components=components, **schedule)
        return Audited(method) if self.audit else method
