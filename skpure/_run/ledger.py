"""Every pull that was asked for or observed, in arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from skpure._inference.tally import Pulls
from skpure._typing import BoolArray, FloatArray, IntArray

PENDING, TOLD, CANCELLED = 0, 1, 2
STATUS_NAMES = ("pending", "told", "cancelled")
UNASKED = 0  # the round of measurements that nobody asked for
NO_BLOCK = NO_CASE = -1

Readings = dict[str, FloatArray]  # by outcome, a value for each pull; NaN if missing


@dataclass
class Ledger:
    """One entry a pull; its id is its position. Rewards are in the user's sign."""

    round: IntArray = field(default_factory=lambda: np.empty(0, np.int32))
    arm: IntArray = field(default_factory=lambda: np.empty(0, np.int32))
    reward: FloatArray = field(default_factory=lambda: np.empty(0))
    status: IntArray = field(default_factory=lambda: np.empty(0, np.int8))
    block: IntArray = field(default_factory=lambda: np.empty(0, np.int32))
    case: IntArray = field(default_factory=lambda: np.empty(0, np.int32))
    # Whether the pull failed, so that its reward is the one that stands in for that.
    failed: BoolArray = field(default_factory=lambda: np.empty(0, bool))
    block_labels: list[str] = field(default_factory=list)
    # A column may end early, and is replaced rather than changed. See `outcome`.
    outcomes: Readings = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.arm)

    def copy(self) -> Self:
        """A ledger that shares nothing with this one."""
        return type(self)(**{name: part.copy() for name, part in vars(self).items()})

    def append(self, round_number: int, pulls: Pulls) -> IntArray:
        """Enter pending pulls, and return their ids."""
        first = len(self)
        entries = {
            "round": round_number,
            "arm": pulls.arms,
            "case": pulls.cases,
            "failed": False,
            "reward": np.nan,
            "status": PENDING,
            "block": NO_BLOCK,
        }
        grown = {}
        for name, values in entries.items():
            column = getattr(self, name)
            added = np.full(len(pulls.arms), values, column.dtype)
            grown[name] = np.concatenate([column, added])
        vars(self).update(grown)  # one step, so Ctrl-C cannot leave columns uneven
        return np.arange(first, len(self))

    def record(
        self, ids: IntArray, rewards: FloatArray, blocks: Iterable[Any] | None = None
    ) -> None:
        """Store checked rewards. A pull that is given no block keeps its own."""
        if blocks is not None:
            codes = np.array(self._encode(blocks), np.int32)
            self.block[ids] = np.where(codes == NO_BLOCK, self.block[ids], codes)
        self.reward[ids] = rewards
        self.status[ids] = TOLD

    def label(self, ids: IntArray, blocks: Iterable[Any]) -> None:
        """Put some pulls in these blocks, or with None in none."""
        self.block[ids] = self._encode(blocks)

    def outcome(self, name: str) -> FloatArray:
        """Each pull's reading of an outcome, or NaN."""
        values, known = np.full(len(self), np.nan), self.outcomes.get(name, ())
        values[: len(known)] = known
        return values

    def record_outcomes(
        self, ids: IntArray, readings: Readings, *, replace: bool = False
    ) -> BoolArray:
        """Store the readings that are new, and return which pulls had any."""
        changed = np.zeros(len(ids), dtype=bool)
        for name, values in readings.items():
            column = self.outcome(name)
            is_new = np.isfinite(values) & (values != column[ids])
            is_new &= replace | np.isnan(column[ids])
            column[ids[is_new]] = values[is_new]
            self.outcomes[name], changed = column, changed | is_new
        return changed

    def forget_outcomes(self, ids: IntArray) -> None:
        """Take back the readings of some pulls."""
        for name in self.outcomes:
            self.outcomes[name] = column = self.outcome(name)
            column[ids] = np.nan

    def pending(self) -> IntArray:
        """The ids of pulls that were asked for and not yet told."""
        return np.flatnonzero(self.status == PENDING)

    def pulls(self, ids: IntArray | BoolArray) -> Pulls:
        """The arms and cases of some entries."""
        return Pulls(self.arm[ids].astype(np.intp), self.case[ids].astype(np.intp))

    def match(self, arms: IntArray) -> IntArray:
        """The oldest pending id for each entry of `arms`, using each id once."""
        pending = self.pending()
        if np.array_equal(self.arm[pending[: len(arms)]], arms):
            return pending[: len(arms)]
        told = np.bincount(arms)
        waiting = np.bincount(self.arm[pending], minlength=len(told))[: len(told)]
        if (excess := np.flatnonzero(told > waiting)).size:
            arm = excess[0]
            raise ValueError(
                f"Got {told[arm]} reward(s) for arm {arm}, which has {waiting[arm]} "
                "pending pull(s). Tell only what ask returned, once; nothing was kept."
            )
        pending = pending[np.argsort(self.arm[pending], kind="stable")]
        order = np.argsort(arms, kind="stable")
        ids = np.empty(len(arms), np.intp)
        first = (np.cumsum(waiting) - waiting)[arms[order]]
        ids[order] = pending[first + ranks_within(told)]
        return ids

    def _encode(self, blocks: Iterable[Any]) -> list[int]:
        codes = {label: code for code, label in enumerate(self.block_labels)}
        encoded = [
            NO_BLOCK if label is None else codes.setdefault(label, len(codes))
            for label in map(_block_label, blocks)
        ]
        self.block_labels = list(codes)
        return encoded


def ranks_within(counts: IntArray) -> IntArray:
    """0, 1, ... within each of the consecutive groups whose sizes are `counts`."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _block_label(block: Any) -> str | None:
    """Text that is equal for equal labels, whether they came as 3 or as 3.0."""
    if isinstance(block, tuple | list | np.ndarray):
        return repr([_block_label(part) for part in block])
    if pd.isna(block):
        return None
    if isinstance(block, float | np.floating) and float(block).is_integer():
        return str(int(block))
    return str(block)
