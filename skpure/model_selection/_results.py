"""A partly filled table of fits as ``cv_results_``."""

from typing import Any

import numpy as np
from sklearn.model_selection._search import _yield_masked_array_for_each_param

from skpure._typing import BoolArray, FloatArray, IntArray
from skpure.model_selection._fits import Fits

_N_SWEEPS = 20  # between the means of the settings and the effects of the splits


def cv_results(fits: Fits, winner: int, with_train_scores: bool) -> dict[str, Any]:
    """``GridSearchCV``'s columns, and the number of fits of each setting."""
    results: dict[str, Any] = {}
    is_run = fits.is_run
    for field in ("fit_time", "score_time"):
        times = fits.table(field)
        results[f"mean_{field}"] = _plain_means(times, is_run)
        results[f"std_{field}"] = _spreads(times, is_run)
    results.update(_yield_masked_array_for_each_param(fits.settings))
    results.update(params=fits.settings, n_fits=is_run.sum(axis=1))
    for metric in fits.names or ["score"]:
        for side in ("test", "train") if with_train_scores else ("test",):
            key, scores = f"{side}_{metric}", fits.table(f"{side}_scores", metric)
            results |= {f"split{j}_{key}": s for j, s in enumerate(scores.T)}
            results[f"mean_{key}"] = means = estimated_means(scores, is_run)
            results[f"std_{key}"] = _spreads(scores, is_run)
            if side == "test":
                first = winner if metric == fits.metric else None
                results[f"rank_{key}"] = _ranks(means, fits.is_full, first)
    return results


@np.errstate(all="ignore")
def estimated_means(scores: FloatArray, is_run: BoolArray) -> FloatArray:
    """Each setting's mean over all the splits: exact if all were run, NaN if none.

    Otherwise it is the mean of its own scores, less how much easier their splits are.
    Nothing is borrowed from its neighbours in the grid, which the race has compared
    on one metric only.
    """
    means = _plain_means(scores, is_run)
    is_open = np.isfinite(means) & ~is_run.all(axis=1)
    if not is_open.any():
        return means
    levelled = _plain_means(scores - _split_effects(scores, is_run), is_run)
    known = scores[np.isfinite(scores)]
    return np.where(is_open, levelled.clip(known.min(), known.max()), means)


def _split_effects(scores: FloatArray, is_run: BoolArray) -> FloatArray:
    """How much higher each split scores, by the settings that were run on several."""
    effects, variances = np.zeros(scores.shape[1]), _spreads(scores, is_run) ** 2
    if not (is_usable := np.isfinite(variances)).any():
        return effects
    scores, is_run = scores[is_usable], is_run[is_usable]
    variances = variances[is_usable]
    # A setting that scatters far more than the most studied one, as one that diverges
    # does, says little about the splits.
    usual = variances[np.lexsort((variances, -is_run.sum(axis=1)))[0]]
    weights = is_run * np.where(variances > usual, usual / variances, 1)[:, None]
    totals = weights.sum(axis=0).clip(min=1)
    for _ in range(_N_SWEEPS):
        means = _plain_means(scores - effects, is_run)
        residuals = np.where(is_run, scores - means[:, None], 0)
        effects = (weights * residuals).sum(axis=0) / totals
        effects -= effects.mean()
    return effects


@np.errstate(all="ignore")
def _plain_means(table: FloatArray, is_run: BoolArray) -> FloatArray:
    return np.where(is_run, table, 0).sum(axis=1) / is_run.sum(axis=1)


@np.errstate(all="ignore")
def _spreads(table: FloatArray, is_run: BoolArray) -> FloatArray:
    """Standard deviations. One split of several does not show that they agree."""
    squares = (table - _plain_means(table, is_run)[:, None]) ** 2
    is_known = is_run.sum(axis=1) >= min(2, is_run.shape[1])
    return np.where(is_known, np.sqrt(_plain_means(squares, is_run)), np.nan)


def _ranks(means: FloatArray, is_exact: BoolArray, first: int | None) -> IntArray:
    """Rank by mean, with NaN last, and no estimate ahead of the winner."""
    keys = -means
    if first is not None and not np.isnan(means[first]):
        keys[is_exact & (means == means[first])] = keys[first] = -np.inf
    # SciPy 1.12's rankdata takes infinities of both signs for a NaN.
    return (1 + np.searchsorted(np.sort(keys), keys)).astype(np.int32)
