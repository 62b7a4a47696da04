"""Nested arrays and plain values as JSON, with each array stored beside it."""

import hashlib
import io
import itertools
import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from skpure._messages import Message
from skpure._outcome import Outcome, PerArm
from skpure.campaign._database import Database, decoding

_SPARSE = {"$csr_array": sparse.csr_array, "$csr_matrix": sparse.csr_matrix}


class Codec:
    """Reads and writes one record, the `owner` of the arrays that it refers to."""

    def __init__(self, database: Database, owner: str) -> None:
        self._database, self._owner = database, owner

    def dump(self, value: Any) -> str:
        """Return JSON, store the arrays that are new, and drop those left over."""
        arrays: dict[str, np.ndarray] = {}
        text = json.dumps(encode(value, arrays))
        with self._database.transaction() as connection:
            query = "SELECT digest FROM arrays WHERE owner = ? AND part = 0"
            stored = {row[0] for row in connection.execute(query, (self._owner,))}
            connection.executemany(
                "DELETE FROM arrays WHERE owner = ? AND digest = ?",
                [(self._owner, digest) for digest in stored - arrays.keys()],
            )
        for digest, array in arrays.items():
            if digest not in stored:
                self._write_array(digest, array)
        return text

    def decode(self, value: Any) -> Any:
        """The inverse of `encode`, on parsed JSON."""
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        match list(value.items()):
            case [("$float", text)]:
                return float(text)
            case [("$message", stored)]:
                return Message.from_json(stored)
            case [("$outcome", fields)]:
                return Outcome(**self.decode(fields))
            case [("$per_arm", values)]:
                return PerArm.of(self.decode(values))
            case [("$tuple", items)]:
                return tuple(self.decode(items))
            case [("$array", digest)]:
                return self._read_array(digest)
            case [(tag, parts)] if tag in _SPARSE:
                *arrays, shape = self.decode(parts)
                return _SPARSE[tag](tuple(arrays), shape=tuple(shape))
        return {name: self.decode(item) for name, item in value.items()}

    def decode_lazily(self, value: Any) -> Any:
        """As `decode`, but read each key of a record only when it is looked up."""
        return _LazyFields(value, self.decode) if isinstance(value, dict) else value

    def _write_array(self, digest: str, array: np.ndarray) -> None:
        parts = itertools.count()
        with self._database.transaction() as connection:
            _stream(
                array,
                lambda data: connection.execute(
                    "INSERT INTO arrays VALUES (?, ?, ?, ?)",
                    (self._owner, digest, next(parts), data),
                ),
            )

    def _read_array(self, digest: str) -> np.ndarray:
        query = "SELECT data FROM arrays WHERE owner = ? AND digest = ? ORDER BY part"
        with (
            self._database.transaction() as connection,
            closing(connection.execute(query, (self._owner, digest))) as rows,
            decoding(self._database),
        ):
            return np.lib.format.read_array(_Parts(rows), allow_pickle=False)


def encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Turn `value` into strict JSON, collecting its arrays by digest in `arrays`."""
    if isinstance(value, Message):
        return {"$message": value.to_json()}
    if isinstance(value, Outcome):
        return {"$outcome": encode(vars(value), arrays)}
    if isinstance(value, PerArm):
        return {"$per_arm": encode(value.values, arrays)}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        items = [encode(item, arrays) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return {name: encode(item, arrays) for name, item in value.items()}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        digest = hashlib.sha256()
        _stream(value, digest.update)
        arrays[digest.hexdigest()] = value
        return {"$array": digest.hexdigest()}
    if (tag := f"${type(value).__name__}") in _SPARSE:
        parts = [value.data, value.indices, value.indptr, list(value.shape)]
        return {tag: encode(parts, arrays)}
    raise TypeError(f"A campaign cannot store a value of type {type(value).__name__}.")


def _stream(array: np.ndarray, write: Callable[[bytes], Any]) -> None:
    """Pass the array's .npy file to `write` in pieces, which numpy keeps small."""
    file: Any = SimpleNamespace(write=write)
    np.lib.format.write_array(file, array, allow_pickle=False)


class _Parts:
    """Consecutive blobs, read as one file."""

    def __init__(self, rows: Iterator[tuple[bytes]]) -> None:
        self._rows, self._part = rows, io.BytesIO()

    def read(self, size: int = -1, /) -> bytes:
        if data := self._part.read(size):
            return data
        self._part = io.BytesIO(next(self._rows, (b"",))[0])
        return self._part.read(size)


class _LazyFields(Mapping[str, Any]):
    """Keeps a look at the results from loading hundreds of megabytes of features."""

    def __init__(self, encoded: dict[str, Any], decode: Callable[[Any], Any]) -> None:
        self._encoded, self._decode = encoded, decode

    def __getitem__(self, name: str) -> Any:
        return self._decode(self._encoded[name])

    def __contains__(self, name: object) -> bool:
        return name in self._encoded

    def __iter__(self) -> Iterator[str]:
        return iter(self._encoded)

    def __len__(self) -> int:
        return len(self._encoded)
