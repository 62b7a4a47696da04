"""Tables of pulls that go out to be measured, and come back with rewards."""

import math
import re
import secrets
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skpure._messages import Message
from skpure._run.ledger import CANCELLED, PENDING, TOLD, Ledger, Readings
from skpure._text import column_titles
from skpure._typing import FloatArray, IntArray
from skpure._validation import MAX_REWARD, is_reward

# Without vowels, a code is no word, and no month that a spreadsheet would convert.
_LETTERS = "bcdfghjkmnpqrstvwxz"
_REFUSAL = "Row {}: {} Nothing was stored."
_ID = re.compile(r"(p[a-z]{6})-([1-9][0-9]{0,17})")


class _RewardCounts(NamedTuple):
    n_new: int
    n_already_told: int
    n_blank: int
    n_cancelled: int


class Receipt(_RewardCounts):
    """What :meth:`Campaign.tell_table` did with each row; ``str()`` puts it in words.

    Attributes
    ----------
    n_new : int
        Rewards that were stored now.
    n_already_told : int
        Rewards that the campaign had already, which changed nothing.
    n_blank : int
        Pending pulls whose reward was blank. They stay pending.
    n_cancelled : int
        Rewards of cancelled pulls. They are kept in the file, but not used.
    n_completed : int
        Other pulls that were given an outcome which they lacked.

    Examples
    --------
    >>> print(Receipt(n_new=94, n_already_told=0, n_blank=2, n_cancelled=0))
    Stored 94 new rewards; 2 blank and still pending.
    """

    n_completed = 0  # no part of the tuple, which counts rewards

    def __str__(self) -> str:
        stored = f"Stored {self.n_new:,} new reward{'s' * (self.n_new != 1)}"
        others = {
            "already told": self.n_already_told,
            "blank and still pending": self.n_blank,
            "of cancelled pulls, not used": self.n_cancelled,
        }
        if self.n_completed:
            stored += f", and outcomes of {self.n_completed:,} more pulls"
        clauses = [f"{count:,} {words}" for words, count in others.items() if count]
        has_news = self.n_new or self.n_completed
        return "; ".join([stored if has_news else "Nothing changed", *clauses]) + "."


@dataclass(frozen=True)
class PullIds:
    """Converts between positions in the ledger and the ids that people see."""

    code: str

    @classmethod
    def new(cls) -> Self:
        """Draw a code. It ignores the seed: twin campaigns must not swap plates."""
        return cls("p" + "".join(secrets.choice(_LETTERS) for _ in range(6)))

    def format(self, positions: IntArray) -> list[str]:
        """The id of each position."""
        return list(map(self.of, positions.tolist()))

    def of(self, position: int) -> str:
        """The id of one position."""
        return f"{self.code}-{position + 1}"

    def block_of(self, noun: str, number: int) -> str:
        """A plate's label, unlike any that another campaign's results may bring."""
        return f"{noun} {number} of {self.code}"

    def parse(self, pull: Any, ledger: Ledger) -> int:
        """The position of one id."""
        match = _ID.fullmatch(str(pull).strip().lower())
        if match and match[1] != self.code:
            raise ValueError(
                Message(
                    "<Pull> {!r} belongs to another campaign; the ids of this one "
                    "begin with {}.",
                    pull,
                    self.code,
                )
            )
        if not match or int(match[2]) > len(ledger):
            raise ValueError(
                Message(
                    "{!r} is an unknown <pull> id; this campaign has given out "
                    "{:,}, counting from {}-1.",
                    pull,
                    len(ledger),
                    self.code,
                )
            )
        return int(match[2]) - 1

    def parse_all(self, pulls: Any, ledger: Ledger) -> IntArray:
        """The positions of one id, of several, or of those on a plate."""
        if isinstance(pulls, pd.DataFrame):
            pulls = _column(pulls, "pull")
        ids = np.ravel(np.asarray(pulls, dtype=object))
        return np.array([self.parse(pull, ledger) for pull in ids], dtype=np.intp)


def lay_out(
    ids: list[str], wells: list[str], tables: list[pd.DataFrame], readings: Readings
) -> pd.DataFrame:
    """A plate: ids, any wells, the columns of each arm and case, and empty rewards."""
    parts, taken = (
        [pd.Series(ids, dtype=str, name="pull")],
        {"pull", "reward", *readings},
    )
    if any(wells):
        parts.append(pd.Series(wells, dtype=str, name="well"))
        taken.add("well")
    for table in tables:
        part = table.reset_index(drop=len(table.columns) > 0)
        part = part.rename(columns=column_titles(part, table.index.name, taken))
        taken |= set(part)
        parts.append(part)
    return pd.concat(parts, axis=1).assign(reward=np.nan).join(pd.DataFrame(readings))


