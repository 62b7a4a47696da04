"""Turn a method's claim into what the user is told."""

import math
from collections.abc import Iterator

from skpure._guarantee import Guarantee
from skpure._run.assumptions import noise_assumptions, noise_doubts
from skpure._run.records import Claim, NoClaim, Setting
from skpure._run.run import Run


def guarantee_of(run: Run) -> Guarantee:
    """What a run can claim about its recommendation now."""
    facts, setting, can_certify = run.facts, run.setting, run.method.can_certify
    if facts.is_trivial:
        few = "is only one arm" if facts.n_allowed == 1 else "are no other arms"
        return _guarantee(
            run, Claim(0.0, (), () if can_certify else (f"There {few}.",))
        )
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
        _statement(setting, len(run.selected)),
    )


def _statement(setting: Setting, n_selected: int) -> str:
    """What it means for the answer to be right, with {} for the margin."""
    question = setting.question
    if question.is_single_best:
        return Guarantee.statement
    if question.threshold is None:
        return (
            f"each of the {n_selected:,} selected arms is among the best "
            f"{n_selected:,}, or within {{}} of one that is"
        )
    side, other = ("above", "below")[:: setting.sign]
    if question.baseline is None:
        line = f"{side} {setting.sign * question.threshold:.12g}"
    elif question.threshold > 0:
        line = f"more than {question.threshold:.12g} {side} the baseline's"
    elif question.threshold < 0:
        line = f"no more than {-question.threshold:.12g} {other} the baseline's"
    else:
        line = f"{side} the baseline's"
    arms = {
        0: "nothing is selected, as no arm has",
        1: "the selected arm is the only one with",
    }.get(n_selected, f"the {n_selected:,} selected arms are those with")
    return f"{arms} a mean {line}, give or take {{}}"


def _scope(run: Run) -> Iterator[str]:
    if n_excluded := len(run.notes.excluded):
        yield f"It speaks only of the arms that remain, with {n_excluded:,} excluded."
    if (n_cases := run.setting.n_cases) == 1:
        yield "It speaks of this one case, not of new ones."
    elif n_cases:
        yield f"It speaks of the mean over these {n_cases:,} cases, not of new ones."
