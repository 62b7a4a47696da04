"""What a laboratory said once about its plates, and need not say again."""

import json
from dataclasses import asdict, dataclass, field

from skpure.campaign._database import Database


@dataclass(frozen=True)
class Habits:
    """The wells to reserve, how many tie a plate to others, and what texts count as."""

    reserve: str = "none"
    references: int | None = None  # None leaves it to the method
    read_as: dict[str, float | None] = field(default_factory=dict)  # None: no result


def read_habits(database: Database) -> Habits:
    """The habits as they are now."""
    with database.transaction() as connection:
        rows = connection.execute("SELECT name, value FROM habits")
        return Habits(**{name: json.loads(value) for name, value in rows})


def write_habits(database: Database, habits: Habits) -> None:
    """Store those that have changed. Call it inside a write."""
    stored = asdict(read_habits(database))
    rows = [(k, json.dumps(v)) for k, v in asdict(habits).items() if v != stored[k]]
    with database.transaction() as connection:
        connection.executemany("INSERT OR REPLACE INTO habits VALUES (?, ?)", rows)
