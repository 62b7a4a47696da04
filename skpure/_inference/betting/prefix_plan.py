"""Choose how far along the order of cases to measure each arm. Any choice is valid."""

from collections.abc import Sequence

import numpy as np

from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal, undecided
from skpure._inference.proof.paired import LARGEST_STAKE, Prefixes
from skpure._inference.tally import Pulls
from skpure._typing import FloatArray, IntArray

# A round takes this share of what a rival should still need. More saves rounds, and
# spends cells against candidates that better ones will replace.
_PACE = 0.35
# The most by which a prefix grows in a round: for most arms, and for the few that may
# be best, since a better candidate makes every rival cheaper.
_GROWTH, _LEADERS_GROWTH, _N_LEADERS = 0.3, 0.8, 5
_FEW_GROUPS = 6
# Standard errors by which to doubt a leader, and to hope that a rival falls.
_CAUTION = 0.7


def lead_scores(prefixes: Prefixes, caution: float = _CAUTION) -> FloatArray:
    """Each arm's lead over the one that was measured most, less some of its error."""
    n_arms, spread = len(prefixes.lengths), prefixes.high - prefixes.low
    arms, places, leads = prefixes.leads(int(prefixes.lengths.argmax()))
    sizes = prefixes.sizes[places]
    totals = np.bincount(arms, sizes * leads, n_arms)
    means = totals / np.maximum(np.bincount(arms, sizes, n_arms), 1e-300)
    variance = (np.sum((leads - means[arms]) ** 2) + spread**2) / (len(arms) + 1)
    return means - caution * np.sqrt(variance / (prefixes.lengths + 1e-9))


def wanted_lengths(
    prefixes: Prefixes, goals: Sequence[Goal], accounts: Sequence[Evidence]
) -> tuple[IntArray, float]:
    """The prefixes after the next round, and the cells that the proof should need."""
    lengths, n_groups = prefixes.lengths, len(prefixes.sizes)
    backed = [arm for arm in accounts[0].candidates if arm != NO_CANDIDATE]
    common = np.minimum(lengths, lengths[backed].min(initial=n_groups))
    each = zip(goals, accounts, strict=True)
    needs = np.min([_needs(prefixes, *pair) for pair in each], axis=0)
    is_open = undecided(accounts)
    growth = np.full(len(lengths), _GROWTH)
    if goals[0].reference is None:
        hopes = np.where(is_open, lead_scores(prefixes, -_CAUTION), -np.inf)
        growth[np.argsort(-hopes)[:_N_LEADERS]] = _LEADERS_GROWTH
    steps = np.minimum(_PACE * needs + 0.02 * common, growth * common + _FEW_GROUPS)
    wanted = np.minimum(common + np.ceil(steps).clip(1), n_groups) * is_open
    wanted[backed] = wanted.max()
    to_go = (np.minimum(common + needs, n_groups) - lengths).clip(0) * is_open
    cells_to_go = float(to_go.sum() * prefixes.order.n_cases.mean())
    return np.maximum(wanted, lengths).astype(np.intp), cells_to_go


def groups_needed(
    prefixes: Prefixes, goals: Sequence[Goal], accounts: Sequence[Evidence]
) -> float:
    """How many groups would complete the proof, if they went on like these."""
    each = zip(goals, accounts, strict=True)
    needs = np.min([_needs(prefixes, *pair, hope=0.0) for pair in each], axis=0)
    return float(np.max(prefixes.lengths + needs, where=undecided(accounts), initial=0))


class CellQueues:
    """Each arm's unseen cells, in the order in which a prefix reaches them."""

    def __init__(self, prefixes: Prefixes, seen: Pulls) -> None:
        place_of, n_arms = prefixes.order.place_of, len(prefixes.lengths)
        self._cases = np.argsort(place_of, kind="stable")[np.sum(place_of < 0) :]
        self._ends = np.r_[0, prefixes.order.n_cases.cumsum()]
        is_unseen = np.ones((n_arms, len(place_of)), dtype=bool)
        is_unseen[seen] = False
        self._is_unseen = is_unseen[:, self._cases]

    def n_within(self, lengths: IntArray) -> IntArray:
        """How many cells each arm lacks for a prefix of this length."""
        is_within = np.arange(len(self._cases)) < self._ends[lengths, None]
        return np.asarray((self._is_unseen & is_within).sum(axis=1))

    def first(self, counts: IntArray) -> Pulls:
        """So many cells from the front of each queue."""
        arms = np.flatnonzero(counts)
        fronts = [self._cases[self._is_unseen[arm]][: counts[arm]] for arm in arms]
        return Pulls(np.repeat(arms, counts[arms]), np.concatenate(fronts))


def _needs(
    prefixes: Prefixes, goal: Goal, evidence: Evidence, hope: float = _CAUTION
) -> FloatArray:
    """The further groups that should rule out each rival, against every candidate."""
    prefixes, n_arms = goal.facing(prefixes), len(goal.allowed)
    needs = np.zeros(n_arms)
    for cleared, candidate in zip(evidence.cleared, evidence.candidates, strict=True):
        if cleared.all():
            continue
        gains, wealth = prefixes.gains(candidate, goal.margin), np.zeros(n_arms)
        wealth[gains.rivals] = prefixes.log_wealth(gains)  # the last entry stays
        n = np.bincount(gains.rivals, minlength=n_arms) + 1
        means = np.bincount(gains.rivals, gains.values, n_arms) / n
        squares = (np.bincount(gains.rivals, gains.values**2, n_arms) + 0.25) / n
        means = np.maximum(means, 1e-50) + hope * np.sqrt(squares / n)
        stakes = np.minimum(means / squares, LARGEST_STAKE)
        rates = stakes * means - stakes**2 * squares / 2
        needs = np.maximum(needs, (goal.needed - wealth) / rates * ~cleared[:, 0])
    return needs
