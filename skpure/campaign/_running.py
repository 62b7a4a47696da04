"""Pull an oracle for a campaign, holding no lock while a pull is under way."""

import time
from contextlib import closing
from typing import Any

import numpy as np

from skpure._typing import IntArray
from skpure.campaign._runners import is_alive, living_runner, read_claims, write_claim
from skpure.campaign._store import Store
from skpure.identifiers._ledger import CANCELLED, PENDING
from skpure.oracles._base import Arrival, BaseOracle
from skpure.oracles._coerce import as_oracle

_POLL_SECONDS = 0.2


def run_to_the_end(
    store: Store, oracle: Any, batch_size: int | None, verbose: bool
) -> None:
    """Take batches until nothing is left to ask, or pending with another runner."""
    identifier = store.identifier
    source = as_oracle(oracle, identifier._run.setting.n_arms)
    bar = identifier._progress_bar(verbose)
    with bar, living_runner(store.database) as name:
        while True:
            store.conclude()
            with store.changing("run", runner=name), store.deferring_warnings():
                positions = _claim(store, name, source, batch_size)
                ledger = identifier._run.ledger
                arms, waiting = ledger.arm[positions], ledger.pending().size
            if not waiting:
                return
            if not positions.size:
                time.sleep(_POLL_SECONDS)
                continue
            bar.set_postfix(best_arm=identifier.best_arm_, refresh=False)
            with closing(source._stream(arms)) as arrivals:
                for arrival in arrivals:
                    _save(store, name, positions[arrival.positions], arrival)
                    bar.update(identifier.n_pulls_ - bar.n)


def _claim(store: Store, name: str, source: BaseOracle, n: int | None) -> IntArray:
    """Take pending pulls that no living runner has, or else ask for new ones."""
    database, identifier = store.database, store.identifier
    identifier._attach(source)
    identifier._advance()
    run = identifier._run
    free = run.ledger.status == PENDING
    for other, claimed in read_claims(database).items():
        if other != name and is_alive(database, other):
            free[claimed] = False
        elif other != name:
            # It may have begun these pulls, and slow or fatal ones would be redrawn.
            run.notes.retried |= bool((run.ledger.status[claimed] == PENDING).any())
            write_claim(database, other, claimed[:0])
    positions = np.flatnonzero(free)[:n] if free.any() else identifier._ask_ids(n)
    # Reserved before the pulls, so that no other runner replays a seeded oracle.
    if positions.size:
        run.notes.n_drawn = source._n_drawn + len(positions)
    write_claim(database, name, positions)
    return positions


def _save(store: Store, name: str, positions: IntArray, arrival: Arrival) -> None:
    with store.changing("tell", runner=name) as detail:
        run = store.identifier._run
        status = run.ledger.status[positions]
        wanted = status == PENDING
        run.notes.retried |= arrival.retried
        run.notes.substituted |= arrival.substituted
        run.ledger.record(positions[wanted], arrival.rewards[wanted])
        cancelled = status == CANCELLED
        run.ledger.reward[positions[cancelled]] = arrival.rewards[cancelled]
        if (twice := ~wanted & ~cancelled).any():  # someone told these by hand
            detail["unused"] = {
                "pulls": (positions[twice] + 1).tolist(),
                "rewards": arrival.rewards[twice].tolist(),
            }
