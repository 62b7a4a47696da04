"""How far the answer can be trusted, in the report's words."""

from collections.abc import Iterator
from typing import NamedTuple

from skpure._guarantee import describe_margin
from skpure._views.everyday import Everyday
from skpure._views.report.decision import is_missed
from skpure._views.standing import Stage, Standing
from skpure._workflow.gate import gate_margin


class Assurance(NamedTuple):
    """The guarantee's `kind`, a `label` for it, its `claim` and the small print."""

    kind: str
    label: str
    claim: str
    notes: list[str]
    reached: bool = False
    scope: str = ""


def assurance(standing: Standing, words: Everyday) -> Assurance:
    """The guarantee, with a percentage only if it states one."""
    guarantee, goal = standing.guarantee, _goal(standing)
    if standing.violation:
        reason = (
            "The results contradict what was assumed of them when the campaign was set "
            "up, so nothing is claimed."
        )
        how = words.word(standing.violation)
        return Assurance("none", "not reliable", reason, [how])
    if guarantee.kind == "none":
        is_early = standing.stage is Stage.MEASURING
        label = "too early to say" if is_early else "not known"
        if is_early and standing.decision and standing.has_estimates:
            label = "not settled yet"  # no margin excuses a doubt about a limit
        claim = f"The goal is an answer that is right to within a margin of {goal}."
        return Assurance("none", label, f"{words.word(guarantee.reason)} {claim}", [])
    claim, risk = _statement(standing, words), 100 * guarantee.delta
    if guarantee.kind == "certified":
        label, claim = "proved", f"{claim} The risk of error is at most {risk:g}%."
    elif guarantee.calibrated:
        label = "estimated, not proved"
        subject = "this" if guarantee.met else "this margin"
        claim = f"{claim} Confidence in {subject} is about {100 - risk:.12g}%."
    else:
        label, claim = "a rough estimate", f"{claim} The risk of error is unknown."
    # A skimming reader must not take a wide or a partial margin for a firm answer.
    if guarantee.met:
        claim += " The goal is reached." * (not is_missed(standing))
    elif guarantee.epsilon_measured <= standing.epsilon:
        label = f"settled only among those that were measured ({label})"
        claim += " One that was never measured could still change the answer."
    else:
        label = f"not settled{' yet' * (standing.stage is Stage.MEASURING)} ({label})"
        claim += f" The goal is a margin of {goal}."
    notes = list(_small_print(standing, words))
    scope = words.sentences(*guarantee.scope)
    return Assurance(guarantee.kind, label, claim, notes, guarantee.met, scope)


def _goal(standing: Standing) -> str:
    goal = gate_margin(standing.parameters) or standing.epsilon
    return describe_margin(goal, standing.guarantee.relative, exactly=True)


def _statement(standing: Standing, words: Everyday) -> str:
    guarantee, phrases = standing.guarantee, standing.phrases
    statement, margin = phrases.statement, _goal(standing)
    if guarantee.epsilon_measured > standing.epsilon:
        statement = phrases.shortfall or statement
        margin = words.at_most(guarantee.epsilon_measured, relative=guarantee.relative)
    claim = words.word(statement.with_values(margin=margin))
    if allowed := gate_margin(standing.parameters):
        # The line is half the gate's margin behind current practice.
        widest = words.at_most(allowed / 2 + guarantee.epsilon_measured)
        claim = f"Any that seems to pass could still be up to {widest} worse."
        if guarantee.met:
            claim = (
                f"None that passes is more than {margin} worse than current practice, "
                "and none that fails is better."
            )
    if not standing.is_partial:
        return claim
    measured = words.count(standing.effort.n_measured_allowed, "arm")
    return f"Among the {measured} that were measured, {claim[0].lower()}{claim[1:]}"


def _small_print(standing: Standing, words: Everyday) -> Iterator[str]:
    guarantee = standing.guarantee
    if guarantee.kind == "estimated" and standing.has_model:
        yield "It rests on a statistical model fitted to the results."
    if standing.repeats_cells:
        yield (
            "Repeats of an experiment differ, so each figure is the average that many "
            "repeats would give."
        )
    if standing.has_overshoot:
        yield "Some results lie slightly outside the range that was stated."
    if clauses := list(map(words.word, guarantee.assumptions)):
        yield f"It assumes that {'; that '.join(clauses)}."
