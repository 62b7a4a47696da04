"""The words for what a guarantee assumes about the features."""

import numpy as np

from skpure._messages import Message
from skpure._methods.estimates import ModelState
from skpure._run.facts import Facts
from skpure._typing import BoolArray, IntArray

LINEAR = Message(
    "mean rewards are a constant plus a linear function of the features",
    everyday="the effects of the factors simply add up",
)
TRUSTED_FEATURES = Message(
    "no <arm> that was never measured is an exception to its <features> "
    "(`trust_features=True`)",
    everyday="no <arm> that was never measured is unlike those that resemble it",
)
_MAX_NAMED_ROWS = 10


def bounded_linear_clause(C: float, misspecification: float) -> Message:
    """What a number for C states."""
    return Message(
        "{}, with coefficients of norm at most {:g}{}",
        LINEAR,
        C,
        f", give or take {misspecification:g}" if misspecification else "",
        everyday="{}, to a size of at most {:g}{}",
    )


def twins(arm: int, point_of: IntArray, allowed: BoolArray) -> IntArray:
    """The allowed arms whose row is that of `arm`, which is among them."""
    return np.flatnonzero((point_of == point_of[arm]) & allowed)


def equal_rows_clauses(equal: IntArray) -> tuple[Message, ...]:
    """The assumption about the recommended arm's `twins`, if it has any."""
    if len(equal) == 1:
        return ()
    names = ", ".join(map(str, equal[:_MAX_NAMED_ROWS]))
    if len(equal) > _MAX_NAMED_ROWS:
        names += f" and {len(equal) - _MAX_NAMED_ROWS} more"
    clause = Message(
        "<arms> {}, whose rows are equal, have equal means",
        names,
        everyday="<arms> {}, which are described alike, have equal averages",
    )
    return (clause,)


def unpulled_scope(facts: Facts) -> tuple[Message, ...]:
    """The sentence on arms that are judged by their features alone, if any are."""
    measured = facts.reward_counts() > 0
    if not (number := np.count_nonzero(facts.allowed & ~measured)):
        return ()
    was, is_, its = ("was", "is", "its") if number == 1 else ("were", "are", "their")
    sentence = Message(
        "{:arm} {} never measured, and {} judged from {} features.",
        *(number, was, is_, its),
        everyday="{:arm} {} never measured, and {} judged from similar ones.",
    )
    return (sentence,)


def unmeasured_scope(state: ModelState, facts: Facts) -> tuple[Message, ...]:
    """What a model's claim makes of the arms that have no reward, if there are any."""
    number = np.count_nonzero(facts.reward_counts()[facts.allowed] == 0)
    if state.features_trusted or not number:
        return unpulled_scope(facts)
    rest = "and cannot yet be ruled out"
    if state.model_regret is not None and state.measured_regret is None:
        rest = "and the chance of error allows for that"
    verb = "was" if number == 1 else "were"
    count = Message("{:arm} {} never measured, {}.", number, verb, rest)
    if state.predicted_regret is None:
        return (count,)
    prediction = Message(
        "With them, the <features> predict a margin of {:.3g}, but that is only a "
        "prediction.",
        max(state.predicted_regret, facts.setting.epsilon),
        everyday="With them, similar <arms> suggest a margin of {:,.3g}, but that is "
        "only a prediction.",
    )
    return count, prediction
