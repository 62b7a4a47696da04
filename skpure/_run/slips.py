"""Notice rewards that look like slips: outside the range, or far from all others."""

from typing import Any

import numpy as np
import pandas as pd

from skpure._messages import Message, Option, join
from skpure._run.disagreement import new_disagreement
from skpure._run.facts import Facts
from skpure._run.ledger import TOLD
from skpure._typing import FloatArray, IntArray
from skpure._warn import warn
from skpure.exceptions import OutlierWarning

# Instruments overshoot a range by up to this share of its width. A reward further out
# says that the range is wrong.
_OVERSHOOT = 0.1
# Fewer rewards than this make no plate, and say nothing about its units.
_SMALLEST_PLATE = 4
# Outliers lie beyond a gap of this many times the span of all other rewards, and are at
# most this share of all. A smaller gap catches more slips, and queries more true hits.
_OUTLYING_GAP, _OUTLYING_SHARE = 3, 0.2
# Rewards of fewer distinct values, such as 0 and 1, show no scale to be out of.
_FEW_VALUES = 5
_MAX_NAMED = 5
_REMEDY = Message("Correct what was mistyped, or state a wider `reward_range`.")


def find_overshoot(facts: Facts) -> Message | None:
    """Name the first reward that left the range, however slightly."""
    if not (ids := _outside(facts, 1e-12)).size:  # that much is rounding error
        return None
    return Message("{}, so nothing is certified. {}", _describe(facts, ids[0]), _REMEDY)


def find_out_of_range(facts: Facts) -> Message | None:
    """Name the first reward that is too far outside the range for any claim."""
    if not (ids := _outside(facts, _OVERSHOOT)).size:
        return None
    if not (rounds := slipped_rounds(facts)).size:
        return Message("{}. {}", _describe(facts, ids[0]), _REMEDY)
    first = ids[facts.ledger.round[ids] == rounds[0]][0]
    return Message(
        "{}, as are most of its batch. That looks like a slip of units, such as "
        "percentages for fractions. {}",
        _describe(facts, first),
        _REMEDY,
    )


def slipped_rounds(facts: Facts) -> IntArray:
    """The rounds, 0 for observations, that lie mostly far outside the range."""
    ledger = facts.ledger
    outside = np.bincount(ledger.round[_outside(facts, _OVERSHOOT)])
    told = np.bincount(ledger.round[ledger.status == TOLD])[: len(outside)]
    return np.flatnonzero((2 * outside > told) & (told >= _SMALLEST_PLATE))


def point_out_outliers(facts: Facts, ids: IntArray, given: Any) -> None:
    """Warn of new rewards far from all others, by their rows in what was `given`.

    Observed rewards may also be far from pulled ones as a whole.
    """
    if message := new_disagreement(facts, ids):
        warn(message, OutlierWarning)
    ledger, epsilon = facts.ledger, facts.setting.epsilon
    rewards, new = np.sort(ledger.reward[ledger.status == TOLD]), ledger.reward[ids]
    low, high = (
        -_highest_usual(-rewards[::-1], epsilon),
        _highest_usual(rewards, epsilon),
    )
    # Those far outside the range have been named already.
    is_news = (ledger.status[ids] == TOLD) & ~np.isin(ids, _outside(facts, _OVERSHOOT))
    is_far = (ledger.status == TOLD) & ((ledger.reward < low) | (ledger.reward > high))
    # An arm that reads far out twice is no slip.
    is_news &= is_far[ids] & (facts.count_by_arm(is_far)[ledger.arm[ids]] == 1)
    if not (rows := np.flatnonzero(is_news)).size:
        return
    usual = rewards[(rewards >= low) & (rewards <= high)]
    labels = given.index if isinstance(given, pd.Series) else range(len(ids))
    named: list[str] = [
        Message(
            "{:g} in row {} (arm {})",
            new[row],
            labels[row],
            ledger.arm[ids[row]],
            everyday="{:g}",
        )
        for row in rows[:_MAX_NAMED]
    ]
    if len(rows) > _MAX_NAMED:
        named.append(f"and {len(rows) - _MAX_NAMED:,} more")
    warn(
        Message(
            "Far from the other <rewards>, which run from {:g} to {:g}: {}. All is "
            "kept as given; correct any slip.",
            *(usual[0], usual[-1], join("; ", named)),
        ),
        OutlierWarning,
    )


def _highest_usual(rewards: FloatArray, epsilon: float) -> float:
    """The last of some increasing rewards that comes before an outlying gap."""
    gaps, spans = np.diff(rewards), rewards[:-1] - rewards[:1]
    n_values = np.cumsum(np.r_[True, gaps > 0])[:-1]
    n_beyond = np.arange(len(gaps), 0, -1)
    is_outlying = (
        (gaps > np.maximum(_OUTLYING_GAP * spans, epsilon))
        & (n_values >= _FEW_VALUES)
        & (n_beyond <= max(1, _OUTLYING_SHARE * len(rewards)))
    )
    return float(rewards[is_outlying.argmax()]) if is_outlying.any() else np.inf


def _outside(facts: Facts, share: float) -> IntArray:
    """Allowed arms' rewards that leave the range by over this share of its width."""
    if facts.setting.reward_range is None:
        return np.empty(0, np.intp)
    ledger, (low, high) = facts.ledger, facts.setting.reward_range
    ids = np.flatnonzero((ledger.status == TOLD) & facts.allowed[ledger.arm])
    rewards = ledger.reward[ids]
    # With an infinite end, the rewards inside show how wide the range is in effect.
    inside = np.r_[rewards.clip(low, high), high if np.isinf(low) else low]
    margin = share * (facts.setting.width or np.ptp(inside))
    return ids[(rewards < low - margin) | (rewards > high + margin)]


def _describe(facts: Facts, pull: int) -> Message:
    return Message(
        "<Arm> {} gave <a reward> of {:.10g}, which is outside {}",
        facts.ledger.arm[pull],
        facts.ledger.reward[pull],
        Option("reward_range", facts.setting.reward_range),
    )
