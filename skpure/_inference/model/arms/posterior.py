"""The posterior over the arms' mean rewards: an average of Gaussian processes."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from skpure._distances import fixed_sample
from skpure._inference.model.arms import large_pool
from skpure._inference.model.arms.belief import Belief
from skpure._inference.model.arms.block_effects import measure_in_blocks, shared_blocks
from skpure._inference.model.arms.measurements import (
    Measurements,
    OwnRewards,
    find_penalties,
    measure,
)
from skpure._inference.model.arms.model_grid import (
    INTERCEPT_SD,
    Outliers,
    admitting_hits,
    likely_processes,
    predicted_spread,
)
from skpure._inference.model.arms.noise import NoiseBounds
from skpure._inference.model.kernel_basis import (
    Geometry,
    KernelBasis,
    KernelFeatures,
)
from skpure._inference.tally import Sample
from skpure._typing import BoolArray, FloatArray, IntArray, Matrix

MAX_SMALL_POOL = 1000
_RANK = 96
# No model of the arms is exactly right. On real reactions and on skewed amounts, what
# it inferred of an arm from the others erred by about this share more than expected.
_MISFIT = 0.4


class Prior:
    """What is believed of the mean rewards of the rows of `Z` before any pull."""

    def __init__(self, Z: Matrix, max_small_pool: int = MAX_SMALL_POOL) -> None:
        self.Z = (
            sparse.csr_array(Z, dtype=float) if sparse.issparse(Z) else np.asarray(Z)
        )
        self.arms = np.arange(Z.shape[0])
        self.geometry = Geometry(self.Z[fixed_sample(self.arms, MAX_SMALL_POOL)])
        self.is_small = len(self.arms) <= max_small_pool
        if self.is_small:
            self.basis = KernelBasis(self.geometry, self.Z, _RANK)
            self.features = self.basis.features(self.Z)

    def condition(
        self, sample: Sample, bounds: NoiseBounds, allowed: BoolArray | None = None
    ) -> "Posterior":
        """Condition on single rewards, which may carry blocks."""
        return Posterior(self, sample, bounds, allowed)


class Posterior:
    """What is believed of the mean rewards after some pulls.

    `mean`, `sd` and `noise_variance` (of one pull) cover every arm. The joint law
    covers `arms`: all of a small pool, and of a large one the best by mean and a
    few probes. The `rest` that are allowed count as independent, with the standard
    deviation that is typical of the probes. `leader` has the best mean.

    `predicted_spread` is how large the differences are that the features have shown
    they can predict. `own_rewards` is what each pulled arm says of itself, and
    `n_repeats` how many repeats show the noise, which is infinite if that is known.
    `surprise_sd` is how far from its features an arm that was never pulled may lie.
    """

    def __init__(
        self,
        model: Prior,
        sample: Sample,
        bounds: NoiseBounds,
        allowed: BoolArray | None,
    ) -> None:
        # Penalised arms are fitted as merely the worst, and moved back at the end.
        is_penalty = find_penalties(sample)
        penalised = Sample(
            sample.arms[is_penalty], sample.rewards[is_penalty], sample.blocks[:0]
        ).tally()
        worst = sample.rewards[~is_penalty].min(initial=np.inf)
        sample = Sample(
            sample.arms, np.maximum(sample.rewards, worst), shared_blocks(sample.blocks)
        )
        tally, bounds = sample.tally(), bounds.stretched(sample.rewards)
        measured, noise = (
            measure_in_blocks if (sample.blocks >= 0).any() else measure
        )(sample, tally, len(model.arms), bounds)
        self.is_noiseless = not noise.variances.any()
        self.ceiling = bounds.reward_range[1] if bounds.reward_range else np.inf
        self.allowed = (
            np.ones(len(model.arms), dtype=bool) if allowed is None else allowed
        )
        self._centre, variance = tally.moments()
        self.scale = max(variance, noise.variances.mean()) ** 0.5 or noise.width
        data = measured.standardised(self._centre, self.scale)
        if model.is_small:
            self._basis, fitted = model.basis, data
            kernels = [
                KernelFeatures(k.values[data.arms], k.residual[data.arms])
                for k in model.features
            ]
        else:
            landmarks = model.Z[large_pool.choose_landmarks(model.arms, data)]
            self._basis = KernelBasis(model.geometry, landmarks, large_pool.N_LANDMARKS)
            fitted = large_pool.thin(data)
            # A sharper kernel may fit better, but cannot lead to unpulled arms.
            n_linking = model.geometry.n_linking
            kernels = self._basis.features(model.Z[fitted.arms])[:n_linking]
        if model.geometry.is_point:  # every kernel is then the same
            kernels = kernels[:1]
        self._ranks = [k.values.shape[1] for k in kernels]
        self._processes = likely_processes(
            kernels,
            fitted,
            len(model.arms),
            noise.n_repeats,
            follow_outliers=not model.is_small,
        )
        if not noise.powers.any():  # else one large reward is less of a surprise
            self._processes = [
                (weight, admitting_hits(p, kernels[p.kernel], fitted, len(model.arms)))
                for weight, p in self._processes
            ]
        self._weights = np.array([weight for weight, _ in self._processes])
        processes = [process for _, process in self._processes]
        likeliest = max(processes, key=lambda process: process.log_evidence)
        self.predicted_spread = self.scale * predicted_spread(
            likeliest, kernels[likeliest.kernel], fitted
        )
        noise_factor = self._weights @ [p.noise_factor for p in processes]
        self.noise_variance = noise_factor * noise.variances
        shared_errors = self._weights @ [
            p.coefficients[self._ranks[p.kernel] + 1 :] for p in processes
        ]
        self.own_rewards = OwnRewards(
            measured.arms,
            measured.means - measured.shared @ shared_errors,
            tally.counts.astype(float)
            if self.is_noiseless
            else noise.variances[measured.arms] / measured.variances,
            noise,
        )
        if model.is_small:
            self.arms, self.rest = model.arms, model.arms[:0]
            self.mean, self.sd, self.surprise_sd = np.empty((3, len(model.arms)))
            features = model.features
        else:
            self._screen(model, replace(data, variances=noise_factor * data.variances))
            features = self._basis.features(model.Z[self.arms])

        known = data.on(self.arms)
        self._beliefs = [Belief.of(p, features[p.kernel], known) for p in processes]
        means = np.array([belief.mean for belief in self._beliefs])
        mean = self._weights @ means
        self._disagreement = np.sqrt(self._weights)[:, None] * (means - mean)
        variance = self._weights @ (
            [belief.variance for belief in self._beliefs] + (means - mean) ** 2
        )
        self.mean[self.arms] = self._centre + self.scale * mean
        self.sd[self.arms] = self.scale * np.sqrt(variance)
        unexplained = self._weights @ [belief.own_variance for belief in self._beliefs]
        self.surprise_sd[self.arms] = np.sqrt(unexplained)
        self.surprise_sd *= (1 + _MISFIT) * self.scale
        self.surprise_sd[tally.arms] = 0
        self._penalties = np.zeros(len(self.mean))
        self._penalties[penalised.arms] = penalised.means - self.mean[penalised.arms]
        self.mean += self._penalties
        self.sd[penalised.arms] = np.hypot(
            self.sd[penalised.arms], penalised.pooled_noise / penalised.counts**0.5
        )
        own = self.own_rewards
        own.means[np.searchsorted(own.arms, penalised.arms)] = penalised.means
        eligible = self.arms[self.allowed[self.arms]]
        self.leader = int(eligible[self.mean[eligible].argmax()])
        of_leader = tally.counts[tally.arms == self.leader].sum()
        self.n_repeats = max(noise.n_repeats, float(of_leader - 1))

    @property
    def cautious_sd(self) -> FloatArray:
        """`sd`, widened for intervals as far as an estimate rests on other arms."""
        own, own_share = self.own_rewards, np.zeros(len(self.sd))
        errors = self.noise_variance[own.arms] / own.counts
        own_share[own.arms] = 1 / np.maximum(errors / self.sd[own.arms] ** 2, 1)
        return self.sd * (1 + _MISFIT * (1 - own_share))

    def _screen(self, model: Prior, data: Measurements) -> None:
        """Estimate every arm of a large pool cheaply, and shortlist the best."""
        probes = fixed_sample(model.arms, large_pool.N_PROBES)
        features = self._basis.features(model.Z[probes])
        unpulled = data.on(probes[:0]).on(probes)
        own = shared = outlier_rate = outlier_variance = 0.0
        for weight, process in self._processes:
            belief = Belief.of(process, features[process.kernel], unpulled)
            own += weight * belief.own_variance.mean()
            shared += weight * float(np.sum(belief.factor**2)) / len(probes)
            if process.outliers:
                outlier_rate += weight * process.outliers.rate
                outlier_variance = max(outlier_variance, process.outliers.variance)
        outliers = Outliers(outlier_rate, outlier_variance) if outlier_rate else None
        trend = (self.predict(model.Z, np.float32) - self._centre) / self.scale
        self._independent = large_pool.IndependentArms(
            trend, shared, own, outliers, data
        )
        self.mean = self._centre + self.scale * self._independent.mean
        self.sd = self.scale * np.sqrt(self._independent.variance)
        self.surprise_sd = np.full(len(trend), own**0.5)
        # Shuffled, so that ties do not favour the first rows.
        allowed = np.random.default_rng(1).permutation(np.flatnonzero(self.allowed))
        ranked = allowed[np.argsort(-self.mean[allowed], kind="stable")]
        self.arms = np.union1d(ranked[: large_pool.N_SHORTLISTED], probes)
        self.rest = np.setdiff1d(
            np.flatnonzero(self.allowed), self.arms, assume_unique=True
        )

    def predict(self, rows: Matrix, dtype: type = np.float64) -> FloatArray:
        """Return the mean rewards of new arms with these features."""
        weights: dict[int, FloatArray] = {}
        intercept = 0.0
        for weight, process in self._processes:
            k, rank = process.kernel, self._ranks[process.kernel]
            weights[k] = (
                weights.get(k, 0) + weight * process.slope * process.coefficients[:rank]
            )
            intercept += weight * INTERCEPT_SD * process.coefficients[rank]
        return self._centre + self.scale * (
            intercept + self._basis.evaluate(rows, weights, dtype)
        )

    def sample(
        self,
        n_samples: int,
        rng: np.random.Generator,
        positions: IntArray | None = None,
    ) -> FloatArray:
        """Draw the means of `arms`, or of some positions in it, one sample a row."""
        columns = np.arange(len(self.arms)) if positions is None else positions
        sizes = np.diff(
            np.round(n_samples * np.cumsum(self._weights)), prepend=0
        ).astype(int)
        samples = np.vstack(
            [
                belief.sample(size, columns, rng)
                for belief, size in zip(self._beliefs, sizes, strict=True)
            ]
        )
        samples *= self.scale
        samples += self._centre + self._penalties[self.arms[columns]]
        return samples

    def sample_best_of_rest(
        self, n_samples: int, rng: np.random.Generator, n_best: int = 1
    ) -> FloatArray:
        """Draw rows of the `n_best` largest means of the `rest`, which is not empty."""
        return self._centre + self.scale * self._independent.sample_best(
            self.rest, n_samples, rng, min(n_best, len(self.rest))
        )

    def exceedance(self, arm: int, margin: float) -> FloatArray:
        """Return each arm's chance to lead `arm`, one of `arms`, by over `margin`."""
        chances = np.zeros(len(self.mean))
        position = int(np.searchsorted(self.arms, arm))
        chances[self.arms] = self._weights @ [
            belief.exceedance(position, margin / self.scale) for belief in self._beliefs
        ]
        if self.rest.size:
            level = (self.mean[arm] + margin - self._centre) / self.scale
            chances_of_rest = self._independent.exceedance(
                level, (self.sd[arm] / self.scale) ** 2
            )
            chances[self.rest] = chances_of_rest[self.rest]
        return chances * (self.allowed & (self._penalties == 0))

    def covariance(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return covariances between two lists of positions in `arms`."""
        total = self._disagreement[:, first].T @ self._disagreement[:, second]
        for weight, belief in zip(self._weights, self._beliefs, strict=True):
            normal = weight**0.5 * (1 - belief.p_outlier[:, None])
            left = normal[first] * belief.factor[first]
            right = left if second is first else normal[second] * belief.factor[second]
            total += left @ right.T
        return np.where(
            first[:, None] == second,
            self.sd[self.arms[second]] ** 2,
            self.scale**2 * total,
        )

    def difference_sd(self, arm: int) -> FloatArray:
        """Return the standard deviation of each arm's mean less that of `arm`."""
        variance = self.sd**2 + self.sd[arm] ** 2
        if (position := np.flatnonzero(self.arms == arm)).size:
            variance[self.arms] -= (
                2 * self.covariance(position, np.arange(len(self.arms)))[0]
            )
        variance[arm] = 0
        return np.sqrt(np.maximum(variance, 0))
