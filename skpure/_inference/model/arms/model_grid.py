"""Weigh a grid of Gaussian processes by their marginal likelihood.

In each, with rewards standardised, an arm's mean is

    intercept + amplitude * (sqrt(1 - share) * f(features) + sqrt(share) * own),

where f is drawn from one of the kernels and `own` is independent from arm to arm.
"""

from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.ndimage import binary_dilation
from scipy.special import softmax

from skpure._inference.model.arms.measurements import Measurements
from skpure._inference.model.kernel_basis import KernelFeatures
from skpure._typing import BoolArray, FloatArray, IntArray

AMPLITUDES = 0.04 * 1.5 ** np.arange(12)
SHARES = np.array([0.001, 0.03, 0.12, 0.3, 0.6, 0.95])
# What the noise's variance may be, as a multiple of its estimate.
NOISE_FACTORS = 3.0 ** np.arange(-4, 2)
INTERCEPT_SD = 3.0
# An arm that lies so many standard deviations off the trend is left to its own rewards.
_FARTHEST = 4.0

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
    kernels: list[KernelFeatures], data: Measurements, n_repeats: float
) -> list[tuple[float, Process]]:
    """Return a few processes, with weights, that stand for the whole grid.

    Where the data favour few points, the search spreads from the best found so far,
    and skips the rest. The variances of `data` were estimated from `n_repeats`.
    """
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
            found = _fit((a, s, factors[n]), designs[k], kernels[k], data)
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
            variances,
            coefficients / scales,
            scales[:, None] * cholesky,
            log_evidence,
        )
        processes.append((count / _N_KEPT, process))
    return processes


def widened(own: FloatArray, surprises: FloatArray, errors: FloatArray) -> FloatArray:
    """Raise the arms' `own` variances as far as their `surprises` demand.

    The scale of all rewards hardly notices one hit among many, and would shrink it.
    """
    return own + np.maximum(surprises**2 - _FARTHEST**2 * (own + errors), 0)


def left_out(
    process: Process, features: KernelFeatures, data: Measurements
) -> tuple[FloatArray, FloatArray]:
    """Predict each measured arm from the others, and return the means and variances."""
    design, rank = _design(features, data, process.slope), features.values.shape[1]
    spreads = blas.dtrsm(1.0, process.cholesky, design.T, lower=1)
    of_trend = np.einsum("ij,ij->j", spreads, spreads)
    remaining = np.maximum(1 - of_trend / process.variances, 1e-9)
    misses = (data.means - design @ process.coefficients) / remaining
    seen = data.means - data.shared @ process.coefficients[rank + 1 :]
    return seen - misses, of_trend / remaining + process.own_variance(features.residual)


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
) -> list[_Regression]:
    """Condition the processes at these indices of amplitude, share and noise factor."""
    amplitude, share = AMPLITUDES[indices[0], None], SHARES[indices[1], None]
    scales = np.ones((len(share), design.shape[1]))
    scales[:, : features.values.shape[1]] = amplitude * (1 - share) ** 0.5
    variances = NOISE_FACTORS[indices[2], None] * data.variances
    variances += amplitude**2 * (share + (1 - share) * features.residual)
    coefficients, choleskys, evidence = _ridge(design, scales, data.means, variances)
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
