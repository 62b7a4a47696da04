"""Choose the chances with which an arm's cases are drawn. Any are valid.

To show that a row's mean is below a height, look where a higher one could hide: at
cells that are predicted to be low, or that are hard to predict. Write x for a cell's
shortfall from the top of the range. Of all rows that reach the height, the hardest to
refute lowers each expected shortfall to a control c, all at one Kullback-Leibler
divergence from the prediction. The best bet on a cell is then 1 + (x - c) / w, and
drawing in proportion to the weights w makes those bets fair together.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skpure._typing import BoolArray, FloatArray

# Floors under a cell's shortfall, its variance, and its share of the top weight: safety
# from a wrong model, or gain from a good one.
_LEAST_SHORTFALL, _LEAST_VARIANCE, _LEAST_WEIGHT = 0.02, 1e-3, 0.01
# The chance given to the worst cell with the predicted mean and variance. More is safer
# for heavy tails, and slower for light ones.
_TAIL = 0.3
_NEWTON_STEPS = 5
_MAX_EXPONENT = 30
N_BINS, _BINS_PER_SD = 24, 3


class ErrorLaw(NamedTuple):
    """For each arm, the predicted law of the error in its next estimate."""

    errors: FloatArray  # (arms, N_BINS)
    chances: FloatArray  # (arms, N_BINS)
    rises: FloatArray  # the largest error that is possible at all
    falls: FloatArray  # and the largest in the other direction
    drops: FloatArray  # how far a draw should lower the upper bound on the mean
    overshoots: FloatArray  # by how much such drops should pass a given height


@dataclass(frozen=True)
class Shortfalls:
    """Predicted distances from the top, in units of their mean over the unseen cells.

    The arrays have a row for each arm and a column for each case.
    """

    means: FloatArray  # 0 where the cell is seen
    variances: FloatArray
    unseen: BoolArray

    @cached_property
    def _floored(self) -> tuple[FloatArray, FloatArray]:
        """The means, and the variances over their squares."""
        means = np.maximum(self.means, _LEAST_SHORTFALL)
        return means, (self.variances + _LEAST_VARIANCE) / means**2

    def _kept(self, roots: FloatArray) -> FloatArray:
        """The share of each shortfall that is left at a divergence of `roots` squared.

        It is exact for small divergences, and for cells without variance.
        """
        relative, roots = self._floored[1], roots[:, None].astype(self.means.dtype)
        exponents = roots * (np.sqrt(2 * relative) + roots * (1 + relative))
        return np.exp(-np.minimum(exponents, _MAX_EXPONENT))

    def root_divergences(self, gaps: FloatArray) -> FloatArray:
        """Those at which each row's total shortfall is lower by the share `gaps`."""
        means, relative = self._floored
        means = means * self.unseen + 1e-30
        wanted = np.log(means.sum(axis=1) * (1 - gaps))
        roots = np.sqrt(gaps) / 2
        for _ in range(_NEWTON_STEPS):
            controls = means * self._kept(roots)
            totals = controls.sum(axis=1) + 1e-300
            slopes = (controls * np.sqrt(2 * relative)).sum(axis=1) + 1e-300
            slopes += 2 * roots * (controls * (1 + relative)).sum(axis=1)
            steps = (np.log(totals) - wanted) * totals / slopes
            roots = np.clip(roots + steps, roots / 8, 4 * roots)
        return roots

    def design(self, roots: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The weights, and the controls."""
        (means, relative), kept = self._floored, self._kept(roots)
        controls = means * kept * self.unseen
        # The inverse of Kelly's bet on a cell that is either 0 or one other value.
        weights = controls * (1 + relative / np.maximum(1 - kept, 1e-7))
        weights += _LEAST_WEIGHT * weights.max(axis=1, keepdims=True) + 1e-30
        return weights * self.unseen, controls

    def error_law(self, roots: FloatArray, widths: FloatArray) -> ErrorLaw:
        """The errors in estimating the rows' total rewards, if cells span `widths`."""
        weights, controls = self.design(roots)
        chances = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        scales = np.divide(1, chances, np.zeros(chances.shape), where=self.unseen)
        excess = (self.means - controls).sum(axis=1, keepdims=True)
        values, masses = self._four_points(widths)
        drops = (chances * self.means).sum(axis=1) + 1e-30
        squares = self.means**2 + self.variances
        return ErrorLaw(
            *_histograms(excess - (values - controls) * scales, masses * chances),
            rises=(excess + controls * scales).max(axis=1),
            falls=((widths - controls) * scales - excess).max(axis=1),
            drops=drops,
            overshoots=(chances * squares).sum(axis=1) / (2 * drops),
        )

    def _four_points(self, widths: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Picture each cell by four values and their chances, with its two moments.

        One pair has the skewness of a beta distribution, and the other reaches 0.
        """
        means = np.clip(self.means, 1e-9, widths * (1 - 1e-9))
        most = means * (widths - means)
        variances = np.minimum(self.variances + 1e-18, most)
        skews = variances * (widths - 2 * means) / (most + variances)
        spreads = np.sqrt(skews**2 + variances)
        p_far, p_zero = (1 - skews / spreads) / 2, variances / (means**2 + variances)
        values = means + np.array(
            [skews + spreads, skews - spreads, variances / means, -means]
        )
        shares = np.repeat([1 - _TAIL, _TAIL], 2)[:, None, None]
        return values, shares * np.array([p_far, 1 - p_far, 1 - p_zero, p_zero])


def _histograms(
    errors: FloatArray, chances: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Pool (points, arms, cases) errors into the mean and chance of each arm's bins."""
    n_arms = errors.shape[1]
    sds = np.sqrt((chances * errors**2).sum(axis=(0, 2)))[:, None] + 1e-30
    bins = (_BINS_PER_SD * np.arcsinh(errors / sds) + N_BINS / 2).clip(0, N_BINS - 1)
    bins = (bins.astype(np.intp) + N_BINS * np.arange(n_arms)[:, None]).ravel()
    moments, masses = (
        np.bincount(bins, terms.ravel(), N_BINS * n_arms).reshape(n_arms, N_BINS)
        for terms in (chances * errors, chances)
    )
    return moments / (masses + 1e-300), masses.astype(float)
