"""The goal's fields for prices, for what else is measured, and for its limits."""

import math
from typing import Any

from skpure._workflow.deciding import OF_OUTCOMES, request_of
from skpure.campaign import Campaign
from skpure.web.entry import Entry, as_text

_ROW = "#"  # "#2" in a list of choices is whatever the second row is called


def n_outcome_rows(entry: Entry) -> int:
    """Those that are in use, and a spare one."""
    return max(_rows(entry), default=0) + 1


def read_decision(entry: Entry) -> dict[str, Any]:
    """As `_workflow.deciding` takes it, with every key."""
    rows, question = _rows(entry), entry.text("question")
    request: dict[str, Any] = {key: {} for key in OF_OUTCOMES}
    for row, name in rows.items():
        if name.casefold() in map(str.casefold, request["outcomes"]):
            entry.refuse(f"outcome:{row}", "This is listed twice.")
        own = {
            "outcomes": entry.number(f"margin:{row}", positive=True, needed=True),
            "at_most": entry.number(f"at_most:{row}"),
            "at_least": entry.number(f"at_least:{row}"),
            "outcome_range": entry.bounds(f"low:{row}", f"high:{row}"),
            "less_is_better": {"less": True, "more": False}.get(
                entry.text(f"way:{row}")
            ),
        }
        for key, value in own.items():
            request[key][name] = value

    def named(field: str, needed: bool = True) -> str | None:
        name = entry.text(field)
        name = {f"{_ROW}{row}": own for row, own in rows.items()}.get(name, name)
        if name.startswith(_ROW) or (needed and not name):
            entry.refuse(field, "Choose a column of prices, or name a measurement.")
        return name or None

    return request | {
        "prefer": named("prefer") if question == "cheapest" else None,
        "trade_off": [named("trade_off")] if question == "front" else None,
        "cost": named("cost", needed=False),
        "max_cost": entry.number("max_cost", positive=True),
    }


def decision_fields(campaign: Campaign) -> dict[str, str]:
    """The inverse of `read_decision`."""
    request = request_of(campaign)
    rows = {name: row for row, name in enumerate(request["outcomes"], 1)}
    fields = {"max_cost": as_text(request["max_cost"])}
    for name, row in rows.items():
        own = {key: request[key].get(name) for key in OF_OUTCOMES}
        low, high = own["outcome_range"] or (math.inf, math.inf)
        numbers = {"margin": own["outcomes"], "low": low, "high": high}
        numbers |= {key: own[key] for key in ("at_most", "at_least")}
        fields |= {f"{key}:{row}": as_text(number) for key, number in numbers.items()}
        fields[f"outcome:{row}"] = name
        fields[f"way:{row}"] = {True: "less", False: "more"}.get(
            own["less_is_better"], ""
        )
    request["trade_off"] = request["trade_off"] and request["trade_off"][0]
    for key, question in (("cost", ""), ("prefer", "cheapest"), ("trade_off", "front")):
        if (name := request[key]) is not None:
            fields[key] = f"{_ROW}{rows[name]}" if name in rows else name or "as given"
            fields |= {"question": question} if question else {}
    return fields


def outcome_changes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """For the keys that hold outcomes, only the values that differ."""
    changes = {
        key: {name: v for name, v in new[key].items() if v != old[key].get(name)}
        for key in OF_OUTCOMES
    }
    changes["outcomes"] |= dict.fromkeys(
        old["outcomes"].keys() - new["outcomes"].keys()
    )
    return {key: values for key, values in changes.items() if values}


def _rows(entry: Entry) -> dict[int, str]:
    fields = (name for name in entry.values if name.startswith("outcome:"))
    return {
        int(name.partition(":")[2]): entry.text(name)
        for name in fields
        if entry.text(name)
    }
