"""Choose the pulls and bets of a round without features. Any choice is valid.

Evidence that a rival is low needs no candidate, so a search for the best arms first
clears high levels and works its way down. Once little of that is left, it backs
candidates and shares the pulls with the rivals so that the predicted total is least.
"""

from collections.abc import Sequence

import numpy as np

from skpure._inference.betting.advice import Forecast
from skpure._inference.betting.band_grid import on_fitting_cells
from skpure._inference.betting.bet_sizing import PullProspects
from skpure._inference.betting.goal_planner import (
    LEADER_DOUBT,
    Comparison,
    best_backing,
    predict_needs,
)
from skpure._inference.betting.pacing import FEW_PULLS, Proposal, RoundSizes
from skpure._inference.proof.bands import LevelBets, cell_ends
from skpure._inference.proof.betting import Game
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.random_rounding import round_at_random
from skpure._typing import FloatArray, IntArray

# A round takes this share of the predicted pulls, or of those made if that is less:
# fewer rounds, or fewer pulls spent on a stale forecast.
_PACE = 0.23
# So small a share of the predicted pulls is safe to take, even if few have been made.
_EARLY_PACE = 0.03
# An arm's count grows by at most this share in a round, as its mean may prove lower.
_MAX_GROWTH = 0.7
# Extra pulls for arms that may yet be best: better candidates, or a quicker proof.
_SEARCH_SHARE = 0.3
# Back candidates when the rivals' pulls to go fall to this share of those made.
# Sooner risks pulls on the wrong arms; later spends the rivals' on too low a level.
_COMMIT = 0.25


def plan_levels(
    accounts: Sequence[Evidence],
    goals: Sequence[Goal],
    game: Game,
    forecast: Forecast,
    sizes: RoundSizes,
    rng: np.random.Generator,
) -> Proposal[tuple[LevelBets, ...]]:
    """Plan the round that follows `accounts`, the evidence for each of `goals`."""
    means, sds, goal = forecast.means.clip(game.low, game.high), forecast.sds, goals[0]
    leaders = goal.leaders(means - LEADER_DOUBT * sds)
    accounts = [
        on_fitting_cells(evidence, g, leaders[-1], g.sign * means, sds)
        for evidence, g in zip(accounts, goals, strict=True)
    ]
    prospects = PullProspects.of(game, forecast.tally, len(means))
    floors = np.full(len(means), -np.inf)

    def compare(candidates: tuple[int, ...]) -> list[Comparison]:
        return [
            Comparison(
                g,
                g.clear(evidence.backing(*candidates)),
                g.facing(prospects),
                g.sign * means,
                sds,
                floors,
            )
            for evidence, g in zip(accounts, goals, strict=True)
        ]

    known, n_arms = int(forecast.counts.sum()), int(goal.allowed.sum())
    if goal.reference is None and not accounts[0].has_candidates:
        (unbacked,), last = compare((NO_CANDIDATE,)), leaders[-1]
        alone = _needs_alone(unbacked, leaders)
        to_go = float(alone[:, 0].sum())
        # Near the top of the range there is no level that rivals can clear alone.
        below_top = means[last] - 2 * sds[last] + goal.epsilon < accounts[0].edges[-2]
        if known < 2 * n_arms or (below_top and to_go > _COMMIT * known):
            size = sizes.size(max(_PACE * sizes.spent, n_arms / 2, FEW_PULLS))
            counts = _rounded(_sweep(alone, leaders, forecast), size, forecast, rng)
            bets = unbacked.bets(counts, alone[:, 0])
            return Proposal(counts, (NO_CANDIDATE,), (bets,), to_go)

    candidates = best_backing(accounts[0], goal, means, leaders, compare)
    comparisons = compare(candidates)
    needs = predict_needs(comparisons)
    weights = np.minimum(_PACE * needs, _MAX_GROWTH * (1 + forecast.counts))
    if goal.reference is not None:
        own = comparisons[0].candidates  # a baseline, whose mean need not be searched
        weights[own] = _PACE * needs[own]
    else:
        search = forecast.p_best * comparisons[0].evidence.standing / goal.n_best
        weights += _SEARCH_SHARE * weights.sum() * search
    to_go = float(needs.sum())
    early = min(_EARLY_PACE * to_go, known)
    wanted = min(weights.sum(), max(_PACE * known, _PACE * n_arms, early))
    size = sizes.size(max(wanted, sizes.least(to_go)))
    counts = _rounded(weights, size, forecast, rng)
    all_bets = tuple(comparison.bets(counts, needs) for comparison in comparisons)
    return Proposal(counts, candidates, all_bets, to_go)


def _rounded(
    weights: FloatArray, size: int, forecast: Forecast, rng: np.random.Generator
) -> IntArray:
    """Share out a round, of which up to a half may go to pulls that are owed."""
    shares = size * weights / weights.sum()
    shares = np.maximum(shares, np.minimum(forecast.owed, size / 2))
    return round_at_random(shares, size, rng)


def _needs_alone(unbacked: Comparison, leaders: tuple[int, ...]) -> FloatArray:
    """Each rival's pulls to clear, unaided, each level from ε over the last leader."""
    means, sds, epsilon = unbacked.means, unbacked.sds, unbacked.goal.epsilon
    lowest = means[leaders[-1]] + max(epsilon, sds[leaders[-1]] / 2)
    levels = cell_ends(unbacked.evidence.edges)[0]
    first = min(int(np.searchsorted(levels, lowest)), len(levels) - 1)
    deficits = unbacked.deficits[0, 0, :, first:] * unbacked.goal.allowed[:, None]
    deficits[list(leaders)] = 0
    ceilings = levels[first:] - np.maximum(epsilon, sds[:, None] / 3)
    arms, theirs = np.arange(len(means))[:, None], np.minimum(means[:, None], ceilings)
    return unbacked.prospects.pulls(arms, levels[first:], theirs, deficits)


def _sweep(
    alone: FloatArray, leaders: tuple[int, ...], forecast: Forecast
) -> FloatArray:
    """Work on the level that would take about as many pulls as have been made."""
    known = max(int(forecast.counts.sum()), len(alone))
    level = np.abs(np.log((alone.sum(axis=0) + 1) / known)).argmin()
    weights = alone[:, level].copy()
    weights[list(leaders)] = max(weights.max(), 1e-9)
    weights *= _PACE * known / weights.sum()
    weights = np.minimum(weights, _MAX_GROWTH * (1 + forecast.counts))
    return weights + _SEARCH_SHARE * weights.sum() * forecast.p_best / len(leaders)
