"""Which pulls each call of ``run`` has taken on, and whether that call still lives.

A runner locks an empty file beside the campaign. The system drops the lock when the
process dies, so there is no heartbeat to send and no lease to wait out.
"""

import glob
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from skpure._typing import IntArray
from skpure.campaign._database import Database, connect, primary_code


@contextmanager
def living_runner(database: Database) -> Iterator[str]:
    """Give a new runner's name, and show it to be alive inside the block."""
    name = secrets.token_hex(8)
    path = _lock_path(database, name)
    with ExitStack() as stack:
        # In a write, so that nobody sweeps this file away before it is locked.
        with database.transaction(write=True):
            prefix = glob.escape(_lock_path(database, "").name)
            for left in path.parent.glob(prefix + "[0-9a-f]" * len(name)):
                is_alive(database, left.name[-len(name) :])
            stack.callback(path.unlink, missing_ok=True)
            stack.enter_context(closing(_lock(path, "rwc")))
        yield name


def read_claims(database: Database) -> dict[str, IntArray]:
    """The ledger positions that each runner, living or dead, took on last."""
    with database.transaction() as connection:
        rows = connection.execute("SELECT name, pulls FROM runners").fetchall()
    return {name: np.frombuffer(pulls, "<i8") - 1 for name, pulls in rows}


def write_claim(database: Database, name: str, positions: IntArray) -> None:
    """Replace a runner's claim; an empty one removes it. Call it inside a write."""
    with database.transaction() as connection:
        connection.execute("DELETE FROM runners WHERE name = ?", (name,))
        if positions.size:
            numbers = (positions + 1).astype("<i8").tobytes()
            connection.execute("INSERT INTO runners VALUES (?, ?)", (name, numbers))


def is_alive(database: Database, name: str) -> bool:
    """Try the runner's lock, and clear away the file of one that has died."""
    path = _lock_path(database, name)
    try:
        with closing(_lock(path, "rw")):
            pass
    except sqlite3.Error as error:
        return primary_code(error) == sqlite3.SQLITE_BUSY
    path.unlink(missing_ok=True)
    return False


def _lock(path: Path, mode: str) -> sqlite3.Connection:
    connection = connect(path, timeout=0, mode=mode)
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except BaseException:
        connection.close()
        raise
    return connection


def _lock_path(database: Database, name: str) -> Path:
    return database.path.with_name(f"{database.path.name}-runner-{name}")
