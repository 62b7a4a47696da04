"""Tune identifiers with scikit-learn's searches."""

from skpure.model_selection._trials import (
    RepeatedTrials,
    fresh_pulls_scorer,
    pulls_scorer,
    regret_scorer,
)

__all__ = ["RepeatedTrials", "fresh_pulls_scorer", "pulls_scorer", "regret_scorer"]
