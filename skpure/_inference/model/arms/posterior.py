"""The posterior over the arms' mean rewards: an average of Gaussian processes."""

from functools import partial

import numpy as np
from scipy import sparse

from skpure._distances import fixed_sample
from skpure._inference.model.arms import large_pool
from skpure._inference.model.arms.block_effects import measure_in_blocks, shared_blocks
from skpure._inference.model.arms.joint import JointLaw, Law
from skpure._inference.model.arms.measurements import (
    Measurements,
    find_penalties,
    measure,
)
from skpure._inference.model.arms.model_grid import (
    INTERCEPT_SD,
    left_out,
    likely_processes,
)
from skpure._inference.model.arms.noise import NoiseBounds
from skpure._inference.model.held_out import HeldOut
from skpure._inference.model.kernel_basis import (
    Geometry,
    KernelBasis,
    KernelFeatures,
)
from skpure._inference.model.posterior import LUCKY_LOOKS
from skpure._inference.tally import Sample
from skpure._typing import BoolArray, FloatArray, IntArray, Matrix

MAX_SMALL_POOL = 1000
_RANK = 96
_ROUNDING = 1e-7  # of the rewards' scale
_ENDLESS = np.iinfo(np.int32).max


class ArmPrior:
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
    ) -> "ArmPosterior":
        """Condition on single rewards, which may carry blocks."""
        return ArmPosterior(self, sample, bounds, allowed)


class ArmPosterior:
    """The `Posterior` after independent pulls, in a pool of any size."""

    lucky_looks = LUCKY_LOOKS

    def __init__(
        self,
        model: ArmPrior,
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
        measured, noise, rewards = (
            measure_in_blocks if (sample.blocks >= 0).any() else measure
        )(sample, tally, len(model.arms), bounds)
        self.is_noiseless = not noise.variances.any()
        self.allowed: BoolArray = (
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
        self._processes = likely_processes(kernels, fitted, noise.n_repeats)
        self._weights = np.array([weight for weight, _ in self._processes])
        processes = [process for _, process in self._processes]
        likeliest = max(processes, key=lambda process: process.log_evidence)
        noise_factor = self._weights @ [p.noise_factor for p in processes]
        self.noise_variance: FloatArray = noise_factor * noise.variances
        shared_errors = self._weights @ [
            p.coefficients[self._ranks[p.kernel] + 1 :] for p in processes
        ]
        self._law = law = self._law_of(model, data)
        self.shortlist, self.probes = law.listed[self.allowed[law.listed]], law.probes
        self.mean: FloatArray = self._centre + self.scale * law.mean
        self.sd: FloatArray = self.scale * np.sqrt(law.variance)
        self._penalties = np.zeros(len(self.mean))
        self._penalties[penalised.arms] = penalised.means - self.mean[penalised.arms]
        self.mean += self._penalties
        self.sd[penalised.arms] = np.hypot(
            self.sd[penalised.arms], penalised.pooled_noise / penalised.counts**0.5
        )
        self.leader = int(self.shortlist[self.mean[self.shortlist].argmax()])
        self.capacity: IntArray = np.full(
            len(self.mean), 1 if self.is_noiseless else _ENDLESS
        )
        self.capacity[tally.arms] *= not self.is_noiseless

        own_mean, counts = np.zeros((2, len(self.mean)))
        own_mean[data.arms] = measured.means - measured.shared @ shared_errors
        own_mean[penalised.arms] = penalised.means
        # The fit blurs an exact reward by its rounding error, which may exceed ε.
        self._is_exact = (self.capacity == 0) & (self.sd < _ROUNDING * self.scale)
        self.mean[self._is_exact] = own_mean[self._is_exact]
        own_sd = np.full(len(self.mean), np.inf)
        own_sd[data.arms] = np.sqrt(noise_factor * measured.variances)
        counts[data.arms] = np.inf
        if not self.is_noiseless:
            worth = noise.variances[data.arms] / measured.variances
            counts[data.arms] = worth.round(6)
        # The trend is as good as held out for arms that it was not fitted to.
        predicted, predicted_sd = self.mean.copy(), self.sd.copy()
        means, variances = left_out(likeliest, kernels[likeliest.kernel], fitted)
        predicted[fitted.arms] = self._centre + self.scale * means
        predicted[penalised.arms] = penalised.means
        predicted_sd[fitted.arms] = self.scale * np.sqrt(variances)
        self.held_out = HeldOut(
            own_mean,
            counts,
            own_sd,
            predicted,
            predicted_sd,
            partial(_rewards_of, sample.arms, rewards),
            noise.bound,
            noise.n_repeats,
        )

    def _law_of(self, model: ArmPrior, data: Measurements) -> Law:
        if model.is_small:
            return JointLaw(self._processes, model.features, data.on(model.arms))
        trend = (self.predict(model.Z, np.float32) - self._centre) / self.scale
        return large_pool.PoolLaw(
            self._processes,
            lambda arms: self._basis.features(model.Z[arms]),
            data,
            trend,
            self.allowed,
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
        self, n_samples: int, arms: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        samples = self._law.sample(n_samples, arms, rng)
        samples *= self.scale
        samples += self._centre + self._penalties[arms]
        is_exact = self._is_exact[arms]
        samples[:, is_exact] = self.mean[arms[is_exact]]
        return samples

    def sample_best_unlisted(
        self, n_samples: int, n_best: int, rng: np.random.Generator
    ) -> FloatArray:
        best = self._law.sample_best_unlisted(n_samples, n_best, rng)
        return self._centre + self.scale * best

    def exceedance(self, arm: int, margin: float) -> FloatArray:
        chances = self._law.exceedance(arm, margin / self.scale)
        return chances * (self.allowed & (self._penalties == 0))

    def covariance(self, first: IntArray, second: IntArray) -> FloatArray:
        shared = self.scale**2 * self._law.shared_covariance(first, second)
        return np.where(first[:, None] == second, self.sd[second] ** 2, shared)

    def difference_sd(self, arm: int) -> FloatArray:
        variance, listed = self.sd**2 + self.sd[arm] ** 2, self._law.listed
        variance[listed] -= 2 * self.covariance(np.array([arm]), listed)[0]
        variance[arm] = 0
        return np.sqrt(np.maximum(variance, 0))

    def error_after(self, arms: IntArray, counts: IntArray) -> FloatArray:
        return self.noise_variance[arms] / np.maximum(counts, 1)


def _rewards_of(arms: IntArray, rewards: FloatArray, arm: int) -> FloatArray:
    return rewards[arms == arm]
