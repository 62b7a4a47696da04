"""The one loop that pulls an oracle."""

import math
from contextlib import closing
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from skpure._messages import Message, Option
from skpure._run import amendments
from skpure._run.run import Run
from skpure._typing import IntArray
from skpure.exceptions import OracleError
from skpure.oracles._arrival import Failure
from skpure.oracles._base import Arrival, BaseOracle
from skpure.oracles._coerce import as_oracle
from skpure.oracles._simulated import MatrixOracle, SimulatedOracle, TableOracle

# A round ends with workers idle behind its slowest pull. More pulls for each make that
# a smaller share of the time, and go further past the point where the run could stop.
_PULLS_A_WORKER = 4


# Stop a broken oracle this soon. Sooner would also stop screens in which few arms work.
_TRIES_WITHOUT_SUCCESS = 100
_FEW_PULLS = 10  # may all lack an outcome


class Runner:
    """Takes pulls on and delivers their rewards. A campaign saves each such step."""

    def __init__(self, run: Run, oracle: Any, batch_size: int | None = None) -> None:
        self.run, self.batch_size = run, batch_size
        self.source = _checked_oracle(run, oracle)
        self._failure: Failure | None = None  # the first
        self._n_succeeded = 0
        self._n_before = run.facts.reward_counts()
        self._given: set[str] = set()  # the names that the oracle has returned

    def pull_to_the_end(self, label: str, *, verbose: bool) -> None:
        """Take batches until nothing is left to ask for, and nothing is pending."""
        run = self.run
        done = run.facts.n_pulls
        with tqdm(
            desc=label,
            total=run.budget,
            initial=done,
            unit=" pulls",
            disable=not verbose,
        ) as bar:
            while True:
                ids = self.take()
                bar.set_postfix(
                    best_arm=run.state.best_arm, in_play=run.state.in_play.sum()
                )
                if not ids.size:
                    self._check_success(n_tries=1)
                    return
                arms, cases = run.ledger.pulls(ids)
                stream = self.source._stream(
                    arms, cases if run.setting.n_cases else None
                )
                try:
                    with closing(stream) as arrivals:
                        for arrival in arrivals:
                            self.deliver(ids[arrival.positions], arrival)
                            bar.update(len(arrival.rewards))
                            self._n_succeeded += int(np.sum(~arrival.failed))
                            if arrival.first_failure:
                                self._failure = self._failure or arrival.first_failure
                                self._check_success(_TRIES_WITHOUT_SUCCESS)
                except BaseException:
                    self.abandon()
                    raise

    def take(self) -> IntArray:
        """The ids of the next batch: pulls that are pending, or else new ones."""
        run, source = self.run, self.source
        may_vary = run.setting.target and run.setting.target.noise != 0
        is_table = isinstance(source, MatrixOracle if may_vary else TableOracle)
        run.note(from_table=run.notes.from_table or is_table)
        run.conclude()
        self._check_outcomes()
        ids = self.unclaimed()[: self.batch_size]
        if not ids.size:
            ids = run.ask(self.batch_size, least=self._busy_round())
        # Noise is reserved before the pulls, so that nobody replays a seeded oracle.
        source._n_drawn = max(source._n_drawn, run.notes.n_drawn, run.facts.n_pulls)
        if ids.size:
            run.note(n_drawn=source._n_drawn + len(ids))
        return ids

    def unclaimed(self) -> IntArray:
        """The pending pulls that nobody is making."""
        return self.run.ledger.pending()

    def deliver(self, ids: IntArray, arrival: Arrival) -> None:
        """Record rewards that have arrived."""
        notes = self.run.notes
        self.run.note(
            retried=notes.retried or arrival.retried,
            substituted=notes.substituted or arrival.substituted,
        )
        self._given |= arrival.outcomes.keys()
        declared = self.run.setting.outcomes.keys() & arrival.outcomes.keys()
        readings = {name: arrival.outcomes[name] for name in declared}
        wanted = self.run.record(ids, arrival.rewards, outcomes=readings)
        self.run.ledger.failed[ids[wanted & arrival.failed]] = True

    def _busy_round(self) -> int:
        """The size of a round that keeps the workers busy. It grows with the run."""
        n_workers, facts = self.source._n_workers, self.run.facts
        if n_workers == 1 or facts.setting.noise == 0:  # then a repeat is pure waste
            return 1
        return n_workers * min(max(facts.n_pulls // n_workers, 1), _PULLS_A_WORKER)

    def abandon(self) -> None:
        """Give up a batch. What is still pending will be pulled a second time."""
        self.run.note(retried=True)

    def discard_failures(self) -> None:
        """Forget failures that were the oracle's fault, and say nothing of any arm."""
        amendments.discard_failures(self.run)

    def _check_outcomes(self) -> None:
        """A run would never end without an outcome that its answer hangs on."""
        setting, ledger = self.run.setting, self.run.ledger
        needed = [*setting.question.decisive, setting.cost]
        for name in (name for name in setting.outcomes if name in needed):
            if self._n_succeeded >= _FEW_PULLS and np.isnan(ledger.outcome(name)).all():
                given = ", ".join(map(repr, ["reward", *sorted(self._given)]))
                raise OracleError(
                    Message(
                        "None of {:pull} gave a number for {!r}; the oracle returned "
                        "{}. It must return a mapping of 'reward' and each outcome's "
                        "name. The rewards are kept.",
                        *(self._n_succeeded, name, given),
                        command_line="None of {:pull} gave a number for {!r}, only for "
                        "{}. The program must end with a JSON object that has that "
                        "key. The rewards are kept.",
                    )
                )
        for name in setting.question.decisive:
            n_made = self.run.facts.reward_counts() - self._n_before
            n_made[ledger.arm[np.isfinite(ledger.outcome(name))]] = 0
            if n_made.max() >= _TRIES_WITHOUT_SUCCESS:
                template = (
                    "None of {:pull} of <arm> {} gave a number for {!r}, which the "
                    "answer hangs on. Give it one, such as a bad value where a <pull> "
                    "fails, or leave that <arm> out. The <rewards> are kept."
                )
                raise OracleError(
                    Message(template, n_made.max(), n_made.argmax(), name)
                )

    def _check_success(self, n_tries: int) -> None:
        facts, failure = self.run.facts, self._failure
        if not facts.every_pull_failed or (n_failed := facts.n_pulls) < n_tries:
            return
        self.discard_failures()
        raise OracleError(
            f"No pull has succeeded, in {n_failed:,} tries."
            + (f" The first failed with {failure}" if failure else "")
            + "\nThey are not counted as rewards. Mend the cause, and run again."
        ) from (failure.error if failure else None)


def _checked_oracle(run: Run, oracle: Any) -> BaseOracle:
    source = as_oracle(oracle, run.setting.n_arms, run.setting.n_cases)
    if run.setting.question.decisive and isinstance(source, SimulatedOracle):
        raise ValueError(
            f"A {type(source).__name__} gives rewards alone. For outcomes, pass a "
            "function that returns a mapping of 'reward' and each outcome's name."
        )
    substitute, bounds = getattr(source, "_substitute", None), run.setting.reward_range
    low, high = bounds or (-math.inf, math.inf)
    if substitute is not None and not low <= substitute <= high:
        options = Option("on_failure", substitute), Option("reward_range", bounds)
        raise ValueError(Message("{} is outside {}.", *options))
    return source
