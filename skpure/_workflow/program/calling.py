"""A user's program as a function from a pull to its reward."""

import json
import signal
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import pandas as pd

from skpure._messages import Message
from skpure._text import cell_text, column_titles, one_line
from skpure._workflow.program.placeholders import Template
from skpure._workflow.program.printed import last_line, read_results
from skpure._workflow.program.process import Tail, end_trees, start, wait
from skpure.exceptions import OracleError
from skpure.oracles._errors import SetupError

_STOP_SIGNALS = [
    s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
]
# Exit statuses: of a program that a signal ended, of a shell around one, and Windows'
# STATUS_CONTROL_C_EXIT.
_INTERRUPTED = {128 + signal.SIGINT, 0xC000013A, *(-s for s in _STOP_SIGNALS)}
# What sh and cmd.exe say of a command that cannot be run, and Windows of a missing DLL.
_NOT_INSTALLED = {126, 127, 9009, 0xC0000135}


class _PullFailed(Exception):
    """The program ran, and gave no reward. Nothing else counts against an arm."""


class Program:
    """Runs a command with a pull's values in its arguments. Threads may share it."""

    def __init__(
        self,
        command: Sequence[str],
        tables: Sequence[pd.DataFrame],
        timeout: float | None,
        *,
        is_timed: bool = False,
        n_warmups: int = 0,
        stdin: str | None = None,
        reward_name: str = "reward",
        outcomes: Sequence[str] = (),
    ) -> None:
        """`tables` holds the arms, and then the cases if there are any."""
        self.failures: list[str] = []
        self._timeout, self._tables = timeout, _placeholders(tables)
        columns = {name: own[name] for own in self._tables for name in own}
        self._template = Template(command, {"seed": (), **columns})
        self._stdin = self._template.column(stdin) if stdin else None
        self._is_timed, self._reward_name = is_timed, reward_name
        self._outcomes = outcomes
        self._warmups_left: dict[int, int] = defaultdict(lambda: n_warmups)
        self._warming: dict[int, threading.Lock] = {}
        for cases in self._tables[1:]:
            given = {*self._template.names, self._stdin}
            if len(tables[1]) > 1 and given.isdisjoint(cases):
                fields = ", ".join(f"{{{name}}}" for name in cases)
                raise ValueError(f"The program must be given its case: use {fields}.")
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.RLock()
        self._stopped = False

    def __call__(self, *pull: Any) -> dict[str, float]:
        """The results for an arm, its case if there are cases, and a generator."""
        *rows, rng = pull
        try:
            values = {"seed": str(rng.integers(2**31))}
            for own, row in zip(self._tables, rows, strict=True):
                values |= {name: cells[row] for name, cells in own.items()}
            arguments = self._template.fill(values)
            text = values[self._stdin] if self._stdin else None
            with self._warming.setdefault(arm := int(rows[0]), threading.Lock()):
                while self._warmups_left[arm]:
                    self._measure(arguments, text)
                    self._warmups_left[arm] -= 1
            return self._measure(arguments, text)
        except _PullFailed as cause:
            failure = f"{one_line(str(arguments), 300)} {one_line(str(cause), 200)}"
            self.failures.append(failure)
            raise OracleError(
                Message("<A pull> failed: {} See `on_failure`.", failure)
            ) from None
        except SetupError:
            raise
        except Exception as error:
            raise SetupError(f"skpure itself failed: {error!r}.") from error

    @contextmanager
    def supervised(self) -> Iterator[None]:
        """Leave no program running after the block, even if a signal ends it."""

        def leave(number: int, frame: Any) -> None:
            self._stop()
            if number == signal.SIGINT:
                raise KeyboardInterrupt
            raise SystemExit(128 + number)

        with ExitStack() as stack:
            is_main = threading.current_thread() is threading.main_thread()
            for number in _STOP_SIGNALS if is_main else ():
                if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    stack.callback(signal.signal, number, signal.signal(number, leave))
            stack.callback(self._stop)
            yield

    def _stop(self) -> None:
        with self._lock:
            self._stopped = True
            end_trees(list(self._running))

    def _measure(self, arguments: list[str], text: str | None) -> dict[str, float]:
        output, errors = Tail(), Tail()
        try:
            process, began = self._start(arguments, text, output, errors)
            status = self._wait(process)
            seconds = time.perf_counter() - began
        finally:
            printed, said = output.finish(), last_line(errors.finish())
        if self._stopped or status in _INTERRUPTED:
            raise SetupError(f"{arguments[0]} was interrupted.")
        if status is None:
            raise _PullFailed(f"ran for over {self._timeout:g} s.")
        if status:
            said = said and f" and said {said!r}"
            if status in _NOT_INSTALLED:
                raise SetupError(
                    f"{arguments[0]} could not run a command that it needs: it ended "
                    f"with status {status}{said}."
                )
            raise _PullFailed(f"ended with status {status}{said}.")
        versions = [output.so_far, printed] if output.closes_soon() else [printed]
        results = [read_results(v, self._reward_name, self._outcomes) for v in versions]
        if self._is_timed:
            return max(results, key=len) | {"reward": seconds}
        if found := next((each for each in results if "reward" in each), None):
            return found
        wanted = "a number such as 12.5"
        if (last := last_line(versions[0])).endswith("}") or self._outcomes:
            example = dict.fromkeys(["reward", *self._outcomes], 12.5)
            wanted += f", or JSON such as {json.dumps(example, ensure_ascii=False)}"
        raise _PullFailed(f"printed {one_line(last, 80)!r} last, not {wanted}.")

    def _start(
        self, arguments: list[str], text: str | None, output: Tail, errors: Tail
    ) -> tuple[subprocess.Popen[bytes], float]:
        """The process, and the time at which it was started."""
        with self._lock:
            if self._stopped:
                raise SetupError("The run was stopped.")
            began = time.perf_counter()
            try:
                self._running.add(process := start(arguments, text, output, errors))
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", error)
                raise SetupError(f"Cannot start {arguments[0]}: {cause}.") from None
        return process, began

    def _wait(self, process: subprocess.Popen[bytes]) -> int | None:
        """The exit status, or None if time ran out."""
        try:
            return wait(process, self._timeout)
        finally:
            if process.returncode is None:
                end_trees([process])
                process.wait()
            self._running.discard(process)


def _placeholders(tables: Sequence[pd.DataFrame]) -> list[dict[str, list[str]]]:
    """The text of each table's columns, named as on a plate, and its rows' numbers."""
    named: list[dict[str, list[str]]] = []
    taken: set[str] = set()
    for noun, table in zip(("arm", "case"), tables, strict=False):
        own = {name: list(map(cell_text, table[name].tolist())) for name in table}
        if noun not in map(str.casefold, own):
            own[noun] = list(map(str, range(len(table))))
        titles = column_titles(own, noun, taken)
        named.append({titles[name]: cells for name, cells in own.items()})
        taken |= set(own)
    return named
