"""Bring a file to the present format. No other module knows what older ones held.

A new file goes through every step, so these are also the schema. A step works on the
tables and the JSON alone: the classes that read them will have changed by its next use.
"""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

APPLICATION_ID = int.from_bytes(b"skpu")


def _to_format_1(file: sqlite3.Connection) -> None:
    _execute(
        file,
        f"""PRAGMA application_id = {APPLICATION_ID};
        CREATE TABLE events (
            revision INTEGER PRIMARY KEY, time TEXT NOT NULL, action TEXT NOT NULL,
            detail TEXT NOT NULL);
        CREATE TABLE pulls (
            number INTEGER PRIMARY KEY, round INTEGER NOT NULL, arm INTEGER NOT NULL,
            status INTEGER NOT NULL, reward REAL, block INTEGER NOT NULL,
            asked INTEGER NOT NULL, revision INTEGER NOT NULL);
        CREATE INDEX pulls_by_revision ON pulls (revision);
        CREATE TABLE records (
            kind TEXT NOT NULL, round INTEGER NOT NULL, revision INTEGER NOT NULL,
            value TEXT NOT NULL, PRIMARY KEY (kind, round));
        CREATE INDEX records_by_revision ON records (revision);
        CREATE TABLE arrays (
            owner TEXT NOT NULL, digest TEXT NOT NULL, part INTEGER NOT NULL,
            data BLOB NOT NULL, PRIMARY KEY (owner, digest, part));
        CREATE TABLE arms (arm INTEGER PRIMARY KEY, cells TEXT NOT NULL);
        CREATE TABLE runners (name TEXT PRIMARY KEY, pulls BLOB NOT NULL)""",
    )


def _to_format_2(file: sqlite3.Connection) -> None:
    _execute(
        file,
        """ALTER TABLE pulls ADD COLUMN case_index INTEGER NOT NULL DEFAULT -1;
        ALTER TABLE pulls ADD COLUMN failed INTEGER NOT NULL DEFAULT 0;
        CREATE TABLE cases (case_index INTEGER PRIMARY KEY, cells TEXT NOT NULL)""",
    )
    _add_keys(file, "inputs", numbers=None)
    _add_keys(file, "setting", n_cases=None, n_best=1, threshold=None, baseline=None)
    _add_keys(file, "notes", overshoot=None, newcomers=[], voided=False)
    _add_keys(file, "campaign", case_columns=[], arm_form="table", index_names=[])
    _add_keys(file, "features", audit=False)
    for header in _records(file, "campaign"):
        method = header["estimator"]["class"]
        if method in ("BayesianIdentifier", "CertifiedIdentifier"):
            _add_keys(file, "features", model="arms")
        if method == "BayesianIdentifier":
            header["estimator"]["parameters"]["trust_features"] = True
            _add_keys(file, "features", trust_features=True)
        if method == "CertifiedIdentifier":
            _add_keys(file, "state", other_goals=[])
    for plan in _records(file, "plan"):
        if plan["data"].get("kind") == "levels":
            plan["data"]["other_goals"] = []


def _to_format_3(file: sqlite3.Connection) -> None:
    _execute(
        file,
        """CREATE TABLE plates (
            plate INTEGER PRIMARY KEY, size INTEGER NOT NULL,
            reserved TEXT NOT NULL DEFAULT '[]');
        CREATE TABLE wells (
            pull INTEGER PRIMARY KEY, plate INTEGER NOT NULL, well TEXT NOT NULL,
            UNIQUE (plate, well));
        CREATE TABLE controls (
            plate INTEGER NOT NULL, well TEXT NOT NULL, outcome TEXT NOT NULL,
            value REAL, text TEXT NOT NULL, PRIMARY KEY (plate, well, outcome));
        CREATE TABLE texts (
            pull INTEGER NOT NULL, outcome TEXT NOT NULL, value REAL NOT NULL,
            text TEXT NOT NULL, PRIMARY KEY (pull, outcome));
        CREATE TABLE habits (name TEXT PRIMARY KEY, value TEXT NOT NULL);
        CREATE TABLE rules (
            number INTEGER PRIMARY KEY, conditions TEXT NOT NULL, arms TEXT NOT NULL);
        CREATE TABLE imports (
            number INTEGER PRIMARY KEY, source TEXT NOT NULL, digest TEXT NOT NULL,
            detail TEXT NOT NULL)""",
    )
    _execute(
        file,
        """CREATE TABLE outcomes (
            pull INTEGER NOT NULL, name TEXT NOT NULL, value REAL,
            revision INTEGER NOT NULL, PRIMARY KEY (pull, name));
        CREATE INDEX outcomes_by_revision ON outcomes (revision)""",
    )
    _add_keys(file, "setting", outcomes={}, cost=None, max_cost=None)
    _add_keys(file, "campaign", price_names={})
    _take_plates_from_the_log(file)
    _take_rules_from_the_log(file)
    _take_kinds_from_the_metadata(file)
    for setting in _records(file, "setting"):
        _add_keys(file, "campaign", n_fitted=setting["n_arms"])
    _state_that_cells_are_exact(file)


