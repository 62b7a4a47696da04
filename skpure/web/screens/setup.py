"""A new campaign: read the lists, show how they were understood, ask for the goal."""

from itertools import count, takewhile
from pathlib import Path
from typing import Any

from flask import request

from skpure._tables.columns import PRICE
from skpure._views.creation import column_rows, header_doubt
from skpure._workflow import excluding
from skpure._workflow.creating import create_campaign, make_identifier
from skpure._workflow.deciding import Request, columns_named
from skpure._workflow.listings import Listing, read_arms, read_cases
from skpure.web.columns import Survey
from skpure.web.entry import Entry
from skpure.web.folder import new_path
from skpure.web.screens.additions import NO_TABLE
from skpure.web.screens.decision import n_outcome_rows, read_decision
from skpure.web.screens.goal import check_baseline, read_goal
from skpure.web.screens.rules import read_conditions

_DEFAULTS = {"levels": "yes", "question": "best", "method": "bayesian"}
_EXAMPLE = _DEFAULTS | {
    "name": "Example coupling",
    "table": "ligand\tligand.price\tbase\ttemperature\nXPhos\t12\tK3PO4\t40\n"
    "SPhos\t9\tCsF\t70\nRuPhos\t14\tDBU\t100\nBINAP\t4\t\t\ndppf\t2\t\t",
    "reward_name": "yield",
    "epsilon": "3",
    "low": "0",
    "high": "100",
}


def show(folder: Path, entry: Entry) -> dict[str, Any]:
    """An empty form, or one with an example."""
    if "name" not in entry.values:
        entry.values.update(_EXAMPLE if "example" in request.args else _DEFAULTS)
    return {
        "n_rules": len(_rules(entry)) + 1,
        "n_outcome_rows": n_outcome_rows(entry),
        "price_reason": PRICE.reason,
    }


def create(folder: Path, entry: Entry) -> None:
    """Start the campaign, once the user has seen what was read."""
    word = entry.text("reward_name") or "reward"
    arms, cases = _read_lists(entry, word)
    is_confirmed = entry.is_confirmed(entry.shown["columns"], entry.shown["counts"])
    with entry.blaming("name"):
        path = new_path(folder, entry.text("name"))
    if not is_confirmed:
        return
    goal, decision = read_goal(entry), read_decision(entry)
    if columns_named(decision):  # which are then no features
        arms = _read_arms(entry, word, decision)
    check_baseline(entry, arms.cells, goal)
    baseline = goal.pop("baseline") or ()
    identifier = make_identifier(
        "certified" if entry.text("method") == "certified" else "bayesian",
        greater_is_better=not entry.text("minimize"),
        new_cases=bool(cases and entry.text("new_cases")),
        **goal,
    )
    campaign = create_campaign(
        str(path),
        identifier,
        arms,
        cases,
        baseline=baseline,
        reward_name=word,
        decision=decision,
    )
    try:
        for field, conditions in _rules(entry).items():
            if conditions:
                with entry.blaming(field):
                    excluding.exclude(campaign, conditions)
    except BaseException:
        path.unlink()  # it holds no result yet, and must not run without its rules
        raise
    entry.finish("The campaign is set up.", "answer", file=path.name)


def _read_arms(entry: Entry, word: str, decision: Request | None = None) -> Listing:
    table = entry.table("table") or entry.refuse("table", NO_TABLE)
    stated = {kind: entry.names(kind) for kind in ("numeric", "categorical", "label")}
    with entry.blaming("table"):
        return read_arms(
            table,
            entry.form(),
            levels=bool(entry.text("levels")),
            stated=stated,
            reward_name=word,
            decision=decision,
        )


def _read_lists(entry: Entry, word: str) -> tuple[Listing, Listing | None]:
    arms, cases = _read_arms(entry, word), None
    if table_of_cases := entry.table("cases"):
        with entry.blaming("cases"):
            cases = read_cases(table_of_cases, entry.form("cases_"))
    doubts = [header_doubt(arms), cases and header_doubt(cases, "case")]
    entry.doubts += map(entry.words.word, filter(None, doubts))
    if arms.unstored:
        entry.doubts.append(f"Columns not stored: {', '.join(arms.unstored)}.")
    entry.shown |= {
        "columns": column_rows(arms, bool(entry.text("levels"))),
        "counts": (len(arms.cells), len(cases.cells) if cases else 0),
        "survey": Survey.of(arms.cells, arms.kinds),
    }
    return arms, cases


def _rules(entry: Entry) -> dict[str, list[str]]:
    """The conditions of each rule's fields, up to the last that has any."""
    fields = takewhile(
        lambda field: any(name.startswith(f"{field}:") for name in entry.values),
        (f"rule{number}" for number in count(1)),
    )
    rules = {field: read_conditions(entry, field) for field in fields}
    while rules and not rules[last := next(reversed(rules))]:
        del rules[last]
    return rules
