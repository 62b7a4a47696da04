"""Bets against the hypothesis that a mean reward is at least some height.

If the hypothesis is true, and the bet was fixed before the reward was seen, then
``exp(log_growth)`` has mean at most 1. A bet against "at most" is the same bet on
the `mirrored` game, with rewards and heights negated. This is step 1 of the proof
in the manual.

Bets are stored as stakes, one byte each: rungs of a ladder on which 0 is no bet.
Every stake gives a valid bet. The ladders are part of the campaign file format.
"""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy.special import expit

from skpure._inference.tally import Sample
from skpure._typing import FloatArray, IntArray

N_RUNGS = 256
RUNGS_PER_NAT = 8
UNIT_RUNG = 224
_LOG_RUNGS = np.r_[-np.inf, np.arange(1, N_RUNGS) - UNIT_RUNG] / RUNGS_PER_NAT
SHARES, _MULTIPLES = expit(_LOG_RUNGS), np.exp(_LOG_RUNGS)
# Bets on the range adapt to the variance, but cannot use a stated noise. They lose to
# bets on the noise once it is under this share of the range.
_SMALL_NOISE = 1 / 4


@dataclass(frozen=True)
class BoundedGame:
    """Rewards lie in [low, high]. A reward r multiplies wealth by 1 + β(height - r)."""

    low: float
    high: float

    def mirrored(self) -> Self:
        """The game on negated rewards."""
        return type(self)(-self.high, -self.low)

    def bets(self, stakes: IntArray, lowest: FloatArray) -> FloatArray:
        """Bets that cannot lose everything at any height from `lowest` upwards."""
        return SHARES[stakes] / (self.high - lowest)

    def log_growth(
        self, bets: FloatArray, heights: FloatArray, rewards: FloatArray
    ) -> FloatArray:
        """The log-evidence of one reward: concave and increasing in the height."""
        return np.log1p(bets * (heights - rewards))

    def condense(self, sample: Sample) -> tuple[IntArray, FloatArray, IntArray]:
        """Increasing arms, rewards and multiplicities that give the same evidence."""
        # A reward outside the range withdraws the guarantee; it need not give NaN.
        rewards = sample.rewards.clip(self.low, self.high)
        pairs, counts = np.unique(sample.arms + 1j * rewards, return_counts=True)
        return pairs.real.astype(np.intp), pairs.imag, counts


@dataclass(frozen=True)
class SubGaussianGame:
    """Noise has scale σ. A reward r adds β(height - r) - β²σ²/2 to log-wealth."""

    noise: float
    low = -np.inf
    high = np.inf

    def mirrored(self) -> Self:
        """The game on negated rewards."""
        return self

    def bets(self, stakes: IntArray, lowest: FloatArray) -> FloatArray:
        """Bets that are valid at any height."""
        return _MULTIPLES[stakes] / self.noise

    def log_growth(
        self, bets: FloatArray, heights: FloatArray, rewards: FloatArray
    ) -> FloatArray:
        """The log-evidence of one reward: linear and increasing in the height."""
        return bets * (heights - rewards) - (bets * self.noise) ** 2 / 2

    def condense(self, sample: Sample) -> tuple[IntArray, FloatArray, IntArray]:
        """Increasing arms, rewards and multiplicities that give the same evidence."""
        tally = sample.tally()
        return tally.arms, tally.means, tally.counts


Game: TypeAlias = BoundedGame | SubGaussianGame


def game_for(low: float, high: float, noise: float) -> Game:
    """Either is valid. Stored stakes depend on the choice, so it must not change."""
    if noise < _SMALL_NOISE * (high - low):
        return SubGaussianGame(noise)
    return BoundedGame(low, high)
