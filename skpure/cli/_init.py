"""``skpure init``: from a table of arms to a campaign."""

from __future__ import annotations

import json
import os
import re
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

import skpure
from skpure._tables.conditions import find_baseline
from skpure._tables.table import Form, Table, read_table
from skpure._text import arm_name, count, one_line
from skpure.cli._options import (
    TABLE_FILE,
    describe_unstored,
    parse_delimiter,
    question_options,
    reads_table,
)
from skpure.cli._words import METHODS

if TYPE_CHECKING:
    import pandas as pd

    from skpure._tables.columns import Column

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
    "combinations.",
)
@click.option(
    "--epsilon",
    type=float,
    required=True,
    help="How far below the best is good enough, in the units of the reward.",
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
    help="One pull's sub-Gaussian scale: for normal noise, the standard deviation.",
)
@click.option("--minimize", is_flag=True, help="Look for the smallest reward.")
@click.option(
    "--reward-name",
    metavar="WORD",
    help="Your word for the reward, such as yield, for the status and the report.",
)
@question_options
@click.option(
    "--budget",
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
    "norm_bound",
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
    "--seed", type=click.IntRange(min=0), metavar="N", help="Make the run repeatable."
)
@click.option(
    "--trust-features/--no-trust-features",
    default=None,
    help="Whether the bayesian method may judge an arm by similar ones. Without that, "
    "it stops only on the arms' own rewards.  [default: trust]",
)
@click.option(
    "--cases",
    type=TABLE_FILE,
    help="A table of substrates, test examples or the like. Arms are judged by their "
    "mean over these, and each pull names its case.",
)
@click.option("--cases-sheet", metavar="NAME", help="As --sheet, for the cases.")
@click.option(
    "--cases-header-row",
    type=click.IntRange(min=1),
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
    form: Form,
    **options: Any,
) -> None:
    """Start the new file CAMPAIGN, to find the best row of ARMS.

    ARMS is a CSV, TSV or xlsx table with a header and one row for each candidate, or
    with --levels one list for each factor. The kind of each column is worked out and
    printed; the options --numeric to --label overrule it, and can be repeated. An
    existing file is never overwritten.
    """
    import pandas as pd
    from sklearn.pipeline import make_pipeline

    from skpure._tables.columns import decide_columns

    if os.path.lexists(campaign):
        raise ValueError(f"{campaign} already exists, and init never overwrites.")
    case_form = replace(form, **{k: options.pop(f"cases_{k}") for k in _OWN_FORM})
    stated = {kind: options.pop(kind) for kind in KINDS}
    identifier, method = _identifier(**options), options["method"]
    for option, value in {"--cases": cases, "--baseline": baseline}.items():
        if value and method not in ("bayesian", "certified"):
            raise ValueError(f"{option} needs --method bayesian or certified.")
    table = _read_arms(arms, form, levels, stated)
    case_columns = _read_cases(cases, case_form) if cases else []
    reward_name = one_line(reward_name or "") or "reward"
    columns = decide_columns(table, _stated_kinds(table, stated), reward_name)
    kinds = {column.name: column.kind for column in columns}
    frame, case_frame = (
        pd.DataFrame({c.name: c.cells for c in each})
        for each in (columns, case_columns)
    )
    if baseline:
        identifier.set_params(baseline=find_baseline(frame, baseline))
    skpure.Campaign.create(
        campaign,
        make_pipeline(skpure.preprocessing.ArmEncoder(kinds=kinds), identifier),
        pd.DataFrame({column.name: column.values for column in columns}),
        table=frame,
        cases=case_frame if cases else None,
        metadata={
            "columns": kinds,
            "case_columns": {column.name: column.kind for column in case_columns},
            "reward_name": reward_name,
        },
    ).close()

    click.echo(
        f"Created {campaign} for the {method} method, with "
        f"{count(len(table), 'arm')} from {table.source}."
    )
    _echo_arms(table, columns, frame, levels)
    if baseline:
        click.echo(f"The baseline is: {_name(frame, identifier.baseline)}")
    if cases:
        titles = one_line(", ".join(case_frame), 200)
        click.echo(f"{count(len(case_frame), 'case')}, with the columns {titles}.")
        click.echo(f"The first case is: {_name(case_frame, 0)}")
    is_bounded = options["reward_range"] or (options["noise"] is not None and not cases)
    if method != "bayesian" and not is_bounded:
        message = "Without --reward-range or --noise, the answer will not be certified."
        if cases:
            message = "Without --reward-range, a proof needs nearly the whole table."
        warnings.warn(message, stacklevel=1)


