"""Turn a method's claim into what the user is told."""

import math

from skpure._guarantee import Guarantee
from skpure._run.assumptions import noise_assumptions, noise_doubts
from skpure._run.records import NoClaim
from skpure._run.run import Run


def guarantee_of(run: Run) -> Guarantee:
    """What a run can claim about its recommendation now."""
    facts, setting, can_certify = run.facts, run.setting, run.method.can_certify
    if facts.is_trivial:
        if can_certify:
            return Guarantee("certified", setting.epsilon, setting.delta, True)
        reason = "There is only one arm."
        return Guarantee("estimated", setting.epsilon, setting.delta, True, (), reason)
    violation = run.violation
    claim = NoClaim(violation) if violation else run.method.report(run.state, facts)
    if isinstance(claim, NoClaim):
        return Guarantee("none", math.inf, setting.delta, False, (), claim.reason)
    doubts = claim.doubts + (noise_doubts(facts) if can_certify else ())
    epsilon = min(float(claim.epsilon), setting.width or math.inf)
    return Guarantee(
        "certified" if can_certify and not doubts else "estimated",
        max(epsilon, setting.epsilon),
        setting.delta,
        epsilon <= setting.epsilon,
        noise_assumptions(facts) + claim.assumptions,
        " ".join(doubts),
        _scope(run),
    )


def _scope(run: Run) -> tuple[str, ...]:
    if not (n_cases := run.setting.n_cases):
        return ()
    these = (
        "this one case" if n_cases == 1 else f"the mean over these {n_cases:,} cases"
    )
    return (f"It speaks of {these}, and not of new ones.",)
