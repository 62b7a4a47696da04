"""What each level of each factor does to the reward."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from skpure._inference.decision.level_effects import level_effects
from skpure._inference.decision.stop import MIN_REWARDS
from skpure._inference.model.posterior import Posterior
from skpure._methods.bayesian import Bayesian
from skpure._methods.certified import bayesian_part
from skpure._methods.models import ArmModel
from skpure._run.records import Deferred
from skpure._run.run import Run
from skpure._text import cell_text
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


def factor_effects(campaign: Campaign) -> list[Factor]:
    """Each factor, its levels in their own order or best first. None if too early."""
    run = run_of(campaign.identifier)
    if run.facts.n_rewards < MIN_REWARDS or run.violation:
        return []
    if not (factors := list(islice(_factors(campaign), _MOST_FACTORS))):
        return []
    posterior = _posterior(run, [levels for _, levels in factors])
    return [_factor(*factor, posterior, run.setting.sign) for factor in factors]


def _factor(
    name: str, levels: pd.Categorical, posterior: Posterior, sign: int
) -> Factor:
    gains, errors = level_effects(posterior, levels.codes.astype(np.intp))
    table = pd.DataFrame({"gain": gains, "error": errors}, levels.categories).dropna()
    if not levels.ordered:
        table = table.sort_values("gain", ascending=False, kind="stable")
    if len(table) > _MOST_SHOWN:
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
    return Factor(name, effects, len(levels.categories) - len(table))


def _factors(campaign: Campaign) -> Iterator[tuple[str, pd.Categorical]]:
    """Each column, or position in a sequence, whose levels several arms share."""
    kinds = campaign.kinds
    for name, column in campaign.arm_table().items():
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


def _posterior(run: Run, factors: list[pd.Categorical]) -> Posterior:
    """The method's own model or, if it has none, one of the factors."""
    if not (method := bayesian_part(run.method)):
        columns = [pd.get_dummies(levels, dtype=np.float32) for levels in factors]
        method = Bayesian(ArmModel(Deferred.of(np.hstack(columns))))
    return method.posterior(run.facts)
