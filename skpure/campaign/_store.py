"""Keeps a run and its file in step, moving only what has changed."""

import json
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from skpure._run.ledger import Ledger
from skpure._run.run import Run
from skpure._typing import IntArray
from skpure._warn import warn
from skpure.campaign._codec import Codec
from skpure.campaign._database import Database, decoding
from skpure.campaign._format import PULL_COLUMNS, RunFormat
from skpure.exceptions import CampaignError

# Pulls that are turned into Python objects at a time, which bounds the memory.
_ROWS_AT_ONCE = 100_000

STALE = "The campaign has changed in the meantime, so nothing was stored."

Place = tuple[str, int]  # a record's kind, and its round or 0


@dataclass(frozen=True)
class _Version:
    """The run as the file had it at one revision."""

    revision: int = 0
    time: str | None = None
    snapshot: Run | None = None

    @property
    def records(self) -> dict[Place, Any]:
        return _records_of(self.snapshot) if self.snapshot else {}

    @property
    def ledger(self) -> Ledger:
        return self.snapshot.ledger if self.snapshot else Ledger()


class Store:
    """Between transactions, `run` is exactly one revision of the file."""

    def __init__(
        self, database: Database, run_format: RunFormat, new_run: Run | None = None
    ) -> None:
        """Save `new_run` as the first revision, or else read the file's latest."""
        self.database, self._format, self._saved = database, run_format, _Version()
        self._warnings: list[warnings.WarningMessage] = []
        self.expected: str | None = None  # the only `stamp` that may be changed next
        if new_run is not None:
            self.run = new_run
            self._saved = self._write("create", {})
        else:
            self._saved = self._read_latest()
            assert self._saved.snapshot is not None
            self.run = self._saved.snapshot.snapshot()

    @property
    def stamp(self) -> str:
        """A text that no other revision has, of this file or of one in its place."""
        return f"{self._saved.revision} {self._saved.time}"

    def refresh(self) -> None:
        """Take up what other processes have written."""
        with self.database.lock:
            if (latest := self._read_latest()) is not self._saved:
                self._return_to(latest)

    @contextmanager
    def changing(self, action: str, **detail: Any) -> Iterator[dict[str, Any]]:
        """Save all that the block does to the run, or undo all of it.

        The block may add to the event's `detail`, which then is logged in any case.
        """
        with self.database.lock:
            self._warnings = []
            added: dict[str, Any] = {}
            try:
                with self.database.transaction(write=True):
                    self.refresh()
                    if self.expected not in (None, self.stamp):
                        raise CampaignError(STALE)
                    yield added
                    version = self._write(action, detail | added, always=bool(added))
                self._saved, self.expected = version, None
            except BaseException:
                self._return_to(self._saved)
                raise
            for warning in self._warnings:
                warn(warning.message)

    @contextmanager
    def deferring_warnings(self) -> Iterator[None]:
        """Warn only after the commit, where a warning made an error undoes nothing."""
        with warnings.catch_warnings(record=True) as self._warnings:
            warnings.simplefilter("always")
            yield

    def conclude(self) -> None:
        """Draw the conclusions that stored rewards allow, if that is still to do."""
        with self.changing("conclude"), self.deferring_warnings():
            self.run.conclude()

    def _return_to(self, version: _Version) -> None:
        assert version.snapshot is not None
        self.run.restore(version.snapshot)
        self._saved = version

    def _codec(self, place: Place) -> Codec:
        return Codec(self.database, "{}/{}".format(*place))

    def _write(
        self, action: str, detail: dict[str, Any], *, always: bool = False
    ) -> _Version:
        """Write whatever differs from the saved version, as a new revision."""
        saved, ledger = self._saved.records, self.run.ledger
        changed = {
            place: value
            for place, value in _records_of(self.run).items()
            if place not in saved
            or (value is not saved[place] and value != saved[place])
        }
        ids = _changed_pulls(self._saved.ledger, ledger)
        readings = _changed_readings(self._saved.ledger, ledger)
        if not (always or changed or ids.size or readings):
            return self._saved
        revision, time = self._saved.revision + 1, datetime.now(UTC).isoformat()
        with self.database.transaction() as connection:
            connection.execute(
                "INSERT INTO events VALUES (?, ?, ?, ?)",
                (revision, time, action, json.dumps(detail)),
            )
            for place, value in changed.items():
                text = self._codec(place).dump(self._format.dump(place[0], value))
                connection.execute(
                    "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)",
                    (*place, revision, text),
                )
            for start in range(0, len(ids), _ROWS_AT_ONCE):
                some = ids[start : start + _ROWS_AT_ONCE]
                _write_pulls(connection, ledger, some, revision)
            connection.executemany(
                f"INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?, {revision})",
                readings,
            )
        return _Version(revision, time, self.run.snapshot())

    def _read_latest(self) -> _Version:
        saved = self._saved
        with self.database.transaction() as connection, decoding(self.database):
            query = "SELECT revision, time FROM events WHERE revision = ?"
            known = connection.execute(query, (saved.revision,)).fetchone()
            if saved.revision and known != (saved.revision, saved.time):
                raise CampaignError(
                    f"{self.database.path} was replaced by another file. Open it again."
                )
            query = "SELECT revision, time FROM events ORDER BY revision DESC LIMIT 1"
            revision, time = connection.execute(query).fetchone()
            if revision == saved.revision:
                return saved
            records = saved.records
            query = """SELECT kind, round, value FROM records
                WHERE revision > ? AND kind != 'inputs'"""
            for kind, number, text in connection.execute(query, (saved.revision,)):
                decode = self._codec((kind, number)).decode_lazily
                records[kind, number] = self._format.load(
                    kind, json.loads(text), decode
                )
            ledger = _read_pulls(connection, saved.ledger, saved.revision)
            return _Version(revision, time, _run_of(records, ledger))


