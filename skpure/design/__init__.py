"""Optimal experimental designs, and their rounding to whole pulls."""

from skpure.design._optimal import optimal_design
from skpure.design._rounding import round_design
from skpure.design._solver import Design

__all__ = ["Design", "optimal_design", "round_design"]
