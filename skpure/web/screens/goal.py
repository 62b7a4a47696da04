"""The fields that say what a campaign is looking for, at its start and later."""

from typing import Any

import pandas as pd

from skpure._text import cell_text
from skpure._workflow.changing import change_settings
from skpure._workflow.conditions import find_baseline
from skpure._workflow.deciding import OF_OUTCOMES
from skpure.campaign import Campaign
from skpure.web.columns import survey
from skpure.web.entry import Entry, as_text
from skpure.web.screens.decision import (
    decision_fields,
    n_outcome_rows,
    outcome_changes,
    read_decision,
)
from skpure.web.screens.rules import read_conditions


def read_goal(entry: Entry) -> dict[str, Any]:
    """The parameters, with None for those that are not wanted."""
    question = entry.text("question")
    if question == "several" and not entry.text("n_best"):
        entry.refuse("n_best", "Say how many you want.")
    if (noise := entry.number("noise")) and noise < 0:
        entry.refuse("noise", "This cannot be negative.")
    return {
        "epsilon": entry.number("epsilon", positive=True, needed=True),
        "n_best": entry.whole("n_best") if question == "several" else 1,
        "threshold": entry.number("threshold", needed=True)
        if question == "above"
        else None,
        "baseline": read_conditions(entry, "baseline") or None,
        "reward_range": entry.bounds("low", "high"),
        "noise": noise,
        "max_pulls": entry.whole("max_pulls", most=10**9),
    }


def check_baseline(entry: Entry, arms: pd.DataFrame, goal: dict[str, Any]) -> None:
    """So that the error stands beside its fields."""
    if goal["baseline"]:
        with entry.blaming("baseline"):
            find_baseline(arms, goal["baseline"])


def show(campaign: Campaign, entry: Entry) -> dict[str, Any]:
    """The fields, as the campaign has them now."""
    now = campaign.identifier.get_params(deep=False)
    columns = survey(campaign)
    low, high = now["reward_range"] or (None, None)
    numbers = {"low": low, "high": high} | {
        name: now.get(name) for name in ("epsilon", "threshold", "noise", "max_pulls")
    }
    present = {name: as_text(number) for name, number in numbers.items()}
    present["question"] = "best" if now.get("threshold") is None else "above"
    if now.get("n_best", 1) > 1:
        present |= {"question": "several", "n_best": str(now["n_best"])}
    if now.get("baseline") is not None:
        cells = campaign.arm_table([now["baseline"]])
        for name in (choice.name for choice in columns.naming):
            present[f"baseline:{name}"] = cell_text(cells[name].iloc[0])
    entry.start_from(present | decision_fields(campaign))
    return {
        "survey": columns,
        "parameters": now,
        "n_outcome_rows": n_outcome_rows(entry),
    }


def change(campaign: Campaign, entry: Entry) -> None:
    """Change only what the user changed."""
    if entry.text("action") == "more":
        return
    old, goal = (read_goal(e) | read_decision(e) for e in (entry.before(), entry))
    new = {k: v for k, v in goal.items() if v != old[k] and k not in OF_OUTCOMES}
    new |= outcome_changes(old, goal)
    if "baseline" in new and goal["threshold"] is not None:
        new["threshold"] = goal["threshold"]  # which now means something else
    if new.get("baseline"):
        check_baseline(entry, campaign.arm_table(), new)
    with entry.blaming(otherwise=next(iter(new)) if len(new) == 1 else ""):
        changes = change_settings(campaign, new)
    note = "The goal is changed. Every result is kept."
    entry.finish(note if changes else "Nothing changed.", "answer")
