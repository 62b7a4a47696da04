"""How the arms at each level of a factor compare with all arms, on average."""

import numpy as np

from skpure._inference.model.posterior import Posterior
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
    arms = posterior.probes[allowed[posterior.probes]]
    members = levels[arms, None] == np.arange(n_levels)
    weights = members / np.maximum(members.sum(axis=0), 1) - 1 / max(len(arms), 1)
    variances = np.sum(weights * (posterior.covariance(arms, arms) @ weights), axis=0)
    known = np.where(members.any(axis=0), 1.0, np.nan)
    return known * effects, known * _HALF_WIDTH * np.sqrt(np.maximum(variances, 0))
