"""The ask/tell engine: opens a method's rounds, keeps the ledger, closes them."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar, Generic

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from skpure._inference.tally import Sample
from skpure._typing import IntArray
from skpure._validation import check_arms, check_count, check_rewards
from skpure._warn import warn
from skpure.exceptions import AssumptionWarning
from skpure.identifiers._assumptions import find_out_of_range, find_violation
from skpure.identifiers._ledger import CANCELLED, PENDING, TOLD, UNASKED
from skpure.identifiers._records import Plan
from skpure.identifiers._run import Notes, Run, S

GIVE_UP_AT = 10_000_000


class Rounds(ABC, Generic[S]):
    """Drives a method that can plan a round and close one.

    Hooks that take a `state` get a private copy and change it in place. It replaces
    the run's only when they return, so an interrupt loses nothing.
    """

    # A proof needs one round open at a time, judged only when it is complete. A
    # method without one plans each ask by itself and learns from every reward.
    _waits_for_rounds: ClassVar[bool] = True
    _accepts_blocks: ClassVar[bool] = False

    max_pulls: int | None
    _started: Run[S]

    @abstractmethod
    def _initial_state(self) -> S:
        """The state at the beginning of a proof."""

    @abstractmethod
    def _plan_round(self, n: int | None, rng: np.random.Generator) -> Plan | None:
        """Plan at most `_pulls_left` pulls, or None if that is too few to be of use.

        `n` is what was asked for. This must not change the run.
        """

    def _close_round(self, state: S, plan: Plan, sample: Sample) -> None:
        """Add a complete round's evidence. Uses nothing but its arguments' rewards."""

    @abstractmethod
    def _learn(self, state: S) -> None:
        """Update the estimates from all rewards, which are not evidence here."""

    def _restart_proof(self, state: S) -> S:
        """The state from which a new proof begins."""
        return self._initial_state()

    def _rewind_proof(self, state: S) -> S:
        """The state from which the present proof began, to replay it."""
        return self._initial_state()

    def _replay_stands(self, before: S, after: S) -> bool:
        """Whether a proof replayed with a corrected reward may go on."""
        return True

    def _describe_round(self, plan: Plan) -> dict[str, Any]:
        """The method's own columns of ``history_``."""
        return {}

    def _unmet_warning(self) -> str | None:
        """What to tell the user if the method has finished short of epsilon."""
        return None

    @property
    def _run(self) -> Run[S]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet: call fit or start."
            )
        return self._started

    def __sklearn_is_fitted__(self) -> bool:
        return "_started" in vars(self)

    @property
    def _budget(self) -> int:
        if self.max_pulls is None:
            return GIVE_UP_AT
        return check_count(self.max_pulls, "max_pulls")

    @property
    def _pulls_left(self) -> int:
        ledger = self._run.ledger
        spent = ledger.round != UNASKED
        if self._waits_for_rounds:  # otherwise a lost pull is written off
            spent &= ledger.status != CANCELLED
        return max(0, self._budget - int(np.count_nonzero(spent)))

    @property
    def _violation(self) -> str | None:
        return self._run.notes.violation or self._run.state.violation

    @property
    def done_(self) -> bool:
        """Whether the run has reached its answer or spent its budget."""
        run = self._run
        if self._waits_for_rounds and run.round_is_open:
            return False
        if run.state.finished or run.n_allowed == 1:
            return True
        no_room = not self._pulls_left or run.notes.stalled_at == self._budget
        return no_room and not run.ledger.pending().size

    def ask(self, n: int | None = None) -> IntArray:
        """Say which arms to pull next.

        Parameters
        ----------
        n : int or None, default=None
            The most pulls to hand out. None means the rest of the round.

        Returns
        -------
        arms : ndarray of int
            Row indices, repeats included. Empty while a round waits for its
            rewards, and when the run is done.
        """
        ids = self._ask_ids(n)
        return self._run.ledger.arm[ids].astype(np.intp)

    def tell(
        self, arms: ArrayLike, rewards: ArrayLike, blocks: Iterable[Any] | None = None
    ) -> None:
        """Report rewards for any part of what was asked, in any order.

        Everything is checked first, so a refused call changes nothing.

        Parameters
        ----------
        arms : array-like of int
            Row indices of pending pulls.
        rewards : array-like of float
            One finite reward for each entry of `arms`.
        blocks : array-like or None, default=None
            For ``BayesianIdentifier`` only: a label for what each pull shared with
            others, such as a substrate, a plate or a seed. One label applies to all.
        """
        ledger = self._run.ledger
        indices = check_arms(arms, self._run.setting.n_arms)
        values = check_rewards(rewards, indices)
        labels = self._check_blocks(blocks, len(indices))
        ledger.record(ledger.match(indices), values, labels)
        self._advance()

    def pending(self) -> IntArray:
        """Return the arms that were asked for and not yet told, repeats included."""
        ledger = self._run.ledger
        return ledger.arm[ledger.pending()].astype(np.intp)

    def _check_blocks(self, blocks: Any, n_pulls: int) -> list[Any] | None:
        if blocks is None:
            return None
        if not self._accepts_blocks:
            raise ValueError(
                f"{type(self).__name__} takes no blocks; only BayesianIdentifier does."
            )
        labels = np.atleast_1d(np.asarray(blocks, dtype=object)).tolist()
        if np.isscalar(blocks):
            labels *= n_pulls
        if len(labels) != n_pulls:
            raise ValueError(f"Got {len(labels)} blocks for {n_pulls} rewards.")
        return labels

    def _ask_ids(self, n: int | None = None) -> IntArray:
        n = None if n is None else check_count(n, "n")
        self._advance()
        run = self._run
        if self._waits_for_rounds:
            busy = run.round_is_open
        else:
            busy = n is None and run.ledger.pending().size > 0
        opened = not (busy or self.done_) and self._open_round(n)
        if not (opened or self._round_counts):
            return np.empty(0, np.intp)
        return run.ledger.append(len(run.plans), run.next_arms(n))

    @property
    def _round_counts(self) -> bool:
        """Whether a round is open that a restart has not abandoned."""
        run = self._run
        in_proof = len(run.plans) > run.notes.proof_start
        return self._waits_for_rounds and run.round_is_open and in_proof

    def _open_round(self, n: int | None) -> bool:
        run, room = self._run, self._pulls_left
        if not room:
            return False
        plan = self._plan_round(n, run.rng(len(run.plans) + 1))
        if plan is None:
            run.notes.stalled_at = self._budget
            self._warn_if_short()
            return False
        assert 0 < plan.counts.sum() <= room, "a plan must fit the budget"
        assert run.allowed[plan.arms].all(), "a plan must leave excluded arms alone"
        run.plans.append(plan)
        return True

    def _advance(self) -> None:
        """Draw whatever conclusions the ledger allows. Safe to call at any time."""
        run, ledger = self._run, self._run.ledger
        if self._waits_for_rounds:
            if not run.round_is_open:
                return
            waiting = (ledger.status == PENDING).any()
            if waiting or (self._round_counts and run.unasked_counts().any()):
                # A round may take days, and an earlier claim must not outlive this.
                if not self._violation and (found := find_out_of_range(run)):
                    run.notes.violation = found
                    self._warn_withdrawn()
                return
            n_closed = len(run.plans)
        elif np.count_nonzero(ledger.status == TOLD) > run.notes.n_learnt:
            n_closed = int(ledger.round[ledger.status == TOLD].max())
        else:
            return
        state = copy.deepcopy(run.state)
        if self._round_counts:
            self._close_round(state, run.plans[-1], run.sample(n_closed))
        self._commit(state, replace(run.notes, n_closed=n_closed))
        self._warn_if_short()

    def _commit(self, state: S, notes: Notes) -> None:
        """Learn from the ledger, test the assumptions, and adopt the result."""
        run, known_violation = self._run, self._violation
        self._learn(state)
        notes = replace(
            notes,
            history=self._history(state, notes),
            n_learnt=int(np.count_nonzero(run.ledger.status == TOLD)),
            violation=notes.violation or find_violation(run),
        )
        vars(run).update(state=state, notes=notes)
        if self._violation and not known_violation:
            self._warn_withdrawn()

    def _history(self, state: S, notes: Notes) -> list[dict[str, Any]]:
        """Add the rounds just closed. If rounds overlap, late rewards revise it."""
        run, history = self._run, notes.history
        if not self._waits_for_rounds and notes.n_closed == len(history):
            history = history[:-1]
        history = history + [
            {
                "round": k + 1,
                "n_pulls": 0,
                "n_candidates": int(np.count_nonzero(state.in_play)),
                "best_arm": int(state.best_arm),
                **self._describe_round(run.plans[k]),
            }
            for k in range(len(history), notes.n_closed)
        ]
        counts = np.bincount(run.ledger.round[run.is_pull], minlength=len(history) + 1)
        totals = counts.cumsum().tolist()
        return [entry | {"n_pulls": totals[entry["round"]]} for entry in history]

    def _warn_withdrawn(self) -> None:
        warn(f"The guarantee is withdrawn. {self._violation}", AssumptionWarning)

    def _warn_if_short(self) -> None:
        run = self._run
        if not self.done_ or run.n_allowed == 1:
            return
        message = self._unmet_warning()
        if not run.state.finished and self.max_pulls is None:
            message = (
                f"Gave up short of epsilon at the limit of {GIVE_UP_AT:,} pulls. "
                "Raise epsilon, or set max_pulls to what you can afford."
            )
        if message:
            warn(message, ConvergenceWarning)
