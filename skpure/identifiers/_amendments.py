"""The untidy parts of real work, each done so that a certificate stays true.

Each function checks everything before it changes anything. One that is interrupted
later must be undone by its caller, as a campaign's transaction does.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skpure._typing import IntArray
from skpure._validation import check_arms, check_count, check_rewards
from skpure.identifiers._base import BaseIdentifier
from skpure.identifiers._ledger import CANCELLED, PENDING, STATUS_NAMES, TOLD, UNASKED

Names = Sequence[str] | None  # what errors call the pulls, if not by their position


def observe(
    identifier: BaseIdentifier, arms: ArrayLike, rewards: ArrayLike, blocks: Any = None
) -> IntArray:
    """Add measurements that nobody asked for. They inform, but prove nothing."""
    run = identifier._run
    indices = check_arms(arms, run.setting.n_arms)
    values = check_rewards(rewards, indices)
    labels = identifier._check_blocks(blocks, len(indices))
    if not indices.size:
        return indices
    ids = run.ledger.append(UNASKED, indices)
    run.ledger.record(ids, values, labels)
    identifier._commit(copy.deepcopy(run.state), run.notes)
    return ids


def cancel(identifier: BaseIdentifier, ids: IntArray, names: Names = None) -> None:
    """Give up pending pulls. A method with a proof asks for them again."""
    run = identifier._run
    _require(identifier, ids, names, PENDING)
    run.ledger.status[ids] = CANCELLED
    run.notes.retried |= len(ids) > 0
    identifier._advance()


def correct(
    identifier: BaseIdentifier, ids: IntArray, rewards: ArrayLike, names: Names = None
) -> None:
    """Replace told rewards, and replay the proof with its frozen plans."""
    run = identifier._run
    _require(identifier, ids, names, TOLD)
    values = check_rewards(rewards, run.ledger.arm[ids])
    # Restating a reward must not give a failed test of the assumptions a second try.
    differs = values != run.ledger.reward[ids]
    if not differs.any():
        return
    ids = ids[differs]
    run.ledger.record(ids, values[differs])
    state = copy.deepcopy(run.state)
    rounds = run.ledger.round[ids]
    asked = rounds[rounds != UNASKED]
    run.notes.corrected |= asked.size > 0
    # Rounds before a restart are no evidence, but they still test the assumptions.
    if identifier._waits_for_rounds and (asked <= run.notes.n_closed).any():
        state = identifier._rewind_proof(state)
        for number in range(run.notes.proof_start + 1, run.notes.n_closed + 1):
            identifier._close_round(state, run.plans[number - 1], run.sample(number))
        if not identifier._replay_stands(run.state, state):
            _restart(identifier, state)
            return
    if asked.size:  # observations are not tested
        run.notes = replace(run.notes, violation=None, stalled_at=None)
    identifier._commit(state, run.notes)


def exclude(identifier: BaseIdentifier, arms: ArrayLike) -> None:
    """Take arms out of the question. The best may be among them, so prove anew."""
    run = identifier._run
    indices = check_arms(arms, run.setting.n_arms)
    excluded = np.union1d(run.notes.excluded, indices).astype(int).tolist()
    if len(excluded) == run.setting.n_arms:
        raise ValueError("That would exclude every arm; at least one must stay.")
    if excluded == run.notes.excluded:
        return
    run.notes.excluded = excluded
    pending = run.ledger.pending()
    run.ledger.status[pending[np.isin(run.ledger.arm[pending], indices)]] = CANCELLED
    _restart(identifier, copy.deepcopy(run.state))


def set_budget(identifier: BaseIdentifier, max_pulls: int | None) -> None:
    """Change the budget. A run that had spent the old one goes on."""
    if max_pulls is not None:
        run = identifier._run
        committed = identifier.n_pulls_ + len(run.ledger.pending())
        if identifier._round_counts:
            committed += int(run.unasked_counts().sum())
        if check_count(max_pulls, "max_pulls") < committed:
            raise ValueError(
                f"A budget of {max_pulls} is below the {committed} pulls that are "
                "already made or planned."
            )
    identifier.max_pulls = max_pulls


def _restart(identifier: BaseIdentifier, state: Any) -> None:
    """Begin a new proof. An open round waits for its pending pulls, and is void."""
    run = identifier._run
    run.notes = replace(
        run.notes,
        proof_start=len(run.plans),
        n_restarts=run.notes.n_restarts + 1,
        violation=None,
        stalled_at=None,
    )
    identifier._commit(identifier._restart_proof(state), run.notes)
    identifier._advance()


def _require(
    identifier: BaseIdentifier, ids: IntArray, names: Names, status: int
) -> None:
    ledger, seen = identifier._run.ledger, set()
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
