"""A user's program as a function from an arm to its reward."""

import math
import re
import signal
import subprocess
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skpure._tables.numbers import readings
from skpure._text import cell_text, count, one_line
from skpure.exceptions import OracleError
from skpure.oracles._caller import MalformedResult

_FIELD = re.compile(r"\{\{(?P<literal>\w+)\}\}|\{(?P<name>[^{}]+)\}")
_INTERRUPTED = (-signal.SIGINT, 128 + signal.SIGINT)


class _NoVerdict(MalformedResult):
    """The arm is not to blame, so no retry or substitute reward may hide this."""


class Program:
    """Runs a command with an arm's values in its arguments. Threads may share it."""

    def __init__(
        self, command: Sequence[str], arms: pd.DataFrame, timeout: float | None
    ) -> None:
        self.failures: list[str] = []
        self._command, self._timeout = command, timeout
        self._columns = {name: arms[name].tolist() for name in arms}
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False
        self._arguments(0, 0)  # refuses unknown names before any pull is asked for

    def __call__(self, arm: int, rng: np.random.Generator) -> float:
        arguments = self._arguments(arm, int(rng.integers(2**31)))
        try:
            return _reward(self._output(arguments))
        except _NoVerdict:
            raise
        except OracleError as error:
            failure = one_line(f"{arguments} {error}", 500)
            self.failures.append(failure)
            raise OracleError(f"A pull failed: {failure} See --on-failure.") from None

    def stop(self) -> None:
        """Kill what is still running, and start nothing more."""
        self._stopped = True
        for process in list(self._running):
            process.kill()

    def describe_failures(self, fate: str) -> str:
        """How many pulls failed, what became of them, and the first one's cause."""
        failures = count(len(self.failures), "failure")
        return f"{failures} {fate}. The first: {self.failures[0]}"

    def _arguments(self, arm: int, seed: int) -> list[str]:
        values = {"arm": str(arm), "seed": str(seed)}
        own = {name: cell_text(cells[arm]) for name, cells in self._columns.items()}
        values |= {name.casefold(): text for name, text in own.items()} | own

        def fill(field: re.Match[str]) -> str:
            if field["literal"]:
                return f"{{{field['literal']}}}"
            name = field["name"]
            if (text := values.get(name, values.get(name.casefold()))) is not None:
                return text
            if name.isidentifier():
                raise ValueError(
                    f"The arms have no column {name!r}, only {', '.join(own)}. To pass "
                    f"{{{name}}} as it is, write {{{{{name}}}}}."
                )
            return field[0]  # such as JSON, or a program for awk

        return [_FIELD.sub(fill, argument) for argument in self._command]

    def _output(self, arguments: list[str]) -> bytes:
        if self._stopped:
            raise _NoVerdict("The run was stopped.")
        try:
            process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise _NoVerdict(f"Cannot start {arguments[0]}: {cause}.") from None
        with process:
            self._running.add(process)
            try:
                output, errors = process.communicate(timeout=self._timeout)
            except subprocess.TimeoutExpired:
                raise OracleError(f"ran for over {self._timeout:g} s.") from None
            finally:
                process.kill()
                self._running.discard(process)
        if process.returncode in _INTERRUPTED:
            raise _NoVerdict(f"{arguments[0]} was interrupted.")
        if process.returncode:
            said = f" and said {line!r}" if (line := _last_line(errors)) else ""
            raise OracleError(f"ended with status {process.returncode}{said}.")
        return output


def _reward(output: bytes) -> float:
    line = _last_line(output)
    plain = readings(line).get(".")
    # A comma may be a decimal mark or a list, and guessing would spoil every reward.
    if plain is None or re.search("[, ]", line) or math.isinf(float(plain)):
        raise OracleError(f"printed {line!r} last, not a number such as 12.5.")
    return float(plain)


def _last_line(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines()
    return lines[-1].strip() if lines else ""