def _read_arms(
    path: str, form: Form, levels: bool, stated: dict[str, tuple[str, ...]]
) -> Table:
    """With `levels`, labels are left out, also of the kinds that were `stated`."""
    from skpure._tables.levels import combine_levels, looks_like_levels, read_levels

    if levels:
        labels = stated.pop("label")
        factors = [name for names in stated.values() for name in names]
        table, notes = read_levels(path, form, factors, labels)
        if notes:
            click.echo(describe_unstored(notes))
        return combine_levels(table)
    table = read_table(path, form)
    if looks_like_levels(table):
        warnings.warn(
            f"Each row of {table.source} is read as one arm, but its columns look like "
            "lists of levels. For all their combinations, start again with --levels.",
            stacklevel=1,
        )
    return table


def _stated_kinds(table: Table, stated: dict[str, tuple[str, ...]]) -> dict[str, str]:
    kinds: dict[str, str] = {}
    for kind, names in stated.items():
        for name in map(table.require, names):
            if kinds.setdefault(name, kind) != kind:
                raise ValueError(f"{name} cannot be {kinds[name]} and {kind}.")
    return kinds


def _echo_arms(
    table: Table, columns: list[Column], frame: pd.DataFrame, levels: bool
) -> None:
    """Say enough of what was read for a misreading to show."""
    from skpure.cli._columns import describe_columns

    if table.header_row > 1:
        click.echo(f"Row {table.header_row} is the header; what is above is left out.")
    click.echo(describe_columns(columns, list_levels=levels))
    if levels:
        return
    click.echo(f"The first arm is row {table.row_numbers[0]}: {_name(frame, 0)}")
    if (repeats := frame.duplicated().to_numpy()).any():
        warnings.warn(
            f"Row {table.row_numbers[repeats.argmax()]} repeats an earlier row "
            f"({count(int(repeats.sum()), 'repeat')} in all). Each is a separate arm.",
            stacklevel=1,
        )


def _name(frame: pd.DataFrame, row: int) -> str:
    return one_line(arm_name(row, frame.iloc[row]), 60)


def _read_cases(path: str, form: Form) -> list[Column]:
    from skpure._tables.cases import decide_case_columns

    try:
        return decide_case_columns(read_table(path, form))
    except ValueError as error:  # its advice must name the options for this file
        options = "--(?=sheet|header-row|delimiter)"
        raise ValueError(re.sub(options, "--cases-", str(error))) from None


def _identifier(
    method: str,
    norm_bound: float | None,
    kernel: str | None,
    settings: tuple[str, ...],
    minimize: bool,
    budget: int | None,
    seed: int | None,
    trust_features: bool | None,
    n_best: int | None,
    threshold: float | None,
    **common: Any,
) -> Any:
    identifier = getattr(skpure, METHODS[method])(
        greater_is_better=not minimize,
        max_pulls=budget,
        random_state=seed,
        **{name: value for name, value in common.items() if value is not None},
    )
    parameters = identifier.get_params(deep=False)
    for option, name, value in [
        ("--C", "C", norm_bound),
        ("--no-trust-features", "trust_features", trust_features),
        ("--n-best", "n_best", n_best),
        ("--threshold", "threshold", threshold),
    ]:
        if value is not None:
            if name not in parameters:
                raise ValueError(f"--method {method} takes no {option}.")
            identifier.set_params(**{name: value})
    if kernel is not None:
        if method == "neural" or "embedding" not in parameters:
            raise ValueError(f"--method {method} takes no --kernel.")
        identifier.set_params(embedding=skpure.MercerEmbedding(kernel=kernel))
    elif method == "neural":
        identifier.set_params(embedding=skpure.NTKEmbedding())
    return identifier.set_params(**dict(map(_setting, settings)))


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE; got {text!r}.")
    try:
        return name, json.loads(value.lower().replace("none", "null"))
    except ValueError:
        return name, value
