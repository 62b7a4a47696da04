"""A campaign's standing as text for a terminal, and as JSON for a program."""

import json
import math
from dataclasses import asdict
from typing import Any

from skpure._guarantee import describe_guarantee
from skpure._messages import Message
from skpure._text import aligned, cell_text, count, decimals_for, one_line, paragraph
from skpure._views.caveats import describe_caveats
from skpure._views.command_line import CommandLine
from skpure._views.gate import WORDS, describe_gate, gate_of
from skpure._views.leaders import Leader
from skpure._views.outlook import describe_next_batch
from skpure._views.standing import Stage, Standing
from skpure._workflow.methods import METHOD_OF
from skpure.plot._rows import short_label

_MOST_COLUMNS = 6


def status_text(standing: Standing, top: int) -> str:
    """The answer, a few paragraphs on it, and a table of the `top` leaders."""
    reader = CommandLine()
    paragraphs = [
        reader.word(describe_guarantee(standing.guarantee)),
        _describe_lift(standing),
        describe_caveats(standing),
        _describe_progress(standing),
        describe_next_batch(standing.next_batch, standing.guarantee),
        standing.stage is not Stage.MEASURING and reader.word(next_step(standing)),
    ]
    lines = _list_answer(standing, top)
    lines += [paragraph(one_line(text)) for text in paragraphs if text]
    if standing.has_estimates:
        lines += ["", _tabulate(standing, standing.ranking.top(top))]
    return "\n".join(lines)


def status_json(standing: Standing, top: int) -> str:
    """The same, as plain values."""
    guarantee, effort = standing.guarantee, standing.effort
    leaders, baseline = standing.ranking.top(top), standing.ranking.baseline()
    facts = {
        "best_arm": standing.best_arm,
        "best_name": leaders[0].name,
        "selected": standing.selected.tolist(),
        "n_best": standing.parameters.get("n_best", 1),
        "threshold": standing.parameters.get("threshold"),
        "baseline": baseline and _as_record(baseline),
        "verdict": (gate := gate_of(standing)) and WORDS[gate.verdict],
        "reward_name": standing.reward_name,
        "n_pulls": effort.n_pulls,
        "n_observed": effort.n_observed,
        "n_pending": effort.n_pending,
        "done": standing.stage is not Stage.MEASURING,
        "guarantee": asdict(guarantee) | {"text": str(guarantee)},
        "method": standing.method,
        "epsilon": standing.parameters["epsilon"],
        "minimize": standing.sign < 0,
        "budget": effort.budget,
        "n_arms": effort.n_arms,
        "n_cases": effort.n_cases,
        "n_in_play": effort.n_in_play,
        "n_excluded": effort.n_excluded,
        "leaders": list(map(_as_record, leaders)) if standing.has_estimates else [],
    }
    return json.dumps(_finite(facts), indent=2, allow_nan=False)


def next_step(standing: Standing) -> Message:
    """Whether there is more to measure. If not, why, and how to go on."""
    stage, guarantee = standing.stage, standing.guarantee
    if stage is Stage.MEASURING:
        return Message("The campaign goes on: `ask()` for more <pulls>.")
    if stage is not Stage.FINISHED:
        return Message(
            "The campaign is done, and has spent its budget. To go on, `set()` a "
            "larger `max_pulls`{}.",
            ""
            if stage is Stage.OUT_OF_BUDGET
            else Message(", and a smaller `epsilon`"),
        )
    change = "a smaller `epsilon` or another question"
    if guarantee.epsilon == 0:
        change = "another question"
    elif not guarantee.met:
        change = "what it asks or assumes"
    return Message(
        "The campaign is done. To go on, `set()` {}, or `add()` more <arms>.",
        Message(change),
    )


def _list_answer(standing: Standing, top: int) -> list[str]:
    if gate := gate_of(standing):
        return [paragraph(one_line(CommandLine().word(describe_gate(gate))))]
    phrases, arms = standing.phrases, standing.selected
    if not standing.has_estimates and standing.guarantee.kind == "none":
        return [f"{phrases.heading}: none yet"]
    names = standing.names(arms[: max(top, standing.parameters.get("n_best", 1))])
    if phrases.finding is None:
        return [f"{phrases.heading}: {one_line(names[0], 300)}"]
    finding = CommandLine(reward=standing.reward_name).word(phrases.finding)
    lines = [one_line(f"{phrases.heading}: {finding}")]
    lines += [f"  {one_line(name, 86)}" for name in names]
    if n_more := len(arms) - len(names):
        lines.append(f"  and {n_more:,} more")
    return lines


