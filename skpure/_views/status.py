"""A campaign's standing as text for a terminal."""

import math

import numpy as np

from skpure._guarantee import describe_guarantee, describe_margin
from skpure._messages import Message, Option, join
from skpure._text import aligned, cell_text, count, fold, one_line, paragraph
from skpure._views.caveats import describe_caveats
from skpure._views.command_line import CommandLine
from skpure._views.decision import Candidate
from skpure._views.decision_words import (
    describe_lacking,
    describe_next_cost,
    describe_outcomes,
    describe_saving,
    describe_spending,
    outcome_text,
    value_text,
)
from skpure._views.gate import describe_gate, gate_of, worded_guarantee
from skpure._views.leaders import Leader
from skpure._views.outlook import describe_next_batch
from skpure._views.standing import Stage, Standing
from skpure._workflow.gate import gate_margin
from skpure._workflow.methods import METHOD_OF
from skpure.plot._rows import short_label

_MOST_COLUMNS = 6


def status_text(standing: Standing, top: int) -> str:
    """The answer, a few paragraphs on it, and a table of the `top` leaders."""
    reader, decision = CommandLine(), standing.decision
    paragraphs = [
        _describe_answer(standing),
        reader.word(describe_guarantee(worded_guarantee(standing))),
        _describe_lift(standing),
        describe_caveats(standing),
        _describe_progress(standing),
        decision.spending and describe_spending(decision.spending),
        decision.lacking and reader.word(describe_lacking(decision)),
        _describe_forecast(standing),
        standing.stage is not Stage.MEASURING and reader.word(next_step(standing)),
    ]
    lines = _list_answer(standing, top)
    lines += [paragraph(one_line(text)) for text in paragraphs if text]
    if standing.has_estimates:
        lines += ["", _tabulate(standing, standing.ranking.top(top))]
    return "\n".join(lines)


def next_step(standing: Standing) -> Message:
    """Whether there is more to measure. If not, why, and how to go on."""
    stage, guarantee = standing.stage, standing.guarantee
    if stage is Stage.MEASURING:
        return Message("The campaign goes on: `ask()` for more <pulls>.")
    if stage is not Stage.FINISHED:
        effort = standing.effort
        has_pulls_left = effort.n_pulls < (effort.budget or math.inf)
        in_money = has_pulls_left and standing.parameters.get("max_cost") is not None
        return Message(
            "The campaign is done, and has spent its budget. To go on, `set()` a "
            "larger {}{}.",
            Option("max_cost" if in_money else "max_pulls"),
            ""
            if stage is Stage.OUT_OF_BUDGET
            else Message(", and a smaller `epsilon`"),
        )
    if standing.parameters.get("new_cases") and not (
        guarantee.met or standing.violation
    ):
        return Message(
            "The campaign is done: a narrower margin takes more <cases>, not more "
            "<pulls>. Start one with more, or `set()` a larger `epsilon`."
        )
    change = "a smaller `epsilon` or another question"
    if gate_margin(standing.parameters) and guarantee.met:
        change = "a smaller `no_worse_than`"
    elif guarantee.epsilon == 0:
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
        heading = "Best arm" if standing.decision.has_limits else phrases.heading
        return [f"{heading}: none yet"]
    if miss := standing.decision.nearest_miss:
        name = one_line(miss.name, 300)
        return [f"No arm seems to meet the limits. The nearest miss: {name}"]
    if standing.decision.has_limits and not len(arms):
        return ["Best arm: none yet"]
    names = standing.names(arms[: max(top, standing.parameters.get("n_best", 1))])
    if phrases.finding is None:
        return [f"{phrases.heading}: {one_line(names[0], 300)}"]
    finding = CommandLine(reward=standing.reward_name).word(phrases.finding)
    lines = [one_line(f"{phrases.heading}: {finding}")]
    if front := standing.decision.front:
        return [*lines, _tabulate_front(standing, front)]
    lines += [f"  {one_line(name, 86)}" for name in names]
    if n_more := len(arms) - len(names):
        lines.append(f"  and {n_more:,} more")
    return lines


