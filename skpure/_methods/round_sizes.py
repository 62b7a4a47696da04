"""How large the rounds of a search are."""

import math

import numpy as np

from skpure._inference.decision.stop import MIN_REWARDS, OUT_OF_REACH
from skpure._inference.model.posterior import Posterior
from skpure._methods.search import CONFIRMATIONS, Verdict
from skpure._run.facts import Facts
from skpure._run.records import Limits

# A round adds this share to the rewards, or less once the model is nearly sure.
# Larger rounds need fewer refits, and overshoot the stop by more.
_GROWTH, _LAST_GROWTH = 0.15, 0.04
# Early rounds take a pull for every _ARMS_PER_PULL arms, within these sizes.
_ARMS_PER_PULL, _EARLY_SIZES = 8, (10, 50)
_ROUNDS_IN_BUDGET = 16


def search_round_size(
    posterior: Posterior, verdict: Verdict | None, facts: Facts, limits: Limits
) -> int:
    """How many pulls to plan, if the user has not said."""
    size = int(np.clip(facts.n_allowed // _ARMS_PER_PULL, *_EARLY_SIZES))
    if verdict is None:
        size *= 2
    else:
        first = verdict.first
        wanted, last = facts.n_rewards * np.array([_GROWTH, _LAST_GROWTH])
        n_checks = verdict.checks(facts, math.ceil(wanted)).sum()
        if first.regret <= facts.setting.epsilon:
            wanted = max(n_checks, last / 2)
        elif first.is_nearly_sure(facts.setting.delta):
            wanted = max(2 * n_checks, last)
        size = max(size, math.ceil(wanted))
        # The stop would forgive the last few unmeasured arms, but they cost little.
        urgent = verdict.assessment.wanted @ (verdict.assessment.urgency >= 1)
        if urgent <= size + 2 * facts.setting.delta * facts.n_allowed:
            size = max(size, math.ceil(urgent))
    size = min(size, int(posterior.capacity[facts.allowed].sum()))
    size = min(size, math.ceil(limits.budget / _ROUNDS_IN_BUDGET))
    before_the_end = limits.pulls_left - CONFIRMATIONS
    return min(size, before_the_end if before_the_end > 0 else CONFIRMATIONS // 2)


def budget_binds(verdict: Verdict | None, facts: Facts, limits: Limits) -> bool:
    """Whether the budget is likely to end before the run could stop."""
    if verdict is None or not limits.has_budget or facts.n_rewards < MIN_REWARDS:
        return limits.has_budget
    if facts.n_allowed > OUT_OF_REACH * limits.budget:  # a screen: no check could end
        return True
    shortfall = (verdict.first.regret / facts.setting.epsilon) ** 2 - 1
    if shortfall <= 0:  # the model has nothing to gain, so the checks get the rest
        return False
    needed = max(facts.n_rewards * shortfall, verdict.assessment.wanted.sum())
    return needed > limits.pulls_left
