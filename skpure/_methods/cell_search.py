"""Search a table of arms by cases with a model of its cells."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skpure._inference.model.cell_posterior import CellPosterior, CellPrior, Cells
from skpure._inference.model.recommendation import contenders, recommend
from skpure._inference.planning.cell_allocation import cells_for_budget, cells_to_stop
from skpure._inference.planning.cell_design import CellList
from skpure._methods.modelled import MIN_REWARDS, M, ModelledMethod, ModelState
from skpure._run.facts import Facts
from skpure._run.records import Claim, Limits, NoClaim, Plan, Pulls
from skpure._typing import FloatArray, IntArray, Matrix

# A round adds this share to the cells, or less once the model is nearly sure. Larger
# rounds need fewer refits, and overshoot the stop by more.
_GROWTH, _LAST_GROWTH = 0.2, 0.08
_NEARLY_SURE = 3  # times δ
_LEAST_ROUND = 16
_ROUNDS_IN_BUDGET = 16
_RECOMMENDATION_STREAM = 7


class CellFit:
    """The last fit, which is too large to pickle and can be made again."""

    def __init__(self) -> None:
        self._prior: CellPrior | None = None
        self._last: tuple[Any, CellPosterior] | None = None

    def posterior(self, facts: Facts, Z: Matrix | None) -> CellPosterior:
        """The posterior given every cell in the ledger, refitted only if needed."""
        setting, sample, allowed = facts.setting, facts.sample(), facts.allowed
        assert setting.n_cases
        key = [part.tobytes() for part in (*sample, allowed)], setting.reward_range
        if self._last is None or self._last[0] != key:
            self._prior = self._prior or CellPrior(Z, setting.n_arms, setting.n_cases)
            low = -np.inf if setting.low is None else setting.low
            high = np.inf if setting.high is None else setting.high
            cells = Cells(sample.arms, sample.cases, sample.rewards)
            self._last = key, self._prior.condition(cells, low, high, allowed)
        return self._last[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return CellFit, ()


@dataclass(eq=False, kw_only=True)
class CellMethod(ModelledMethod[M]):
    """Refits the model of the cells from the ledger, and reports what it believes."""

    _cell_fit: CellFit = field(default_factory=CellFit, init=False)
    _cell_fit_without_features: CellFit = field(default_factory=CellFit, init=False)

    def posterior(self, facts: Facts) -> CellPosterior:  # type: ignore[override]
        """The posterior that estimates the means, and decides when to stop."""
        if self.trust_features:
            return self._guide(facts)
        return self._cell_fit_without_features.posterior(facts, None)

    def _guide(self, facts: Facts) -> CellPosterior:  # type: ignore[override]
        return self._cell_fit.posterior(facts, self.Z.value)

    def predict_cells(
        self, facts: Facts, arms: IntArray, cases: IntArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """The mean and variance of each cell of `arms`. A measured one is exact."""
        return self.posterior(facts).predict_cells(arms, cases)

    def estimate(self, state: M, facts: Facts) -> M:
        """Update the estimates and the model's own recommendation, and no more."""
        if not facts.n_rewards:
            return state
        setting, posterior = facts.setting, self.posterior(facts)
        rng = setting.rng(facts.n_rewards, _RECOMMENDATION_STREAM)
        best = recommend(posterior, setting.epsilon, setting.delta, setting.high, rng)
        arm, regret = best.arm, best.regret
        if not posterior.n_unseen[facts.allowed].any():
            arm, regret = posterior.leader, 0.0
        elif facts.n_rewards < MIN_REWARDS:
            regret = np.inf
        return replace(
            state,
            means=posterior.mean,
            sds=posterior.sd,
            p_good=best.p_good,
            model_arm=arm,
            model_regret=float(regret) if regret < np.inf else None,
        )

    def search_size(self, state: M, facts: Facts, limits: Limits) -> int:
        """How many cells a round of the search takes, if the user does not say."""
        doubt = 1 - state.p_good[state.model_arm]
        growth = _LAST_GROWTH if doubt < _NEARLY_SURE * facts.setting.delta else _GROWTH
        size = max(_LEAST_ROUND, facts.n_allowed // 4, growth * facts.n_rewards)
        if limits.has_budget:
            size = min(size, limits.budget / _ROUNDS_IN_BUDGET)
        return math.ceil(size)

    def search_cells(
        self,
        state: M,
        facts: Facts,
        limits: Limits,
        n_cells: int,
        rng: np.random.Generator,
        *,
        to_budget: bool,
    ) -> Pulls:
        """Choose cells for the best answer on the budget, or for the soonest stop."""
        posterior, epsilon = self.posterior(facts), facts.setting.epsilon
        pending = CellList(*facts.ledger.pulls(facts.ledger.pending()))
        leader = state.model_arm if facts.n_rewards else posterior.leader
        if to_budget:
            cells = cells_for_budget(
                posterior,
                leader,
                n_cells,
                epsilon=epsilon,
                cells_left=limits.pulls_left,
                pending=pending,
                rng=rng,
            )
        else:
            cells = cells_to_stop(
                posterior, leader, n_cells, epsilon=epsilon, pending=pending, rng=rng
            )
        return Pulls(*cells)

    def budget_binds(self, state: M, facts: Facts, limits: Limits) -> bool:
        """Whether the budget is likely to end before the model is sure."""
        if not limits.has_budget or state.model_regret is None:
            return limits.has_budget
        shortfall = (state.model_regret / facts.setting.epsilon) ** 2 - 1
        return facts.n_rewards * shortfall > limits.pulls_left


@dataclass(eq=False, kw_only=True)
class BayesianCellMethod(CellMethod[ModelState]):
    """Plans each ask by itself, and stops when the model is sure."""

    waits_for_rounds = False
    can_certify = False

    def begin(self, facts: Facts, earlier: ModelState | None = None) -> ModelState:
        return ModelState.blank(facts)

    def plan(
        self, state: ModelState, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan:
        size = limits.size or self.search_size(state, facts, limits)
        n_cells, binds = (
            min(size, limits.pulls_left),
            self.budget_binds(state, facts, limits),
        )
        return Plan.of_cells(
            self.search_cells(state, facts, limits, n_cells, rng, to_budget=binds)
        )

    def estimate(self, state: ModelState, facts: Facts) -> ModelState:
        state, setting = super().estimate(state, facts), facts.setting
        arm, regret = state.model_arm, state.model_regret
        if regret is None:
            return replace(state, best_arm=arm, in_play=facts.allowed, finished=False)
        in_play = contenders(self.posterior(facts), arm, setting.delta)
        finished = regret <= setting.epsilon
        return replace(state, best_arm=arm, in_play=in_play, finished=finished)

    def report(self, state: ModelState, facts: Facts) -> Claim | NoClaim:
        remedy = "CertifiedIdentifier proves its answer instead."
        return self.model_claim(state, facts, remedy)