def _describe_lift(standing: Standing) -> str:
    if standing.comparison is None:
        return ""
    baseline, rival, baseline_leads = standing.comparison
    name, best = one_line(baseline.name, 100), (rival or baseline).estimates
    if not math.isfinite(best.get("p_better", math.nan)):
        return f"The baseline is {name}."
    if baseline_leads:
        return f"The baseline, {name}, is itself the best arm so far."
    lift, lower, upper = (
        _number(best[key], f"+.{decimals_for(standing.epsilon)}f")
        for key in ("lift", "lift_lower", "lift_upper")
    )
    lead = f"The best arm's lift over the baseline, {name}, is {lift}"
    if lower == upper:  # both are known exactly
        return f"{lead}."
    if rival and not len(rival.rewards):
        return f"{lead} ({lower} to {upper}), as a prediction: it was never measured."
    chance = _number(best["p_better"], ".0%")
    return f"{lead} ({lower} to {upper}). The chance that it is better is {chance}."


def _describe_progress(standing: Standing) -> str:
    """Pulls, arms and what is looked for, in a few sentences."""
    effort, is_done = standing.effort, standing.stage is not Stage.MEASURING
    pulls = f"{count(effort.n_pulls, 'pull')} so far"
    if effort.budget is not None:
        pulls += f", of a budget of {effort.budget:,}"
    if effort.n_observed:
        pulls += f"; {effort.n_observed:,} more observed"
    arms = f"{effort.n_in_play:,} of {count(effort.n_arms, 'arm')} in play"
    if effort.n_excluded:
        arms += f", {effort.n_excluded:,} excluded"
    goal = CommandLine(reward=standing.reward_name).word(standing.phrases.goal)
    if n_cases := effort.n_cases:
        pulls += f"; every arm on every case would take {effort.n_arms * n_cases:,}"
        goal += f" over {count(n_cases, 'case')}"
    verb = "looked" if is_done else "is looking"
    method = METHOD_OF.get(standing.method, standing.method)
    aim = f"The {method} method {verb} for {goal}, to within {standing.epsilon:g}."
    if effort.n_pulls and not (standing.has_estimates or is_done):
        aim += " It has no estimates until its first round has been measured."
    return f"{pulls}; {effort.n_pending:,} pending. {arms}. {aim}"


def _tabulate(standing: Standing, leaders: list[Leader]) -> str:
    records = list(map(_as_record, leaders))
    names = list(leaders[0].levels)[:_MOST_COLUMNS]
    number = f".{decimals_for(standing.epsilon)}f"
    formats = {
        "mean": ("mean", number),
        "lower": ("lower", number),
        "upper": ("upper", number),
        "p_good": ("good enough", ".0%"),
        "lift": ("lift", f"+{number}"),
        "p_better": ("beats baseline", ".0%"),
        "n_pulls": ("pulls", ","),
    }
    if standing.effort.n_observed:
        formats["n_observed"] = ("observed", ",")
    if standing.is_partial or standing.guarantee.kind == "none":
        del formats["p_good"]  # it would speak of arms that the claim does not cover
    formats = {key: value for key, value in formats.items() if key in records[0]}
    rows = [["arm", *names, *(title for title, _ in formats.values())]]
    for leader, record in zip(leaders, records, strict=True):
        if not len(leader.rewards):  # a prediction gets no percentage
            record |= {"p_good": math.nan, "p_better": math.nan}
        cells = [cell_text(record["columns"][name]) for name in names]
        numbers = [_number(record[key], spec) for key, (_, spec) in formats.items()]
        rows.append([str(record["arm"]), *cells, *numbers])
    longest = max(24, 120 // max(1, len(names)))
    rows = [[short_label(cell, longest) for cell in row] for row in rows]
    return aligned(rows, right=[0, *range(1 + len(names), len(rows[0]))])


def _as_record(leader: Leader) -> dict[str, Any]:
    own = {"arm": leader.arm, "name": leader.name, "columns": leader.columns}
    return own | leader.estimates | {"n_observed": leader.n_observed}


def _number(value: float, spec: str) -> str:
    text = format(value, spec) if math.isfinite(value) else "-"
    return {"100%": ">99%", "0%": "<1%"}.get(text, text)  # a model is never certain


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
