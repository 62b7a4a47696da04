"""Weigh a grid of Gaussian processes by their marginal likelihood.

In each, with rewards standardised, an arm's mean is

    intercept + amplitude * (sqrt(1 - share) * f(features) + sqrt(share) * own),

where f is drawn from one of the kernels and `own` is independent from arm to arm.
"""

import math
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.ndimage import binary_dilation
from scipy.special import ndtri, softmax

from skpure._inference.model.arms.measurements import Measurements
from skpure._inference.model.kernel_basis import KernelFeatures
from skpure._typing import BoolArray, FloatArray, IntArray

AMPLITUDES = 0.04 * 1.5 ** np.arange(12)
SHARES = np.array([0.001, 0.03, 0.12, 0.3, 0.6, 0.95])
# What the noise's variance may be, as a multiple of its estimate.
NOISE_FACTORS = 3.0 ** np.arange(-4, 2)
INTERCEPT_SD = 3.0
# Where the arms look alike, one of them may still stand this far out. Expecting that
# at larger amplitudes too would double the pulls.
_OUTLIER_SD = 0.7
_OUTLIER_AMPLITUDE = 0.25
# The log-odds at which an arm is a hit whatever the amplitude. At lower ones, luck is.
_PLAIN_HIT = 4.0

# Broad log-normal priors. They matter only while the rewards say little.
_AMPLITUDE_LOG_PRIOR = -0.5 * (np.log(AMPLITUDES / 0.5) / 1.2) ** 2
_NOISE_LOG_PRIOR = -0.5 * (np.log(NOISE_FACTORS) / 2) ** 2
# How far below the best, in log-probability, the search goes on, and how many
# processes stand for the grid. More of either is slower.
_NEGLIGIBLE = 2.5
_N_KEPT = 12
# The search begins with this many points for each amplitude, and ends there if they
# share the probability like this many equal ones.
_N_SCOUTS, _WIDELY_SHARED = 4, 6.0
# By how many standard errors predictions must agree with the rewards. It takes the
# square of this many arms to get there, so that a few hits cannot.
_SIGNIFICANT = 3.0
# The chance that luck alone puts some arm so far above its prediction that the
# features lose their credit. More catches smaller exceptions, and costs pulls.
_FALSE_ALARM = 0.005


@dataclass(frozen=True)
class Outliers:
    """With probability `rate`, an arm has `variance` added to its own.

    A measured arm's odds are `enrichment` times as high, as it may have been chosen.
    """

    rate: float
    variance: float
    enrichment: float = 1.0

    def log_odds(self, errors: FloatArray, variances: FloatArray) -> FloatArray:
        """Return the log-odds that each error, of these variances, is an outlier's."""
        wide = variances + self.variance
        log_ratio = np.log(variances / wide) + errors**2 * (1 / variances - 1 / wide)
        return np.log(self.enrichment * self.rate / (1 - self.rate)) + log_ratio / 2


@dataclass(frozen=True)
class Process:
    """One Gaussian process of the grid, conditioned on the measurements.

    Its coefficients are those of the kernel's features, the intercept and the
    shared errors, in that order. `cholesky` is the lower factor of their precision.
    `variances` are those of the measurements around what the coefficients explain.
    """

    kernel: int
    amplitude: float
    share: float
    noise_factor: float
    outliers: Outliers | None
    variances: FloatArray
    coefficients: FloatArray
    cholesky: FloatArray
    log_evidence: float

    @property
    def slope(self) -> float:
        """The prior standard deviation of the kernel's part."""
        return self.amplitude * (1 - self.share) ** 0.5

    def own_variance(self, residual: FloatArray) -> FloatArray:
        """Return the prior variance that the low-rank features leave to each arm."""
        return self.amplitude**2 * self.share + self.slope**2 * residual


