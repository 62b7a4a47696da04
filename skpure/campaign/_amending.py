"""Make a stored run's method anew, for other parameters or for more arms."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import make_pipeline

from skpure._run import amendments
from skpure._run.run import Run
from skpure._typing import Matrix
from skpure._validation import count_rows
from skpure.campaign._arms import StoredArms
from skpure.campaign._database import Database
from skpure.campaign._estimators import clone_parts, embeds, lacks_embedding
from skpure.campaign._file import (
    prepare,
    read_header,
    read_inputs,
    write_description,
    write_header,
)
from skpure.campaign._format import Header, RunFormat
from skpure.campaign._rows import further_rows, write_rows
from skpure.identifiers._arms import as_rows
from skpure.identifiers._base import BaseIdentifier, run_of
from skpure.preprocessing._encoder import ArmEncoder
from skpure.preprocessing._input import (
    NAMES_COLUMN,
    as_table,
    holds_dicts,
    needs_encoding,
)

AMENDABLE = (
    "epsilon",
    "noise",
    "reward_range",
    "n_best",
    "threshold",
    "baseline",
    "max_pulls",
)


def amend(
    database: Database, run: Run, shown: BaseIdentifier, params: dict[str, Any]
) -> None:
    """Give the run new parameters, within a transaction."""
    known = [name for name in AMENDABLE if name in shown.get_params(deep=False)]
    if unknown := [name for name in params if name not in known]:
        raise ValueError(
            f"{unknown[0]} cannot be changed in this campaign; {', '.join(known)} can."
        )
    # A new question takes the place of the old one.
    if params.get("threshold") is not None:
        params = {"n_best": 1} | params
    elif params.get("n_best", 1) != 1:
        params = {"threshold": None} | params
    identifier = _copy(shown, run).set_params(**params)
    features, lost, _ = run.method.features()
    if lost or embeds(identifier):
        identifier.set_params(embedding=_Truncated(lost))
    _take_over(run, identifier.start(features))
    if "max_pulls" in params:
        amendments.set_budget(run, identifier.max_pulls)
    header = read_header(database)
    header.estimator["parameters"].update(params)
    write_header(database, header)


def add_arms(
    database: Database,
    run: Run,
    shown: BaseIdentifier,
    X: Any,
    table: Any,
    transformer: Any,
    earlier: Any,
) -> None:
    """Make the features of all arms anew, within a transaction."""
    header, n_old = read_header(database), run.setting.n_arms
    stored, X = StoredArms(database, header, run), as_rows(X)
    if not count_rows(X):
        raise ValueError("X has no arms to add.")
    estimator = _estimator(header, stored.encoder, _copy(shown, run), transformer)
    rows = further_rows(header, table, X)
    if earlier is None:
        earlier = _stored_inputs(database, header, stored, run, shown, X)
    if count_rows(earlier := as_rows(earlier)) != n_old:
        raise ValueError(
            f"earlier has {count_rows(earlier):,} rows, but there are {n_old:,} arms."
        )
    everything = _stack(earlier, X)
    steps, identifier = clone_parts(estimator, everything)
    prepared = prepare(steps, identifier, everything, n_old + count_rows(X))
    _take_over(run, prepared.identifier)
    with database.transaction() as connection:
        write_rows(connection, "arm", rows.table, rows.last_cells, first=n_old)
    write_description(database, header, prepared, everything)


class _Truncated(TransformerMixin, BaseEstimator):
    """Stands in for an embedding whose output is at hand, and lost this norm."""

    def __init__(self, lost: float) -> None:
        self.lost = lost

    def fit(self, X: Matrix, y: None = None) -> Self:
        self.residual_ = self.lost
        return self

    def transform(self, X: Matrix) -> Matrix:
        return X


def _copy(shown: BaseIdentifier, run: Run) -> BaseIdentifier:
    """An unfitted identifier that would start the same run."""
    seed = run.setting.entropy
    return clone(shown).set_params(random_state=seed, max_pulls=run.budget)


def _take_over(run: Run, started: BaseIdentifier) -> None:
    fresh = run_of(started)
    amendments.restate(run, fresh.setting, RunFormat(started).as_stored(fresh.method))


def _estimator(
    header: Header,
    encoder: ArmEncoder | None,
    identifier: BaseIdentifier,
    transformer: Any,
) -> Any:
    """The estimator that the campaign was created with."""
    if transformer is None and (header.from_pipeline or lacks_embedding(identifier)):
        raise ValueError(
            "This campaign's features came from a transformer, and a file holds no "
            "code. Pass it again, with every step that came before the identifier: "
            "add_arms(X, transformer=...). It is fitted anew, on all the arms."
        )
    if lacks_embedding(identifier):  # as an embedding, what it truncates is counted
        identifier.set_params(embedding=transformer)
        transformer = None
    if transformer is None and not header.from_pipeline:
        transformer = encoder
    return identifier if transformer is None else make_pipeline(transformer, identifier)


def _stored_inputs(
    database: Database,
    header: Header,
    stored: StoredArms,
    run: Run,
    shown: BaseIdentifier,
    X: Any,
) -> Any:
    """The `X` that the present arms were given as, from whichever copy there is."""
    if (numbers := read_inputs(database).numbers.value) is not None:
        return numbers
    is_labelled = isinstance(X, pd.DataFrame) or needs_encoding(X)
    columns = {NAMES_COLUMN, *header.columns}
    if is_labelled and header.columns and set(map(str, as_table(X))) <= columns:
        return stored.as_given(np.arange(run.setting.n_arms))
    features = run.method.features()
    has_steps = stored.encoder is not None or header.from_pipeline or embeds(shown)
    if not (has_steps or features.are_rotated or needs_encoding(X)):
        return features.values
    raise ValueError(
        "The features of all arms are made anew, and this file does not hold the X "
        "that it was created with. Pass that too: add_arms(X, earlier=...)."
    )


def _stack(earlier: Any, X: Any) -> Any:
    """The earlier arms and then the new ones, in one form."""
    if holds_dicts(earlier) and holds_dicts(X):
        return [*earlier, *X]
    if isinstance(earlier, pd.DataFrame) or needs_encoding(earlier):
        old, new = as_table(earlier), as_table(X)
        if old.shape[1] == 1 and list(new) == [NAMES_COLUMN]:
            new = new.set_axis(old.columns, axis=1)
        old = old.rename(columns={str(name): name for name in new})
        if missing := [name for name in new if name not in old]:
            raise ValueError(
                f"X has the column {missing[0]!r}, but the earlier arms have only "
                f"{list(old)}."
            )
        shared = [name for name in old if name in new]
        both = pd.concat([old[shared], new[shared]], ignore_index=True)
        return both if isinstance(earlier, pd.DataFrame) else both.squeeze(axis=1)
    if np.shape(X)[1:] != np.shape(earlier)[1:]:
        raise ValueError(
            f"X has shape {np.shape(X)}, but the earlier arms have "
            f"{np.shape(earlier)[1]} columns."
        )
    if sparse.issparse(earlier) or sparse.issparse(X):
        return sparse.vstack([earlier, sparse.csr_array(X)], format="csr")
    if isinstance(X, pd.DataFrame):
        return pd.DataFrame(np.vstack([earlier, X]), columns=X.columns)
    return np.vstack([earlier, X])
