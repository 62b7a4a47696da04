"""Could a rival be an exception to the model? Only its own rewards can tell.

An exception is like the leader, but a gap past the bar. For each rival,

    L = p(its rewards | it is that exception) / p(its rewards | the model without them)

The mean of L over the rivals bounds the chance of missing one that is placed at random.
Both laws lie in the exponential family of the leader's rewards. So L needs only a count
and a mean, and 1 / L is a test martingale, whatever the model predicts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skpure._inference.decision.doubts import Selection
from skpure._inference.decision.reward_shape import Bounds, RewardShape
from skpure._inference.decision.sides import RivalGroup, n_exceptions, sides_of
from skpure._inference.model.posterior import Posterior
from skpure._inference.question import Above
from skpure._outcome import Limit
from skpure._typing import BoolArray, FloatArray, IntArray

# The gap is two thirds of the bar's height above the typical rival, and from one margin
# to this many. Among arms that look alike, an exception would be a small one.
_WIDEST_GAP = 3.0
# One rival bars a stop by itself if its L is larger. With less, luck keeps a run going.
_LARGE = 5.0
# Checks aim at this share of δ. With more, each round would leave a little to do.
_AIM = 0.75
# So many rewards show, in 95% of runs, what happens in one pull of five.
N_FOR_SHAPE = 14
_DECISIVE = 80.0  # more evidence than this, in nats, would only overflow


class Ratios(NamedTuple):
    """Each arm's L, and how much a pull is expected to take off its logarithm."""

    values: FloatArray
    rates: FloatArray


