"""The posterior over the arms' means in a partly measured table of arms by cases.

An arm's mean is over all cases, equally weighted. Its measured cells are known, so
only the rest of its row is uncertain, and a full row is exact.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.special import ndtr

from skpure._distances import fixed_sample
from skpure._inference.model.held_out import HeldOut
from skpure._inference.model.kernel_basis import Geometry, KernelBasis
from skpure._inference.model.table.cell_effects import (
    ArmFeatures,
    ScoreBounds,
    fit_effects,
)
from skpure._inference.model.table.hidden_hits import SHARES, HiddenHits
from skpure._inference.model.table.normal_scores import NormalScores
from skpure._inference.model.table.own_cells import OwnCells
from skpure._inference.model.table.unseen_cells import UnseenCells
from skpure._typing import BoolArray, FloatArray, IntArray, Matrix

_N_LANDMARKS = 500
_RANK = 48
# Positions in `kernel_basis.RATES`: a linear and a curved kernel for the arms' effects.
_EFFECT_KERNELS = (0, 1)
_INTERACTION_KERNEL = 1
# Each case has a coefficient for each loading, so more cases afford fewer loadings.
_MAX_LOADINGS = 32
_MAX_CASE_TERMS = 2000
# How many arms with hidden hits a table is expected to hold, if features say nothing.
_N_EXCEPTIONS = 0.5
# Each mean is tabulated as an increasing function of a standard normal.
_NODES = np.linspace(-6, 6, 37)
_NODE_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


class Cells(NamedTuple):
    """Measured cells, each at most once. Larger rewards are better."""

    arms: IntArray
    cases: IntArray
    rewards: FloatArray


class TablePrior:
    """What is believed of a table before any cell. `Z` holds the arms' features.

    If those say nothing, the means' errors are taken to be `caution` times as large.
    """

    def __init__(
        self, Z: Matrix | None, n_arms: int, n_cases: int, caution: float = 1.0
    ) -> None:
        self.n_arms, self.n_cases = n_arms, n_cases
        self._basis = None
        if Z is not None:
            Z = (
                sparse.csr_array(Z, dtype=float)
                if sparse.issparse(Z)
                else np.asarray(Z)
            )
            landmarks = Z[fixed_sample(np.arange(n_arms), _N_LANDMARKS)]
            geometry = Geometry(landmarks)
            if _tells_arms_apart(geometry, landmarks):
                self._basis = KernelBasis(geometry, landmarks, _RANK)
        self.features = self.features_of(np.empty((n_arms, 0)) if Z is None else Z)
        self.caution = caution if self._basis is None else 1.0

    def features_of(self, rows: Matrix) -> ArmFeatures:
        """Return the model's columns for arms with these features."""
        constant = np.ones((rows.shape[0], 1))
        if self._basis is None:
            return ArmFeatures(constant[:, :0], np.empty(0, np.intp), constant)
        kernels = [kernel.values for kernel in self._basis.features(rows)]
        blocks = [kernels[k] for k in _EFFECT_KERNELS if kernels[k].shape[1]]
        labels = np.repeat(np.arange(len(blocks)), [b.shape[1] for b in blocks])
        n_loadings = min(_MAX_LOADINGS, _MAX_CASE_TERMS // self.n_cases)
        # Leading components come last. The first is nearly constant, as is a loading.
        interaction = kernels[_INTERACTION_KERNEL][:, ::-1][:, 1 : 1 + n_loadings]
        effect = np.hstack([constant[:, :0], *blocks])
        return ArmFeatures(effect, labels, np.hstack([constant, interaction]))

    def condition(
        self,
        cells: Cells,
        low: float = -np.inf,
        high: float = np.inf,
        allowed: BoolArray | None = None,
    ) -> "TablePosterior":
        """Condition on `cells` of a table whose scores lie from `low` to `high`."""
        return TablePosterior(self, cells, low, high, allowed)


def _tells_arms_apart(geometry: Geometry, rows: Matrix) -> bool:
    """Whether some pairs of arms are closer than others, as in ``np.eye`` none are."""
    products, norms = geometry.products(rows, rows)
    distances = (norms[:, None] + norms - 2 * products)[np.triu_indices(len(norms), 1)]
    return not geometry.is_point and bool(np.ptp(distances) > 1e-6)


class TablePosterior:
    """What is believed of the arms' means after some cells.

    `mean`, `sd` and `capacity` have an entry for every arm, and `leader` is the
    allowed arm with the best mean. The means are jointly normal after an increasing
    transformation of each, which gives them the skew of the scores.
    """

    # A simulated future takes the model as right. With less, it promises ε too soon.
    forecast_inflation = 1.5

    def __init__(
        self,
        prior: TablePrior,
        cells: Cells,
        low: float,
        high: float,
        allowed: BoolArray | None,
    ) -> None:
        n_arms, self.n_cases = prior.n_arms, prior.n_cases
        self._prior, self.cells = prior, cells
        self.arms: IntArray = np.arange(n_arms)
        self.probes: IntArray = self.arms
        self.has_features = bool(prior.features.effect.size)
        self.allowed: BoolArray = (
            np.ones(n_arms, dtype=bool) if allowed is None else allowed
        )
        self.shortlist: IntArray = np.flatnonzero(self.allowed)
        self.capacity: IntArray = self.n_cases - np.bincount(
            cells.arms, minlength=n_arms
        )

        self._scale = scale = NormalScores(cells.rewards, low, high)
        intervals = ScoreBounds(
            cells.arms, cells.cases, *scale.intervals(cells.rewards)
        )
        self._intervals = intervals
        self._effects = effects = fit_effects(prior.features, intervals, self.n_cases)
        self.unseen = unseen = UnseenCells(effects, scale, cells.arms, cells.cases)
        self.hits = HiddenHits(
            effects,
            scale,
            intervals,
            cells.rewards,
            _N_EXCEPTIONS * (1 - effects.explained),
        )

        known = np.bincount(cells.arms, cells.rewards, n_arms) / self.n_cases
        self._centre = known + self._row_sum(unseen.moments.mean) / self.n_cases
        self._covariance = unseen.sum_covariance() * (prior.caution / self.n_cases) ** 2
        self._spread = np.sqrt(np.maximum(self._covariance.diagonal(), 0))
        share = self.capacity / self.n_cases
        least, most = (
            known + share * np.where(share > 0, end, 0)
            for end in (scale.low, scale.high)
        )
        self._least, self._most = least[:, None], most[:, None]
        centre = self._centre[:, None]
        quantiles = centre + self._spread[:, None] * self._shapes()
        # About the centre, single precision is enough, and makes draws twice as fast.
        self._offsets = np.float32(np.clip(quantiles, self._least, self._most) - centre)
        self._rises = np.diff(self._offsets, append=np.float32(0))
        # What each mean would be if all its unseen cells were hits.
        self._all_hits = np.maximum(known + share * self.hits.score, self._centre)
        lift = self._all_hits - self._centre
        hit_share, hit_variance = self.hits.share_moments()
        self.mean: FloatArray = self._centre + hit_share * lift
        self.sd: FloatArray = np.sqrt(self._spread**2 + hit_variance * lift**2)
        self.leader = int(np.where(self.allowed, self.mean, -np.inf).argmax())
        self.cautious_sd, self.ceiling = self.sd, high
        self.surprise_sd: FloatArray = np.zeros(
            n_arms
        )  # the hidden hits allow for that
        self.is_noiseless = self.n_cases == 1
        n_repeats = len(cells.arms) - np.count_nonzero(self.capacity < self.n_cases)
        self.n_repeats: float = np.inf if self.is_noiseless else float(n_repeats)
        self.scale = float(np.sqrt(unseen.moments.variance.max()))
        # Of one more cell, as far as it bears on its arm's mean.
        self.noise_variance: FloatArray = self._row_sum(unseen.remainder) / self.n_cases

    @cached_property
    def own_rewards(self) -> OwnCells:
        """What each measured arm says of itself."""
        return OwnCells(self._effects, self._intervals, self._shifted_means)

    @cached_property
    def held_out(self) -> HeldOut:
        """Each arm by its own cells, and the pool as the prediction of it."""
        own, cells = self.own_rewards, self.cells
        means, sds = self.mean.copy(), np.full(len(self.mean), np.inf)
        means[own.arms], sds[own.arms] = own.means, own.sds
        is_full, n_seen = self.capacity == 0, self.n_cases - self.capacity
        means[is_full], sds[is_full] = self.mean[is_full], 0
        counts = n_seen * self.n_cases / np.maximum(self.capacity, 1)
        spread = np.sqrt(self.mean.var() + np.mean(self.sd**2))
        return HeldOut(
            means,
            np.where(is_full, np.inf, counts),
            sds,
            np.full(len(means), self.mean.mean()),
            np.full(len(means), spread),
            lambda arm: cells.rewards[cells.arms == arm],
        )

    def _shifted_means(self, arms: IntArray, shifts: FloatArray) -> FloatArray:
        """Return the means of `arms` with larger effects, a column for each shift."""
        mean, variance = (part[arms, None] for part in self._row_latents)
        variance = variance - self.unseen.effect_variance[arms, None]
        scores = self._scale.moments(mean + shifts, variance).mean
        scores = np.maximum.accumulate(scores, axis=1)
        share = self.capacity[arms, None] / self.n_cases
        moved = scores - self._scale.moments(mean, variance).mean
        # The root of the share adds the unseen cells' own noise to the effect's error.
        means = self._centre[arms, None] + np.sqrt(share) * moved
        return np.clip(means, self._least[arms], self._most[arms])

    @cached_property
    def _row_latents(self) -> tuple[FloatArray, FloatArray]:
        """The mean and variance of x on a random unseen cell of each arm."""
        unseen, n = self.unseen, np.maximum(self.capacity, 1)
        mean = self._row_sum(unseen.latent_mean) / n
        square = self._row_sum(unseen.latent_variance + unseen.latent_mean**2) / n
        return mean, square - mean**2

    def _row_sum(self, values: FloatArray) -> FloatArray:
        """Sum predictions over each arm's unseen cells."""
        return np.einsum("ig,ig->i", self.unseen.counts, values)

    def _shapes(self) -> FloatArray:
        """Return the quantiles of each mean at `_NODES`, with mean 0 and variance 1.

        They are those of a row of normal x with the same overall mean and variance,
        when an error common to the row makes its scores as uncertain as they are.
        """
        unseen, n = self.unseen, np.maximum(self.capacity, 1)
        mean, variance = self._row_latents
        most = self._row_sum(unseen.latent_variance) / n
        slope = self._row_sum(unseen.moments.slope) / self.n_cases
        common = np.minimum(self._spread / (slope + 1e-100), np.sqrt(most))
        shapes = self._scale.moments(
            mean[:, None] + np.maximum(common, 0.02)[:, None] * _NODES,
            (variance - common**2)[:, None],
        ).mean
        shapes = np.maximum.accumulate(shapes, axis=1)
        shapes -= (shapes @ _NODE_WEIGHTS)[:, None]
        sd = np.sqrt(shapes**2 @ _NODE_WEIGHTS)[:, None]
        return np.where(
            sd > 1e-6 * self._spread[:, None], shapes / (sd + 1e-100), _NODES
        )

    def _at(self, arms: IntArray, normals: FloatArray) -> FloatArray:
        """Return the means of `arms` at these standard normal quantiles."""
        place = (normals - float(_NODES[0])) / float(_NODES[1] - _NODES[0])
        np.clip(place, 0, len(_NODES) - 1.0001, out=place)
        left = np.floor(place)
        index = left.astype(np.intp)
        index += arms * len(_NODES)
        place -= left
        place *= self._rises.take(index)
        place += self._offsets.take(index)
        return self._centre[arms] + place

    def sample(
        self, n_samples: int, arms: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        """Draw the means of `arms`, one sample a row."""
        spread = self._spread[arms] + 1e-100
        correlation = self._covariance[np.ix_(arms, arms)] / spread / spread[:, None]
        np.fill_diagonal(correlation, 1 + 1e-7)
        root = linalg.cholesky(correlation, check_finite=False)
        normals = rng.standard_normal((n_samples, len(arms)), np.float32)
        means = self._at(arms, normals @ root.astype(np.float32))
        rows, columns, shares = self.hits.sample(n_samples, arms, rng)
        lifts = np.maximum(self._all_hits[arms[columns]] - means[rows, columns], 0)
        means[rows, columns] += shares * lifts
        return means

    def sample_best_unlisted(
        self, n_samples: int, n_best: int, rng: np.random.Generator
    ) -> FloatArray:
        """Return no columns: every allowed arm is on the shortlist."""
        return np.empty((n_samples, 0))

    def exceedance(self, arm: int, margin: float) -> FloatArray:
        """Return each arm's chance to lead `arm` by over `margin`."""
        own, shared = self._spread**2, self._covariance[arm]
        sd = np.sqrt(np.maximum(own + own[arm] - 2 * shared, 0)) + 1e-100
        # The two means are followed along the likeliest way for their gap to grow.
        rivals, base = (
            self._at(
                who, np.clip(part / (sd * spread + 1e-100), -1, 1) * _NODES[:, None]
            )
            for who, part, spread in (
                (self.arms, own - shared, self._spread),
                (np.array(arm), shared - own[arm], self._spread[arm]),
            )
        )
        ordinary = _chance_above(rivals - base, margin)
        lead = self._centre - self._centre[arm] - margin
        lifted = lead[:, None] + (self._all_hits - self._centre)[:, None] * SHARES
        exceptional = np.sum(self.hits.weights * ndtr(lifted / sd[:, None]), axis=1)
        chances = ordinary + self.hits.chance * np.maximum(exceptional - ordinary, 0)
        chances[arm] = margin < 0
        return chances * self.allowed

    def covariance(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return the covariances between the means of two lists of arms."""
        shared = self._covariance[np.ix_(first, second)]
        return np.where(first[:, None] == second, self.sd[second] ** 2, shared)

    def difference_sd(self, arm: int) -> FloatArray:
        """Return the standard deviation of each arm's mean less that of `arm`."""
        variance = self.sd**2 + self.sd[arm] ** 2 - 2 * self._covariance[arm]
        variance[arm] = 0
        return np.sqrt(np.maximum(variance, 0))

    def error_after(self, arms: IntArray, counts: IntArray) -> FloatArray:
        """Return the error variance of what `counts` more cells, or 1, would say."""
        unseen = 1 - counts / np.maximum(self.capacity[arms], 1)
        return self._cell_noise[arms] * unseen / np.maximum(counts, 1)

    @cached_property
    def _cell_noise(self) -> FloatArray:
        """All that is unknown of a cell, but for what its row's mean explains."""
        n, cells = self.capacity, self.unseen
        apart = np.sum(cells.counts * cells.moments.variance, 1) / self.n_cases**2
        noise = (n * apart - self.sd**2) / np.maximum(n - 1, 1)
        return np.maximum(noise, self.noise_of_mean()) * n

    def noise_of_mean(self) -> FloatArray:
        """Return the part of each mean's variance that only its own cells remove."""
        return self._row_sum(self.unseen.remainder) / self.n_cases**2

    def predict(self, rows: Matrix) -> FloatArray:
        """Return the means over all cases of new arms with these features."""
        features = self._prior.features_of(rows)
        coefficients = self._effects.coefficients
        effect = coefficients[0] + features.effect @ coefficients[1:]
        return self.unseen.mean_of_new_arms(effect, features.loadings)

    def predict_cells(
        self, arms: IntArray, cases: IntArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the means and variances of distinct `arms` on all or distinct `cases`.

        A measured cell has its score, and no variance.
        """
        cases = np.arange(self.n_cases) if cases is None else cases
        moments, groups = self.unseen.moments, self.unseen.group[cases]
        mean, variance = (part[arms].take(groups, axis=1) for part in moments[:2])
        rows = _positions(arms, len(self.arms))[self.cells.arms]
        columns = _positions(cases, self.n_cases)[self.cells.cases]
        wanted = (rows >= 0) & (columns >= 0)
        measured = rows[wanted], columns[wanted]
        mean[measured], variance[measured] = self.cells.rewards[wanted], 0
        return mean, variance


def _positions(chosen: IntArray, size: int) -> IntArray:
    """Return where each of `size` items stands in `chosen`, or -1."""
    positions = np.full(size, -1)
    positions[chosen] = np.arange(len(chosen))
    return positions


def _chance_above(quantiles: FloatArray, level: float) -> FloatArray:
    """Return the chance to exceed `level`, given a column of quantiles at `_NODES`."""
    quantiles = np.maximum.accumulate(quantiles, axis=0)
    n_below = np.sum(quantiles <= level, axis=0)
    left = np.clip(n_below - 1, 0, len(_NODES) - 2)
    columns = np.arange(quantiles.shape[1])
    below, above = quantiles[left, columns], quantiles[left + 1, columns]
    part = np.clip((level - below) / (above - below + 1e-100), 0, 1)
    chances = ndtr(-_NODES[left] - part * (_NODES[1] - _NODES[0]))
    return np.where(n_below == len(_NODES), 0, np.where(n_below == 0, 1, chances))
