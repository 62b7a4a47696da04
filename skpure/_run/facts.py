"""What a method may know of a run."""

from dataclasses import dataclass

import numpy as np

from skpure._inference.tally import Sample
from skpure._run.ledger import TOLD, UNASKED, Ledger
from skpure._run.records import Notes, Plan, Setting
from skpure._typing import BoolArray, IntArray


@dataclass(frozen=True)
class Facts:
    """A view of the setting, the plans and the rewards, for reading only."""

    setting: Setting
    ledger: Ledger
    plans: tuple[Plan, ...] = ()
    notes: Notes = Notes()  # noqa: RUF009 (it is immutable)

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
    def round_is_open(self) -> bool:
        """Whether the last plan has yet to be closed."""
        return len(self.plans) > self.notes.n_closed

    def count_by_arm(self, entries: BoolArray | IntArray) -> IntArray:
        """How many of some entries of the ledger each arm has."""
        return np.bincount(self.ledger.arm[entries], minlength=self.setting.n_arms)

    def sample(self, round_number: int | None = None) -> Sample:
        """The rewards of one round, or all there are, unasked ones included."""
        chosen = self.ledger.status == TOLD
        if round_number is not None:
            chosen &= self.ledger.round == round_number
        return self.select(chosen)

    def select(self, entries: BoolArray) -> Sample:
        """The rewards of some entries of the ledger."""
        ledger = self.ledger
        rewards = self.setting.sign * ledger.reward[entries]
        arms = ledger.arm[entries].astype(np.intp)
        return Sample(arms, rewards, ledger.block[entries])
