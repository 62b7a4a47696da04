"""The reward and the outcomes at the end of a program's output."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from skpure._tables.numbers import readings, truth_as_digit
from skpure._text import fold


def read_results(
    output: bytes, reward_name: str, outcomes: Sequence[str]
) -> dict[str, float]:
    """The numbers that it gives: one on the last line, or those of a JSON object."""
    text = output.decode("utf-8-sig", errors="replace").strip()
    given = _last_object(text) or {"reward": last_line(output)}
    given = {fold(key): value for key, value in given.items()}
    given.setdefault("reward", given.get(fold(reward_name)))
    numbers = {n: _number(str(given.get(fold(n)))) for n in ("reward", *outcomes)}
    return {name: number for name, number in numbers.items() if number is not None}


def last_line(output: bytes) -> str:
    """The last that is not blank."""
    lines = output.decode(errors="replace").strip().splitlines()
    return lines[-1].strip() if lines else ""


def _last_object(text: str) -> dict[str, Any] | None:
    """It may be spread over lines, but begins one and ends the text."""
    starts = re.finditer(r"(?:^|(?<=[\r\n]))[ \t]*\{", text) if text[-1:] == "}" else []
    for start in reversed([*starts]):
        with suppress(ValueError, RecursionError):
            return dict(json.loads(text[start.start() :]))
    return None


def _number(text: str) -> float | None:
    plain = readings(truth_as_digit(text)).get(".")
    # A comma may be a decimal mark or a list, and guessing would spoil every reward.
    if plain is None or re.search("[, ]", text) or math.isinf(float(plain)):
        return None
    return float(plain)
