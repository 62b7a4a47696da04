"""What a campaign remembers of the files that it observed, to know their rows again."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd
from numpy.typing import ArrayLike

from skpure._run import amendments
from skpure._run.ledger import UNASKED
from skpure._run.slips import point_out_outliers
from skpure._typing import IntArray
from skpure.campaign._campaign import Campaign
from skpure.campaign._database import decoding


@dataclass(frozen=True)
class Import:
    """Observations that came together. Each list has an entry for each of them."""

    positions: list[int]  # in the campaign's table of pulls
    rewards: list[float]  # as they came, whatever was corrected since
    # The rest is known only of a file.
    source: str = ""
    digest: str = ""
    fingerprints: dict[str, list[str]] = field(default_factory=dict)  # by column
    id_columns: list[str] = field(default_factory=list)  # those that the user named
    block_columns: list[str] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)  # counting its rows with rewards
    # If a row held several trials: how many. Its position is then that of the first.
    counts: list[int] = field(default_factory=list)


class ImportLog:
    """A campaign's imports, within one transaction."""

    def __init__(self, campaign: Campaign) -> None:
        self._store, self._ids = campaign._store, campaign._ids

    @classmethod
    @contextmanager
    def reading(cls, campaign: Campaign) -> Iterator["ImportLog"]:
        """See one version of the campaign."""
        with campaign._reading(), campaign._store.database.transaction():
            yield cls(campaign)

    @classmethod
    @contextmanager
    def writing(cls, campaign: Campaign) -> Iterator["ImportLog"]:
        """Keep other processes out from the first read on, and save all or nothing."""
        with campaign._amending("observe"):
            yield cls(campaign)

    def imports(self) -> list[Import]:
        """One for each call that observed without a file, then the files in order."""
        database = self._store.database
        with database.transaction() as connection, decoding(database):
            query = "SELECT source, digest, detail FROM imports ORDER BY rowid"
            files = [
                Import(source=source, digest=digest, **json.loads(detail))
                for source, digest, detail in connection.execute(query)
            ]
            from_files = {position for each in files for position in each.positions}
            calls = defaultdict(list)
            query = (
                "SELECT asked, number - 1 FROM pulls WHERE round = ? ORDER BY number"
            )
            for revision, position in connection.execute(query, (UNASKED,)):
                calls[revision].append(position)
        rewards = self._store.run.ledger.reward
        others = filter(from_files.isdisjoint, calls.values())
        return [Import(call, rewards[call].tolist()) for call in others] + files

    def observe(
        self,
        arms: ArrayLike,
        rewards: pd.Series,
        blocks: ArrayLike | None,
        cases: ArrayLike | None,
        outcomes: Mapping[str, ArrayLike],
    ) -> IntArray:
        """Store observations, and return their positions. Warnings cite the index."""
        run = self._store.run
        positions = amendments.observe(
            run, arms, rewards.to_numpy(), blocks, cases, outcomes
        )
        point_out_outliers(run.facts, positions, rewards)
        return positions

    def ids(self, positions: IntArray) -> list[str]:
        """The id of each position."""
        return self._ids.format(positions)

    def append(self, new: Import) -> None:
        """Remember a file."""
        detail = dict(vars(new))
        # A file's name need not be valid Unicode.
        source = detail.pop("source").encode(errors="replace").decode()
        row = source, detail.pop("digest"), json.dumps(detail)
        with self._store.database.transaction() as connection:
            connection.execute("INSERT INTO imports VALUES (NULL, ?, ?, ?)", row)
