"""Weigh a grid of Gaussian processes by their marginal likelihood.

In each, with rewards standardised, an arm's mean is

    intercept + amplitude * (sqrt(1 - share) * f(features) + sqrt(share) * own),

where f is drawn from one of the kernels and `own` is independent from arm to arm.
"""

import heapq
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, lapack

from skpure._inference.model.kernel_basis import KernelFeatures
from skpure._inference.model.measurements import Measurements
from skpure._typing import BoolArray, FloatArray

AMPLITUDES = 0.04 * 1.5 ** np.arange(12)
SHARES = np.array([0.001, 0.03, 0.12, 0.3, 0.6, 0.95])
INTERCEPT_SD = 3.0
# Where the arms look alike, one of them may still stand far out. Expecting that
# of every model would double the pulls.
_OUTLIER_SD = 0.7
_OUTLIER_AMPLITUDE = 0.25

_LOG_PRIOR = -0.5 * (np.log(AMPLITUDES / 0.5) / 1.2) ** 2
_NEGLIGIBLE = 2.5
_N_KEPT = 12


@dataclass(frozen=True)
class Outliers:
    """With probability `rate`, an arm has `variance` added to its own."""

    rate: float
    variance: float

    def log_odds(self, errors: FloatArray, variances: FloatArray) -> FloatArray:
        """Return the log-odds that each error, of these variances, is an outlier's."""
        wide = variances + self.variance
        log_ratio = np.log(variances / wide) + errors**2 * (1 / variances - 1 / wide)
        return np.log(self.rate / (1 - self.rate)) + log_ratio / 2


@dataclass(frozen=True)
class Process:
    """One Gaussian process of the grid, conditioned on the measurements.

    Its coefficients are those of the kernel's features, the intercept and the
    shared errors, in that order. `cholesky` is the lower factor of their precision.
    """

    kernel: int
    amplitude: float
    share: float
    outliers: Outliers | None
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
    resolution: float,
    *,
    follow_outliers: bool = False,
) -> list[tuple[float, Process]]:
    """Return a few processes, with weights, that stand for the whole grid.

    The search spreads from the best points found so far, and so skips the many
    that the data rule out. `resolution` is the smallest difference that matters.
    With `follow_outliers` the fit explains every reward by the process, so that a lone
    hit lifts its neighbours; outliers are then expected only beyond that fit.
    """
    outliers = Outliers(1 / (n_arms + 1), max(_OUTLIER_SD, 3 * resolution) ** 2)
    alike = max(_OUTLIER_AMPLITUDE, resolution) > AMPLITUDES
    constant = np.full((len(data.means), 1), INTERCEPT_SD)
    designs = [np.hstack([k.values, constant, data.shared]) for k in kernels]
    found: dict[tuple[int, int, int], tuple[float, Process]] = {}
    frontier: list[tuple[float, tuple[int, int, int]]] = []

    def visit(k: int, a: int, s: int) -> None:
        on_grid = k in range(len(kernels)) and a in range(len(AMPLITUDES))
        if (k, a, s) in found or not (on_grid and s in range(len(SHARES))):
            return
        process = _condition(
            k,
            AMPLITUDES[a],
            SHARES[s],
            designs[k],
            kernels[k],
            data,
            outliers if alike[a] and not follow_outliers else None,
        )
        if alike[a]:
            process = replace(process, outliers=outliers)
        score = process.log_evidence + _LOG_PRIOR[a]
        found[k, a, s] = score, process
        heapq.heappush(frontier, (-score, (k, a, s)))

    for k in range(len(kernels)):
        visit(k, 7, 2)
    visit(0, 2, 4)
    best = -np.inf
    while frontier and -frontier[0][0] > best - _NEGLIGIBLE:
        loss, (k, a, s) = heapq.heappop(frontier)
        best = max(best, -loss)
        for step in (-1, 1):
            visit(k + step, a, s)
            visit(k, a + step, s)
            visit(k, a, s + step)

    # Ordered by amplitude, so that evenly spaced quantiles cover its range.
    points = sorted(found, key=lambda key: key[1:] + key[:1])
    scores, processes = zip(*(found[point] for point in points), strict=True)
    mass = np.cumsum(np.exp(np.array(scores) - best))
    picks = np.searchsorted(mass, mass[-1] * (np.arange(_N_KEPT) + 0.5) / _N_KEPT)
    return [
        (n / _N_KEPT, processes[i])
        for i, n in zip(*np.unique(picks, return_counts=True), strict=True)
    ]


def _condition(
    kernel: int,
    amplitude: float,
    share: float,
    design: FloatArray,
    features: KernelFeatures,
    data: Measurements,
    outliers: Outliers | None,
) -> Process:
    """Condition one process on the data."""
    scales = np.ones(design.shape[1])
    scales[: features.values.shape[1]] = amplitude * (1 - share) ** 0.5
    variances = data.variances + amplitude**2 * (
        share + (1 - share) * features.residual
    )
    coefficients, cholesky, log_evidence = _ridge(design, scales, data.means, variances)
    if outliers:
        rate = outliers.rate
        odds = outliers.log_odds(
            data.means - design @ (scales * coefficients), variances
        )
        # A clear outlier must not drag the fit of the other arms with it.
        clear: BoolArray = odds > 0
        if clear.any():
            widened = variances + clear * outliers.variance
            coefficients, cholesky, log_evidence = _ridge(
                design, scales, data.means, widened
            )
            odds = outliers.log_odds(
                data.means - design @ (scales * coefficients), variances
            )
        log_evidence += np.logaddexp(0, np.where(clear, -odds, odds)).sum()
        log_evidence += np.where(clear, math.log(rate), math.log1p(-rate)).sum()
    return Process(
        kernel, amplitude, share, outliers, coefficients, cholesky, log_evidence
    )


def _ridge(
    design: FloatArray, scales: FloatArray, targets: FloatArray, variances: FloatArray
) -> tuple[FloatArray, FloatArray, float]:
    """Regress on ``design * scales`` with a standard normal prior.

    LAPACK is called directly, as SciPy's checks would take longer than the work.
    """
    root = variances**-0.5
    whitened = design * root[:, None]
    precision = (
        blas.dsyrk(1.0, whitened.T, lower=1)
        if len(targets)
        else np.zeros((len(scales),) * 2)
    )
    precision *= scales
    precision *= scales[:, None]
    precision[np.diag_indices(len(scales))] += 1
    cholesky, _ = lapack.dpotrf(precision, lower=1, overwrite_a=1)
    projected = scales * ((targets * root) @ whitened)
    coefficients, _ = lapack.dpotrs(cholesky, projected, lower=1)
    misfit = np.sum((targets * root) ** 2) - projected @ coefficients
    log_determinant = np.log(cholesky.diagonal()).sum() - np.log(root).sum()
    return coefficients, cholesky, float(-log_determinant - misfit / 2)
