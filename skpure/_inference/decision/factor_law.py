"""A stand-in for a posterior, which further measurements update in microseconds."""

import numpy as np
from scipy import linalg

from skpure._inference.model.posterior import Posterior
from skpure._typing import FloatArray, IntArray

# More are slower. With fewer than the features have, arms learn too little from others.
_N_FACTORS = 48
_EXACT = 1e8  # the precision of a mean that is known, in units of its present one


class FactorLaw:
    """The means of some `arms`, as a few shared factors plus a part of each one's own.

    The factors are normal. An arm's own part has the shape of its `draws`,
    so that a small chance of being far better is kept until the arm is measured.
    """

    def __init__(
        self,
        posterior: Posterior,
        arms: IntArray,
        draws: FloatArray,
        rng: np.random.Generator,
    ) -> None:
        self._posterior, self._arms, self.draws = posterior, arms, draws
        self.mean, sd = posterior.mean[arms], posterior.sd[arms]
        self.sd = sd = np.maximum(sd, 1e-9 * (sd.max() or 1e-50))
        correlation = posterior.covariance(arms, arms) / np.outer(sd, sd)
        last = len(arms) - 1
        values, vectors = linalg.eigh(
            correlation, subset_by_index=(max(last - _N_FACTORS, 0), last)
        )
        self._loadings = (vectors * np.sqrt(values - values[0])).T
        self._own = np.maximum(1 - np.sum(self._loadings**2, axis=0), 1 / _EXACT)
        self._factors = rng.standard_normal((len(draws), len(values)))
        self._own_parts = rng.permuted((draws - self.mean) / sd, axis=0)
        self._errors = rng.standard_normal(draws.shape)

    def precision_after(self, counts: IntArray) -> FloatArray:
        """What so many pulls of each arm would tell, in units of its present doubt."""
        error = self._posterior.error_after(self._arms, counts) / self.sd**2
        return (counts > 0) / np.maximum(error, 1 / _EXACT)

    def given(
        self, precision: FloatArray, evidence: FloatArray, rows: slice
    ) -> tuple[FloatArray, FloatArray]:
        """Return the expected means, and some `rows` of draws, after measurements.

        These are in units of `sd` from `mean`. `evidence` is each arm's sum of them,
        weighted by precision, and `precision` the sum of those weights.
        """
        loadings, kept = self._loadings, 1 / (1 + self._own * precision)
        information = loadings * (kept * precision) @ loadings.T + np.eye(len(loadings))
        shared = np.linalg.inv(np.linalg.cholesky(information)) @ (loadings * kept)
        shift = shared @ evidence @ shared + kept * self._own * evidence
        estimates = self.mean + self.sd * shift
        draws = self._factors[rows] @ (shared * self.sd)
        own_sd = self.sd * np.sqrt(kept * self._own)
        draws += self._own_parts[rows] * (own_sd * np.sqrt(kept))
        draws += self._errors[rows] * (own_sd * np.sqrt(1 - kept))
        draws += estimates
        return estimates, draws


class Readings:
    """What one future has measured of means that are really the `truth`."""

    def __init__(self, law: FactorLaw, truth: FloatArray) -> None:
        self._law, self._surprise = law, (truth - law.mean) / law.sd
        self._precision, self._evidence = np.zeros((2, len(truth)))

    def grow_to(
        self, counts: IntArray, rows: slice, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """Measure up to these `counts`, and return as `FactorLaw.given` does."""
        added = np.maximum(self._law.precision_after(counts) - self._precision, 0)
        self._precision += added
        self._evidence += rng.normal(added * self._surprise, added**0.5)
        return self._law.given(self._precision, self._evidence, rows)
