"""Store all that a returned plate says, in one transaction."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skpure._plate_shapes import Reading
from skpure._run import amendments
from skpure._run.ledger import TOLD
from skpure._run.outcomes import check_outcomes
from skpure._typing import IntArray
from skpure.campaign._campaign import Campaign
from skpure.campaign._habits import read_habits, write_habits
from skpure.campaign._plates import Receipt, Results
from skpure.campaign._wells import (
    add_plate,
    read_places,
    read_texts,
    values_of,
    write_wells,
)

Readings = Mapping[str, Mapping[str, Reading]]  # by pull or by well, and by outcome


class PlateLog:
    """Changes a campaign within a transaction that is open already."""

    def __init__(self, campaign: Campaign) -> None:
        self._campaign, self._database = campaign, campaign._store.database
        self._run = campaign._store.run
        self._told: Results | None = None
        self._was: dict[str, Any] = {}

    @classmethod
    @contextmanager
    def writing(cls, campaign: Campaign, action: str) -> Iterator[Self]:
        """Save all or nothing. Conclusions are drawn afterwards, as by `tell`."""
        store = campaign._open_store
        with store.changing(action) as detail, store.deferring_warnings():
            with store.database.transaction() as connection:
                n_changes = connection.total_changes
                yield (log := cls(campaign))
                if connection.total_changes > n_changes:
                    detail["notes"] = True
            if log._was:  # the log is the only place that keeps these
                detail["was"] = log._was
        if log._told:
            campaign._conclude_from(log._told)

    def add_plate(self, size: int) -> int:
        """Begin a plate of the user's own, and return its number."""
        return add_plate(self._database, size)

    def move(self, plate: int, wells: Mapping[str, str]) -> None:
        """Put pulls in these wells. One whose block was its plate gets the new one."""
        positions, ledger = self._positions(wells), self._run.ledger
        labels, before = [*ledger.block_labels, None], read_places(self._database)
        by_position = dict(zip(positions.tolist(), wells.values(), strict=True))
        write_wells(self._database, plate, by_position)
        if not self._run.method.waits_for_rounds:
            block_of = self._campaign._ids.block_of
            own = {i: block_of("plate", place.plate) for i, place in before.items()}
            moved = [
                i for i in by_position if labels[ledger.block[i]] in (None, own.get(i))
            ]
            self._campaign._set_blocks(np.array(moved, np.intp), [None] * len(moved))

    def set_blocks(self, blocks: Mapping[str, str]) -> int:
        """Put pulls in blocks, and return how many stored rewards that moves."""
        return self._campaign._set_blocks(self._positions(blocks), [*blocks.values()])

    def tell(self, table: pd.DataFrame) -> Receipt:
        """Store what is new, as `Campaign.tell_table` does."""
        self._told, _ = self._campaign._take_plate(table, None)
        return self._told.receipt

    def correct(self, rewards: Mapping[str, float]) -> None:
        """Replace rewards. With NaN for one, its pull is pending again."""
        positions, values = self._positions(rewards), np.array([*rewards.values()])
        old = self._run.ledger.reward[positions].tolist()
        self._was.update(zip(rewards, old, strict=True))
        names, is_gone = np.array([*rewards]), np.isnan(values)
        kept, gone = positions[~is_gone], positions[is_gone]
        outcomes = dict(self._run.ledger.outcomes)  # they were read apart, and stay
        amendments.void(self._run, gone, names[is_gone].tolist(), reopen=True)
        self._run.ledger.outcomes.update(outcomes)
        if kept.size:
            amendments.correct(
                self._run, kept, values[~is_gone], names[~is_gone].tolist()
            )

    def correct_outcome(self, name: str, readings: Mapping[str, float]) -> None:
        """Replace readings of an outcome. With NaN for one, it is missing again."""
        run, positions = self._run, self._positions(readings)
        values, old = np.array([*readings.values()]), run.ledger.outcome(name)
        pairs = zip(readings, old[positions].tolist(), strict=True)
        self._was.update((f"{pull} {name}", value) for pull, value in pairs)
        is_told, is_gone = run.ledger.status[positions] == TOLD, np.isnan(values)
        others = ~is_told | is_gone
        old[positions[others]] = np.nan
        run.ledger.outcomes[name] = old
        given = check_outcomes({name: values}, len(values), run.setting)[name]
        amendments.complete(run, positions[others], {name: given[others]})
        amendments.correct(run, positions[~others], None, None, {name: given[~others]})
        if is_gone.any():  # evidence may rest on them
            run.note(voided=True)
            run.restart(replace(run.state, violation=None))

    def note_texts(self, readings: Readings, *, replacing: bool = False) -> None:
        """Keep the text beside each number that is stored for it."""
        ledger = self._run.ledger
        known = read_texts(self._database, ledger)
        rows = [
            (position + 1, outcome, value, text)
            for position, own in zip(
                self._positions(readings).tolist(), readings.values(), strict=True
            )
            for outcome, (value, text) in own.items()
            if (text or replacing)
            and known.get((position, outcome), Reading()).text != text
            and values_of(ledger, position).get(outcome) == value
        ]
        with self._database.transaction() as connection:
            query = "INSERT OR REPLACE INTO texts VALUES (?, ?, ?, ?)"
            connection.executemany(query, rows)

    def note_controls(self, plate: int, readings: Readings) -> None:
        """Keep what was read in reserved wells, in place of what was there."""
        rows = [
            (plate, well, outcome, None if math.isnan(value) else value, text)
            for well, own in readings.items()
            for outcome, (value, text) in own.items()
        ]
        with self._database.transaction() as connection:
            known = set(connection.execute("SELECT * FROM controls"))
            query = "INSERT OR REPLACE INTO controls VALUES (?, ?, ?, ?, ?)"
            connection.executemany(query, (row for row in rows if row not in known))

    def remember(self, read_as: Mapping[str, float | None]) -> None:
        """Keep what texts count as, for later files."""
        habits = read_habits(self._database)
        write_habits(
            self._database, replace(habits, read_as={**habits.read_as, **read_as})
        )

    def _positions(self, by_pull: Mapping[str, Any]) -> IntArray:
        return self._campaign._ids.parse_all([*by_pull], self._run.ledger)
