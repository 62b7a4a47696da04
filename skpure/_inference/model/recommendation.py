"""Which arm a posterior recommends, and how far below the best it may be."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from skpure._inference.model.posterior import Posterior
from skpure._typing import BoolArray, FloatArray

# Fewer samples are quicker, but the margin for their error delays the stop.
_N_SAMPLES = 1200
# Times δ. With more, the small last rounds begin sooner, and there are more of them.
_NEARLY_SURE = 3
# With fewer samples than this in the tail, a union bound replaces the quantile.
_MIN_TAIL = 24


class Recommendation(NamedTuple):
    """The recommendation, a bound on its regret, and each arm's chance to be ε-good."""

    arm: int
    regret: float
    p_good: FloatArray

    def is_nearly_sure(self, delta: float) -> bool:
        """Whether the chance of error is close enough to δ to prepare for the stop."""
        return bool(1 - self.p_good[self.arm] < _NEARLY_SURE * delta)


def recommend(
    posterior: Posterior,
    epsilon: float,
    delta: float,
    ceiling: float | None,
    rng: np.random.Generator,
) -> Recommendation:
    """Recommend the arm that is most often ε-good, and bound its regret at 1 - δ.

    No mean can exceed `ceiling`, if there is one.
    """
    leader = posterior.leader
    # Arms that are never within epsilon of the leader need no samples.
    negligible = 1e-3 * delta / len(posterior.arms)
    matters = posterior.exceedance(leader, -epsilon) > negligible
    matters[leader] = True
    positions = np.flatnonzero(matters[posterior.arms])
    arms = posterior.arms[positions]
    samples = posterior.sample(_N_SAMPLES, rng, positions)
    best = np.maximum(
        samples.max(axis=1), posterior.sample_best_of_rest(_N_SAMPLES, rng)
    )
    if ceiling is not None:
        best = np.minimum(best, ceiling)
    p_good = np.zeros(len(posterior.mean))
    p_good[arms] = (samples >= best[:, None] - epsilon).mean(axis=0)

    # Below even odds, the likeliest arm may be a gamble on one that is barely known.
    fitness = p_good[arms] if p_good.max() > 0.5 else np.zeros(len(arms))
    choice = np.lexsort((posterior.mean[arms], fitness))[-1]
    arm = int(arms[choice])
    if delta * _N_SAMPLES < _MIN_TAIL:
        return Recommendation(arm, _union_bound(posterior, arm, epsilon, delta), p_good)
    level = 1 - delta + np.sqrt(delta * (1 - delta) / _N_SAMPLES)
    regret = np.quantile(best - samples[:, choice], min(level, 1))
    return Recommendation(arm, max(float(regret), 0.0), p_good)


def contenders(posterior: Posterior, arm: int, delta: float) -> BoolArray:
    """Return `arm` and enough rivals to hold the best arm with probability 1 - δ."""
    chances = posterior.exceedance(arm, 0.0)
    ordered = np.sort(chances)
    n_unlikely = np.searchsorted(np.cumsum(ordered), delta, side="right")
    kept = chances >= np.append(ordered, np.inf)[n_unlikely]
    kept[arm] = True
    return kept


def _union_bound(posterior: Posterior, arm: int, epsilon: float, delta: float) -> float:
    """Return the least margin, from `epsilon` up, that rivals exceed by chance δ."""

    def excess(margin: float) -> float:
        return float(posterior.exceedance(arm, margin).sum() - delta)

    if excess(epsilon) <= 0:
        return epsilon
    high = 2 * epsilon
    while excess(high) > 0:
        high *= 2
    return brentq(excess, high / 2, high, xtol=1e-3 * epsilon) + 1e-3 * epsilon
