"""Tune estimators by racing, and identifiers with scikit-learn's searches."""

from skpure.model_selection._racing import RacingSearchCV
from skpure.model_selection._trials import (
    RepeatedTrials,
    fresh_pulls_scorer,
    pulls_scorer,
    regret_scorer,
)

__all__ = [
    "RacingSearchCV",
    "RepeatedTrials",
    "fresh_pulls_scorer",
    "pulls_scorer",
    "regret_scorer",
]
