"""Notice observed results that are not of the problem which is being measured."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from skpure._messages import Message
from skpure._run.facts import Facts
from skpure._run.ledger import TOLD, UNASKED
from skpure._typing import BoolArray, IntArray

_FALSE_ALARMS = 0.005
# Arms are pulled because their observed results were high, partly by luck. That alone
# makes the squared gaps up to about twice what noise explains.
_LEAST_RATIO = 5.0


def new_disagreement(facts: Facts, ids: IntArray) -> Message | None:
    """How observed and pulled rewards differ, if these new ones have shown it."""
    ledger = facts.ledger
    is_told = ledger.status == TOLD
    if not (is_told & (ledger.round == UNASKED)).any():
        return None
    is_new = np.isin(np.arange(len(ledger)), ids)
    if (ledger.round[ids] == UNASKED).any():
        return _disagreement(facts, facts.is_pull | (is_told & is_new))
    message = _disagreement(facts, is_told)
    return None if message and _disagreement(facts, is_told & ~is_new) else message


def _disagreement(facts: Facts, entries: BoolArray) -> Message | None:
    """Compare the two kinds of reward on each arm, or cell, that has both."""
    ledger = facts.ledger
    cells, is_pull = ledger.pulls(entries).cell_ids, facts.is_pull[entries]
    if not (shared := np.intersect1d(cells[is_pull], cells[~is_pull])).size:
        return None
    rewards = pd.Series(ledger.reward[entries]).groupby([cells, is_pull])
    means, counts = (t.unstack().loc[shared] for t in (rewards.mean(), rewards.size()))
    (observed, pulled), n = means.to_numpy().T, len(shared)
    gaps, weights = observed - pulled, 1 / (1 / counts.to_numpy()).sum(axis=1)
    scatter = rewards.var(ddof=0) @ rewards.size()
    n_repeats = len(cells) - rewards.ngroups
    differ = _exceeds_noise(weights @ gaps**2 / n, n, scatter, n_repeats)
    # Against an offset that the gaps share, their own scatter counts as noise too.
    offset = np.average(gaps, weights=weights)
    around = weights @ (gaps - offset) ** 2
    square = weights.mean() * offset**2
    differ |= _exceeds_noise(square, 1, scatter + around, n_repeats + n - 1)
    if not differ or (gap := np.abs(gaps).mean()) <= facts.setting.epsilon:
        return None
    return Message(
        "The observed results disagree with the campaign's own. Where there are both "
        "({n:arm}), they average {observed:.4g} against {pulled:.4g}, and are "
        "typically {gap:.3g} apart. Both count in the estimates. {remedy}",
        n=len(np.unique(ledger.arm[entries][np.isin(cells, shared)])),
        observed=observed.mean(),
        pulled=pulled.mean(),
        gap=gap,
        remedy=Message(
            "If they are of another problem, `void()` them, and `observe()` them with "
            "`related=True`.",
            command_line="If they are of another problem, give the same file to "
            '"skpure observe --related", which takes them out.',
            everyday="If they are of another problem, void them, and import them again "
            "as related results.",
        ),
    )


def _exceeds_noise(square: float, n: int, scatter: float, n_repeats: int) -> bool:
    """Whether a mean of `n` squares is well beyond the noise that repeats show."""
    if not n_repeats or square <= _LEAST_RATIO * scatter / n_repeats:
        return False
    ratio = square * n_repeats / scatter if scatter else np.inf
    return bool(fdtrc(n, n_repeats, ratio) < _FALSE_ALARMS)