_STEPS = (_to_format_1, _to_format_2, _to_format_3)
FORMAT_VERSION = len(_STEPS)


def format_of(file: sqlite3.Connection) -> int:
    """The format that the file has now."""
    return int(file.execute("PRAGMA user_version").fetchone()[0])


def upgrade(file: sqlite3.Connection) -> None:
    """Take the steps that a file lacks, within the caller's transaction."""
    for version in range(format_of(file), FORMAT_VERSION):
        _STEPS[version](file)
        file.execute(f"PRAGMA user_version = {version + 1}")


def _take_plates_from_the_log(file: sqlite3.Connection) -> None:
    """An ask noted its plate's size, its first pull and their number, row by row."""
    widths = {24: 6, 48: 8, 96: 12, 384: 24}
    for detail in _events(file, "ask"):
        size, first, n_pulls = detail.get("plate", (0, 0, 0))
        if n_pulls:
            plate = file.execute("INSERT INTO plates (size) VALUES (?)", (size,))
            for place in range(n_pulls):
                row, column = divmod(place, widths[size])
                well = first + place, plate.lastrowid, f"{chr(65 + row)}{column + 1}"
                file.execute("INSERT INTO wells VALUES (?, ?, ?)", well)


def _take_rules_from_the_log(file: sqlite3.Connection) -> None:
    """An exclusion noted its arms, but not the conditions that chose them."""
    query = "INSERT INTO rules (conditions, arms) VALUES ('[]', ?)"
    for detail in _events(file, "exclude"):
        file.execute(query, (json.dumps(detail["arms"]),))


def _take_kinds_from_the_metadata(file: sqlite3.Connection) -> None:
    """The command line kept its notes among the user's, where they also stay."""
    encoded = {
        column["name"]: column["kind"]
        for encoder in _records(file, "encoder")
        for column in encoder["columns"]
    }
    for header in _records(file, "campaign"):
        notes = json.loads(header["metadata"])
        noted = {
            key: notes[key]
            for key in ("columns", "case_columns")
            if isinstance(notes.get(key), dict) and list(notes[key]) == header[key]
        }
        kinds = encoded or noted.get("columns", {})
        header["kinds"] = {n: kinds[n] for n in header["columns"] if n in kinds}
        header["case_kinds"] = noted.get("case_columns", {})
        header["reward_name"] = str(notes.get("reward_name") or "reward")


def _state_that_cells_are_exact(file: sqlite3.Connection) -> None:
    """They were taken to be, whatever was said of the noise."""
    _add_keys(file, "setting", relative=False)
    _add_keys(file, "notes", cells_differ=False)
    for setting in _records(file, "setting"):
        if setting["n_cases"]:
            setting |= {"cell_noise": 0.0, "new_cases": False}
            setting |= {"case_weights": None, "case_groups": None}
            for header in _records(file, "campaign"):
                header["estimator"]["parameters"]["noise"] = 0.0


def _add_keys(file: sqlite3.Connection, kind: str, /, **values: Any) -> None:
    """Give every record of a kind the keys that it lacks, with what it meant."""
    for record in _records(file, kind):
        record |= values | record


def _records(file: sqlite3.Connection, kind: str) -> Iterator[dict[str, Any]]:
    """Each record of a kind, to be changed in place. A new file has none."""
    query = "SELECT round, value FROM records WHERE kind = ?"
    for number, text in file.execute(query, (kind,)).fetchall():
        yield (record := json.loads(text))
        file.execute(
            "UPDATE records SET value = ? WHERE kind = ? AND round = ?",
            (json.dumps(record), kind, number),
        )


def _events(file: sqlite3.Connection, action: str) -> list[dict[str, Any]]:
    query = "SELECT detail FROM events WHERE action = ? ORDER BY revision"
    return [json.loads(text) for (text,) in file.execute(query, (action,))]


def _execute(file: sqlite3.Connection, statements: str) -> None:
    for statement in statements.split(";"):  # executescript would commit
        file.execute(statement)
