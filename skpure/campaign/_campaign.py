"""A run that lives in a file."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpure._inference.tally import Pulls
from skpure._messages import Message
from skpure._run import amendments
from skpure._run.batches import BatchLimits
from skpure._run.ledger import Readings
from skpure._run.outcomes import check_outcomes
from skpure._run.slips import point_out_outliers
from skpure._typing import FloatArray, IntArray
from skpure._validation import check_count
from skpure._warn import warn
from skpure.campaign._asking import References, ask_for_plate, label_plates
from skpure.campaign._database import UNCHANGED
from skpure.campaign._editing import CampaignEditor
from skpure.campaign._file import create_file
from skpure.campaign._plates import Receipt, Results, read_outcomes, read_results
from skpure.campaign._runners import living_runner, read_claims
from skpure.campaign._running import SavingRunner
from skpure.exceptions import CampaignError
from skpure.identifiers._base import refuse_cases


class Campaign(CampaignEditor):
    """A run kept in an SQLite file, for work that takes days or several processes.

    Make one with :meth:`create`, and come back to it with :meth:`open`, which is the
    same as ``Campaign(path)``. Each call is on disk before it returns, and one that is
    refused changes nothing. Read more in :doc:`/campaigns`.

    Examples
    --------
    >>> import pandas as pd, pathlib, tempfile
    >>> from skpure import ActionElimination, Campaign
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "screen.db")
    >>> doses = pd.DataFrame({"dose": [1, 2, 4]})
    >>> with Campaign.create(path, ActionElimination(noise=0), doses) as campaign:
    ...     plate = campaign.ask_table()
    >>> plate["reward"] = [0.3, 0.9, 0.5]
    >>> with Campaign.open(path) as campaign:
    ...     print(campaign.tell_table(plate), campaign.identifier.best_arm_)
    Stored 3 new rewards. 1
    >>> folder.cleanup()
    """

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        estimator: Any,
        X: Any,
        *,
        table: pd.DataFrame | None = None,
        cases: Any = None,
        case_kinds: Mapping[str, str] | None = None,
        reward_name: str = "reward",
        metadata: dict[str, Any] | None = None,
    ) -> Self:
        """Start a run in a new file. An existing file is never overwritten.

        Parameters
        ----------
        path : str or path-like
            The file to make.
        estimator : identifier, or Pipeline that ends in one
            It is cloned. Transformers are fitted once, and only their output is kept.
            An :class:`~skpure.preprocessing.ArmEncoder` is kept itself.
        X : array-like, sparse matrix, DataFrame, dicts, ParameterGrid or names
            One row or entry for each arm, as for an identifier's ``fit``.
        table : DataFrame or None, default=None
            The columns that describe an arm on a plate. None means `X`, if that is a
            DataFrame of at most 200 columns, dicts or names. An index of names
            becomes a column.
        cases : DataFrame, list of names or None, default=None
            A row for each case, such as a substrate or a test example. It sets the
            identifier's ``n_cases``, and plates carry its columns.
        case_kinds : dict or None, default=None
            The :ref:`kind <column-kinds>` of some of those columns. A "label" need
            not match when a file's rows are looked up.
        reward_name : str, default="reward"
            Your word for the reward, such as "yield", for the status and the report.
        metadata : dict or None, default=None
            Notes of your own, as JSON values.

        Returns
        -------
        campaign : Campaign
            The campaign, open.
        """
        path = Path(path).expanduser().absolute()
        module = create_file(
            path,
            estimator,
            X,
            table,
            cases,
            case_kinds=case_kinds or {},
            reward_name=reward_name,
            metadata=metadata,
        )
        return cls.open(path, module=module)

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, module: Any = None) -> Self:
        """Take up a stored run, without replaying or retraining anything.

        Parameters
        ----------
        path : str or path-like
            A file that :meth:`create` made.
        module : torch.nn.Module, callable or None, default=None
            For ``NeuralElimination`` with a network of your own: the same network.

        Returns
        -------
        campaign : Campaign
            The campaign, open.
        """
        return cls(path, module=module)

    def ask(
        self,
        n: int | None = None,
        *,
        among: ArrayLike | None = None,
        same: ArrayLike | None = None,
        max_repeats: int | None = None,
    ) -> IntArray:
        """Say which arms to pull next, and store them as pending.

        Parameters
        ----------
        n : int or None, default=None
            The most pulls to hand out. None means the rest of the round.
        among : array-like of int or None, default=None
            Only these rows may be pulled, such as those that are in stock.
        same : array-like of shape (n_arms,) or None, default=None
            A label for each arm, such as its temperature. All pulls share one.
        max_repeats : int or None, default=None
            The most pulls of any one arm.

        Returns
        -------
        arms : ndarray of int
            Row indices, repeats included. Empty while a round waits for its
            rewards, when none of the round's pulls fits, and when the run is done.
        """
        refuse_cases(self._store.run)
        return self.ask_cells(n, among=among, same=same, max_repeats=max_repeats).arms

    def ask_cells(
        self,
        n: int | None = None,
        *,
        among: ArrayLike | None = None,
        same: ArrayLike | None = None,
        max_repeats: int | None = None,
    ) -> Pulls:
        """Do as :meth:`ask`, and say on which case to pull each arm.

        Parameters
        ----------
        n, among, same, max_repeats : optional
            As for :meth:`ask`.

        Returns
        -------
        cells : named tuple of two ndarrays of int
            ``arms`` and ``cases``, of equal length.
        """
        self._check_labels(among, same=same)
        with self._amending("ask") as run:
            batch = BatchLimits.of(run.facts, among, same, max_repeats)
            return run.ledger.pulls(run.ask(n, batch=batch))

    def ask_table(
        self,
        n: int | None = None,
        *,
        among: ArrayLike | None = None,
        same: ArrayLike | None = None,
        max_repeats: int | None = None,
        wells: int | None = None,
        reserve: str | Sequence[str] | None = None,
        references: References = None,
    ) -> pd.DataFrame:
        """Do as :meth:`ask`, with an id for each pull.

        Parameters
        ----------
        n, among, same, max_repeats : optional
            As for :meth:`ask`.
        wells : {24, 48, 96, 384} or None, default=None
            The size of a microplate, which the pulls fill unless `n` says otherwise.
            They are shuffled, and a column ``well`` names their places. For
            ``BayesianIdentifier``, the plate is a block.
        reserve : str, list of str or None, default=None
            Wells to leave alone, such as "edge", "A1:H1, H12" or "none". None means
            what was last given.
        references : int, "auto" or None, default=None
            How many pulls repeat earlier arms, to tie this plate to the others. "auto"
            leaves it to the method, and None means what was last given.

        Returns
        -------
        plate : DataFrame
            ``pull``, the arm's own columns (``arm``, if there is no table), likewise
            those of its case, and an empty ``reward``. A column whose name is taken
            gets " (arm)" or " (case)".
        """
        self._check_labels(among, same=same)
        with self._amending("ask") as run:
            batch = BatchLimits.of(run.facts, among, same, max_repeats)
            positions = ask_for_plate(
                self._store.database,
                run,
                self._ids,
                n,
                batch,
                wells=wells,
                reserve=reserve,
                references=references,
            )
        with self._reading():
            return self._plate(positions)

    def tell(
        self,
        arms: ArrayLike,
        rewards: ArrayLike | None,
        blocks: Iterable[Any] | None = None,
        cases: ArrayLike | None = None,
        *,
        outcomes: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Store rewards for the oldest pending pulls of `arms`.

        Parameters
        ----------
        arms : array-like of int
            Row indices of pending pulls.
        rewards : array-like of float
            One finite reward for each entry of `arms`.
        blocks : array-like or None, default=None
            For ``BayesianIdentifier`` only: a label for what each pull shared with
            others, such as a substrate or a plate.
        cases : array-like of int or None, default=None
            In a campaign with cases, the case of each pull.
        outcomes : dict of str to array-like, or None, default=None
            The readings of each outcome, with NaN where one is missing. To give those
            later, pass None as `rewards`: each goes to the oldest pull that lacks it.
        """
        self._check_labels(arms, rewards=rewards, blocks=blocks, cases=cases)
        if rewards is None and outcomes is not None:
            with self._amending("tell") as run:
                return amendments.tell_outcomes(run, arms, cases, outcomes)
        with self._open_store.changing("tell"):
            run = self._store.run
            positions, values = run.match(arms, rewards, cases)
            readings = check_outcomes(outcomes, len(positions), run.setting)
            self._record(positions, values, blocks, readings)
        self._conclude()
        point_out_outliers(self._store.run.facts, positions, rewards)

    def tell_table(self, table: pd.DataFrame, *, block: Any = None) -> Receipt:
        """Store a plate's rewards. Telling it again changes nothing.

        One bad row refuses the whole table, and the error gives its index label.

        Parameters
        ----------
        table : DataFrame
            The columns ``pull`` and ``reward``, in any order of rows. A pull whose
            reward is blank stays pending. An outcome is read from its own column, and
            one that is blank can be filled in when the plate is told again.
        block : column name, list of them, or None, default=None
            For ``BayesianIdentifier`` only: the columns that label blocks. They take
            the place of the plate, and of any block that was given before.

        Returns
        -------
        receipt : Receipt
            How many rewards were new, told already, blank, or of cancelled pulls.
        """
        with self._open_store.changing("tell"), self._store.deferring_warnings():
            results, n_moved = self._take_plate(table, block)
        self._conclude_from(results)
        if n_moved:
            warn(f"Rewards that were told before have another block: {n_moved:,}.")
        return results.receipt

    def run(
        self, oracle: Any, *, batch_size: int | None = None, verbose: int | None = None
    ) -> Self:
        """Pull what is pending, and then go on to the end, saving rewards as they come.

        Several processes may run one campaign at once; each takes its own pulls.

        Parameters
        ----------
        oracle : oracle, callable or array-like of shape (n_arms,)
            The source of rewards, as for an identifier's ``fit``.
        batch_size : int or None, default=None
            The most pulls to take at a time. None takes a whole round, which leaves
            nothing for another process.
        verbose : int or None, default=None
            Whether to show a progress bar. None leaves it to the identifier.

        Returns
        -------
        self : Campaign
            The campaign, with its run done.
        """
        if batch_size is not None:
            batch_size = check_count(batch_size, "batch_size")
        store, identifier = self._open_store, self.identifier
        verbose = identifier.verbose if verbose is None else verbose
        with living_runner(store.database) as name:
            runner = SavingRunner(store, name, oracle, batch_size)
            runner.pull_to_the_end(type(identifier).__name__, verbose=bool(verbose))
        return self

    def _take_plate(self, table: pd.DataFrame, block: Any) -> tuple[Results, int]:
        """Record what is new, and count the earlier rewards that change their block."""
        run, ids, ledger = self._store.run, self._ids, self._ledger
        results = read_results(table, block, ids, ledger)
        given = read_outcomes(table, run.setting.outcomes, ids, ledger)
        given = check_outcomes(given, len(ledger), run.setting)
        readings = {name: given[name][results.positions] for name in given}
        later = results.later_blocks
        n_moved = self._set_blocks(np.array([*later], np.intp), [*later.values()])
        self._record(results.positions, results.rewards, results.blocks, readings)
        everything = np.arange(len(ledger))
        results.receipt.n_completed = amendments.complete(run, everything, given)
        return results, n_moved

    def _record(
        self,
        positions: IntArray,
        rewards: FloatArray,
        blocks: Any,
        readings: Readings | None = None,
    ) -> None:
        run = self._store.run
        recorded = positions[run.record(positions, rewards, blocks, readings)]
        if recorded.size:  # an earlier release's plates have no blocks yet
            label_plates(self._store.database, run, self._ids)
        for claimed in read_claims(self._store.database).values():
            # A runner had begun these, so they were measured twice.
            if np.isin(recorded, claimed).any():
                run.note(retried=True)

    def _conclude_from(self, results: Results) -> None:
        self._conclude()
        rewards = pd.Series(results.rewards, results.rows)
        point_out_outliers(self._store.run.facts, results.positions, rewards)

    def _conclude(self) -> None:
        """Refit in a transaction of its own, so that no failure costs a reward."""
        try:
            self._store.conclude()
        except CampaignError as error:
            warn(
                Message(
                    "The <rewards> are saved, but not the conclusions from them, "
                    "which the next ask or tell will draw. {}",
                    str(error).removesuffix(UNCHANGED),
                ),
                RuntimeWarning,
            )
