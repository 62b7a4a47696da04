"""Keeps an identifier and its file in step, moving only what has changed."""

import json
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from skpure._warn import warn
from skpure.campaign._codec import Codec, decoding
from skpure.campaign._database import Database
from skpure.exceptions import CampaignError
from skpure.identifiers._base import BaseIdentifier
from skpure.identifiers._ledger import Ledger

_PULL = np.dtype(
    [
        ("number", np.int64),
        ("round", np.int32),
        ("arm", np.int32),
        ("status", np.int8),
        ("reward", np.float64),
        ("block", np.int32),
    ]
)
_COLUMNS = ("round", "arm", "status", "reward", "block")
_PLAN_LISTS = ("arms", "counts")
_ROWS_AT_ONCE = 100_000

Key = tuple[str, int]  # a record's kind, and its round or 0


@dataclass(frozen=True)
class _Version:
    """The run as the file had it at one revision."""

    revision: int = 0
    time: str | None = None
    records: dict[Key, Any] = field(default_factory=dict)
    pulls: dict[str, Any] = field(
        default_factory=lambda: {name: getattr(Ledger(), name) for name in _COLUMNS}
    )


class Store:
    """Between transactions, `identifier` is exactly one revision of the file."""

    def __init__(self, database: Database, identifier: BaseIdentifier) -> None:
        self.database, self.identifier = database, identifier
        self._saved = _Version()
        self._warnings: list[warnings.WarningMessage] = []

    def refresh(self) -> None:
        """Take up what other processes have written."""
        with self.database.transaction() as connection, decoding(self.database):
            query = "SELECT revision, time FROM events WHERE revision = ?"
            saved = self._saved
            known = connection.execute(query, (saved.revision,)).fetchone()
            if saved.revision and known != (saved.revision, saved.time):
                raise CampaignError(
                    f"{self.database.path} was replaced by another file. Open it again."
                )
            query = "SELECT revision, time FROM events ORDER BY revision DESC LIMIT 1"
            revision, time = connection.execute(query).fetchone()
            if revision > saved.revision:
                records = saved.records | self._read_records(connection)
                pulls = self._read_pulls(connection)
                self._adopt(_Version(revision, time, records, pulls))

    @contextmanager
    def changing(self, action: str, **detail: Any) -> Iterator[dict[str, Any]]:
        """Save all that the block does to the identifier, or undo all of it.

        The block may add to the event's `detail`, which then is logged in any case.
        """
        with self.database.lock:
            self._warnings = []
            added: dict[str, Any] = {}
            try:
                with self.database.transaction(write=True):
                    self.refresh()
                    yield added
                    version = self.write(action, detail | added, always=bool(added))
                self._saved = version
            except BaseException:
                self._adopt(self._saved)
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
            self.identifier._advance()

    def write(self, action: str, detail: dict[str, Any], *, always: bool) -> _Version:
        """Write whatever differs from the saved version, as a new revision."""
        records, pulls = _split(self.identifier)
        old = self._saved
        changed = [key for key in records if _differs(key, records[key], old.records)]
        ids = _changed_pulls(old.pulls, pulls)
        if not (always or changed or ids.size):
            return old
        revision, time = old.revision + 1, datetime.now(UTC).isoformat()
        with self.database.transaction() as connection:
            connection.execute(
                "INSERT INTO events VALUES (?, ?, ?, ?)",
                (revision, time, action, json.dumps(detail)),
            )
            for key in changed:
                connection.execute(
                    "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)",
                    (*key, revision, self._dump(key, records[key])),
                )
            for start in range(0, len(ids), _ROWS_AT_ONCE):
                some = ids[start : start + _ROWS_AT_ONCE]
                _write_pulls(connection, pulls, some, revision)
        copies = {name: column.copy() for name, column in pulls.items()}
        return _Version(revision, time, records, copies)

    def _adopt(self, version: _Version) -> None:
        exported = _join(version)
        self.identifier._restore(exported)
        self.identifier.max_pulls = version.records["budget", 0]
        self._saved = version

    def _codec(self, key: Key) -> Codec:
        return Codec(self.database, "{}/{}".format(*key))

    def _dump(self, key: Key, value: Any) -> str:
        if key[0] == "plan":  # lists, as thousands of small arrays are slow to open
            value = value | {name: value[name].tolist() for name in _PLAN_LISTS}
        return self._codec(key).dump(value)

    def _read_records(self, connection: sqlite3.Connection) -> dict[Key, Any]:
        query = "SELECT kind, round, value FROM records WHERE revision > ?"
        records: dict[Key, Any] = {}
        for kind, number, text in connection.execute(query, (self._saved.revision,)):
            codec, value = self._codec((kind, number)), json.loads(text)
            if kind == "features":
                value = codec.decode_lazily(value)
            elif kind == "plan":
                value |= {name: np.array(value[name], np.intp) for name in _PLAN_LISTS}
                value["data"] = codec.decode_lazily(value["data"])
            else:
                value = codec.decode(value)
            records[kind, number] = value
        return records

    def _read_pulls(self, connection: sqlite3.Connection) -> dict[str, Any]:
        query = f"SELECT number, {', '.join(_COLUMNS)} FROM pulls WHERE revision > ?"
        rows = np.fromiter(connection.execute(query, (self._saved.revision,)), _PULL)
        n_saved = len(self._saved.pulls["arm"])
        n_new = int(np.count_nonzero(rows["number"] > n_saved))
        pulls = {}
        for name, saved in self._saved.pulls.items():
            pulls[name] = np.pad(saved, (0, n_new))
            pulls[name][rows["number"] - 1] = rows[name]
        return pulls


