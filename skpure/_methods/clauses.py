"""The words for what a guarantee assumes about the features."""

import numpy as np

from skpure._messages import Message
from skpure._run.facts import Facts
from skpure._typing import BoolArray, IntArray

LINEAR = Message(
    "mean rewards are a constant plus a linear function of the features",
    everyday="the effects of the factors simply add up",
)
_MAX_NAMED_ROWS = 10


def bounded_linear_clause(C: float, misspecification: float) -> Message:
    """What a number for C states."""
    return Message(
        "{}, with coefficients of norm at most {:g}{}",
        LINEAR,
        C,
        f", give or take {misspecification:g}" if misspecification else "",
        everyday="{}, to a size of at most {:g}{}",
    )


def twins(arm: int, point_of: IntArray, allowed: BoolArray) -> IntArray:
    """The allowed arms whose row is that of `arm`, which is among them."""
    return np.flatnonzero((point_of == point_of[arm]) & allowed)


def equal_rows_clauses(equal: IntArray) -> tuple[Message, ...]:
    """The assumption about the recommended arm's `twins`, if it has any."""
    if len(equal) == 1:
        return ()
    names = ", ".join(map(str, equal[:_MAX_NAMED_ROWS]))
    if len(equal) > _MAX_NAMED_ROWS:
        names += f" and {len(equal) - _MAX_NAMED_ROWS} more"
    clause = Message(
        "<arms> {}, whose rows are equal, have equal means",
        names,
        everyday="<arms> {}, which are described alike, have equal averages",
    )
    return (clause,)


def unpulled_scope(facts: Facts) -> tuple[Message, ...]:
    """The sentence on arms that are judged by their features alone, if any are."""
    measured = facts.reward_counts() > 0
    if not (number := np.count_nonzero(facts.allowed & ~measured)):
        return ()
    was, is_, its = ("was", "is", "its") if number == 1 else ("were", "are", "their")
    sentence = Message(
        "{:arm} {} never measured, and {} judged from {} features.",
        *(number, was, is_, its),
        everyday="{:arm} {} never measured, and {} judged from similar ones.",
    )
    return (sentence,)
