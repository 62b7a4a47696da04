"""Fields that pick arms by their cells, and the rules that are made of them."""

from typing import Any

from skpure._workflow import excluding
from skpure.campaign import Campaign
from skpure.web.columns import survey
from skpure.web.entry import Entry


def read_conditions(entry: Entry, field: str) -> list[str]:
    """Those that were filled in. Each column has a value, and perhaps a sign."""
    return [
        f"{name.removeprefix(f'{field}:')}{entry.text(f'sign:{name}') or '='}{value}"
        for name in entry.values
        if name.startswith(f"{field}:") and (value := entry.text(name))
    ]


def show(campaign: Campaign, entry: Entry) -> dict[str, Any]:
    """The rules so far."""
    rules = [
        (entry.words.word(excluding.describe_rule(rule)), len(rule.arms))
        for rule in campaign.rules
    ]
    return {"rules": rules, "choices": survey(campaign).choices}


def change(campaign: Campaign, entry: Entry) -> None:
    """Add a rule, or lift one."""
    words = entry.words
    if (index := entry.whole("lift", 0, len(campaign.rules) - 1)) is not None:
        n_before = len(campaign.excluded)
        campaign.undo_exclusion(campaign.rules[index])
        back = words.count(n_before - len(campaign.excluded), "arm")
        return entry.finish(f"The rule is lifted, which brings back {back}.", "rules")
    if not (conditions := read_conditions(entry, "rule")):
        entry.refuse("rule", "Fill in at least one line.")
    with entry.blaming("rule"):
        result = excluding.exclude(campaign, conditions)
    if result.n_pending:
        waiting = words.count(result.n_pending, "pull")
        entry.doubts.append(f"Still waiting on a plate: {waiting} with those.")
    entry.finish(f"Ruled out {words.count(len(result.arms), 'arm')}.", "rules")
