"""Why arms were excluded."""

import json
from typing import NamedTuple

from skpure.campaign._database import Database


class Rule(NamedTuple):
    """One exclusion: the conditions that chose its arms, if any did, and those arms."""

    conditions: list[str]
    arms: list[int]


def write_rule(database: Database, rule: Rule) -> None:
    """Store a rule after the others. Call it inside a write."""
    query = "INSERT INTO rules (conditions, arms) VALUES (?, ?)"
    with database.transaction() as connection:
        connection.execute(query, list(map(json.dumps, rule)))


def read_rules(database: Database) -> list[Rule]:
    """Every rule, oldest first."""
    query = "SELECT conditions, arms FROM rules ORDER BY number"
    with database.transaction() as connection:
        return [Rule(*map(json.loads, row)) for row in connection.execute(query)]
