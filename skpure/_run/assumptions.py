"""What a run assumes about its noise: the words for it, and the tests of it."""

import math

from skpure._inference.proof.audit import excess_scatter
from skpure._messages import Message, Option
from skpure._run.facts import Facts
from skpure._run.ledger import NO_BLOCK
from skpure._run.repeats import any_differ
from skpure._run.slips import find_out_of_range

_EXACT_CELLS = Message(
    "measuring <an arm> on <a case> again would give the same <reward>",
    everyday="repeating <a pull> would give the same <reward>",
)
_SAMPLED = Message(
    "the <cases> were drawn independently, as new ones will be, and no <arm> was tuned "
    "on them"
)
_GROUPS = Message(
    "the groups of <cases> were drawn independently, as new ones will be, and no <arm> "
    "was tuned on them"
)
_NO_NOISE = Message(
    "<pulls> have no noise",
    everyday="repeating <a pull> gives exactly the same <reward>",
)
_INDEPENDENT = Message(
    "<pulls> are independent, around means that do not drift",
    everyday="<pulls> do not affect each other, and nothing drifts over time",
)
_RETRIED = Message("cancelling or retrying <a pull> was unrelated to its <reward>")
_CORRECTED = Message(
    "corrections restored <pulls>' own <rewards>, and measured nothing anew",
    everyday="corrections only mended mistakes, and measured nothing anew",
)
_VOIDED = Message("voiding <a pull> was unrelated to its <reward>")
_OBSERVED = Message("observed readings were chosen without regard to their <rewards>")
_SUBSTITUTED = Message(
    "<rewards> counted in place of failures are true <rewards> too",
    everyday="the value that stands in for a failed <pull> is a fair one",
)
_FROM_TABLE = Message(
    "A table holds one measurement of each <arm>; a certificate needs `noise=0`, if "
    "those are exact, or an oracle that measures afresh."
)
_ONE_READING = Message(
    "A table holds one reading of each <cell>; a certificate needs `noise=0`, to speak "
    "of that table, or an oracle that measures afresh."
)
_NOT_EXACT = Message(
    "<Pulls> of one <arm> on one <case> differ, which `noise=0` rules out. Raise "
    "`noise`."
)
_NOISE_ESTIMATED = Message(
    "The noise was estimated; a certificate needs `noise` or `reward_range`."
)


def noise_assumptions(facts: Facts) -> tuple[Message, ...]:
    """Clauses for the guarantee, about single pulls."""
    setting, notes = facts.setting, facts.notes
    is_exact = bool(setting.target and facts.target.is_one_table)
    if is_exact:
        clauses = [_EXACT_CELLS]
    elif setting.target and setting.target.new_cases:
        clauses = [_SAMPLED if setting.target.groups is None else _GROUPS, _INDEPENDENT]
    else:
        clauses = [_NO_NOISE if setting.noise == 0 else _INDEPENDENT]
    if setting.stated_noise:
        scale = Message(
            "the noise is sub-Gaussian with scale {:g}",
            setting.noise,
            everyday="repeats scatter by no more than about {:g}",
        )
        clauses.append(scale)
    if setting.reward_range and not notes.overshoot:
        clauses.append(_range_clause(*setting.reward_range))
    # For new cases an observed reading is evidence, and another might have differed.
    may_be_picked = setting.new_cases and facts.target.noise != 0
    events = {
        _OBSERVED: may_be_picked and facts.n_rewards > facts.n_pulls,
        _RETRIED: notes.retried and not is_exact,
        _CORRECTED: notes.corrected,
        _VOIDED: notes.voided,
        _SUBSTITUTED: notes.substituted,
    }
    return (*clauses, *(clause for clause, happened in events.items() if happened))


def _range_clause(low: float, high: float) -> Message:
    if math.isfinite(high - low):
        between = "every <reward> lies between {:g} and {:g}"
        return Message("<rewards> lie in [{:g}, {:g}]", low, high, everyday=between)
    end = f"at most {high:g}" if math.isinf(low) else f"at least {low:g}"
    return Message("<rewards> are {}", end, everyday="every <reward> is {}")


def noise_doubts(facts: Facts) -> tuple[Message, ...]:
    """Why what is known of the noise cannot support a certificate."""
    if facts.setting.n_cases:  # its bets rest on the range alone
        return (_ONE_READING,) * (facts.notes.from_table and facts.target.repeats_cells)
    if facts.notes.from_table and facts.setting.noise != 0:
        return (_FROM_TABLE,)
    return (_NOISE_ESTIMATED,) if facts.setting.noise is None else ()


def find_violation(facts: Facts) -> Message | None:
    """Say how the pulls so far contradict the stated range or noise, if they do."""
    for name in facts.setting.question.decisive:
        if violation := find_violation(facts.of_outcome(name)):
            return Message("In the outcome {!r}: {}", name, violation)
    return find_out_of_range(facts) or _find_excess_scatter(facts)


def _find_excess_scatter(facts: Facts) -> Message | None:
    target = facts.setting.target
    if target and target.is_one_table and target.noise == 0:
        return _NOT_EXACT if any_differ(facts, facts.is_pull) else None
    if (noise := facts.setting.stated_noise) is None:
        return None
    entries = facts.is_pull & facts.allowed[facts.ledger.arm]
    sample, rounds = facts.select(entries), facts.ledger.round[entries]
    # Blocks explain part of the scatter, and the noise may be stated without it.
    if not len(sample.arms) or (sample.blocks != NO_BLOCK).any():
        return None
    if (seen := excess_scatter(sample, rounds, noise, facts.setting.epsilon)) is None:
        return None
    return Message(
        "Repeated <pulls> scatter by {:.3g}, more than {} allows. Raise `noise`, or "
        "give `reward_range`.",
        seen,
        Option("noise", noise),
    )
