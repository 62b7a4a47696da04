"""What counts as a right answer. Nothing outside asks which question it is."""

from skpure._inference.question.above import Above
from skpure._inference.question.base import (
    Beliefs,
    Comparisons,
    LineQuestion,
    Phrases,
    Question,
    Requirement,
)
from skpure._inference.question.best import Best
from skpure._inference.question.cheapest import Cheapest
from skpure._inference.question.front import Front
from skpure._inference.question.limits import WithinLimits
from skpure._inference.question.seconds import KNOWN, Seconds
from skpure._outcome import Outcome, PerArm, limits_of

__all__ = [
    "Above",
    "Beliefs",
    "Best",
    "Comparisons",
    "LineQuestion",
    "Phrases",
    "Question",
    "Requirement",
    "WithinLimits",
    "question_of",
]


def question_of(
    n_best: int = 1,
    threshold: float | None = None,
    baseline: int | None = None,
    epsilon: float = 0.0,
    outcomes: dict[str, Outcome] | None = None,
    prefer: PerArm | str | None = None,
    trade_off: PerArm | tuple[str, ...] | None = None,
) -> Question:
    """The question that an identifier's parameters ask, once they are checked."""
    known = next((x for x in (prefer, trade_off) if isinstance(x, PerArm)), None)
    seconds = Seconds(outcomes or {}, known)
    if prefer is not None:
        by = prefer if isinstance(prefer, str) else KNOWN
        return Cheapest(seconds, baseline, by=by, epsilon=epsilon)
    if trade_off is not None:
        against = trade_off if isinstance(trade_off, tuple) else (KNOWN,)
        return Front(seconds, baseline, against=against)
    if limits_of(seconds.outcomes):
        return WithinLimits(seconds, baseline)
    return Best(n_best, baseline) if threshold is None else Above(threshold, baseline)
