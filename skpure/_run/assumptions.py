"""What a run assumes about its noise: the words for it, and the tests of it."""

import math

from skpure._inference.proof.audit import excess_scatter
from skpure._run.facts import Facts
from skpure._run.ledger import NO_BLOCK
from skpure._run.slips import find_out_of_range


def noise_assumptions(facts: Facts) -> tuple[str, ...]:
    """Clauses for the guarantee, about single pulls."""
    setting, notes, clauses = facts.setting, facts.notes, []
    if setting.n_cases:
        clauses.append("measuring an arm on a case again would give the same reward")
    elif setting.noise == 0:
        clauses.append("pulls have no noise")
    else:
        clauses.append("pulls are independent, around means that do not drift")
    if setting.stated_noise:
        clauses.append(f"the noise is sub-Gaussian with scale {setting.noise:g}")
    if setting.reward_range and not notes.overshoot:
        low, high = setting.reward_range
        one_end = f"at most {high:g}" if math.isinf(low) else f"at least {low:g}"
        both = f"rewards lie in [{low:g}, {high:g}]"
        clauses.append(both if setting.width else f"rewards are {one_end}")
    if notes.retried and not setting.n_cases:
        clauses.append("cancelling or retrying a pull was unrelated to its reward")
    if notes.corrected:
        clauses.append(
            "corrections restored pulls' own rewards, and measured nothing anew"
        )
    if notes.voided:
        clauses.append("voiding a pull was unrelated to its reward")
    if notes.substituted:
        clauses.append("rewards counted in place of failures are true rewards too")
    return tuple(clauses)


def noise_doubts(facts: Facts) -> tuple[str, ...]:
    """Why what is known of the noise cannot support a certificate."""
    if facts.setting.n_cases:  # a cell has no noise
        return ()
    if facts.notes.from_table and facts.setting.noise != 0:
        return (
            "A table holds one measurement of each arm; a certificate needs "
            "noise=0, if those are exact, or an oracle that measures afresh.",
        )
    if facts.setting.noise is None:
        return ("The noise was estimated; a certificate needs noise or reward_range.",)
    return ()


def find_violation(facts: Facts) -> str | None:
    """Say how the pulls so far contradict the stated range or noise, if they do."""
    return find_out_of_range(facts) or _find_excess_scatter(facts)


def _find_excess_scatter(facts: Facts) -> str | None:
    if (noise := facts.setting.stated_noise) is None:
        return None
    entries = facts.is_pull & facts.allowed[facts.ledger.arm]
    sample, rounds = facts.select(entries), facts.ledger.round[entries]
    # Blocks explain part of the scatter, and the noise may be stated without it.
    if not len(sample.arms) or (sample.blocks != NO_BLOCK).any():
        return None
    if (seen := excess_scatter(sample, rounds, noise, facts.setting.epsilon)) is None:
        return None
    return (
        f"Repeated pulls scatter by {seen:.3g}, more than noise={noise:g} allows. "
        "Raise noise, or give reward_range."
    )
