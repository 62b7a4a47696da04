"""All that the planner of a proof is told by the model, right or wrong."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from skpure._inference.model.posterior import Posterior
from skpure._inference.tally import Sample, Tally
from skpure._typing import FloatArray, IntArray

# Posterior draws: a steadier `p_best`, or a quicker round.
_N_SAMPLES = 128
# A mean is put at most this many standard errors under its own rewards. Fewer chases
# luck. More leaves an exception among equals hidden, until the model comes round.
_MOST_SHRINKAGE = 1.5


class Advice(NamedTuple):
    """What the model believes of each arm, and how often it was measured."""

    means: FloatArray
    sds: FloatArray
    tally: Tally
    difference_sds: Callable[[int], FloatArray]
    p_best: FloatArray  # to be among the `n_best` best
    counts: IntArray
    reserved: IntArray | int = (
        0  # pulls that the estimates need, whatever the proof does
    )

    @classmethod
    def of(
        cls,
        posterior: Posterior,
        sample: Sample,
        rng: np.random.Generator,
        n_best: int = 1,
    ) -> Self:
        """Summarise a posterior that was fitted to `sample`."""
        n_arms, tally = len(posterior.mean), sample.tally()
        errors = np.sqrt(posterior.noise_variance[tally.arms] / tally.counts)
        raised = np.zeros(n_arms)
        least = tally.means - _MOST_SHRINKAGE * errors
        raised[tally.arms] = np.maximum(least - posterior.mean[tally.arms], 0)
        arms = posterior.shortlist
        draws = posterior.sample(_N_SAMPLES, arms, rng) + raised[arms]
        best = np.argpartition(draws, -min(n_best, len(arms)))[:, -n_best:]
        winners = arms[best.ravel()]
        return cls(
            posterior.mean + raised,
            np.hypot(posterior.sd, raised),
            tally,
            posterior.difference_sd,
            np.bincount(winners, minlength=n_arms) / _N_SAMPLES,
            np.bincount(sample.arms, minlength=n_arms),
        )
