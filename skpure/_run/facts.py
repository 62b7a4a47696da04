"""What a method may know of a run."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skpure._inference.tally import Pulls, Sample
from skpure._inference.target import Target
from skpure._run.cells import pair_cells
from skpure._run.ledger import CANCELLED, TOLD, UNASKED, Ledger
from skpure._run.records import Notes, Plan, Setting
from skpure._typing import BoolArray, IntArray

# In estimating the noise of a cell, a stated one counts as so many repeats.
_WORTH_OF_STATED_NOISE = 10


@dataclass(frozen=True)
class Facts:
    """A view of the setting, the plans and the rewards, for reading only."""

    setting: Setting
    ledger: Ledger
    plans: tuple[Plan, ...] = ()
    notes: Notes = Notes()  # noqa: RUF009 (it is immutable)
    has_any_budget: bool = False  # in pulls or in money

    @property
    def target(self) -> Target:
        """With cases, the mean that is meant, given what repeats have shown."""
        stated = self.setting.target
        assert stated
        is_noisy = self.notes.cells_differ and stated.is_presumed_exact
        return replace(stated, noise=math.inf) if is_noisy else stated

    @property
    def allowed(self) -> BoolArray:
        """Which arms may be pulled and recommended."""
        allowed = np.ones(self.setting.n_arms, dtype=bool)
        allowed[self.notes.excluded] = False
        return allowed

    @property
    def n_allowed(self) -> int:
        """How many arms are not excluded."""
        return self.setting.n_arms - len(self.notes.excluded)

    @property
    def is_trivial(self) -> bool:
        """Whether so few arms are left that the question needs no reward."""
        return self.setting.question.is_trivial(self.n_allowed)

    @property
    def is_pull(self) -> BoolArray:
        """Which entries of the ledger were asked for and have their reward."""
        return (self.ledger.status == TOLD) & (self.ledger.round != UNASKED)

    @property
    def n_pulls(self) -> int:
        """How many pulls have their reward."""
        return int(np.count_nonzero(self.is_pull))

    @property
    def n_rewards(self) -> int:
        """How many rewards there are, unasked ones included."""
        return int(np.count_nonzero(self.ledger.status == TOLD))

    @property
    def every_pull_failed(self) -> bool:
        """Whether there are pulls, and the reward of each stands in for a failure."""
        failed = self.ledger.failed[self.is_pull]
        return bool(failed.size and failed.all())

    @property
    def round_is_open(self) -> bool:
        """Whether the last plan has yet to be closed."""
        return len(self.plans) > self.notes.n_closed

    def of_outcome(self, name: str) -> Self:
        """The run as if this outcome were its reward. Pulls that lack it are void."""
        readings = self.ledger.outcome(name)
        counts = np.isfinite(readings) & (self.ledger.status != CANCELLED)
        status = np.where(counts, TOLD, CANCELLED).astype(np.int8)
        ledger = replace(self.ledger, reward=readings, status=status, outcomes={})
        return replace(self, setting=self.setting.of_outcome(name), ledger=ledger)

    def count_by_arm(self, entries: BoolArray | IntArray) -> IntArray:
        """How many of some entries of the ledger each arm has."""
        return np.bincount(self.ledger.arm[entries], minlength=self.setting.n_arms)

    def reward_counts(self) -> IntArray:
        """How many rewards each arm has, unasked ones and repeats included."""
        return self.count_by_arm(self.ledger.status == TOLD)

    def late_pulls(self) -> IntArray:
        """Each arm's pending pulls, of a round that has begun to be told, or before."""
        pending, rounds = self.ledger.pending(), self.ledger.round
        latest = rounds[self.is_pull].max(initial=UNASKED)
        return self.count_by_arm(pending[rounds[pending] <= latest])

    def sample(self) -> Sample:
        """All rewards, unasked ones included. With cases, one for each cell."""
        return self._one_per_cell(self.ledger.status == TOLD)

    def readings(self) -> Sample:
        """All rewards, with an entry for each repeat of a cell."""
        return self.select(self.ledger.status == TOLD)

    def first_readings(self) -> Sample:
        """The earliest reward of each cell."""
        told = np.flatnonzero(self.ledger.status == TOLD)
        first = np.unique(self.ledger.pulls(told).cell_ids, return_index=True)[1]
        return self.select(told[first])

    def cell_counts(self) -> IntArray:
        """How many readings each cell of `sample` is the average of."""
        cells = self.ledger.pulls(self.ledger.status == TOLD)
        return np.unique(cells.cell_ids, return_counts=True)[1]

    @property
    def cell_noise(self) -> float:
        """The variance of one reading of a cell, if the means are expected values."""
        if not self.target.repeats_cells:
            return 0.0
        readings, stated = self.readings(), self.target.noise or 0.0
        cell_ids = Pulls(readings.arms, readings.cases).cell_ids
        cells = np.unique(cell_ids, return_inverse=True)[1]
        tally = readings._replace(arms=cells).tally()
        if stated < math.inf:
            guess, weight = stated**2, _WORTH_OF_STATED_NOISE
        elif tally.n_repeats:  # a few understate rare events: add one of the largest
            guess, weight = (tally.scatter / np.maximum(tally.counts - 1, 1)).max(), 1
        else:
            guess, weight = tally.moments()[1] / 2, 1
        noise = (tally.scatter.sum() + weight * guess) / (tally.n_repeats + weight)
        return max(float(noise), 1e-12 * tally.moments()[1], 1e-100)

    def unasked_cells(self) -> IntArray:
        """How many cells that count each arm has, which nobody has taken."""
        taken = self.ledger.pulls(self.ledger.status != CANCELLED)
        taken = taken.take(self.target.case_weights[taken.cases] > 0)
        arms = taken.arms[np.unique(taken.cell_ids, return_index=True)[1]]
        return self.target.n_counted - np.bincount(arms, minlength=self.setting.n_arms)

    def known_before(self, plan: Plan) -> Sample:
        """The cells measured before `plan` was frozen, at their present values."""
        ledger, number = self.ledger, self.plans.index(plan) + 1
        first = np.argmax(ledger.round == number)  # a round opens with its first ask
        told = ledger.status == TOLD
        cell_ids = Pulls(ledger.arm, ledger.case).cell_ids
        earlier = cell_ids[:first][told[:first]]
        return self._one_per_cell(told & np.isin(cell_ids, earlier))

    def rewards_of(self, number: int) -> Sample:
        """The rewards of one round. With cases, in the order of its plan."""
        ledger, plan = self.ledger, self.plans[number - 1]
        ids: IntArray = np.flatnonzero(
            (ledger.status == TOLD) & (ledger.round == number)
        )
        if plan.cases is not None:
            ids = pair_cells(ledger, ids, plan.cells)
            assert (ids >= 0).all(), "a round is settled only when it is complete"
        return self.select(ids)

    def select(self, entries: BoolArray | IntArray) -> Sample:
        """The rewards of some entries of the ledger."""
        arms, cases = self.ledger.pulls(entries)
        rewards = self.setting.sign * self.ledger.reward[entries]
        return Sample(arms, rewards, self.ledger.block[entries], cases)

    def _one_per_cell(self, entries: BoolArray) -> Sample:
        """With cases, sort by cell, and average the repeats of each."""
        sample = self.select(entries)
        if self.setting.n_cases is None:
            return sample
        cell_ids = Pulls(sample.arms, sample.cases).cell_ids
        _, first, cell = np.unique(cell_ids, return_index=True, return_inverse=True)
        means = np.bincount(cell, sample.rewards, len(first)) / np.bincount(cell)
        return Sample(
            sample.arms[first], means, sample.blocks[first], sample.cases[first]
        )
