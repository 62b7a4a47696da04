"""Choose which fits to make, with settings as the arms and splits as the cases."""

import math
import re
from dataclasses import replace

import numpy as np

from skpure._guarantee import Guarantee
from skpure._run import amendments
from skpure._run.guarantee import guarantee_of
from skpure._run.records import Pulls
from skpure._run.run import Run
from skpure._typing import FloatArray
from skpure._warn import warn_unconverged
from skpure.model_selection._fits import Fits, floor_under

# A round has a fit for each worker, and at least this many, so that up to this many
# workers all make the same fits.
_LEAST_ROUND = 8
_FIRST_SPLITS_STREAM = 13
_ROUNDING = 1e-9  # by which an area under a curve, say, can pass its bound
_WORDS = {
    "an arm": "a setting",
    "arm": "setting",
    "Arm": "Setting",
    "case": "split",
    "cell": "fit",
    "pull": "fit",
    "reward": "score",
    "max_pulls": "max_fits",
    "BayesianIdentifier": "certify=False",
    "CertifiedIdentifier": "certify=True",
    "a wider reward_range": "a higher max_score",
}


def race(
    run: Run, fits: Fits, max_fits: int | None, n_workers: int
) -> tuple[int, Guarantee]:
    """Fit until the run is done and nothing is owed. Return the winner."""
    run.budget = max_fits
    if message := run.method.warning(run.state, run.facts, run.limits()):
        warn_unconverged(_in_terms_of_fits(message))
    floor = -np.inf
    while n_left := (max_fits or fits.is_run.size) - len(fits.reports):
        cells = Pulls(*(part[:n_left] for part in _owed(run, fits, floor)))
        if is_planned := not cells.arms.size:
            if run.done:
                break
            ids = run.ask(least=max(_LEAST_ROUND, n_workers))[:n_left]
            cells = run.ledger.pulls(ids)
        scores = _without_rounding(fits.run(cells), run.setting.high)
        if max_fits is None and len(scores) == len(fits.reports):
            floor = floor_under(scores)
        is_scored, scores = np.isfinite(scores), np.maximum(scores, floor)
        failed = np.union1d(run.notes.excluded, cells.arms[~is_scored]).astype(np.intp)
        if len(failed) == run.setting.n_arms:
            reason = "Every setting failed on some split."
            return 0, no_guarantee(run.setting.delta, reason)
        if is_planned:
            run.record(ids[is_scored], scores[is_scored])
        amendments.exclude(run, failed)  # as a mean of NaN ranks last in a full search
        if not is_planned:
            arms, splits = cells.take(is_scored)
            amendments.observe(run, arms, scores[is_scored], cases=splits)
        run.conclude()
    return _winner(run, fits), _reworded(guarantee_of(run))


def no_guarantee(delta: float, reason: str) -> Guarantee:
    """A guarantee that claims nothing."""
    return Guarantee("none", math.inf, delta, False, reason=reason)


def _owed(run: Run, fits: Fits, floor: float) -> Pulls:
    """The fits that are due now, whatever the model thinks of them.

    Every setting is tried, as one may be invalid, or unlike its neighbours. That comes
    first, unless there is a budget. In the end the winner is run on every split, for
    its true score, and to show that none of its fits fail.

    The run sees no score below `floor`. That can only flatter the rivals, unless the
    winner has such a score too. The full search then has to decide.
    """
    if run.done and (fits.scores[run.state.best_arm] < floor).any():
        return Pulls(*np.nonzero(~fits.is_run & run.facts.allowed[:, None]))
    untried = np.flatnonzero(~fits.is_run.any(axis=1))
    if run.done and not (is_run := fits.is_run[run.state.best_arm]).all():
        splits = np.flatnonzero(~is_run)
        return Pulls(np.full(len(splits), run.state.best_arm), splits)
    if run.budget is not None and not run.done:
        untried = untried[:0]
    rng = run.setting.rng(0, _FIRST_SPLITS_STREAM)
    splits = np.resize(rng.permutation(fits.is_run.shape[1]), len(untried))
    return Pulls(untried, rng.permutation(splits))


def _without_rounding(scores: FloatArray, high: float | None) -> FloatArray:
    if high is None:
        return scores
    return np.where((high < scores) & (scores < high + _ROUNDING), high, scores)


def _winner(run: Run, fits: Fits) -> int:
    """The best of the full rows, if the run's choice is one, and else that choice."""
    means = fits.scores.mean(axis=1)
    if np.isnan(means[run.state.best_arm]):
        return int(run.state.best_arm)
    return int(np.where(np.isfinite(means), means, -np.inf).argmax())


def _reworded(guarantee: Guarantee) -> Guarantee:
    return replace(
        guarantee,
        statement=_in_terms_of_fits(guarantee.statement),
        scope=tuple(map(_in_terms_of_fits, guarantee.scope)),
        assumptions=tuple(map(_in_terms_of_fits, guarantee.assumptions)),
        reason=_in_terms_of_fits(guarantee.reason),
    )


def _in_terms_of_fits(text: str) -> str:
    return re.sub(rf"\b({'|'.join(_WORDS)})(?=s?\b)", lambda m: _WORDS[m[0]], text)
