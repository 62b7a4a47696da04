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
from skpure._tables.table import Form, read_table
from skpure._text import arm_name, count, one_line
from skpure.cli._options import TABLE_FILE, parse_delimiter, reads_table

if TYPE_CHECKING:
    from skpure._tables.columns import Column

METHODS = {
    "bayesian": "BayesianIdentifier",
    "certified": "CertifiedIdentifier",
    "adaptive": "AdaptiveElimination",
    "fixed": "FixedElimination",
    "anytime": "AnytimeElimination",
    "neural": "NeuralElimination",
    "rage": "RAGE",
    "action": "ActionElimination",
}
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
    help="Bounds that no reward can pass. A certificate needs these or --noise. With "
    "--cases, one may be inf or -inf.",
)
@click.option(
    "--noise",
    type=float,
    help="One pull's sub-Gaussian scale: for normal noise, the standard deviation.",
)
@click.option("--minimize", is_flag=True, help="Look for the smallest reward.")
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
    campaign: str, arms: str, cases: str | None, form: Form, **options: Any
) -> None:
    """Start the new file CAMPAIGN, to find the best row of ARMS.

    ARMS is a CSV, TSV or xlsx table with a header and one row for each candidate. The
    kind of each column is worked out and printed; the options --numeric to --label
    overrule it, and can be repeated. An existing file is never overwritten.
    """
    import pandas as pd
    from sklearn.pipeline import make_pipeline

    from skpure._tables.columns import decide_columns
    from skpure.cli._columns import describe_columns

    if os.path.lexists(campaign):
        raise ValueError(f"{campaign} already exists, and init never overwrites.")
    case_form = replace(form, **{k: options.pop(f"cases_{k}") for k in _OWN_FORM})
    identifier = _identifier(**{k: v for k, v in options.items() if k not in KINDS})
    if cases and not hasattr(identifier, "n_cases"):
        raise ValueError("--cases needs --method bayesian or certified.")
    table = read_table(arms, form)
    case_columns = _read_cases(cases, case_form) if cases else []
    overrides: dict[str, str] = {}
    for kind in KINDS:
        for name in map(table.require, options[kind]):
            if overrides.setdefault(name, kind) != kind:
                raise ValueError(f"{name} cannot be {overrides[name]} and {kind}.")
    columns = decide_columns(table, overrides)
    kinds = {column.name: column.kind for column in columns}
    values = pd.DataFrame({column.name: column.values for column in columns})
    encoder = skpure.preprocessing.ArmEncoder(kinds=kinds)
    frame, case_frame = (
        pd.DataFrame({c.name: c.cells for c in each})
        for each in (columns, case_columns)
    )
    metadata = {
        "columns": kinds,
        "case_columns": {column.name: column.kind for column in case_columns},
    }
    skpure.Campaign.create(
        campaign,
        make_pipeline(encoder, identifier),
        values,
        table=frame,
        cases=case_frame if cases else None,
        metadata=metadata,
    ).close()

    click.echo(
        f"Created {campaign} for {type(identifier).__name__}, with "
        f"{count(len(table), 'arm')} from {table.source}."
    )
    if table.header_row > 1:
        click.echo(f"Row {table.header_row} is the header; what is above is left out.")
    click.echo(describe_columns(columns))
    first = arm_name(0, (column.cells[0] for column in columns))
    click.echo(f"The first arm is row {table.row_numbers[0]}: {one_line(first, 60)}")
    if cases:
        first = arm_name(0, case_frame.iloc[0])
        titles = one_line(", ".join(case_frame), 200)
        click.echo(f"{count(len(case_frame), 'case')}, with the columns {titles}.")
        click.echo(f"The first case is: {one_line(first, 60)}")
    if (repeats := frame.duplicated().to_numpy()).any():
        warnings.warn(
            f"Row {table.row_numbers[repeats.argmax()]} repeats an earlier row "
            f"({count(int(repeats.sum()), 'repeat')} in all). Each is a separate arm.",
            stacklevel=1,
        )
    is_bounded = options["reward_range"] or (options["noise"] is not None and not cases)
    if options["method"] != "bayesian" and not is_bounded:
        needed = "--reward-range" if cases else "--reward-range or --noise"
        message = f"Without {needed}, the answer will not be certified."
        warnings.warn(message, stacklevel=1)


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
    **common: Any,
) -> Any:
    identifier = getattr(skpure, METHODS[method])(
        greater_is_better=not minimize,
        max_pulls=budget,
        random_state=seed,
        **{name: value for name, value in common.items() if value is not None},
    )
    parameters = identifier.get_params(deep=False)
    if norm_bound is not None:
        if "C" not in parameters:
            raise ValueError(f"--method {method} takes no --C.")
        identifier.set_params(C=norm_bound)
    if trust_features is not None:
        if "trust_features" not in parameters:
            raise ValueError(f"--method {method} takes no --no-trust-features.")
        identifier.set_params(trust_features=trust_features)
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
