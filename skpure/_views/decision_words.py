"""Sentences on a decision, which every reader words in its own way."""

import math

from skpure._messages import Message, join
from skpure._outcome import tolerance
from skpure._text import decimals_for, one_line
from skpure._views.decision import Candidate, DecisionFacts, Quantity, Saving, Spending


def describe_spending(spending: Spending) -> Message:
    """What was spent, and what is left."""
    amount, parts = spending.cost.amount, []
    if spending.pending:
        about = "about " * spending.cost.is_measured
        template = "the pending <pulls> will add {}{}"
        parts.append(Message(template, about, amount(spending.pending)))
    if spending.limit is not None:
        left, limit = amount(spending.left or 0), amount(spending.limit)
        parts.append(Message("{} is left of a budget of {}", left, limit))
    unit = "" if spending.cost.currency else f" in {spending.cost.name}"
    spent = Message("Spent {}{} so far", amount(spending.spent), unit)
    return Message("{}.", join("; ", [spent, *parts]))


def describe_next_cost(spending: Spending, n_pulls: int) -> Message:
    """What a further batch would cost."""
    cost = spending.usual_price * n_pulls
    is_over = spending.left is not None and cost > spending.left
    return Message(
        "Another {:pull} would cost about {}{}.",
        n_pulls,
        spending.cost.amount(float(f"{cost:.2g}")),
        ", which is more than is left" * is_over,
    )


def describe_saving(saving: Saving, epsilon: float) -> Message:
    """The answer beside the arm with the best reward."""
    quantity, share = saving.quantity, saving.share
    return Message(
        "In {name}, it comes to {about}{own}, against {other} for {best}, which "
        "leads in <reward> by an estimated {lead}{share}.",
        name=quantity.name,
        about="about " * quantity.is_measured,
        own=quantity.amount(saving.answer.value(quantity)),
        other=quantity.amount(saving.best.value(quantity)),
        best=one_line(saving.best.name, 100),
        lead=f"{saving.reward_given_up:.{decimals_for(epsilon)}f}",
        share=_describe_share(quantity, share) if share else "",
    )


def _describe_share(quantity: Quantity, share: float) -> str:
    percent = f"{share:.0%}" if 0.01 <= share <= 0.99 else f"{100 * share:.3g}%"
    return f". That {'saves' if quantity.less_is_better else 'gains'} {percent}"


def describe_outcomes(facts: DecisionFacts, arm: Candidate) -> Message:
    """One arm's estimated outcomes, and the limits that they miss."""
    parts = []
    for name, estimate in arm.outcomes.items():
        if math.isnan(estimate.mean):
            parts.append(f"{name} not yet measured")
            continue
        mean, lower, upper = (outcome_text(facts, name, each) for each in estimate)
        text = f"{name} {mean}"
        if "-" not in (lower, upper) and lower != upper:
            text += f" ({lower} to {upper})"
        for miss in (miss for miss in arm.misses if miss.outcome == name):
            side = "above" if miss.is_upper else "below"
            text += f", {side} the limit of {miss.bound:.12g}"
        parts.append(text)
    return Message("Its estimated outcomes: {}.", join("; ", parts))


def describe_lacking(facts: DecisionFacts) -> Message:
    """Which outcomes have yet to come."""
    counts = (Message("{} of {:pull}", name, n) for name, n in facts.lacking.items())
    return Message(
        "Still missing: the {}. If it comes later, fill it in and `tell()` again.",
        join("; the ", counts),
    )


def value_text(facts: DecisionFacts, quantity: Quantity, arm: Candidate) -> str:
    """An arm's price, or its mean of an outcome."""
    if quantity.is_measured:
        return outcome_text(facts, quantity.name, arm.value(quantity))
    return quantity.amount(arm.value(quantity))


def outcome_text(facts: DecisionFacts, name: str, value: float) -> str:
    """With enough decimals to see a tenth of what matters."""
    if not math.isfinite(value):
        return "-"
    return f"{value:.{decimals_for(tolerance(facts.outcomes[name], value) or 1)}f}"
