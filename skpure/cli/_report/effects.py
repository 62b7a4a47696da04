"""The report's panels on the effect of each factor's levels."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from skpure._inference.decision.level_effects import level_effects
from skpure._inference.model.arms.posterior import Posterior
from skpure._methods.bayesian import BayesianMethod
from skpure._methods.modelled import MIN_REWARDS, ModelledMethod
from skpure._run.records import Deferred
from skpure._run.run import Run
from skpure._text import cell_text, one_line
from skpure.campaign import Campaign
from skpure.cli._report.bars import Bar, place_bars
from skpure.cli._report.words import Words
from skpure.identifiers._base import run_of

_MOST_FACTORS, _MOST_LEVELS, _LONGEST_LEVEL = 8, 200, 60
# Of more levels, the best and the worst are shown, and numbers are put in ranges.
_MOST_SHOWN, _N_RANGES = 12, 5


class Level(NamedTuple):
    """A row of a panel. `verdict` is "better", "worse" or "unclear"."""

    name: str
    effect: str
    bar: Bar
    verdict: str


class Factor(NamedTuple):
    """A panel, which leaves out `n_hidden` middling levels."""

    name: str
    levels: list[Level]
    n_hidden: int


def factor_effects(campaign: Campaign, words: Words) -> list[Factor]:
    """A panel for each factor, all on one scale. None without enough results."""
    run = run_of(campaign.identifier)
    if run.facts.n_rewards < MIN_REWARDS or run.violation:
        return []
    if not (factors := list(islice(_factors(campaign), _MOST_FACTORS))):
        return []
    posterior, tables = _posterior(run, [levels for _, levels in factors]), []
    for _, levels in factors:
        gains, halves = level_effects(posterior, levels.codes.astype(np.intp))
        table = pd.DataFrame(
            {"gain": gains, "half": halves}, levels.categories
        ).dropna()
        if not levels.ordered:
            table = table.sort_values("gain", ascending=False, kind="stable")
        if len(table) > _MOST_SHOWN:
            table = pd.concat(
                [table.head(_MOST_SHOWN // 2), table.tail(_MOST_SHOWN // 2)]
            )
        tables.append(table)
    gains, halves = pd.concat(tables).to_numpy().T
    effects = words.sign * gains
    if np.abs(effects).max(initial=0) < 10.0 ** (1 - words.decimals):
        words = replace(words, decimals=words.decimals + 1)
    bars = iter(place_bars(np.c_[effects, effects - halves, effects + halves], 0.0))
    return [
        Factor(
            name,
            [
                Level(
                    one_line(str(level), _LONGEST_LEVEL) or "(blank)",
                    words.number(words.sign * gain, "+"),
                    next(bars),
                    "better" if gain > half else "worse" if gain < -half else "unclear",
                )
                for level, gain, half in table.itertuples()
            ],
            len(levels.categories) - len(table),
        )
        for (name, levels), table in zip(factors, tables, strict=True)
    ]


def _factors(campaign: Campaign) -> Iterator[tuple[str, pd.Categorical]]:
    """Each column, or position in a sequence, whose levels several arms share."""
    kinds = campaign.metadata.get("columns")
    for name, column in campaign.arm_table().items():
        kind = kinds.get(name) if isinstance(kinds, dict) else None
        cells = column.map(cell_text)
        parts = {} if kind in ("label", "text") else {str(name): cells}
        if kind == "sequence":
            parts = {
                f"{name}, position {i + 1}": cells.str[i].fillna("")
                for i in range(cells.str.len().max())
                if cells.str[i].nunique(dropna=False) > 1
            }
        for title, part in parts.items():
            levels = _levels(part, is_numeric=kind in ("numeric", None))
            if 1 < len(levels.categories) <= min(len(part) / 2, _MOST_LEVELS):
                yield title, levels


def _levels(cells: pd.Series, *, is_numeric: bool) -> pd.Categorical:
    """Levels, which are ordered if they are numbers with one unit or none."""
    distinct = pd.Index(cells.unique())
    parts = distinct.str.extract(r"^\s*([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)\s*(\D*)$")
    if not is_numeric or parts[0].isna().any() or parts[1].nunique() > 1:
        return pd.Categorical(cells)
    numbers = pd.Series(parts[0].to_numpy(float), distinct).sort_values()
    if len(numbers) <= _MOST_SHOWN:
        return pd.Categorical(cells, numbers.index, ordered=True)
    ranges = np.array_split(numbers.index.to_numpy(), _N_RANGES)
    names = {cell: f"{part[0]} to {part[-1]}" for part in ranges for cell in part}
    order = list(dict.fromkeys(names.values()))
    return pd.Categorical(cells.map(names), order, ordered=True)


def _posterior(run: Run, factors: list[pd.Categorical]) -> Posterior:
    """The method's own model or, if it has none, one of the factors."""
    method = run.method
    if not isinstance(method, ModelledMethod):
        columns = [pd.get_dummies(levels, dtype=np.float32) for levels in factors]
        method = BayesianMethod(Z=Deferred.of(np.hstack(columns)))
    return method.posterior(run.facts)
