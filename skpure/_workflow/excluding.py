"""Rules that take arms out of a campaign, and their undoing."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from skpure._messages import Message, join
from skpure._text import arm_names
from skpure._workflow.conditions import arms_that_meet, read_conditions
from skpure.campaign import Campaign
from skpure.campaign._rules import ORDERINGS, Rule

_MOST_NUMBERS = 10


class Exclusion(NamedTuple):
    """What came of a rule."""

    rule: Rule
    is_new: bool
    arms: list[str]  # those that it took out, and no earlier rule had
    n_pending: int  # their pulls that are under way, and may still be told


class Readmission(NamedTuple):
    """What came of undoing a rule."""

    rule: Rule
    arms: list[str]  # those that are back; other rules may keep some out


def exclude(
    campaign: Campaign, conditions: Sequence[str] = (), numbers: Collection[int] = ()
) -> Exclusion:
    """Take out the arms with these numbers, or else those that meet the conditions."""
    rule, rules = _read_rule(campaign, conditions, numbers), campaign.rules
    excluded = set(campaign.excluded.tolist())
    arms = sorted(set(rule.arms) - excluded)
    if set(range(campaign.n_arms)) == excluded.union(arms):
        template = "{} would exclude every <arm>{}; at least one must stay."
        left = " that is left" if excluded else ""
        raise ValueError(Message(template, describe_rule(rule), left))
    if getattr(campaign.identifier, "baseline", None) in arms:
        raise ValueError(
            Message(
                "The baseline cannot be excluded. First `set()` another `baseline`, or "
                "`unset` baseline."
            )
        )
    campaign.exclude(rule.arms, conditions=rule.conditions)
    running = campaign.pull_table().query("status == 'pending'")["arm"].isin(arms)
    names = arm_names(campaign.arm_table(arms))
    return Exclusion(rule, campaign.rules != rules, names, int(running.sum()))


def undo_exclusion(
    campaign: Campaign, conditions: Sequence[str] = (), numbers: Collection[int] = ()
) -> Readmission:
    """Lift the rule that was given so or, if nothing is given, the latest."""
    if not (rules := campaign.rules):
        raise ValueError("Nothing is excluded, so there is nothing to undo.")
    rule = rules[-1]
    if conditions or numbers:
        given = _read_rule(campaign, conditions, numbers)
        same = [r for r in rules if set(r.conditions) == set(given.conditions) != set()]
        if not (same := same or [r for r in rules if set(r.arms) == set(given.arms)]):
            template = "There is no rule {}. The rules are: {}."
            listed = join("; ", map(describe_rule, rules))
            raise ValueError(Message(template, describe_rule(given), listed))
        rule = same[-1]
    before = campaign.excluded
    campaign.undo_exclusion(rule)
    back = np.setdiff1d(before, campaign.excluded)
    return Readmission(rule, arm_names(campaign.arm_table(back)))


def describe_rule(rule: Rule) -> Message:
    """Its conditions, or else its arms' numbers."""
    if rule.conditions:
        return Message.of(", ".join(rule.conditions))
    numbers = ", ".join(map(str, rule.arms[:_MOST_NUMBERS]))
    more = " and others" * (len(rule.arms) > _MOST_NUMBERS)
    return Message("<arms> {}{}" if rule.arms[1:] else "<arm> {}{}", numbers, more)


def _read_rule(
    campaign: Campaign, texts: Sequence[str], numbers: Collection[int]
) -> Rule:
    if numbers:
        return Rule([], sorted(set(numbers)))
    table = campaign.arm_table()
    conditions = read_conditions(table, texts)
    arms = sorted(arms_that_meet(table, conditions))
    # An arm's number says nothing of later arms.
    lasts = all(condition.column in table for condition in conditions)
    if not arms and not (lasts and any(c.sign in ORDERINGS for c in conditions)):
        raise ValueError(Message("No <arm> has {}.", " and ".join(texts)))
    return Rule(list(map(str, conditions)) if lasts else [], arms)
