"""Choose the pulls and bets that prove a decision. Any choice is valid.

The answer's arms, and for a preference the leader too, are *anchors*, which need
floors. Every other arm needs a ceiling that is low enough for those, or one that misses
a limit. The floors are aimed where the predicted price of all that is least.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from skpure._inference.betting.bet_sizing import cautious_gaps
from skpure._inference.betting.goal_planner import Prospects
from skpure._inference.betting.pacing import FEW_PULLS, RoundSizes, steady
from skpure._inference.proof.ceilings import Ceilings
from skpure._inference.proof.decisions import Terms, steps
from skpure._inference.random_rounding import round_within
from skpure._typing import BoolArray, FloatArray, IntArray

# A round takes this share of the predicted pulls, and adds at most that to those made.
_PACE, _GROWTH = 0.25, 0.3
# Posterior standard deviations by which to lower a mean, in choosing anchors.
_DOUBT = 0.7
# How much of the ε/2 in which either is right goes to leaving out a dearer arm.
_LENIENCIES = (0.2, 0.5, 0.8)
# Floors are tried at so many depths, against a sample of so many rivals.
_N_DEPTHS, _N_RIVALS = 24, 64
# A bet is at most that which should win this multiple of the evidence that is lacking.
_COVER = 1.5
_NEVER = 1e15
_JUST = 1 - 1e-6  # where a ceiling must be strictly below a height


class Gauge(NamedTuple):
    """One side: what is proved of its means, and what is believed, in its own sign."""

    account: Ceilings
    needed: float
    epsilon: float
    ceilings: FloatArray
    means: FloatArray
    sds: FloatArray
    n_left: FloatArray | IntArray  # the pulls after which a mean is exact
    prospects: Prospects | None  # None if no bet can be made
    top: float  # of the range of readings

    def lacking(self, arms: IntArray, heights: FloatArray) -> FloatArray:
        """The log-evidence that ceilings at these heights would still take."""
        account = self.account
        evidence = account.intercepts[arms] + account.slopes[arms] * heights
        return np.maximum(self.needed - evidence, 0.1)

    def pulls(self, arms: IntArray, heights: FloatArray) -> FloatArray:
        """The pulls that they should take, and far more if they may be out of reach."""
        gaps, sds = heights - self.means[arms], self.sds[arms] + 1e-9 * self.epsilon
        pulls = self.n_left[arms].astype(float)
        if self.prospects:
            means, nats = (
                heights - np.maximum(gaps, sds / 3),
                self.lacking(arms, heights),
            )
            by_bets = self.prospects.pulls(arms, heights, means, nats)
            pulls = np.minimum(pulls, by_bets.clip(1, _NEVER))
        chances = np.clip(2 * ndtr(gaps / sds), 1 / _NEVER, 1)
        pulls = np.where(pulls > 0, np.minimum(pulls / chances, _NEVER), _NEVER)
        return pulls * (self.ceilings[arms] > heights)

    def gaps(self, heights: FloatArray) -> FloatArray:
        """How far below its height to bet that each mean is."""
        gaps = heights - self.means
        least = np.minimum(np.maximum(gaps, self.sds / 3), self.epsilon) / 2
        return cautious_gaps(gaps, self.sds, np.maximum(least, 1e-3 * self.epsilon))

    def wagers(
        self, heights: FloatArray, counts: IntArray
    ) -> tuple[IntArray, FloatArray]:
        """The stakes and the pivots for the arms of a round."""
        arms = np.flatnonzero(counts)
        # A bet near the top is steep, and would be hard to undo at a lower height.
        room = np.maximum(self.sds, self.epsilon / 8)
        pivots = np.minimum(heights, self.top - room)[arms]
        if not self.prospects:
            return np.zeros(len(arms), np.uint8), pivots
        gaps, nats = (
            self.gaps(heights)[arms],
            _COVER * self.lacking(arms, heights[arms]),
        )
        return self.prospects.stakes(arms, pivots, gaps, counts[arms], nats), pivots


class Targets(NamedTuple):
    """For each side and arm, the height to bet against, and the pulls that it needs."""

    heights: FloatArray
    needs: FloatArray


class _Anchor(NamedTuple):
    """An arm that must match those which cost `below` this, and beat those `under`."""

    arm: int
    below: float = np.inf
    under: float = -np.inf

    def allowances(self, terms: Terms) -> FloatArray:
        """How far each arm's ceiling may be above its floor."""
        allowances = np.where(terms.prices < self.below, terms.epsilon, np.inf)
        allowances[terms.prices < self.under] = -terms.epsilon / 2 / _JUST
        allowances[self.arm] = np.inf
        return allowances


def rough_heights(terms: Terms, gauges: Sequence[Gauge]) -> FloatArray:
    """The heights that limits set, and a guess at the reward's, by side and arm."""
    heights = np.array([gauge.means for gauge in gauges])
    marks, epsilons = terms.marks
    heights[0] = heights[0].max()
    heights[:2] += terms.epsilon / 2
    heights[2::2], heights[3::2] = marks + _JUST * epsilons, epsilons - marks
    return heights


def choose_targets(
    terms: Terms, gauges: Sequence[Gauge], prices: FloatArray
) -> Targets:
    """Aim for the answer that should be cheapest to prove, if pulls have `prices`."""
    arms, means = np.arange(len(prices)), np.array([gauge.means for gauge in gauges])
    heights = rough_heights(terms, gauges)
    needs = np.zeros(heights.shape)
    for side in range(2, len(gauges)):
        needs[side] = gauges[side].pulls(arms, heights[side])
    prices = prices + 1e-3 * prices.mean() if prices.any() else np.ones(len(arms))
    options = dict.fromkeys(_anchors(terms, gauges[0], terms.slack(means) >= 0))
    return min(
        (
            _targets(terms, gauges, anchors, Targets(heights, needs), prices)
            for anchors in options
        ),
        key=lambda targets: targets.needs.max(axis=0) @ prices,
    )


