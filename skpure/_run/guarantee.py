"""Turn a method's claim into what the user is told."""

import math
from collections.abc import Iterator

from skpure._guarantee import Guarantee
from skpure._inference.question import LineQuestion, Phrases
from skpure._messages import Message, join
from skpure._run.assumptions import noise_assumptions, noise_doubts
from skpure._run.records import Claim, NoClaim
from skpure._run.run import Run


def guarantee_of(run: Run) -> Guarantee:
    """What a run can claim about its recommendation now."""
    facts, setting, can_certify = run.facts, run.setting, run.method.can_certify
    if facts.is_trivial:
        few = "is only one <arm>" if facts.n_allowed == 1 else "are no other <arms>"
        doubt = Message("There {}.", Message(few))
        return _guarantee(run, Claim(0.0, (), () if can_certify else (doubt,)))
    if run.violation or facts.every_pull_failed:
        reason = run.violation or Message("No <pull> has succeeded.")
        return Guarantee("none", math.inf, setting.delta, False, (), reason)
    report = run.method.report(run.state, facts)
    if isinstance(report, NoClaim):
        return Guarantee("none", math.inf, setting.delta, False, (), report.reason)
    doubts = report.doubts + (noise_doubts(facts) if can_certify else ())
    if facts.notes.overshoot:
        doubts += (facts.notes.overshoot,)
    assumptions = noise_assumptions(facts) + report.assumptions
    return _guarantee(run, report._replace(assumptions=assumptions, doubts=doubts))


def phrases_of(run: Run) -> Phrases:
    """The words for a run's question and its present answer."""
    setting = run.setting
    return setting.question.phrases(
        setting.sign, run.facts.n_allowed, len(run.selected)
    )


def _guarantee(run: Run, claim: Claim) -> Guarantee:
    setting = run.setting
    epsilon = float(claim.epsilon)
    if isinstance(setting.question, LineQuestion):  # others claim more than a margin
        epsilon = min(epsilon, setting.width or math.inf)
    measured = epsilon if claim.epsilon_measured is None else claim.epsilon_measured
    return Guarantee(
        "certified" if run.method.can_certify and not claim.doubts else "estimated",
        max(epsilon, setting.epsilon),
        setting.delta,
        epsilon <= setting.epsilon,
        claim.assumptions,
        join(" ", claim.doubts),
        (*_scope(run), *claim.scope),
        claim.calibrated,
        phrases_of(run).statement,
        max(min(measured, epsilon), setting.epsilon),
    )


def _scope(run: Run) -> Iterator[Message]:
    if n_excluded := len(run.notes.excluded):
        yield Message(
            "It speaks only of the <arms> that remain, with {:,} excluded.",
            n_excluded,
            everyday="It covers only the <arms> that remain, with {:,} excluded.",
        )
    if (n_cases := run.setting.n_cases) == 1:
        yield Message(
            "It speaks of this one <case>, not of new ones.",
            everyday="It is about this one <case>, not about new ones.",
        )
    elif n_cases:
        yield Message(
            "It speaks of the mean over these {:case}, not of new ones.",
            n_cases,
            everyday="It is about the average over these {:case}, not about new ones.",
        )
