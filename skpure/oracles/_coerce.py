"""Turn whatever was passed as ``y`` into an oracle."""

from typing import Any

from skpure.oracles._base import BaseOracle
from skpure.oracles._function import Oracle
from skpure.oracles._simulated import MatrixOracle, TableOracle


def as_oracle(y: Any, n_arms: int, n_cases: int | None = None) -> BaseOracle:
    """Accept an oracle, a vectorised function or a table of `n_arms` rows.

    With `n_cases`, it must be one that has that many cases.
    """
    if isinstance(y, BaseOracle):
        oracle = y
    elif callable(y):
        oracle = Oracle(y, n_arms, n_cases)
    else:
        oracle = TableOracle(y) if n_cases is None else MatrixOracle(y)
    if n_cases not in (None, oracle.n_cases):
        raise ValueError(
            f"The run has {n_cases} cases, but the oracle has {oracle.n_cases or 0}. "
            f"Use Oracle(func, n_arms, n_cases={n_cases}), or a MatrixOracle with that "
            "many columns."
        )
    if len(oracle) != n_arms:
        raise ValueError(
            f"The oracle has {len(oracle)} arms, but X has {n_arms} rows: their "
            "lengths must be equal."
        )
    return oracle
