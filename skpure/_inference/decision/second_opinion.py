"""Check a model's recommendation against each arm's own rewards.

A model judges an arm in part by the others, and so can overlook one that is unlike
them. Here each rival's own rewards weigh two accounts of it: that it is beyond its bar
by more than a margin, and that the model's estimate is right. This is Wald's
sequential test, so it may be repeated after every round.

An arm that is left out must not pass the weakest selected arm, and a selected one must
not fall below the best that is left out. With a threshold, the bar of both is the line.

Arms that were never measured have no rewards to speak for them. Among very many of them
the model's far tail decides, so their chances to pass are added up with a wider one.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, roots_hermitenorm

from skpure._inference.decision.margins import least_margin
from skpure._inference.model.posterior import Posterior
from skpure._inference.question import Question
from skpure._typing import BoolArray, FloatArray, IntArray

# Features have earned trust once they predict differences of this many ε. With fewer,
# an ordinary exception to them could hide a better arm.
_WELL_BEYOND = 3.0
# The likelihood ratio at which a single rival bars a stop. With lower ones, lucky
# single rewards keep a run going.
_VETO, _VETO_WITH_TRUST = 2.0, 10.0
# Without trust, one rival is also taken to be an exception, and the average ratio
# bounds the chance of missing it. The bound is tight if it lies just beyond the margin.
# That is likely while the bar is within ε of the crowd, and has at least this chance
# once the bar stands out. More costs pulls of every arm.
_JUST_BEYOND = 0.4
# So few rivals make no crowd, and the bound is taken in full.
_FEW_RIVALS = 4
# An answer of several arms can be wrong in several places. This share of the arms that
# are within so many ε of their bar is taken to be exceptions, and at least one arm.
_CROWDED_SHARE, _NEAR = 0.5, 2.0
# Unless the noise is known, repeats must have had the chance to show what happens in
# this share of pulls, such as a reaction that fails outright.
_OCCASIONAL = 0.2
_N_REPEATED = 3  # arms share those repeats
# Checks aim at this share of a veto, or each round would raise new ones.
_AIM = 0.5
# The share by which one round of checks may add to an arm's pulls. More overshoots.
_CHECK_GROWTH = 0.5
# For averaging over the bar, which is itself uncertain.
_NODES, _NODE_WEIGHTS = roots_hermitenorm(7)
_FARTHEST = 1e9  # standard deviations of the rewards
_NO_FIT = -1e9  # stands for a log-likelihood of -inf, which cannot be subtracted


class SecondOpinion:
    """What the arms' own rewards say against the answer `selected`.

    `risk` is on the scale of δ, and bars a stop if it is above. Each of the
    `newcomers` has to be ruled out by its own rewards.
    """

    def __init__(
        self,
        posterior: Posterior,
        question: Question,
        selected: IntArray,
        epsilon: float,
        delta: float,
        newcomers: Sequence[int] = (),
    ) -> None:
        self._posterior, mean, own = posterior, posterior.mean, posterior.own_rewards
        comparisons = question.comparisons(selected, posterior.allowed)
        self._is_rival, self._sides = comparisons.rivals, comparisons.sides
        if comparisons.is_contest:
            left_out = np.where(self._is_rival & (self._sides > 0), mean, -np.inf)
            self._pivot: int | None = selected[mean[selected].argmin()]
            opponents = np.where(self._sides > 0, self._pivot, left_out.argmax())
            # A lone winner is pulled so often that the model defers to its rewards.
            # Those of several are as unsure as their own rewards leave them.
            sds = posterior.sd.copy()
            if len(selected) > 1:
                sds[own.arms] = np.maximum(sds[own.arms], own.sds)
            self._bars, self._bar_sds = mean[opponents], sds[opponents]
            self._is_rival[selected] = len(selected) > 1
        else:
            self._pivot = pivot = question.baseline
            self._bars = np.full(len(mean), question.line(mean))
            sd = 0.0 if pivot is None else posterior.sd[pivot]
            self._bar_sds = np.full(len(mean), sd)
        self._epsilon, self._delta = epsilon, delta
        self.trusts_features = posterior.predicted_spread >= _WELL_BEYOND * epsilon
        self._veto = np.full(len(posterior.mean), _VETO_WITH_TRUST)
        if not self.trusts_features:  # an arm never measured may then be anywhere
            self._veto[:] = delta
            self._veto[own.arms] = _VETO
        self._veto[list(newcomers)] = delta
        self._fit = np.maximum(own.log_likelihood(posterior.mean[own.arms]), _NO_FIT)
        crowd = np.median(mean[self._is_rival]) if self._is_rival.any() else 0.0
        heights = np.abs(self._bars - crowd) / epsilon
        least = _FEW_RIVALS / max(int(self._is_rival.sum()), _FEW_RIVALS)
        self._just_beyond = np.maximum(1 / (1 + heights**2), max(_JUST_BEYOND, least))
        if not question.is_answered_by_one_arm:
            is_near = self._is_rival & (np.abs(mean - self._bars) < _NEAR * epsilon)
            most = 2 * question.n_leaders if comparisons.is_contest else np.inf
            self._just_beyond[:] = np.clip(_CROWDED_SHARE * is_near.sum(), 1, most)
        n_repeats = posterior.n_repeats
        self._repeats_due = np.log(delta) / np.log1p(-_OCCASIONAL) - n_repeats
        self._ratios = self.ratios(epsilon)
        self.risk = max(self._risk(epsilon), (1 - _OCCASIONAL) ** n_repeats)

    def ratios(self, margin: float) -> FloatArray:
        """Return how much likelier each rival's rewards are, `margin` past its bar."""
        posterior, own = self._posterior, self._posterior.own_rewards
        bars = self._bars + self._sides * margin + self._bar_sds * _NODES[:, None]
        weights = _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
        ratios = 1.0 * ((self._sides < 0) | (bars < posterior.ceiling))
        sides = self._sides[own.arms]
        likeliest = sides * np.maximum(sides * bars[:, own.arms], sides * own.means)
        logs = own.log_likelihood(likeliest) - self._fit
        ratios[:, own.arms] *= np.exp(np.minimum(logs, 50))
        return weights @ ratios * self._is_rival

    def surprises(self, margin: float) -> FloatArray:
        """Return each unmeasured rival's chance to be `margin` past its bar."""
        mean, sd = self._posterior.mean, self._posterior.surprise_sd
        leads = self._sides * (mean - self._bars) - margin
        is_open = (sd > 0) & self._is_rival
        is_open &= (self._sides < 0) | (self._bars + margin < self._posterior.ceiling)
        return is_open * ndtr(leads / np.where(is_open, sd, 1))

    @property
    def vetoes(self) -> BoolArray:
        """Which rivals bar a stop by themselves."""
        return self._ratios > self._veto

    def objectors(self, margin: float) -> BoolArray:
        """Return the rivals whose rewards come close to refusing this `margin`."""
        return self.ratios(margin) > _AIM * self._veto

    def least_margin(self, start: float) -> float:
        """Return the least margin, from `start` up, that the rivals allow.

        It is infinite if one could be anywhere, and the rewards have no ceiling.
        """

        def is_refused(margin: float) -> bool:
            return self._risk(margin) > self._delta

        if self._repeats_due > 0:  # any two arms may then yet change places
            spread = float(np.ptp(self._posterior.mean[self._posterior.allowed]))
            start = max(start, spread, 2 * self._epsilon)
        low = max(start, self._epsilon)
        if self.risk <= self._delta or not is_refused(low):
            return start
        if is_refused(_FARTHEST * self._posterior.scale):
            return np.inf
        return least_margin(is_refused, low)

    def checks(self, counts: IntArray) -> FloatArray:
        """Return the next pulls towards a stop, given `counts` of rewards so far."""
        posterior, pivot = self._posterior, self._pivot
        wanted = np.zeros(len(counts))
        if self.risk > self._delta:
            aim = self._veto * _AIM
            if self._average_risk(self._ratios) > self._delta:
                aim = np.minimum(aim, self._delta / self._just_beyond)
            rivals = np.flatnonzero(self._ratios > aim)
            gaps = np.maximum(self._sides * (self._bars - posterior.mean), 0)[rivals]
            pulls_per_nat = 2 * posterior.noise_variance[rivals]
            pulls_per_nat /= (gaps + self._epsilon) ** 2
            nats = np.log(self._ratios[rivals] / aim[rivals])
            wanted[rivals] = np.maximum(nats * pulls_per_nat, 1)
            chances = self.surprises(self._epsilon)
            if chances.sum() > self._delta:
                order = np.argsort(chances)
                wanted[order[np.cumsum(chances[order]) > _AIM * self._delta]] = 1
        if pivot is not None:
            # Every comparison rests on this arm, so it needs the root of their squares.
            least = max(float(np.linalg.norm(counts[wanted > 0])), 2.0)
            wanted[pivot] = max(least - counts[pivot], wanted[pivot])
        wanted = np.minimum(wanted, 1 + _CHECK_GROWTH * counts)
        if self._repeats_due > 0:  # they are of most use among the leading arms
            means = np.where(posterior.allowed & (counts > 0), posterior.mean, -np.inf)
            leading = np.argsort(-means)[: min(_N_REPEATED, np.isfinite(means).sum())]
            each = np.ceil(self._repeats_due) / max(len(leading), 1)
            wanted[leading] = np.maximum(wanted[leading], each)
        return wanted

    def _risk(self, margin: float) -> float:
        ratios = self._ratios if margin == self._epsilon else self.ratios(margin)
        single = self._delta * float(np.max(ratios / self._veto))
        return max(single, self._average_risk(ratios), self.surprises(margin).sum())

    def _average_risk(self, ratios: FloatArray) -> float:
        n_rivals = max(int(np.count_nonzero(self._is_rival)), 1)
        risk = float(self._just_beyond @ ratios) / n_rivals
        return 0.0 if self.trusts_features else risk
