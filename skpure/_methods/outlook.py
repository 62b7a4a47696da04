"""What further pulls would buy a run whose method keeps a posterior."""

import math
from typing import NamedTuple

import numpy as np

from skpure._inference.decision.futures import play
from skpure._inference.decision.stop import MIN_REWARDS
from skpure._messages import Message
from skpure._methods.certified import bayesian_part
from skpure._run.guarantee import guarantee_of
from skpure._run.run import Run
from skpure._typing import FloatArray, IntArray

# A future adds at most this share to its rewards in a batch, unless that takes more
# batches than these. Fewer batches are quicker, and adapt less than a real run.
_GROWTH, _MAX_BATCHES = 0.35, 8
_FUTURES_STREAM = 11


class Outlook(NamedTuple):
    """An entry for each number of further pulls: the columns of ``forecast``."""

    epsilon: FloatArray
    p_change: FloatArray


def can_look_ahead(run: Run) -> bool:
    """Whether the run has a model, and enough sound rewards for it to be believed."""
    has_model = bayesian_part(run.method) is not None
    return has_model and run.facts.n_rewards >= MIN_REWARDS and not run.violation


def look_ahead(run: Run, n_pulls: IntArray) -> Outlook:
    """Forecast the run after each of `n_pulls` more, whatever its budget."""
    facts, setting, now = run.facts, run.setting, guarantee_of(run)
    is_over = run.state.finished or facts.is_trivial
    if is_over or not n_pulls.any():
        today = now.epsilon, 0.0
        return Outlook(*(np.full(len(n_pulls), value) for value in today))
    if run.violation:
        raise ValueError(Message("There is no claim to forecast. {}", run.violation))
    if not facts.n_rewards:
        raise ValueError("A forecast needs rewards to go on. Tell a batch first.")
    method = bayesian_part(run.method)
    assert method
    answer = method.answer(run.state, facts)
    marks = _marks(facts.n_rewards, n_pulls)
    regrets, changed = play(
        answer,
        method.decisive(facts),
        np.diff(marks),
        delta=setting.delta,
        ceiling=setting.ends[1],
        rng=setting.rng(facts.n_rewards, _FUTURES_STREAM),
    )
    aim = method.aim(facts)
    regrets = aim.stated(np.maximum(regrets, aim.epsilon))
    claims = np.clip(regrets, setting.epsilon, max(now.epsilon, setting.epsilon))
    # Each is read between the batches where the error of a mean would put it.
    wanted, known = (-((facts.n_rewards + n) ** -0.5) for n in (n_pulls, marks))
    medians = np.minimum.accumulate(np.median(claims, axis=0))
    epsilon = np.interp(wanted, known[1:], medians)
    checked = method.stop.margins_after(answer, method.progress(facts), n_pulls)
    epsilon = np.maximum(epsilon, np.minimum(aim.stated(checked), now.epsilon))
    n_unmeasured = int(np.sum(facts.allowed & (facts.reward_counts() == 0)))
    is_early = n_pulls < max(min(MIN_REWARDS - facts.n_rewards, n_unmeasured), 1)
    return Outlook(
        np.where(is_early, now.epsilon, epsilon),
        np.interp(wanted, known, np.append(0, changed.mean(axis=0))),
    )


def _marks(n_rewards: int, n_pulls: IntArray) -> IntArray:
    """The numbers of further pulls, from 0, after which a future takes stock."""
    wanted = np.unique(n_pulls[n_pulls > 0])
    if len(wanted) > _MAX_BATCHES:
        wanted = np.geomspace(wanted[0], wanted[-1], _MAX_BATCHES).round()
    totals = np.unique(np.append(0, wanted)) + n_rewards
    while len(totals) <= _MAX_BATCHES:
        widest = int(np.argmax(totals[1:] / totals[:-1]))
        low, high = totals[widest : widest + 2]
        if high <= (1 + _GROWTH) * low + 1:
            break
        totals = np.insert(totals, widest + 1, round(math.sqrt(low * high)))
    return totals.astype(np.intp) - n_rewards
