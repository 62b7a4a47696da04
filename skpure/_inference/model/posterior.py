"""What every model says of the arms' means. All is indexed by arm."""

from typing import Protocol

import numpy as np

from skpure._inference.question import Beliefs
from skpure._typing import FloatArray, IntArray, Matrix


class OwnLikelihood(Protocol):
    """What each of the measured `arms` says of itself, whatever the others say."""

    @property
    def arms(self) -> IntArray:
        """The arms with a reward, in increasing order."""

    @property
    def means(self) -> FloatArray:
        """The mean that each one's rewards favour most."""

    @property
    def sds(self) -> FloatArray:
        """The standard errors of the `means`."""

    def log_likelihood(self, means: FloatArray) -> FloatArray:
        """Compare other `means`, with a column for each arm, with their own."""


class Posterior(Beliefs, Protocol):
    """What is believed of the means, after some rewards.

    Arms that are not on the `shortlist` count as independent of all others.
    """

    leader: int  # the arm of the shortlist with the best mean
    probes: IntArray  # a fair sample of the arms, whose joint law is known
    ceiling: float  # no mean is above it
    scale: float  # of the rewards
    noise_variance: FloatArray  # of one more pull
    is_noiseless: bool
    n_repeats: float  # that show the noise; infinite if it is known
    capacity: IntArray  # how many more pulls can say anything of each arm
    forecast_inflation: float  # how much wider real margins end than simulated ones
    surprise_sd: FloatArray  # how far from its features an unmeasured arm may lie

    @property
    def cautious_sd(self) -> FloatArray:
        """`sd`, as wide as intervals need it."""

    @property
    def predicted_spread(self) -> float:
        """How large the differences are that the features have shown to predict."""

    @property
    def own_rewards(self) -> OwnLikelihood:
        """What each measured arm says of itself."""

    def sample(
        self, n_samples: int, arms: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        """Draw the means of `arms`, one sample a row."""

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
