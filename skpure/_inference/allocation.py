"""Which pulls would teach a posterior the most about the question at hand.

Both rules name the differences between arms that matter, and then choose pulls one
by one to shrink their variance. `search` serves the best final answer on a budget,
and `settle` the earliest stop.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas
from scipy.special import ndtri, softmax

from skpure._inference.posterior import Posterior
from skpure._typing import FloatArray, IntArray, Matrix

_MAX_FIELD = 400
_MAX_STEPS = 128
_N_STAGES = 6
_N_SAMPLES = 384
SEARCH_SHARE = 0.5


@dataclass
class Field:
    """The arms worth planning for, as a normal law in units of epsilon.

    `covariance` is what would remain after the pulls in `counts`.
    """

    arms: IntArray
    mean: FloatArray
    covariance: FloatArray
    noise: FloatArray
    counts: IntArray

    def add(self, index: int, n_pulls: int) -> FloatArray:
        """Count pulls of one arm, and return the root of the variance they remove."""
        column = self.covariance[:, index]
        root = column / np.sqrt(max(column[index], 0) + self.noise[index] / n_pulls)
        self.covariance = blas.dger(-1.0, root, root, a=self.covariance, overwrite_a=1)
        self.counts[index] += n_pulls
        return root


def plan_pulls(
    posterior: Posterior,
    leader: int,
    n_pulls: int,
    *,
    epsilon: float,
    pending: IntArray,
    horizon: int | None,
    rng: np.random.Generator,
) -> IntArray:
    """Return a count for every arm, `n_pulls` in all.

    `pending` counts each arm's pulls that are under way. `horizon` is how many pulls
    are left, these included, if the answer must be given then; None means that the
    run goes on until it is sure.
    """
    threat = posterior.exceedance(leader, epsilon)
    promise = posterior.exceedance(leader, 0.0)
    # Arms that look alike would otherwise be taken in the order of their rows.
    priority = (threat if horizon is None else promise) * rng.uniform(
        0.9, 1.1, len(threat)
    )
    arms = _shortlist(posterior, priority, leader, n_pulls + int(pending.sum()))
    positions = np.searchsorted(posterior.arms, arms)
    mean = (posterior.mean[arms] - posterior.mean[leader]) / epsilon
    covariance = posterior.covariance(positions, positions) / epsilon**2
    _widen_for_tails(covariance, mean, threat[arms])
    noise = (
        posterior.noise_variance[arms] / epsilon**2 * rng.uniform(0.99, 1.01, len(arms))
    )
    noise += 1e-8 * covariance.diagonal().max()
    field = Field(
        arms, mean, covariance.copy(order="F"), noise, np.zeros(len(arms), np.intp)
    )

    counts = np.zeros(len(threat), np.intp)
    if horizon is None:
        scattered = _scatter(posterior, arms, priority * (pending == 0), n_pulls, rng)
        counts[scattered] = 1
        n_pulls -= len(scattered)
    n_search = (
        n_pulls
        if horizon
        else int(rng.binomial(n_pulls, SEARCH_SHARE * min(1, threat.sum())))
    )
    if n_search:
        samples = (
            posterior.sample(_N_SAMPLES, rng, positions) - posterior.mean[leader]
        ) / epsilon
        contest = _contest(field, samples, horizon or 4 * n_pulls + 1, rng)
    for index in np.flatnonzero(pending[arms]):
        field.add(index, pending[arms[index]])
    field.counts[:] = 0
    if n_search:
        _shrink(field, contest, _split(n_search, _MAX_STEPS))
    _settle(field, threat[arms], covariance, n_pulls - n_search)
    counts[arms] += field.counts
    return counts


def _shortlist(
    posterior: Posterior, priority: FloatArray, leader: int, n_pulls: int
) -> IntArray:
    """Return the leader, and then the arms that hold nearly all of the priority."""
    rivals = posterior.arms[
        posterior.allowed[posterior.arms] & (posterior.arms != leader)
    ]
    rivals = rivals[np.argsort(-priority[rivals], kind="stable")]
    mass = np.cumsum(priority[rivals])
    size = np.searchsorted(mass, 0.99 * priority[rivals].sum()) + 1
    return np.append(leader, rivals[: min(max(size, 40), _MAX_FIELD - 1)])


def _lead_variance(covariance: FloatArray) -> FloatArray:
    """Return the variance of each arm's lead over the first."""
    return np.maximum(
        covariance.diagonal() + covariance[0, 0] - 2 * covariance[0], 1e-12
    )


