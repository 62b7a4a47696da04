"""How the arms at each level of a factor compare with all arms, on average."""

import numpy as np

from skpure._distances import fixed_sample
from skpure._inference.model.arms.large_pool import N_PROBES
from skpure._inference.model.arms.posterior import Posterior
from skpure._typing import FloatArray, IntArray

# Standard deviations on each side. A search says little of the poor arms, which count
# here as much as the good, so that the usual 1.96 covered only 80% on real reactions.
_HALF_WIDTH = 3.0


def level_effects(
    posterior: Posterior, levels: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the effect of each level, and half the width of its interval.

    `levels` numbers each arm's level from 0. Both are NaN where nothing can be said.
    """
    n_levels, allowed = levels.max() + 1, posterior.allowed
    sizes = np.bincount(levels[allowed], minlength=n_levels)
    sums = np.bincount(levels[allowed], posterior.mean[allowed], n_levels)
    effects = sums / np.maximum(sizes, 1) - posterior.mean[allowed].mean()
    # Of a large pool's joint arms, only the probes are a fair sample.
    arms: IntArray = np.arange(len(levels))
    if len(posterior.arms) < len(arms):
        arms = fixed_sample(arms, N_PROBES)
    arms = arms[allowed[arms]]
    members = levels[arms, None] == np.arange(n_levels)
    weights = members / np.maximum(members.sum(axis=0), 1) - 1 / max(len(arms), 1)
    positions = np.searchsorted(posterior.arms, arms)
    variances = np.sum(
        weights * (posterior.covariance(positions, positions) @ weights), axis=0
    )
    known = np.where(members.any(axis=0), 1.0, np.nan)
    return known * effects, known * _HALF_WIDTH * np.sqrt(np.maximum(variances, 0))
