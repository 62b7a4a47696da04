"""The arms in order, each with its estimates and what was measured of it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skpure._run.ledger import TOLD, UNASKED
from skpure._text import arm_name, owners_of
from skpure._typing import FloatArray, IntArray
from skpure.campaign import Campaign
from skpure.identifiers._base import run_of
from skpure.plot._rows import ranked_summary


class Leader(NamedTuple):
    """An arm with its own `columns`. `estimates` is its row of the summary."""

    arm: int
    columns: dict[str, Any]
    estimates: dict[str, Any]
    rewards: FloatArray
    n_observed: int
    n_cases: int
    is_selected: bool
    is_baseline: bool

    @property
    def levels(self) -> dict[str, Any]:
        """Its columns, without those that only describe another."""
        properties = owners_of(self.columns)
        return {k: cell for k, cell in self.columns.items() if k not in properties}

    @property
    def name(self) -> str:
        """Its cells, or else its number."""
        return arm_name(self.arm, self.levels.values())

    @property
    def interval(self) -> tuple[float, float, float]:
        """Its mean and the two ends, which are the mean if the method has none."""
        mean = self.estimates["mean"]
        return (
            mean,
            self.estimates.get("lower", mean),
            self.estimates.get("upper", mean),
        )


class Ranking:
    """The summary without excluded arms. Only the rows that are asked for are read."""

    def __init__(self, campaign: Campaign) -> None:
        self._campaign, self._run = campaign, run_of(campaign.identifier)
        self._summary = ranked_summary(campaign.identifier)
        self._baseline = self._run.setting.question.baseline

    def top(self, n: int) -> list[Leader]:
        """The first `n` arms."""
        return self._describe(self._summary.head(n))

    def baseline(self) -> Leader | None:
        """The baseline, wherever it stands."""
        if self._baseline is None:
            return None
        return self._describe(self._summary.loc[[self._baseline]])[0]

    def _describe(self, rows: pd.DataFrame) -> list[Leader]:
        ledger, arms = self._run.ledger, rows.index.to_numpy()
        own, selected = self._campaign.arm_table(arms), set(self._run.selected.tolist())
        told = np.flatnonzero((ledger.status == TOLD) & np.isin(ledger.arm, arms))
        positions = pd.Series(told).groupby(ledger.arm[told]).indices
        leaders = []
        for (arm, *cells), estimates in zip(
            own.itertuples(name=None), rows.to_dict("records"), strict=True
        ):
            ids = told[positions.get(arm, [])]
            leaders.append(
                Leader(
                    arm,
                    dict(zip(own.columns, cells, strict=True)),
                    estimates,
                    ledger.reward[ids],
                    n_observed=int(np.count_nonzero(ledger.round[ids] == UNASKED)),
                    n_cases=count_cases(ledger.case[ids]),
                    is_selected=arm in selected,
                    is_baseline=arm == self._baseline,
                )
            )
        return leaders


def count_cases(cases: IntArray) -> int:
    """How many different cases some pulls were made on."""
    return len(np.unique(cases[cases >= 0]))
