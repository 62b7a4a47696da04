"""What a question and its answer are called."""

from typing import NamedTuple

from skpure._inference.question import Question
from skpure._messages import Message


class Phrases(NamedTuple):
    """A question's words, for an answer of some size."""

    goal: Message  # follows "is looking for"
    question: Message  # has the values `n_arms` and `over`, for "over 5 cases"
    heading: str  # stands before the answer
    finding: Message | None  # what the selected arms are, unless the heading says it
    statement: Message  # what it is to be right; has the value `margin`
    shortfall: Message | None = None  # its everyday words while the margin is too wide


def phrases_of(question: Question, sign: int, n_selected: int) -> Phrases:
    """The words for a question."""
    if (threshold := getattr(question, "threshold", None)) is None:
        return _best(question.n_best, sign, n_selected)
    return _above(threshold, question.baseline, sign, n_selected)


def _best(n_best: int, sign: int, n_selected: int) -> Phrases:
    top = Message("the {} <reward>", "highest" if sign > 0 else "lowest")
    if n_best == 1:
        return Phrases(
            top,
            Message("Which of {n_arms:arm} gives {}{over}?", top, n_arms=0, over=""),
            "Best arm",
            None,
            Message(
                "the recommended <arm> is within {margin} of the best",
                margin="{}",
                everyday="Its <reward> is within {margin} of the best.",
            ),
            Message("Another <arm> could still be up to {margin} better.", margin="{}"),
        )
    return Phrases(
        Message("the {:arm} with {}", n_best, top),
        Message(
            "Which {:,} of {n_arms:arm} give {}{over}?", n_best, top, n_arms=0, over=""
        ),
        "Selected",
        Message("the best {:arm}", n_selected, everyday="The best {:arm}."),
        Message(
            "each of the {n:,} selected <arms> is among the best {n:,}, or within "
            "{margin} of one that is",
            n=n_selected,
            margin="{}",
            everyday="Each is among the best {n:,}, or its <reward> is within {margin} "
            "of one that is.",
        ),
    )


def _above(threshold: float, baseline: int | None, sign: int, n: int) -> Phrases:
    line = _line(threshold, baseline, sign)
    mark = Message("a mean <reward> {}", line, everyday="<a reward> {}")
    if baseline is not None and threshold > 0 and sign > 0:
        typed = "a mean <reward> {gap:.12g} or more above the baseline's"
        mark = Message(
            "a mean <reward> {}",
            line,
            gap=threshold,
            everyday="<a reward> {}",
            command_line=typed,
        )
    finding = Message(
        "{:arm} with {}",
        n,
        mark,
        verb="appears" if n == 1 else "appear",
        everyday="{:arm} {verb} to have {}.",
    )
    claim = (
        "None of these misses that line by more than {margin}, and no other passes it "
        "by more than that."
    )
    if not n:
        finding = Message(
            "no <arm> seems to have {}.", mark, everyday="No <arm> appears to have {}."
        )
        claim = "None passes that line by more than {margin}."
    subject = {
        0: "nothing is selected, as no <arm> has",
        1: "the selected <arm> is the only one with",
    }.get(n, "the {n:,} selected <arms> are those with")
    return Phrases(
        Message("every <arm> with {}", mark),
        Message("Which of {n_arms:arm} have {}{over}?", mark, n_arms=0, over=""),
        "Selected",
        finding,
        Message(
            "{} a mean {}, give or take {margin}",
            Message(subject, n=n),
            line,
            margin="{}",
            everyday=claim,
        ),
    )


def _line(threshold: float, baseline: int | None, sign: int) -> Message:
    """Such as "above 80"."""
    side, other = ("above", "below")[::sign]
    if baseline is None:
        line = sign * threshold + 0.0
        return Message("{} {:.12g}", side, line, everyday="{} {:,.12g}")
    if threshold > 0:
        side = f"more than {threshold:.12g} {side}"
    elif threshold < 0:
        side = f"no more than {-threshold:.12g} {other}"
    return Message("{} the baseline's", side, everyday="{} that of current practice")
