"""What each level of each factor does to the reward."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from skpure._inference.decision.level_effects import level_effects
from skpure._inference.decision.stop import MIN_REWARDS
from skpure._inference.model.posterior import Posterior
from skpure._methods.bayesian import Bayesian
from skpure._methods.certified import bayesian_part
from skpure._methods.estimates import reach
from skpure._methods.models import ArmModel
from skpure._run.records import Deferred
from skpure._text import cell_text, owners_of
from skpure._typing import BoolArray, IntArray
from skpure.campaign import Campaign
from skpure.identifiers._base import run_of

_MOST_FACTORS, _MOST_LEVELS = 8, 200
# Of more levels, the best and the worst are shown, and numbers are put in ranges.
_MOST_SHOWN, _N_RANGES = 12, 5


class Effect(NamedTuple):
    """A level's distance from the average of all arms, give or take `error`."""

    level: str
    size: float
    error: float
    verdict: str  # "better", "worse" or "unclear"


class Factor(NamedTuple):
    """A factor's effects, without those of `n_hidden` middling levels."""

    name: str
    effects: list[Effect]
    n_hidden: int


class Pair(NamedTuple):
    """The mean of the arms at each level of one factor and each of another."""

    means: pd.DataFrame  # NaN where there is no such arm
    counts: IntArray  # of rewards
    chosen: BoolArray  # whether a selected arm is there
    is_average: bool  # of several arms
    is_partial: bool  # some levels are not shown


class Factors:
    """A campaign's factors, and what they do. There are none while it is too early."""

    def __init__(self, campaign: Campaign) -> None:
        self._run = run = run_of(campaign.identifier)
        is_early = run.facts.n_rewards < MIN_REWARDS or run.violation
        self.levels = (
            {} if is_early else dict(islice(_factors(campaign), _MOST_FACTORS))
        )

    @cached_property
    def effects(self) -> list[Factor]:
        """Each factor, its levels in their own order or best first."""
        sign = self._run.setting.sign
        return [_factor(*each, self._posterior, sign) for each in self.levels.items()]

    def pair(self) -> Pair | None:
        """The two crossed factors that account for most of the arms' differences."""
        if len(self.levels) < 2:
            return None
        run, allowed = self._run, self._run.facts.allowed
        means = np.clip(self._posterior.mean, *reach(run.facts))
        arms = pd.DataFrame(
            {
                "mean": run.setting.sign * means,
                "count": run.facts.reward_counts(),
                "chosen": np.isin(np.arange(len(allowed)), run.selected),
            }
        )[allowed]
        levels = pd.DataFrame(self.levels)[allowed]
        shown = {f.name: [effect.level for effect in f.effects] for f in self.effects}
        explained = {}
        for names in combinations(sorted(shown, key=lambda f: -len(shown[f])), 2):
            groups = arms.groupby([levels[name] for name in names], observed=True)
            if groups.ngroups > levels[list(names)].nunique().max():
                explained[groups["mean"].transform("mean").var()] = names, groups
        if not explained:
            return None
        names, groups = explained[max(explained)]
        rows, columns = (pd.Index(shown[name], name=name) for name in names)
        cells = groups.agg({"mean": "mean", "count": "sum", "chosen": "any"})
        cells = cells.reindex(pd.MultiIndex.from_product([rows, columns]))
        mean, count, chosen = cells.to_numpy(float).T.reshape(3, len(rows), -1)
        return Pair(
            pd.DataFrame(mean, rows, columns),
            np.nan_to_num(count).astype(np.intp),
            chosen > 0,
            groups.ngroups < len(arms),
            np.count_nonzero(np.isfinite(mean)) < groups.ngroups,
        )

    @cached_property
    def _posterior(self) -> Posterior:
        """The method's own model or, if it has none, one of the factors."""
        if not (method := bayesian_part(self._run.method)):
            columns = [
                pd.get_dummies(f, dtype=np.float32) for f in self.levels.values()
            ]
            method = Bayesian(ArmModel(Deferred.of(np.hstack(columns))))
        return method.posterior(self._run.facts)


def _factor(
    name: str, levels: pd.Categorical, posterior: Posterior, sign: int
) -> Factor:
    gains, errors = level_effects(posterior, levels.codes.astype(np.intp))
    table = pd.DataFrame({"gain": gains, "error": errors}, levels.categories).dropna()
    if not levels.ordered:
        table = table.sort_values("gain", ascending=False, kind="stable")
    if n_hidden := max(0, len(table) - _MOST_SHOWN):
        table = pd.concat([table.head(_MOST_SHOWN // 2), table.tail(_MOST_SHOWN // 2)])
    effects = [
        Effect(
            str(level),
            sign * gain,
            error,
            "better" if gain > error else "worse" if gain < -error else "unclear",
        )
        for level, gain, error in table.itertuples()
    ]
    return Factor(name, effects, n_hidden)


def _factors(campaign: Campaign) -> Iterator[tuple[str, pd.Categorical]]:
    """Each column, or position in a sequence, whose levels several arms share."""
    kinds, table = campaign.kinds, campaign.arm_table()
    for name, column in table.drop(columns=list(owners_of(table))).items():
        kind = kinds.get(name)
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