def _split(identifier: BaseIdentifier) -> tuple[dict[Key, Any], dict[str, Any]]:
    """An identifier's run, as records and the columns of its pulls."""
    exported = identifier._export()
    pulls, plans = exported.pop("ledger"), exported.pop("plans")
    outcomes = exported["notes"].pop("history")
    exported |= {"blocks": pulls.pop("block_labels"), "budget": identifier.max_pulls}
    records = {(kind, 0): value for kind, value in exported.items()}
    records |= {("plan", k): plan for k, plan in enumerate(plans, 1)}
    records |= {("outcome", k): outcome for k, outcome in enumerate(outcomes, 1)}
    return records, pulls


def _join(version: _Version) -> dict[str, Any]:
    """The inverse of `_split`. Only pulls are changed in place, so they are copied."""
    exported = {kind: value for (kind, k), value in version.records.items() if not k}
    rounds: dict[str, list[Any]] = {"plan": [], "outcome": []}
    for kind, values in rounds.items():
        while (key := (kind, len(values) + 1)) in version.records:
            values.append(version.records[key])
    pulls = {name: column.copy() for name, column in version.pulls.items()}
    del exported["budget"]
    exported["ledger"] = pulls | {"block_labels": exported.pop("blocks")}
    exported["notes"] = exported["notes"] | {"history": rounds["outcome"]}
    return exported | {"plans": rounds["plan"]}


def _differs(key: Key, value: Any, saved: dict[Key, Any]) -> bool:
    if key not in saved:
        return True
    if key[0] in ("setting", "inputs", "features", "plan"):  # these never change
        return False
    if key[0] == "state":  # a method changes only a copy of its state
        return any(item is not saved[key].get(name) for name, item in value.items())
    return value is not saved[key] and value != saved[key]


def _changed_pulls(old: dict[str, Any], new: dict[str, Any]) -> np.ndarray:
    n_old = len(old["arm"])
    changed = np.ones(len(new["arm"]), dtype=bool)
    # Compared as bits, so that a missing reward equals itself.
    changed[:n_old] = new["reward"][:n_old].view("i8") != old["reward"].view("i8")
    changed[:n_old] |= new["status"][:n_old] != old["status"]
    return np.flatnonzero(changed)


def _write_pulls(
    connection: sqlite3.Connection,
    pulls: dict[str, Any],
    ids: np.ndarray,
    revision: int,
) -> None:
    columns = [(ids + 1).tolist(), *(pulls[name][ids].tolist() for name in _COLUMNS)]
    connection.executemany(  # SQLite stores NaN as NULL
        f"""INSERT INTO pulls VALUES (?, ?, ?, ?, ?, ?, {revision}, {revision})
        ON CONFLICT (number) DO UPDATE SET status = excluded.status,
        reward = excluded.reward, block = excluded.block, revision = {revision}""",
        zip(*columns, strict=True),
    )
