"""The words for what a guarantee assumes about the features."""

import numpy as np

from skpure._typing import IntArray
from skpure.identifiers._run import Run

LINEAR = "mean rewards are a constant plus a linear function of the features"
_MAX_NAMED_ROWS = 10


def bounded_linear_clause(C: float, misspecification: float) -> str:
    """What a number for C states."""
    clause = f"{LINEAR}, with coefficients of norm at most {C:g}"
    if misspecification:
        clause += f", give or take {misspecification:g}"
    return clause


def twins(run: Run, arm: int) -> IntArray:
    """The allowed arms whose row is that of `arm`, which is among them."""
    point_of = run.features["point_of"]
    return np.flatnonzero((point_of == point_of[arm]) & run.allowed)


def equal_rows_clauses(run: Run) -> tuple[str, ...]:
    """The assumption about the recommended arm's twins, if it has any."""
    equal = twins(run, run.state.best_arm)
    if len(equal) == 1:
        return ()
    names = ", ".join(map(str, equal[:_MAX_NAMED_ROWS]))
    if len(equal) > _MAX_NAMED_ROWS:
        names += f" and {len(equal) - _MAX_NAMED_ROWS} more"
    return (f"arms {names}, whose rows are equal, have equal means",)
