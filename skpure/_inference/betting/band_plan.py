"""Choose the pulls and bets of a round without features. Any choice is valid.

Evidence that a rival is low needs no candidate, so a search for the best arms first
clears high heights and works its way down. Once little of that is left, it backs
candidates and shares the pulls with the rivals so that the predicted total is least.
"""

from collections.abc import Sequence

import numpy as np

from skpure._inference.betting.advice import Advice
from skpure._inference.betting.backing import Position
from skpure._inference.betting.bet_sizing import PullProspects
from skpure._inference.betting.goal_planner import (
    GoalPlanner,
    predict_needs,
)
from skpure._inference.betting.pacing import FEW_PULLS, Proposal, RoundSizes, steady
from skpure._inference.proof.bands import BandBets, band_ends
from skpure._inference.proof.betting import Game
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.random_rounding import round_at_random
from skpure._typing import FloatArray, IntArray

# A round takes this share of the predicted pulls, or of those made if that is less:
# fewer rounds, or fewer pulls spent on a stale advice.
_PACE = 0.23
# So small a share of the predicted pulls is safe to take, even if few have been made.
_EARLY_PACE = 0.03
# Extra pulls for arms that may yet be best: better candidates, or a quicker proof.
_SEARCH_SHARE = 0.3
# Back candidates when the rivals' pulls to go fall to this share of those made.
# Sooner risks pulls on the wrong arms; later spends the rivals' on too low a height.
_COMMIT = 0.25


def plan_bands(
    accounts: Sequence[Evidence],
    goals: Sequence[Goal],
    game: Game,
    advice: Advice,
    sizes: RoundSizes,
    rng: np.random.Generator,
) -> Proposal[tuple[BandBets, ...]]:
    """Plan the round that follows `accounts`, the evidence for each of `goals`."""
    means, sds, goal = advice.means.clip(game.low, game.high), advice.sds, goals[0]
    position = Position(accounts, goals, means, sds)
    leaders = position.leaders
    prospects = PullProspects.of(game, advice.tally, len(means))
    known, n_arms = int(advice.counts.sum()), int(goal.allowed.sum())
    if goal.reference is None and not accounts[0].has_candidates:
        (unbacked,), last = position.backing((NO_CANDIDATE,), prospects), leaders[-1]
        alone = _needs_alone(unbacked, leaders)
        to_go = float(alone[:, 0].sum())
        # Near the top of the range there is no height that rivals can clear alone.
        top = unbacked.evidence.edges[-2]
        below_top = means[last] - 2 * sds[last] + goal.epsilon < top
        if known < 2 * n_arms or (below_top and to_go > _COMMIT * known):
            size = sizes.size(max(_PACE * sizes.spent, n_arms / 2, FEW_PULLS))
            counts = _rounded(_sweep(alone, leaders, advice), size, advice, rng)
            bets = unbacked.bets(counts, alone[:, 0])
            return Proposal(counts, (NO_CANDIDATE,), (bets,), to_go)

    planners = position.best_backing(prospects)
    needs = predict_needs(planners)
    weights = np.minimum(_PACE * needs, steady(advice.counts))
    if goal.reference is not None:
        own = planners[0].candidates  # a baseline, whose mean need not be searched
        weights[own] = _PACE * needs[own]
    else:
        search = advice.p_best * planners[0].evidence.standing / goal.n_best
        weights += _SEARCH_SHARE * weights.sum() * search
    to_go = float(needs.sum())
    early = min(_EARLY_PACE * to_go, known)
    wanted = min(weights.sum(), max(_PACE * known, _PACE * n_arms, early))
    size = sizes.size(max(wanted, sizes.least(to_go)))
    counts = _rounded(weights, size, advice, rng)
    all_bets = tuple(planner.bets(counts, needs) for planner in planners)
    return Proposal(counts, planners[0].evidence.candidates, all_bets, to_go)


def _rounded(
    weights: FloatArray, size: int, advice: Advice, rng: np.random.Generator
) -> IntArray:
    """Share out a round, of which up to a half may go to pulls that are reserved."""
    shares = size * weights / weights.sum()
    shares = np.maximum(shares, np.minimum(advice.reserved, size / 2))
    return round_at_random(shares, size, rng)


def _needs_alone(unbacked: GoalPlanner, leaders: tuple[int, ...]) -> FloatArray:
    """Each rival's pulls to clear, unaided, each height from ε over the last leader."""
    means, sds, epsilon = unbacked.means, unbacked.sds, unbacked.goal.epsilon
    lowest = means[leaders[-1]] + max(epsilon, sds[leaders[-1]] / 2)
    heights = band_ends(unbacked.evidence.edges)[0]
    first = min(int(np.searchsorted(heights, lowest)), len(heights) - 1)
    deficits = unbacked.deficits[0, 0, :, first:] * unbacked.goal.allowed[:, None]
    deficits[list(leaders)] = 0
    ceilings = heights[first:] - np.maximum(epsilon, sds[:, None] / 3)
    arms, theirs = np.arange(len(means))[:, None], np.minimum(means[:, None], ceilings)
    return unbacked.prospects.pulls(arms, heights[first:], theirs, deficits)


def _sweep(alone: FloatArray, leaders: tuple[int, ...], advice: Advice) -> FloatArray:
    """Work on the height that would take about as many pulls as have been made."""
    known = max(int(advice.counts.sum()), len(alone))
    height = np.abs(np.log((alone.sum(axis=0) + 1) / known)).argmin()
    weights = alone[:, height].copy()
    weights[list(leaders)] = max(weights.max(), 1e-9)
    weights *= _PACE * known / weights.sum()
    weights = np.minimum(weights, steady(advice.counts))
    return weights + _SEARCH_SHARE * weights.sum() * advice.p_best / len(leaders)
