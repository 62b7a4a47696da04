"""The problems of Zhu et al. (2021). Each function returns ``(X, oracle)``."""

from skpure.datasets._digits import make_digit_problem
from skpure.datasets._synthetic import (
    make_high_dimensional_example,
    make_linear_clusters,
    make_nonlinear_clusters,
)

__all__ = [
    "make_digit_problem",
    "make_high_dimensional_example",
    "make_linear_clusters",
    "make_nonlinear_clusters",
]
