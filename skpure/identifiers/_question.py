"""Check the parameters that say which arms to find."""

import math
from numbers import Integral, Real
from typing import Any

from skpure._inference.question import Above, Best, Question, question_of
from skpure._messages import Message, Option
from skpure._outcome import limits_of
from skpure._validation import check_count
from skpure._warn import warn
from skpure.identifiers._decision import Decision

# The model compares only so many arms of a large pool jointly.
MAX_N_BEST = 1000


def resolve_question(
    identifier: Any,
    n_arms: int,
    sign: int,
    bounds: tuple[float, float] | None,
    epsilon: float,
    decision: Decision,
) -> Question:
    """The identifier's question, signed so that larger is better."""
    if not hasattr(identifier, "n_best"):
        return Best()
    n_best = check_count(identifier.n_best, "n_best")
    baseline = _check_baseline(identifier.baseline, n_arms)
    outcomes, _, _, prefer, trade_off = decision
    if prefer or trade_off or limits_of(outcomes):
        if n_best > 1 or identifier.threshold is not None:
            raise ValueError(
                Message(
                    "`n_best` and `threshold` cannot be combined with `prefer`, "
                    "`trade_off` or a limit, which say by themselves what is wanted."
                )
            )
        return question_of(1, None, baseline, epsilon, outcomes, prefer, trade_off)
    if identifier.threshold is None:
        if n_best > 1 and n_best >= n_arms:
            raise ValueError(
                Message(
                    "`n_best` must be less than the number of <arms>, {:,}; got {:,}. "
                    "That leaves nothing to choose.",
                    *(n_arms, n_best),
                )
            )
        if n_best > MAX_N_BEST:
            raise ValueError(
                Message(
                    "`n_best` may be at most {:,}; got {:,}. For a longer list, give a "
                    "threshold.",
                    *(MAX_N_BEST, n_best),
                )
            )
        return Best(n_best, baseline)
    if n_best > 1:
        raise ValueError(
            Message(
                "`n_best` and `threshold` ask different questions: the best few "
                "<arms>, or all that are above a line. Give one of them."
            )
        )
    threshold = _check_threshold(identifier.threshold, baseline, bounds)
    if baseline is None and any(abs(end - threshold) < epsilon for end in bounds or ()):
        warn(
            Message(
                "{} is within {} of an end of `reward_range`, so putting all <arms> on "
                "one side of it is right without a single <pull>. Lower `epsilon`.",
                *(Option("threshold", threshold), Option("epsilon", epsilon)),
            )
        )
    return Above(sign * threshold if baseline is None else threshold, baseline)


def _check_baseline(baseline: Any, n_arms: int) -> int | None:
    if baseline is None:
        return None
    rule = f"baseline must be the row index of an arm, from 0 to {n_arms - 1}"
    if isinstance(baseline, bool) or not isinstance(baseline, Integral):
        raise TypeError(f"{rule}; got {baseline!r}.")
    if not 0 <= int(baseline) < n_arms:
        raise ValueError(f"{rule}; got {baseline}.")
    return int(baseline)


def _check_threshold(
    threshold: Any, baseline: int | None, bounds: tuple[float, float] | None
) -> float:
    if isinstance(threshold, bool) or not isinstance(threshold, Real):
        raise TypeError(f"threshold must be a number or None; got {threshold!r}.")
    if not math.isfinite(value := float(threshold)):
        raise ValueError(f"threshold must be finite; got {value}.")
    low, high = bounds or (-math.inf, math.inf)
    outside = Message(
        "{} is outside {}", Option("threshold", value), Option("reward_range", bounds)
    )
    if baseline is None and not low <= value <= high:
        raise ValueError(Message("{}. Give it in the units of the <rewards>.", outside))
    if baseline is not None and abs(value) > high - low:
        raise ValueError(
            Message(
                "{}: with a baseline it is a difference of two <means>, which is at "
                "most {:g}.",
                *(outside, high - low),
            )
        )
    return value
