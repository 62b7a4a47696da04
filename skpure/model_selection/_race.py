"""Choose which fits to make, with settings as the arms and splits as the cases."""

import math
from dataclasses import replace

import numpy as np

from skpure._guarantee import Guarantee
from skpure._inference.question import Best
from skpure._inference.tally import Pulls
from skpure._messages import Option, Reader
from skpure._run import amendments
from skpure._run.guarantee import bare_guarantee
from skpure._run.ledger import TOLD
from skpure._run.run import Run
from skpure._typing import BoolArray, FloatArray, IntArray
from skpure._warn import warn_unconverged
from skpure.model_selection._fits import Fits
from skpure.model_selection._results import estimated_means

# A round has a fit for each worker, and at least this many, so that up to this many
# workers all make the same fits.
_LEAST_ROUND = 8
_FIRST_SPLITS_STREAM = 13
# If so many fits have all failed, and three for each setting, the rest will too.
_MOST_FAILURES = 64
# A fit has diverged if it is this many times as far below the best score as the next
# few are, and as epsilon. No model can square a score beyond the limit.
_DIVERGED, _NEXT_FEW, _SCORE_LIMIT = 10_000, 8, 1e50
_ROUNDING = 1e-9  # by which an area under a curve, say, can pass its bound


class Race:
    """Fits what a run asks for, and what is due whatever its model thinks.

    A model that has seen a score of -1e20 fears one in every cell. So it is shown sound
    scores only, and a setting that fails or diverges leaves the run. Arithmetic alone
    then says whether that setting could still win, and if so it is fitted in full.
    """

    def __init__(
        self, run: Run, fits: Fits, max_fits: int | None, n_workers: int
    ) -> None:
        self._run, self._fits, self._max_fits = run, fits, max_fits
        self._round_size = max(_LEAST_ROUND, n_workers)
        self._is_sound = np.zeros_like(fits.is_run)
        self._has_left = np.zeros(len(fits.settings), dtype=bool)
        run.budget = max_fits

    def finish(self) -> tuple[int, Guarantee]:
        """Fit until nothing is left to settle, or to spend. Return the winner."""
        run, fits = self._run, self._fits
        if message := run.method.warning(run.state, run.facts, run.limits()):
            warn_unconverged(_InTermsOfFits().word(message))
        while n_left := (self._max_fits or fits.is_run.size) - len(fits.reports):
            cells, ids = Pulls(*(part[:n_left] for part in self._due(n_left))), None
            if not (cells.arms.size or self._has_left.all() or run.done):
                cells = run.ledger.pulls(ids := self._planned(n_left))
            if not cells.arms.size:
                break
            fits.run(cells)
            self._learn(cells, ids)
        winner, guarantee = self._verdict()
        return winner, _reworded(guarantee)

    def _planned(self, n_left: int) -> IntArray:
        """The run's next pulls. A budget's last fit is kept for an untried leader."""
        self._run.ask(least=self._round_size)
        n_kept = n_left > 1 and not self._fits.is_tried.all()
        return self._run.ledger.pending()[: n_left - n_kept]

    def _due(self, n_left: int) -> Pulls:
        """The fits that come before any that the run plans.

        Every setting is tried, as one may be invalid, or unlike its neighbours. That
        comes first, unless there is a budget. In the end the leader is run on every
        split, for its true score, and to show that none of its fits fail.
        """
        run, fits = self._run, self._fits
        if self._has_left.all():
            return self._contenders() if fits.has_fitted else self._last_tries()
        is_leader = np.arange(len(fits.settings)) == run.state.best_arm
        is_untried = ~fits.is_tried
        if not run.done and self._max_fits is not None:
            is_ending = n_left <= _LEAST_ROUND and self._is_sound.any()
            return self._first_tries(is_untried & is_leader & is_ending)
        if not run.done:
            return self._first_tries(is_untried)
        for cells in (
            self._missing(~self._has_left[:, None] & self._hopeless_split()),
            self._missing(is_leader[:, None]),
            self._first_tries(is_untried),
        ):
            if cells.arms.size:
                return cells
        return self._contenders()

    def _missing(self, is_wanted: BoolArray) -> Pulls:
        return Pulls(*np.nonzero(is_wanted & ~self._fits.is_run))

    def _first_tries(self, is_wanted: BoolArray) -> Pulls:
        settings = np.flatnonzero(is_wanted)
        rng = self._run.setting.rng(0, _FIRST_SPLITS_STREAM)
        splits = np.resize(rng.permutation(self._fits.is_run.shape[1]), len(settings))
        return Pulls(settings, rng.permutation(splits))

    def _last_tries(self) -> Pulls:
        """Fits at random, in case it was the splits that made all the others fail."""
        fits, cells = self._fits, self._missing(np.array(True))
        n_tries = max(_MOST_FAILURES, 3 * len(fits.settings)) - len(fits.reports)
        rng = self._run.setting.rng(0, _FIRST_SPLITS_STREAM)
        return cells.take(rng.permutation(len(cells.arms))[: max(n_tries, 0)])

    def _hopeless_split(self) -> BoolArray:
        """A split that has only let settings down, as it would leader after leader."""
        is_sound = self._is_sound
        let_down = (self._fits.is_run & ~is_sound)[is_sound.any(axis=1)].sum(axis=0)
        is_hopeless = (let_down > 1) & ~is_sound.any(axis=0)
        return is_hopeless & (is_hopeless.cumsum() == 1)

    def _contenders(self) -> Pulls:
        """The fits that are missing of settings that have left, yet could win."""
        is_full, ceilings = self._fits.is_full, self._ceilings()
        best = np.fmax.reduce(ceilings[is_full], initial=-np.inf)
        return self._missing((self._has_left & (ceilings > best))[:, None])

    def _ceilings(self) -> FloatArray:
        """The highest mean that each setting could have, or NaN after a failure."""
        fits, high = self._fits, self._run.setting.high
        top = fits.scores[self._is_sound].max(initial=-np.inf if high is None else high)
        if self._has_left.all():
            top = np.inf
        with np.errstate(all="ignore"):
            return np.where(fits.is_run, fits.scores, top).mean(axis=1)

    def _learn(self, cells: Pulls, ids: IntArray | None) -> None:
        """Give the run the sound scores of these fits, which are its `ids` if any."""
        run, table = self._run, self._fits.scores
        self._is_sound = _is_sound(table, run.setting.epsilon)
        self._has_left |= (self._fits.is_run & ~self._is_sound).any(axis=1)
        self._has_left |= (table > _SCORE_LIMIT).any()  # any setting may hide another
        if self._has_left.all():
            return
        is_kept = self._is_sound[cells] & ~self._has_left[cells.arms]
        scores = _without_rounding(table[cells][is_kept], run.setting.high)
        times = self._fits.log_times(run.setting.outcomes, cells.take(is_kept))
        if ids is not None:
            run.record(ids[is_kept], scores, outcomes=times)
        self._withdraw()
        if ids is None:
            settings, splits = cells.take(is_kept)
            amendments.observe(run, settings, scores, cases=splits, outcomes=times)
        run.conclude(warn_if_short=False)  # `finish` has said it, in terms of fits

    def _withdraw(self) -> None:
        """Take the settings that have left out of the run, with their wild scores."""
        run, ledger = self._run, self._run.ledger
        amendments.exclude(run, np.flatnonzero(self._has_left))
        pending, told = ledger.pending(), np.flatnonzero(ledger.status == TOLD)
        if (unwanted := pending[self._has_left[ledger.arm[pending]]]).size:
            amendments.cancel(run, unwanted)
        amendments.void(run, told[~self._is_sound[ledger.pulls(told)]])
        run.note(retried=False, voided=False)  # no claim rests on those settings

    def _verdict(self) -> tuple[int, Guarantee]:
        """The winner, which has been fitted, and what can be claimed of it."""
        run, fits, setting = self._run, self._fits, self._run.setting
        means, is_full = estimated_means(fits.scores, fits.is_run), fits.is_full
        leader = int(run.state.best_arm)
        has_leader = not self._has_left.all() and fits.is_tried[leader]
        if has_leader:
            winner = leader
            if is_full[leader] and isinstance(setting.question, Best):
                winner = self._best(means, is_full)
        else:
            winner = self._best(means, fits.is_tried)
        rivals = np.delete(np.where(self._has_left, self._ceilings(), np.nan), winner)
        if not np.isfinite(means[winner]):
            reason = "The best mean score is not finite, so nothing can be compared."
            return winner, no_guarantee(setting.delta, reason)
        is_exact = self._has_left.all() and is_full[winner]
        if (rivals > means[winner]).any() or not (has_leader or is_exact):
            reason = (
                "The budget ran out before a setting that may be better was fitted."
            )
            return winner, no_guarantee(setting.delta, reason)
        if is_exact:
            return winner, Guarantee(
                "certified" if run.method.can_certify else "estimated",
                setting.epsilon,
                setting.delta,
                met=True,
                scope=("Every setting that could win was fitted on every split.",),
                statement="the recommended setting is within {} of the best",
            )
        claim = bare_guarantee(run)
        if not is_full[winner] and (~np.isnan(fits.scores) & ~self._is_sound).any():
            doubt = "Some fits diverged, as the winner may on a split that was not run."
            claim = replace(claim, calibrated=False, scope=(*claim.scope, doubt))
        return winner, claim

    def _best(self, means: FloatArray, among: BoolArray) -> int:
        """The first with the highest mean or, if all are NaN, with any score."""
        has_no_score = np.isnan(self._fits.scores).all(axis=1)
        return int(np.lexsort((has_no_score, -means, ~among))[0])


