"""Play the rest of a search many times over, on means drawn from the posterior."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from skpure._inference.decision.factor_law import EXACT, FactorLaw
from skpure._inference.decision.recommendation import close_calls, misplaced
from skpure._inference.decision.scenarios import Scenarios, select
from skpure._inference.random_rounding import round_within
from skpure._inference.search.allocation import Answer
from skpure._typing import FloatArray, IntArray

# Draws from the posterior, and how many of them a future uses to judge its answer.
_N_DRAWS, _N_USED = 1024, 160
_MIN_TAIL = 5  # draws beyond a quantile, for it to be read from them
# The arms that a future follows: at most so many, with this chance to matter.
_MAX_FIELD, _LEAST_CHANCE = 1000, 1e-4
# Arms times batches times futures. It sets the time, and few futures are noisy.
_WORK, _N_FUTURES = 140_000, (32, 200)
# As in the planner, this part of the pulls looks for a better answer.
_SEARCH_SHARE = 0.4
# A future takes the model as right. Real runs on tables ended with margins about this
# much wider than their futures. With less, a forecast promises the goal too soon.
_WIDER_ON_TABLES = 1.5
_TINY = 1e-100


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
    answer: Answer,
    pulling: Pulling,
    batches: IntArray,
    *,
    delta: float,
    ceiling: float,
    rng: np.random.Generator,
) -> Futures:
    """Pull `batches` where the answer is in doubt. A future ends once ε is met."""
    posterior, epsilon, field = answer.posterior, answer.epsilon, _field(answer)
    today = Scenarios.draw(posterior, answer.question, field, _N_DRAWS, rng)
    today = replace(today, means=rng.permutation(today.means))
    law, least = FactorLaw(posterior, today, rng), _regret_outside(answer, field, delta)
    pulling = pulling._replace(noise=pulling.noise[field], room=pulling.room[field])
    selected = np.flatnonzero(np.isin(field, answer.selected))
    wider = _WIDER_ON_TABLES if pulling.is_finite else 1.0
    first_doubts = _doubts(today, selected, epsilon)
    n_futures = int(np.clip(_WORK // (len(field) * len(batches)), *_N_FUTURES))
    futures = Futures(*np.empty((2, n_futures, len(batches))))
    for truth, regrets, changed in zip(today.means, *futures, strict=False):
        start = rng.integers(_N_DRAWS - _N_USED)
        rows, doubts = slice(start, start + _N_USED), first_doubts
        surprise = (np.minimum(truth, ceiling) - law.mean) / law.sd
        counts = np.zeros(len(field), np.intp)
        precision, evidence = np.zeros((2, len(field)))
        for step, size in enumerate(batches):
            room = pulling.room - counts
            counts += round_within(doubts, room, min(size, room.sum()), rng)
            error = np.maximum(pulling.variance(counts) / law.sd**2, 1 / EXACT)
            added = np.maximum((counts > 0) / error - precision, 0)
            precision += added
            evidence += added * surprise + added**0.5 * rng.standard_normal(len(field))
            estimates, means = law.given(precision, evidence, rows)
            then = replace(today, means=np.minimum(means, ceiling, out=means))
            chosen = select(then.question, estimates, then.p_good(epsilon))
            regrets[step:] = max(wider * _regret(then, chosen, delta), least)
            changed[step:] = not np.array_equal(np.sort(chosen), selected)
            if regrets[step] <= epsilon or step + 1 == len(batches):
                break
            doubts = _doubts(then, chosen, epsilon)
    return futures


def _field(answer: Answer) -> IntArray:
    """Return the increasing arms whose pulls could matter most."""
    chances = close_calls(*answer[:3])
    if answer.question.threshold is None:
        chances[answer.selected] = np.inf
    size = np.count_nonzero(chances >= _LEAST_CHANCE)
    least = answer.question.n_best + 1
    size = min(max(min(size, _MAX_FIELD), least), answer.posterior.allowed.sum())
    order = np.lexsort((-chances, ~answer.posterior.allowed))
    return np.sort(order[:size])


def _regret_outside(answer: Answer, field: IntArray, delta: float) -> float:
    """Return the regret that arms outside the field may cause. They are not pulled."""

    def is_refused(margin: float) -> bool:
        chances = misplaced(*answer[:3], margin, max_pivots=1)
        return bool(np.delete(chances, field).sum() > delta)

    if not is_refused(low := answer.epsilon):
        return 0.0
    while is_refused(high := 2 * low):
        low = high
    for _ in range(5):
        middle = (low + high) / 2
        low, high = (middle, high) if is_refused(middle) else (low, middle)
    return high


def _excess(draws: Scenarios, selected: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return how far each arm is on the wrong side of a bar, and that bar.

    The bar is the threshold's line, or else the weakest selected arm.
    """
    question = draws.question
    if question.threshold is None:
        bar, setters = draws.means[:, selected].min(axis=1), selected.tolist()
    else:
        bar, setters = draws.line, [question.baseline] * (question.baseline is not None)
    excess = draws.means - bar[:, None]
    excess[:, selected] *= -1
    excess[:, setters] = -1 / _TINY
    return excess, bar


def _doubts(draws: Scenarios, selected: IntArray, epsilon: float) -> FloatArray:
    """Weigh each arm by its chance to be misplaced, and share that with its bar."""
    excess, bar = _excess(draws, selected)
    mean, sd = excess.mean(axis=0), excess.std(axis=0) + _TINY
    doubts = np.zeros(len(mean))
    for margin, share in (epsilon, 1 - _SEARCH_SHARE), (0.0, _SEARCH_SHARE):
        # Counting sees heavy tails, and the normal law sees what is rarely drawn.
        wrong = np.maximum(np.mean(excess > margin, axis=0), ndtr((mean - margin) / sd))
        doubts += share * wrong / (wrong.sum() + _TINY)
    to_bar = doubts * bar.var() / (draws.means.var(axis=0) + bar.var() + _TINY)
    doubts -= to_bar
    if draws.question.threshold is None:
        weakest = draws.means[:, selected].argmin(axis=1)
        doubts[selected] = (
            to_bar.sum() * np.bincount(weakest, None, len(selected)) / len(bar)
        )
    elif draws.question.baseline is not None:
        doubts[draws.question.baseline] = to_bar.sum()
    return np.maximum(doubts, _TINY)


def _regret(draws: Scenarios, selected: IntArray, delta: float) -> float:
    """Return the regret that is exceeded with chance δ."""
    regrets = np.sort(draws.regrets(selected))
    tail = max(delta, _MIN_TAIL / len(regrets))
    regret = float(regrets[int((1 - tail) * len(regrets))])
    if tail > delta:  # The draws do not reach so far, so the tail is taken as normal.
        excess, _ = _excess(draws, selected)
        mean, sd = excess.mean(axis=0), excess.std(axis=0)
        far, near = (max(np.max(mean - ndtri(p) * sd), 0) for p in (delta, tail))
        regret += far - near
    return regret
