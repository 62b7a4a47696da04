"""The untidy parts of real work, each done so that a certificate stays true.

Each function checks everything before it changes anything. One that is interrupted
later must be undone by its caller, as a campaign's transaction does.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._inference.tally import Pulls
from skpure._messages import Message
from skpure._run.budget import Budget
from skpure._run.cells import check_pulls, find_cells
from skpure._run.ledger import CANCELLED, PENDING, STATUS_NAMES, TOLD, UNASKED, Readings
from skpure._run.method import Method, S
from skpure._run.outcomes import check_outcomes, match_lacking
from skpure._run.records import Claim, NoClaim, Setting
from skpure._run.run import Run
from skpure._typing import FloatArray, IntArray
from skpure._validation import check_arms, check_rewards
from skpure._warn import warn

Names = Sequence[str] | None  # what errors call the pulls, if not by their position


def observe(
    run: Run,
    arms: ArrayLike,
    rewards: ArrayLike,
    blocks: Any = None,
    cases: ArrayLike | None = None,
    outcomes: Any = None,
) -> IntArray:
    """Add measurements that nobody asked for. They inform, and carry no bet."""
    pulls = check_pulls(arms, cases, run.setting)
    readings = check_outcomes(outcomes, len(pulls.arms), run.setting)
    values = check_rewards(rewards, pulls.arms)
    labels = run.check_blocks(blocks, len(values))
    if not values.size:
        return pulls.arms
    if (target := run.setting.target) and target.noise == 0:
        return _observe_cells(run, pulls, values, labels, readings)
    ids = _awaited_pulls(run, pulls)
    ids[ids < 0] = run.ledger.append(UNASKED, pulls.take(ids < 0))
    run.record(ids, values, labels, readings)
    run.adopt(run.state, run.notes)
    run.conclude()
    return ids


def _counts_any_cell(run: Run) -> bool:
    """Whether a proof rests on every measured cell, and not on its own draws alone."""
    return bool(run.setting.target) and not run.facts.target.repeats_cells


def _awaited_pulls(run: Run, cells: Pulls) -> IntArray:
    """The pull, or -1, that each first reading of a cell makes needless."""
    ledger, ids = run.ledger, np.full(len(cells.arms), -1)
    if not _counts_any_cell(run):
        return ids
    is_new = find_cells(ledger, np.flatnonzero(ledger.status == TOLD), cells) < 0
    if run.round_is_evidence:
        planned = run.unasked()
        wanted = planned.take(np.isin(planned.cell_ids, cells.cell_ids[is_new]))
        ledger.append(len(run.plans), wanted)
    ids[is_new] = find_cells(ledger, ledger.pending(), cells.take(is_new))
    if run.facts.target.noise != 0:  # each further reading is kept apart
        ids[pd.Index(ids).duplicated()] = -1
    return ids


def _observe_cells(
    run: Run,
    cells: Pulls,
    rewards: FloatArray,
    labels: list[Any] | None,
    readings: Readings,
) -> IntArray:
    """An exact cell has one value, however it comes, and repeats are averaged."""
    ledger = run.ledger
    ids = find_cells(ledger, np.flatnonzero(run.facts.is_pull), cells)
    pulled = np.flatnonzero(ids >= 0)
    if (
        clash := pulled[
            ~np.isclose(rewards[pulled], ledger.reward[ids[pulled]], 1e-12, 0)
        ]
    ).size:
        row = clash[0]
        raise ValueError(
            f"Arm {cells.arms[row]} on case {cells.cases[row]} was pulled, and gave "
            f"{ledger.reward[ids[row]]:g}, not {rewards[row]:g}. With noise=0, a "
            "cell has one reward: to replace it, use correct. Nothing was kept."
        )
    ids = np.maximum(ids, _awaited_pulls(run, cells))
    is_new = ids < 0
    observed = np.flatnonzero(ledger.status == TOLD)
    revises = (find_cells(ledger, observed, cells)[is_new] >= 0).any()
    ids[is_new] = ledger.append(UNASKED, cells.take(is_new))
    distinct, first, row_of = np.unique(ids, return_index=True, return_inverse=True)
    means = np.bincount(row_of, rewards) / np.bincount(row_of)
    run.ledger.record_outcomes(ids, readings)
    run.record(distinct, means, labels and [labels[row] for row in first])
    if revises or len(np.unique(cells.cell_ids)) < len(ids):
        warn("Some cells were measured more than once. Each counts as its average.")
    run.adopt(_replayed(run) if revises else run.state, run.notes)
    run.conclude()
    return ids


def cancel(run: Run, ids: IntArray, names: Names = None) -> None:
    """Give up pending pulls. A method with a proof asks for them again."""
    _require(run, ids, names, PENDING)
    held_back = not run.method.waits_for_rounds and run.facts.late_pulls().any()
    run.ledger.status[ids] = CANCELLED
    run.note(retried=run.notes.retried or len(ids) > 0)
    run.conclude()
    if held_back:  # the claim allowed for the worst that they might bring
        run.adopt(run.state, run.notes)


def correct(
    run: Run,
    ids: IntArray,
    rewards: ArrayLike | None,
    names: Names = None,
    outcomes: Any = None,
) -> None:
    """Replace rewards or outcomes, and replay the proof with its frozen plans."""
    _require(run, ids, names, TOLD)
    ledger, readings = run.ledger, check_outcomes(outcomes, len(ids), run.setting)
    values = ledger.reward[ids]
    if rewards is not None or not readings:
        values = check_rewards(rewards, ledger.arm[ids])
    # Restating a reward must not give a failed test of the assumptions a second try.
    differs = values != ledger.reward[ids]
    ledger.reward[ids], ledger.failed[ids[differs]] = values, False
    differs |= ledger.record_outcomes(ids, readings, replace=True)
    if not differs.any():
        return
    state, rounds = run.state, ledger.round[ids[differs]]
    tested = rounds if _counts_any_cell(run) else rounds[rounds != UNASKED]
    if tested.size:
        run.note(corrected=True, violation=None)
    # Rounds before a restart are no evidence, but they still test the assumptions.
    if (tested <= run.notes.n_closed).any():
        state = _replayed(run)
        if not run.method.survives_replay(run.state, state):
            run.restart(state)
            return
    run.adopt(state, replace(run.notes, violation=None))


def complete(run: Run, ids: IntArray, readings: Readings) -> int:
    """Add outcomes that came apart from their rewards, and count their pulls."""
    changed = ids[run.ledger.record_outcomes(ids, readings)]
    if changed.size and run.facts.n_rewards:
        is_settled = (run.ledger.round[changed] <= run.notes.n_closed).any()
        run.adopt(_replayed(run) if is_settled else run.state, run.notes)
    return len(changed)


def tell_outcomes(run: Run, arms: ArrayLike, cases: Any, outcomes: Any) -> None:
    """Give each outcome to the oldest pull of its arm, or its cell, that lacks it."""
    pulls = check_pulls(arms, cases, run.setting)
    readings = check_outcomes(outcomes, len(pulls.arms), run.setting)
    columns = {name: np.full(len(run.ledger), np.nan) for name in readings}
    for name, values in readings.items():
        is_given = np.isfinite(values)
        ids = match_lacking(run.ledger, pulls.take(is_given), name)
        columns[name][ids] = values[is_given]
    complete(run, np.arange(len(run.ledger)), columns)


def reprice(run: Run, setting: Setting) -> None:
    """Take up the prices and the budget of a setting. No proof rests on them."""
    money = Budget.in_money(replace(run.facts, setting=setting))
    planned = money.prices[run.unasked().arms].sum() if run.n_unasked else 0
    committed = float(money.spent.sum() + planned)
    is_new = (setting.cost, setting.max_cost) != (
        run.setting.cost,
        run.setting.max_cost,
    )
    if is_new and committed > money.amount * (1 + 1e-9):
        template = (
            "A budget of {:g} is below the {:g} that is already spent or planned."
        )
        raise ValueError(Message(template, money.amount, committed))
    if is_new:
        run.setting = replace(run.setting, cost=setting.cost, max_cost=setting.max_cost)


def void(run: Run, ids: IntArray, names: Names = None, *, reopen: bool = False) -> None:
    """Stop counting rewards. Any evidence that may rest on them goes too.

    With `reopen` they were never these pulls' own, so the pulls are pending again.
    """
    _require(run, ids, names, TOLD)
    if not ids.size:
        return
    rounds, notes = run.ledger.round[ids], run.notes
    run.ledger.status[ids] = PENDING if reopen else CANCELLED
    if reopen:
        run.ledger.reward[ids], run.ledger.failed[ids] = np.nan, False
        run.ledger.forget_outcomes(ids)
    tested = rounds if _counts_any_cell(run) else rounds[rounds != UNASKED]
    run.note(voided=notes.voided or tested.size > 0, violation=None)
    is_settled = (tested <= notes.n_closed).any()
    if is_settled or not (run.method.waits_for_rounds and run.facts.n_rewards):
        run.restart(replace(run.state, violation=None))
    else:
        run.adopt(run.state, run.notes)


def restate(
    run: Run, setting: Setting, method: Method, newcomers: Sequence[int] = ()
) -> None:
    """Go on with more arms or other parameters, and with every reward.

    Each of the `newcomers` must be ruled out by its own rewards.
    """
    check_answerable(setting, run.notes.excluded)
    if run.facts.n_rewards or run.ledger.pending().size:
        run.note(newcomers=[*run.notes.newcomers, *newcomers])
    run.setting, run.method = setting, method
    run.restart(None)


def only_loosens(run: Run, setting: Setting) -> bool:
    """Whether a setting is that of a run with sound assumptions, but for a larger ε."""
    epsilon = run.setting.epsilon
    is_sound = not (run.violation or run.notes.overshoot)
    is_same = replace(setting, epsilon=epsilon) == run.setting
    return is_sound and is_same and setting.epsilon > epsilon


def loosen(run: Run, setting: Setting) -> None:
    """Go on with a larger ε. What was claimed is still true, and so it stands."""
    method, before = run.method, run.state
    claim = method.report(before, run.facts)
    margin = _margin(claim)
    is_enough = margin <= setting.epsilon and not (
        method.can_certify and isinstance(claim, Claim) and claim.doubts
    )
    # An equal setting may list the outcomes in another order than the state's.
    run.setting = replace(run.setting, epsilon=setting.epsilon)
    kept = method.loosened(before, run.facts)
    kept = replace(kept, finished=True) if is_enough else kept
    # Stored bets cannot be replayed for this ε. Those on new cases hold for every ε.
    if (kept is not before or kept.finished) and not setting.new_cases:
        run.end_proof()
    run.adopt(kept, run.notes)
    run.conclude()
    # A model's caution may grow with ε, although the rewards are the same.
    is_wider = _margin(method.report(run.state, run.facts)) > max(
        margin, setting.epsilon
    )
    if is_wider or (kept.finished and not run.state.finished):
        run.state = kept


def _margin(claim: Claim | NoClaim) -> float:
    return claim.epsilon if isinstance(claim, Claim) else math.inf


def exclude(run: Run, arms: ArrayLike) -> None:
    """Take arms out of the question. Their pending pulls stay to be told."""
    indices = check_arms(arms, run.setting.n_arms)
    set_excluded(run, np.union1d(run.notes.excluded, indices).astype(int).tolist())


def set_excluded(run: Run, excluded: list[int]) -> None:
    """Leave out just these arms. The best may have gone or come back, so prove anew."""
    if len(excluded) == run.setting.n_arms:
        raise ValueError("That would exclude every arm; at least one must stay.")
    check_answerable(run.setting, excluded)
    if excluded == run.notes.excluded:
        return
    run.note(excluded=excluded)
    run.restart(run.state)


def check_answerable(setting: Setting, excluded: list[int]) -> None:
    """Refuse exclusions that leave the question without an answer."""
    question, n_left = setting.question, setting.n_arms - len(excluded)
    if question.baseline in excluded:
        raise ValueError(
            Message(
                "<Arm> {} cannot be both the baseline and excluded: the other <arms> "
                "are compared with it.",
                question.baseline,
            )
        )
    if n_left < question.n_leaders:
        template = "That would leave {:arm}, and `n_best` asks for {:,}."
        raise ValueError(Message(template, n_left, question.n_leaders))


def discard_failures(run: Run) -> None:
    """Forget the rewards that stood in for failures, and all that rests on them."""
    run.ledger.status[run.ledger.failed] = CANCELLED
    run.note(substituted=False, retried=True)
    run.restart(None)


def set_budget(run: Run, budget: int | None) -> None:
    """Change the budget. A run that had spent the old one goes on."""
    committed = run.facts.n_pulls + len(run.ledger.pending()) + run.n_unasked
    if budget is not None and budget < committed:
        raise ValueError(
            Message(
                "A budget of {} is below the {} <pulls> that are already made or "
                "planned.",
                budget,
                committed,
            )
        )
    run.budget = budget


def _replayed(run: Run[S]) -> S:
    """Settle the present proof's rounds again. That may lift a violation."""
    if not run.method.waits_for_rounds:
        return run.state
    state = run.method.begin(run.facts, replace(run.state, violation=None))
    for number in range(run.notes.proof_start + 1, run.notes.n_closed + 1):
        state = run.settle(state, number)
    return state


def _require(run: Run, ids: IntArray, names: Names, status: int) -> None:
    ledger, seen = run.ledger, set()
    for pull, name in zip(ids.tolist(), names or ids.tolist(), strict=True):
        if not 0 <= pull < len(ledger):
            raise ValueError(f"There is no pull {name}.")
        if (found := int(ledger.status[pull])) != status:
            raise ValueError(
                f"Pull {name} is {STATUS_NAMES[found]}, not {STATUS_NAMES[status]}."
            )
        if pull in seen:
            raise ValueError(f"Pull {name} is given twice.")
        seen.add(pull)