def no_guarantee(delta: float, reason: str) -> Guarantee:
    """A guarantee that claims nothing."""
    return Guarantee("none", math.inf, delta, False, reason=reason)


def _is_sound(scores: FloatArray, epsilon: float) -> BoolArray:
    """Which scores come of fits that neither failed nor diverged."""
    is_sound = np.abs(scores) <= _SCORE_LIMIT
    if not (values := np.unique(scores[is_sound])[::-1]).size:
        return is_sound
    width = values[0] - values[min(len(values) // 4, _NEXT_FEW)]
    return is_sound & (scores >= values[0] - _DIVERGED * max(width, epsilon))


def _without_rounding(scores: FloatArray, high: float | None) -> FloatArray:
    if high is None:
        return scores
    return np.where((high < scores) & (scores < high + _ROUNDING), high, scores)


class _InTermsOfFits(Reader):
    """Words a run's messages with a search's nouns and parameters."""

    def __init__(self) -> None:
        super().__init__(
            arm="setting", case="split", cell="fit", pull="fit", reward="score"
        )

    def option(self, option: Option) -> str:
        if option.name == "method":
            return f"certify={option.value == 'CertifiedIdentifier'}"
        if option.name == "reward_range":
            return super().option(Option("max_score", option.value and option.value[1]))
        return "max_fits" if option.name == "max_pulls" else super().option(option)


def _reworded(guarantee: Guarantee) -> Guarantee:
    word = _InTermsOfFits().word
    return replace(
        guarantee,
        statement=word(guarantee.statement),
        scope=tuple(map(word, guarantee.scope)),
        assumptions=tuple(map(word, guarantee.assumptions)),
        reason=word(guarantee.reason),
    )
