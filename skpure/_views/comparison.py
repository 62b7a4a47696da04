"""A comparison of finished logs, as text for a terminal and as JSON for a program."""

import math
from decimal import ROUND_CEILING, Decimal
from typing import Any

from skpure._messages import Message, join
from skpure._text import aligned, decimals_for, one_line, paragraph
from skpure._views.command_line import CommandLine
from skpure._views.gate import WORDS, Gate, describe_gate
from skpure._views.status_json import as_json
from skpure._workflow.comparing import Bounded, Comparison, Entrant
from skpure._workflow.gate import GateAnswer


def comparison_text(comparison: Comparison, top: int) -> str:
    """The answer, a table of the `top` arms, and what was read."""
    reader = CommandLine()
    answer, *others, notes = (
        paragraph(one_line(reader.word(message)))
        for message in [*describe_answer(comparison), describe_reading(comparison)]
    )
    return "\n".join([answer, *others, "", _tabulate(comparison, top), "", notes])


def comparison_json(comparison: Comparison) -> str:
    """The same, with every arm. An unknown number is null."""

    def record(entrant: Entrant) -> dict[str, Any]:
        keys = ["mean", "lower", "upper", "difference"]
        keys += ["difference_lower", "difference_upper"]
        numbers = [*entrant.mean, *entrant.difference]
        return {
            "name": entrant.name,
            **dict(zip(keys, numbers, strict=True)),
            "n_cases": entrant.n_cases,
            "verdict": _word(entrant.verdict),
        }

    facts = {
        "best": comparison.entrants[0].name,
        "reference": comparison.reference.name,
        "epsilon_new_cases": comparison.margin,
        "n_cases": comparison.n_cases,
        "n_cases_needed": comparison.n_cases_needed,
        "verdict": _word(comparison.verdict),
        "arms": list(map(record, comparison.entrants)),
    }
    return as_json(facts)


def describe_answer(comparison: Comparison) -> list[Message]:
    """The answer in one sentence, and then how sure it is."""
    sure = f"{100 * (1 - comparison.delta):.12g}%"
    if comparison.no_worse_than is not None:
        return _describe_gate(comparison, comparison.no_worse_than, sure)
    best, second, *_ = comparison.entrants
    margin, places = comparison.margin, _decimals(comparison)
    is_tie = math.isclose(best.mean.value, second.mean.value)
    heading = Message(
        "Best: {}{}, with a mean {} of {}.",
        best.name,
        f" (tied with {second.name})" * is_tie,
        comparison.logs.reward_name,
        _number(best.mean.value, places),
    )
    if math.isinf(margin):
        template = (
            "These <cases> are too few, or too alike, to say if that holds on others."
        )
        return [heading, Message(template)]
    wider = Decimal(margin).quantize(Decimal(10) ** -places, ROUND_CEILING)
    claim = Message(
        "On new <cases> like these it is {}, with about {} confidence.",
        f"within {wider} of the best" if margin else "the best too",
        sure,
    )
    if (epsilon := comparison.epsilon) is None:
        doubt = Message("Its lead could be luck." if margin and not is_tie else "")
    elif margin <= epsilon:
        doubt = Message("That is within the {:g} that you asked for.", epsilon)
    else:
        doubt = Message("That is not yet within the {:g} that you asked for", epsilon)
        needed = comparison.n_cases_needed
        rounded = int(float(f"{needed or 0:.2g}"))
        template = "{}: it would take about {:case} in all." if needed else "{}."
        doubt = Message(template, doubt, max(rounded, comparison.n_cases + 1))
    return [heading, join(" ", [claim, doubt])]


def _describe_gate(comparison: Comparison, margin: float, sure: str) -> list[Message]:
    arms = {
        verdict: [e.name for e in comparison.entrants if e.verdict is verdict]
        for verdict in GateAnswer
    }
    gate = Gate(margin, comparison.reference.name, arms)
    opening = Message(
        "That is for new <cases> like these, with about {} confidence,", sure
    )
    if gate.verdict is GateAnswer.TOO_CLOSE:
        opening = Message("More <cases> would tell. The ranges are for new <cases>,")
    template = "{} if any <reward> may lie from {:g} to {:g} (`reward_range`)."
    return [describe_gate(gate), Message(template, opening, *comparison.reward_range)]


