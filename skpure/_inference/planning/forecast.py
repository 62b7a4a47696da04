"""What the planners of a proof share. Nothing here bears on its validity."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from skpure._inference.model.posterior import Posterior
from skpure._inference.tally import Sample, Tally
from skpure._typing import FloatArray, IntArray

FEW_PULLS = 16
_N_SAMPLES = 128
_N_NODES = 8


class Forecast(NamedTuple):
    """What the model believes of each arm, and how often it was measured."""

    means: FloatArray
    sds: FloatArray
    tally: Tally
    difference_sds: Callable[[int], FloatArray]
    p_best: FloatArray
    best_mean: float
    counts: IntArray

    @classmethod
    def of(cls, posterior: Posterior, sample: Sample, rng: np.random.Generator) -> Self:
        """Summarise a posterior that was fitted to `sample`."""
        n_arms = len(posterior.mean)
        positions = np.flatnonzero(posterior.allowed[posterior.arms])
        draws = posterior.sample(_N_SAMPLES, rng, positions)
        winners = posterior.arms[positions[draws.argmax(axis=1)]]
        return cls(
            posterior.mean,
            posterior.sd,
            sample.tally(),
            posterior.difference_sd,
            np.bincount(winners, minlength=n_arms) / len(winners),
            float(draws.max(axis=1).mean()),
            np.bincount(sample.arms, minlength=n_arms),
        )


class Proposal(NamedTuple):
    """A round: a count for every arm, the candidate, and the bets on it."""

    counts: IntArray
    candidate: int
    bets: Any
    pulls_to_go: float  # predicted, until the certificate


class RoundSizes(NamedTuple):
    """The sizes that a round may take: a multiple of `batch`, or all that is `left`."""

    batch: int
    left: int
    spent: int
    n_rounds: int  # of the present proof, so far

    def least(self, pulls_to_go: float) -> float:
        """A floor under the size, which rises as rounds go by so that runs end."""
        overdue = min(0.3, 0.01 * 1.2 ** max(min(self.n_rounds - 26, 99), 0))
        share = np.clip(
            2 * pulls_to_go / max(self.spent, 1), overdue, max(overdue, 0.025)
        )
        return max(float(share) * self.spent, min(2 * pulls_to_go, FEW_PULLS))

    def size(self, wanted: float) -> int:
        """The nearest size to `wanted`."""
        batches = max(1, round(float(min(wanted, self.left)) / self.batch))
        return min(batches * self.batch, self.left)


def round_at_random(
    weights: FloatArray | IntArray, size: int, rng: np.random.Generator
) -> IntArray:
    """Whole counts that sum to `size`, each its share rounded up or down at random."""
    bounds = np.cumsum(weights)
    marks = np.floor(bounds / bounds[-1] * size + rng.uniform(0, 1 - 1e-6))
    return np.diff(marks, prepend=0).astype(np.intp)


def cautious_gaps(gaps: FloatArray, sds: FloatArray, least: float) -> FloatArray:
    """The gaps to bet on, given normal beliefs about the true ones.

    A unit of evidence costs 1 / gap² pulls, so the bet that saves the most pulls is
    on the mean under that weighting. A gap under `least`, or too small to tell
    from zero yet, is left to other bets.
    """
    sds = np.maximum(sds, 1e-3 * least)
    low = np.maximum(np.maximum(least, sds / 6), gaps - 3.5 * sds)
    step = (np.maximum(gaps + 2 * sds, low + sds) / low) ** (1 / _N_NODES)
    powers = np.arange(_N_NODES).reshape((-1,) + (1,) * step.ndim) + 0.5
    nodes = low * step**powers
    logs = -(((nodes - gaps) / sds) ** 2) / 2
    weights = np.exp(logs - logs.max(axis=0))
    return weights.sum(axis=0) / (weights / nodes).sum(axis=0)