def _tabulate_front(standing: Standing, front: list[Candidate]) -> str:
    """All of it, since its cheap end is as much the answer as its best."""
    against, number = standing.decision.trade_off, f".{standing.decimals}f"
    rows = [["", standing.reward_name, *(each.name for each in against)]]
    for arm in front:
        prices = [value_text(standing.decision, each, arm) for each in against]
        rows.append([arm.name, _number(arm.reward.mean, number), *prices])
    rows = [[one_line(cell, 60) for cell in row] for row in rows]
    return aligned(rows, right=range(1, len(rows[0])))


def _describe_answer(standing: Standing) -> str:
    """What else the one arm measures and costs."""
    decision, sentences = standing.decision, []
    if arm := decision and (decision.answer or decision.nearest_miss):
        sentences += [describe_outcomes(decision, arm)] if arm.outcomes else []
    if decision.saving:
        sentences.append(describe_saving(decision.saving, standing.tolerance))
    return CommandLine(reward=standing.reward_name).word(join(" ", sentences))


def _describe_forecast(standing: Standing) -> str:
    batch, spending = standing.next_batch, standing.decision.spending
    words = describe_next_batch(batch, standing.guarantee)
    size = batch.size if batch else standing.last_batch_size
    if size and spending and spending.usual_price and standing.stage is Stage.MEASURING:
        words += f" {describe_next_cost(spending, size)}"
    return words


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
        _number(best[key], f"+.{standing.decimals}f")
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
        once = " once" * standing.repeats_cells
        pulls += (
            f"; every arm{once} on every case would take {effort.n_arms * n_cases:,}"
        )
        if standing.parameters.get("new_cases"):
            goal += f" on new cases like these {n_cases:,}"
        else:
            goal += f" over {count(n_cases, 'case')}"
    verb = "looked" if is_done else "is looking"
    method = METHOD_OF.get(standing.method, standing.method)
    margin = describe_margin(standing.epsilon, standing.is_relative, exactly=True)
    aim = f"The {method} method {verb} for {goal}, to within {margin}."
    if gate := gate_of(standing):
        aim = (
            f"The {method} method {'asked' if is_done else 'asks'} whether each arm is "
            f"no worse than the baseline, to within {gate.margin:g}."
        )
    if effort.n_pulls and not (standing.has_estimates or is_done):
        aim += " It has no estimates until its first round has been measured."
    return f"{pulls}; {effort.n_pending:,} pending. {arms}. {aim}"


def _tabulate(standing: Standing, leaders: list[Leader]) -> str:
    records = [each.estimates | {"n_observed": each.n_observed} for each in leaders]
    names = list(leaders[0].levels)[:_MOST_COLUMNS]
    number = f".{standing.decimals}f"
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
    titles = [title for title, _ in formats.values()]
    others = _decision_columns(standing, leaders, names)
    rows = [["arm", *names, *titles, *others]]
    for i, (leader, record) in enumerate(zip(leaders, records, strict=True)):
        if not len(leader.rewards):  # a prediction gets no percentage
            record |= {"p_good": math.nan, "p_better": math.nan}
        if leader.is_baseline:
            record["p_better"] = math.nan
        cells = [cell_text(leader.columns[name]) for name in names]
        numbers = [_number(record[key], spec) for key, (_, spec) in formats.items()]
        rows.append(
            [str(leader.arm), *cells, *numbers, *(c[i] for c in others.values())]
        )
    longest = max(24, 120 // max(1, len(names)))
    rows = [[short_label(cell, longest) for cell in row] for row in rows]
    return aligned(rows, right=[0, *range(1 + len(names), len(rows[0]))])


def _decision_columns(
    standing: Standing, leaders: list[Leader], shown: list[str]
) -> dict[str, list[str]]:
    """Each outcome's mean, and the prices that are not `shown` already."""
    if not (decision := standing.decision):
        return {}
    arms = decision.candidates(np.array([leader.arm for leader in leaders]))
    columns = {
        name: [outcome_text(decision, name, arm.outcomes[name].mean) for arm in arms]
        for name in decision.outcomes
    }
    for each in filter(None, [decision.cost, decision.prefer, *decision.trade_off]):
        if not each.is_measured and fold(each.name) not in map(fold, shown):
            columns[each.name] = [each.amount(arm.value(each)) for arm in arms]
    return columns


def _number(value: float, spec: str) -> str:
    text = format(value, spec) if math.isfinite(value) else "-"
    return {"100%": ">99%", "0%": "<1%"}.get(text, text)  # a model is never certain