def allot(
    needs: FloatArray,
    counts: IntArray,
    n_left: FloatArray | IntArray,
    reserved: IntArray,
    sizes: RoundSizes,
    rng: np.random.Generator,
) -> IntArray:
    """Take a part of what each arm `needs`, after the `counts` that it has had."""
    weights = np.minimum(np.maximum(_PACE * needs, needs > 0), steady(counts))
    weights = np.maximum(weights, np.minimum(reserved, weights.sum()))
    most = max(_GROWTH * float(counts.sum()), int(np.count_nonzero(needs)), FEW_PULLS)
    wanted = max(min(weights.sum(), most), sizes.least(needs.sum()))
    size = sizes.size(min(wanted, float(n_left[weights > 0].sum())))
    caps = np.minimum(n_left, size).astype(np.intp)
    return round_within(weights, caps, min(size, caps.sum()), rng)


def _anchors(
    terms: Terms, reward: Gauge, is_likely: BoolArray
) -> Iterator[tuple[_Anchor, ...]]:
    """Those of a few answers, among the arms that are likely to meet the limits."""
    if not is_likely.any():
        yield ()
        return
    epsilon, prices = terms.epsilon, terms.prices
    scores = np.where(is_likely, reward.means - _DOUBT * reward.sds, -np.inf)
    leader = int(scores.argmax())
    for leniency in _LENIENCIES:
        if terms.is_front:
            arms = np.flatnonzero(steps(scores, prices, leniency * epsilon / 2))
            front = arms[np.argsort(prices[arms])].tolist()
            yield tuple(map(_Anchor, front, np.r_[prices[front[1:]], np.inf]))
            continue
        line = reward.means[leader] - (1 + leniency) * epsilon / 2
        good = np.flatnonzero(is_likely & (reward.means >= line))
        arm = good[np.lexsort((-scores[good], prices[good]))[0]]
        if arm == leader or prices[arm] == prices[terms.allowed].min():
            yield (_Anchor(arm, under=prices[arm]),)
        else:
            yield _Anchor(arm), _Anchor(leader, -np.inf, prices[arm])


def _targets(
    terms: Terms,
    gauges: Sequence[Gauge],
    anchors: Sequence[_Anchor],
    limits: Targets,
    prices: FloatArray,
) -> Targets:
    """Fix one floor after another. `limits` has what each limit takes of every arm."""
    ceiling, arms = gauges[0], np.arange(len(prices))
    heights, needs = limits.heights.copy(), np.zeros(limits.needs.shape)
    to_fail = limits.needs[2::2].min(axis=0, initial=np.inf)
    to_fail[~terms.allowed] = 0
    # An arm that no anchor could stand for has to miss a limit.
    least = terms.prices[anchors[0].arm] if anchors else np.inf
    is_exposed = (terms.prices < least) & (terms.is_front or not anchors)
    tops, to_lose = np.full(len(arms), np.inf), np.where(is_exposed, np.inf, 0.0)
    for anchor in anchors:
        arm, allowances = anchor.arm, anchor.allowances(terms)
        needs[3::2, arm] = limits.needs[3::2, arm]
        rivals = arms[np.isfinite(allowances) & (to_fail > 0)]
        due = np.maximum(needs.max(axis=0), np.minimum(to_lose, to_fail))
        floor = _floor(gauges, arm, rivals, allowances, due, to_fail, prices)
        heights[1, arm] = -floor
        needs[1, arm] = gauges[1].pulls(arms[[arm]], heights[1, [arm]])[0]
        tops[rivals] = np.minimum(tops[rivals], floor + allowances[rivals])
        pulls = ceiling.pulls(rivals, tops[rivals])
        to_lose[rivals] = np.maximum(to_lose[rivals], pulls)
    heights[0] = np.where(np.isfinite(tops), tops, heights[0])
    ways = np.r_[[to_lose], limits.needs[2::2]]
    needs[2 * ways.argmin(axis=0), arms] = np.minimum(to_lose, to_fail)
    return Targets(heights, needs)


def _floor(
    gauges: Sequence[Gauge],
    arm: int,
    rivals: IntArray,
    allowances: FloatArray,
    due: FloatArray,
    to_fail: FloatArray,
    prices: FloatArray,
) -> float:
    """The floor at which an anchor and its rivals add least to the pulls `due`."""
    ceiling, floor = gauges[:2]
    span = np.ptp(ceiling.means) + 2 * ceiling.epsilon
    depths = np.r_[np.geomspace(span, ceiling.epsilon / 32, _N_DEPTHS), 0]
    floors = np.maximum(ceiling.means[arm] - depths, -floor.ceilings[arm])
    costs = prices[arm] * np.maximum(floor.pulls(np.array([arm]), -floors), due[arm])
    if rivals.size:  # the most threatening count one by one, and the others in groups
        threats = (ceiling.means + ceiling.sds - allowances)[rivals]
        rivals = rivals[np.argsort(-threats, kind="stable")]
        firsts = np.unique(np.geomspace(1, len(rivals), _N_RIVALS).round()).astype(int)
        some = rivals[firsts - 1]
        pulls = ceiling.pulls(some, floors[:, None] + allowances[some])
        pulls = np.maximum(np.minimum(pulls, to_fail[some]), due[some])
        costs += pulls @ np.add.reduceat(prices[rivals], firsts - 1)
    return float(floors[costs.argmin()])
