"""The two models, as parts of a method: each fits the ledger, and plans a search."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from skpure._inference.model.arms.noise import NoiseBounds
from skpure._inference.model.arms.posterior import ArmPosterior, ArmPrior
from skpure._inference.model.posterior import Posterior
from skpure._inference.model.table.cell_blocks import without_blocks
from skpure._inference.model.table.cells import MeasuredCells
from skpure._inference.model.table.features import TableFeatures
from skpure._inference.model.table.posterior import TablePosterior
from skpure._inference.tally import Sample
from skpure._methods.memo import Memo
from skpure._methods.search import Search
from skpure._methods.table_search import search_cells
from skpure._run.facts import Facts
from skpure._run.records import Deferred, Plan
from skpure._typing import Matrix

MAX_ARMS = 5_000_000

P = TypeVar("P", bound=Posterior)


@dataclass(eq=False)
class Model(ABC, Generic[P]):
    """What is believed of the arms with the features `Z`, and what to pull next."""

    Z: Deferred[Matrix]
    _fit: Memo[P] = field(default_factory=Memo, init=False)

    def posterior(self, facts: Facts) -> P:
        """The posterior given every reward in the ledger, refitted only if needed."""
        sample, setting = facts.sample(), facts.setting
        data = [part.tobytes() for part in (*sample, facts.allowed)]
        target = setting.target and (facts.target, facts.cell_noise, facts.n_rewards)
        key = data, setting.reward_range, setting.stated_noise, target
        return self._fit.get(key, lambda: self._condition(sample, facts))

    @abstractmethod
    def plan(self, search: Search[P], n_pulls: int) -> Plan:
        """A round of the search."""

    @abstractmethod
    def _condition(self, sample: Sample, facts: Facts) -> P: ...


@dataclass(eq=False)
class ArmModel(Model[ArmPosterior]):
    """Pulls are independent, around each arm's mean."""

    _prior: Memo[ArmPrior] = field(default_factory=Memo, init=False)

    def plan(self, search: Search[ArmPosterior], n_pulls: int) -> Plan:
        return Plan.of_counts(search.counts(n_pulls))

    def _condition(self, sample: Sample, facts: Facts) -> ArmPosterior:
        setting = facts.setting
        bounds = NoiseBounds(setting.stated_noise)
        if setting.width:
            bounds = bounds._replace(reward_range=setting.ends)
        prior = self._prior.get(None, lambda: ArmPrior(self.Z.value))
        return prior.condition(sample, bounds, facts.allowed)


@dataclass(eq=False)
class TableModel(Model[TablePosterior]):
    """Each pull is a cell of a table of arms by cases."""

    _features: Memo[TableFeatures] = field(default_factory=Memo, init=False)

    def plan(self, search: Search[TablePosterior], n_pulls: int) -> Plan:
        return Plan.of_cells(search_cells(search, n_pulls))

    def _condition(self, sample: Sample, facts: Facts) -> TablePosterior:
        n_cases, noise = facts.target.n_cases, facts.cell_noise
        errors = noise / facts.cell_counts() if noise else 0.0
        scores, block_error = without_blocks(sample, facts.setting.n_arms)
        low, high = facts.setting.ends
        return TablePosterior(
            self._features.get(None, lambda: TableFeatures(self.Z.value, n_cases)),
            facts.target.shares,
            MeasuredCells(sample.arms, sample.cases, scores, errors, noise),
            (scores.min(initial=low), scores.max(initial=high)),
            facts.allowed,
            block_error,
        )
