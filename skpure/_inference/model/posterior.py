"""What every model says of the arms' means. All is indexed by arm."""

from typing import Protocol

import numpy as np

from skpure._inference.model.held_out import HeldOut
from skpure._inference.question import Beliefs
from skpure._typing import FloatArray, IntArray, Matrix

# A run looks at each close call again and again, and ends on the first lucky look. So
# an arm that is barely misplaced slips through this many times as often as it seems to.
LUCKY_LOOKS = 3


class Posterior(Beliefs, Protocol):
    """What is believed of the means, after some rewards.

    Arms that are not on the `shortlist` count as independent of all others.
    """

    probes: IntArray  # a fair sample of the arms, whose joint law is known
    noise_variance: FloatArray  # of one more pull
    is_noiseless: bool
    lucky_looks: int
    capacity: IntArray  # how many more pulls can say anything of each arm

    @property
    def held_out(self) -> HeldOut:
        """Each arm by its own rewards alone, and by those of all others."""

    def sample_best_unlisted(
        self, n_samples: int, n_best: int, rng: np.random.Generator
    ) -> FloatArray:
        """Draw rows of the `n_best` largest means off the shortlist, or fewer."""

    def covariance(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return the covariances between the means of two lists of arms."""

    def error_after(self, arms: IntArray, counts: IntArray) -> FloatArray:
        """Return the error variance of what `counts` more pulls, or 1, would say."""

    def predict(self, rows: Matrix) -> FloatArray:
        """Return the means of new arms with these features."""


def is_large_pool(posterior: Posterior) -> bool:
    """Whether some allowed arms are not on the shortlist."""
    return len(posterior.shortlist) < int(np.count_nonzero(posterior.allowed))
