"""Judge finished logs for new cases, with no campaign."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from skpure._inference.decision.new_cases import (
    Interval,
)
from skpure._inference.question import Best
from skpure._messages import Message, Option
from skpure._text import fold
from skpure._workflow.gate import GateAnswer, check_margin, verdict_on_all
from skpure._workflow.leads import bound_leads, sample_of
from skpure._workflow.logs import Logs

MAX_ARMS, MAX_CELLS = 2_000, 20_000_000


class Bounded(NamedTuple):
    """A figure, and the bounds of its true value."""

    value: float
    lower: float
    upper: float


class Entrant(NamedTuple):
    """An arm of the logs."""

    name: str
    mean: Bounded
    difference: Bounded  # its mean less the reference's
    n_cases: int
    verdict: GateAnswer | None  # at a gate, for all but the baseline


@dataclass(frozen=True)
class Comparison:
    """What some logs say of their arms on new cases."""

    logs: Logs
    entrants: list[Entrant]  # the best first
    reference: Entrant  # the baseline, or else the best
    margin: float  # the first is within this of the best on new cases
    n_cases_needed: int | None  # for a margin of `epsilon`
    n_cases: int
    n_repeats: int
    epsilon: float | None
    delta: float
    minimize: bool
    no_worse_than: float | None
    reward_range: tuple[float, float]  # as a gate takes it: given, or else presumed
    n_failures: int  # missing results that a gate has counted as the worst

    @property
    def verdict(self) -> GateAnswer | None:
        """The gate's answer for all arms together."""
        each = [e.verdict for e in self.entrants if e.verdict is not None]
        return verdict_on_all(each) if each else None


def compare(
    logs: Logs,
    *,
    epsilon: float | None = None,
    delta: float = 0.05,
    minimize: bool = False,
    reward_range: tuple[float, float] | None = None,
    baseline: str | None = None,
    no_worse_than: float | None = None,
    ignore_missing: bool = False,
) -> Comparison:
    """Rank the arms and, with `no_worse_than`, hold each against the baseline.

    A result that is missing there may be a crash. So unless `ignore_missing` is set, an
    arm must pass even if those are as bad as can be.
    """
    rows, sign = logs.readings, -1 if minimize else 1
    _check(rows, epsilon, delta, reward_range)
    arms, names = pd.factorize(rows["arm"])
    rows = rows.assign(arm=arms, reward=sign * rows["reward"])
    sample = sample_of(rows, list(names), logs.is_paired)
    question = Best(1, None)
    best = question.select(sample.means)
    comparisons = question.comparisons(best, np.ones(len(names), bool), sample.means)
    support = sample.support(comparisons, epsilon or 1.0, delta)
    reference = int(best[0]) if no_worse_than is None else 0
    if baseline is not None:
        reference = _find_arm(logs, list(names), baseline)
    means, leads = sample.intervals(delta), sample.intervals(delta, versus=reference)
    low, high = presumed = _presume_range(logs.readings["reward"], reward_range)
    verdicts: list[GateAnswer | None] = [None] * len(names)
    n_failures = 0
    if no_worse_than is not None:
        ends = (-high, -low) if minimize else presumed
        leads = bound_leads(rows, list(names), reference, ends, logs.is_paired, delta)
        lost = _lost_results(logs, list(names), reference).assign(reward=ends[0])
        if n_failures := 0 if ignore_missing else len(lost):
            worst = pd.concat([rows, lost], ignore_index=True)
            bad = bound_leads(
                worst, list(names), reference, ends, logs.is_paired, delta
            )
            leads = leads._replace(lower=np.minimum(leads.lower, bad.lower))
        verdicts = list(_judge(leads, check_margin(no_worse_than)))
        verdicts[reference] = None
    low, high = reward_range or _natural_range(logs.readings["reward"])
    n_cases = rows.groupby("arm")["case"].nunique().tolist()
    entrants = [
        Entrant(
            name,
            _estimate(means, arm, sign, low, high),
            _estimate(leads, arm, sign, low - high, high - low),
            n_cases[arm],
            verdicts[arm],
        )
        for arm, name in enumerate(names)
    ]
    order = sorted(range(len(names)), key=lambda a: (a != best[0], -sample.means[a]))
    return Comparison(
        logs,
        [entrants[arm] for arm in order],
        entrants[reference],
        margin=support.margin,
        n_cases_needed=support.n_cases_needed if epsilon else None,
        n_cases=sample.target.n_cases,
        n_repeats=len(rows) - sum(n_cases),
        epsilon=epsilon,
        delta=delta,
        minimize=minimize,
        no_worse_than=no_worse_than,
        reward_range=presumed,
        n_failures=n_failures,
    )


