"""How often a baseline is measured for the sake of the lifts."""

import math

import numpy as np
from scipy.special import ndtri

from skpure._methods.estimates import ModelState
from skpure._run.facts import Facts
from skpure._run.ledger import CANCELLED
from skpure._typing import IntArray

# The most of a round that goes to the baseline for the sake of the lifts alone.
_BASELINE_SHARE = 0.5


def baseline_pulls(state: ModelState, facts: Facts, n_pulls: int) -> IntArray:
    """The pulls that the lifts need of each arm, in a round of this size."""
    pulls = np.zeros(facts.setting.n_arms, dtype=np.intp)
    if (baseline := facts.setting.question.baseline) is not None:
        live = facts.count_by_arm(facts.ledger.status != CANCELLED)[baseline]
        most = math.ceil(_BASELINE_SHARE * n_pulls)
        pulls[baseline] = np.clip(_baseline_target(state, facts) - live, 0, most)
    return pulls


def baseline_is_known(state: ModelState, facts: Facts) -> bool:
    """Whether the baseline, if any, is measured well enough for a run to end."""
    baseline = facts.setting.question.baseline
    return baseline is None or bool(
        facts.reward_counts()[baseline] > _baseline_target(state, facts) / 2
    )


def _baseline_target(state: ModelState, facts: Facts) -> int:
    """As many rewards as the leader has, or enough to know the baseline to ε / 2."""
    setting, counts = facts.setting, facts.reward_counts()
    baseline = setting.question.baseline
    if setting.noise == 0 and not setting.n_cases:
        return 1
    least = min(2, setting.n_cases or 2)
    if counts[baseline] < least:
        return least
    half_width = -ndtri(setting.delta / 2) * state.sds[baseline]
    enough = counts[baseline] * (2 * half_width / setting.epsilon) ** 2
    return max(least, math.ceil(min(counts[state.model_arm], enough)))
