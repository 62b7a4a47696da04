"""The words for what a guarantee assumes about the features."""

import numpy as np

from skpure._run.facts import Facts
from skpure._typing import BoolArray, IntArray

LINEAR = "mean rewards are a constant plus a linear function of the features"
_MAX_NAMED_ROWS = 10


def bounded_linear_clause(C: float, misspecification: float) -> str:
    """What a number for C states."""
    clause = f"{LINEAR}, with coefficients of norm at most {C:g}"
    if misspecification:
        clause += f", give or take {misspecification:g}"
    return clause


def twins(arm: int, point_of: IntArray, allowed: BoolArray) -> IntArray:
    """The allowed arms whose row is that of `arm`, which is among them."""
    return np.flatnonzero((point_of == point_of[arm]) & allowed)


def equal_rows_clauses(equal: IntArray) -> tuple[str, ...]:
    """The assumption about the recommended arm's `twins`, if it has any."""
    if len(equal) == 1:
        return ()
    names = ", ".join(map(str, equal[:_MAX_NAMED_ROWS]))
    if len(equal) > _MAX_NAMED_ROWS:
        names += f" and {len(equal) - _MAX_NAMED_ROWS} more"
    return (f"arms {names}, whose rows are equal, have equal means",)


def unpulled_scope(facts: Facts) -> tuple[str, ...]:
    """The sentence on arms that are judged by their features alone, if any are."""
    measured = facts.reward_counts() > 0
    if not (number := np.count_nonzero(facts.allowed & ~measured)):
        return ()
    if number == 1:
        return ("1 arm was never measured, and is judged from its features.",)
    return (
        f"{number:,} arms were never measured, and are judged from their features.",
    )