def _widen_for_tails(
    covariance: FloatArray, mean: FloatArray, threat: FloatArray
) -> None:
    """Give an arm that may be an outlier the variance that explains its threat."""
    implied = ((1 - mean) / ndtri(np.clip(threat, 1e-300, 0.3))) ** 2
    extra = np.clip(implied - _lead_variance(covariance), 0, None)
    covariance[np.diag_indices(len(mean))] += (
        extra * (threat > 1e-9) + 1e-8 * covariance.diagonal().max()
    )


def _scatter(
    posterior: Posterior,
    field: IntArray,
    priority: FloatArray,
    n_pulls: int,
    rng: np.random.Generator,
) -> IntArray:
    """Choose arms outside the field to pull once, in proportion to their threat."""
    outside = priority.copy()
    outside[field] = 0
    if not outside.any():
        return field[:0]
    share = 0.8 * outside.sum() / priority.sum()
    size = min(rng.binomial(n_pulls, share), np.count_nonzero(outside))
    return np.argsort(-outside / rng.exponential(size=len(outside)))[:size]


def _contest(
    field: Field, samples: FloatArray, horizon: int, rng: np.random.Generator
) -> FloatArray:
    """Weigh pairs of arms by how often they would vie for the lead in the end.

    Each sample is taken for the truth, and the remaining pulls are simulated on it.
    An arm that so few pulls could never lift to the top thus gets no weight. The
    result is the Hessian of the expected soft maximum of the final estimates.
    """
    sharpness = 3.0
    shares = softmax(sharpness * samples, axis=1).mean(axis=0)
    errors = field.noise / (horizon * shares + 1e-6)
    seen = samples - field.mean + np.sqrt(errors) * rng.standard_normal(samples.shape)
    gain = linalg.cho_solve(
        linalg.cho_factor(field.covariance + np.diag(errors)), field.covariance
    )
    leads = softmax(sharpness * (field.mean + seen @ gain), axis=1)
    leads = np.where(leads < 1e-12, 0, leads)
    return np.diag(leads.mean(axis=0)) - leads.T @ leads / len(leads)


def _split(n_pulls: int, n_parts: int) -> list[int]:
    """Cut a batch into at most `n_parts` nearly equal parts."""
    return np.diff(
        np.linspace(0, n_pulls, min(n_pulls, n_parts) + 1).astype(int)
    ).tolist()


def _shrink(field: Field, weights: Matrix, steps: list[int]) -> None:
    """Add the pulls that most reduce the trace of `weights` times the covariance."""
    value = np.einsum("ij,ji->i", field.covariance, weights @ field.covariance.T)
    for step in steps:
        index = np.argmax(
            value / (np.abs(field.covariance.diagonal()) + field.noise / step)
        )
        root = field.add(int(index), step)
        pushed = weights @ root
        value -= root * (root * (root @ pushed) + 2 * (field.covariance @ pushed))


def _settle(field: Field, threat: FloatArray, before: FloatArray, n_pulls: int) -> None:
    """Add the pulls that most reduce the rivals' summed threat to the first arm.

    A threat is taken to fall like a normal tail, with the means as they are.
    """
    gaps = np.maximum(1 - field.mean[1:], 0.5) ** 2
    log_threat = np.log(threat[1:] + 1e-300) + gaps / (2 * _lead_variance(before)[1:])
    leads = sparse.hstack(
        [-np.ones((len(gaps), 1)), sparse.eye_array(len(gaps))], format="csr"
    )
    for stage in _split(n_pulls, _N_STAGES):
        variance = _lead_variance(field.covariance)[1:]
        slopes = softmax(
            log_threat - gaps / (2 * variance) + np.log(gaps / variance**2)
        )
        weights = leads.T @ leads.multiply(np.maximum(slopes, 1e-20)[:, None])
        _shrink(field, weights, _split(stage, _MAX_STEPS // _N_STAGES))
