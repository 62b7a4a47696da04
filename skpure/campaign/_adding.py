"""Give a stored run more arms, without changing the features of those that it has."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skpure._messages import Message, Option
from skpure._run import amendments
from skpure._run.run import Run
from skpure._typing import Matrix
from skpure._validation import count_rows
from skpure.campaign._amending import stored_method, unfitted
from skpure.campaign._arms import StoredArms
from skpure.campaign._database import Database
from skpure.campaign._estimators import (
    Precomputed,
    embeds,
    lacks_embedding,
    seeded_steps,
)
from skpure.campaign._file import (
    Prepared,
    read_header,
    read_inputs,
    start_after,
    write_description,
)
from skpure.campaign._format import Header
from skpure.campaign._newcomers import choose_newcomers
from skpure.campaign._rows import further_rows, write_rows
from skpure.campaign._transformers import grow, keeps_distances
from skpure.identifiers._arms import as_rows, by_position
from skpure.identifiers._base import BaseIdentifier, run_of
from skpure.identifiers._decision import check_per_arm, is_names
from skpure.identifiers._embedding import check_output, with_seed
from skpure.identifiers._pipelines import flat_steps
from skpure.preprocessing._encoder import ArmEncoder
from skpure.preprocessing._input import (
    NAMES_COLUMN,
    as_table,
    holds_dicts,
    needs_encoding,
)

_NOT_FROM_THE_TABLE = Message(
    "This campaign's features were not made from such cells, so those of new <arms> "
    "must be supplied, in the form of the first X: add_arms(X, table=rows).",
    command_line="This campaign's features were not made from its table, so those of "
    "new <arms> must be supplied, in Python: Campaign.add_arms(features, table=rows).",
)
_WOULD_CHANGE = Message(
    "The earlier <arms> would not keep their features. Pass the transformer that the "
    "campaign was created with, and its X as earlier=. If the features were not made "
    "from the table, pass those of the new <arms> as X, and their rows as table=.",
    command_line="This campaign's features cannot be made again from its table, so "
    "those of new <arms> must be supplied, in Python, to Campaign.add_arms.",
)
_NEEDS_TRANSFORMER = Message(
    "This campaign's features came from a transformer, and a file holds no code. Pass "
    "it again, with every step that came before the identifier: "
    "Campaign.add_arms(X, transformer=...)."
)


def add_arms(
    database: Database,
    run: Run,
    shown: BaseIdentifier,
    X: Any,
    table: Any,
    transformer: Any,
    earlier: Any,
    numbers: dict[str, Any],
) -> None:
    """Add the arms `X` after the others, within a transaction."""
    header, n_old = read_header(database), run.setting.n_arms
    stored, X = StoredArms(database, header, run), as_rows(X)
    if not count_rows(X):
        raise ValueError("X has no arms to add.")
    if transformer is None and (header.from_pipeline or lacks_embedding(shown)):
        raise ValueError(_NEEDS_TRANSFORMER)
    rows = further_rows(header, table, X)
    if earlier is None:
        earlier = _stored_inputs(database, header, stored, run, shown, X, table)
    if count_rows(earlier := as_rows(earlier)) != n_old:
        raise ValueError(
            f"earlier has {count_rows(earlier):,} rows, but there are {n_old:,} arms."
        )
    everything = _stack(earlier, X)
    numbers = numbers | by_position(X, numbers)
    grown = _grown_numbers(shown, numbers, count_rows(X))
    identifier = unfitted(shown, run).set_params(**grown)
    header.estimator["parameters"].update(grown)
    prepared = _start(run, header, identifier, stored.encoder, transformer, everything)
    with database.transaction() as connection:
        write_rows(connection, "arm", rows.table, rows.last_cells, first=n_old)
    write_description(database, header, prepared, everything)
    setting = run_of(prepared.identifier).setting
    newcomers = choose_newcomers(
        lambda: (
            stored.table(np.arange(setting.n_arms)) if header.columns else everything
        ),
        n_old,
        header.kinds,
        setting,
    )
    amendments.restate(run, setting, stored_method(prepared.identifier), newcomers)


def _grown_numbers(
    shown: BaseIdentifier, given: dict[str, Any], n_new: int
) -> dict[str, Any]:
    """Each parameter with a number for every arm, with those of the new arms too."""
    params, grown = shown.get_params(deep=False), {}
    old = {name: params.get(name) for name in given}
    old = {n: v for n, v in old.items() if v is not None and not is_names(v)}
    for name, new in given.items():
        if new is None and name in old:  # those that were the same stay so
            twins = (n for n in old if np.array_equal(old[n], old[name]))
            new = next((given[n] for n in twins if given[n] is not None), None)
        if (new is not None) != (name in old):
            template = "Give {} for the new <arms> if, and only if, the others have it."
            raise ValueError(Message(template, Option(name)))
        if new is not None:
            grown[name] = np.r_[old[name], check_per_arm(new, name, n_new).values]
    return grown


def _start(
    run: Run,
    header: Header,
    identifier: BaseIdentifier,
    encoder: ArmEncoder | None,
    transformer: Any,
    X: Any,
) -> Prepared:
    """Start the identifier on all the arms, of which the run's keep their features."""
    n_arms, n_fitted, old = count_rows(X), header.n_fitted, run.method.features()
    steps, fitted, lost = flat_steps(transformer), [], 0.0
    if encoder is not None:  # it stands for the one that the transformer begins with
        steps = steps[1:] if steps and type(steps[0]) is ArmEncoder else steps
        if not set(getattr(encoder, "feature_names_in_", ())) <= set(
            map(str, as_table(X))
        ):
            raise ValueError(_NOT_FROM_THE_TABLE)
        fitted.append(encoder._extended(X, run.setting.n_arms))
        X = fitted[0].transform(X)
    inner = identifier._inner_embedding if embeds(identifier) else None
    if lacks_embedding(identifier):
        n_before = len(steps) - 1 if header.from_pipeline else 0
        steps, inner = steps[:n_before], make_pipeline(*steps[n_before:])
    if not steps and inner is None and needs_encoding(X):
        raise ValueError(_NOT_FROM_THE_TABLE)
    if encoder is not None and inner is None and not (steps or old.are_rotated):
        X = _with_first_rows(X, old.values)  # a table holds some objects only as text
    for step in seeded_steps(*steps):
        step, X, *_ = grow(step, X, n_fitted)
        fitted.append(step)
    if inner is not None:
        *before, last = flat_steps(with_seed(clone(inner), run.setting.seed()))
        Z = X
        for step in before:
            Z = grow(step, Z, n_fitted).output
        last, Z, is_projected, lost = grow(last, Z, n_fitted, counts_truncation=True)
        if is_projected and hasattr(last, "residual_") and run.method.can_certify:
            raise ValueError(
                f"{type(last).__name__} cannot take further arms without changing the "
                "earlier ones' features, on which a certificate may rest."
            )
        identifier.set_params(embedding=Precomputed.by(last, check_output(Z)))
    prepared = start_after(fitted, identifier, X, n_arms)
    new = run_of(identifier).method.features()
    if not keeps_distances(old.values, new.values, lost=old.lost + new.lost + 2 * lost):
        raise ValueError(_WOULD_CHANGE)
    return prepared


def _with_first_rows(features: Matrix, first: Matrix) -> Matrix:
    """Replace the first rows by some that lack the last columns."""
    padded = sparse.csr_array(first, copy=True)
    padded.resize((first.shape[0], features.shape[1]))
    rest = sparse.csr_array(features[first.shape[0] :])
    both = sparse.vstack([padded, rest], format="csr")
    return both if sparse.issparse(features) else both.toarray()


def _stored_inputs(
    database: Database,
    header: Header,
    stored: StoredArms,
    run: Run,
    shown: BaseIdentifier,
    X: Any,
    table: Any,
) -> Any:
    """The `X` that the present arms were given as, from whichever copy there is."""
    if (numbers := read_inputs(database).numbers.value) is not None:
        if header.columns and table is None:  # X stands for the rows of the table
            raise ValueError(_NOT_FROM_THE_TABLE)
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
        "This file does not hold the X that it was created with, from which the "
        "features are made. Pass that too: add_arms(X, earlier=...)."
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
