"""Fit the effects of arms and cases, and their variances, to shares of the range.

A cell's variance is its arm's dispersion times share * (1 - share), and nothing more is
assumed of its law (quasi-likelihood; Wedderburn, 1974). Residuals then count on the
scale of the scores themselves, so arms that met the same cases rank by their sums.
Each sweep takes a Newton step, and one of MacKay's (1992) for the variances.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from skpure._inference.model.table.linear import CellIndex, LinearFit, Variances
from skpure._inference.model.table.link import expected_share
from skpure._typing import FloatArray

_N_SWEEPS, _LONGEST_STEP = 6, 2.0
# First guesses of the variances, as shares of that of all scores. The arms' guess
# serves for their own parts, for each kernel, and for how they differ on a case.
_ARM_VARIANCE, _CASE_VARIANCE, _NOISE_VARIANCE = 0.1, 0.4, 0.5
_GUESS_WEIGHT = 2.0  # how many observations each guess is worth
POOL_WEIGHT = 8.0  # and how many cells the pool's dispersion is, in that of an arm
# On the scale of effects: the variance of a fair coin, and a wide one for the mean.
_COIN, _WIDE = 4.0, 25.0


class Effects(NamedTuple):
    """The last linear step, and each measured cell as it was seen there."""

    fit: LinearFit
    dispersion: FloatArray  # of each arm
    expected: FloatArray  # share
    slopes: FloatArray


def fit_effects(layout: CellIndex, shares: FloatArray, errors: FloatArray) -> Effects:
    """Fit `shares`, which are read with these variances about their cells' values."""
    arms, kinds = layout.arms, layout.columns.kinds
    case_kinds = np.minimum(np.arange(layout.rank), 1)
    centre, spread, guess = _first_guesses(shares)
    of_arms, of_cases = _ARM_VARIANCE * spread, np.r_[_CASE_VARIANCE, _ARM_VARIANCE]
    own, kernels, case = of_arms, np.full(3, of_arms), of_cases * spread
    dispersion, variance = np.full(layout.n_arms, guess), np.zeros(len(arms))
    x = logit(np.clip((shares + guess * centre) / (1 + guess), 1e-12, 1 - 1e-12))
    expected, slopes = expected_share(x, variance)
    for sweeps_left in reversed(range(_N_SWEEPS if len(arms) else 1)):
        noise = dispersion[arms] * slopes
        # The last term keeps tables with no noise at all from being singular.
        weights = 1 / ((noise + errors) / slopes**2 + 1e-6 * spread)
        prior = Variances(own, np.r_[_WIDE, kernels[1:]][kinds], case[case_kinds])
        fit = LinearFit(layout, prior, x + (shares - expected) / slopes, weights)
        if not sweeps_left:
            break
        x += np.clip(fit.fitted - x, -_LONGEST_STEP, _LONGEST_STEP)
        variance = fit.case_error + fit.kept**2 / (fit.information + 1 / own)[arms]
        expected, slopes = expected_share(x, variance)

        by_own, by_trend, by_case = fit.freedom()
        own = blend(of_arms, _GUESS_WEIGHT, fit.own @ fit.own, by_own.sum())
        sums = (np.bincount(kinds, v, 3) for v in (fit.coefficients**2, by_trend))
        kernels = blend(of_arms, _GUESS_WEIGHT, *sums)
        sums = (np.bincount(case_kinds, v.sum(0), 2) for v in (fit.case**2, by_case))
        case = blend(of_cases * spread, _GUESS_WEIGHT, *sums)

        # Each cell's part of a degree of freedom, and its noise's part of its residual.
        left = np.maximum(1 - weights * variance, 0)
        left *= left.sum() / (left.sum() + by_trend.sum() + 1e-9)
        part = noise / (noise + errors)
        typical = (layout.by_arm(slopes) / np.maximum(layout.counts, 1))[arms]
        squares = (part * (shares - expected)) ** 2 / typical
        # This total makes the dispersion of passes and failures exactly 1.
        totals = squares + part * left * shares * (1 - shares) / typical
        pooled = blend(guess, _GUESS_WEIGHT, squares.sum(), totals.sum())
        dispersion = blend(pooled, POOL_WEIGHT, *map(layout.by_arm, (squares, totals)))
    return Effects(fit, dispersion, expected, slopes)


def blend(guess: Any, weight: float, squares: Any, freedom: Any) -> Any:
    """Return a variance from a prior guess of some weight, and sums of squares."""
    return (weight * guess + squares) / (weight + freedom)


def _first_guesses(shares: FloatArray) -> tuple[float, float, float]:
    """Return the mean share, the variance on the scale of effects, and a dispersion."""
    centre = (shares.sum() + 0.5) / (len(shares) + 1)
    if not shares.size or not np.ptp(shares):
        return centre, _COIN, 1.0
    spread = min(shares.var() / (centre * (1 - centre)) ** 2, _COIN)
    # Medians, so that a few huge penalties do not drown the other scores.
    deviations = np.abs(shares - np.median(shares))
    noise = _NOISE_VARIANCE * np.median(deviations[deviations > 0]) ** 2
    return centre, spread, noise / (noise + np.median(shares * (1 - shares)))
