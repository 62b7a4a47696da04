"""The chance that an arm has top scores on cases where the model expects none.

A model fitted to many dull arms rules out a hit, and one fitted to an arm's failures
rules out a niche in which it shines. So every arm has a small prior chance of being an
exception: on a share of the cases, uniform between 0 and 1, it scores at the top, and
on the others as modelled. Those cases are either scattered or the hardest ones, which
a search would otherwise avoid. Only the arm's own cells can rule that out.
"""

import numpy as np
from scipy.special import expit, logsumexp, ndtr

from skpure._inference.model.matrices import indicator
from skpure._inference.model.table.cell_effects import Effects, ScoreBounds
from skpure._inference.model.table.normal_scores import NormalScores
from skpure._typing import FloatArray, IntArray

_EDGES = np.append(0, np.geomspace(0.002, 1, 24))
_MIDDLES = (_EDGES[:-1] + _EDGES[1:]) / 2
SHARES = np.tile(_MIDDLES, 2)  # of scattered cases, and then of the hardest
# The chance of a hit within a niche. It is under 1, since hardness is only estimated.
_IN_NICHE = 0.9
# A niche is worth a look until this part of the variance that it adds is left. Less
# finds smaller niches, and costs cells of every arm.
_NEGLIGIBLE = 0.003


class HiddenHits:
    """Each arm's `chance` of being an exception, and what it would then score.

    Given that it is one, ``weights[arm]`` is the distribution of its share of hits
    over `SHARES`, and `score` the mean of a hit. `n_expected` is the prior number
    of exceptions among all arms. `may_have_niche` marks the arms whose cells have so
    far avoided the hardest cases.
    """

    def __init__(
        self,
        effects: Effects,
        scale: NormalScores,
        cells: ScoreBounds,
        scores: FloatArray,
        n_expected: float,
    ) -> None:
        n_arms, top = len(effects.effect), scale.high
        if np.isinf(top):
            top = 2 * scores.max(initial=scale.median) - scale.median
        line = (top + scale.median) / 2
        is_hit = scores >= line
        hitters = cells.arms[is_hit]
        threshold = scale.intervals(np.array([line]))[0]
        expected = ndtr(
            (effects.held_out_mean[is_hit] - threshold)
            / np.sqrt(effects.held_out_variance[is_hit])
        )
        # A chance p of a hit makes a cell 1 + p * surprise times as likely.
        surprise = np.full(len(scores), -1.0)
        surprise[is_hit] += 1 / np.maximum(expected, 1e-6)
        self.ease = effects.case[:, 0]
        # The cases that were measured stand for all, in saying how many are harder.
        known = np.sort(self.ease[np.unique(cells.cases)])
        ranks = np.searchsorted(known, self.ease[cells.cases], "right")
        places = ranks[:, None] / (len(known) + 1)
        by_arm = indicator(cells.arms, n_arms)
        scattered = by_arm @ np.log1p(surprise[:, None] * _MIDDLES)
        niche = by_arm @ (
            np.log1p(surprise * _IN_NICHE)[:, None] * (places <= _EDGES[1:])
        )
        log_weights = np.c_[scattered, niche] + np.tile(np.log(np.diff(_EDGES) / 2), 2)
        evidence = logsumexp(log_weights, axis=1)
        self.weights = np.exp(np.maximum(log_weights - evidence[:, None], -50))
        self.chance = expit(evidence + np.log(n_expected / n_arms))
        doubt = (np.exp(niche.clip(max=0)) * np.diff(_EDGES**3)).sum(axis=1)
        self.may_have_niche = (doubt > _NEGLIGIBLE) & (by_arm.sum(axis=1) > 0)
        n_hits = np.bincount(hitters, minlength=n_arms)
        self.score = (np.bincount(hitters, scores[is_hit], n_arms) + top) / (n_hits + 1)

    def share_moments(self) -> tuple[FloatArray, FloatArray]:
        """Return the mean and variance of each arm's share of hits, most often 0."""
        mean, square = (self.chance * (self.weights @ SHARES**p) for p in (1, 2))
        return mean, square - mean**2

    def sample(
        self, n_samples: int, arms: IntArray, rng: np.random.Generator
    ) -> tuple[IntArray, IntArray, FloatArray]:
        """Draw exceptions: the sample, position in `arms` and share of each."""
        draws = rng.random((n_samples, len(arms)), np.float32)
        rows, columns = np.nonzero(draws < self.chance[arms].astype(np.float32))
        levels = draws[rows, columns] / self.chance[arms[columns]]
        below = self.weights.cumsum(axis=1)[arms[columns], :-1] < levels[:, None]
        return rows, columns, SHARES[below.sum(axis=1)]
