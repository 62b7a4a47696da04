"""Choose the pulls and bets of a round without features. Any choice is valid.

Evidence that a rival is low needs no candidate, so a run first clears high levels
and works its way down. Once little of that is left, it backs a candidate and shares
the pulls between it and the rivals so that the predicted total is least.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from skpure._inference.planning.bet_sizing import Bettor, bettor_for, cautious_gaps
from skpure._inference.planning.forecast import Forecast
from skpure._inference.planning.level_grid import refine
from skpure._inference.planning.random_rounding import round_at_random
from skpure._inference.planning.rounds import FEW_PULLS, Proposal, RoundSizes
from skpure._inference.proof.betting import Game
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence, Goal
from skpure._inference.proof.levels import LevelBets, cell_ends, regrid
from skpure._row_blocks import row_blocks
from skpure._typing import FloatArray, IntArray

# A round takes this share of the predicted pulls, or of those made if that is less:
# fewer rounds, or fewer pulls spent on a stale forecast.
_PACE = 0.23
# An arm's count grows by at most this share in a round, as its mean may prove lower.
_MAX_GROWTH = 0.7
# Extra pulls for arms that may yet be best: a better candidate, or a quicker proof.
_SEARCH_SHARE = 0.3
# Back a candidate when the rivals' pulls to go fall to this share of those made.
# Sooner risks its pulls on the wrong arm; later spends the rivals' on too low a level.
_COMMIT = 0.25
# A new candidate must cost under this share of the present one, or lead by ε times it.
_LOYALTY = 0.75
# Posterior standard deviations by which to lower a mean, in choosing the leader and
# in planning for the candidate. Less is quicker, unless the mean was a lucky one.
_LEADER_DOUBT, _CANDIDATE_DOUBT = 0.7, 0.3
# Gaps are taken to be at least this multiple of ε. A lower one wastes pulls on near
# ties, and a higher one bets too much on them.
_LEAST_GAP = 0.5
# A bet is at most that which should win this multiple of its deficit, for a rival and
# for the candidate. More would be no use if it won, and would cost if it lost.
_RIVAL_COVER, _CANDIDATE_COVER = 1.5, 0.65
# The candidate bets for at least this share of a deficit, should the rival fall short.
_LEAST_SHARE_OF_DEFICIT = 1 / 12
# The narrowest cell, as a share of ε, and bounds on their number: pulls against time.
_FINEST_CELL = 0.3
_MIN_CELLS, _MAX_CELLS, _MAX_ARMS_TIMES_CELLS = 12, 32, 1_000_000
_MAX_PLANNED_RIVALS = 2000


class Needs(NamedTuple):
    """Predicted further pulls of the candidate, and of each standing rival."""

    own: float
    rivals: IntArray
    counts: FloatArray

    @property
    def total(self) -> float:
        """All of those pulls."""
        return self.own + float(self.counts.sum())


def plan_levels(
    evidence: Evidence,
    game: Game,
    edges: FloatArray,
    forecast: Forecast,
    goal: Goal,
    sizes: RoundSizes,
    rng: np.random.Generator,
) -> Proposal[LevelBets]:
    """Plan the round that follows `evidence`, which is on the cells of `edges`."""
    means, sds = forecast.means.clip(game.low, game.high), forecast.sds
    leader = int(np.where(goal.allowed, means - _LEADER_DOUBT * sds, -np.inf).argmax())
    scale = max(goal.epsilon, sds[leader])
    finer = refine(
        edges,
        centre=means[leader] + goal.epsilon / 2,
        finest=_FINEST_CELL * scale,
        reach=4 * scale + float(np.ptp(means)),
        max_cells=int(
            np.clip(_MAX_ARMS_TIMES_CELLS // len(means), _MIN_CELLS, _MAX_CELLS)
        ),
    )
    bettor = bettor_for(game)
    dispersions = bettor.dispersions(forecast.tally, len(sds))
    planner = _Planner(bettor, finer, forecast._replace(means=means), dispersions, goal)
    evidence = regrid(evidence, edges, finer)
    known, n_arms = int(forecast.counts.sum()), int(goal.allowed.sum())

    if evidence.candidate == NO_CANDIDATE:
        alone = planner.needs_alone(evidence, leader)
        to_go = float(alone[:, 0].sum())
        # Near the top of the range there is no level that rivals can clear alone.
        below_top = means[leader] - 2 * sds[leader] + goal.epsilon < finer[-2]
        if known < 2 * n_arms or (below_top and to_go > _COMMIT * known):
            size = sizes.size(max(_PACE * sizes.spent, n_arms / 2, FEW_PULLS))
            counts = round_at_random(planner.sweep(alone, leader), size, rng)
            nothing = Needs(0.0, np.empty(0, np.intp), np.empty(0))
            bets = planner.bets(evidence, counts, nothing)
            return Proposal(counts, NO_CANDIDATE, bets, to_go)

    evidence = planner.backing_best(evidence, leader)
    needs = planner.needs(evidence)
    weights = planner.shares(evidence, needs)
    size = sizes.size(max(min(weights.sum(), _PACE * known), sizes.least(needs.total)))
    counts = round_at_random(weights, size, rng)
    bets = planner.bets(evidence, counts, needs)
    return Proposal(counts, evidence.candidate, bets, needs.total)


@dataclass(frozen=True)
class _Planner:
    bettor: Bettor
    edges: FloatArray
    forecast: Forecast
    dispersions: FloatArray
    goal: Goal

    def needs_alone(self, evidence: Evidence, leader: int) -> FloatArray:
        """Each rival's pulls to clear, unaided, each level from ε over the leader."""
        means, sds = self.forecast.means, self.forecast.sds
        epsilon, threshold, allowed = self.goal
        lowest = means[leader] + max(epsilon, sds[leader] / 2)
        levels = cell_ends(self.edges)[0]
        first = min(int(np.searchsorted(levels, lowest)), len(levels) - 1)
        deficits = np.maximum(threshold - evidence.kept[0, :, first:], 0)
        ceilings = levels[first:] - np.maximum(epsilon, sds[:, None] / 3)
        pulls_per_nat = self._pulls_per_nat(
            levels[first:],
            np.minimum(means[:, None], ceilings),
            self.dispersions[:, None],
        )
        deficits[~allowed] = deficits[leader] = 0
        return deficits * pulls_per_nat

    def sweep(self, alone: FloatArray, leader: int) -> FloatArray:
        """Work on the level that would take about as many pulls as have been made."""
        known = max(int(self.forecast.counts.sum()), len(alone))
        level = np.abs(np.log((alone.sum(axis=0) + 1) / known)).argmin()
        weights = alone[:, level].copy()
        weights[leader] = max(weights.max(), 1e-9)
        weights = self._capped(_PACE * known * weights / weights.sum())
        return weights + _SEARCH_SHARE * weights.sum() * self.forecast.p_best

    def backing_best(self, evidence: Evidence, leader: int) -> Evidence:
        """Change to the leader only if it is far better, or far cheaper to certify."""
        incumbent, means = evidence.candidate, self.forecast.means
        changed = self.goal.clear(evidence.backing(leader))
        if incumbent in (NO_CANDIDATE, leader):
            return changed
        if means[leader] - means[incumbent] > _LOYALTY * self.goal.epsilon:
            return changed
        new, old = (self.needs(e).total for e in (changed, evidence))
        return changed if new < _LOYALTY * old else evidence

    def needs(self, evidence: Evidence) -> Needs:
        """The fewest pulls that would clear every cell, at the predicted rates."""
        means, sds, epsilon = self.forecast.means, self.forecast.sds, self.goal.epsilon
        a, rivals = evidence.candidate, np.flatnonzero(evidence.standing)
        at_ends = self.goal.threshold - evidence.total[:, rivals]
        at_ends *= ~evidence.cleared[rivals]
        deficits = np.zeros((len(self.edges), len(rivals)))
        deficits[:-1] = at_ends[0].T
        deficits[1:] = np.maximum(deficits[1:], at_ends[1].T)
        open_edges = np.isfinite(self.edges) & (deficits > 0).any(axis=1)
        deficits, levels = deficits[open_edges], self.edges[open_edges, None]

        own = means[a] - _CANDIDATE_DOUBT * sds[a]
        mirror = self.bettor.mirrored()
        rate = mirror.kelly(epsilon - levels, -own, self.dispersions[a])[1]
        least = np.maximum(_LEAST_GAP * epsilon, sds[rivals] / 3)
        theirs = np.minimum(means[rivals], own + epsilon - least)
        pulls_per_nat = self._pulls_per_nat(levels, theirs, self.dispersions[rivals])

        def counts(n_own: float, step: int = 1) -> FloatArray:
            left = deficits[:, ::step] - n_own * rate
            return (left * pulls_per_nat[:, ::step]).max(axis=0, initial=0)

        step = 1 + len(rivals) // _MAX_PLANNED_RIVALS
        best = minimize_scalar(
            lambda x: np.log(np.exp(x) + step * counts(np.exp(x), step).sum()),
            bounds=(-2, 25),
            method="bounded",
            options={"xatol": 0.05},
        )
        n_own = float(np.exp(best.x))
        n_rivals = counts(n_own)
        return Needs(max(n_own, 1), rivals, np.maximum(n_rivals, n_rivals > 0))

    def shares(self, evidence: Evidence, needs: Needs) -> FloatArray:
        """A part of what is needed, and something for arms that may yet be best."""
        weights: FloatArray = np.zeros(len(self.dispersions))
        weights[needs.rivals], weights[evidence.candidate] = needs.counts, needs.own
        weights = self._capped(_PACE * weights)
        search = _SEARCH_SHARE * weights.sum() * self.forecast.p_best
        return weights + search * evidence.standing

    def bets(self, evidence: Evidence, counts: IntArray, needs: Needs) -> LevelBets:
        """Stakes on the arms that are pulled, and on the candidate for each rival."""
        deficits = np.maximum(self.goal.threshold - evidence.total, 0)
        arms, n_cells = np.flatnonzero(counts), deficits.shape[2]
        below = np.zeros((len(arms), n_cells), np.uint8)
        for block in row_blocks(len(arms), 8 * n_cells):
            chosen = arms[block]
            below[block] = self._below(chosen, counts[chosen], deficits[:, chosen])
        above = np.zeros((len(needs.rivals), n_cells), np.uint8)
        n_own = max(needs.own, counts[evidence.candidate])
        for block in row_blocks(len(needs.rivals), 2 * n_cells):
            part = Needs(n_own, needs.rivals[block], needs.counts[block])
            stakes = self._above(evidence.candidate, part, deficits[:, part.rivals])
            above[block] = stakes * ~evidence.cleared[part.rivals]
        return LevelBets(self.edges, below, needs.rivals, above)

    def _below(
        self, arms: IntArray, counts: IntArray, deficits: FloatArray
    ) -> IntArray:
        ends, dispersions = cell_ends(self.edges), self.dispersions[arms, None]
        levels, sds = ends.mean(axis=0), self.forecast.sds[arms, None]
        expected = levels - self.forecast.means[arms, None]
        gaps = cautious_gaps(expected, sds, _LEAST_GAP * self.goal.epsilon)
        bets = self.bettor.kelly(ends[0], ends[0] - gaps, dispersions)[0]
        variances = counts[:, None] * self.bettor.variances(levels - gaps, dispersions)
        wanted = _RIVAL_COVER * np.maximum(deficits.max(axis=0), 0.1)
        enough = np.sqrt(2 * wanted / variances)
        return self.bettor.stakes(np.minimum(bets, enough), ends[0])

    def _above(self, candidate: int, needs: Needs, deficits: FloatArray) -> IntArray:
        """Bet only for the part of each deficit that the rival's pulls will leave."""
        means, dispersions = self.forecast.means, self.dispersions
        ends, mirror = cell_ends(self.edges), self.bettor.mirrored()
        levels = ends.mean(axis=0) - self.goal.epsilon
        lowest = self.goal.epsilon - ends[1]
        own = means[candidate] - _CANDIDATE_DOUBT * self.forecast.sds[candidate]
        bets = mirror.kelly(lowest, lowest - (own - levels), dispersions[candidate])[0]
        rivals = needs.rivals[:, None]
        rates = self.bettor.kelly(ends[:, None], means[rivals], dispersions[rivals])[1]
        left = deficits - needs.counts[:, None] * rates
        left = np.maximum(left, _LEAST_SHARE_OF_DEFICIT * deficits).max(axis=0)
        variances = self.bettor.variances((own + levels) / 2, dispersions[candidate])
        enough = np.sqrt(2 * _CANDIDATE_COVER * left / (needs.own * variances))
        return mirror.stakes(np.minimum(bets, enough), lowest)

    def _capped(self, weights: FloatArray) -> FloatArray:
        return np.minimum(weights, _MAX_GROWTH * (1 + self.forecast.counts))

    def _pulls_per_nat(
        self, levels: FloatArray, means: FloatArray, dispersions: FloatArray
    ) -> FloatArray:
        """Pulls for each unit of evidence that a mean is below a level."""
        return 1 / np.maximum(self.bettor.kelly(levels, means, dispersions)[1], 1e-30)
