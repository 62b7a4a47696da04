"""``skpure status``, and what other commands say of where a campaign stands."""

from __future__ import annotations

import json
import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from skpure._tables.results import reward_name
from skpure._text import aligned, arm_name, cell_text, count, one_line, paragraph
from skpure.cli._options import echo_list, opens_campaign, top_option
from skpure.cli._outlook import describe_next_batch
from skpure.cli._words import METHOD_OF, in_options

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign

Facts = dict[str, Any]
_MOST_COLUMNS = 6


@click.command(short_help="Show the answer so far, and how sure that is.")
@opens_campaign
@top_option
@click.option("--json", "as_json", is_flag=True, help="Write JSON, for programs.")
def status(campaign: Campaign, top: int, as_json: bool) -> None:
    """Show the answer, how sure it is, what more pulls would buy, and the leaders."""
    if as_json:
        facts = _finite(gather_facts(campaign, top))
        click.echo(json.dumps(facts, indent=2, allow_nan=False))
    else:
        echo_status(campaign, top)


def echo_status(campaign: Campaign, top: int = 10) -> None:
    """Print where a campaign stands."""
    facts = gather_facts(campaign, top)
    _echo_answer(campaign, facts)
    paragraphs = [
        in_options(facts["guarantee"]["text"]),
        _describe_lift(facts),
        describe_progress(facts),
        describe_next_batch(campaign),
        describe_end(campaign) if facts["done"] else "",
    ]
    for text in filter(None, paragraphs):
        click.echo(paragraph(one_line(text)))
    if facts["leaders"]:
        rows, numeric = tabulate_leaders(facts, _MOST_COLUMNS)
        longest = max(24, 120 // max(1, len(rows[0]) - len(numeric)))
        click.echo()
        click.echo(aligned([[one_line(c, longest) for c in r] for r in rows], numeric))


def describe_end(campaign: Campaign) -> str:
    """Why a campaign is done, and how to go on."""
    from skpure.identifiers._base import run_of

    identifier = campaign.identifier
    guarantee, budget = identifier.guarantee_, identifier.max_pulls
    run = run_of(identifier)
    is_stopped = not run.state.finished and not run.facts.is_trivial
    if budget is not None and (is_stopped or identifier.n_pulls_ >= budget):
        return (
            'The campaign is done, and has spent its budget. To go on, "skpure set" a '
            f"larger --budget{', and a smaller --epsilon' * (not is_stopped)}."
        )
    change = "a smaller --epsilon or another question"
    if guarantee.epsilon == 0:
        change = "another question"
    elif not guarantee.met:
        change = "what it asks or assumes"
    return (
        f'The campaign is done. To go on, "skpure set" {change}, or "skpure add" more '
        "arms."
    )


def echo_next_step(campaign: Campaign) -> None:
    """After a change, say whether there is more to measure."""
    is_done = campaign.identifier.done_
    going_on = 'The campaign goes on: "skpure ask" for more pulls.'
    click.echo(paragraph(describe_end(campaign) if is_done else going_on))


def gather_facts(campaign: Campaign, top: int) -> Facts:
    """Where a campaign stands, as plain values. ``--json`` prints exactly these."""
    identifier = campaign.identifier
    guarantee = identifier.guarantee_
    summary, parameters = identifier.summary(), identifier.get_params(deep=False)
    summary, baseline = summary.drop(campaign.excluded), parameters.get("baseline")
    observed = campaign.pull_table().query("round == 0 and status == 'told'")["arm"]
    summary["n_observed"] = observed.value_counts().reindex(summary.index, fill_value=0)
    leaders = _rows(campaign, summary.head(top))
    return {
        "best_arm": identifier.best_arm_,
        "best_name": leaders[0]["name"],
        "selected": identifier.selected_.tolist(),
        "n_best": parameters.get("n_best", 1),
        "threshold": parameters.get("threshold"),
        "baseline": None
        if baseline is None
        else _rows(campaign, summary.loc[[baseline]])[0],
        "reward_name": reward_name(campaign),
        "n_pulls": identifier.n_pulls_,
        "n_observed": len(observed),
        "n_pending": len(identifier.pending()),
        "done": bool(identifier.done_),
        "guarantee": asdict(guarantee) | {"text": str(guarantee)},
        "method": type(identifier).__name__,
        "epsilon": identifier.epsilon,
        "minimize": not identifier.greater_is_better,
        "budget": identifier.max_pulls,
        "n_arms": campaign.n_arms,
        "n_cases": campaign.n_cases,
        "n_in_play": len(identifier.candidates_),
        "n_excluded": len(campaign.excluded),
        "leaders": leaders if summary["mean"].notna().any() else [],
    }


def _rows(campaign: Campaign, summary: pd.DataFrame) -> list[Facts]:
    """Some rows of the summary, each with its arm's number, name and columns."""
    own = campaign.arm_table(summary.index.to_numpy())
    return [
        {
            "arm": arm,
            "name": arm_name(arm, cells),
            "columns": dict(zip(own.columns, cells, strict=True)),
            **estimates,
        }
        for (arm, *cells), estimates in zip(
            own.itertuples(name=None), summary.to_dict("records"), strict=True
        )
    ]


def _echo_answer(campaign: Campaign, facts: Facts) -> None:
    if facts["n_best"] == 1 and facts["threshold"] is None:
        click.echo(f"Best arm: {one_line(describe_best(facts), 300)}")
    elif not _has_answer(facts):
        click.echo("Selected: none yet")
    elif not (arms := facts["selected"]):
        click.echo(f"Selected: no arm seems to have {_describe_line(facts)}.")
    else:
        rows = campaign.arm_table(arms).itertuples(name=None)
        line = "" if facts["threshold"] is None else f" with {_describe_line(facts)}"
        title = f"Selected: {'the best ' * (not line)}{count(len(arms), 'arm')}{line}"
        names = [arm_name(arm, cells) for arm, *cells in rows]
        echo_list(one_line(title), names, max(facts["n_best"], len(facts["leaders"])))


def _describe_line(facts: Facts) -> str:
    """Such as "a yield above 80"."""
    side, line = "below" if facts["minimize"] else "above", f"{facts['threshold']:.12g}"
    if facts["baseline"] is None:
        return f"a mean {facts['reward_name']} {side} {line}"
    margin = f"{line} or more " if facts["threshold"] else ""
    return f"a mean {facts['reward_name']} {margin}{side} the baseline's"


def _describe_lift(facts: Facts) -> str:
    if (baseline := facts["baseline"]) is None:
        return ""
    name, best = one_line(baseline["name"], 100), (facts["leaders"] or [{}])[0]
    if not math.isfinite(best.get("p_better", math.nan)):
        return f"The baseline is {name}."
    if best["arm"] == baseline["arm"]:
        return f"The baseline, {name}, is itself the best arm so far."
    lift, lower, upper = (
        _amount(best[key], facts, "+") for key in ("lift", "lift_lower", "lift_upper")
    )
    lead = f"The best arm's lift over the baseline, {name}, is {lift}"
    if lower == upper:  # both are known exactly
        return f"{lead}."
    chance = _number(best["p_better"], ".0%")
    return f"{lead} ({lower} to {upper}). The chance that it is better is {chance}."


def _has_answer(facts: Facts) -> bool:
    return bool(facts["leaders"]) or facts["guarantee"]["kind"] != "none"


def describe_best(facts: Facts) -> str:
    """The recommendation by name, unless it is still arbitrary."""
    return str(facts["best_name"]) if _has_answer(facts) else "none yet"


def describe_progress(facts: Facts) -> str:
    """Pulls, arms and what to do next, in a few sentences."""
    pulls = f"{count(facts['n_pulls'], 'pull')} so far"
    if facts["budget"] is not None:
        pulls += f", of a budget of {facts['budget']:,}"
    if facts["n_observed"]:
        pulls += f"; {facts['n_observed']:,} more observed"
    arms = f"{facts['n_in_play']:,} of {count(facts['n_arms'], 'arm')} in play"
    if facts["n_excluded"]:
        arms += f", {facts['n_excluded']:,} excluded"
    goal = f"the {'lowest' if facts['minimize'] else 'highest'} {facts['reward_name']}"
    if facts["threshold"] is not None:
        goal = f"every arm with {_describe_line(facts)}"
    elif facts["n_best"] > 1:
        goal = f"the {facts['n_best']:,} arms with {goal}"
    if n_cases := facts["n_cases"]:
        pulls += f"; every arm on every case would take {facts['n_arms'] * n_cases:,}"
        goal += f" over {count(n_cases, 'case')}"
    verb = "looked" if facts["done"] else "is looking"
    method = METHOD_OF.get(facts["method"], facts["method"])
    stage = f"The {method} method {verb} for {goal}, to within {facts['epsilon']:g}."
    if facts["n_pulls"] and not (facts["leaders"] or facts["done"]):
        stage += " It has no estimates until its first round has been measured."
    return f"{pulls}; {facts['n_pending']:,} pending. {arms}. {stage}"


def tabulate_leaders(
    facts: Facts, most_columns: int
) -> tuple[list[list[str]], list[int]]:
    """A header and a row for each leader, and the positions of the numbers."""
    leaders = facts["leaders"]
    names = list(leaders[0]["columns"])[:most_columns]
    number = _format(facts)
    formats = {
        "mean": ("mean", number),
        "lower": ("lower", number),
        "upper": ("upper", number),
        "p_good": ("good enough", ".0%"),
        "lift": ("lift", f"+{number}"),
        "p_better": ("beats baseline", ".0%"),
        "n_pulls": ("pulls", ","),
    }
    if facts["n_observed"]:
        formats["n_observed"] = ("observed", ",")
    formats = {key: value for key, value in formats.items() if key in leaders[0]}
    rows = [["arm", *names, *(title for title, _ in formats.values())]]
    for leader in leaders:
        cells = [cell_text(leader["columns"][name]) for name in names]
        numbers = [_number(leader[key], spec) for key, (_, spec) in formats.items()]
        rows.append([str(leader["arm"]), *cells, *numbers])
    return rows, [0, *range(1 + len(names), len(rows[0]))]


def _format(facts: Facts) -> str:
    """Enough decimals to see a tenth of epsilon."""
    return f".{max(0, 1 - math.floor(math.log10(facts['epsilon'])))}f"


def _amount(value: float, facts: Facts, sign: str = "") -> str:
    return _number(value, sign + _format(facts))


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
