"""The question "is each arm no worse than the baseline?", and its three answers."""

import math
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from skpure._messages import Message, Option


class GateAnswer(IntEnum):
    """Its value is a program's exit status."""

    YES = 0
    NO = 3
    TOO_CLOSE = 4


def verdict_on_all(verdicts: Iterable[GateAnswer]) -> GateAnswer:
    """Yes only if each is."""
    distinct = set(verdicts)
    return (
        GateAnswer.NO
        if GateAnswer.NO in distinct
        else max(distinct, default=GateAnswer.YES)
    )


def check_margin(margin: float) -> float:
    """How much worse an arm may be."""
    if not 0 < margin < math.inf:
        raise ValueError(
            Message(
                "{} must be above 0: no number of <pulls> shows that two <arms> are "
                "exactly equal.",
                Option("no_worse_than"),
            )
        )
    return margin


def gate_parameters(margin: float, given: Mapping[str, Any]) -> dict[str, float]:
    """An identifier's parameters for the gate. `given` must not state them otherwise.

    The line is halfway, so that an arm at either end of the margin is ε from it.
    """
    for name in ("epsilon", "threshold", "n_best", "relative"):
        if given.get(name) is not None:
            template = "`no_worse_than` says all that is asked, so leave out {}."
            raise ValueError(Message(template, Option(name)))
    return {"threshold": -check_margin(margin) / 2, "epsilon": margin / 2}


def gate_margin(parameters: Mapping[str, Any]) -> float | None:
    """The margin, if an identifier's parameters ask the gate's question."""
    threshold, epsilon = parameters.get("threshold"), parameters["epsilon"]
    if parameters.get("baseline") is None or parameters.get("relative"):
        return None
    return 2 * epsilon if threshold == -epsilon else None