class Results(NamedTuple):
    """The rewards of a plate that the ledger lacks, in the ledger's order."""

    positions: IntArray
    rewards: FloatArray
    blocks: list[Any] | None
    rows: pd.Index  # the table's label for each
    later_blocks: dict[int, Any]  # those given for pulls that were told before
    receipt: Receipt


def read_results(
    table: pd.DataFrame, block: Any, ids: PullIds, ledger: Ledger
) -> Results:
    """Check every row of a plate that has come back. This changes nothing."""
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"table must be a DataFrame; got {type(table).__name__}.")
    pulls, cells = _column(table, "pull"), _column(table, "reward")
    rows: dict[int, tuple[float, int]] = {}  # position: its reward, and its row
    blank = set()
    for row, (pull, cell) in enumerate(zip(pulls, cells, strict=True)):
        try:
            if pull is None and cell is None:
                continue
            if pull is None:
                raise ValueError(f"The reward {cell!r} has no pull id.")
            position = ids.parse(pull, ledger)
            if cell is None:
                blank.add(position)
                continue
            reward = _number(cell, pull)
            _check_agrees(pull, reward, rows.setdefault(position, (reward, row))[0])
            if ledger.status[position] == TOLD:
                _check_repeats(pull, reward, float(ledger.reward[position]))
        except ValueError as error:
            message = Message(_REFUSAL, table.index[row], error)
            raise ValueError(message) from None
    counts = np.bincount(ledger.status[list(rows)], minlength=3).tolist()
    n_blank = np.count_nonzero(ledger.status[list(blank - rows.keys())] == PENDING)
    new = sorted(position for position in rows if ledger.status[position] != TOLD)
    labels = None if block is None else _blocks(table, block)
    return Results(
        np.array(new, dtype=np.intp),
        np.array([rows[position][0] for position in new]),
        None if labels is None else [labels[rows[position][1]] for position in new],
        table.index[[rows[position][1] for position in new]],
        {
            position: labels[row]
            for position, (_, row) in rows.items()
            if labels and labels[row] is not None and ledger.status[position] == TOLD
        },
        Receipt(counts[PENDING], counts[TOLD], int(n_blank), counts[CANCELLED]),
    )


def read_outcomes(
    table: pd.DataFrame, names: Iterable[str], ids: PullIds, ledger: Ledger
) -> Readings:
    """The outcomes that a plate has columns for, with an entry for every pull."""
    pulls, readings = _column(table, "pull"), {}
    for name in (name for name in names if name in table):
        readings[name] = column = ledger.outcome(name)
        for row, (pull, cell) in enumerate(
            zip(pulls, _column(table, name), strict=True)
        ):
            try:
                if cell is not None:
                    position, value = ids.parse(pull, ledger), _number(cell, pull, name)
                    if np.isnan(column[position]):
                        column[position] = value
                    _check_repeats(pull, value, float(column[position]), name)
            except ValueError as error:
                message = Message(_REFUSAL, table.index[row], error)
                raise ValueError(message) from None
    return readings


def _column(table: pd.DataFrame, name: Hashable) -> list[Any]:
    """A column's cells, with None for each blank."""
    if (count := list(table.columns).count(name)) != 1:
        raise ValueError(
            f"The table needs one column called {name!r}, and has {count}. Its "
            f"columns are {list(table.columns)}."
        )
    column = table[name]
    return [
        None if missing or (isinstance(cell, str) and not cell.strip()) else cell
        for cell, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]


def _blocks(table: pd.DataFrame, block: Any) -> list[Any]:
    names = block if isinstance(block, list) else [block]
    columns = [_column(table, name) for name in names]
    return columns[0] if len(names) == 1 else list(zip(*columns, strict=True))


def _number(cell: Any, pull: Any, name: str = "reward") -> float:
    if "_" not in str(cell):  # float() would read "1_0" as 10
        try:
            if is_reward(reward := float(cell)):
                return reward
        except (OverflowError, TypeError, ValueError):
            pass
    raise ValueError(
        Message(
            "The {} {!r} of <pull> {} is not a finite number within ±{:g}.",
            _noun(name),
            cell,
            pull,
            MAX_REWARD,
        )
    )


def _check_agrees(pull: Any, reward: float, earlier: float) -> None:
    if reward != earlier:
        raise ValueError(
            f"Pull {pull} appears twice, with the rewards {earlier!r} and {reward!r}."
        )


def _check_repeats(pull: Any, reward: float, told: float, name: str = "reward") -> None:
    if not math.isclose(reward, told, rel_tol=1e-12):  # spreadsheets keep 15 digits
        raise ValueError(
            Message(
                "Pull {} was told before with the {} {!r}, not {!r}. "
                "To replace it, use correct.",
                pull,
                _noun(name),
                told,
                reward,
                everyday="<Pull> {} has the {} {:.12g} already, not {:.12g}. To "
                "replace it, use `correct()`.",
            )
        )


def _noun(name: str) -> str:
    return Message("<reward>") if name == "reward" else name
