"""The bookkeeping of one run, whatever its method."""

from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

import numpy as np

from skpure._inference.tally import Sample
from skpure._typing import BoolArray, IntArray
from skpure.identifiers._ledger import CANCELLED, TOLD, UNASKED, Ledger, ranks_within
from skpure.identifiers._records import Plan, Setting, State

S = TypeVar("S", bound=State)


@dataclass
class Notes:
    """Facts about the run that no method owns."""

    n_closed: int = 0  # rounds that are over
    proof_start: int = 0  # rounds that came before the present proof
    n_restarts: int = 0
    n_learnt: int = 0  # rewards that the state has seen
    n_drawn: int = 0  # how much of a seeded oracle's noise is used up
    excluded: list[int] = field(default_factory=list)
    violation: str | None = None
    retried: bool = False
    corrected: bool = False
    substituted: bool = False
    from_table: bool = False
    stalled_at: int | None = None  # the budget that had no room for another round
    history: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Run(Generic[S]):
    """All there is to store. `features` and each plan never change once made."""

    setting: Setting
    features: dict[str, Any] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)
    plans: list[Plan] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)
    state: S = field(init=False)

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
    def round_is_open(self) -> bool:
        """Whether the last plan has yet to be closed."""
        return len(self.plans) > self.notes.n_closed

    def rng(self, round_number: int, purpose: int = 0) -> np.random.Generator:
        """Randomness that depends on nothing but the seed and the arguments."""
        key = (0, round_number, purpose)
        seed = np.random.SeedSequence(self.setting.entropy, spawn_key=key)
        return np.random.default_rng(seed)

    def seed(self, purpose: int = 0) -> int:
        """A ``random_state`` for an estimator that is fitted at the start."""
        return int(self.rng(0, purpose).integers(2**31))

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

    def unasked_counts(self) -> IntArray:
        """For each arm of the last plan, the pulls that are still to be asked."""
        plan, ledger = self.plans[-1], self.ledger
        live = (ledger.round == len(self.plans)) & (ledger.status != CANCELLED)
        asked = np.bincount(ledger.arm[live], minlength=plan.arms[-1] + 1)
        return plan.counts - asked[plan.arms]

    def next_arms(self, n: int | None) -> IntArray:
        """Up to `n` unasked pulls, each arm's spread evenly over the round."""
        plan, unasked = self.plans[-1], self.unasked_counts()
        counts = unasked if n is None else np.minimum(unasked, n)
        repeat = ranks_within(counts) + np.repeat(plan.counts - unasked, counts)
        due = (repeat + 0.5) / np.repeat(plan.counts, counts)
        return np.repeat(plan.arms, counts)[np.argsort(due, kind="stable")[:n]]

    def export(self) -> dict[str, Any]:
        """The run as nested dicts and lists of arrays and JSON values. No copies."""
        parts = ("setting", "ledger", "notes", "state")
        return {name: dict(vars(getattr(self, name))) for name in parts} | {
            "features": self.features,
            "plans": [dict(vars(plan)) for plan in self.plans],
        }

    @classmethod
    def restore(cls, exported: dict[str, Any], state_class: type[S]) -> Self:
        """The inverse of `export`."""
        run = cls(
            Setting(**exported["setting"]),
            exported["features"],
            Ledger(**exported["ledger"]),
            [Plan(**plan) for plan in exported["plans"]],
            Notes(**exported["notes"]),
        )
        run.state = state_class(**exported["state"])
        return run
