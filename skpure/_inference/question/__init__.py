"""What counts as a right answer. Nothing outside asks which question it is."""

from skpure._inference.question.above import Above
from skpure._inference.question.base import (
    Beliefs,
    Comparisons,
    Phrases,
    Question,
    Requirement,
)
from skpure._inference.question.best import Best

__all__ = [
    "Above",
    "Beliefs",
    "Best",
    "Comparisons",
    "Phrases",
    "Question",
    "Requirement",
    "question_of",
]


def question_of(
    n_best: int = 1, threshold: float | None = None, baseline: int | None = None
) -> Question:
    """The question that an identifier's parameters ask, once they are signed."""
    return Best(n_best, baseline) if threshold is None else Above(threshold, baseline)
