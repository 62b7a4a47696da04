"""Finished logs, as one reading of an arm on a case in each row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from skpure._messages import Message, Option
from skpure._tables.columns import counts_rows, refuse_stray_rows, warn_of_lookalikes
from skpure._tables.numbers import read_numbers, readings, truth_as_digit, without_unit
from skpure._tables.properties import is_label
from skpure._tables.table import Form, Table, read_table
from skpure._text import fold
from skpure._typing import FloatArray
from skpure._workflow.conditions import arms_meeting
from skpure.preprocessing._kinds import NO_NUMBER

_CASE = r"case|doc|question|task|instance|example|item|problem|query|test[ _]?case"
_CASE_NAMES = (  # the likelier first
    re.compile(rf"({_CASE})[ _-]?(id|idx|index|no|number)|qid", re.I),
    re.compile(_CASE, re.I),
    re.compile(r"(sample[ _.-]?)?(id|idx|index)", re.I),
)
# lm-evaluation-harness writes MODEL/samples_TASK_DATE.jsonl.
_SAMPLES = re.compile(r"samples_(.+?)(_\d{4}-\d\d-\d\dT[^_]*)?")
_WHOLE = re.compile(r"^(\d+)\.0$")  # as pandas writes 1 in a column with a gap


@dataclass(frozen=True)
class LogColumns:
    """Which columns of a log say what."""

    reward: str | None = None
    arm: Sequence[str] = ()  # with none, each file is an arm
    case: Sequence[str] = ()  # with none, the usual names are tried
    wide: bool = False  # each column of numbers is an arm
    only: Sequence[str] = ()  # conditions that a row must meet
    case_weight: str | None = None
    case_group: str | None = None


class Logs(NamedTuple):
    """What some logs hold."""

    readings: pd.DataFrame  # arm, case, reward, weight and group; no reward is missing
    arm_title: str
    reward_name: str
    case_columns: list[str]  # none if rows, or nothing, pair the arms
    is_paired: bool
    aliases: dict[str, str]  # the arm that each file is, if files are arms
    n_blank: int
    unused: list[str]  # columns of a wide table that are no arms
    unscored: pd.DataFrame | None = None  # the rows whose reward is blank


def read_logs(paths: Sequence[str], form: Form, layout: LogColumns) -> Logs:
    """Read all the files, of which each has the columns that the `layout` names."""
    if layout.wide and (layout.arm or layout.reward):
        raise ValueError(
            Message(
                "With `wide`, each column is <an arm> and holds its <rewards>, so give "
                "neither `arm` nor `reward_column`."
            )
        )
    reward = layout.reward or "reward"
    expected = [*layout.case] if layout.wide else [reward, *layout.arm, *layout.case]
    tables = [read_table(path, form, expected) for path in paths]
    for table in tables:
        if not len(table):
            raise ValueError(f"{table.source} has a header but no results.")
    cases = list(layout.case) or _guess_case(tables, layout)
    (names, tasks), parts, unused = _name_files(paths), [], []
    for name, task, table in zip(names, tasks, tables, strict=True):
        rows = _describe_rows(table, cases, layout)
        rows["case"] = task + rows["case"]
        if layout.wide:
            arms = list(_arm_columns(table, cases, layout))
            parts += [rows.assign(arm=a, reward=_rewards(table, a)) for a in arms]
            others = [*arms, *cases, layout.case_weight or "", layout.case_group or ""]
            unused += table.others(others)
        else:
            advice = Message(" Name the <rewards>' `reward_column`, or give `wide`.")
            rewards = _rewards(table, table.require(reward, advice))
            parts.append(
                rows.assign(arm=_join(table, layout.arm) or name, reward=rewards)
            )
    every = pd.concat(parts, ignore_index=True).query("is_kept")
    _refuse_other_documents(every)
    if layout.arm:
        warn_of_lookalikes(" / ".join(layout.arm), every["arm"].unique().tolist())
    filled = every.dropna(subset="reward")
    for arm in every["arm"][~every["arm"].isin(filled["arm"])][:1]:
        raise ValueError(Message("{} has no <reward> at all.", arm))
    are_files = not (layout.arm or layout.wide)
    return Logs(
        filled,
        arm_title=" / ".join(layout.arm) or "arm",
        reward_name=reward,
        case_columns=cases,
        is_paired=bool(cases) or layout.wide,
        aliases=dict(zip(paths[::-1], names[::-1], strict=True)) if are_files else {},
        n_blank=len(every) - len(filled),
        unused=list(dict.fromkeys(unused)),
        unscored=every[every["reward"].isna()],
    )


def _name_files(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """The arm that each file is, and what sets its cases apart from other tasks'."""
    pure, same = [PurePath(path) for path in paths], [""] * len(paths)
    stems, folders = [p.stem for p in pure], [p.parent.name for p in pure]
    tasks = [f"{match[1]} / " for match in map(_SAMPLES.fullmatch, stems) if match]
    are_samples = len(set(zip(folders, tasks, strict=False))) == len(paths)
    if are_samples and all(folders) and len(set(folders)) > 1:
        return folders, tasks if len(set(folders)) < len(folders) else same
    for names in (stems, folders):
        if all(names) and len(set(names)) == len(names):
            return names, same
    numbered = (
        p if paths.index(p) == i else f"{p} ({i + 1})" for i, p in enumerate(paths)
    )
    return list(numbered), same


