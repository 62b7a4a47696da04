"""What a run claims about its answer."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Literal

from skpure._messages import Message, join


@dataclass(frozen=True)
class Guarantee:
    """How sure a run is of its recommendation, and on what grounds.

    Read it from an identifier's ``guarantee_``; ``str()`` puts it in words.

    Attributes
    ----------
    kind : {"certified", "estimated", "none"}
        ``"certified"``: a theorem covers this run. If the `assumptions` hold, the
        chance of certifying an answer that is over `epsilon` wrong is at most
        `delta`. ``"estimated"``: the claim rests on something fitted or guessed.
        ``"none"``: there is nothing to claim yet, or an assumption has failed.
    epsilon : float
        How far below the best the recommended arm may be or, for another question,
        how far on the wrong side of the line any arm. Infinite for ``"none"``, and
        while an arm that was never measured could have any mean.
    delta : float
        The chance of error that was allowed.
    met : bool
        Whether `epsilon` is as small as was asked for.
    assumptions : tuple of str
        What the claim takes for granted.
    reason : str
        Why the kind is not ``"certified"``, and what to change.
    scope : tuple of str
        Sentences on what the claim is about, if that is less than it may seem.
    calibrated : bool
        Whether the chance of error is about `delta`, or less. If not, it is unknown,
        and the words give no percentage.
    statement : str
        What is claimed, with ``{}`` in the place of `epsilon`.
    epsilon_measured : float
        The margin among the arms that were measured. It is less than `epsilon` while
        too many others were not, and the words then speak of it instead.
    epsilon_new_cases : float or None
        With cases, the estimated margin on others drawn like them. It is infinite
        while `epsilon` is, and with `prefer`, `trade_off` or a limit.
    n_cases_needed : int or None
        About how many cases in all would bring that to the ε asked for.
    relative : bool
        Whether the margins are shares of the best mean.

    Examples
    --------
    >>> print(Guarantee("certified", 0.1, 0.05, True, ("rewards lie in [0, 1]",)))
    Certified: the recommended arm is within 0.1 of the best, with at most a 5%
    chance of error. This assumes that rewards lie in [0, 1].
    """

    kind: Literal["certified", "estimated", "none"]
    epsilon: float
    delta: float
    met: bool
    assumptions: tuple[str, ...] = ()
    reason: str = ""
    scope: tuple[str, ...] = ()
    calibrated: bool = True
    statement: str = "the recommended arm is within {} of the best"
    epsilon_measured: float = math.inf
    epsilon_new_cases: float | None = None
    n_cases_needed: int | None = None
    relative: bool = False

    def __post_init__(self) -> None:
        least = min(self.epsilon_measured, self.epsilon)
        object.__setattr__(self, "epsilon_measured", least)

    def __str__(self) -> str:
        return str(describe_guarantee(self))


def describe_guarantee(guarantee: Guarantee) -> Message:
    """A guarantee in a few sentences."""
    if guarantee.kind == "none":
        return Message("No guarantee. {}", guarantee.reason)
    epsilon, delta = guarantee.epsilon_measured, guarantee.delta
    margin = describe_margin(epsilon, guarantee.relative, exactly=guarantee.met)
    claim = guarantee.statement.replace("{}", margin)  # users' names may hold braces
    if epsilon < guarantee.epsilon:
        claim = f"among those that were measured, {claim}"
    elif not guarantee.met:
        claim += " (the epsilon asked for has not been reached)"
    if guarantee.kind == "certified":
        opening = (
            f"Certified: {claim}, with at most a {100 * delta:g}% chance of error."
        )
    elif not guarantee.calibrated:
        opening = f"Estimated, with an unknown chance of error: {claim}."
    else:
        confidence = f"about {100 * (1 - delta):.12g}% confidence"
        opening = f"Estimated, not certified: {claim}, with {confidence}."
    sentences = [opening, *guarantee.scope]
    if clauses := guarantee.assumptions:
        sentences.append(Message("This assumes that {}.", join("; that ", clauses)))
    return join(" ", filter(None, [*sentences, guarantee.reason]))


def describe_margin(margin: float, relative: bool, *, exactly: bool = False) -> str:
    """Such as "0.0213", or "2.13%" for a share."""
    value = round(100 * margin, 12) if relative else margin
    return (f"{value:g}" if exactly else _rounded_up(value)) + "%" * relative


def _rounded_up(value: float) -> str:
    """Three digits, never below `value`: the words must not claim more."""
    ceiling = Context(prec=3, rounding=ROUND_CEILING)
    return f"{float(ceiling.create_decimal(repr(float(value)))):g}"
