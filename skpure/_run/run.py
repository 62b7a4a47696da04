"""Ask and tell: open a method's rounds, keep the ledger, and close them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic, Self

import numpy as np
from numpy.typing import ArrayLike

from skpure._inference.tally import Pulls
from skpure._messages import Message
from skpure._run.assumptions import find_violation
from skpure._run.batches import BatchLimits
from skpure._run.budget import Budget
from skpure._run.cells import check_pulls, match_cells, pair_cells, refute
from skpure._run.facts import Facts
from skpure._run.ledger import (
    CANCELLED,
    NO_CASE,
    PENDING,
    TOLD,
    Ledger,
    Readings,
    ranks_within,
)
from skpure._run.method import Method, S
from skpure._run.planner import MAX_BATCH, Planner
from skpure._run.records import Limits, Notes, Plan, RoundSummary, Setting
from skpure._run.repeats import cells_differ
from skpure._run.slips import find_out_of_range, find_overshoot, slipped_rounds
from skpure._typing import BoolArray, FloatArray, IntArray
from skpure._validation import check_count, check_rewards
from skpure._warn import warn, warn_unconverged
from skpure.exceptions import AssumptionWarning

GIVE_UP_AT = 10_000_000


@dataclass(eq=False)
class Run(Generic[S]):
    """All there is to store. Only the ledger is ever changed in place."""

    setting: Setting
    method: Method[S]
    state: S
    budget: int | None
    ledger: Ledger
    notes: Notes
    plans: tuple[Plan, ...] = ()
    history: tuple[RoundSummary, ...] = ()

    @classmethod
    def start(
        cls, setting: Setting, method: Method[S], budget: int | None, notes: Notes
    ) -> Self:
        """Begin a run, and warn of what is wrong with it before any pull."""
        facts = Facts(setting, Ledger(), (), notes)
        state = method.estimate(method.begin(facts), facts)
        run = cls(setting, method, state, budget, facts.ledger, notes)
        run._warn_of_doubt(known=0)
        if not run.done and (message := method.warning(state, facts, run.limits())):
            warn_unconverged(message)
        return run

    def snapshot(self) -> Self:
        """A copy that no later step changes."""
        return replace(self, ledger=self.ledger.copy())

    def restore(self, snapshot: Self) -> None:
        """Become what a snapshot holds, without computing anything."""
        vars(self).update(vars(snapshot.snapshot()))

    @property
    def facts(self) -> Facts:
        """The run as its method sees it."""
        has_any_budget = bool(self.budget or self.setting.max_cost)
        return Facts(self.setting, self.ledger, self.plans, self.notes, has_any_budget)

    @property
    def violation(self) -> str | None:
        """How the rewards contradict an assumption, if they do."""
        return self.notes.violation or self.state.violation

    @property
    def done(self) -> bool:
        """Whether the run has reached its answer or spent its budget."""
        if self.method.waits_for_rounds and self.facts.round_is_open:
            return False
        if self.facts.is_trivial:
            return True
        planner = self._planner
        if self.state.finished and not planner.repeats.are_awaited:
            return True
        return not (planner.limits().pulls_left or self.ledger.pending().size)

    @property
    def selected(self) -> IntArray:
        """The answer to the question, best first."""
        state, question = self.state, self.setting.question
        if (arms := state.selected) is None:
            arms = question.blind_answer(state.best_arm, self.facts.allowed)
        return arms[np.lexsort((-state.means[arms], arms != state.best_arm))]

    @property
    def round_is_evidence(self) -> bool:
        """Whether a proof's round is open, and no restart has abandoned it."""
        in_proof = len(self.plans) > self.notes.proof_start
        return self.method.waits_for_rounds and self.facts.round_is_open and in_proof

    def limits(self, size: int | None = None) -> Limits:
        """What a round of about `size` pulls must satisfy."""
        return self._planner.limits(size)

    @property
    def _planner(self) -> Planner[S]:
        has_budget = self.budget is not None
        budget = check_count(self.budget, "max_pulls") if has_budget else GIVE_UP_AT
        return Planner(self.method, self.state, self.facts, budget, has_budget)

    def note(self, **changes: Any) -> None:
        """Change some of the notes."""
        self.notes = replace(self.notes, **changes)

    def ask(
        self,
        n: int | None = None,
        *,
        least: int = 1,
        batch: BatchLimits | None = None,
        references: int | None = 0,
    ) -> IntArray:
        """Enter up to `n` pending pulls in the ledger, and return their ids.

        With no `n`, a method that would plan fewer than `least` is asked for that many.
        """
        n = None if n is None else check_count(n, "n")
        self.conclude()
        if self.method.waits_for_rounds:
            busy = self.facts.round_is_open
        else:
            busy = n is None and self.ledger.pending().size > 0
        planner = self._planner
        limits = planner.limits(n)._replace(references=references)
        size = 0 if self.method.waits_for_rounds else min(n or 0, limits.pulls_left)
        if size > MAX_BATCH:
            raise ValueError(f"Ask for at most {MAX_BATCH:,} pulls at once; got {n:,}.")
        plans = self.plans
        if not (busy or self.done) and limits.pulls_left:
            if (plan := planner.plan(limits, least, batch)) is None:
                return np.empty(0, np.intp)
            self.plans += (plan,)
        elif not self.round_is_evidence:
            return np.empty(0, np.intp)
        pulls = self.unasked(None if batch else n)
        if batch:
            pulls = pulls.take(np.flatnonzero(batch.fitting(pulls.arms))[:n])
        if limits.prices is not None and not self.method.waits_for_rounds:
            pulls = pulls.take(Budget.in_money(self.facts).fitting(pulls.arms))
        if not pulls.arms.size:  # a round opens with its first ask
            self.plans = plans
        return self.ledger.append(len(self.plans), pulls)

    def match(
        self, arms: ArrayLike, rewards: ArrayLike | None, cases: ArrayLike | None
    ) -> tuple[IntArray, FloatArray]:
        """Check what was told, and find the pending pulls that it belongs to."""
        pulls = check_pulls(arms, cases, self.setting)
        values = check_rewards(rewards, pulls.arms)
        if self.setting.n_cases:
            return match_cells(self.ledger, pulls), values
        return self.ledger.match(pulls.arms), values

    def record(
        self,
        ids: IntArray,
        rewards: FloatArray,
        blocks: Iterable[Any] | None = None,
        outcomes: Readings | None = None,
    ) -> BoolArray:
        """Keep checked rewards, and return which pulls were waiting for theirs.

        A cancelled pull keeps its first reward, unused. A told one keeps its own.
        """
        labels, status = self.check_blocks(blocks, len(ids)), self.ledger.status[ids]
        waiting = status == PENDING
        is_late = (status == CANCELLED) & np.isnan(self.ledger.reward[ids])
        self.ledger.reward[ids[is_late]] = rewards[is_late]
        if labels is not None:
            labels = [labels[row] for row in np.flatnonzero(waiting)]
        is_new = waiting | is_late
        readings = {name: values[is_new] for name, values in (outcomes or {}).items()}
        self.ledger.record_outcomes(ids[is_new], readings)
        self.ledger.record(ids[waiting], rewards[waiting], labels)
        return waiting

    def check_blocks(self, blocks: Any, n_pulls: int) -> list[Any] | None:
        """Return one label for each pull, if there are any."""
        if blocks is None:
            return None
        if self.method.waits_for_rounds:
            raise ValueError(
                Message(
                    "This method takes no blocks; only "
                    "`method='BayesianIdentifier'` does."
                )
            )
        labels = np.atleast_1d(np.asarray(blocks, dtype=object)).tolist()
        if np.isscalar(blocks):
            labels *= n_pulls
        if len(labels) != n_pulls:
            raise ValueError(f"Got {len(labels)} blocks for {n_pulls} rewards.")
        return labels

    def conclude(self, *, warn_if_short: bool = True) -> None:
        """Draw whatever conclusions the ledger allows. Safe to call at any time."""
        facts, ledger, state = self.facts, self.ledger, self.state
        if not self.method.waits_for_rounds:
            if facts.n_rewards <= self.notes.n_learnt:
                return
            n_closed = int(ledger.round[ledger.status == TOLD].max())
        elif not facts.round_is_open:
            return
        elif ledger.pending().size or self.n_unasked:
            # A round may take days, and an earlier claim must not outlive this.
            known = self._doubt
            violation = self.notes.violation or find_out_of_range(facts)
            self.note(violation=violation, overshoot=find_overshoot(facts))
            self._warn_of_doubt(known)
            self._drop_refuted_proof()
            return
        else:
            n_closed = len(self.plans)
            if self.round_is_evidence:
                state = self.settle(state, n_closed)
        self.adopt(state, replace(self.notes, n_closed=n_closed))
        if warn_if_short:
            self._warn_if_short()

    def settle(self, state: S, number: int) -> S:
        """Add the evidence of the round with this number to `state`."""
        facts = self.facts
        if number in slipped_rounds(facts)[:1]:  # until it is corrected, it is nonsense
            return state
        plan, rewards = self.plans[number - 1], facts.rewards_of(number)
        return self.method.settle(state, facts, plan, rewards)

    def adopt(self, state: S, notes: Notes) -> None:
        """Test the assumptions, update the estimates, and take up the result."""
        self._take_up(state, notes)
        self._drop_refuted_proof()

    def restart(self, earlier: S | None) -> None:
        """Begin a new proof. An open round waits for its pending pulls, and is void."""
        self.end_proof()
        self._take_up(self.method.begin(self.facts, earlier), self.notes)
        self.conclude()

    def end_proof(self) -> None:
        """Move on to the next share of δ, unless no round has used the present one."""
        is_used = len(self.plans) > self.notes.proof_start
        # A proof for new cases bets on observed cells too.
        is_used |= self.setting.new_cases and self.facts.n_rewards > 0
        self.notes = self.notes.restarted(len(self.plans), is_used)

    def _drop_refuted_proof(self) -> None:
        """Bets may be wrong, with a chance of δ. Cells that show it take precedence."""
        is_proved = self.method.can_certify and self.state.finished and not self._doubt
        if is_proved and self.setting.target and self.facts.target.is_one_table:
            facts = self.facts
            if refute(facts.sample(), self.selected, self.setting, facts.allowed):
                self.end_proof()
                self._take_up(self.method.begin(self.facts), self.notes)
                warn(
                    "The cells that are now known refute the answer that was "
                    "certified, so the proof has begun again.",
                    AssumptionWarning,
                )

    def _take_up(self, state: S, notes: Notes) -> None:
        if (differ := cells_differ(self.facts)) != notes.cells_differ:
            # Another mean is meant, so any bets were about the wrong one.
            has_bet = any(p.kind != "search" for p in self.plans[notes.proof_start :])
            notes = notes.restarted(len(self.plans), has_bet)
            notes = replace(notes, cells_differ=differ)
            state = self.method.begin(replace(self.facts, notes=notes))
        known, facts = self._doubt, replace(self.facts, notes=notes)
        violation = notes.violation or find_violation(facts)
        notes = replace(
            notes,
            n_learnt=facts.n_rewards,
            violation=violation,
            overshoot=find_overshoot(facts),
        )
        state = self.method.estimate(state, replace(facts, notes=notes))
        if violation and self._has_just_slipped():
            state = replace(state, finished=state.finished and self.state.finished)
        history = self._history(state, notes.n_closed)
        vars(self).update(state=state, notes=notes, history=history)  # in one step
        self._warn_of_doubt(known)

    @property
    def n_unasked(self) -> int:
        """How many pulls of a proof's open round are still to be asked for."""
        return int(self._unasked_counts().sum()) if self.round_is_evidence else 0

    def unasked(self, n: int | None = None) -> Pulls:
        """Up to `n` pulls that the last plan has left, each arm's spread evenly."""
        plan, left = self.plans[-1], self._unasked_counts()
        if plan.cases is None:
            counts = left if n is None else np.minimum(left, n)
            arms = np.repeat(plan.arms, counts)
            pulls = Pulls(arms, np.full(len(arms), NO_CASE))
            repeat = ranks_within(counts) + np.repeat(plan.counts - left, counts)
        else:  # A cancelled cell comes back, or the user could choose the sample.
            asked = np.flatnonzero(self._is_asked())
            counts, is_left = left, pair_cells(self.ledger, asked, plan.cells) < 0
            pulls, repeat = plan.cells.take(is_left), ranks_within(plan.counts)[is_left]
        due = (repeat + 0.5) / np.repeat(plan.counts, counts)
        return pulls.take(np.argsort(due, kind="stable")[:n])

    def _is_asked(self) -> BoolArray:
        """Which entries of the ledger are live pulls of the last plan."""
        ledger = self.ledger
        return (ledger.round == len(self.plans)) & (ledger.status != CANCELLED)

    def _unasked_counts(self) -> IntArray:
        plan = self.plans[-1]
        return plan.counts - self.facts.count_by_arm(self._is_asked())[plan.arms]

    def _history(self, state: S, n_closed: int) -> tuple[RoundSummary, ...]:
        """Add the rounds just closed. If rounds overlap, late rewards revise it."""
        history = self.history
        if not self.method.waits_for_rounds and n_closed == len(history):
            history = history[:-1]
        now = int(np.count_nonzero(state.in_play)), int(state.best_arm)
        history += tuple(
            RoundSummary(k + 1, 0, *now, self.method.dimension(self.plans[k]))
            for k in range(len(history), n_closed)
        )
        rounds = self.ledger.round[self.facts.is_pull]
        totals = np.bincount(rounds, minlength=len(history) + 1).cumsum().tolist()
        return tuple(
            entry if entry.n_pulls == total else replace(entry, n_pulls=total)
            for entry, total in zip(history, totals[1:], strict=False)
        )

    def _has_just_slipped(self) -> bool:
        """Whether only the last batch is in the wrong units, which ends no run."""
        last = self.ledger.round[self.ledger.status == TOLD][-1:]
        is_slip = np.array_equal(slipped_rounds(self.facts), last)
        return is_slip and self.setting.noise != 0  # or there is nothing left to pull

    @property
    def _doubt(self) -> int:
        """2 if nothing can be claimed, 1 if nothing can be certified, and else 0."""
        return 2 if self.violation else int(bool(self.notes.overshoot))

    def _warn_of_doubt(self, known: int) -> None:
        if self._doubt <= known:
            return
        if self.violation:
            warn(
                Message("The guarantee is withdrawn. {}", self.violation),
                AssumptionWarning,
            )
        else:
            warn(
                Message("Estimates stand. {}", self.notes.overshoot), AssumptionWarning
            )

    def _warn_if_short(self) -> None:
        if not self.done or self.facts.is_trivial:
            return
        if not (self.state.finished or self.facts.has_any_budget):
            warn_unconverged(
                Message(
                    "Gave up short of epsilon at the limit of {:pull}. Raise "
                    "`epsilon`, or set `max_pulls` to what you can afford.",
                    GIVE_UP_AT,
                )
            )
        elif message := self.method.warning(self.state, self.facts, self.limits()):
            warn_unconverged(message)
