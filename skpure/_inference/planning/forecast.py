"""All that the planner of a proof is told by the model, right or wrong."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from skpure._inference.model.posterior import Posterior
from skpure._inference.tally import Sample, Tally
from skpure._typing import FloatArray, IntArray

# Posterior draws: a steadier `p_best`, or a quicker round.
_N_SAMPLES = 128


class Forecast(NamedTuple):
    """What the model believes of each arm, and how often it was measured."""

    means: FloatArray
    sds: FloatArray
    tally: Tally
    difference_sds: Callable[[int], FloatArray]
    p_best: FloatArray  # to be among the `n_best` best
    counts: IntArray
    owed: IntArray | int = 0  # pulls that the estimates need, whatever the proof does

    @classmethod
    def of(
        cls,
        posterior: Posterior,
        sample: Sample,
        rng: np.random.Generator,
        n_best: int = 1,
    ) -> Self:
        """Summarise a posterior that was fitted to `sample`."""
        n_arms = len(posterior.mean)
        positions = np.flatnonzero(posterior.allowed[posterior.arms])
        draws = posterior.sample(_N_SAMPLES, rng, positions)
        best = np.argpartition(draws, -min(n_best, len(positions)))[:, -n_best:]
        winners = posterior.arms[positions[best.ravel()]]
        return cls(
            posterior.mean,
            posterior.sd,
            sample.tally(),
            posterior.difference_sd,
            np.bincount(winners, minlength=n_arms) / _N_SAMPLES,
            np.bincount(sample.arms, minlength=n_arms),
        )
