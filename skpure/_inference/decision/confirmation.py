"""Do the selected arms' own readings show that they meet a limit?

Where many good arms just miss a limit, one of them seems to meet it by luck, and the
model draws it toward the ordinary arms that do. So its own readings must stand out
among as many tries as there are measured arms.
"""

import math

import numpy as np
from scipy.special import stdtrit

from skpure._inference.decision.stop import Assessment
from skpure._inference.model.posterior import Posterior
from skpure._outcome import Limit
from skpure._typing import IntArray


def confirmed(
    assessment: Assessment,
    selected: IntArray,
    outcome: Posterior,
    limit: Limit,
    delta: float,
) -> Assessment:
    """Withhold an assessment's claim until they do, and ask for what is missing."""
    own, arms = outcome.held_out, selected[outcome.capacity[selected] > 0]
    share = delta / max(own.is_measured.sum(), 1)
    leads = limit.side * (own.own_mean[arms] - limit.bound) + limit.epsilon
    arms = arms[leads < -stdtrit(max(own.n_repeats, 1), share) * own.own_sd[arms]]
    if not arms.size or assessment.measured_margin == math.inf:
        return assessment
    wanted, urgency = assessment.wanted.copy(), assessment.urgency.copy()
    more = np.minimum(1 + own.counts[arms] / 2, outcome.capacity[arms])
    wanted[arms], urgency[arms] = np.maximum(wanted[arms], more), 1
    return assessment._replace(
        margin=math.inf,
        measured_margin=math.inf,
        may_end=False,
        wanted=wanted,
        urgency=urgency,
    )
