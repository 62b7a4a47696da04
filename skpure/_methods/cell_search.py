"""Search a table of arms by cases with a model of its cells."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from skpure._inference.model.arms.posterior import Posterior
from skpure._inference.model.table.cell_blocks import without_blocks
from skpure._inference.model.table.posterior import CellPosterior, CellPrior, Cells
from skpure._inference.search.allocation import Batch
from skpure._inference.search.cell_allocation import cells_for_budget
from skpure._inference.search.cell_design import CellList, best_cases
from skpure._messages import Message
from skpure._methods.bayesian import BayesianMethod
from skpure._methods.modelled import Fit, M, ModelledMethod, ModelState
from skpure._methods.search import Search
from skpure._run.facts import Facts
from skpure._run.records import Claim, Limits, NoClaim, Plan, Pulls
from skpure._typing import FloatArray, IntArray, Matrix

# Without features, the model takes arms to fail independently, where real ones come in
# families. A stop that rests on it allows for errors this many times as large.
_CAUTION = 1.3


class CellFit(Fit):
    """The last fit of the model of the cells."""

    def __init__(self, caution: float) -> None:
        super().__init__()
        self._caution = caution
        self._cell_prior: CellPrior | None = None
        self._key: object = None

    def posterior(self, facts: Facts, features: Callable[[], Matrix]) -> Posterior:
        setting, sample, allowed = facts.setting, facts.sample(), facts.allowed
        key = [part.tobytes() for part in (*sample, allowed)], setting.reward_range
        if self._key != key:
            assert setting.n_cases
            self._cell_prior = self._cell_prior or CellPrior(
                features(), setting.n_arms, setting.n_cases, self._caution
            )
            scores = without_blocks(sample)
            low = -math.inf if setting.low is None else setting.low
            high = math.inf if setting.high is None else setting.high
            self._posterior = self._cell_prior.condition(
                Cells(sample.arms, sample.cases, scores),
                scores.min(initial=low),
                scores.max(initial=high),
                allowed,
            )
            self._key = key
        return cast(Posterior, self._posterior)  # it has all that is asked of one

    def __reduce__(self) -> tuple[Any, ...]:
        return CellFit, (self._caution,)


@dataclass(eq=False, kw_only=True)
class CellMethod(ModelledMethod[M]):
    """Puts the model of the cells in the place of that of the arms."""

    def __post_init__(self) -> None:
        caution = 1.0 if self.can_certify else _CAUTION
        self._fit, self._fit_without_features = CellFit(caution), CellFit(caution)

    def cell_posterior(self, facts: Facts) -> CellPosterior:
        """The `posterior`, with what it knows of single cells."""
        return cast(CellPosterior, self.posterior(facts))

    def predict_cells(
        self, facts: Facts, arms: IntArray, cases: IntArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """The mean and variance of each cell of `arms`. A measured one is exact."""
        return self.cell_posterior(facts).predict_cells(arms, cases)

    def estimate(self, state: M, facts: Facts) -> M:
        if self.cell_posterior(facts).n_unseen[facts.allowed].any():
            return super().estimate(state, facts)
        state = self.summarised(state, facts)
        return replace(state, model_regret=0.0)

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
        guide = cast(CellPosterior, self.guide(facts))
        search = Search(self, state, facts)
        pending = CellList(*facts.ledger.pulls(facts.ledger.pending()))
        n_pending = facts.count_by_arm(facts.ledger.pending())
        batch = Batch(n_cells, n_pending, n_cells * facts.allowed)
        batch = batch.within(guide.n_unseen - n_pending)
        if limits.room is not None:
            batch = batch.within(limits.room)
        if not to_budget or limits.groups is not None:
            limits = limits._replace(room=batch.room)
            counts = search.counts(limits, batch.size, rng, to_budget=to_budget)
            if not to_budget:
                return Pulls(*best_cases(guide, counts, pending, rng, spot_checks=True))
            assert limits.groups is not None
            is_chosen = limits.groups == limits.groups[counts.argmax()]
            batch = batch.within(n_cells * is_chosen)
        counts = np.zeros_like(n_pending)
        if (baseline := facts.setting.question.baseline) is not None:
            wanted = search.baseline_pulls(batch.size)
            counts[baseline] = min(wanted, batch.room[baseline])
        cells = best_cases(guide, counts, pending, rng)
        if (batch := batch.after(counts)).size:
            answer = search.answer(by_features=True)
            left = limits.pulls_left - len(cells.arms)
            cells = cells.joined(
                cells_for_budget(answer, batch, pending.joined(cells), left, rng)
            )
        return Pulls(*cells)


@dataclass(eq=False, kw_only=True)
class BayesianCellMethod(BayesianMethod, CellMethod[ModelState]):
    """The Bayesian method, which also chooses the case of each pull."""

    def plan(
        self, state: ModelState, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan:
        size = min(
            limits.size or self._round_size(state, facts, limits), limits.pulls_left
        )
        binds = self._budget_binds(facts, limits)
        return Plan.of_cells(
            self.search_cells(state, facts, limits, size, rng, to_budget=binds)
        )

    def report(self, state: ModelState, facts: Facts) -> Claim | NoClaim:
        n_seen = np.bincount(facts.sample().arms, minlength=facts.setting.n_arms)
        if (n_seen[facts.allowed] == facts.setting.n_cases).all():
            doubt = Message("Every <cell> was measured, so it is exact.")
            return Claim(0.0, doubts=(doubt,))
        return super().report(state, facts)
