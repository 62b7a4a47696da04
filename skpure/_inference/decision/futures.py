"""Play the rest of a search many times over, on means drawn from the posterior."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from skpure._inference.decision.doubts import (
    SEARCH_SHARE,
    Selection,
    shared_with_opponents,
)
from skpure._inference.decision.factor_law import FactorLaw, Readings
from skpure._inference.decision.margins import least_margin
from skpure._inference.decision.scenarios import Scenarios
from skpure._inference.model.posterior import Posterior
from skpure._inference.question.base import NEVER
from skpure._inference.random_rounding import round_within
from skpure._typing import FloatArray, IntArray

# Draws from the posterior, and how many of them a future uses to judge its answer.
_N_DRAWS, _N_USED = 1024, 160
_MIN_TAIL = 5  # draws beyond a quantile, for it to be read from them
# The arms that a future follows: at most so many, with this chance to matter.
_MAX_SHORTLIST, _LEAST_CHANCE = 1000, 1e-4
# Arms times batches times futures. It sets the time, and few futures are noisy.
_WORK, _N_FUTURES = 140_000, (32, 200)
_TINY = 1e-100


class Futures(NamedTuple):
    """One row for each future, and a column for each batch."""

    regrets: FloatArray  # what could be claimed after it
    changed: FloatArray  # 1 where the answer is then no longer today's


def play(
    answer: Selection,
    outcomes: Mapping[str, Posterior],
    batches: IntArray,
    *,
    delta: float,
    ceiling: float,
    rng: np.random.Generator,
) -> Futures:
    """Pull `batches` where the answer is in doubt. A future ends once ε is met.

    Each pull also measures the `outcomes` that the answer hangs on.
    """
    posterior, epsilon, shortlist = answer.posterior, answer.epsilon, _shortlist(answer)
    today = answer.draw(shortlist, rng, _N_DRAWS)
    today = replace(today, means=rng.permutation(today.means))
    law = FactorLaw(posterior, shortlist, today.means, rng)
    laws = {
        name: FactorLaw(
            each, shortlist, rng.permutation(each.sample(_N_DRAWS, shortlist, rng)), rng
        )
        for name, each in outcomes.items()
    }
    least = _regret_outside(answer, shortlist, delta)
    selected = np.flatnonzero(np.isin(shortlist, answer.selected))
    wider = posterior.held_out.inflation
    first_doubts = _doubts(today, selected, epsilon)
    n_futures = int(np.clip(_WORK // (len(shortlist) * len(batches)), *_N_FUTURES))
    futures = Futures(*np.empty((2, n_futures, len(batches))))
    for truth, (regrets, changed) in enumerate(zip(*futures, strict=True)):
        start = rng.integers(_N_DRAWS - _N_USED)
        rows, doubts = slice(start, start + _N_USED), first_doubts
        rewards = Readings(law, np.minimum(law.draws[truth], ceiling))
        seconds = {name: Readings(x, x.draws[truth]) for name, x in laws.items()}
        counts = np.zeros(len(shortlist), np.intp)
        for step, size in enumerate(batches):
            capacity = posterior.capacity[shortlist] - counts
            counts += round_within(doubts, capacity, min(size, capacity.sum()), rng)
            estimates, means = rewards.grow_to(counts, rows, rng)
            question = today.question.supposing(
                {name: x.grow_to(counts, rows, rng) for name, x in seconds.items()}
            )
            then = Scenarios(question, shortlist, np.minimum(means, ceiling, out=means))
            chosen = then.question.select(estimates, then.p_good(epsilon))
            regret = _regret(then, chosen, delta, posterior.lucky_looks)
            regrets[step:] = max(wider * regret, least)
            changed[step:] = not np.array_equal(np.sort(chosen), selected)
            if regrets[step] <= epsilon or step + 1 == len(batches):
                break
            doubts = _doubts(then, chosen, epsilon)
    return futures


def _shortlist(answer: Selection) -> IntArray:
    """Return the increasing arms whose pulls could matter most."""
    chances = answer.close_calls()
    chances[answer.comparisons.pivots] = np.inf
    size = np.count_nonzero(chances >= _LEAST_CHANCE)
    least = answer.question.n_leaders + 1
    size = min(max(min(size, _MAX_SHORTLIST), least), answer.posterior.allowed.sum())
    order = np.lexsort((-chances, ~answer.posterior.allowed))
    return np.sort(order[:size])


def _regret_outside(answer: Selection, shortlist: IntArray, delta: float) -> float:
    """Return the regret that arms off the shortlist may cause. They are not pulled."""

    def is_refused(margin: float) -> bool:
        chances = answer.misplaced(margin, max_pivots=1)
        return bool(np.delete(chances, shortlist).sum() > delta)

    epsilon = answer.epsilon
    if is_refused(NEVER):
        return NEVER
    return least_margin(is_refused, epsilon) if is_refused(epsilon) else 0.0


def _doubts(draws: Scenarios, selected: IntArray, epsilon: float) -> FloatArray:
    """Weigh each arm by its chance to be misplaced, and share that with its bar."""
    excess, comparisons = draws.excess(selected), draws.comparisons(selected)
    if comparisons.opponents is not None:
        wrong = np.mean(excess > epsilon, axis=0) + SEARCH_SHARE * np.mean(
            excess > 0, axis=0
        )
        return shared_with_opponents(
            wrong + _TINY, comparisons, draws.means.var(axis=0)
        )
    bar = comparisons.bar(draws.means)
    mean, sd = excess.mean(axis=0), excess.std(axis=0) + _TINY
    doubts = np.zeros(len(mean))
    for margin, share in (epsilon, 1 - SEARCH_SHARE), (0.0, SEARCH_SHARE):
        # Counting sees heavy tails, and the normal law sees what is rarely drawn.
        wrong = np.maximum(np.mean(excess > margin, axis=0), ndtr((mean - margin) / sd))
        doubts += share * wrong / (wrong.sum() + _TINY)
    to_bar = doubts * bar.var() / (draws.means.var(axis=0) + bar.var() + _TINY)
    doubts -= to_bar
    if (pivots := comparisons.pivots).size:
        weakest = np.bincount(draws.means[:, pivots].argmin(axis=1), None, len(pivots))
        doubts[pivots] = to_bar.sum() * weakest / len(bar)
    return np.maximum(doubts, _TINY)


def _regret(draws: Scenarios, selected: IntArray, delta: float, looks: int) -> float:
    """Return the regret that is exceeded with chance δ."""
    regrets = np.sort(draws.regrets(selected))
    tail = max(delta, _MIN_TAIL / len(regrets))
    regret = float(regrets[int((1 - tail) * len(regrets))])
    if tail > delta:  # The draws do not reach so far, so the tail is taken as normal.
        excess = draws.excess(selected)
        excess = excess[:, np.ptp(excess, axis=0) < NEVER / 2]
        mean, sd = excess.mean(axis=0), excess.std(axis=0)
        far, near = (np.max(mean - ndtri(p) * sd, initial=0) for p in (delta, tail))
        regret += far - near
    return draws.against_luck(regret, selected, tail, looks)
