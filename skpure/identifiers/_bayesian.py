"""The identifier that stops when a model, which tunes itself, is sure."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd
from numpy.typing import ArrayLike

from skpure._inference.decision.stop import Stop
from skpure._methods.bayesian import Bayesian
from skpure._methods.models import ArmModel, Model, TableModel
from skpure._outcome import Outcome
from skpure._run.method import Method
from skpure._run.records import Deferred, Setting
from skpure._typing import Matrix, Seed
from skpure.identifiers._base import BaseIdentifier
from skpure.identifiers._docs import document_common
from skpure.identifiers._forecast import tabulate_forecast
from skpure.identifiers._parameters import check_pool


@document_common
class BayesianIdentifier(BaseIdentifier):
    """Find a good arm in the fewest pulls, by trusting a fitted model.

    The model is an average of Gaussian processes. It learns the scale of the
    rewards, their noise and how far to trust the features, so there is nothing to
    tune. The run stops when the recommended arm is ε-good with posterior probability
    1 - δ, and the rivals' own rewards make an exception to the model as unlikely. Its
    guarantee is always ``"estimated"``. Given `max_pulls`, it plans for the best answer
    that the budget allows.

    ``ask(n)`` plans exactly `n` pulls, also while others are pending, and ``tell``
    takes `blocks`. Read more in :doc:`/methods/bayesian`.

    Parameters
    ----------
    trust_features : "auto" or bool, default="auto"
        What is made of arms that were never measured. With "auto", nearly all are
        measured before the run stops. If they number over ten times the pulls, it
        claims only ``guarantee_.epsilon_measured``, and ends on its budget or, with
        none, once the model is sure. With True, features that have shown that they
        predict speak for them. That saves most pulls, but misses a lone exception.
        With False, every arm is measured.
    {common_parameters}
    {question}
    {cases}
    {decision}
    {embedding}

    Attributes
    ----------
    {common_attributes}
    {cost_attribute}

    See Also
    --------
    CertifiedIdentifier : Searches with the same model, and then proves its answer.

    Examples
    --------
    >>> import numpy as np
    >>> from skpure import BayesianIdentifier
    >>> from skpure.oracles import GaussianOracle
    >>> dose = np.linspace(0, 1, 50)[:, None]
    >>> oracle = GaussianOracle(np.sin(3 * dose[:, 0]), noise=0.3, random_state=0)
    >>> finder = BayesianIdentifier(epsilon=0.05, random_state=0).fit(dose, oracle)
    >>> bool(oracle.means[finder.best_arm_] > 0.95), finder.guarantee_.kind
    (True, 'estimated')
    """

    def __init__(
        self,
        *,
        trust_features: bool | Literal["auto"] = "auto",
        epsilon: float = 0.1,
        delta: float = 0.05,
        noise: float | None = None,
        reward_range: tuple[float, float] | None = None,
        greater_is_better: bool = True,
        max_pulls: int | None = None,
        n_best: int = 1,
        threshold: float | None = None,
        baseline: int | None = None,
        relative: bool = False,
        n_cases: int | None = None,
        new_cases: bool = False,
        case_weights: ArrayLike | None = None,
        case_groups: ArrayLike | None = None,
        outcomes: Mapping[str, Outcome] | None = None,
        cost: ArrayLike | str | None = None,
        max_cost: float | None = None,
        prefer: ArrayLike | str | None = None,
        trade_off: ArrayLike | Sequence[str] | None = None,
        embedding: Any = None,
        random_state: Seed = None,
        verbose: int = 0,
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
        self.n_best = n_best
        self.threshold = threshold
        self.baseline = baseline
        self.relative = relative
        self.n_cases = n_cases
        self.new_cases = new_cases
        self.case_weights = case_weights
        self.case_groups = case_groups
        self.trust_features = trust_features
        self.outcomes = outcomes
        self.cost = cost
        self.max_cost = max_cost
        self.prefer = prefer
        self.trade_off = trade_off
        self.embedding = embedding

    def forecast(self, n_pulls: ArrayLike) -> pd.DataFrame:
        """Say what further pulls would buy. This changes nothing in the run.

        Read more in :doc:`/forecast`.

        Parameters
        ----------
        n_pulls : int or array-like of int
            Numbers of further pulls. Pending ones count, and `max_pulls` is no limit.

        Returns
        -------
        table : DataFrame indexed by n_pulls
            ``epsilon``, the median of what ``guarantee_`` would then claim, and
            ``p_change``, the chance that ``selected_`` is no longer what it is today.
            With `cost`, also ``cost``: what those pulls should cost, at the prices of
            the recent ones.
        """
        return tabulate_forecast(self._run, n_pulls)

    def _build(self, X: Matrix, setting: Setting) -> Method:
        check_pool(self, setting.n_arms)
        if self.trust_features not in ("auto", True, False):
            raise TypeError(
                "trust_features must be 'auto', True or False; got "
                f"{self.trust_features!r}."
            )
        Z = self._embed(X, 0, setting)[0]
        kept = Deferred.of(Z.copy() if Z is X else Z)
        model: Model = TableModel(kept) if setting.n_cases else ArmModel(kept)
        is_auto = self.trust_features == "auto"
        return Bayesian(model, Stop("auto" if is_auto else bool(self.trust_features)))
