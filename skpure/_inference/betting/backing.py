"""Choose the candidates of a round of bets on bands. Any choice is valid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skpure._inference.betting.band_grid import on_fitting_bands
from skpure._inference.betting.goal_planner import GoalPlanner, Prospects, predict_needs
from skpure._inference.proof.bands import regrid
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.proof.rows import Rows
from skpure._inference.proof.table import clear_rivals
from skpure._typing import FloatArray

# Posterior standard deviations by which to lower a mean, in choosing the leaders. Less
# is quicker, unless the mean was a lucky one.
_LEADER_DOUBT = 0.7
# A new candidate must cost under this share of the present one, or lead by ε times it.
_SWITCH_RATIO = 0.75


@dataclass(frozen=True)
class Position:
    """The evidence for each goal, what the model believes, and what is `certain`."""

    accounts: Sequence[Evidence]
    goals: Sequence[Goal]
    means: FloatArray
    sds: FloatArray
    certain: Rows | None = None

    @cached_property
    def leaders(self) -> tuple[int, ...]:
        """The arms that look best, allowing for luck."""
        return self.goals[0].leaders(self.means - _LEADER_DOUBT * self.sds)

    def backing(
        self, candidates: tuple[int, ...], prospects: Prospects
    ) -> list[GoalPlanner]:
        """A planner for each goal, if these `candidates` were backed."""
        planners = []
        for evidence, goal in zip(self._on_fitting_bands, self.goals, strict=True):
            evidence, floors = (
                evidence.backing(*candidates),
                np.full_like(self.sds, -np.inf),
            )
            if self.certain is None:
                evidence = goal.clear(evidence)
            else:
                evidence = clear_rivals(evidence, goal, self.certain)
                floors = goal.facing(self.certain).lower
            means, facing = goal.sign * self.means, goal.facing(prospects)
            planners.append(
                GoalPlanner(goal, evidence, facing, means, self.sds, floors)
            )
        return planners

    def best_backing(self, prospects: Prospects) -> list[GoalPlanner]:
        """Change to the leaders only if they are much better, or cheaper to certify."""
        evidence, means, leaders = self.accounts[0], self.means, self.leaders
        if not evidence.has_candidates:
            return self.backing(leaders, prospects)
        present = list(evidence.candidates)
        entering = sorted(set(leaders) - set(present), key=lambda arm: -means[arm])
        leaving = sorted(set(present) - set(leaders), key=lambda arm: means[arm])
        leads = means[entering] - means[leaving]
        n_clear = int(np.sum(leads > _SWITCH_RATIO * self.goals[0].epsilon))

        def after(n_swaps: int) -> list[GoalPlanner]:
            swaps = dict(zip(leaving[:n_swaps], entering, strict=False))
            return self.backing(tuple(swaps.get(a, a) for a in present), prospects)

        def cost(n_swaps: int) -> float:
            pulls = predict_needs(after(n_swaps)).sum()
            return pulls / _SWITCH_RATIO ** (n_swaps / len(present))

        options = sorted({n_clear, min(n_clear + 1, len(entering)), len(entering)})
        return after(min(options, key=cost) if len(options) > 1 else n_clear)

    @cached_property
    def _on_fitting_bands(self) -> list[Evidence]:
        leader, accounts = self.leaders[-1], []
        for evidence, goal in zip(self.accounts, self.goals, strict=True):
            means = goal.sign * self.means
            evidence = on_fitting_bands(evidence, goal, leader, means, self.sds)
            # Once the leader's mean is exact, a band begins at the height that matters.
            edges, height, rows = (
                evidence.edges,
                means[leader] + goal.margin,
                self.certain,
            )
            is_exact = leader != NO_CANDIDATE and rows and not rows.capacity[leader]
            if is_exact and edges[0] < height < edges[-1]:
                evidence = regrid(evidence, np.union1d(edges, [height]))
            accounts.append(evidence)
        return accounts
