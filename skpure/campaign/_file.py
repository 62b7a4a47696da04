"""Make a campaign's file, and read back what is fixed when it is made."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from skpure._typing import FloatArray
from skpure._version import __version__
from skpure.campaign._arms import choose_table, write_arms
from skpure.campaign._codec import Codec, decoding
from skpure.campaign._database import Database
from skpure.campaign._estimators import (
    clone_parts,
    custom_module,
    describe,
    rebuild,
    supply_module,
)
from skpure.campaign._plates import PullIds
from skpure.campaign._store import Store
from skpure.exceptions import CampaignError
from skpure.identifiers._featured import CANNOT_PREDICT
from skpure.identifiers._pipelines import last_spectrum

_OWNER = "campaign/0"


@dataclass(frozen=True)
class Header:
    """The record of kind "campaign"."""

    code: str
    release: str
    estimator: dict[str, Any]
    from_pipeline: bool
    columns: list[str]
    spectrum: FloatArray | None
    metadata: str  # the user's JSON, as text, so that no key of theirs is a tag of ours


def create_file(path: Path, estimator: Any, X: Any, table: Any, metadata: Any) -> Any:
    """Start the run and store it. Returns the module that opening it will need."""
    if path.exists():
        raise CampaignError(f"{path} exists already, and is never overwritten.")
    if not path.parent.is_dir():
        raise CampaignError(f"{path} cannot be created: there is no such folder.")
    metadata = json.dumps({} if metadata is None else dict(metadata))
    transformers, identifier = clone_parts(estimator)
    table = choose_table(table, X)
    for transformer in transformers:
        X = transformer.fit_transform(X)
    identifier.start(X)
    if len(table) != identifier._run.setting.n_arms:
        raise ValueError(f"The transformers must keep all {len(table)} rows of X.")
    header = Header(
        code=PullIds.new().code,
        release=__version__,
        estimator=describe(identifier),
        from_pipeline=bool(transformers),
        columns=[str(name) for name in table.columns],
        spectrum=last_spectrum(*transformers, vars(identifier).get("embedding_")),
        metadata=metadata,
    )
    database = Database(path)
    with database.creating() as connection:
        value = Codec(database, _OWNER).dump(vars(header))
        connection.execute("INSERT INTO records VALUES ('campaign', 0, 0, ?)", (value,))
        write_arms(connection, table)
        Store(database, identifier).write("create", {}, always=True)
    return custom_module(identifier)


def open_file(path: Path, module: Any) -> tuple[Header, Store]:
    """Read a file's header, and its run as it was last saved."""
    database = Database(path)
    with database.transaction() as connection, decoding(database):
        query = "SELECT value FROM records WHERE kind = 'campaign'"
        (text,) = connection.execute(query).fetchone()
        header = Header(**Codec(database, _OWNER).decode(json.loads(text)))
        identifier = rebuild(header.estimator)
    supply_module(identifier, module)
    for method in ("fit", "start", "run", "ask", "tell"):
        setattr(identifier, method, _refusal(_UNSAVED.format(method)))
    if header.from_pipeline:
        identifier.predict = _refusal(CANNOT_PREDICT)
    store = Store(database, identifier)
    store.refresh()
    return header, store


_UNSAVED = (
    "A campaign's identifier is for reading: {} on it would not be saved. Use the "
    "campaign's own ask, tell and run."
)


def _refusal(message: str) -> Callable[..., NoReturn]:
    return partial(_refuse, message)  # unlike a closure, this pickles


def _refuse(message: str, *args: Any, **kwargs: Any) -> NoReturn:
    raise ValueError(message)
