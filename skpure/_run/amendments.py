"""The untidy parts of real work, each done so that a certificate stays true.

Each function checks everything before it changes anything. One that is interrupted
later must be undone by its caller, as a campaign's transaction does.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skpure._run.ledger import CANCELLED, PENDING, STATUS_NAMES, TOLD, UNASKED
from skpure._run.method import S
from skpure._run.run import Run
from skpure._typing import IntArray
from skpure._validation import check_arms, check_rewards

Names = Sequence[str] | None  # what errors call the pulls, if not by their position


def observe(
    run: Run, arms: ArrayLike, rewards: ArrayLike, blocks: Any = None
) -> IntArray:
    """Add measurements that nobody asked for. They inform, but prove nothing."""
    indices = check_arms(arms, run.setting.n_arms)
    values = check_rewards(rewards, indices)
    labels = run.check_blocks(blocks, len(indices))
    if not indices.size:
        return indices
    ids = run.ledger.append(UNASKED, indices)
    run.record(ids, values, labels)
    run.adopt(run.state, run.notes)
    return ids


def cancel(run: Run, ids: IntArray, names: Names = None) -> None:
    """Give up pending pulls. A method with a proof asks for them again."""
    _require(run, ids, names, PENDING)
    run.ledger.status[ids] = CANCELLED
    run.note(retried=run.notes.retried or len(ids) > 0)
    run.conclude()


def correct(run: Run, ids: IntArray, rewards: ArrayLike, names: Names = None) -> None:
    """Replace rewards, and replay the proof with its frozen plans."""
    _require(run, ids, names, TOLD)
    values = check_rewards(rewards, run.ledger.arm[ids])
    # Restating a reward must not give a failed test of the assumptions a second try.
    differs = values != run.ledger.reward[ids]
    if not differs.any():
        return
    run.ledger.reward[ids] = values
    state, rounds = run.state, run.ledger.round[ids[differs]]
    asked = rounds[rounds != UNASKED]
    if asked.size:  # observations are not tested
        run.note(corrected=True, violation=None)
    # Rounds before a restart are no evidence, but they still test the assumptions.
    if run.method.waits_for_rounds and (asked <= run.notes.n_closed).any():
        state = _replayed(run)
        if not run.method.survives_replay(run.state, state):
            _restart(run, state)
            return
    run.adopt(state, run.notes)


def exclude(run: Run, arms: ArrayLike) -> None:
    """Take arms out of the question. The best may be among them, so prove anew."""
    indices = check_arms(arms, run.setting.n_arms)
    excluded = np.union1d(run.notes.excluded, indices).astype(int).tolist()
    if len(excluded) == run.setting.n_arms:
        raise ValueError("That would exclude every arm; at least one must stay.")
    if excluded == run.notes.excluded:
        return
    run.note(excluded=excluded)
    pending = run.ledger.pending()
    run.ledger.status[pending[np.isin(run.ledger.arm[pending], indices)]] = CANCELLED
    _restart(run, run.state)


def set_budget(run: Run, budget: int | None) -> None:
    """Change the budget. A run that had spent the old one goes on."""
    committed = run.facts.n_pulls + len(run.ledger.pending()) + run.n_unasked
    if budget is not None and budget < committed:
        raise ValueError(
            f"A budget of {budget} is below the {committed} pulls that are "
            "already made or planned."
        )
    run.budget = budget


def _replayed(run: Run[S]) -> S:
    """Settle the present proof's rounds again. That may lift a violation."""
    state = run.method.begin(run.facts, replace(run.state, violation=None))
    for number in range(run.notes.proof_start + 1, run.notes.n_closed + 1):
        state = run.settle(state, number)
    return state


def _restart(run: Run[S], state: S) -> None:
    """Begin a new proof. An open round waits for its pending pulls, and is void."""
    n_restarts = run.notes.n_restarts + 1
    run.note(proof_start=len(run.plans), n_restarts=n_restarts, violation=None)
    run.adopt(run.method.begin(run.facts, state), run.notes)
    run.conclude()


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
