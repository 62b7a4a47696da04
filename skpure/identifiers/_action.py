"""The baseline that ignores features."""

from skpure._methods.elimination.action import ActionMethod
from skpure._run.method import Method
from skpure._run.records import Deferred, Setting
from skpure._typing import Matrix
from skpure.identifiers._base import Eliminating
from skpure.identifiers._docs import document_common


@document_common
class ActionElimination(Eliminating):
    """Pull all surviving arms equally, and drop those that are surely beaten.

    The features play no part, so the certificate assumes nothing about them. Only
    :meth:`predict` looks at them, to give a row the estimate of the nearest arm.
    See :doc:`/methods/elimination`.

    Parameters
    ----------
    {common_parameters}

    Attributes
    ----------
    {elimination_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from skpure.oracles import BernoulliOracle
    >>> oracle = BernoulliOracle([0.2, 0.7, 0.4], random_state=0)
    >>> found = ActionElimination().fit(np.eye(3), oracle)
    >>> found.best_arm_, found.guarantee_.kind
    (1, 'certified')
    """

    def _build(self, X: Matrix, setting: Setting) -> Method:
        return ActionMethod(X=Deferred.of(X.copy()))
