"""``skpure compare``: from finished logs to an answer."""

from dataclasses import fields
from typing import Any

import click

from skpure._tables.table import Form
from skpure.cli._options import (
    TABLE_FILE,
    case_options,
    gate_option,
    reads_table,
    top_option,
)


@click.command(short_help="Judge finished logs, with no campaign.")
@click.argument("files", type=TABLE_FILE, nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--reward-column",
    "reward",
    metavar="COLUMN",
    help="The column that holds the scores.  [default: reward]",
)
@click.option(
    "--arm",
    multiple=True,
    metavar="COLUMN",
    help="The column that names the candidate. Without it, each file is one. Repeat to "
    "combine columns.",
)
@click.option(
    "--case",
    multiple=True,
    metavar="COLUMN",
    help="The column that names the test case. Repeat to combine columns.  [default: "
    "one with a name such as doc_id]",
)
@click.option("--wide", is_flag=True, help="Each column of numbers is a candidate.")
@click.option(
    "--only",
    multiple=True,
    metavar="COLUMN=VALUE",
    help="Read only the rows that meet this. Can be repeated.",
)
@click.option("--minimize", is_flag=True, help="Less is better.")
@click.option("--epsilon", type=float, help="How far below the best is good enough.")
@gate_option
@click.option(
    "--ignore-missing",
    is_flag=True,
    help="At that gate, leave out the scores that a candidate lacks, as missing at "
    "random. Otherwise it must pass even if they are the worst.",
)
@click.option(
    "--baseline",
    metavar="NAME",
    help="The candidate to hold the others against.  [default: the best or, with "
    "--no-worse-than, the first]",
)
@click.option(
    "--reward-range",
    type=float,
    nargs=2,
    metavar="LOW HIGH",
    help="Bounds that no score can pass.",
)
@click.option(
    "--delta",
    type=float,
    default=0.05,
    show_default=True,
    help="The chance of error to allow.",
)
@case_options
@top_option
@click.option("--json", "as_json", is_flag=True, help="Write JSON, for programs.")
@reads_table
def compare(
    files: tuple[str, ...], form: Form, top: int, as_json: bool, **options: Any
) -> None:
    """Rank the candidates in finished logs, and say what holds on new cases.

    Each FILE is a CSV, TSV, JSON Lines or xlsx table of scores. Candidates are compared
    case by case. Repeats are averaged, and some results may be missing.

    With --no-worse-than, the exit status is 0 for yes, 3 for no, and 4 for too close to
    tell.

    \b
      skpure compare results.csv --arm model --case question --reward-column score
      skpure compare out/*/samples_arc_easy_*.jsonl --reward-column acc
      skpure compare scores.xlsx --wide
      skpure compare prod.jsonl new.jsonl --reward-column ok --no-worse-than 0.02
    """
    from skpure._views.comparison import comparison_json, comparison_text
    from skpure._workflow import comparing
    from skpure._workflow.logs import LogColumns, read_logs

    layout = LogColumns(
        **{field.name: options.pop(field.name) for field in fields(LogColumns)}
    )
    result = comparing.compare(read_logs(files, form, layout), **options)
    click.echo(comparison_json(result) if as_json else comparison_text(result, top))
    click.get_current_context().exit(int(result.verdict or 0))
