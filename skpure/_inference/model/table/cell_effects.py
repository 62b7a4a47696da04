"""Fit a mixed model to the cells of a table, on the scale of normal scores.

For arm i on case j,

    x[i, j] = loadings[i] @ case[j] + stretch[j] * (effect[i] + noise[i, j]),
    effect[i] = features[i] @ coefficients + own[i].

An arm's loadings are a constant (some cases are harder) and its leading features
(similar arms fail alike). A case's stretch says how far it spreads the arms, and has
a trend with its ease. Each arm has its own amount of noise.

Cells known only to lie in an interval are handled by expectation propagation (Minka,
2001), and the variances by MacKay's (1992) fixed point, under weak priors. The cases
are integrated out one by one, so the work is linear in their number.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skpure._inference.model.matrices import indicator, inverse
from skpure._inference.model.table.log_scales import LogScales
from skpure._inference.model.table.truncated_normal import truncated_moments
from skpure._typing import FloatArray, IntArray

_N_SWEEPS = 5
# Expectation propagation goes on until a step would move the level of all scores by
# less than this many standard errors. Variances learnt before that oscillate.
_SETTLED, _MAX_STEPS = 0.3, 5
_POINT = 1e-3  # an interval narrower than this is an exact measurement
# Prior guesses of the variances, on a scale where all scores have variance one, and
# how many observations each guess is worth.
_INTERCEPT_VARIANCE = 4.0
_OWN_VARIANCE, _OWN_WEIGHT = 0.1, 2.0
_KERNEL_VARIANCE, _KERNEL_WEIGHT = 0.1, 1.0
_CASE_VARIANCES, _CASE_WEIGHT = np.array([0.4, 0.15]), 2.0
_NOISE_VARIANCE, _NOISE_WEIGHT = 0.25, 4.0
# Arms that look alike so far are never assumed equal: their effects keep at least this
# variance, relative to the noise. More protects a lone good arm, and costs cells.
_LEAST_SPREAD = 0.3
# The prior variance of the stretch's trend, and the most by which it changes a scale.
_TREND_VARIANCE, _MAX_STRETCH = 0.1, 3.0
# Above this many numbers, a cell's leverage counts its own arm's uncertainty only.
_MAX_EXACT = 2_000_000


class ArmFeatures(NamedTuple):
    """What the model knows of some arms before any cell is measured."""

    effect: FloatArray  # columns that predict an arm's effect
    kernels: IntArray  # which kernel each of those columns belongs to
    loadings: FloatArray  # how it responds to a case; the first column is constant

    def take(self, arms: IntArray) -> "ArmFeatures":
        """Return the features of these arms."""
        return ArmFeatures(self.effect[arms], self.kernels, self.loadings[arms])


class ScoreBounds(NamedTuple):
    """Measured cells, each with the least and greatest x that gives its score."""

    arms: IntArray
    cases: IntArray
    lower: FloatArray
    upper: FloatArray


@dataclass(frozen=True)
class Effects:
    """The posterior of the mixed model.

    Given the arms' effects, case j is normal with covariance ``case_covariance[j]``,
    and its mean moves by ``-coupling.T`` times their departure from `effect`.
    """

    effect: FloatArray
    effect_covariance: FloatArray
    loadings: FloatArray
    case: FloatArray
    case_covariance: FloatArray
    coupling: sparse.csr_array  # arms by (case, loading)
    arm_noise: FloatArray
    stretch: FloatArray
    coefficients: FloatArray  # the intercept comes first
    explained: float  # the share of an unmeasured arm's effect that features predict
    held_out_mean: FloatArray  # of each measured cell's x, given all the others
    held_out_variance: FloatArray
    mean_given_arm: FloatArray  # the same, but with its arm's effect taken as known
    sd_given_arm: FloatArray
    information: FloatArray  # that each measured cell holds on its arm's effect
    # For each measured arm: its effect as the other arms and the features predict it,
    # how far above that its own cells put it, and the precision of this miss.
    left_out: tuple[FloatArray, FloatArray, FloatArray]


def fit_effects(features: ArmFeatures, cells: ScoreBounds, n_cases: int) -> Effects:
    """Fit the model to `cells`. `features` has a row for every arm."""
    fit = _FitState(features, cells, n_cases)
    for _ in range(_N_SWEEPS if len(cells.arms) else 0):
        fit.settle()
        fit.learn_variances()
    fit.settle()
    return fit.result()


class _FitState:
    """The working state of one fit. Only arms with a measured cell take part."""

    def __init__(self, features: ArmFeatures, cells: ScoreBounds, n_cases: int) -> None:
        self.all_features, self.cells, self.n_cases = features, cells, n_cases
        self.measured, self.arms = np.unique(cells.arms, return_inverse=True)
        self.features = features.take(self.measured)
        n_arms = len(self.measured)
        self.design = np.column_stack([np.ones(n_arms), self.features.effect])
        self.by_arm = indicator(self.arms, n_arms)
        self.by_case = indicator(cells.cases, n_cases)
        self.censored = np.flatnonzero(cells.upper - cells.lower > _POINT)

        n_kernels = features.kernels.max(initial=-1) + 1
        self.own_variance = _OWN_VARIANCE
        self.kernel_variances = np.full(n_kernels, _KERNEL_VARIANCE)
        self.case_variances = _CASE_VARIANCES.copy()
        self.kinds = np.minimum(np.arange(features.loadings.shape[1]), 1)
        self.noise = _NOISE_VARIANCE
        self.arm_scales = LogScales.flat(n_arms)
        self.trend = 0.0
        self.stretch: FloatArray = np.ones(len(self.arms))

        # Each cell acts as a normal measurement of x, exact unless it is censored.
        self.site_mean = cells.lower.copy()
        self.site_variance = np.zeros(len(self.arms))
        self.match_moments(np.zeros(len(self.arms)), np.ones(len(self.arms)))

    def settle(self) -> None:
        """Compute the posterior, given the variances."""
        for _ in range(_MAX_STEPS):
            self.condition()
            mean, variance = self.held_out_mean, self.held_out_variance
            before = (self.site_mean - mean) / (self.site_variance + variance)
            self.match_moments(mean, variance)
            precision = 1 / (self.site_variance + variance)
            change = np.sum((self.site_mean - mean) * precision - before)
            if change**2 <= _SETTLED**2 * precision.sum():
                return

    def match_moments(self, mean: FloatArray, variance: FloatArray) -> None:
        """Replace each interval by the measurement that has the same effect."""
        cells, which = self.cells, self.censored
        mean, sd = mean[which], np.sqrt(variance[which])
        shift, kept = truncated_moments(
            (cells.lower[which] - mean) / sd, (cells.upper[which] - mean) / sd
        )
        kept = np.clip(kept, 1e-6, 1 - 1e-4)
        self.site_mean[which] = mean + sd * shift / (1 - kept)
        self.site_variance[which] = sd**2 * kept / (1 - kept)

    def condition(self) -> None:
        """Compute the posterior, given the variances and the measurements."""
        arms, cases = self.arms, self.cells.cases
        # Dividing each cell by its case's stretch leaves a linear model.
        stretch = self.stretch
        z, site_variance = self.site_mean / stretch, self.site_variance / stretch**2
        n_arms, rank = len(self.measured), len(self.kinds)
        self.cell_noise = self.noise * np.exp(2 * self.arm_scales.mean)[arms]
        weights = 1 / (self.cell_noise + site_variance)

        loadings = self.features.loadings[arms] / stretch[:, None]
        weighted = weights[:, None] * loadings
        precision = self._sum_by_case(weighted, loadings)
        precision += np.diag(1 / self.case_variances[self.kinds])
        self.case_covariance = np.linalg.inv(precision)
        # How far each cell moves its case.
        gains = np.einsum("mrs,ms->mr", self.case_covariance[cases], weighted)
        self.coupling = self._by_arm_and_case(gains)

        arm_precision = -_product(self.coupling, self._by_arm_and_case(weighted))
        arm_precision[np.diag_indices(n_arms)] += self.by_arm @ weights
        naive_case = self.by_case @ (gains * z[:, None])
        explained = np.einsum("mr,mr->m", loadings, naive_case[cases])
        self._solve_arms(arm_precision, self.by_arm @ (weights * (z - explained)))
        self.case = naive_case - (self.coupling.T @ self.effect).reshape(-1, rank)

        fitted = self.effect[arms] + np.einsum("mr,mr->m", loadings, self.case[cases])
        self.pull = weights * (z - fitted)
        # The precision of each measurement given all the others.
        given_arms = weights * (1 - np.einsum("mr,mr->m", gains, loadings))
        self.case_error = np.einsum("nrr->nr", self.case_covariance).copy()
        if n_arms * self.n_cases * rank <= _MAX_EXACT:
            spread = self.coupling.T @ self.effect_covariance
            cross = spread.reshape(self.n_cases, rank, n_arms)[cases, :, arms]
            through_arms = self._sum_by_case(gains, cross)
            self.case_error += np.einsum("nrr->nr", through_arms)
            moved = np.einsum("mrs,ms->mr", through_arms[cases], loadings) - 2 * cross
            variance = self.effect_covariance.diagonal()[arms]
            leverage = weights * (variance - np.einsum("mr,mr->m", cross, loadings))
            variance = variance + np.einsum("mr,mr->m", moved, loadings)
            self.precision = given_arms - weights**2 * variance
        else:
            variance = 1 / (arm_precision.diagonal() + 1 / self.own_variance)
            leverage = given_arms * variance[arms]
            self.precision = given_arms * (1 - leverage)
        self.given_arms = given_arms
        self.held_out_ease = self.case[cases, 0] - gains[:, 0] * self.pull / given_arms
        self.sd_given_arm = stretch * np.sqrt(
            np.maximum(1 / given_arms - site_variance, self.cell_noise)
        )
        self.influence = leverage * self.pull / self.precision
        self.held_out_mean = stretch * (z - self.pull / self.precision)
        self.mean_given_arm = stretch * (z - self.pull / given_arms)
        self.held_out_variance = stretch**2 * np.maximum(
            1 / self.precision - site_variance, self.cell_noise
        )

    def _solve_arms(self, precision: FloatArray, target: FloatArray) -> None:
        """Solve for the arms' own parts and the coefficients, in that order."""
        n_arms, design = len(target), self.design
        self.prior_variances = np.r_[
            np.full(n_arms, self.own_variance),
            _INTERCEPT_VARIANCE,
            self.kernel_variances[self.features.kernels],
        ]
        mixed = precision @ design
        joint = np.block([[precision, mixed], [mixed.T, design.T @ mixed]])
        joint[np.diag_indices(len(joint))] += 1 / self.prior_variances
        self.covariance = inverse(joint)
        self.solution = self.covariance @ np.r_[target, target @ design]
        self.effect = self.solution[:n_arms] + design @ self.solution[n_arms:]
        half = self.covariance[:n_arms] + design @ self.covariance[n_arms:]
        self.effect_covariance = half[:, :n_arms] + half[:, n_arms:] @ design.T

    def learn_variances(self) -> None:
        """Set each variance to its terms' squares over their degrees of freedom."""
        n_arms, kernels = len(self.measured), self.features.kernels
        squares = self.solution**2
        freedom = 1 - self.covariance.diagonal() / self.prior_variances
        self.own_variance = blend(
            _OWN_VARIANCE, _OWN_WEIGHT, squares[:n_arms].sum(), freedom[:n_arms].sum()
        )
        self.kernel_variances = blend(
            _KERNEL_VARIANCE,
            _KERNEL_WEIGHT,
            *(np.bincount(kernels, part[n_arms + 1 :]) for part in (squares, freedom)),
        )
        freedom = 1 - self.case_error / self.case_variances[self.kinds]
        self.case_variances = blend(
            _CASE_VARIANCES,
            _CASE_WEIGHT,
            *(
                np.bincount(self.kinds, p.sum(axis=0), 2)
                for p in (self.case**2, freedom)
            ),
        )

        # Each cell's squared residual, in units of its noise, and its share of a
        # degree of freedom.
        squares = self.cell_noise * self.pull**2
        freedom = self.cell_noise * self.precision
        noise = blend(
            _NOISE_VARIANCE, _NOISE_WEIGHT, self.noise * squares.sum(), freedom.sum()
        )
        squares *= self.noise / noise
        self.noise = noise
        before = self.arm_scales.mean
        self.arm_scales = self.arm_scales.improved(
            self.by_arm @ squares,
            self.by_arm @ freedom,
            self.effect - self.effect[self.arms].mean(),
        )
        squares *= np.exp(2 * (before - self.arm_scales.mean))[self.arms]
        self._learn_stretch(squares, freedom)
        predicted = np.var(self.design @ self.solution[n_arms:])
        self.own_variance = max(self.own_variance, _LEAST_SPREAD * noise - predicted)

    def _learn_stretch(self, squares: FloatArray, freedom: FloatArray) -> None:
        """Take a Newton step, from the noise and from how far apart the arms come out.

        Each cell's arm and case are judged without it, or it would explain itself.
        """
        effect, ease = self.effect[self.arms] - self.influence, self.held_out_ease
        centre = self.by_case @ (self.precision * effect)
        effect -= (centre / (self.by_case @ self.precision + 1e-12))[self.cells.cases]
        curvature = freedom + np.maximum(squares, freedom) + self.precision * effect**2
        slope = squares - freedom + self.pull * effect
        target = slope + curvature * np.log(self.stretch)
        self.trend = target @ ease / (curvature @ ease**2 + 1 / _TREND_VARIANCE)
        self.stretch = self._stretch_at(ease)

    def _stretch_at(self, ease: FloatArray) -> FloatArray:
        return np.exp(self.trend * ease).clip(1 / _MAX_STRETCH, _MAX_STRETCH)

    def result(self) -> Effects:
        """Extend the posterior to the arms that have no cell."""
        features, measured = self.all_features, self.measured
        n_all, n_arms = len(features.effect), len(measured)
        design = np.column_stack([np.ones(n_all), features.effect])
        coefficients = self.solution[n_arms:]
        effect = design @ coefficients
        predicted = np.var(effect)
        effect[measured] = self.effect
        half = design @ self.covariance[n_arms:]
        centred = design - design.mean(axis=0)
        unsure = np.mean(
            (centred @ self.covariance[n_arms:, n_arms:]) * centred, axis=0
        )
        half[measured] += self.covariance[:n_arms]
        covariance = half[:, n_arms:] @ design.T
        covariance[:, measured] += half[:, :n_arms]
        unmeasured = np.setdiff1d(np.arange(n_all), measured)
        covariance[unmeasured, unmeasured] += self.own_variance

        arm_noise = np.full(n_all, self.noise * np.exp(2 * self.arm_scales.spread))
        arm_noise[measured] = self.noise * self.arm_scales.moment(2)
        return Effects(
            effect=effect,
            effect_covariance=covariance,
            loadings=features.loadings,
            case=self.case,
            case_covariance=self.case_covariance,
            coupling=indicator(measured, n_all) @ self.coupling,
            arm_noise=arm_noise,
            stretch=self._stretch_at(self.case[:, 0]),
            coefficients=coefficients,
            explained=float(predicted / (predicted + unsure.sum() + self.own_variance)),
            held_out_mean=self.held_out_mean,
            held_out_variance=self.held_out_variance,
            mean_given_arm=self.mean_given_arm,
            sd_given_arm=self.sd_given_arm,
            information=self.given_arms,
            left_out=self._left_out(),
        )

    def _left_out(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Refit with a flat prior on one arm's own part, for each arm in turn."""
        n_arms = len(self.measured)
        own, errors = self.solution[:n_arms], self.covariance.diagonal()[:n_arms]
        freedom = np.maximum(1 - errors / self.own_variance, 1e-9)
        misses = own / freedom
        shared = np.sum(self.covariance[:n_arms, n_arms:] * self.design, axis=1)
        predicted = self.effect - own + shared / errors * (misses - own)
        return predicted, misses, freedom / self.own_variance

    def _sum_by_case(self, left: FloatArray, right: FloatArray) -> FloatArray:
        """Sum the outer products of each cell's two vectors, for every case."""
        rank = left.shape[1]
        products = (left[:, :, None] * right[:, None, :]).reshape(-1, rank**2)
        return (self.by_case @ products).reshape(-1, rank, rank)

    def _by_arm_and_case(self, vectors: FloatArray) -> sparse.csr_array:
        """Lay out one vector a cell with a row for each arm, case after case."""
        rank, order = vectors.shape[1], self.by_arm.indices
        columns = self.cells.cases[order, None] * rank + np.arange(rank)
        return sparse.csr_array(
            (vectors[order].ravel(), columns.ravel(), self.by_arm.indptr * rank),
            shape=(len(self.measured), self.n_cases * rank),
        )


def blend(guess: Any, weight: float, squares: Any, freedom: Any) -> Any:
    """Return a variance from a prior guess of some weight, and sums of squares."""
    return (weight * guess + squares) / (weight + freedom)


def _product(left: sparse.csr_array, right: sparse.csr_array) -> FloatArray:
    """Return ``left @ right.T``, by BLAS once that beats skipping the zeros."""
    if left.nnz > 0.1 * left.shape[0] * left.shape[1]:
        return left.toarray() @ right.toarray().T
    return (left @ right.T).toarray()
