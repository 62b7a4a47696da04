"""Choose which fits to make, with settings as the arms and splits as the cases."""

import math
from dataclasses import replace

import numpy as np

from skpure._guarantee import Guarantee
from skpure._run import amendments
from skpure._run.guarantee import guarantee_of
from skpure._run.records import Pulls
from skpure._run.run import Run
from skpure._typing import FloatArray
from skpure.model_selection._fits import Fits

_ROUNDING = 1e-9  # by which an area under a curve, say, can pass its bound
_TERMS = "Here an arm is a setting, and a case is a split."


def race(run: Run, fits: Fits, least_round: int) -> tuple[int, Guarantee]:
    """Fit until the run is done and its winner has every split. Return the winner.

    Only a full row gives the winner's true score, and shows that none of its fits fail.
    """
    budget = run.budget or fits.is_run.size
    while n_left := budget - len(fits.reports):
        if is_planned := not run.done:
            ids = run.ask(least=least_round)[:n_left]
            cells = run.ledger.pulls(ids)
        else:
            splits = np.flatnonzero(~fits.is_run[run.state.best_arm])[:n_left]
            cells = Pulls(np.full(len(splits), run.state.best_arm), splits)
        if not cells.arms.size:
            break
        scores = _without_rounding(fits.run(cells), run.setting.high)
        is_scored = np.isfinite(scores)
        failed = np.union1d(run.notes.excluded, cells.arms[~is_scored]).astype(np.intp)
        if len(failed) == run.setting.n_arms:
            return 0, no_guarantee(
                run.setting.delta, "Every setting failed on a split."
            )
        if is_planned:
            run.record(ids[is_scored], scores[is_scored])
        amendments.exclude(run, failed)  # as a mean of NaN ranks last in a full search
        if not is_planned:
            arms, splits = cells.take(is_scored)
            amendments.observe(run, arms, scores[is_scored], cases=splits)
        run.conclude()
    guarantee = guarantee_of(run)
    return _winner(run, fits), replace(guarantee, scope=(_TERMS, *guarantee.scope))


def no_guarantee(delta: float, reason: str) -> Guarantee:
    """A guarantee that claims nothing."""
    return Guarantee("none", math.inf, delta, False, reason=reason)


def _without_rounding(scores: FloatArray, high: float | None) -> FloatArray:
    if high is None:
        return scores
    return np.where((high < scores) & (scores < high + _ROUNDING), high, scores)


def _winner(run: Run, fits: Fits) -> int:
    """The run's choice, or else the first setting that is known to be as good."""
    means = fits.table("test_scores", fits.metric).mean(axis=1)
    if np.isnan(means[run.state.best_arm]):
        return int(run.state.best_arm)
    return int(np.where(np.isfinite(means), means, -np.inf).argmax())
