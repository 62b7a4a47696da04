"""Forms are acted on once each, in other processes.

Threads would share Python's filter of warnings, so one form could get another's.
"""

import multiprocessing
import os
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Self

from skpure._workflow.turns import expect, stamp_of
from skpure.campaign import Campaign
from skpure.web.entry import Entry, Refused, digest
from skpure.web.words import PageWords

Action = Callable[..., None]  # of a campaign or the folder, an entry and arguments

_MOST_WORKERS, _MOST_KEPT = 3, 50
_STALE = (
    "The campaign was changed elsewhere since this page was opened, so nothing was "
    "stored. The page is up to date now, and keeps what you entered. Check it, and "
    "press the button again."
)
_FAILED = (
    "This step failed ({!r:.200}). Nothing is ever stored in part, and what you "
    "entered is still here. The window that runs skpure has the details."
)


class Job(NamedTuple):
    """One sending of the form at `address`."""

    address: str
    entry: Entry
    future: Future[Entry]
    started: float

    @property
    def seconds(self) -> int:
        """Since it was sent."""
        return int(time.monotonic() - self.started)

    def outcome(self, patience: float = 0) -> Entry | None:
        """The entry after its action, or None if that takes longer."""
        if not wait([self.future], patience).done:
            return None
        if error := self.future.exception():
            self.entry.errors[""] = _FAILED.format(error)
            return self.entry
        return self.future.result()


class Jobs:
    """The latest jobs, each under a key that depends only on what was sent."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()
        self._workers = self.start_workers()

    def start_workers(self) -> Any:
        """The first starts at once, and others when it is busy."""
        context = multiprocessing.get_context("spawn")
        workers = ProcessPoolExecutor(_MOST_WORKERS, context, _prepare_worker)
        workers.submit(int)
        return workers

    def submit(
        self, address: str, act: Action, path: Path, entry: Entry, **arguments: Any
    ) -> str:
        """Start a job, unless the same one is under way or has stored something."""
        filled = sorted(pair for pair in entry.values.items(multi=True) if pair[1])
        key = digest(repr((address, filled)))
        with self._lock:
            if job := self._jobs.get(key):
                outcome = job.outcome()
                if outcome is None or outcome.destination:
                    return key
            task = _perform, act, path, entry, arguments
            try:
                future = self._workers.submit(*task)
            except BrokenExecutor:  # a worker was killed, as for lack of memory
                self._workers = self.start_workers()
                future = self._workers.submit(*task)
            self._jobs[key] = Job(address, entry, future, time.monotonic())
            if len(self._jobs) > _MOST_KEPT:
                del self._jobs[next(iter(self._jobs))]
        return key

    def get(self, key: str) -> Job | None:
        """None if it is unknown or forgotten."""
        return self._jobs.get(key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._workers.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    def end_with_the_server() -> None:
        if server := multiprocessing.parent_process():
            server.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C lets a step finish
    threading.Thread(target=end_with_the_server, daemon=True).start()
    import_module("skpure.web.app")


def _perform(act: Action, path: Path, entry: Entry, arguments: dict[str, Any]) -> Entry:
    def note(message: Warning | str, *args: Any, **kwargs: Any) -> None:
        if (text := entry.words.word(message)) not in entry.doubts:
            entry.doubts.append(text)

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = note
        try:
            with suppress(Refused), entry.blaming():
                target = path if path.is_dir() else _open(path, entry)
                if not entry.errors and not _drops_a_file(entry):
                    act(target, entry, **arguments)
        except Exception as error:
            traceback.print_exc()
            entry.errors[""] = _FAILED.format(error)
    return entry


def _open(path: Path, entry: Entry) -> Campaign:
    """The campaign, which takes a change only while it is as the user saw it."""
    campaign = Campaign.open(path)
    entry.words = PageWords.of(campaign)
    seen, entry.values["stamp"] = entry.text("stamp"), stamp_of(campaign)
    if seen != entry.text("stamp"):
        entry.refuse("", _STALE)
    expect(campaign, seen)
    return campaign


def _drops_a_file(entry: Entry) -> bool:
    name = entry.text("drop")
    entry.values.poplist(f"{name}.data")
    return bool(entry.values.poplist(f"{name}.name"))
