"""Readings of the outcomes that a pull measures besides its reward."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from skpure._inference.tally import Pulls
from skpure._messages import Message
from skpure._run.ledger import CANCELLED, Ledger, Readings
from skpure._run.records import Setting
from skpure._typing import IntArray
from skpure._validation import MAX_REWARD, is_reward


def check_outcomes(outcomes: Any, n_pulls: int, setting: Setting) -> Readings:
    """Return one float for each pull and outcome given, with NaN for a missing one."""
    if outcomes is None:
        return {}
    if not isinstance(outcomes, Mapping | pd.DataFrame):
        raise TypeError(
            "outcomes must map each outcome's name to its values, as in "
            f"{{'impurity': values}}; got {type(outcomes).__name__}."
        )
    readings = {}
    for name, given in outcomes.items():
        check_known(name, setting.outcomes, "Nothing was kept.")
        cells = np.atleast_1d(np.asarray(given, dtype=object))
        try:
            values = np.where(pd.isna(cells), np.nan, cells).astype(float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The outcome {name!r} must be numbers: {error}") from None
        if values.shape != (n_pulls,):
            raise ValueError(
                f"The outcome {name!r} has shape {values.shape}, but {n_pulls} pulls "
                f"need shape {(n_pulls,)}. Give NaN where it is missing."
            )
        least = 0 if name == setting.cost else -MAX_REWARD
        is_valid = np.isnan(values) | is_reward(values) & (values >= least)
        if not is_valid.all():
            raise ValueError(
                f"The outcome {name!r} is {values[~is_valid][0]}, but must lie from "
                f"{least:g} to {MAX_REWARD:g}. Nothing was kept."
            )
        readings[name] = values
    return readings


def check_known(name: Any, outcomes: Mapping[str, Any], advice: str = "") -> None:
    """Refuse the name of an outcome that was not declared."""
    if name not in outcomes:
        known = ", ".join(map(repr, outcomes)) or "none"
        template = "There is no outcome {!r}: `outcomes` has {}.{}"
        raise ValueError(Message(template, name, known, advice and f" {advice}"))


def match_lacking(ledger: Ledger, pulls: Pulls, name: str) -> IntArray:
    """For each of some pulls, the oldest one like it that still lacks an outcome."""
    lacking = np.flatnonzero(
        np.isnan(ledger.outcome(name)) & (ledger.status != CANCELLED)
    )
    had, given = (pd.Series(p.cell_ids) for p in (ledger.pulls(lacking), pulls))
    had, given = (
        pd.MultiIndex.from_arrays([ids, ids.groupby(ids).cumcount()])
        for ids in (had, given)
    )
    if (missing := np.flatnonzero((rows := had.get_indexer(given)) < 0)).size:
        raise ValueError(
            f"Arm {pulls.arms[missing[0]]} has no pull that still lacks {name!r}. "
            "Nothing was kept."
        )
    return lacking[rows]
