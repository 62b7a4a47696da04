"""Say how an object is stored, as a flat JSON object whose keys are named here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from skpure._run.records import Deferred

Stored = Mapping[str, Any]


class Slot(Protocol):
    """Where one value lies among the keys of a record."""

    def dump(self, value: Any) -> dict[str, Any]:
        """The keys that hold `value`."""

    def load(self, stored: Stored) -> Any:
        """The inverse of `dump`."""


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Key:
    """A value under one name. If a file lacks it, the attribute has its default."""

    name: str
    read: Callable[[Any], Any] = _same
    write: Callable[[Any], Any] = _same

    def dump(self, value: Any) -> dict[str, Any]:
        return {self.name: self.write(value)}

    def load(self, stored: Stored) -> Any:
        return self.read(stored[self.name])


@dataclass(frozen=True)
class Later:
    """A `Deferred` value, which is read when it is first used."""

    layout: Slot

    def dump(self, value: Deferred) -> dict[str, Any]:
        return self.layout.dump(value.value)

    def load(self, stored: Stored) -> Deferred:
        return Deferred(partial(self.layout.load, stored))


@dataclass(frozen=True)
class Several:
    """A tuple. The first lies as `layout` says, and any others in a list, `name`."""

    layout: Slot
    name: str

    def dump(self, value: tuple[Any, ...]) -> dict[str, Any]:
        first, *others = map(self.layout.dump, value)
        return first | {self.name: others}

    def load(self, stored: Stored) -> tuple[Any, ...]:
        return tuple(map(self.layout.load, [stored, *stored[self.name]]))


class Record:
    """An instance of `cls`.

    `names` are keys that are also the names of its attributes. Any other attribute is
    given with its key or layout, as one has to be once it is renamed.
    """

    def __init__(self, cls: type, names: str = "", /, **others: str | Slot) -> None:
        self.cls = cls
        given = {name: name for name in names.split()} | others
        self.layouts: dict[str, Slot] = {
            attribute: Key(layout) if isinstance(layout, str) else layout
            for attribute, layout in given.items()
        }

    def extended(self, cls: type, names: str = "", /, **others: Any) -> "Record":
        """The record of a subclass."""
        return Record(cls, names, **self.layouts, **others)

    def dump(self, value: Any) -> dict[str, Any]:
        stored: dict[str, Any] = {}
        for attribute, layout in self.layouts.items():
            stored |= layout.dump(getattr(value, attribute))
        return stored

    def load(self, stored: Stored, **not_stored: Any) -> Any:
        attributes = {
            attribute: layout.load(stored)
            for attribute, layout in self.layouts.items()
            if not isinstance(layout, Key) or layout.name in stored
        }
        return self.cls(**attributes, **not_stored)


@dataclass(frozen=True)
class OneOf:
    """One of several classes, each of which is named under the key `tag`."""

    tag: str
    records: Mapping[str, Record]

    def dump(self, value: Any) -> dict[str, Any]:
        names = {record.cls: name for name, record in self.records.items()}
        name = names[type(value)]
        return {self.tag: name} | self.records[name].dump(value)

    def load(self, stored: Stored) -> Any:
        return self.records[stored[self.tag]].load(stored)
