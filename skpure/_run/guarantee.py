"""Turn a method's claim into what the user is told."""

import math
from collections.abc import Iterator
from dataclasses import replace

from skpure._guarantee import Guarantee, describe_margin
from skpure._inference.question import LineQuestion, Phrases
from skpure._messages import Message, join
from skpure._run.assumptions import noise_assumptions, noise_doubts
from skpure._run.records import Claim, NoClaim, Setting
from skpure._run.repeats import is_untested
from skpure._run.run import Run

_UNTESTED = Message(
    "No <cell> was repeated yet, so the noise is unknown. State `noise`, or go on.",
    everyday="Nothing has been repeated yet, so the scatter of results is not known.",
)


def guarantee_of(run: Run) -> Guarantee:
    """What a run can claim about its recommendation now."""
    guarantee, setting = bare_guarantee(run), run.setting
    if not setting.target:
        return guarantee
    margin, n_needed = _on_new_cases(run, guarantee)
    return replace(
        guarantee,
        scope=(*guarantee.scope, *_outlook(setting, margin, n_needed)),
        epsilon_new_cases=margin,
        n_cases_needed=n_needed,
    )


def bare_guarantee(run: Run) -> Guarantee:
    """The same, with no estimate for new cases: not all cases are a sample."""
    facts, can_certify = run.facts, run.method.can_certify
    if facts.is_trivial:
        few = "is only one <arm>" if facts.n_allowed == 1 else "are no other <arms>"
        doubt = Message("There {}.", Message(few))
        return _guarantee(run, Claim(0.0, (), () if can_certify else (doubt,)))
    if run.violation or facts.every_pull_failed:
        reason = run.violation or Message("No <pull> has succeeded.")
        return _no_guarantee(run, reason)
    report = run.method.report(run.state, facts)
    if isinstance(report, NoClaim):
        return _no_guarantee(run, report.reason)
    doubts = report.doubts + (noise_doubts(facts) if can_certify else ())
    if facts.notes.overshoot:
        doubts += (facts.notes.overshoot,)
    if (doubts or not can_certify) and is_untested(facts):
        report = report._replace(calibrated=False, scope=(*report.scope, _UNTESTED))
    assumptions = noise_assumptions(facts) + report.assumptions
    return _guarantee(run, report._replace(assumptions=assumptions, doubts=doubts))


def phrases_of(run: Run) -> Phrases:
    """The words for a run's question and its present answer."""
    setting = run.setting
    return setting.question.phrases(
        setting.sign, run.facts.n_allowed, len(run.selected)
    )


def _no_guarantee(run: Run, reason: str) -> Guarantee:
    setting = run.setting
    return Guarantee(
        *("none", math.inf, setting.delta, False, (), reason),
        relative=setting.relative,
    )


def _guarantee(run: Run, claim: Claim) -> Guarantee:
    setting = run.setting
    epsilon = min(float(claim.epsilon), _widest(setting))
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
        n_cases_needed=claim.n_cases_needed,
        relative=setting.relative,
    )


def _widest(setting: Setting) -> float:
    """The margin that the range gives for nothing. Some questions claim more."""
    is_capped = isinstance(setting.question, LineQuestion) and not setting.relative
    return (is_capped and setting.width) or math.inf


def _on_new_cases(run: Run, guarantee: Guarantee) -> tuple[float, int | None]:
    """The margin on new cases, and the cases that ε needs."""
    facts, setting, epsilon = run.facts, run.setting, guarantee.epsilon
    is_proved = setting.new_cases and guarantee.kind == "certified"
    if facts.is_trivial or is_proved or epsilon == math.inf:
        return epsilon, guarantee.n_cases_needed
    if (support := run.method.support(facts, run.selected)) is None:
        return math.inf, None
    margin, n_needed = min(support.margin, _widest(setting)), support.n_cases_needed
    if n_needed is not None:
        n_needed = max(n_needed, facts.target.n_cases)
    return max(epsilon, margin), n_needed


def _outlook(
    setting: Setting, margin: float, n_needed: int | None
) -> Iterator[Message]:
    """What would hold on new cases, and how many more it would take."""
    if margin < _widest(setting) and not setting.new_cases:
        yield Message(
            "On new <cases> drawn like them, the margin is estimated at {}.",
            describe_margin(margin, setting.relative),
        )
    if n_needed and n_needed > (setting.n_cases or 0):
        yield Message(
            "A margin of {} on new <cases> would take about {:case} in all.",
            describe_margin(setting.epsilon, setting.relative, exactly=True),
            _rounded_up(n_needed),
        )


def _rounded_up(count: int) -> int:
    """To two digits."""
    unit = int(10 ** max(len(str(count)) - 2, 0))
    return unit * math.ceil(count / unit)


def _scope(run: Run) -> Iterator[Message]:
    if n_excluded := len(run.notes.excluded):
        yield Message(
            "It speaks only of the <arms> that remain, with {:,} excluded.",
            n_excluded,
            everyday="It covers only the <arms> that remain, with {:,} excluded.",
        )
    if run.setting.relative and not run.setting.question.is_answered_by_one_arm:
        yield Message("The margin is a share of the best <mean>.")
    if run.setting.new_cases:
        yield Message(
            "It speaks of the mean over new <cases>, drawn like these {:,}.",
            run.setting.n_cases,
            everyday="It is about the average over new <cases>, like these {:,}.",
        )
    elif (n_cases := run.setting.n_cases) == 1:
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
