"""The rounds of a proof on independent pulls: the first, and the noise in all."""

import numpy as np

from skpure._inference.betting.pacing import RoundSizes
from skpure._inference.model.posterior import Posterior
from skpure._inference.random_rounding import round_at_random
from skpure._methods.audit import ENOUGH_REPEATS, probe_random_arms
from skpure._run.facts import Facts
from skpure._run.records import Limits, Plan

# The model's first look takes half the arms, within these numbers. It carries no bet,
# so a longer one wastes pulls, and a shorter one makes the first bets worse.
_FIRST_LOOK = (20, 96)


def first_look(facts: Facts, limits: Limits, rng: np.random.Generator) -> Plan | None:
    """Random arms, with enough repeats to show the noise."""
    if facts.n_pulls:
        return None
    tally, left = facts.sample().tally(), limits.pulls_left
    if facts.setting.noise is None and tally.n_repeats < ENOUGH_REPEATS:
        repeats = max(4, 1 + ENOUGH_REPEATS / facts.n_allowed)
        if probe := probe_random_arms(facts, repeats, left // 2, rng, "search"):
            return resized(probe, limits, rng)
    if facts.n_rewards >= _FIRST_LOOK[0]:
        return None
    n_arms = int(np.clip(facts.n_allowed // 2, *_FIRST_LOOK))
    # A stated noise can only be tested on pulls that are repeated within a round.
    tested = bool(facts.setting.stated_noise)
    wanted = min(n_arms + tested * ENOUGH_REPEATS / 2, left / 4)
    size = round_sizes(facts, limits).size(wanted)
    arms = rng.permutation(np.flatnonzero(facts.allowed))
    if tested:
        arms = arms[: max(n_arms, size // 2)]
    return Plan.of_counts(np.bincount(np.resize(arms, size)))


def resized(plan: Plan, limits: Limits, rng: np.random.Generator) -> Plan:
    """Bring a round without bets to a size that the limits allow."""
    sizes = RoundSizes(limits.size or 1, limits.pulls_left, 0, 0)
    counts = round_at_random(plan.counts, sizes.size(plan.counts.sum()), rng)
    return Plan(plan.arms[counts > 0], counts[counts > 0], plan.kind)


def round_sizes(facts: Facts, limits: Limits) -> RoundSizes:
    """The sizes that the next round of the present proof may take."""
    earlier = [plan.counts.sum() for plan in facts.plans[facts.notes.proof_start :]]
    return RoundSizes.after(earlier, limits.size or 1, limits.pulls_left, facts.n_pulls)


def noise_for_bets(posterior: Posterior, facts: Facts) -> float:
    """The scale that bets allow for. Any above the true one is valid."""
    if (noise := facts.setting.noise) is None:
        tally = facts.sample().tally()
        noise = tally.pooled_noise
        if tally.n_repeats < ENOUGH_REPEATS:
            modelled = float(posterior.noise_variance.mean()) ** 0.5
            noise = max(noise, modelled)
    return max(noise, 1e-3 * facts.setting.epsilon)  # bets divide by it
