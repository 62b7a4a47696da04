"""Make a campaign's file, and read back what is fixed when it is made."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from skpure._typing import FloatArray, Matrix
from skpure._version import __version__
from skpure.campaign._arms import StoredArms, write_encoder
from skpure.campaign._codec import Codec, decoding
from skpure.campaign._database import Database
from skpure.campaign._estimators import (
    clone_parts,
    custom_module,
    describe,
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
from skpure.identifiers._arms import as_rows, take_inputs
from skpure.identifiers._base import BaseIdentifier, run_of, show_run
from skpure.identifiers._pipelines import last_spectrum
from skpure.preprocessing._encoder import ArmEncoder

_SPECTRUM_WORK = 3e9  # multiplications: about a second


def create_file(
    path: Path, estimator: Any, X: Any, table: Any, cases: Any, metadata: Any
) -> Any:
    """Start the run and store it. Returns the module that opening it will need."""
    if path.exists():
        raise CampaignError(f"{path} exists already, and is never overwritten.")
    if not path.parent.is_dir():
        raise CampaignError(f"{path} cannot be created: there is no such folder.")
    metadata = json.dumps({} if metadata is None else dict(metadata))
    X = as_rows(X)
    steps, identifier = clone_parts(estimator, X)
    encoder = steps[0] if steps and type(steps[0]) is ArmEncoder else None
    rows = choose_table(table, X, is_encoded=encoder is not None)
    table, cases = rows.table, choose_cases(cases, identifier)
    X = make_pipeline(*steps, "passthrough").fit_transform(X)
    run = run_of(identifier.start(X))
    if len(table) != run.setting.n_arms:
        raise ValueError(f"The transformers must keep all {len(table)} rows of X.")
    spectrum = last_spectrum(*steps, vars(identifier).get("embedding_"))
    if spectrum is None and steps == [encoder]:
        spectrum = _cheap_spectrum(X)
    if encoder is not None:
        take_inputs(identifier, encoder)
    header = Header(
        code=PullIds.new().code,
        release=__version__,
        estimator=describe(identifier),
        from_pipeline=any(step is not encoder for step in steps),
        columns=[str(name) for name in table.columns],
        spectrum=spectrum,
        metadata=metadata,
        case_columns=[str(name) for name in cases.columns],
        arm_form=rows.form,
        index_names=rows.index_names,
    )
    names = getattr(identifier, "feature_names_in_", None)
    inputs = Inputs(
        getattr(identifier, "n_features_in_", None),
        None if names is None else names.tolist(),
    )
    database = Database(path)
    with database.creating() as connection:
        _write_fixed(database, "campaign", HEADER.dump(header))
        _write_fixed(database, "inputs", INPUTS.dump(inputs))
        write_rows(connection, "arm", table, rows.last_cells)
        write_rows(connection, "case", cases)
        if encoder is not None:
            write_encoder(database, encoder)
        Store(database, RunFormat(identifier), run)
    return custom_module(identifier)


def open_file(path: Path, module: Any) -> tuple[Header, Store, BaseIdentifier]:
    """Read a file's header, its run as it was last saved, and a view of that run."""
    database = Database(path)
    with database.transaction(), decoding(database):
        header = _read_fixed(database, "campaign", HEADER)
        inputs = _read_fixed(database, "inputs", INPUTS)
        identifier = rebuild(header.estimator)
    supply_module(identifier, module)
    store = Store(database, RunFormat(identifier))
    arms = StoredArms(database, header, store.run)
    show_run(identifier, store.run, arms, from_pipeline=header.from_pipeline)
    if inputs.n_features is not None:
        identifier.n_features_in_ = inputs.n_features
    if inputs.feature_names is not None:
        identifier.feature_names_in_ = np.array(inputs.feature_names, dtype=object)
    return header, store, identifier


def _cheap_spectrum(features: Matrix) -> FloatArray | None:
    if max(features.shape) * min(features.shape) ** 2 > _SPECTRUM_WORK:
        return None
    return SVDEmbedding(n_components=None).fit(features).singular_values_


def _write_fixed(database: Database, kind: str, stored: dict[str, Any]) -> None:
    text = Codec(database, f"{kind}/0").dump(stored)
    with database.transaction() as connection:
        connection.execute("INSERT INTO records VALUES (?, 0, 0, ?)", (kind, text))


def _read_fixed(database: Database, kind: str, record: Record) -> Any:
    with database.transaction() as connection:
        query = "SELECT value FROM records WHERE kind = ?"
        (text,) = connection.execute(query, (kind,)).fetchone()
        return record.load(Codec(database, f"{kind}/0").decode(json.loads(text)))
