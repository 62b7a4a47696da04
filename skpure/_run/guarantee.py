"""Turn a method's claim into what the user is told."""

import math
from collections.abc import Iterator

from skpure._guarantee import Guarantee
from skpure._run.assumptions import noise_assumptions, noise_doubts
from skpure._run.records import Claim, NoClaim
from skpure._run.run import Run


def guarantee_of(run: Run) -> Guarantee:
    """What a run can claim about its recommendation now."""
    facts, setting, can_certify = run.facts, run.setting, run.method.can_certify
    if facts.is_trivial:
        claim = Claim(0.0, doubts=() if can_certify else ("There is only one arm.",))
        return _guarantee(run, claim)
    if run.violation or facts.every_pull_failed:
        reason = run.violation or "No pull has succeeded."
        return Guarantee("none", math.inf, setting.delta, False, (), reason)
    report = run.method.report(run.state, facts)
    if isinstance(report, NoClaim):
        return Guarantee("none", math.inf, setting.delta, False, (), report.reason)
    doubts = report.doubts + (noise_doubts(facts) if can_certify else ())
    if facts.notes.overshoot:
        doubts += (facts.notes.overshoot,)
    assumptions = noise_assumptions(facts) + report.assumptions
    return _guarantee(run, report._replace(assumptions=assumptions, doubts=doubts))


def _guarantee(run: Run, claim: Claim) -> Guarantee:
    setting = run.setting
    epsilon = min(float(claim.epsilon), setting.width or math.inf)
    return Guarantee(
        "certified" if run.method.can_certify and not claim.doubts else "estimated",
        max(epsilon, setting.epsilon),
        setting.delta,
        epsilon <= setting.epsilon,
        claim.assumptions,
        " ".join(claim.doubts),
        (*_scope(run), *claim.scope),
        claim.calibrated,
    )


def _scope(run: Run) -> Iterator[str]:
    if n_excluded := len(run.notes.excluded):
        yield f"It speaks only of the arms that remain, with {n_excluded:,} excluded."
    if (n_cases := run.setting.n_cases) == 1:
        yield "It speaks of this one case, not of new ones."
    elif n_cases:
        yield f"It speaks of the mean over these {n_cases:,} cases, not of new ones."
