"""One run of a user's program: the end of its output, and the end of its children."""

import math
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import IO

import psutil

from skpure.oracles._loops import WAKE_SECONDS

_KEPT_BYTES = 65_536  # of each stream; a reward needs only the last line
_FILTER_SECONDS = 0.25  # for the likes of tee, which pass output on just after the exit
_CLEANUP_SECONDS = 1.0  # between asking a program to end and killing it


class Tail:
    """The last bytes that were written to a pipe.

    A background process may hold the pipe open for ever, so the program's exit is
    marked in the stream itself.
    """

    def __init__(self) -> None:
        self.so_far = b""
        self._at_exit: bytes | None = None
        self._mark, self._marked = secrets.token_hex(16).encode(), threading.Event()
        self._source, self.sink = os.pipe()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def finish(self) -> bytes:
        """What had been written by now. Call it once, after the program's exit."""
        try:
            if sys.platform != "win32":
                os.set_blocking(self.sink, True)  # a program may have changed that
            os.write(self.sink, self._mark)
        finally:
            os.close(self.sink)
        while not self._marked.wait(WAKE_SECONDS):
            pass
        if self._at_exit is None:
            raise OSError("The program's output could not be read.")
        return self._at_exit

    def closes_soon(self) -> bool:
        """Whether nothing else holds the pipe, so that `so_far` is all there is."""
        self._reader.join(_FILTER_SECONDS)
        return not self._reader.is_alive()

    def _read(self) -> None:
        try:
            while chunk := os.read(self._source, _KEPT_BYTES):
                before, mark, after = (self.so_far + chunk).partition(self._mark)
                self.so_far = (before + after)[-_KEPT_BYTES:]
                if mark:
                    self._at_exit = before
                    self._marked.set()
        finally:
            os.close(self._source)
            self._marked.set()


def start(
    arguments: Sequence[str], text: str | None, output: Tail, errors: Tail
) -> subprocess.Popen[bytes]:
    """Start a program in a process group of its own, with no shell, to read `text`."""
    with ExitStack() as stack:
        source: IO[bytes] | int = subprocess.DEVNULL
        if text is not None:  # a pipe would block on a program that never reads
            source = file = stack.enter_context(tempfile.TemporaryFile())
            file.write(text.encode())
            file.seek(0)
        return subprocess.Popen(
            arguments,
            stdin=source,
            stdout=output.sink,
            stderr=errors.sink,
            start_new_session=True,
        )


def wait(process: subprocess.Popen[bytes], timeout: float | None) -> int | None:
    """The exit status, or None if time ran out."""
    # With a timeout of its own, Popen.wait polls, and is late by up to 50 ms.
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    deadline = time.monotonic() + (timeout or math.inf)
    while process.returncode is None and (left := deadline - time.monotonic()) > 0:
        waiter.join(min(left, WAKE_SECONDS))
    return process.returncode


def end_trees(processes: Iterable[subprocess.Popen[bytes]]) -> None:
    """End programs, with everything that they started."""
    # A group holds orphans too, but not children that left it, and Windows has none.
    groups = [process.pid for process in processes]
    family = []
    for pid in groups:
        with suppress(psutil.Error):
            parent = psutil.Process(pid)
            family += [parent, *parent.children(recursive=True)]
    _signal_groups(groups, "SIGTERM")
    deadline = time.monotonic() + _CLEANUP_SECONDS * (sys.platform != "win32")
    try:
        while any(map(_is_working, family)) and time.monotonic() < deadline:
            time.sleep(0.01)
    finally:
        _signal_groups(groups, "SIGKILL")
        for member in family:
            with suppress(psutil.Error):
                member.kill()


def _signal_groups(groups: list[int], name: str) -> None:
    if sys.platform != "win32":
        for group in groups:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.Signals[name])


def _is_working(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False
