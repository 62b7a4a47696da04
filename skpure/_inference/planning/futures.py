"""Play the rest of a search many times over, on means drawn from the posterior.

No model is refitted. The posterior is replaced by a few factors that the arms share
plus a part of each arm's own, which can be conditioned in a fraction of a millisecond.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import ndtri

from skpure._inference.model.cell_posterior import CellPosterior
from skpure._inference.model.posterior import Posterior
from skpure._inference.model.scenarios import Scenarios
from skpure._inference.planning.random_rounding import round_within
from skpure._inference.question import Question
from skpure._typing import FloatArray, IntArray

# Draws from the posterior, and how many of them a future uses to judge its answer.
_N_DRAWS, _N_USED = 1024, 200
_N_FACTORS = 24
_MAX_FIELD = 1000
# An arm that is further than this many standard deviations from mattering is left out.
_OUT_OF_REACH = 3.5
# Arms times batches times futures. It sets the time, and few futures are noisy.
_WORK, _N_FUTURES = 140_000, (32, 200)
_EXACT = 1e8  # the precision of a mean that is known, in units of its present one


class Pulling(NamedTuple):
    """Each arm has `room` for so many more pulls, and each has variance `noise`.

    If `is_finite`, the room is all there is to measure, as in a table's row.
    """

    noise: FloatArray
    room: IntArray
    is_finite: bool

    def variance(self, counts: IntArray) -> FloatArray:
        """Return the error variance of the mean of `counts` pulls, or of one if 0."""
        unseen = 1 - counts / np.maximum(self.room, 1) if self.is_finite else 1.0
        return self.noise * unseen / np.maximum(counts, 1)


class Futures(NamedTuple):
    """One row for each future, and a column for each batch."""

    regrets: FloatArray  # what could be claimed after it
    changed: FloatArray  # 1 where the answer is then no longer today's


def play(
    posterior: Posterior | CellPosterior,
    pulling: Pulling,
    question: Question,
    selected: IntArray,
    batches: IntArray,
    *,
    epsilon: float,
    delta: float,
    ceiling: float,
    rng: np.random.Generator,
) -> Futures:
    """Pull `batches` where the answer is in doubt. A future ends once ε is met."""
    field, draws = _field(posterior, question, selected, rng)
    law = _FactorLaw.of(posterior, field, draws[:, : len(field)], rng)
    question, selected = question.among(field), np.searchsorted(field, selected)
    pulling = pulling._replace(noise=pulling.noise[field], room=pulling.room[field])
    outside = draws[:, len(field) :]
    barred = np.full(outside.shape[1], -np.inf)

    def scenarios(means: FloatArray, rows: slice) -> Scenarios:
        return Scenarios(
            question, np.minimum(np.hstack([means, outside[rows]]), ceiling)
        )

    today = Scenarios(question, np.minimum(draws, ceiling)).doubts(selected, epsilon)
    n_futures = int(np.clip(_WORK // (len(field) * len(batches)), *_N_FUTURES))
    futures = Futures(*np.empty((2, n_futures, len(batches))))
    for truth, regrets, changed in zip(rng.permutation(draws), *futures, strict=False):
        start = rng.integers(_N_DRAWS - _N_USED)
        rows, doubts = slice(start, start + _N_USED), today
        surprise = (truth[: len(field)] - law.mean) / law.sd
        counts = np.zeros(len(field), np.intp)
        precision, evidence = np.zeros((2, len(field)))
        for step, size in enumerate(batches):
            room = pulling.room - counts
            size = min(size, room.sum())
            counts += round_within(doubts[: len(field)], room, size, rng)
            error = np.maximum(pulling.variance(counts) / law.sd**2, 1 / _EXACT)
            added = np.maximum((counts > 0) / error - precision, 0)
            precision += added
            evidence += added * surprise + added**0.5 * rng.standard_normal(len(field))
            estimates, means = law.given(precision, evidence, rows)
            then = scenarios(means, rows)
            answer = then.select(np.append(estimates, barred), then.p_good(epsilon))
            regrets[step:] = _regret(then, answer, delta)
            changed[step:] = not np.array_equal(np.sort(answer), np.sort(selected))
            if regrets[step] <= epsilon or step + 1 == len(batches):
                break
            doubts = then.doubts(answer, epsilon)
    return futures


def _field(
    posterior: Posterior | CellPosterior,
    question: Question,
    selected: IntArray,
    rng: np.random.Generator,
) -> tuple[IntArray, FloatArray]:
    """Return the arms to follow, and draws of them and of the best few of all others.

    Those others are never pulled, so the doubt about them stays as it is.
    """
    positions = np.flatnonzero(posterior.allowed[posterior.arms])
    arms = posterior.arms[positions]
    draws = rng.permutation(posterior.sample(_N_DRAWS, rng, positions))
    chosen = np.flatnonzero(np.isin(arms, selected))
    excess = Scenarios(question.among(arms), draws).excess(chosen)
    reach = excess.mean(axis=0) / (excess.std(axis=0) + 1e-100)
    reach = np.maximum(reach, ndtri(np.mean(excess > 0, axis=0)))
    kept = np.isin(arms, selected) | (arms == question.reference)
    likeliest = np.argsort(-reach, kind="stable")[:_MAX_FIELD]
    kept[likeliest[reach[likeliest] > -_OUT_OF_REACH]] = True
    kept[likeliest[0]] = True
    others = draws[:, ~kept]
    if posterior.rest.size:
        others = np.c_[others, posterior.sample_best_of_rest(_N_DRAWS, rng)]
    others = np.sort(others)[:, -question.n_best :]
    return arms[kept], np.hstack([draws[:, kept], others])


@dataclass(frozen=True)
class _FactorLaw:
    """Means of ``mean + sd * (loadings @ factors + own**0.5 * own_part)``.

    The factors are normal. Each arm's own part has the shape of its posterior, so that
    a small chance of being far better is kept. Both have a row for each draw.
    """

    mean: FloatArray
    sd: FloatArray
    loadings: FloatArray
    own: FloatArray
    factors: FloatArray
    own_parts: FloatArray

    @classmethod
    def of(
        cls,
        posterior: Posterior | CellPosterior,
        arms: IntArray,
        draws: FloatArray,
        rng: np.random.Generator,
    ) -> "_FactorLaw":
        positions = np.searchsorted(posterior.arms, arms)
        mean, sd = posterior.mean[arms], posterior.sd[arms]
        sd = np.maximum(sd, 1e-9 * (sd.max() or 1e-50))
        correlation = posterior.covariance(positions, positions) / sd / sd[:, None]
        last = len(arms) - 1
        values, vectors = linalg.eigh(
            correlation, subset_by_index=(max(last - _N_FACTORS, 0), last)
        )
        loadings = vectors * np.sqrt(values - values[0])
        own = np.maximum(1 - np.sum(loadings**2, axis=1), 1 / _EXACT)
        factors = rng.standard_normal((len(draws), len(values)))
        own_parts = rng.permuted((draws - mean) / sd, axis=0)
        return cls(mean, sd, loadings, own, factors, own_parts)

    def given(
        self, precision: FloatArray, evidence: FloatArray, rows: slice
    ) -> tuple[FloatArray, FloatArray]:
        """Return the expected means, and some draws, after further measurements.

        These are in units of `sd` from `mean`: `evidence` is their sum, each weighted
        by its `precision`.
        """
        kept = 1 / (1 + self.own * precision)
        information = self.loadings.T * (kept * precision) @ self.loadings
        information += np.eye(len(information))
        root = np.linalg.inv(np.linalg.cholesky(information))
        through_factors = root @ (self.loadings.T * kept)
        shift = through_factors @ evidence @ through_factors
        estimates = self.mean + self.sd * (shift + kept * self.own * evidence)
        draws = self.factors[rows] @ (through_factors * self.sd)
        draws += self.own_parts[rows] * (self.sd * np.sqrt(kept * self.own))
        return estimates, draws + estimates


def _regret(scenarios: Scenarios, selected: IntArray, delta: float) -> float:
    """Return the regret that is exceeded with chance δ."""
    regrets = np.sort(scenarios.question.regrets(selected, scenarios.means))
    tail = max(delta, 5 / len(regrets))
    regret = regrets[int((1 - tail) * len(regrets))]
    if tail > delta:  # The draws do not reach so far, so the tail is taken as normal.
        excess = scenarios.excess(selected)
        mean, sd = excess.mean(axis=0), excess.std(axis=0)
        worst = [np.max(mean - ndtri(chance) * sd) for chance in (delta, tail)]
        regret = max(worst[0] + (regret - worst[1] if regret else 0), regret)
    return float(regret)
