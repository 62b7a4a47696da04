"""The fits of a search, as a partly filled table of settings by splits."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.model_selection._search import _yield_masked_array_for_each_param

from skpure._inference.model.table.posterior import CellPrior, Cells
from skpure._run.records import Pulls
from skpure._typing import FloatArray, IntArray, Matrix
from skpure.preprocessing._encoder import ArmEncoder

Report = dict[str, Any]  # what scikit-learn returns for one fit

# In widths of the top quarter of the scores: how far below it a fit has diverged, and
# how far below it such a score is put for the model.
_DIVERGED, _FLOOR = 10_000, 100


class Fits:
    """Has cells fitted by `run`, and keeps their reports."""

    def __init__(
        self,
        settings: list[dict[str, Any]],
        n_splits: int,
        run: Callable[[Pulls], list[Report]],
        metric: str | None,
    ) -> None:
        self.settings, self._run, self._metric = settings, run, metric
        self.features = _features(settings)
        self.is_run = np.zeros((len(settings), n_splits), dtype=bool)
        self.reports: dict[tuple[int, int], Report] = {}
        # Empty for a single metric. A callable shows its names at its first success.
        self.names: list[str] = []

    @property
    def metric(self) -> str:
        """The name of the metric that is raced: the stated one, or else the first."""
        if self._metric in self.names:
            return self._metric
        return self.names[0] if self.names else "score"

    @property
    def scores(self) -> FloatArray:
        """The table of that metric."""
        return self.table("test_scores", self.metric)

    def run(self, cells: Pulls) -> FloatArray:
        """Fit these cells, and return their scores."""
        reports = self._run(cells)
        self.reports.update(zip(zip(*cells, strict=True), reports, strict=True))
        self.is_run[cells.arms, cells.cases] = True
        for report in reports:
            if isinstance(report["test_scores"], Mapping):
                self.names = list(report["test_scores"])
        return np.array([_pick(r["test_scores"], self.metric) for r in reports])

    def table(self, field: str, metric: str = "") -> FloatArray:
        """One field of the reports, with NaN where there is no report."""
        table = np.full(self.is_run.shape, np.nan)
        for cell, report in self.reports.items():
            table[cell] = _pick(report[field], metric)
        return table

    def results(self, winner: int, with_train_scores: bool) -> dict[str, Any]:
        """The table as ``cv_results_``."""
        results: dict[str, Any] = {}
        for field in ("fit_time", "score_time"):
            times = self.table(field)
            results[f"mean_{field}"], results[f"std_{field}"] = self._moments(times)
        results.update(_yield_masked_array_for_each_param(self.settings))
        results.update(params=self.settings, n_fits=self.is_run.sum(axis=1))
        for metric in self.names or ["score"]:
            for side in ("test", "train") if with_train_scores else ("test",):
                key, scores = f"{side}_{metric}", self.table(f"{side}_scores", metric)
                results |= {f"split{j}_{key}": s for j, s in enumerate(scores.T)}
                results[f"mean_{key}"] = means = self._full_means(scores)
                results[f"std_{key}"] = self._moments(scores)[1]
                if side == "test":
                    first = winner if metric == self.metric else None
                    results[f"rank_{key}"] = self._ranks(means, first)
        return results

    def _moments(self, table: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each row's mean and standard deviation, over the splits that were run."""
        counts = self.is_run.sum(axis=1)
        with np.errstate(invalid="ignore"):
            means = np.where(self.is_run, table, 0).sum(axis=1) / counts
            squares = np.where(self.is_run, (table - means[:, None]) ** 2, 0)
            return means, np.sqrt(squares.sum(axis=1) / counts)

    def _full_means(self, scores: FloatArray) -> FloatArray:
        """Each row's mean over all splits, estimated where some were not run.

        Plain means could not be compared, since some splits are easier than others.
        """
        means, is_known = self._moments(scores)[0], np.isfinite(scores)
        floor = floor_under(scores)
        is_open = ~self.is_run.all(axis=1)
        is_open &= ((is_known & (scores >= floor)) == self.is_run).all(axis=1)
        if is_open.any() and is_known.any():
            settings, splits = np.nonzero(is_known)
            cells = Cells(settings, splits, np.maximum(scores[is_known], floor))
            estimates = CellPrior(self.features, *scores.shape).condition(cells).mean
            low, high = cells.rewards.min(), cells.rewards.max()
            means[is_open] = estimates[is_open].clip(low, high)
        return means

    def _ranks(self, means: FloatArray, first: int | None) -> IntArray:
        """Rank by mean, but failures last, and no estimate ahead of the winner."""
        keys = np.where(np.isfinite(means), -means, np.inf)
        if first is not None and np.isfinite(means[first]):
            is_tied = self.is_run.all(axis=1) & (means == means[first])
            keys[is_tied] = keys[first] = -np.inf
        return rankdata(keys, method="min").astype(np.int32)


def floor_under(scores: FloatArray) -> float:
    """Where to cut off the scores of diverged fits, or -inf if there are none.

    A model that has seen a score of -1e20 fears one in every cell that was not run.
    """
    values = np.unique(scores[np.isfinite(scores)])
    if len(values) < 3:
        return -np.inf
    quartile = values[3 * (len(values) - 1) // 4]
    width = values[-1] - quartile
    has_diverged = values[0] < quartile - _DIVERGED * width
    return float(quartile - _FLOOR * width) if has_diverged else -np.inf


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
