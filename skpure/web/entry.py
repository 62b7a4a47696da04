"""What was entered in a form, and what came of it."""

import base64
import codecs
import hashlib
import json
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

from werkzeug.datastructures import MultiDict

from skpure._messages import Message
from skpure._tables.numbers import readings
from skpure._tables.table import Form, Upload
from skpure._text import one_line
from skpure.web.words import PageWords, plain_words

MAX_FILE_BYTES = 20_000_000
TOO_LARGE = f"A file may have {MAX_FILE_BYTES // 10**6} MB at most."


class Refused(Exception):
    """The entry has errors, which it holds itself."""


class Entry:
    """It goes to a worker and back, and then fills the form again."""

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self.values: MultiDict[str, str] = MultiDict(values)
        self.words: PageWords = plain_words()
        self.errors: dict[str, str] = {}  # by field, or "" for the whole form
        self.advised: list[str] = []  # the options that an error names
        self.notes: list[str] = []  # what was done
        self.doubts: list[str] = []
        self.shown: dict[str, Any] = {}  # for the user to check
        self.destination: tuple[str, dict[str, Any]] | None = None  # once it is stored

    def text(self, name: str) -> str:
        """Blank if the field is, or if there is none."""
        return self.values.get(name, "").strip()

    def names(self, name: str) -> list[str]:
        """The names of columns, with commas between them."""
        return [part.strip() for part in self.text(name).split(",") if part.strip()]

    def number(
        self, name: str, *, positive: bool = False, needed: bool = False
    ) -> float | None:
        """With either decimal mark. None for a blank."""
        if not (text := self.text(name)) and not needed:
            return None
        found = readings(text)
        numbers = {float(found["."])} if "." in text and "." in found else None
        numbers = numbers or set(map(float, found.values()))
        if len(numbers) > 1:
            self.refuse(name, "Write it with a decimal point, or with no comma.")
        if not numbers or not math.isfinite(number := numbers.pop()):
            self.refuse(name, "Give a plain number, with no unit.")
        if positive and number <= 0:
            self.refuse(name, "Give a number above 0.")
        return number

    def whole(self, name: str, least: int = 1, most: int = 10**6) -> int | None:
        """None for a blank."""
        if (number := self.number(name)) is None:
            return None
        if not (number.is_integer() and least <= number <= most):
            self.refuse(name, f"Give a whole number from {least} to {most:,}.")
        return int(number)

    def bounds(self, low: str, high: str) -> tuple[float, float] | None:
        """A blank end is infinite, and None means that both are."""
        least, most = self.number(low), self.number(high)
        ends = -math.inf if least is None else least, math.inf if most is None else most
        if ends[0] >= ends[1]:
            self.refuse(high, "This must be above the lowest.")
        return None if least is most is None else ends

    def attach(self, name: str, filename: str, data: bytes) -> None:
        """Keep a file as text, which the form carries until it is stored."""
        if len(data) > MAX_FILE_BYTES:
            self.errors[name] = TOO_LARGE
        else:
            self.values[f"{name}.name"] = one_line(filename, 100)
            self.values[f"{name}.data"] = base64.b64encode(data).decode()

    def table(self, name: str) -> Upload | None:
        """The file or the pasted text of a field, if there is either."""
        filename, pasted = self.text(f"{name}.name"), self.text(name)
        if filename and pasted:
            self.refuse(name, "Give a file or pasted text, not both.")
        if not (filename or pasted):
            return None
        upload = Upload(filename or "The pasted text")
        upload.data = base64.b64decode(self.text(f"{name}.data"))
        upload.data += self.values[name].encode() if pasted else b""
        return upload

    def form(self, prefix: str = "") -> Form:
        """What was said of how to read a file."""
        said = {
            name: self.text(prefix + name) or None
            for name in ("encoding", "delimiter", "decimal", "sheet")
        }
        try:
            codecs.lookup(said["encoding"] or "utf-8")
        except LookupError:
            self.refuse(f"{prefix}encoding", "There is no encoding of that name.")
        said["delimiter"] = "\t" if said["delimiter"] == "tab" else said["delimiter"]
        return Form(**said, header_row=self.whole(f"{prefix}header_row", least=0))

    def is_confirmed(self, *what: object) -> bool:
        """Whether the user saw just this, and said to store it. If not, they see it."""
        seen, self.values["seen"] = self.text("seen"), digest(repr(what))
        self.shown["is_ready"] = True
        if self.text("action") != "store":
            return False
        if seen != self.text("seen"):
            self.doubts.insert(0, "This has changed since you checked it. Look again.")
            return False
        self.doubts.clear()  # they were shown with it
        return True

    def start_from(self, present: Mapping[str, str]) -> None:
        """Fill the fields that the user left alone, so no old value is sent again."""
        earlier = self.before()
        for name in {*present, *earlier.values}:
            if self.text(name) == earlier.text(name):
                self.values[name] = present.get(name, "")
        self.values["before"] = json.dumps(present)

    def before(self) -> "Entry":
        """The form as it was when the user got it."""
        return Entry(json.loads(self.text("before") or "{}"))

    def involves(self, fields: Collection[str]) -> bool:
        """Whether any of these is filled in, or an error advises it."""
        filled = (name.partition(":")[0] for name in self.values if self.text(name))
        return any(name in fields for name in (*filled, *self.advised))

    def refuse(self, name: str, problem: object) -> NoReturn:
        """Stop, with an error beside this field."""
        self.errors[name] = self.words.word(problem)
        raise Refused

    @contextmanager
    def blaming(self, name: str = "", *, otherwise: str = "") -> Iterator[None]:
        """Put an error beside this field, or else the first that it names."""
        try:
            yield
        except ValueError as error:
            self.advised = Message.of(error).options()
            self.refuse(name or next(iter(self.advised), otherwise), error)

    def finish(self, note: str, screen: str, **arguments: Any) -> None:
        """Say what was stored, and where to go on."""
        self.notes.insert(0, note)
        self.destination = screen, arguments
        self.values.clear()  # files are large, and this entry is kept a while


def as_text(number: float | None) -> str:
    """For a field. An infinite end of a range is a blank."""
    return f"{number:.12g}" if number is not None and math.isfinite(number) else ""


def digest(text: str) -> str:
    """A short name that no other text has."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]
