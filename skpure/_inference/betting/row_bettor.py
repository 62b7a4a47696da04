"""Predict what the draws from a row will prove, and size the bets on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from skpure._inference.betting.bet_sizing import stakes_of_shares
from skpure._inference.betting.draw_weights import ErrorLaw
from skpure._inference.proof.rows import Rows
from skpure._typing import FloatArray, IntArray

# Bets are tried at these shares of the largest that is safe at the arm's own mean.
_TRIED = expit(
    np.r_[np.arange(-9, -3, 0.5), np.arange(-3, 2, 0.3), 2.2, 2.7, 3.3, 4, 5]
)
_NEVER = 1e30


@dataclass(frozen=True)
class RowBettor:
    """Sizes bets that means are below heights. Arguments are broadcast together.

    An estimate's error shrinks in step with the number u of unseen cells, so n draws
    prove n / (1 - n / u) times as much as the first.
    """

    rows: Rows
    means: FloatArray
    law: ErrorLaw

    @property
    def n_left(self) -> IntArray:
        """How many more cells each arm can have."""
        return self.rows.capacity

    def mirrored(self) -> Self:
        """For the same draws, and negated rewards."""
        law = self.law
        law = law._replace(errors=-law.errors, rises=law.falls, falls=law.rises)
        return type(self)(self.rows.mirrored(), -self.means, law)

    def evidence(
        self, arms: IntArray, heights: FloatArray, means: FloatArray, n: FloatArray
    ) -> FloatArray:
        """The log-evidence that `n` more cells should give, if the means are these."""
        rates = self._kelly(arms, heights - means)[1]
        left = 1 - n / np.maximum(self.rows.capacity[arms], 1e-9)
        exact = (n >= self.rows.capacity[arms]) & (heights > means)
        return np.where(exact, np.inf, rates * n / np.maximum(left, 1e-9))

    def pulls(
        self, arms: IntArray, heights: FloatArray, means: FloatArray, nats: FloatArray
    ) -> FloatArray:
        """The cells that should give `nats`, or put a height out of reach."""
        n_unseen = np.maximum(self.rows.capacity[arms], 1)
        rates = self._kelly(arms, heights - means)[1]
        by_bets = nats / (rates + nats / n_unseen + 1 / _NEVER)
        excess, law = self.rows.upper[arms] - heights, self.law
        by_bounds = (excess > 0) * (excess + law.overshoots[arms]) / law.drops[arms]
        return np.where(heights > means, np.minimum(by_bets, by_bounds), _NEVER * nats)

    def stakes(
        self,
        arms: IntArray,
        lowest: FloatArray,
        gaps: FloatArray,
        n: FloatArray | IntArray,
        nats: FloatArray,
    ) -> IntArray:
        """Kelly's stakes for `gaps`, or smaller ones if `n` cells need only `nats`."""
        variances = (self.law.chances * self.law.errors**2).sum(axis=1)[arms]
        enough = np.sqrt(2 * nats / (n * variances + 1e-300))
        bets = np.minimum(self._kelly(arms, gaps)[0], enough)
        # A stake holds for the whole round, so it is sized for the middle draw.
        bets /= 1 - (n - 1).clip(0) / (2 * np.maximum(self.rows.capacity[arms], n))
        rises = self.law.rises[arms]
        room = np.maximum(self.means[arms] + rises - lowest, 1e-3 * rises)
        return stakes_of_shares(bets * room)

    @cached_property
    def _mean_logs(self) -> FloatArray:
        """E log(1 - λ error) for each arm, at each λ that is tried."""
        errors = np.minimum(self.law.errors / self.law.rises[:, None], 1)
        logs = np.log1p(-errors[..., None] * _TRIED)
        return np.einsum("ab,abt->at", self.law.chances, logs)

    def _kelly(self, arms: IntArray, gaps: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The bets that grow fastest, and their predicted log-growth at the next draw.

        A bet β = λ / (1 - λ gap) multiplies wealth by (1 - λ error) / (1 - λ gap).
        """
        gaps = np.clip(gaps / self.law.rises[arms], 0, 0.999)
        growth = self._mean_logs[arms] - np.log1p(-gaps[..., None] * _TRIED)
        best, rates = _TRIED[growth.argmax(axis=-1)], growth.max(axis=-1) * (gaps > 0)
        bets = best / (1 - best * gaps) / self.law.rises[arms]
        return bets * (rates > 0), np.maximum(rates, 0)
