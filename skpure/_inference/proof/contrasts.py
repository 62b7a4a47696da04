"""Evidence from a linear model of bounded norm: step 2b of the manual's proof.

Each rival's lead over the candidate is estimated by a weighted sum of one round's
mean rewards. The weights depend on which arms are pulled, never on their rewards.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skpure._inference.proof.betting import SubGaussianGame
from skpure._inference.proof.evidence import Evidence
from skpure._inference.tally import Tally
from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, IntArray

# Ridges, as multiples of the largest eigenvalue of the round's information. Like
# DIRECT, which compares two arms' own rewards, they are part of the file format.
RIDGES = 10.0 ** np.array([-12, -8, -6, -5, -4, -3.5, -3, -2.5, -2, -1.5, -1, -0.5, 0])
DIRECT = len(RIDGES)
STANDARD = SubGaussianGame(1.0)


@dataclass(frozen=True)
class LinearClass:
    """Means are ``c + features @ θ + η``, with ``|θ| <= 1`` and ``|η| <= slack``."""

    features: FloatArray
    slack: float
    noise: float


class ContrastBets(NamedTuple):
    """A round's frozen estimators and stakes, one for each of `rivals`."""

    rivals: IntArray
    ridges: IntArray
    if_bad: IntArray
    if_good: IntArray


class Contrasts:
    """Estimators of leads over `candidate`, from `counts` pulls of `arms`."""

    def __init__(
        self, model: LinearClass, candidate: int, arms: IntArray, counts: FloatArray
    ) -> None:
        self.model, self.candidate = model, candidate
        self.arms, self.counts = arms, counts
        pulled, root = model.features[arms], np.sqrt(counts)[:, None]
        design = root * (pulled - np.average(pulled, axis=0, weights=counts))
        wide = design.shape[0] < design.shape[1]
        values, vectors = np.linalg.eigh(
            design @ design.T if wide else design.T @ design
        )
        self.top = values.max(initial=0)
        spanned = values > 1e-13 * self.top
        self.values, vectors = values[spanned], vectors[:, spanned]
        self.axes = design.T @ vectors / np.sqrt(self.values) if wide else vectors
        self.loadings = root * design @ self.axes

    def differences(self, rivals: IntArray) -> FloatArray:
        """Each rival's features less the candidate's."""
        return self.model.features[rivals] - self.model.features[self.candidate]

    def weights(self, rivals: IntArray, ridges: IntArray) -> FloatArray:
        """A row for each rival, summing to zero, and a column for each pulled arm."""
        direct = ridges == DIRECT
        penalties = self.top * RIDGES[np.where(direct, 0, ridges), None]
        along = self.differences(rivals) @ self.axes
        weights = (along / (self.values + penalties)) @ self.loadings.T
        weights[direct] = self.indicators(rivals[direct])
        return weights - weights.mean(axis=1, keepdims=True)

    def indicators(self, rivals: IntArray) -> FloatArray:
        """1 at the rival and -1 at the candidate, where they are pulled."""
        return (rivals[:, None] == self.arms) - 1.0 * (self.arms == self.candidate)

    def error(self, weights: FloatArray) -> FloatArray:
        """The sub-Gaussian scale of each estimate."""
        return self.model.noise * np.sqrt(weights**2 @ (1 / self.counts))

    def bias(self, rivals: IntArray, weights: FloatArray) -> FloatArray:
        """The most by which an estimate's mean may miss the rival's lead."""
        pulled = self.differences(self.arms)
        missed = weights @ pulled - self.differences(rivals)
        return np.linalg.norm(missed, axis=1) + self.slack_bias(rivals, weights)

    def slack_bias(self, rivals: IntArray, weights: FloatArray) -> FloatArray | float:
        """The part of the bias that comes from misspecification."""
        if not self.model.slack:
            return 0.0
        indicators = self.indicators(rivals)
        unpulled = 2 - np.abs(indicators).sum(axis=1)
        return self.model.slack * (np.abs(weights - indicators).sum(axis=1) + unpulled)

    def blocks(self, n_rivals: int) -> list[slice]:
        """Slices of the rivals that keep temporary arrays small."""
        return row_blocks(n_rivals, len(self.arms) + self.model.features.shape[1])


def add_round(
    evidence: Evidence,
    model: LinearClass,
    epsilon: float,
    bets: ContrastBets,
    tally: Tally,
) -> Evidence:
    """Settle one round's bets."""
    (candidate,) = evidence.candidates
    contrasts = Contrasts(model, candidate, tally.arms, 1.0 * tally.counts)
    if_bad = evidence.if_bad.copy()
    if_good = evidence.if_good + np.zeros_like(evidence.kept)
    for block in contrasts.blocks(len(bets.rivals)):
        rivals = bets.rivals[block]
        weights = contrasts.weights(rivals, bets.ridges[block])
        leads = weights @ (tally.means - tally.means[0])
        bias = contrasts.bias(rivals, weights)
        # Zero weights have no error at all, and any larger scale is valid too.
        error = np.maximum(contrasts.error(weights), 1e-6 * epsilon)
        # The best arm leads a bad candidate by ε, and any other by at least nothing.
        for account, stakes, least in (
            (if_bad[0], bets.if_bad, epsilon),
            (if_good, bets.if_good, 0.0),
        ):
            height = (least - bias) / error
            account[0, rivals, 0] += STANDARD.log_growth(
                STANDARD.bets(stakes[block], height), height, leads / error
            )
    return replace(evidence, if_bad=if_bad, if_good=if_good)