class Rivals:
    """What the arms' own rewards say against an `answer`.

    The `template` is the arm whose rewards give the shape, with those of the next ones
    if it has too few. Each of the `newcomers` must be ruled out by itself. An arm that
    misses a limit is no exception either, and `excuses` are the ratios for that.
    An arm's L counts as many times as its price is of the mean price, or else once:
    dear arms are pulled least, and are often the best.
    """

    def __init__(
        self,
        answer: Selection,
        delta: float,
        bounds: Bounds,
        newcomers: Sequence[int],
        excuses: Sequence[Ratios] = (),
        prices: FloatArray | None = None,
    ) -> None:
        posterior, comparisons = answer.posterior, answer.comparisons
        self._mean, self._held_out = posterior.mean, posterior.held_out
        self._delta, self._bounds = delta, bounds
        self._epsilon, self._excuses = answer.epsilon, excuses
        self._trusts_range = answer.has_one_line
        self._sides = [side for side in sides_of(answer) if side.arms.size]
        self._heights = [
            float(np.median(bar - sign * self._mean[arms]))
            for sign, arms, bar, *_ in self._sides
        ]
        self._weights = np.ones(len(self._mean))
        if prices is not None and (typical := prices[posterior.allowed].mean()):
            self._weights = np.maximum(prices / typical, 1)
        self._known: dict[float, Ratios] = {}
        self._limits = np.full(len(self._mean), _LARGE)
        self._limits[list(newcomers)] = delta
        distances = np.abs(self._mean - comparisons.bar(self._mean))
        self._n_exceptions = n_exceptions(answer, distances)
        measured = np.flatnonzero(self._held_out.is_measured & posterior.allowed)
        nearest = measured[np.argsort(distances[measured], kind="stable")]
        self.template = nearest[:1]
        rewards = self._pooled(nearest[self._held_out.counts[nearest] > 1])
        noise = self._held_out.noise
        self.has_shape = bool(rewards.size or 0 < noise < np.inf)
        self._shapes = {
            sign: RewardShape(sign * rewards, noise, bounds.seen_from(sign))
            for sign in {side.sign for side in self._sides}
        }

    def ratios(self, margin: float) -> Ratios:
        """Weigh each rival's rewards. One that has none keeps an L of 1."""
        if margin in self._known:
            return self._known[margin]
        self._known[margin] = ratios = Ratios(*np.zeros((2, len(self._mean))))
        for side, height in zip(self._sides, self._heights, strict=True):
            self._judge(
                side, height, self._epsilon if side.is_rigid else margin, ratios
            )
        for values, rates in self._excuses:
            is_better = values < ratios.values
            is_better |= (values == ratios.values) & (rates > ratios.rates)
            np.copyto(ratios.values, values, where=is_better)
            np.copyto(ratios.rates, rates, where=is_better)
        return ratios

    def risk(self, ratios: Ratios, among: BoolArray) -> float:
        """The chance of missing an exception `among` some arms, on the scale of δ."""
        groups = self._groups(among)
        weighted = ratios.values * self._weights
        means = [weighted[arms].mean() for arms in groups if arms.size]
        single = np.max(ratios.values / self._limits, where=among, initial=0)
        placed = self._n_exceptions * max(means, default=0)
        return float(max(self._delta * single, placed))

    def checks(
        self, ratios: Ratios, among: BoolArray, counts: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the pulls that would bring the risk under δ, and how urgent they are.

        The cheapest rivals go first. An arm's pulls grow by at most half in a round.
        """
        values = ratios.values * among * self._weights
        delta, limits = self._delta / self._n_exceptions, self._limits * self._weights
        rates = np.maximum(ratios.rates, 1e-9)
        nats = np.log(np.maximum(values / delta, 1))
        pulls = np.clip(nats / rates, 1, 1 + counts / 2)
        removed = -values * np.expm1(-rates * pulls)
        is_wanted = values > _AIM * limits
        for arms in self._groups(among) if self.has_shape else ():
            excess = values[arms].sum() - _AIM * delta * len(arms)
            arms = arms[np.argsort(-(removed / pulls)[arms])]
            before = np.cumsum(removed[arms]) - removed[arms]
            is_wanted[arms] |= (before < excess) & (values[arms] > _AIM * delta)
        is_wanted |= (counts == 0) & (values > 0)
        urgency = np.where(values > limits, values, removed) / pulls
        return pulls * is_wanted, urgency

    def pulls_to_rule_out(self, margin: float, counts: IntArray) -> FloatArray:
        """About how many more each rival needs: as many again, if it has no rate."""
        values, rates = self.ratios(margin)
        excess = values * self._weights * self._n_exceptions / self._delta
        nats = np.log(np.maximum(excess, 1))
        pulls = np.divide(nats, rates, out=(nats > 0) * (1.0 + counts), where=rates > 0)
        return np.ceil(pulls)

    def _groups(self, among: BoolArray) -> list[IntArray]:
        """The rivals that could be too high, and those that could be too low."""
        groups = [
            np.concatenate([side.arms for side in self._sides if side.sign == sign])
            for sign in self._shapes
        ]
        return [arms[among[arms]] for arms in groups]

    def _pooled(self, arms: IntArray) -> FloatArray:
        """The rewards of the first few `arms`, or none if all are too few."""
        rewards = np.empty(0)
        for arm in arms[:N_FOR_SHAPE].tolist():
            rewards = np.append(rewards, self._held_out.rewards(arm))
            if len(rewards) >= N_FOR_SHAPE:
                return rewards
        return rewards[:0]

    def _judge(
        self, side: RivalGroup, height: float, margin: float, ratios: Ratios
    ) -> None:
        """Fill in a side, whose bar stands at this `height` above its typical arm."""
        (sign, arms, bar, share, _), own = side, self._held_out
        allowed, room = share * margin, self._bounds.seen_from(sign).high - bar
        ratios.values[arms] = 1
        if bar == -np.inf:  # no reward is low enough
            return
        if room <= allowed:
            ratios.values[arms] = ~own.is_measured[arms] & (not self._trusts_range)
            return
        if self.has_shape:
            gap = min(max(2 / 3 * height, margin), _WIDEST_GAP * margin)
            self._weigh(side, min(gap - margin + allowed, (allowed + room) / 2), ratios)
        hidden = sign * np.broadcast_to(own.hidden_gain, self._mean.shape)[arms]
        could_hide = (hidden > 0) & (sign * self._mean[arms] + hidden > bar + allowed)
        ratios.values[arms] = np.maximum(ratios.values[arms], could_hide)
        exact = arms[np.isinf(own.counts[arms])]
        ratios.values[exact] = sign * own.own_mean[exact] > bar + allowed

    def _weigh(self, side: RivalGroup, gap: float, ratios: Ratios) -> None:
        """Fill in L for the measured arms, against an exception `gap` past the bar."""
        (sign, arms, bar, *_), own = side, self._held_out
        mean = bar + gap
        tilts, cumulants = self._shapes[sign].cumulants(mean, gap)
        # Each tilt stands for the means between two edges. No rival is past the bar.
        edges = np.minimum.accumulate(mean - np.diff(cumulants) / np.diff(tilts))
        first = np.count_nonzero(edges > bar)
        tilts, cumulants, edges = tilts[first:], cumulants[first:], edges[first:]

        # A pull gains most from the tilt that stands for the arm's mean.
        expected = np.minimum(sign * self._mean[arms], bar)
        best = np.searchsorted(-edges, -expected)
        ratios.rates[arms] = tilts[best] * (mean - expected) - cumulants[best]

        arms = arms[own.is_measured[arms] & np.isfinite(own.counts[arms])]
        # Student's law with two degrees of freedom forgives a poor prediction.
        leads = sign * own.predicted[arms, None] - edges
        variances = (own.inflation * own.predicted_sd[arms, None]) ** 2 + 1e-200
        above = np.ones((len(arms), len(tilts) + 1))
        above[:, 0], above[:, 1:-1] = -1, leads / np.sqrt(leads**2 + 2 * variances)
        if np.isfinite(low := self._bounds.seen_from(sign).low):  # no mean lies below
            room = np.maximum(sign * own.predicted[arms, None] - low, 0)
            above = np.minimum(above, room / np.sqrt(room**2 + 2 * variances))
        chances = np.maximum(np.diff(above) / (above[:, -1:] + 1), 1e-12)
        gains = tilts * (mean - sign * own.own_mean[arms, None]) - cumulants
        if self._shapes[sign].may_have_unseen_tail:
            # The leader may lead for having missed it, so a rival's own scatter counts.
            noise = own.own_sd[arms] ** 2 * own.counts[arms] + 1e-200
            drops = mean - np.append(bar, edges)
            normal = drops * (mean - sign * own.own_mean[arms, None] - drops / 2)
            gains = np.minimum(gains, normal / noise[:, None])
            most = (mean - np.minimum(sign * self._mean[arms], bar)) ** 2 / (2 * noise)
            ratios.rates[arms] = np.minimum(ratios.rates[arms], most)
        logs = np.clip(own.counts[arms, None] * gains, -_DECISIVE, _DECISIVE)
        ratios.values[arms] = 1 / np.einsum("ij,ij->i", chances, np.exp(logs))


def excuses_for(
    posterior: Posterior, limit: Limit, delta: float, bounds: Bounds
) -> Ratios:
    """Weigh the readings of arms that seem to miss a limit. Others have no excuse."""
    question = Above(limit.bound)
    answer = Selection(posterior, question, question.answer(posterior), limit.epsilon)
    ratios = Rivals(answer, delta, bounds, ()).ratios(limit.epsilon)
    ratios.values[limit.side * (posterior.mean - limit.bound) >= 0] = np.inf
    return ratios
