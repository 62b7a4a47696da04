"""``skpure init``: from a table of arms to a campaign."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import click

from skpure._tables.table import Form
from skpure._text import count, one_line
from skpure._workflow.gate import gate_parameters
from skpure._workflow.methods import METHODS
from skpure.cli._decision import decision_options
from skpure.cli._options import (
    TABLE_FILE,
    case_options,
    parse_delimiter,
    question_options,
    reads_table,
)

KINDS = {
    "numeric": "as numbers",
    "categorical": "as levels with no order",
    "text": "as free text",
    "sequence": "position by position, as for protein variants",
    "label": "as a name or note that says nothing about the reward",
}
_OWN_FORM = ("sheet", "header_row", "delimiter")  # the cases' file has its own


def _kind_options(command: Any) -> Any:
    for kind, meaning in reversed(KINDS.items()):
        command = click.option(
            f"--{kind}", multiple=True, metavar="COLUMN", help=f"Read it {meaning}."
        )(command)
    return command


@click.command(short_help="Start a campaign from a table of arms.")
@click.argument("campaign", type=click.Path(dir_okay=False))
@click.argument("arms", type=TABLE_FILE)
@click.option(
    "--levels",
    is_flag=True,
    help="Each column lists the levels of one factor, and the arms are all their "
    "combinations. A column such as ligand.price describes the levels of ligand.",
)
@click.option(
    "--epsilon",
    type=float,
    help="How far below the best is good enough, in the units of the reward.  "
    "[required, unless --no-worse-than is given]",
)
@click.option(
    "--relative",
    is_flag=True,
    default=None,
    help="Take --epsilon as a share of the best mean, such as 0.02 for 2%.",
)
@click.option(
    "--delta", type=float, help="The chance of error to allow.  [default: 0.05]"
)
@click.option(
    "--reward-range",
    type=float,
    nargs=2,
    metavar="LOW HIGH",
    help="Bounds that no reward can pass. A certificate needs these or --noise. One "
    "may be inf or -inf.",
)
@click.option(
    "--noise",
    type=float,
    help="One pull's sub-Gaussian scale: for normal noise, the standard deviation. "
    "With --cases, 0 says that a repeat would give the same reward.",
)
@click.option("--minimize", is_flag=True, help="Look for the smallest reward.")
@click.option(
    "--reward-name",
    metavar="WORD",
    help="Your word for the reward, such as yield, for the status and the report.",
)
@question_options
@decision_options
@click.option(
    "--budget",
    "max_pulls",
    type=click.IntRange(min=1),
    metavar="N",
    help="The pulls that you can afford. The method plans for it.",
)
@click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default="bayesian",
    show_default=True,
    help="bayesian needs the fewest pulls, and estimates how sure it is. certified "
    "proves its answer. The others are elimination methods.",
)
@click.option(
    "--C",
    "C",
    type=float,
    help="State that rewards are linear in the features, with weights of at most this "
    "norm. For certified (optional), adaptive and fixed.",
)
@click.option(
    "--kernel",
    metavar="NAME",
    help="Compare the features through a kernel, such as rbf or tanimoto.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Any other parameter of the method, such as audit=false.",
)
@click.option(
    "--seed",
    "random_state",
    type=click.IntRange(min=0),
    metavar="N",
    help="Make the run repeatable.",
)
@click.option(
    "--trust-features/--no-trust-features",
    default=None,
    help="Let the bayesian method judge arms by similar ones, which is cheapest, or "
    "make it measure every arm. With neither, it checks all that are within reach.",
)
@click.option(
    "--cases",
    type=TABLE_FILE,
    help="A table of substrates, test examples or the like. Arms are judged by their "
    "mean over these, and each pull names its case.",
)
@click.option(
    "--new-cases",
    is_flag=True,
    default=None,
    help="The cases are a sample: find the arm that is best on others like them.",
)
@case_options
@click.option("--cases-sheet", metavar="NAME", help="As --sheet, for the cases.")
@click.option(
    "--cases-header-row",
    type=click.IntRange(min=0),
    metavar="N",
    help="As --header-row.",
)
@click.option(
    "--cases-delimiter", type=parse_delimiter, metavar="CHAR", help="As --delimiter."
)
@_kind_options
@reads_table
def init(
    campaign: str,
    arms: str,
    levels: bool,
    cases: str | None,
    reward_name: str | None,
    baseline: tuple[str, ...],
    minimize: bool,
    settings: tuple[str, ...],
    form: Form,
    decision: dict[str, Any],
    **options: Any,
) -> None:
    """Start the new file CAMPAIGN, to find the best row of ARMS.

    ARMS is a CSV, TSV, JSON Lines or xlsx table with one row for each candidate, or
    with --levels one list for each factor. The kind of each column is worked out and
    printed; the options --numeric to --label overrule it, and can be repeated. An
    existing file is never overwritten.
    """
    from skpure._views.creation import arms_text, cases_text, decision_text
    from skpure._views.standing import Standing
    from skpure._workflow.creating import (
        CaseColumns,
        create_campaign,
        make_identifier,
        weigh_cases,
    )
    from skpure._workflow.listings import read_arms, read_cases

    case_form = replace(form, **{k: options.pop(f"cases_{k}") for k in _OWN_FORM})
    stated = {kind: options.pop(kind) for kind in KINDS}
    word = one_line(reward_name or "") or "reward"
    if (margin := options.pop("no_worse_than")) is not None:
        options |= gate_parameters(margin, options)
    elif options["epsilon"] is None:
        raise click.UsageError("Missing option '--epsilon'.")
    columns = CaseColumns(options.pop("case_weight"), options.pop("case_group"))
    identifier = make_identifier(greater_is_better=not minimize, **options)
    identifier.set_params(**dict(map(_setting, settings)))
    listed = read_arms(
        arms, form, levels=levels, stated=stated, reward_name=word, decision=decision
    )
    judged_on = read_cases(cases, case_form) if cases else None
    weigh_cases(identifier, judged_on, columns)
    if margin is not None and not baseline:
        identifier.set_params(baseline=0)
    with create_campaign(
        campaign,
        identifier,
        listed,
        judged_on,
        baseline=baseline,
        reward_name=word,
        decision=decision,
    ) as created:
        click.echo(
            f"Created {campaign} for the {options['method']} method, with "
            f"{count(created.n_arms, 'arm')} from {listed.table.source}."
        )
        click.echo(arms_text(listed, levels))
        if baseline or margin:
            name = listed.name(created.identifier.baseline)
            click.echo(f"The baseline is: {one_line(name, 60)}")
        if decision:
            click.echo(decision_text(Standing(created)))
    if judged_on:
        click.echo(cases_text(judged_on))


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE; got {text!r}.")
    try:
        return name, json.loads(value.lower().replace("none", "null"))
    except ValueError:
        return name, value
