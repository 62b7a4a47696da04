"""The commands for the untidy parts of real work."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING

import click

from skpure._tables.table import Form, Table
from skpure._text import arm_name, count
from skpure._workflow.conditions import arms_meeting
from skpure._workflow.observing import read_measurements
from skpure._workflow.plates import read_plate
from skpure._workflow.rewards import read_rewards
from skpure.cli._options import (
    TABLE_FILE,
    block_option,
    describe_unstored,
    echo_list,
    grid_option,
    opens_campaign,
    reads_table,
    reward_column_option,
)
from skpure.cli._status import echo_next_step

if TYPE_CHECKING:
    import pandas as pd

    from skpure.campaign import Campaign


@click.command(short_help="Add measurements that were not asked for.")
@opens_campaign
@click.argument("measurements", type=TABLE_FILE)
@block_option
@reward_column_option
@click.option(
    "--again", is_flag=True, help="Add rows even if equal ones were observed before."
)
@reads_table
def observe(
    campaign: Campaign,
    measurements: str,
    blocks: tuple[str, ...],
    reward_column: str | None,
    again: bool,
    form: Form,
) -> None:
    """Add earlier or unplanned MEASUREMENTS, from a CSV, TSV or xlsx table.

    Each row has a reward, and enough of the arms' own columns to name one arm, or the
    column "arm" with its number; with cases, it names its case likewise. A row with the
    arm, case, block and reward of an earlier observation is taken to be that one, so a
    growing file can be given again.

    They cost no budget. Without cases they only guide the search. With cases, each is
    that arm's true reward on that case, and a certificate rests on it: give only what a
    pull would have given, and no rough or predicted values.
    """
    import pandas as pd

    found = read_measurements(
        campaign, measurements, form, reward_column, blocks, again
    )
    if found.new:
        arms, rewards, labels, cases = zip(*found.new.values(), strict=True)
        campaign.observe(
            arms,
            pd.Series(rewards, list(found.new)),  # so that a warning names the row
            labels if any(labels) else None,
            cases if campaign.n_cases else None,
        )
    clauses = {
        "observed before (--again adds them all the same)": found.n_known,
        "blank": found.n_blank,
        "of cancelled pulls, not used": found.n_cancelled,
    }
    added = f"Added {count(len(found.new), 'measurement')}"
    others = [f"{n:,} {words}" for words, n in clauses.items() if n]
    click.echo("; ".join([added if found.new else "Nothing changed", *others]) + ".")
    if found.unstored:
        click.echo(describe_unstored(found.unstored))
    if found.unstored and found.n_known and not campaign.n_cases:
        warnings.warn(
            f"Rows count as observed before whatever their {found.unstored[0]}. If it "
            "tells measurements apart, give it as --block, or give --again.",
            stacklevel=1,
        )


@click.command(short_help="Give up pending pulls.")
@opens_campaign
@click.argument("pulls", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Cancel every pending pull.")
def cancel(campaign: Campaign, pulls: tuple[str, ...], everything: bool) -> None:
    """Give up the pending PULLS with these ids, such as wells that were spilt.

    The Bayesian method writes them off; the others ask for them again. If a pull failed
    because its arm is bad, tell a bad reward instead, or a flaky arm may win.
    """
    if bool(pulls) == everything:
        raise click.UsageError("Give either pull ids or --all.")
    n_before = len(campaign.pending())
    campaign.cancel(list(pulls or campaign.pending_table()["pull"]))
    n_after = len(campaign.pending())
    click.echo(f"Cancelled {count(n_before - n_after, 'pull')}; {n_after:,} pending.")


@click.command(short_help="Strike out rewards that must not count.")
@opens_campaign
@click.argument("pulls", nargs=-1, required=True)
def void(campaign: Campaign, pulls: tuple[str, ...]) -> None:
    """Stop using the stored rewards of these PULLS, such as wells that dried out.

    Void a well for what happened to it, never because you dislike its reward. The proof
    of a certificate may start again. This cannot be undone. "skpure pulls" lists the
    ids, with their wells.
    """
    campaign.arms_of(pulls)  # refuses an unknown id
    record = campaign.pull_table().set_index("pull")
    record = record.loc[list(dict.fromkeys(pull.strip().lower() for pull in pulls))]
    for pull in record.index[record["status"] == "pending"]:
        raise ValueError(f"{pull} has no reward yet. To give it up, use cancel.")
    if (told := record[record["status"] == "told"]).empty:
        click.echo("Nothing changed: those pulls do not count as it is.")
        return
    campaign.void(list(told.index))
    rows = campaign.arm_table(told["arm"].to_numpy()).itertuples(name=None)
    wells = [well and f", well {well}" for well, _ in campaign.wells_of(told.index)]
    echo_list(
        f"Voided {count(len(told), 'reward')}:",
        [
            f"{pull}{well}: {reward:.12g} of {arm_name(arm, cells)}"
            for (pull, reward), well, (arm, *cells) in zip(
                told["reward"].items(), wells, rows, strict=True
            )
        ],
    )
    echo_next_step(campaign)


def _no_option(text: str) -> str:
    if text.startswith("--"):
        raise click.NoSuchOption(text)
    return text


@click.command(
    short_help="Replace mistyped rewards.",
    context_settings={"ignore_unknown_options": True},  # so that -5 is a reward
)
@opens_campaign
@click.argument("target", metavar="PULL|PLATE")
@click.argument("reward", type=_no_option, required=False)
@grid_option
@reward_column_option
@reads_table
def correct(
    campaign: Campaign,
    target: str,
    reward: str | None,
    grid: str | None,
    reward_column: str | None,
    form: Form,
) -> None:
    """Replace the reward of one PULL, or those that differ in a corrected PLATE.

    \b
      skpure correct screen.db pkqzwxt-17 45.2
      skpure correct screen.db plate.csv
      skpure correct screen.db plate.csv --grid reader.xlsx
    """
    record = campaign.pull_table().set_index("pull")
    if reward is None:
        rewards = _rewards_on_plate(campaign, target, form, reward_column, grid)
    else:
        rewards = _typed_reward(campaign, target, reward, form, record["status"])
    statuses = record["status"][list(rewards)]
    if n_new := int((statuses == "pending").sum()):
        message = f"{target} also has {count(n_new, 'new reward')}. Give it to tell."
        warnings.warn(message, stacklevel=1)
    told = record["reward"][record["status"] == "told"].to_dict()
    # Spreadsheets keep 15 digits.
    changes = {
        p: r for p, r in rewards.items() if abs(r - told.get(p, r)) > 1e-12 * abs(r)
    }
    if not changes:
        click.echo("Nothing changed: no reward differs from the stored one.")
        return
    campaign.correct(list(changes), list(changes.values()))
    echo_list(
        f"Corrected {count(len(changes), 'reward')}:",
        [
            f"{pull}: {told[pull]:.12g} is now {new:.12g}"
            for pull, new in changes.items()
        ],
    )


def _rewards_on_plate(
    campaign: Campaign,
    path: str,
    form: Form,
    reward_column: str | None,
    grid: str | None,
) -> dict[str, float]:
    if path != "-" and not os.path.exists(path):
        raise ValueError(f"There is no file {path}. After a pull, give the new reward.")
    plate, _ = read_plate(campaign, path, form, reward_column, grid=grid)
    rewards: dict[str, float] = {}
    for row, pull, cell in plate[["pull", "reward"]].itertuples(name=None):
        if cell and rewards.setdefault(pull.lower(), float(cell)) != float(cell):
            raise ValueError(
                f"{path}, row {row}: {pull} appears twice, with different rewards."
            )
    return rewards


def _typed_reward(
    campaign: Campaign, pull: str, text: str, form: Form, statuses: pd.Series
) -> dict[str, float]:
    campaign.arms_of([pull])  # refuses an unknown id
    typed = Table("", 0, [1], {"reward": [text]}, ",", form.decimal)
    (cell,) = read_rewards(campaign, typed, "reward")
    if not cell:
        raise ValueError("A stored reward cannot be made blank. Give the right one.")
    pull = pull.strip().lower()
    if (status := statuses[pull]) != "told":
        raise ValueError(
            f"{pull} is {status}, and has no reward to correct. Give the result to "
            f"{'tell' if status == 'pending' else 'observe'}."
        )
    return {pull: float(cell)}


@click.command(short_help="Take arms out of the campaign for good.")
@opens_campaign
@click.argument("conditions", nargs=-1, metavar="[COLUMN=VALUE]...")
@click.option(
    "--arm",
    "numbers",
    type=click.IntRange(min=0),
    multiple=True,
    metavar="N",
    help='An arm by the number that "skpure status" shows. Can be repeated.',
)
def exclude(
    campaign: Campaign, conditions: tuple[str, ...], numbers: tuple[int, ...]
) -> None:
    """Never pull or recommend the arms that meet all the conditions.

    Values for the same column are alternatives, and != means "is not". The arms'
    pending pulls are cancelled, so first tell what you have measured. The search keeps
    what it has learnt, but the proof of a certificate starts again. This cannot be
    undone.

    \b
      skpure exclude screen.db ligand=XPhos base=P2Et
      skpure exclude screen.db ligand=XPhos ligand=SPhos
    """
    if bool(conditions) == bool(numbers):
        raise click.UsageError("Give either conditions such as ligand=XPhos, or --arm.")
    for condition in conditions:
        if "=" not in condition:
            raise click.UsageError(
                f"{condition!r} is not COLUMN=VALUE. For an arm's number, use --arm."
            )
    chosen = set(numbers) or arms_meeting(campaign.arm_table(), conditions)
    arms = sorted(chosen - set(campaign.excluded.tolist()))
    if not arms:
        click.echo("Nothing changed: those arms are already excluded.")
        return
    if getattr(campaign.identifier, "baseline", None) in arms:
        raise ValueError(
            'The baseline cannot be excluded. First "skpure set" another --baseline, '
            "or --unset baseline."
        )
    n_pending = len(campaign.pending())
    campaign.exclude(arms)
    rows = campaign.arm_table(arms).itertuples(name=None)
    names = [arm_name(arm, cells) for arm, *cells in rows]
    echo_list(f"Excluded {count(len(arms), 'arm')}:", names)
    if n_cancelled := n_pending - len(campaign.pending()):
        click.echo(f"Cancelled {count(n_cancelled, 'pending pull')} of those.")


@click.command(short_help="Change how many pulls may be spent.")
@opens_campaign
@click.argument("pulls", metavar="PULLS|none")
def budget(campaign: Campaign, pulls: str) -> None:
    """Set the total number of PULLS, those already made included, or lift the limit.

    A campaign that had spent its budget goes on.
    """
    if pulls.lower() != "none" and not (pulls.isdecimal() and int(pulls)):
        raise click.UsageError(f"{pulls!r} is neither a count of pulls nor 'none'.")
    total = int(pulls) if pulls.isdecimal() else None
    campaign.set_budget(total)
    limit = "There is no budget" if total is None else f"The budget is {total:,}"
    click.echo(f"{limit}; {count(campaign.identifier.n_pulls_, 'pull')} made so far.")