def likely_processes(
    kernels: list[KernelFeatures],
    data: Measurements,
    n_arms: int,
    n_repeats: float,
    *,
    follow_outliers: bool = False,
) -> list[tuple[float, Process]]:
    """Return a few processes, with weights, that stand for the whole grid.

    Where the data favour few points, the search spreads from the best found so far,
    and skips the rest. The variances of `data` were estimated from `n_repeats`.
    With `follow_outliers` the fit explains every reward by the process, so that a lone
    hit lifts its neighbours; outliers are then expected only beyond that fit.
    """
    outliers = Outliers(1 / (n_arms + 1), _OUTLIER_SD**2)
    alike = AMPLITUDES < _OUTLIER_AMPLITUDE
    misfits = np.log(NOISE_FACTORS) + 1 / NOISE_FACTORS - 1
    noise_log_prior = _NOISE_LOG_PRIOR - min(n_repeats, 1e9) / 2 * misfits
    factors = np.flatnonzero(noise_log_prior > -2 * _NEGLIGIBLE)
    designs = [_design(features, data) for features in kernels]
    fits: dict[tuple[int, ...], _Regression] = {}
    scores = np.full(
        (len(AMPLITUDES), len(SHARES), len(factors), len(kernels)), -np.inf
    )

    def visit(points: BoolArray) -> None:
        for k in np.flatnonzero(points.any(axis=(0, 1, 2))).tolist():
            a, s, n = np.nonzero(points[..., k])
            expected = alike[a] & (not follow_outliers)
            found = _fit(
                (a, s, factors[n]), designs[k], kernels[k], data, outliers, expected
            )
            keys = zip(a.tolist(), s.tolist(), n.tolist(), repeat(k))
            fits.update(zip(keys, found, strict=True))
            priors = _AMPLITUDE_LOG_PRIOR[a] + noise_log_prior[factors[n]]
            scores[a, s, n, k] = priors + [fit.log_evidence for fit in found]

    visit(points := _scouts(scores.shape))
    is_peaked = np.sum(softmax(scores) ** 2) > 1 / _WIDELY_SHARED
    while is_peaked and points.any():
        likely = scores > scores.max() - _NEGLIGIBLE
        visit(points := binary_dilation(likely) & np.isinf(scores))

    # Ordered by amplitude, so that evenly spaced quantiles cover its range.
    quantiles = (np.arange(_N_KEPT) + 0.5) / _N_KEPT
    picks = np.searchsorted(np.cumsum(softmax(scores)), quantiles)
    processes = []
    for pick, count in zip(*np.unique(picks, return_counts=True), strict=True):
        a, s, n, k = map(int, np.unravel_index(pick, scores.shape))
        scales, variances, coefficients, cholesky, log_evidence = fits[a, s, n, k]
        process = Process(
            k,
            float(AMPLITUDES[a]),
            float(SHARES[s]),
            float(NOISE_FACTORS[factors[n]]),
            outliers if alike[a] else None,
            variances,
            coefficients / scales,
            scales[:, None] * cholesky,
            log_evidence,
        )
        processes.append((count / _N_KEPT, process))
    return processes


def admitting_hits(
    process: Process, features: KernelFeatures, data: Measurements, n_arms: int
) -> Process:
    """Expect outliers as large as any arm that lies far above the process.

    The scale of all rewards hardly notices one hit among many, and would shrink it.
    """
    design = _design(features, data, process.slope)
    surprises = np.maximum(data.means - design @ process.coefficients, 0)
    size = surprises.max(initial=_OUTLIER_SD)
    hits = Outliers(1 / (n_arms + 1), size**2, n_arms / max(len(surprises), 1))
    variances = process.noise_factor * data.variances
    odds = hits.log_odds(surprises, variances + process.own_variance(features.residual))
    return replace(process, outliers=hits) if (odds > _PLAIN_HIT).any() else process


def predicted_spread(
    process: Process, features: KernelFeatures, data: Measurements
) -> float:
    """Return how large the differences are that features predict for unseen arms.

    Each arm is predicted from the others. The result is 0 if luck could explain
    how well that went, or if some arm did far better than predicted.
    """
    if len(data.means) < _SIGNIFICANT**2:
        return 0.0
    design, rank = _design(features, data, process.slope), features.values.shape[1]
    spreads = blas.dtrsm(1.0, process.cholesky, design.T, lower=1)
    leverages = np.einsum("ij,ij->j", spreads, spreads) / process.variances
    left_out = np.maximum(1 - leverages, 1e-9)
    misses = (data.means - design @ process.coefficients) / left_out
    seen = data.means - data.shared @ process.coefficients[rank + 1 :]
    ends = earned_range(seen - misses, misses, left_out / process.variances)
    return float(np.ptp(ends))