def _records_of(run: Run) -> dict[Place, Any]:
    """All of a run but its pulls."""
    return {
        ("setting", 0): run.setting,
        ("features", 0): run.method,
        ("state", 0): run.state,
        ("notes", 0): run.notes,
        ("budget", 0): run.budget,
        ("blocks", 0): run.ledger.block_labels,
        **{("plan", k): plan for k, plan in enumerate(run.plans, 1)},
        **{("outcome", k): outcome for k, outcome in enumerate(run.history, 1)},
    }


def _run_of(records: dict[Place, Any], ledger: Ledger) -> Run:
    """The inverse of `_records_of`."""

    def by_round(kind: str) -> tuple[Any, ...]:
        n_rounds = sum(place[0] == kind for place in records)
        return tuple(records[kind, k + 1] for k in range(n_rounds))

    ledger.block_labels = records["blocks", 0]
    return Run(
        setting=records["setting", 0],
        method=records["features", 0],
        state=records["state", 0],
        budget=records["budget", 0],
        ledger=ledger,
        notes=records["notes", 0],
        plans=by_round("plan"),
        history=by_round("outcome"),
    )


def _changed_pulls(old: Ledger, new: Ledger) -> IntArray:
    changed = np.ones(len(new), dtype=bool)
    # Compared as bits, so that a missing reward equals itself.
    changed[: len(old)] = new.reward[: len(old)].view("i8") != old.reward.view("i8")
    changed[: len(old)] |= new.status[: len(old)] != old.status
    changed[: len(old)] |= new.block[: len(old)] != old.block
    return np.flatnonzero(changed)


def _changed_readings(old: Ledger, new: Ledger) -> list[tuple[int, str, float]]:
    """The number of the pull, the outcome and its value, of each new reading."""
    rows: list[tuple[int, str, float]] = []
    for name, values in new.outcomes.items():
        before = np.r_[old.outcomes.get(name, ()), np.full(len(values), np.nan)][
            : len(values)
        ]
        is_new = (values != before) & ~(np.isnan(values) & np.isnan(before))
        rows += [(int(i) + 1, name, float(values[i])) for i in np.flatnonzero(is_new)]
    return rows


def _write_pulls(
    connection: sqlite3.Connection, ledger: Ledger, ids: IntArray, revision: int
) -> None:
    columns = [getattr(ledger, name)[ids].tolist() for name in PULL_COLUMNS.values()]
    connection.executemany(  # SQLite stores NaN as NULL
        f"""INSERT INTO pulls (number, {", ".join(PULL_COLUMNS)}, asked, revision)
        VALUES (?, {"?, " * len(columns)} {revision}, {revision})
        ON CONFLICT (number) DO UPDATE SET status = excluded.status,
        reward = excluded.reward, block = excluded.block, failed = excluded.failed,
        revision = {revision}""",
        zip((ids + 1).tolist(), *columns, strict=True),
    )


def _read_pulls(connection: sqlite3.Connection, saved: Ledger, since: int) -> Ledger:
    """A copy of `saved`, with the pulls that changed after the revision `since`."""
    columns = {name: getattr(saved, name) for name in PULL_COLUMNS.values()}
    dtype = [("number", np.int64), *((n, c.dtype) for n, c in columns.items())]
    query = f"SELECT number, {', '.join(PULL_COLUMNS)} FROM pulls WHERE revision > ?"
    rows = np.fromiter(connection.execute(query, (since,)), dtype)
    n_new = int(np.count_nonzero(rows["number"] > len(saved)))
    for name, column in columns.items():
        columns[name] = np.pad(column, (0, n_new))
        columns[name][rows["number"] - 1] = rows[name]
    ledger = Ledger(**columns, outcomes=dict(saved.outcomes))
    query = "SELECT name, pull, value FROM outcomes WHERE revision > ? ORDER BY name"
    for name, group in groupby(connection.execute(query, (since,)), itemgetter(0)):
        _, numbers, values = zip(*group, strict=True)
        ledger.outcomes[name] = column = ledger.outcome(name)
        column[np.array(numbers) - 1] = np.array(values, dtype=float)  # NULL is NaN
    return ledger
