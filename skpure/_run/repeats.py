"""Where no noise was stated, a few early repeats show whether cells are exact."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from skpure._inference.tally import Pulls
from skpure._run.facts import Facts
from skpure._run.ledger import CANCELLED, PENDING, TOLD, UNASKED
from skpure._run.records import State
from skpure._typing import BoolArray, FloatArray, IntArray

# So many cells are repeated, or this share of a budget if that is less.
N_REPEATS, _SHARE_OF_BUDGET = 20, 0.1
# So many come first, or half a budget, to show the leaders and where arms disagree.
_FIRST_CELLS = 60
# Readings that agree to this share of ε differ only by rounding.
_ROUNDING = 1e-3


@dataclass(frozen=True)
class EarlyRepeats:
    """Where a run with this `budget` stands with them."""

    facts: Facts
    budget: int

    @cached_property
    def n_wanted(self) -> int:
        """How many it takes in all. A recorded table could only repeat itself."""
        facts = self.facts
        if not facts.setting.target or facts.notes.from_table:
            return 0
        most = min(N_REPEATS, int(_SHARE_OF_BUDGET * self.budget))
        return most if facts.target.is_presumed_exact else 0

    @property
    def are_awaited(self) -> bool:
        """Whether some of the cells in hand have yet to show that they repeat."""
        if not self.n_wanted:
            return False
        is_pending = self.facts.ledger.status[self._repeats] == PENDING
        return bool(self.n_unasked or is_pending.any())

    @property
    def n_unasked(self) -> int:
        """How many more could be asked for now."""
        if not self.n_wanted or (lacking := self.n_wanted - len(self._repeats)) <= 0:
            return 0
        # Half are kept for cases on which arms disagree, however late those turn up.
        n_telling = np.count_nonzero(self._disagreement[self._unrepeated.cases])
        n_due = max(int(n_telling), lacking - self.n_wanted // 2)
        return int(min(n_due, lacking, len(self._unrepeated.arms)))

    def due(self, state: State, size: int, is_ending: bool) -> Pulls:
        """All cells that are fit to repeat now: the leaders', where arms disagree."""
        if not (self.n_unasked and (self._is_time(size) or is_ending)):
            return Pulls(np.empty(0, np.intp), np.empty(0, np.intp))
        cells = self._unrepeated
        spreads = self._disagreement[cells.cases]
        return cells.take(
            np.lexsort((-spreads, -state.means[cells.arms], spreads == 0))
        )

    def within(self, cells: Pulls) -> Pulls:
        """Let a large first round repeat some of its own `cells`, grouped by arm."""
        n_cells = len(cells.arms)
        if self.facts.n_rewards or len(self._repeats) or not self._is_time(n_cells):
            return cells
        # Each arm keeps its count, so the round still meets its limits.
        firsts = np.unique(cells.arms, return_index=True)[1]
        firsts = firsts[np.diff(firsts, append=n_cells) > 1][: self.n_wanted // 2]
        cases = cells.cases.copy()
        cases[firsts + 1] = cases[firsts]
        return cells._replace(cases=cases)

    def _is_time(self, size: int) -> bool:
        return self.facts.n_rewards + size >= min(_FIRST_CELLS, self.budget / 2)

    @cached_property
    def _disagreement(self) -> FloatArray:
        """The scatter of the arms' rewards on each case."""
        sample, spreads = self.facts.sample(), np.zeros(self.facts.target.n_cases)
        tally = sample._replace(arms=sample.cases).tally()
        spreads[tally.arms] = tally.scatter / np.maximum(tally.counts - 1, 1)
        return spreads

    @cached_property
    def _repeats(self) -> IntArray:
        """The live pulls of cells that had a reading or a pull before."""
        ledger = self.facts.ledger
        live = np.flatnonzero(ledger.status != CANCELLED)
        is_repeat = pd.Index(ledger.pulls(live).cell_ids).duplicated()
        return live[is_repeat & (ledger.round[live] != UNASKED)]

    @cached_property
    def _unrepeated(self) -> Pulls:
        facts, sample = self.facts, self.facts.sample()
        cells = Pulls(sample.arms, sample.cases)
        counts = facts.allowed[cells.arms] & (facts.target.shares[cells.cases] > 0)
        repeated = facts.ledger.pulls(self._repeats).cell_ids
        return cells.take(counts & ~np.isin(cells.cell_ids, repeated))


def is_untested(facts: Facts) -> bool:
    """Whether cells are taken to be exact, though none has been measured twice."""
    if not (facts.setting.target and facts.target.is_presumed_exact):
        return False
    return not facts.notes.from_table and not (facts.cell_counts() > 1).any()


def cells_differ(facts: Facts) -> bool:
    """Whether readings contradict the presumption that cells are exact."""
    target = facts.setting.target
    if not (target and target.is_presumed_exact):
        return False
    each = [facts, *map(facts.of_outcome, facts.setting.question.decisive)]
    return any(any_differ(own, own.ledger.status == TOLD) for own in each)


def any_differ(facts: Facts, entries: BoolArray) -> bool:
    """Whether any cell has two different readings among some entries of the ledger."""
    rewards, setting = facts.ledger.reward[entries], facts.setting
    cell_ids = facts.ledger.pulls(entries).cell_ids
    _, first, cell = np.unique(cell_ids, return_index=True, return_inverse=True)
    units = np.abs(rewards) if setting.relative else 1.0
    tolerance = _ROUNDING * setting.epsilon * units
    return bool((np.abs(rewards - rewards[first[cell]]) > tolerance).any())
