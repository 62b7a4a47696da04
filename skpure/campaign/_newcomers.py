"""Which of the arms that are added midway must be tried.

They were picked for a reason that their features may not show, so each is judged by its
own rewards. More than a plate of them are a pool to search, in which each new level is
still tried.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skpure._run.records import Setting
from skpure.campaign._rows import MAX_DEFAULT_COLUMNS
from skpure.preprocessing._kinds import FEW_LEVELS

_MOST_NEWCOMERS = 384
_ARMS_OF_A_LEVEL = 5  # one alone might be held back by its other settings
_STREAM = 11


def choose_newcomers(
    read_arms: Callable[[], Any], n_old: int, kinds: Mapping[str, str], setting: Setting
) -> list[int]:
    """Some or all after the first `n_old`. `read_arms` gives a table or features."""
    if setting.n_arms - n_old <= _MOST_NEWCOMERS:
        return list(range(n_old, setting.n_arms))
    arms = read_arms()
    if sparse.issparse(arms) or np.shape(arms)[-1] > MAX_DEFAULT_COLUMNS:
        return []
    table = pd.DataFrame(arms).reset_index(drop=True).astype(str)
    order = n_old + setting.rng(0, _STREAM).permutation(setting.n_arms - n_old)
    chosen: set[int] = set()
    for name, column in table.items():
        old, new = column.iloc[:n_old], column.iloc[order]
        kind, n_levels = kinds.get(name), new.nunique()
        is_factor = kind == "categorical" or n_levels <= FEW_LEVELS
        if is_factor and kind != "label":
            unseen = new[~new.isin(old)]
            each = np.clip(_MOST_NEWCOMERS // n_levels, 1, _ARMS_OF_A_LEVEL)
            chosen.update(unseen.groupby(unseen, dropna=False).head(each).index)
    return sorted(chosen)