def describe_reading(comparison: Comparison) -> Message:
    """What was read and how, so that a misreading shows."""
    logs, n_arms = comparison.logs, len(comparison.entrants)
    n_missing = sum(comparison.n_cases - e.n_cases for e in comparison.entrants)
    if logs.is_paired:
        by = " and ".join(logs.case_columns) or "row"
        template = "Read {:arm} on {:case}, paired by {}."
        sentences = [Message(template, n_arms, comparison.n_cases, by)]
    else:
        template = (
            "Read {:arm} in {:row}, each taken for a separate <case>. If <arms> share "
            "<cases>, or repeat them, name their column as `case`."
        )
        sentences = [Message(template, n_arms, comparison.n_cases)]
    if comparison.minimize:
        sentences.append(Message("Less is better."))
    if comparison.n_repeats:
        template = "Repeats on one <case> are averaged ({:,} in all)."
        sentences.append(Message(template, comparison.n_repeats))
    if comparison.n_failures:
        template = (
            "To pass, <an arm> must do so even if its missing results ({:,} in all) "
            "are the worst. If they are missing at random, give `ignore_missing`."
        )
        sentences.append(Message(template, comparison.n_failures))
    elif logs.is_paired and n_missing:
        template = (
            "Missing results ({:,} of {:,}) count neither for nor against <an arm>, so "
            "give a failure its score."
        )
        sentences.append(Message(template, n_missing, n_arms * comparison.n_cases))
    elif logs.n_blank:
        sentences.append(Message("Left out {:blank result}.", logs.n_blank))
    if logs.unused:
        sentences.append(Message("Columns not used: {}.", ", ".join(logs.unused[:30])))
    return join(" ", sentences)


def _tabulate(comparison: Comparison, top: int) -> str:
    logs, reference = comparison.logs, comparison.reference
    is_gate, places = comparison.verdict is not None, _decimals(comparison)
    within = f"{100 * (1 - comparison.delta):.12g}% range"
    titles = [logs.arm_title, logs.reward_name, within]
    titles += [f"vs. {one_line(reference.name, 16)}", "range" if is_gate else within]
    rows = [
        [*(one_line(title, 24) for title in titles), "cases", "no worse?" * is_gate]
    ]
    shown = [
        entrant
        for rank, entrant in enumerate(comparison.entrants)
        if rank < top or entrant is reference or entrant.verdict  # that is, not yes
    ]
    for entrant in shown:
        versus = (
            ["", ""]
            if entrant is reference
            else _cells(entrant.difference, places, "+")
        )
        rows.append(
            [
                one_line(entrant.name, 60),
                *_cells(entrant.mean, places),
                *versus,
                f"{entrant.n_cases:,}",
                _word(entrant.verdict) or "baseline" * is_gate,
            ]
        )
    table = aligned(rows, right=range(1, 6))
    n_more = len(comparison.entrants) - len(shown)
    return table + f"\n  and {n_more:,} more (--top)" * bool(n_more)


def _decimals(comparison: Comparison) -> int:
    """Enough to see the narrowest range, and the margin that was asked."""
    ranges = (each for e in comparison.entrants for each in (e.mean, e.difference))
    widths = [(each.upper - each.lower) / 2 for each in ranges]
    widths += [9 * (comparison.epsilon or 0), 9 * (comparison.no_worse_than or 0)]
    size = max(abs(entrant.mean.value) for entrant in comparison.entrants) or 1
    narrowest = min([size / 10, *(w for w in widths if w > 1e-9 * size)])
    return decimals_for(narrowest)


def _cells(estimate: Bounded, places: int, sign: str = "") -> list[str]:
    value, lower, upper = (_number(each, places, sign) for each in estimate)
    is_known = math.isfinite(estimate.upper - estimate.lower)
    return [value, f"{lower} to {upper}" if is_known else "unknown"]


def _number(value: float, places: int, sign: str = "") -> str:
    return f"{round(value, places) + 0.0:{sign},.{places}f}"


def _word(verdict: GateAnswer | None) -> str | None:
    return None if verdict is None else WORDS[verdict]