def _lost_results(logs: Logs, names: list[str], baseline: int) -> pd.DataFrame:
    """The other arms' blank rows, and the baseline's cases of which they have none."""
    rows, own = pd.concat([logs.readings, logs.unscored]), names[baseline]
    lost = [rows[rows["reward"].isna() & (rows["arm"] != own)]]
    if logs.is_paired:
        cases = logs.readings[logs.readings["arm"] == own].drop_duplicates("case")
        had = rows.groupby("arm")["case"]
        lost += [cases[~cases["case"].isin(seen)].assign(arm=arm) for arm, seen in had]
    found = pd.concat(lost)
    return found.assign(arm=pd.Index(names).get_indexer(found["arm"]))


def _check(
    rows: pd.DataFrame,
    epsilon: float | None,
    delta: float,
    reward_range: tuple[float, float] | None,
) -> None:
    if epsilon is not None and not 0 < epsilon < math.inf:
        raise ValueError(Message("`epsilon` must be above 0; got {:g}.", epsilon))
    if not 0 < delta < 0.5:
        raise ValueError(Message("`delta` must be between 0 and 0.5; got {:g}.", delta))
    low, high = reward_range or (-math.inf, math.inf)
    if not low < high:
        raise ValueError(Message("`reward_range` needs the lower end first."))
    for row in rows[~rows["reward"].between(low, high)][:1].itertuples():
        option = Option("reward_range", reward_range)
        raise ValueError(
            Message("{}: {:g} is outside {}.", row.place, row.reward, option)
        )
    n_arms, n_cases = rows["arm"].nunique(), rows["case"].nunique()
    if n_arms < 2:
        raise ValueError(
            Message(
                "There is only {:arm}, and it takes two to compare. Give a file for "
                "each, or the column that names them as `arm`, or `wide` if each has a "
                "column.",
                n_arms,
            )
        )
    if n_arms > MAX_ARMS or n_arms * n_cases > MAX_CELLS:
        template = (
            "{:arm} on {:case} are over the limit of {:,} <arms> and {:,} <cells>."
        )
        raise ValueError(Message(template, n_arms, n_cases, MAX_ARMS, MAX_CELLS))


def _find_arm(logs: Logs, names: list[str], typed: str) -> int:
    """An arm by its name, by its file, or as COLUMN=NAME."""
    for text in (typed, logs.aliases.get(typed, typed), typed.partition("=")[2]):
        alike = [name for name in names if fold(name) == fold(text)]
        if text in names or len(alike) == 1:
            return names.index(text if text in names else alike[0])
    template = "`baseline` is {!r}, but the <arms> are {}."
    raise ValueError(Message(template, typed, ", ".join(names[:30])))


def _natural_range(rewards: pd.Series) -> tuple[float, float]:
    """Scores from 0 to 1 are taken to stay there."""
    return (0.0, 1.0) if rewards.between(0, 1).all() else (-math.inf, math.inf)


def _presume_range(
    rewards: pd.Series, given: tuple[float, float] | None
) -> tuple[float, float]:
    """An end that is not known reaches to 0, and as far as any reward did."""
    low, high = given or _natural_range(rewards)
    low = low if low > -math.inf else min(0.0, float(rewards.min()))
    return low, high if high < math.inf else max(0.0, float(rewards.max()))


def _judge(leads: Interval, margin: float) -> list[GateAnswer]:
    """An arm fails if it is surely worse, and seems so by more than the margin."""
    passes = (leads.lower >= -margin) & (leads.lower < leads.upper)
    fails = (leads.upper < 0) & (leads.mean < -margin)
    codes = np.select(
        [passes, fails], [GateAnswer.YES, GateAnswer.NO], GateAnswer.TOO_CLOSE
    )
    return list(map(GateAnswer, codes))


def _estimate(each: Interval, arm: int, sign: int, low: float, high: float) -> Bounded:
    """In the user's own sign."""
    value, *ends = (float(np.clip(sign * part[arm], low, high)) + 0.0 for part in each)
    return Bounded(value, *sorted(ends))
