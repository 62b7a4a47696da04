"""Which arms could still put an answer wrong, or improve it."""

from typing import NamedTuple

import numpy as np

from skpure._inference.decision.scenarios import Scenarios
from skpure._inference.model.posterior import Posterior
from skpure._inference.question import Comparisons, LineQuestion, Question, WithinLimits
from skpure._typing import BoolArray, FloatArray, IntArray

# A plan compares rivals with this many of the selected arms. Each costs a pass.
_MAX_PIVOTS = 4
_N_PLANNING_SAMPLES = 384
# The part of the rivals' pulls that looks for a better answer, and not for a wrong
# one. In a contest, a better answer makes every comparison cheaper.
SEARCH_SHARE = 0.4
_TINY = 1e-300


class Doubts(NamedTuple):
    """How much the comparisons of an answer hang on each arm.

    `rivals` weighs each arm by the doubt about it, and sums to 1. `pivots` is each
    arm's share in being the other side. `p_kept` and `p_good` are the pivots' chances
    to stay in the exact answer, and within ε of it.
    """

    rivals: FloatArray
    pivots: FloatArray
    p_kept: FloatArray
    p_good: FloatArray


class Selection(NamedTuple):
    """The arms that a `posterior` has `selected`, which are to be right to ε."""

    posterior: Posterior
    question: Question
    selected: IntArray
    epsilon: float

    @property
    def comparisons(self) -> Comparisons:
        """What has to be settled."""
        return self.question.comparisons(
            self.selected, self.posterior.allowed, self.posterior.mean
        )

    @property
    def has_one_line(self) -> bool:
        """Whether one line divides the arms, so that a design can sharpen it."""
        return isinstance(self.question, LineQuestion)

    def misplaced(self, margin: float, max_pivots: int = _MAX_PIVOTS) -> FloatArray:
        """Return each arm's chance to put the answer wrong by more than `margin`."""
        posterior, question, selected, _ = self
        return question.misplaced(posterior, selected, margin, max_pivots)

    def close_calls(self) -> FloatArray:
        """Return each arm's chance to be misplaced, or 1 if it may set the line."""
        chances = self.misplaced(0.0)
        chances[self.comparisons.pivots] = 1
        return chances

    def contenders(self, delta: float) -> BoolArray:
        """Mark the answer, and enough rivals to hold the exact one by chance 1 - δ."""
        chances = self.misplaced(0.0)
        chances[self.selected] = 1
        ordered = np.sort(chances)
        n_unlikely = np.searchsorted(np.cumsum(ordered), delta, side="right")
        return chances >= np.append(ordered, np.inf)[n_unlikely]

    def draw(
        self, arms: IntArray, rng: np.random.Generator, n: int = _N_PLANNING_SAMPLES
    ) -> Scenarios:
        """Draw the means of some arms."""
        return Scenarios.draw(self.posterior, self.question, arms, n, rng)

    def doubts(self, rng: np.random.Generator) -> Doubts:
        """Weigh each rival by its chance to put the answer wrong, or to improve it."""
        if isinstance(self.question, WithinLimits):
            rivals = self._doubts_in_pairs(self.question, rng)
            return Doubts(rivals, *np.zeros((3, len(rivals))))
        draws, epsilon = self.screened(rng), self.epsilon
        arms, comparisons = draws.arms, self.comparisons
        is_rival, threat = comparisons.rivals, self.misplaced(epsilon)
        columns = np.flatnonzero(np.isin(arms, self.selected))
        pivots, p_kept, p_good = np.zeros((3, len(is_rival)))
        if not comparisons.is_contest:
            # Counting sees heavy tails, and the normal law sees what is rarely drawn.
            is_wrong = draws.excess(columns) > epsilon
            threat[arms] = np.maximum(threat[arms], is_wrong.mean(axis=0))
            pivots[comparisons.pivots] = p_good[comparisons.pivots] = 1
            return Doubts(_shares((threat + _TINY) * is_rival), pivots, p_kept, p_good)

        p_kept[arms], p_good[arms] = draws.p_good(0.0), draws.p_good(epsilon)
        rivals = (1 - SEARCH_SHARE) * _shares((threat + _TINY) * is_rival)
        rivals += SEARCH_SHARE * _shares(p_kept * is_rival)
        # The pivot is the weakest selected arm, in the draws nearest to an error.
        own, others = draws.means[:, columns], draws.means[:, is_rival[arms]]
        gaps = others.max(axis=1, initial=-np.inf) - own.min(axis=1)
        weakest = own[np.argsort(gaps)[-len(gaps) // 4 :]].argmin(axis=1)
        pivots[arms[columns]] = np.bincount(weakest, None, len(columns))
        return Doubts(_shares(rivals), _shares(pivots), p_kept, p_good)

    def screened(self, rng: np.random.Generator) -> Scenarios:
        """Draw the arms that could matter to a plan."""
        posterior, question, selected, epsilon = self
        return self.draw(question.screen(posterior, selected, epsilon, 0.01)[0], rng)

    def _doubts_in_pairs(
        self, question: WithinLimits, rng: np.random.Generator
    ) -> FloatArray:
        """Each arm has a bar of its own, and shares its doubt with that one's arm."""
        draws, doubts = self.screened(rng), np.zeros(len(self.posterior.mean))
        excess = draws.excess(np.flatnonzero(np.isin(draws.arms, self.selected)))
        for margin, share in (self.epsilon, 1 - SEARCH_SHARE), (0.0, SEARCH_SHARE):
            # Counting sees heavy tails, and the normal law sees what is rarely drawn.
            threat = self.misplaced(margin)
            counted = np.mean(excess > margin, axis=0)
            threat[draws.arms] = np.maximum(threat[draws.arms], counted)
            doubts += share * _shares((threat + _TINY) * self.posterior.allowed)
        errors = question.errors(self.posterior, self.epsilon)
        return shared_with_opponents(doubts, self.comparisons, errors)


def shared_with_opponents(
    doubts: FloatArray, comparisons: Comparisons, errors: FloatArray
) -> FloatArray:
    """Split each arm's doubt with its opponent, by the variances of their means."""
    assert comparisons.opponents is not None
    has_one = np.isfinite(comparisons.offset)
    opponents = np.where(has_one, comparisons.opponents, np.arange(len(doubts)))
    theirs = doubts * errors[opponents] / (errors + errors[opponents] + _TINY)
    return doubts - theirs + np.bincount(opponents, theirs, len(doubts))


def _shares(weights: FloatArray) -> FloatArray:
    return weights / (weights.sum() or 1)