def earned_range(
    predicted: FloatArray, misses: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return a low and a high prediction, or two zeros if they earn no credit.

    Each arm was `predicted` from the others, and `weights` are the misses' precisions.
    """
    if len(misses) < _SIGNIFICANT**2:
        return np.zeros(2)
    seen = predicted + misses
    agreement = weights * np.prod(
        [x - np.average(x, weights=weights) for x in (predicted, seen)], axis=0
    )
    is_luck = agreement.sum() <= _SIGNIFICANT * np.linalg.norm(agreement)
    if is_luck or np.max(misses * weights**0.5) > -ndtri(_FALSE_ALARM / len(seen)):
        return np.zeros(2)
    return np.quantile(predicted, [0.05, 0.95])


def _design(
    features: KernelFeatures, data: Measurements, slope: float = 1.0
) -> FloatArray:
    constant = np.full((len(data.means), 1), INTERCEPT_SD)
    return np.hstack([slope * features.values, constant, data.shared])


def _scouts(shape: tuple[int, ...]) -> BoolArray:
    """Mark a few points that cover the grid evenly, as a Kronecker sequence does."""
    i = np.arange(_N_SCOUTS * shape[0])
    s, n = (np.outer(np.sqrt([2, 3]), i) % 1 * np.c_[shape[1:3]].T).astype(int)
    points = np.zeros(shape, dtype=bool)
    points[i // _N_SCOUTS, s, n, i % shape[3]] = True
    return points


class _Regression(NamedTuple):
    """A regression whose coefficients had the prior standard deviations `scales`."""

    scales: FloatArray
    variances: FloatArray
    coefficients: FloatArray
    cholesky: FloatArray
    log_evidence: float


def _fit(
    indices: tuple[IntArray, IntArray, IntArray],
    design: FloatArray,
    features: KernelFeatures,
    data: Measurements,
    outliers: Outliers,
    expects_outliers: BoolArray,
) -> list[_Regression]:
    """Condition the processes at these indices of amplitude, share and noise factor."""
    amplitude, share = AMPLITUDES[indices[0], None], SHARES[indices[1], None]
    scales = np.ones((len(share), design.shape[1]))
    scales[:, : features.values.shape[1]] = amplitude * (1 - share) ** 0.5
    variances = NOISE_FACTORS[indices[2], None] * data.variances
    variances += amplitude**2 * (share + (1 - share) * features.residual)
    coefficients, choleskys, evidence = _ridge(design, scales, data.means, variances)
    if (rows := np.flatnonzero(expects_outliers)).size:
        narrow = variances[rows]
        # A clear outlier must not drag the fit of the other arms with it.
        odds = outliers.log_odds(data.means - coefficients[rows] @ design.T, narrow)
        clear = odds > 0
        variances[rows] += clear * outliers.variance
        if (again := rows[clear.any(axis=1)]).size:
            coefficients[again], choleskys[again], evidence[again] = _ridge(
                design, scales[again], data.means, variances[again]
            )
            odds = outliers.log_odds(data.means - coefficients[rows] @ design.T, narrow)
        priors = np.where(clear, math.log(outliers.rate), math.log1p(-outliers.rate))
        others = np.log1p(np.exp(np.minimum(np.where(clear, -odds, odds), 50)))
        evidence[rows] += np.sum(priors + others, axis=1)
    return list(
        map(_Regression, scales, variances, coefficients, choleskys, evidence.tolist())
    )


def _ridge(
    design: FloatArray, scales: FloatArray, targets: FloatArray, variances: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return coefficients, factors of their precision and log-evidence, row by row.

    LAPACK is called directly, as SciPy's checks would take longer than the work.
    """
    weights, size = 1 / variances, design.shape[1]
    projected = (weights * targets) @ design
    coefficients = projected.copy()
    choleskys = np.zeros((len(scales), size, size)).transpose(0, 2, 1)
    np.einsum("ijj->ij", choleskys)[:] = scales**-2
    for root, cholesky, solution in zip(
        np.sqrt(weights), choleskys, coefficients, strict=True
    ):
        if len(targets):
            blas.dsyrk(1.0, design.T * root, 1.0, cholesky, lower=1, overwrite_c=1)
        lapack.dposv(cholesky, solution, lower=1, overwrite_a=1, overwrite_b=1)
    misfits = weights @ targets**2 - np.sum(projected * coefficients, axis=1)
    pivots = scales * np.einsum("ijj->ij", choleskys)
    log_determinants = np.log(pivots).sum(axis=1) + np.log(variances).sum(axis=1) / 2
    return coefficients, choleskys, -log_determinants - misfits / 2
