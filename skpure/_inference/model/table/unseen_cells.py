"""The joint law of a table's unseen cells, and of their sum in each row.

Each unseen score is replaced by its best linear prediction from the mixed model's
terms, plus an independent remainder with the variance that is left.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skpure._inference.model.table.cell_effects import Effects
from skpure._inference.model.table.normal_scores import Moments, NormalScores
from skpure._typing import FloatArray, IntArray

# In a table of more cells than this, cases that are predicted alike are grouped, and
# each group is predicted once. Time and memory then stop growing with the cases.
_MAX_PREDICTIONS = 300_000
_MIN_GROUPS = 128
_N_STRATA = 12


class CellLaw(NamedTuple):
    """Some unseen cells as linear functions of independent normal terms.

    The covariance of two is the product of their columns of `through_arms` and
    `spread`, plus, on one case, that of their rows of `through_case`.
    """

    through_arms: FloatArray
    spread: FloatArray
    through_case: FloatArray
    remainder: FloatArray  # the variance that each has alone
    with_means: FloatArray  # covariances with some arms' means, one row an arm


class UnseenCells:
    """Predictions for every arm on every group of cases. Usually a group is a case."""

    def __init__(
        self, effects: Effects, scale: NormalScores, arms: IntArray, cases: IntArray
    ) -> None:
        self._effects, self._scale = effects, scale
        n_arms, rank = effects.loadings.shape
        self.group = _group_cases(effects, max(_MAX_PREDICTIONS // n_arms, _MIN_GROUPS))
        self.n_cases, sizes = len(self.group), np.bincount(self.group)
        self._average = sparse.csr_array(
            (1 / sizes[self.group], (self.group, np.arange(self.n_cases)))
        )
        self._sizes, n_groups = sizes, len(sizes)
        seen = np.bincount(arms * n_groups + self.group[cases], None, n_arms * n_groups)
        self.counts = sizes - seen.reshape(n_arms, n_groups)

        self._case = self._average @ effects.case
        self.stretch = self._average @ effects.stretch
        covariance = self._average_matrices(effects.case_covariance)
        apart = effects.case - self._case[self.group]
        self._case_covariance = covariance + self._average_matrices(
            apart[:, :, None] * apart[:, None, :]
        )
        self._case_root = np.linalg.cholesky(covariance)
        coupling = effects.coupling @ sparse.kron(self._average.T, sparse.eye(rank))
        self._coupling = coupling.toarray()

        # An error that all arms share is taken up by the cases.
        weights = np.bincount(arms, minlength=n_arms) / max(len(arms), 1)
        shared = effects.effect_covariance @ weights
        self.effect_variance = np.maximum(
            effects.effect_covariance.diagonal() - 2 * shared + weights @ shared, 0
        )
        self.latent_mean, self.case_variance, noise = self._latent(
            effects.effect, effects.loadings, effects.arm_noise
        )
        modelled = self.case_variance + self.effect_variance[:, None] * self.stretch**2
        self.latent_variance = modelled + noise
        self.moments: Moments = scale.moments(self.latent_mean, self.latent_variance)
        slope = self.moments.slope
        self.remainder = np.maximum(
            self.moments.variance - slope**2 * modelled, slope**2 * noise
        )

        # How each row's sum moves with each group's cases, and with the arms' effects.
        total_slope = self.counts * slope
        by_case = total_slope[:, :, None] * effects.loadings[:, None, :]
        self._by_arm = -by_case.reshape(n_arms, -1) @ self._coupling.T
        self._by_arm[np.diag_indices(n_arms)] += total_slope @ self.stretch
        self._by_case = np.matmul(by_case.transpose(1, 0, 2), self._case_root)

    def sum_covariance(self) -> FloatArray:
        """Return the covariance of the rows' sums of unseen scores."""
        by_case = self._by_case / np.sqrt(self._sizes)[:, None, None]
        by_case = by_case.transpose(1, 0, 2).reshape(len(self.counts), -1)
        covariance = self._by_arm @ self._effects.effect_covariance @ self._by_arm.T
        covariance += by_case @ by_case.T
        # An arm shares all its unseen cases with itself, not a random part of them.
        alone = self.moments.slope**2 * self.case_variance
        alone *= 1 - self.counts / self._sizes
        own = np.sum(self.counts * (self.remainder + alone), axis=1)
        covariance[np.diag_indices(len(own))] += own
        return covariance

    def law(self, arms: IntArray, cases: IntArray, field: IntArray) -> CellLaw:
        """Return the law of these unseen cells, and of the means of `field`."""
        groups, effects = self.group[cases], self._effects
        n_cells, rank = len(arms), effects.loadings.shape[1]
        slope = self.moments.slope[arms, groups]
        loadings = slope[:, None] * effects.loadings[arms]
        layout = (
            (groups[:, None] * rank + np.arange(rank)).ravel(),
            rank * np.arange(n_cells + 1),
        )
        shape = (n_cells, self._coupling.shape[1])
        through_arms = -(
            sparse.csr_array((loadings.ravel(), *layout), shape) @ self._coupling.T
        ).T
        through_arms[arms, np.arange(n_cells)] += slope * self.stretch[groups]
        spread = effects.effect_covariance @ through_arms
        through_case = np.einsum("mr,mrs->ms", loadings, self._case_root[groups])
        by_case = self._by_case[:, field] / self._sizes[:, None, None]
        with_sums = self._by_arm[field] @ spread
        with_sums += (
            sparse.csr_array((through_case.ravel(), *layout), shape)
            @ by_case.transpose(0, 2, 1).reshape(-1, len(field))
        ).T
        remainder = self.remainder[arms, groups]
        with_sums += (field[:, None] == arms) * remainder
        return CellLaw(
            through_arms, spread, through_case, remainder, with_sums / self.n_cases
        )

    def mean_of_new_arms(self, effect: FloatArray, loadings: FloatArray) -> FloatArray:
        """Return the mean over all cases of arms with these effects and loadings."""
        noise = np.full(len(effect), np.median(self._effects.arm_noise))
        mean, case_variance, noise = self._latent(effect, loadings, noise)
        scores = self._scale.moments(mean, case_variance + noise).mean
        return scores @ self._sizes / self.n_cases

    def _latent(
        self, effect: FloatArray, loadings: FloatArray, arm_noise: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the mean of x, the variance that its case adds, and its noise."""
        squares = (loadings[:, :, None] * loadings[:, None, :]).reshape(len(effect), -1)
        return (
            effect[:, None] * self.stretch + loadings @ self._case.T,
            squares @ self._case_covariance.reshape(len(self._sizes), -1).T,
            arm_noise[:, None] * self.stretch**2,
        )

    def _average_matrices(self, matrices: FloatArray) -> FloatArray:
        flat = self._average @ matrices.reshape(len(matrices), -1)
        return flat.reshape(-1, *matrices.shape[1:])


def _group_cases(effects: Effects, max_groups: int) -> IntArray:
    """Label the cases by how well their difficulty is known, and then by its size."""
    n_cases = len(effects.case)
    if n_cases <= max_groups:
        return np.arange(n_cases)
    labels = np.zeros(n_cases, np.intp)
    for key, n_bins in (
        (np.log(effects.case_covariance[:, 0, 0]), _N_STRATA),
        (effects.case[:, 0], max_groups // _N_STRATA),
    ):
        bins = (key - key.min()) / (np.ptp(key) + 1e-9) * n_bins
        labels = labels * n_bins + bins.astype(np.intp)
    return np.unique(labels, return_inverse=True)[1]
