"""Sources of rewards: ``oracle(arms)`` gives one reward for each entry."""

from skpure.oracles._function import Oracle
from skpure.oracles._simulated import (
    BernoulliOracle,
    GaussianOracle,
    MatrixOracle,
    ResampleOracle,
)

__all__ = [
    "BernoulliOracle",
    "GaussianOracle",
    "MatrixOracle",
    "Oracle",
    "ResampleOracle",
]
