"""Make a campaign's file, and keep the records that describe its arms."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import make_pipeline

from skpure._run.records import Deferred
from skpure._typing import FloatArray, Matrix
from skpure._version import __version__
from skpure.campaign._arms import StoredArms, write_encoder
from skpure.campaign._codec import Codec
from skpure.campaign._database import Database, decoding
from skpure.campaign._estimators import (
    clone_parts,
    custom_module,
    describe,
    embeds,
    price_names,
    rebuild,
    supply_module,
)
from skpure.campaign._format import HEADER, INPUTS, Header, Inputs, RunFormat
from skpure.campaign._plates import PullIds
from skpure.campaign._rows import choose_cases, choose_table, write_rows
from skpure.campaign._schema import Record
from skpure.campaign._store import Store
from skpure.embeddings._svd import SVDEmbedding
from skpure.exceptions import CampaignError
from skpure.identifiers._arms import as_rows, by_position, take_inputs
from skpure.identifiers._base import BaseIdentifier, run_of, show_run
from skpure.identifiers._decision import PER_ARM
from skpure.identifiers._pipelines import last_spectrum
from skpure.preprocessing._encoder import ArmEncoder, check_kinds
from skpure.preprocessing._input import needs_encoding

_SPECTRUM_WORK = 3e9  # multiplications: about a second
# Numeric arms are stored beside their features, so that more can be added, up to 40 MB.
_MOST_STORED_NUMBERS = 5_000_000


class Prepared(NamedTuple):
    """An identifier that has started on some arms, and what came before it."""

    identifier: BaseIdentifier
    encoder: ArmEncoder | None
    from_pipeline: bool
    spectrum: FloatArray | None


def start_after(
    steps: list[Any], identifier: BaseIdentifier, X: Any, n_arms: int
) -> Prepared:
    """Start the identifier on `X`, the output of the fitted `steps`."""
    encoder = steps[0] if steps and type(steps[0]) is ArmEncoder else None
    if run_of(identifier.start(X)).setting.n_arms != n_arms:
        raise ValueError(f"The transformers must keep all {n_arms} rows of X.")
    spectrum = last_spectrum(*steps, vars(identifier).get("embedding_"))
    if spectrum is None and steps == [encoder]:
        spectrum = _cheap_spectrum(X)
    if encoder is not None:
        take_inputs(identifier, encoder)
    from_pipeline = any(step is not encoder for step in steps)
    return Prepared(identifier, encoder, from_pipeline, spectrum)


def create_file(
    path: Path,
    estimator: Any,
    X: Any,
    table: Any,
    cases: Any,
    *,
    case_kinds: Mapping[str, str],
    reward_name: str,
    metadata: Any,
) -> Any:
    """Start the run and store it. Returns the module that opening it will need."""
    if path.exists():
        raise CampaignError(f"{path} exists already, and is never overwritten.")
    if not path.parent.is_dir():
        raise CampaignError(f"{path} cannot be created: there is no such folder.")
    metadata = json.dumps({} if metadata is None else dict(metadata))
    X = as_rows(X)
    steps, identifier = clone_parts(estimator, X)
    is_encoded = bool(steps) and type(steps[0]) is ArmEncoder
    rows = choose_table(table, X, is_encoded=is_encoded)
    described = X if isinstance(X, pd.DataFrame | pd.Series) else rows.table
    params = identifier.get_params(deep=False)
    identifier.set_params(**by_position(described, {k: params.get(k) for k in PER_ARM}))
    cases, case_labels = choose_cases(cases, identifier)
    case_columns = [str(name) for name in cases.columns]
    check_kinds(case_kinds, case_columns, "case_kinds")
    features = make_pipeline(*steps, "passthrough").fit_transform(X)
    prepared = start_after(steps, identifier, features, len(rows.table))
    header = Header(
        code=PullIds.new().code,
        release=__version__,
        estimator=describe(identifier),
        from_pipeline=prepared.from_pipeline,
        columns=[str(name) for name in rows.table.columns],
        spectrum=prepared.spectrum,
        metadata=metadata,
        case_columns=case_columns,
        arm_form=rows.form,
        index_names=rows.index_names,
        kinds={},
        case_kinds=dict(case_kinds),
        reward_name=str(reward_name),
        n_fitted=len(rows.table),
        price_names=price_names(identifier.get_params(deep=False)),
    )
    database = Database(path)
    with database.creating() as connection:
        write_description(database, header, prepared, X)
        write_rows(connection, "arm", rows.table, rows.last_cells)
        write_rows(connection, "case", cases, case_labels)
        Store(database, RunFormat(identifier), run_of(identifier))
    return custom_module(identifier)


def write_description(
    database: Database, header: Header, prepared: Prepared, X: Any
) -> None:
    """Store what is known of the arms `X`, besides their table and their features."""
    identifier, encoder, from_pipeline, spectrum = prepared
    header = replace(header, from_pipeline=from_pipeline, spectrum=spectrum)
    if encoder is not None:
        kinds = {n: kind for n, kind in encoder.kinds_.items() if n in header.columns}
        header = replace(header, kinds=kinds)
    write_header(database, header)
    write_encoder(database, encoder)
    names = getattr(identifier, "feature_names_in_", None)
    in_table = isinstance(X, pd.DataFrame) and set(map(str, X)) <= set(header.columns)
    has_steps = encoder is not None or from_pipeline or embeds(identifier)
    in_features = not (has_steps or run_of(identifier).method.features().are_rotated)
    inputs = Inputs(
        getattr(identifier, "n_features_in_", None),
        None if names is None else names.tolist(),
        Deferred.of(None if in_table or in_features else _few_numbers(X)),
    )
    _write_record(database, "inputs", INPUTS.dump(inputs))


def open_file(path: Path, module: Any) -> tuple[Store, BaseIdentifier]:
    """Read a file's run as it was last saved, and the identifier that will show it."""
    database = Database(path)
    with database.transaction(), decoding(database):
        identifier = rebuild(read_header(database).estimator)
    supply_module(identifier, module)
    return Store(database, RunFormat(identifier)), identifier


