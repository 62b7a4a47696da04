"""Turn whatever was passed as ``y`` into an oracle."""

from typing import Any

from skpure.oracles._base import BaseOracle
from skpure.oracles._function import Oracle
from skpure.oracles._simulated import TableOracle


def as_oracle(y: Any, n_arms: int) -> BaseOracle:
    """Accept an oracle, a vectorised function or a table of `n_arms` rewards."""
    if isinstance(y, BaseOracle):
        oracle = y
    else:
        oracle = Oracle(y, n_arms) if callable(y) else TableOracle(y)
    if len(oracle) != n_arms:
        raise ValueError(
            f"The oracle has {len(oracle)} arms, but X has {n_arms} rows: their "
            "lengths must be equal."
        )
    return oracle
