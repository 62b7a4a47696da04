"""The identifier that stops on the word of a model which tunes itself."""

import math
from typing import Any

import numpy as np

from skpure._inference.model.recommendation import contenders
from skpure._typing import Seed
from skpure.identifiers._assumptions import noise_doubts
from skpure.identifiers._docs import document_common
from skpure.identifiers._ledger import TOLD
from skpure.identifiers._modelled import ModelledIdentifier, ModelState
from skpure.identifiers._records import Claim, Plan

_GROWTH = 0.15
_LAST_GROWTH = 0.04
_MIN_ROUND = 10
_ROUNDS_IN_BUDGET = 16


@document_common
class BayesianIdentifier(ModelledIdentifier[ModelState]):
    """Find a good arm in the fewest pulls, on the word of a fitted model.

    The model is an average of Gaussian processes. It learns the scale of the
    rewards, their noise and how far to trust the features, so there is nothing to
    tune. The run stops when the recommended arm is ε-good with posterior probability
    1 - δ, and its guarantee is always ``"estimated"``. Given `max_pulls`, it plans for
    the best answer that the budget allows.

    ``ask(n)`` plans exactly `n` pulls, also while others are pending, and ``tell``
    takes `blocks`. Read more in :doc:`/bayesian`.

    Parameters
    ----------
    {common_parameters}
    {embedding}

    Attributes
    ----------
    {common_attributes}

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

    _state_class = ModelState
    _waits_for_rounds = False
    _accepts_blocks = True
    _can_certify = False

    def __init__(
        self,
        *,
        epsilon: float = 0.1,
        delta: float = 0.05,
        noise: float | None = None,
        reward_range: tuple[float, float] | None = None,
        greater_is_better: bool = True,
        max_pulls: int | None = None,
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
        self.embedding = embedding

    def _initial_state(self) -> ModelState:
        return ModelState(**self._blank_estimates())

    def _learn(self, state: ModelState) -> None:
        super()._learn(state)
        run = self._run
        state.best_arm, state.in_play = state.model_arm, run.allowed
        if state.model_regret is not None:
            posterior, delta = self._posterior(), run.setting.delta
            state.in_play = contenders(posterior, state.best_arm, delta)
        state.finished = (
            state.model_regret is not None and state.model_regret <= run.setting.epsilon
        )

    def _claim(self) -> Claim | None:
        claim = self._model_claim("CertifiedIdentifier proves its answer instead.")
        if claim and self._run.notes.from_table:
            return claim._replace(doubts=claim.doubts + noise_doubts(self._run))
        return claim

    def _plan_round(self, n: int | None, rng: np.random.Generator) -> Plan:
        n_pulls = min(n or self._round_size(), self._pulls_left)
        return Plan.from_counts(
            self._search_counts(n_pulls, rng, to_budget=self._budget_binds())
        )

    @property
    def _n_rewards(self) -> int:
        return int(np.count_nonzero(self._run.ledger.status == TOLD))

    def _round_size(self) -> int:
        """Grow by 15%, or less near the stop, and leave a budget many rounds."""
        run, state = self._run, self._run.state
        size = min(max(run.n_allowed // 8, _MIN_ROUND), 5 * _MIN_ROUND)
        if not self._n_rewards:
            size *= 2
        nearly_sure = 1 - state.p_good[state.best_arm] < 3 * run.setting.delta
        size = max(
            size,
            math.ceil(self._n_rewards * (_LAST_GROWTH if nearly_sure else _GROWTH)),
        )
        if self._posterior().is_noiseless:
            unseen = np.setdiff1d(np.flatnonzero(run.allowed), run.sample().arms)
            size = min(size, len(unseen))
        return min(size, math.ceil(self._budget / _ROUNDS_IN_BUDGET))

    def _budget_binds(self) -> bool:
        """Whether the budget is likely to end before the model is sure."""
        regret = self._run.state.model_regret
        if self.max_pulls is None or regret is None:
            return self.max_pulls is not None
        needed = self._n_rewards * ((regret / self._run.setting.epsilon) ** 2 - 1)
        return needed > self._pulls_left
