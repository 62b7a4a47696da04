"""Prices and second outcomes, in the report's words."""

from typing import NamedTuple

import numpy as np

from skpure._outcome import tolerance
from skpure._text import decimals_for, one_line
from skpure._views.decision import Candidate, DecisionFacts, Quantity
from skpure._views.decision_words import describe_saving
from skpure._views.everyday import Everyday
from skpure._views.standing import Standing

_LONGEST_NAME = 60


class Figure(NamedTuple):
    """An arm's price or outcome. `miss` says which limit it fails, if any."""

    name: str
    value: str
    likely: str
    limit: str
    miss: str


def is_missed(standing: Standing) -> bool:
    """Whether nothing seems to meet the limits."""
    return standing.decision.nearest_miss is not None


def quantities_of(decision: DecisionFacts) -> list[Quantity]:
    """Every price and outcome, beginning with those that the answer hangs on."""
    measured = [Quantity(name, True) for name in decision.outcomes]
    measured.sort(key=lambda each: not _limit(decision, each.name))
    every = [decision.prefer, *decision.trade_off, *measured, decision.cost]
    found: dict[tuple[str, bool], Quantity] = {}
    for each in filter(None, every):
        found.setdefault((each.name, each.is_measured), each)
    return list(found.values())


def figures_of(
    candidate: Candidate, decision: DecisionFacts, words: Everyday
) -> list[Figure]:
    """One for each of the `quantities_of` the decision."""
    return [
        _outcome(candidate, each.name, decision, words)
        if each.is_measured
        else Figure(_short(each.name), each.amount(candidate.value(each)), "", "", "")
        for each in quantities_of(decision)
    ]


def answer_figures(standing: Standing, words: Everyday) -> list[Figure]:
    """Those of the one answer, or of the nearest miss."""
    decision = standing.decision
    arm = decision and (decision.answer or decision.nearest_miss)
    return figures_of(arm, decision, words) if arm else []


def saving(standing: Standing, words: Everyday) -> str:
    """What is gained by not simply taking the best reward."""
    decision = standing.decision
    if decision.saving:
        return words.word(describe_saving(decision.saving, standing.tolerance))
    if not (decision.prefer and decision.answer):
        return ""
    others = "that meets the limits " * decision.has_limits
    return f"No other {others}is expected to give a better {words.reward}."


def against_baseline(standing: Standing, words: Everyday) -> str:
    """The price and outcomes of current practice."""
    decision, comparison = standing.decision, standing.comparison
    if not (decision and comparison and len(comparison.baseline.rewards)):
        return ""
    (baseline,) = decision.candidates(np.array([comparison.baseline.arm]))
    parts = [
        f"{each.name} {each.value}" + f" ({each.miss})" * bool(each.miss)
        for each in figures_of(baseline, decision, words)
        if each.value != "?"
    ]
    return f"Current practice has {'; '.join(parts)}." * bool(parts)


def _outcome(
    candidate: Candidate, name: str, decision: DecisionFacts, words: Everyday
) -> Figure:
    estimate = candidate.outcomes[name]
    step = tolerance(decision.outcomes[name], estimate.mean)
    decimals = decimals_for(step if step > 0 else 1)
    misses = [miss.is_upper for miss in candidate.misses if miss.outcome == name]
    return Figure(
        _short(name),
        words.number(estimate.mean, decimals=decimals),
        words.span(estimate.lower, estimate.upper, decimals),
        _limit(decision, name),
        f"{'over' if misses[0] else 'under'} the limit" if misses else "",
    )


def _limit(decision: DecisionFacts, name: str) -> str:
    outcome = decision.outcomes[name]
    ends = {"at least": outcome.at_least, "at most": outcome.at_most}
    return " and ".join(f"{k} {v:,.12g}" for k, v in ends.items() if v is not None)


def _short(name: str) -> str:
    return one_line(name, _LONGEST_NAME)
