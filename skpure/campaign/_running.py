"""Pull an oracle for a campaign, holding no lock while a pull is under way."""

import time
from typing import Any

import numpy as np

from skpure._run.ledger import CANCELLED, PENDING, TOLD
from skpure._run.pulling import Runner
from skpure._typing import IntArray
from skpure.campaign._runners import is_alive, read_claims, write_claim
from skpure.campaign._store import Store
from skpure.oracles._base import Arrival

# How often to look whether another runner has finished its batch.
_POLL_SECONDS = 0.2


class SavingRunner(Runner):
    """Makes each step a transaction, and shares the pulls with other processes."""

    def __init__(
        self, store: Store, name: str, oracle: Any, batch_size: int | None
    ) -> None:
        super().__init__(store.run, oracle, batch_size)
        self.store, self.name = store, name

    def take(self) -> IntArray:
        """Wait for as long as all that is pending belongs to other runners."""
        store = self.store
        while True:
            store.conclude()
            with store.changing("run", runner=self.name), store.deferring_warnings():
                ids = super().take()
                write_claim(store.database, self.name, ids)
                is_settled = ids.size or not self.run.ledger.pending().size
            if is_settled:
                return ids
            time.sleep(_POLL_SECONDS)

    def unclaimed(self) -> IntArray:
        database, pending = self.store.database, self.run.ledger.status == PENDING
        for other, claimed in read_claims(database).items():
            if other != self.name and is_alive(database, other):
                pending[claimed] = False
            elif other != self.name:
                # It may have begun these, and slow or fatal pulls would be redrawn.
                if (self.run.ledger.status[claimed] == PENDING).any():
                    self.run.note(retried=True)
                write_claim(database, other, claimed[:0])
        # Nobody is making these, and an excluded arm is never begun.
        is_excluded = ~self.run.facts.allowed[self.run.ledger.arm]
        self.run.ledger.status[pending & is_excluded] = CANCELLED
        return np.flatnonzero(pending & ~is_excluded)

    def deliver(self, ids: IntArray, arrival: Arrival) -> None:
        with self.store.changing("tell", runner=self.name) as detail:
            if (twice := self.run.ledger.status[ids] == TOLD).any():  # told by hand
                detail["unused"] = {
                    "pulls": (ids[twice] + 1).tolist(),
                    "rewards": arrival.rewards[twice].tolist(),
                }
            super().deliver(ids, arrival)

    def abandon(self) -> None:
        """The claim stays in the file, for whoever takes these pulls over."""

    def discard_failures(self) -> None:
        with self.store.changing("cancel", runner=self.name):
            if self.run.facts.every_pull_failed:  # another runner may have succeeded
                super().discard_failures()