def show_file(store: Store, identifier: BaseIdentifier) -> Header:
    """Make the identifier a view of the stored run, with its present parameters."""
    header, inputs = read_header(store.database), read_inputs(store.database)
    identifier.set_params(**header.estimator["parameters"])
    arms = StoredArms(store.database, header, store.run)
    show_run(identifier, store.run, arms, from_pipeline=header.from_pipeline)
    if inputs.n_features is not None:
        identifier.n_features_in_ = inputs.n_features
    if inputs.feature_names is not None:
        identifier.feature_names_in_ = np.array(inputs.feature_names, dtype=object)
    return header


def read_header(database: Database) -> Header:
    """The header as it is now."""
    return _read_record(database, "campaign", HEADER)


def read_inputs(database: Database) -> Inputs:
    """What the file knows of the identifier's input."""
    return _read_record(database, "inputs", INPUTS)


def write_header(database: Database, header: Header) -> None:
    """Store the header, in place of any earlier one."""
    _write_record(database, "campaign", HEADER.dump(header))


def _few_numbers(X: Any) -> Matrix | None:
    if needs_encoding(X) or np.ndim(X) != 2 or np.size(X) > _MOST_STORED_NUMBERS:
        return None
    return sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X, dtype=float)


def _cheap_spectrum(features: Matrix) -> FloatArray | None:
    if max(features.shape) * min(features.shape) ** 2 > _SPECTRUM_WORK:
        return None
    return SVDEmbedding(n_components=None).fit(features).singular_values_


def _write_record(database: Database, kind: str, stored: dict[str, Any]) -> None:
    text = Codec(database, f"{kind}/0").dump(stored)
    with database.transaction() as connection:
        query = "INSERT OR REPLACE INTO records VALUES (?, 0, 0, ?)"
        connection.execute(query, (kind, text))


def _read_record(database: Database, kind: str, record: Record) -> Any:
    with database.transaction() as connection, decoding(database):
        query = "SELECT value FROM records WHERE kind = ?"
        (text,) = connection.execute(query, (kind,)).fetchone()
        return record.load(Codec(database, f"{kind}/0").decode_lazily(json.loads(text)))
