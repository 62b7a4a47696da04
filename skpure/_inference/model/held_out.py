"""Each arm as its own rewards tell it, and as the model predicts it without them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

from skpure._typing import BoolArray, FloatArray

# By how many standard errors predictions must agree with the rewards. It takes the
# square of this many arms to get there, so that a few hits cannot.
_SIGNIFICANT = 3.0
# Intervals are read for the best arms, which lie about this many standard deviations
# above their predictions. A prior so many times as wide makes them ordinary.
_FOR_THE_BEST = 2.0


@dataclass(frozen=True)
class HeldOut:
    """Two independent accounts of every arm's mean.

    `own_mean` and `own_sd` come from the arm's rewards, which are worth `counts`
    independent pulls: 0 if it was never measured, and infinitely many if it is known
    exactly. `predicted` and `predicted_sd` come from all other arms. ``rewards(arm)``
    are an arm's rewards, net of what they share with those of others. `noise` bounds
    their standard deviation, if the user has stated it. `own_sd` rests on `n_repeats`.
    """

    own_mean: FloatArray
    counts: FloatArray
    own_sd: FloatArray
    predicted: FloatArray
    predicted_sd: FloatArray
    rewards: Callable[[int], FloatArray]
    noise: float = np.inf
    n_repeats: float = np.inf
    # How much higher a mean could be, in a way that its rewards could not have shown.
    hidden_gain: FloatArray | float = 0.0

    @cached_property
    def is_measured(self) -> BoolArray:
        """Which arms have a reward."""
        return self.counts > 0

    @cached_property
    def inflation(self) -> float:
        """How many times larger the predictions' errors were than the model says."""
        misses, own, predicted = self._residuals

        def excess(log_factor: float) -> float:
            variances = own + np.exp(2 * log_factor) * predicted
            return float(np.sum(misses**2 / variances - 1))

        if excess(0) <= 0:
            return 1.0
        return float(np.exp(brentq(excess, 0, 5, xtol=0.01) if excess(5) < 0 else 5))

    @cached_property
    def features_predict(self) -> bool:
        """Whether the predictions agree with the rewards better than luck would."""
        misses, own, variances = self._residuals
        if len(misses) < _SIGNIFICANT**2:
            return False
        weights, predicted = 1 / (own + variances), self.predicted[self.is_measured]
        agreement = weights
        for values in predicted, predicted + misses:
            agreement = agreement * (values - np.average(values, weights=weights))
        return bool(agreement.sum() > _SIGNIFICANT * np.linalg.norm(agreement))

    def if_among_the_best(self, delta: float) -> tuple[FloatArray, FloatArray]:
        """Return means and standard deviations that lean little on the predictions.

        A few repeats may agree by luck, so intervals at 1 - δ are as wide as Student's.
        """
        own_sd = self.own_sd
        if 0 < self.n_repeats < np.inf:
            own_sd = own_sd * stdtrit(self.n_repeats, delta / 2) / ndtri(delta / 2)
        prior = (_FOR_THE_BEST * self.inflation * self.predicted_sd) ** 2
        misses = np.where(self.is_measured, self.own_mean - self.predicted, 0)
        prior = np.maximum(prior, misses**2 - own_sd**2)  # or as wide as its miss shows
        gain = prior / (prior + own_sd**2 + np.finfo(float).tiny)
        return self.predicted + gain * misses, np.sqrt((1 - gain) * prior)

    @cached_property
    def _residuals(self) -> FloatArray:
        """The measured arms' misses, and the two parts of their variance."""
        own = self.own_sd**2 + np.finfo(float).tiny ** 0.5
        parts = self.own_mean - self.predicted, own, self.predicted_sd**2
        return np.array([part[self.is_measured] for part in parts])
