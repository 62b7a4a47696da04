"""The options for outcomes, limits and prices, which init and set share."""

import functools
import math
from typing import Any

import click

from skpure.cli._options import Command


def _by_name(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, float | None]:
    values: dict[str, float | None] = {}
    for text in given:
        name, _, typed = map(str.strip, text.rpartition("="))
        try:
            value = None if typed.lower() == "none" else float(typed)
        except ValueError:
            value = math.nan
        if not name or not math.isfinite(value or 0):
            raise click.BadParameter(
                f"{text!r} is not a name and a plain number, as in impurity=0.5."
            )
        if values.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} is given two values.")
    return values


def _named_number(flag: str, key: str, metavar: str, words: str) -> Any:
    return click.option(
        flag, key, multiple=True, metavar=metavar, callback=_by_name, help=words
    )


_OPTIONS = (
    _named_number(
        "--outcome",
        "outcomes",
        "NAME=EPSILON",
        "Something else that each pull measures, and a difference in it that is too "
        "small to matter. Can be repeated.",
    ),
    _named_number("--at-most", "at_most", "NAME=V", "A limit on an outcome's mean."),
    _named_number("--at-least", "at_least", "NAME=V", "Likewise, from below."),
    click.option(
        "--less-is-better",
        multiple=True,
        metavar="NAME",
        help="An outcome's direction. Otherwise more is better, unless a limit or "
        "--cost says not.",
    ),
    click.option(
        "--more-is-better", multiple=True, metavar="NAME", help="The reverse."
    ),
    click.option(
        "--outcome-range",
        type=(str, float, float),
        multiple=True,
        metavar="NAME LOW HIGH",
        help="Bounds that no reading of an outcome can pass. A certificate needs them.",
    ),
    click.option(
        "--cost",
        metavar="COLUMN",
        help="The price of a pull: a column of the arms, or an outcome. The name price "
        "also adds up columns such as ligand.price and base.price.",
    ),
    click.option(
        "--max-cost",
        type=float,
        metavar="N",
        help="The most to spend in all, in the units of --cost.",
    ),
    click.option(
        "--prefer",
        metavar="COLUMN",
        help="Among the arms that are good enough, find the one with the least of this "
        "column, or the best of this outcome.",
    ),
    click.option(
        "--trade-off",
        multiple=True,
        metavar="COLUMN",
        help="Find every arm whose reward is worth its price in this column, or in "
        "outcomes, for which it can be repeated.",
    ),
)


def decision_options(command: Command) -> Command:
    """Take them, and pass on those that were given as the request `decision`."""

    @functools.wraps(command)
    def requested(*args: Any, **arguments: Any) -> None:
        less, more = arguments.pop("less_is_better"), arguments.pop("more_is_better")
        if set(less) & set(more):
            raise click.UsageError("Give either --less-is-better or --more-is-better.")
        ranges = arguments.pop("outcome_range")
        plain = "outcomes", "at_most", "at_least", "cost", "max_cost", "prefer"
        request = {key: arguments.pop(key) for key in plain} | {
            "trade_off": list(arguments.pop("trade_off")),
            "less_is_better": {name: name in less for name in (*less, *more)},
            "outcome_range": {name: (low, high) for name, low, high in ranges},
        }
        decision = {k: v for k, v in request.items() if v not in (None, [], {})}
        command(*args, decision=decision, **arguments)

    wrapper: Command = requested
    for option in reversed(_OPTIONS):
        wrapper = option(wrapper)
    return wrapper