def _guess_case(tables: list[Table], layout: LogColumns) -> list[str]:
    taken = [*layout.arm, layout.reward or "", layout.case_group or ""]
    shared = [n for n in tables[0].others(taken) if all(t.find(n) for t in tables)]
    for pattern in _CASE_NAMES:
        found = list(filter(pattern.fullmatch, shared))
        if pattern is _CASE_NAMES[-1] and layout.arm:  # these may only number the rows
            cells = {n: [c for t in tables for c in _join(t, [n])] for n in found}
            found = [n for n in found if len(set(cells[n])) < len(cells[n])]
        if len(found) > 1:
            template = (
                "Any of {} could name the <case>. Give `case` for each that does."
            )
            raise ValueError(Message(template, ", ".join(found)))
        if found:
            return found
    return []


def _join(table: Table, names: Sequence[str]) -> list[str]:
    """A label for each row, from these columns. Empty if there are none."""
    columns = [table.sound_cells(table.require(name)) for name in names]
    labels = []
    for row, cells in enumerate(zip(*columns, strict=True)):
        if not any(cells):
            raise table.error(row, f"{' and '.join(names)} is blank.")
        labels.append(" / ".join(cells))
    return labels


def _describe_rows(
    table: Table, cases: Sequence[str], layout: LogColumns
) -> pd.DataFrame:
    """Each row's case, and whether it meets the conditions."""
    refuse_stray_rows(table, list(table.columns))
    places = [f"{table.source}, row {number}" for number in table.row_numbers]
    is_kept = np.full(len(table), not layout.only)
    if layout.only:
        try:
            is_kept[list(arms_meeting(pd.DataFrame(table.columns), layout.only))] = True
        except ValueError as error:
            template = "{}: no row meets `only` {}. ({})"
            raise ValueError(
                Message(template, table.source, ", ".join(layout.only), error)
            ) from None
    if (name := table.find("filter")) and name not in [*layout.arm, *cases]:
        first, *others = pd.unique(np.array(table.columns[name], object)[is_kept])
        if others and table.find("doc_id"):
            raise ValueError(
                Message(
                    "{} scores each document under several filters ({}). Choose one, "
                    "as in {}.",
                    table.source,
                    ", ".join([first, *others]),
                    Option("only", f"{name}={first}"),
                )
            )
    labels = [_WHOLE.sub(r"\1", label) for label in _join(table, cases)]
    weight, group, digest = (
        layout.case_weight,
        layout.case_group,
        table.find("doc_hash"),
    )
    return pd.DataFrame(
        {
            "case": labels or places,
            "place": places,
            "is_kept": is_kept,
            "weight": _rewards(table, table.require(weight)) if weight else 1.0,
            "group": _join(table, [group]) if group else None,
            "document": table.columns[digest] if digest and labels else None,
        }
    )


def _refuse_other_documents(rows: pd.DataFrame) -> None:
    """Every task of lm-evaluation-harness numbers its documents from 0."""
    known = rows.dropna(subset="document").drop_duplicates(["case", "document"])
    for case in known["case"][known["case"].duplicated()][:1]:
        first, second, *_ = known["place"][known["case"] == case]
        raise ValueError(
            Message(
                "{} and {} are both <case> {}, but their doc_hash differs, as for "
                "different tasks. To pair documents by their content, give {}.",
                *(first, second, case, Option("case", "doc_hash")),
            )
        )


def _arm_columns(
    table: Table, cases: Sequence[str], layout: LogColumns
) -> Iterator[str]:
    """Those that hold mostly numbers, so that a slip in one is an error."""
    taken = [*cases, layout.case_weight or "", layout.case_group or ""]
    for name in (n for n in table.columns if fold(n) not in map(fold, taken)):
        cells = Counter(_amounts(table, name))
        n_numbers = sum(n for c, n in cells.items() if readings(truth_as_digit(c)))
        is_id = any(pattern.fullmatch(name) for pattern in _CASE_NAMES)
        is_id |= name == next(iter(table.columns)) and counts_rows(table, name, True)
        n_filled = len(table) - cells[""]  # with none, a candidate may have crashed
        if 2 * n_numbers >= n_filled and not is_id and (n_filled or not is_label(name)):
            yield name


def _amounts(table: Table, name: str) -> list[str]:
    cells = without_unit(table.columns[name])[0]
    return ["" if NO_NUMBER.fullmatch(cell) else cell for cell in cells]


def _rewards(table: Table, name: str) -> FloatArray:
    advice = " Write a number, or leave it blank."
    numbers = read_numbers(table, name, None, _amounts(table, name), advice)
    return np.array([float(number or "nan") for number in numbers])
