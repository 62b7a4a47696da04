"""The commands that change what a campaign is looking for, and keep its rewards."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import skpure
from skpure._tables.conditions import find_baseline
from skpure._tables.table import Form
from skpure._text import arm_name, cell_text, count, one_line
from skpure.cli._options import (
    TABLE_FILE,
    describe_unstored,
    echo_list,
    opens_campaign,
    question_options,
    reads_table,
)
from skpure.cli._status import echo_next_step

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign

_UNSET = {
    "baseline": "baseline",
    "threshold": "threshold",
    "noise": "noise",
    "reward-range": "reward_range",
    "budget": "max_pulls",
}


@click.command(short_help="Add more arms, or new levels of a factor.")
@opens_campaign
@click.argument("arms", type=TABLE_FILE)
@click.option(
    "--levels",
    is_flag=True,
    help="Each column lists levels of one factor. Each new level is combined with "
    "every setting of the other factors.",
)
@reads_table
def add(campaign: Campaign, arms: str, levels: bool, form: Form) -> None:
    """Add the rows of ARMS, a table with the campaign's columns, as further arms.

    Arms and levels that the campaign has are skipped, so you can extend the file that
    you gave to init. Every reward is kept, and a campaign that was done goes on, but
    the proof of a certificate starts again.
    """
    from skpure._tables.additions import read_new_levels, read_new_rows
    from skpure._tables.columns import warn_of_lookalikes

    old = campaign.arm_table()
    if old.columns.empty:
        raise ValueError("These arms have no columns. Add more with Campaign.add_arms.")
    kinds, texts = _kinds(campaign, old), old.astype(object).map(cell_text)
    if levels:
        found = read_new_levels(arms, form, texts, kinds, campaign.excluded.tolist())
    else:
        found = read_new_rows(arms, form, texts, kinds)
    new, known = found.cells, count(found.n_known, "level" if levels else "row")
    if not len(new):
        click.echo(f"Nothing changed: the campaign has all that is listed ({known}).")
        return
    _add_arms(campaign, old, new, kinds)
    rows = enumerate(new.itertuples(index=False, name=None), len(old))
    skipped = f"; it had {known} already" if found.n_known else ""
    echo_list(
        f"Added {count(len(new), 'arm')}, which makes {campaign.n_arms:,}{skipped}:",
        [arm_name(arm, cells) for arm, cells in rows],
    )
    for name in (name for name in new if kinds[name] == "categorical"):
        had = dict.fromkeys(texts[name])
        if unseen := [level for level in new[name].unique() if level not in had]:
            click.echo(one_line(f"New in {name}: {', '.join(unseen)}", 200))
            warn_of_lookalikes(name, [*had, *unseen])
    if found.unstored:
        click.echo(describe_unstored(found.unstored))
    echo_next_step(campaign)


def _kinds(campaign: Campaign, arms: pd.DataFrame) -> dict[str, str]:
    """Each column's kind, from init or else from what Python stored."""
    if _is_from_init(campaign, arms):
        return campaign.kinds
    is_number = {name: arms[name].infer_objects().dtype.kind in "iuf" for name in arms}
    return {name: "numeric" if is_number[name] else "categorical" for name in arms}


def _is_from_init(campaign: Campaign, arms: pd.DataFrame) -> bool:
    return list(campaign.kinds) == list(arms)


def _add_arms(
    campaign: Campaign, old: pd.DataFrame, new: pd.DataFrame, kinds: dict[str, str]
) -> None:
    import pandas as pd

    from skpure._tables.additions import plain_values

    values = plain_values(new, kinds)
    if _is_from_init(campaign, old):
        encoder = skpure.preprocessing.ArmEncoder(kinds=kinds)
        earlier = plain_values(old, kinds)
        campaign.add_arms(values, table=new, transformer=encoder, earlier=earlier)
    else:
        numeric = [name for name in values if kinds[name] == "numeric"]
        numbers = {n: pd.to_numeric(values[n], errors="coerce") for n in numeric}
        campaign.add_arms(values.assign(**numbers))


@click.command(
    "set", short_help="Change epsilon, the range, the noise or the question."
)
@opens_campaign
@click.option("--epsilon", type=float, help="How far below the best is good enough.")
@click.option(
    "--reward-range",
    type=float,
    nargs=2,
    metavar="LOW HIGH",
    help="Bounds that no reward can pass.",
)
@click.option("--noise", type=float, help="The standard deviation of one pull.")
@question_options
@click.option(
    "--budget",
    "max_pulls",
    type=click.IntRange(min=1),
    metavar="N",
    help="The pulls that you can afford, those already made included.",
)
@click.option(
    "--unset",
    type=click.Choice(list(_UNSET)),
    multiple=True,
    help="Do without one of these. Can be repeated.",
)
def set_(
    campaign: Campaign, baseline: tuple[str, ...], unset: tuple[str, ...], **given: Any
) -> None:
    """Change some of what was given to init, all in one step.

    Every reward is kept, and a campaign that was done goes on if there is more to find
    out, but the proof of a certificate may start again. --n-best and --threshold
    replace each other.

    \b
      skpure set screen.db --epsilon 2 --budget 480
      skpure set screen.db --n-best 3 --unset baseline
    """
    new = {name: value for name, value in given.items() if value is not None}
    if baseline:
        new["baseline"] = find_baseline(campaign.arm_table(), baseline)
    for option in unset:
        if new.setdefault(_UNSET[option], None) is not None:
            raise click.UsageError(f"Give either --{option} or --unset {option}.")
    if not new:
        raise click.UsageError("Give something to change, such as --epsilon.")
    old = campaign.identifier.get_params(deep=False)
    if refused := [name for name in new if name not in old]:
        raise ValueError(
            f"{_option(refused[0])} needs the method bayesian or certified."
        )
    if "n_best" in new or new.get("threshold") is not None:
        new = {"n_best": 1, "threshold": None} | new
    old["reward_range"] = old["reward_range"] and tuple(old["reward_range"])
    if not (changes := {name: v for name, v in new.items() if v != old[name]}):
        click.echo("Nothing changed: the campaign has those values already.")
        return
    campaign.amend(**changes)
    for name, value in changes.items():
        was, now = (_describe(campaign, name, each) for each in (old[name], value))
        click.echo(one_line(f"{_option(name)} was {was}, and is now {now}.", 300))
    echo_next_step(campaign)


def _option(parameter: str) -> str:
    return "--" + parameter.replace("max_pulls", "budget").replace("_", "-")


def _describe(campaign: Campaign, parameter: str, value: Any) -> str:
    if value is None:
        return "not set"
    if parameter == "baseline":
        return arm_name(value, campaign.arm_table([value]).iloc[0])
    return " ".join(
        f"{n:.12g}" for n in (value if isinstance(value, tuple) else [value])
    )
