"""The sentences at the top of the report: the answer, and how far to trust it."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from skpure._methods.modelled import ModelledMethod
from skpure._run.run import Run
from skpure._text import count, one_line
from skpure.campaign import Campaign
from skpure.cli._outlook import describe_next_batch, roughly
from skpure.cli._report.words import Words, name_of
from skpure.identifiers._base import BaseIdentifier, run_of

_LONGEST_NAME = 160


class Assurance(NamedTuple):
    """The guarantee's `kind`, a `label` for it, its `claim` and the small print."""

    kind: str
    label: str
    claim: str
    notes: list[str]
    reached: bool = False


def question(identifier: BaseIdentifier, words: Words) -> str:
    """What the campaign is to find out."""
    run = run_of(identifier)
    asked, n_cases = run.setting.question, run.setting.n_cases
    pool = words.count(run.facts.n_allowed)
    over = f", averaged over {count(n_cases, words.case)}" if n_cases else ""
    if asked.threshold is not None:
        return f"Which of {pool} have {_line(run, words)}{over}?"
    best = f"the {words.best} {words.reward}{over}"
    if asked.n_best > 1:
        return f"Which {asked.n_best:,} of {pool} give {best}?"
    return f"Which of {pool} gives {best}?"


def effort(identifier: BaseIdentifier, words: Words) -> str:
    """How many experiments there were, imported ones included."""
    run = run_of(identifier)
    facts, n_cases = run.facts, run.setting.n_cases
    text = f"{count(facts.n_rewards, 'experiment')} so far"
    if n_imported := facts.n_rewards - facts.n_pulls:
        text += f" ({n_imported:,} imported)" if facts.n_pulls else " (all imported)"
    if facts.n_rewards:
        text += f", on {words.count(int(np.count_nonzero(run.facts.reward_counts())))}"
        n_tried = len(np.unique(facts.sample().cases))
        if n_cases and n_tried < n_cases:
            text += f" and {n_tried:,} of the {count(n_cases, words.case)}"
    if n_pending := run.ledger.pending().size:
        text += f"; {n_pending:,} more under way"
    if n_cases:
        text += f". Trying everything would take {facts.n_allowed * n_cases:,}"
    return f"{text}."


def answer(identifier: BaseIdentifier, words: Words) -> str:
    """What the selected arms are expected to give. Empty before any estimate."""
    run, summary = run_of(identifier), identifier.summary()
    if summary["mean"].isna().all():
        return ""
    asked, selected = run.setting.question, summary.loc[run.selected]
    if selected.empty:
        return f"No {words.candidate} appears to have {_line(run, words)}."
    if asked.is_single_best:
        estimate = _estimate(selected.iloc[0], words)
        return f"Expected {words.reward}: {estimate}. {_basis(run, words)}."
    ends = selected["mean"].min(), selected["mean"].max()
    expected = " to ".join(dict.fromkeys(map(words.number, ends)))
    found = f"The best {words.count(len(selected))}"
    if asked.threshold is not None:
        verb = "appears" if len(selected) == 1 else "appear"
        found = f"{words.count(len(selected))} {verb} to have {_line(run, words)}"
    return f"{found}. Expected {words.reward}: {expected}."


def assurance(identifier: BaseIdentifier, words: Words) -> Assurance:
    """The guarantee, with a percentage only if it states one."""
    run, guarantee = run_of(identifier), identifier.guarantee_
    if run.violation:
        reason = (
            "The results contradict what was assumed of them when the campaign was set "
            "up, so nothing is claimed. The command “skpure status” says how."
        )
        return Assurance("none", "not reliable", reason, [])
    goal = f"{run.setting.epsilon:,g}"
    if guarantee.kind == "none":
        claim = f"The goal is an answer that is right to within a margin of {goal}."
        reason = words.plain(guarantee.reason)
        return Assurance("none", "too early to say", f"{reason} {claim}", [])
    # Rounded up, since the words must not claim more.
    unit = 10.0**-words.decimals
    margin = (
        goal
        if guarantee.met
        else words.number(math.ceil(guarantee.epsilon / unit) * unit)
    )
    claim, risk = _claim(run, words, margin, guarantee.met), 100 * guarantee.delta
    notes = list(map(words.plain, guarantee.scope))
    if guarantee.kind == "certified":
        label, claim = "proved", f"{claim} The risk of error is at most {risk:g}%."
    elif guarantee.calibrated:
        label = "estimated, not proved"
        claim = f"{claim} Confidence in this margin is about {100 - risk:.12g}%."
    else:
        label, claim = "a rough estimate", f"{claim} The risk of error is unknown."
    if guarantee.met:
        claim += " The goal is reached."
    else:  # a skimming reader must not take a wide margin for a firm answer
        label = f"not settled yet ({label})"
        claim += f" The goal is a margin of {goal}."
    if guarantee.kind == "estimated" and isinstance(run.method, ModelledMethod):
        notes.insert(0, "It rests on a statistical model fitted to the results.")
    if run.notes.overshoot:
        notes.append("Some results lie slightly outside the range that was stated.")
    if clauses := list(map(words.plain, guarantee.assumptions)):
        notes.append(f"It assumes that {'; that '.join(clauses)}.")
    return Assurance(guarantee.kind, label, claim, notes, guarantee.met)


