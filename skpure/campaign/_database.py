"""The SQLite file: its transactions, and its failures in plain words."""

import re
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from skpure.campaign._upgrade import APPLICATION_ID, FORMAT_VERSION, format_of, upgrade
from skpure.exceptions import CampaignError

PATIENCE = 600  # seconds to wait for another process, which may be training a network
UNCHANGED = " Nothing was changed."

_CAUSES = {
    sqlite3.SQLITE_BUSY: "is locked by another process that does not let go",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened: check the path and its permissions",
    sqlite3.SQLITE_FULL: "cannot be written, because the disk is full",
    sqlite3.SQLITE_IOERR: "cannot be read or written: the disk may be full or faulty",
    sqlite3.SQLITE_NOTADB: "is not a skpure campaign",
    sqlite3.SQLITE_READONLY: "cannot be written: it or its folder is read-only",
}


class Database:
    """Connects anew for each transaction, so threads and forks may share it.

    The journal is SQLite's default. A write-ahead log would keep acknowledged rewards
    in a second file, which people leave behind when they copy the first.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._converted: _ConvertedCopy | None = None

    @contextmanager
    def creating(self) -> Iterator[sqlite3.Connection]:
        """Make the file with its tables, or leave no file."""
        try:
            self.path.touch(exist_ok=False)
        except OSError as error:
            message = f"{self.path} cannot be created: {error.strerror}."
            raise CampaignError(message) from error
        try:
            with self._connected("BEGIN IMMEDIATE") as connection:
                upgrade(connection)
                yield connection
        except BaseException:
            self.path.unlink()
            raise

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """See one version of the file. A read may be nested in any transaction."""
        with self.lock:
            if self._connection is not None:
                assert not write, "a write must be the outermost transaction"
                yield self._connection
                return
            if not self.path.is_file():
                raise CampaignError(f"There is no campaign at {self.path}.")
            with self._connected("BEGIN IMMEDIATE" if write else "BEGIN") as connection:
                self._check_format(connection)
                with decoding(self):
                    self._connection = self._in_present_format(connection, write)
                yield self._connection

    def _in_present_format(
        self, file: sqlite3.Connection, write: bool
    ) -> sqlite3.Connection:
        """A write upgrades an older file, unless it is undone. A read never does."""
        if write or format_of(file) == FORMAT_VERSION:
            self._converted = None
            upgrade(file)
            return file
        query = "SELECT revision, time FROM events ORDER BY revision DESC LIMIT 1"
        latest = file.execute(query).fetchone()
        if self._converted is None or self._converted.latest != latest:
            self._converted = _ConvertedCopy(file, latest)
        return self._converted.connection

    @contextmanager
    def _connected(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(connect(self.path, timeout=0.02)) as connection:
                self._connection = connection
                _patiently(connection, "PRAGMA synchronous = EXTRA")
                connection.execute("PRAGMA fullfsync = ON")
                _patiently(connection, begin)
                yield connection
                _patiently(connection, "COMMIT")
        except sqlite3.DatabaseError as error:
            cause = _CAUSES.get(primary_code(error), f"is damaged ({error})")
            raise CampaignError(f"{self.path} {cause}.{UNCHANGED}") from error
        finally:
            self._connection = None

    def _check_format(self, connection: sqlite3.Connection) -> None:
        (application,) = _patiently(connection, "PRAGMA application_id").fetchone()
        version = format_of(connection)
        if application != APPLICATION_ID:
            hint = "" if self.path.stat().st_size else " It is empty."
            raise CampaignError(f"{self.path} is not a skpure campaign.{hint}")
        if version > FORMAT_VERSION:
            raise CampaignError(
                f"{self.path} has the newer format {version}, and this release reads "
                f"up to format {FORMAT_VERSION}. Upgrade skpure to open it."
            )


class _ConvertedCopy:
    """An older file as of its `latest` event, upgraded in memory."""

    def __init__(self, file: sqlite3.Connection, latest: tuple[int, str]) -> None:
        self.latest = latest
        self.connection = sqlite3.connect(
            ":memory:", isolation_level=None, check_same_thread=False
        )
        weakref.finalize(self, self.connection.close)
        file.backup(self.connection)
        upgrade(self.connection)


@contextmanager
def decoding(database: Database) -> Iterator[None]:
    """Report content that makes no sense as damage to the file."""
    try:
        yield
    except CampaignError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise CampaignError(f"{database.path} is damaged: {error!r}.") from error


def connect(path: Path, *, timeout: float, mode: str = "rw") -> sqlite3.Connection:
    """Open a connection that begins no transaction, and no file, by itself."""
    # SQLite refuses file://server/share, but takes the server as part of the path.
    uri = re.sub("^file://(?!/)", "file:////", f"{path.as_uri()}?mode={mode}")
    return sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None)


def primary_code(error: sqlite3.Error) -> int:
    """SQLite's code for the kind of failure, without its finer detail."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _patiently(connection: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Wait for a lock here, since Ctrl-C cannot interrupt SQLite's own wait."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return connection.execute(statement)
        except sqlite3.OperationalError as error:
            busy = primary_code(error) == sqlite3.SQLITE_BUSY
            if not busy or time.monotonic() > deadline:
                raise
