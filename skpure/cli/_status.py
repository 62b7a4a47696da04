"""``skpure status``, and the account of a campaign that the report shares."""

from __future__ import annotations

import json
import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from skpure._text import aligned, arm_name, cell_text, count, one_line, paragraph
from skpure.cli._options import opens_campaign, top_option

if TYPE_CHECKING:
    from skpure.campaign import Campaign

Facts = dict[str, Any]
_MOST_COLUMNS = 6


@click.command(short_help="Show the best arm so far, and how sure that is.")
@opens_campaign
@top_option
@click.option("--json", "as_json", is_flag=True, help="Write JSON, for programs.")
def status(campaign: Campaign, top: int, as_json: bool) -> None:
    """Show the recommended arm, the guarantee, the pulls and the leading arms."""
    if as_json:
        facts = _finite(gather_facts(campaign, top))
        click.echo(json.dumps(facts, indent=2, allow_nan=False))
    else:
        echo_status(campaign, top)


def echo_status(campaign: Campaign, top: int = 10) -> None:
    """Print where a campaign stands."""
    facts = gather_facts(campaign, top)
    click.echo(f"Best arm: {one_line(describe_best(facts), 300)}")
    click.echo(paragraph(facts["guarantee"]["text"]))
    click.echo(paragraph(describe_progress(facts)))
    if facts["leaders"]:
        rows, numeric = tabulate_leaders(facts, _MOST_COLUMNS)
        longest = max(24, 120 // max(1, len(rows[0]) - len(numeric)))
        click.echo()
        click.echo(aligned([[one_line(c, longest) for c in r] for r in rows], numeric))


def gather_facts(campaign: Campaign, top: int) -> Facts:
    """Where a campaign stands, as plain values. ``--json`` prints exactly these."""
    identifier = campaign.identifier
    guarantee = identifier.guarantee_
    summary = identifier.summary()
    summary = summary[~summary.index.isin(campaign.excluded)].head(top)
    own = campaign.arm_table(summary.index.to_numpy())
    leaders = [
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
    return {
        "best_arm": identifier.best_arm_,
        "best_name": leaders[0]["name"],
        "n_pulls": identifier.n_pulls_,
        "n_observed": int((campaign.pull_table()["round"] == 0).sum()),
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


def describe_best(facts: Facts) -> str:
    """The recommendation by name, unless it is still arbitrary."""
    if facts["leaders"] or facts["guarantee"]["kind"] != "none":
        return str(facts["best_name"])
    return "none yet"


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
    goal = "lowest" if facts["minimize"] else "highest"
    if n_cases := facts["n_cases"]:
        pulls += f"; every arm on every case would take {facts['n_arms'] * n_cases:,}"
        goal += f" mean reward over {count(n_cases, 'case')}"
    else:
        goal += " reward"
    if not facts["done"]:
        stage = f"{facts['method']} is looking for the {goal}"
        stage += f", to within {facts['epsilon']:g}."
        if facts["n_pulls"] and not facts["leaders"]:
            stage += " It has no estimates until its first round has been measured."
    elif facts["guarantee"]["met"] or facts["budget"] is None:
        stage = f"{facts['method']} is done looking for the {goal}."
    else:
        stage = f'{facts["method"]} is done; "skpure budget" allows more pulls.'
    return f"{pulls}; {facts['n_pending']:,} pending. {arms}. {stage}"


def tabulate_leaders(
    facts: Facts, most_columns: int
) -> tuple[list[list[str]], list[int]]:
    """A header and a row for each leader, and the positions of the numbers."""
    leaders = facts["leaders"]
    names = list(leaders[0]["columns"])[:most_columns]
    # Enough decimals to see a tenth of epsilon.
    number = f".{max(0, 1 - math.floor(math.log10(facts['epsilon'])))}f"
    formats = {
        "mean": ("mean", number),
        "lower": ("lower", number),
        "upper": ("upper", number),
        "p_good": ("good enough", ".0%"),
        "n_pulls": ("pulls", ","),
    }
    formats = {key: value for key, value in formats.items() if key in leaders[0]}
    rows = [["arm", *names, *(title for title, _ in formats.values())]]
    for leader in leaders:
        cells = [cell_text(leader["columns"][name]) for name in names]
        numbers = [_number(leader[key], spec) for key, (_, spec) in formats.items()]
        rows.append([str(leader["arm"]), *cells, *numbers])
    return rows, [0, *range(1 + len(names), len(rows[0]))]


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