def comparison(campaign: Campaign, words: Words) -> str:
    """How the leader compares with the baseline."""
    identifier = campaign.identifier
    run, summary = run_of(identifier), identifier.summary()
    if (baseline := run.setting.question.baseline) is None:
        return "No current practice was named to compare with."
    name = name_of(baseline, campaign.arm_table([baseline]).iloc[0])
    text = f"Current practice is {one_line(name, _LONGEST_NAME)}"
    if not run.facts.reward_counts()[baseline]:
        return f"{text}. It has not been measured yet."
    others = summary[run.facts.allowed[summary.index] & (summary.index != baseline)]
    if others.empty or np.isnan(summary.loc[baseline, "mean"]):
        return f"{text}. There is nothing to compare it with yet."
    expected = words.number(summary.loc[baseline, "mean"])
    text += f", with an expected {words.reward} of {expected}."
    leader, subject = others.iloc[0], "The best alternative"
    if run.state.best_arm == baseline:
        text += " Nothing found so far looks better."
    elif run.setting.question.is_single_best:
        subject = "The answer"
    way = 1 if leader["lift"] >= 0 else -1
    low, high = np.sort(way * leader[["lift_lower", "lift_upper"]].to_numpy(float))
    gap = f"{words.number(way * leader['lift'])} {'higher' if way > 0 else 'lower'}"
    if words.number(low) == words.number(high):  # both are known exactly
        return f"{text} {subject} is {gap}."
    text += (
        f" {subject} is expected to be {gap} (likely {words.number(low)} to "
        f"{words.number(high)})."
    )
    if identifier.guarantee_.kind != "none":
        text += (
            f" The estimated chance that it is better is {roughly(leader['p_better'])}."
        )
    return text


def outlook(campaign: Campaign) -> str:
    """What another batch would buy, or why that is not said."""
    identifier = campaign.identifier
    run = run_of(identifier)
    if run.violation:
        return "Little, until the contradiction is resolved."
    if run.done and identifier.guarantee_.met:
        return "The goal is reached, so no more experiments are needed."
    spent = "The budget is used up. " * (run.done and run.budget is not None)
    if isinstance(run.method, ModelledMethod):
        return spent + (describe_next_batch(campaign) or "It is too early to say.")
    return f"{spent}This campaign's method makes no forecast."


def _basis(run: Run, words: Words) -> str:
    """What was measured of the best arm itself."""
    arm, n_cases = run.state.best_arm, run.setting.n_cases
    if not (n_results := int(run.facts.reward_counts()[arm])):
        return "Never measured itself"
    if not n_cases:
        return f"Measured in {count(n_results, 'experiment')}"
    cells = run.facts.sample()
    n_tried = len(np.unique(cells.cases[cells.arms == arm]))
    if n_tried == n_cases:
        return f"Measured on every {words.case}"
    return f"Measured on {n_tried:,} of the {count(n_cases, words.case)}"


def _claim(run: Run, words: Words, margin: str, is_met: bool) -> str:
    asked = run.setting.question
    if asked.is_single_best and is_met:
        return f"Its {words.reward} is within {margin} of the best."
    if asked.is_single_best:
        return f"Another {words.candidate} could still be up to {margin} better."
    if asked.threshold is None:
        return (
            f"Each is among the best {asked.n_best:,}, or its {words.reward} is within "
            f"{margin} of one that is."
        )
    if not len(run.selected):
        return f"None passes that line by more than {margin}."
    return (
        f"None of these misses that line by more than {margin}, and no other passes it "
        "by more than that."
    )


def _line(run: Run, words: Words) -> str:
    """Such as "a yield above 80"."""
    asked, sign = run.setting.question, run.setting.sign
    assert asked.threshold is not None
    (side, other), gap = ("above", "below")[::sign], f"{abs(asked.threshold):,.12g}"
    if asked.baseline is None:
        line = f"{side} {sign * asked.threshold + 0.0:,.12g}"
    elif asked.threshold < 0:
        line = f"no more than {gap} {other} that of current practice"
    else:
        line = f"more than {gap} " * (asked.threshold > 0)
        line += f"{side} that of current practice"
    return f"{words.plain('a reward')} {line}"


def _estimate(row: pd.Series, words: Words) -> str:
    text = words.number(row["mean"])
    low, high = (words.number(row.get(end, math.nan)) for end in ("lower", "upper"))
    if low != high and "?" not in (low, high):
        text += f" (likely {low} to {high})"
    return text
