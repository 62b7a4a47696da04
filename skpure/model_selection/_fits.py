"""The fits of a search, as a partly filled table of settings by splits."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skpure._inference.tally import Pulls
from skpure._outcome import Outcome
from skpure._typing import BoolArray, FloatArray, Matrix
from skpure.preprocessing._encoder import ArmEncoder

FitReport = dict[str, Any]  # what scikit-learn returns for one fit
TIMES = ("fit_time", "score_time")
_LEAST_TIME = 1e-6  # seconds; a coarse clock may read zero


class Fits:
    """Has cells fitted by `run`, and keeps their reports."""

    def __init__(
        self,
        settings: list[dict[str, Any]],
        n_splits: int,
        run: Callable[[Pulls], list[FitReport]],
        metric: str | None,
    ) -> None:
        self.settings, self._run, self._metric = settings, run, metric
        self.features = _features(settings)
        self.is_run = np.zeros((len(settings), n_splits), dtype=bool)
        self.scores = np.full(self.is_run.shape, np.nan)  # of the metric that is raced
        self.reports: dict[tuple[int, int], FitReport] = {}
        # Empty for a single metric. A callable shows its names at its first success.
        self.names: list[str] = []

    @property
    def metric(self) -> str:
        """The name of the metric that is raced: the stated one, or else the first."""
        if self._metric in self.names:
            return self._metric
        return self.names[0] if self.names else "score"

    @property
    def is_tried(self) -> BoolArray:
        """Which settings were run on some split."""
        return self.is_run.sum(axis=1) > 0

    @property
    def is_full(self) -> BoolArray:
        """Which settings were run on every split."""
        return self.is_run.sum(axis=1) == self.is_run.shape[1]

    @property
    def has_fitted(self) -> bool:
        """Whether any fit has succeeded."""
        return any(report["fit_error"] is None for report in self.reports.values())

    def run(self, cells: Pulls) -> None:
        """Fit these cells."""
        reports = self._run(cells)
        self.reports.update(zip(zip(*cells, strict=True), reports, strict=True))
        self.is_run[cells.arms, cells.cases] = True
        for report in reports:
            if isinstance(report["test_scores"], Mapping):
                self.names = list(report["test_scores"])
        scores = [_pick(report["test_scores"], self.metric) for report in reports]
        self.scores[cells.arms, cells.cases] = scores

    def preference(self, prefer: Any) -> dict[str, Any]:
        """The parameters of an identifier that prefers settings as a search does."""
        if prefer is None:
            return {}
        if callable(prefer):
            values = [prefer(dict(setting)) for setting in self.settings]
            for setting, value in zip(self.settings, values, strict=True):
                if not isinstance(value, Real | np.bool_) or value != value:
                    raise ValueError(
                        f"prefer must give a number for each setting, but gave "
                        f"{value!r} for {setting}. For no limit, give math.inf."
                    )
            return {"prefer": np.nan_to_num(np.array(values, float))}
        # Times span decades, so they are compared on a log scale.
        a_tenth = Outcome(math.log(1.1), greater_is_better=False, noise=0)
        return {"prefer": prefer, "outcomes": {prefer: a_tenth}}

    def log_times(self, names: Iterable[str], cells: Pulls) -> dict[str, FloatArray]:
        """The outcomes of some cells, for a run that has a `preference` for time."""
        reports = [self.reports[cell] for cell in zip(*cells, strict=True)]
        return {
            name: np.log([max(report[name], _LEAST_TIME) for report in reports])
            for name in names
        }

    def table(self, field: str, metric: str = "") -> FloatArray:
        """One field of the reports, with NaN where there is no report."""
        table = np.full(self.is_run.shape, np.nan)
        for cell, report in self.reports.items():
            table[cell] = _pick(report[field], metric)
        return table


def _pick(value: Any, metric: str) -> float:
    """A failed fit has one `error_score` for all the metrics of a callable."""
    return float(value[metric] if isinstance(value, Mapping) else value)


def _features(settings: list[dict[str, Any]]) -> Matrix:
    """Encode each number by its place in the grid, whose steps the user chose."""
    columns = {}
    for name in sorted({name for setting in settings for name in setting}):
        values: list[Any] = [setting.get(name) for setting in settings]
        numbers = sorted({value for value in values if _is_number(value)})
        places = {number: place for place, number in enumerate(numbers)}
        cells = (places[value] if _is_number(value) else value for value in values)
        columns[name] = np.fromiter(cells, dtype=object)
    table = pd.DataFrame(columns or {"none": np.zeros(len(settings))})
    return ArmEncoder().set_output(transform="default").fit_transform(table)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value
