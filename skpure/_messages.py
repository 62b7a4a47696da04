"""What the library has to say, as data that each front end puts in its own words."""

import ast
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from string import Formatter
from typing import Any, Self

_MARKUP = re.compile(
    r"`(?P<option>\w+)(?:=(?P<literal>[^`]+))?`|`(?P<action>\w+)\(\)`"
    r"|<(?i:(?P<article>an? )?(?P<noun>arm|pull|reward|case|cell|mean|feature))"
    r"(?P<plural>s)?>"
)
_COUNTED_NOUN = re.compile(r"[a-z][a-z ]{2,}")


@dataclass(frozen=True)
class Option:
    """A parameter, or an option that only a front end has, and perhaps its value.

    It goes by its name in Python. The value of "method" is an identifier's class name.
    """

    name: str
    value: Any = None


class Message(str):
    """A template and its values. As a string, it is worded for Python.

    So it can be raised, warned, compared and printed like any text. It is written where
    it is said, and the template is its code, as with gettext. Never format the template
    yourself, and never format a message into a string: pass it as a value.

    In a template, ``{}`` and ``{name:g}`` are values, as in ``str.format``. They may be
    options, other messages, exceptions, or users' text, which stays as it is.
    ``{n:row}`` counts, as in "1,200 rows". Backticks hold an option, perhaps with a
    literal value, or an action such as ``tell()``. The nouns that a reader may replace
    are ``<arm>``, ``<Pulls>``, ``<a case>``, ``<reward>``, ``<cell>``, ``<mean>`` and
    ``<features>``.

    `everyday` and `command_line` are other templates of the same values, for where
    those readers need another sentence.

    >>> message = Message(
    ...     "{n:arm} gave <a reward> outside {}. Widen it, or state `noise`.",
    ...     Option("reward_range", (0.0, 100.0)),
    ...     n=3,
    ...     everyday="{n:arm} gave <a reward> that was said to be impossible.",
    ... )
    >>> print(message)
    3 arms gave a reward outside reward_range=(0, 100). Widen it, or state noise.
    >>> Message.of(ValueError(message)).values["n"]
    3
    >>> Message.from_json(message.to_json()).options()
    ['reward_range', 'noise']
    """

    templates: dict[str, str]
    values: dict[str, Any]

    def __new__(
        cls,
        template: str,
        /,
        *positional: Any,
        everyday: str | None = None,
        command_line: str | None = None,
        **named: Any,
    ) -> Self:
        given = {"python": template, "everyday": everyday, "command_line": command_line}
        templates = {key: text for key, text in given.items() if text is not None}
        numbered = {str(i): value for i, value in enumerate(positional)}
        values = {key: _simple(value) for key, value in (numbered | named).items()}
        message = super().__new__(cls, Reader().fill(template, values))
        message.templates, message.values = templates, values
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.templates, self.values)

    @staticmethod
    def of(said: object) -> "Message":
        """The message in an exception or a warning. Other text stays as it is."""
        if isinstance(said, BaseException) and len(said.args) == 1:
            said = said.args[0] if isinstance(said.args[0], Message) else said
        return said if isinstance(said, Message) else Message("{}", str(said))

    def with_values(self, **values: Any) -> "Message":
        """The same message with some values replaced, in those that it holds too."""
        held = {
            key: value.with_values(**values)
            for key, value in self.values.items()
            if isinstance(value, Message)
        }
        own = {key: value for key, value in values.items() if key in self.values}
        return _rebuild(self.templates, self.values | held | own)

    def options(self) -> list[str]:
        """The options that it names, in order, such as a form's fields at fault."""
        reader = _OptionFinder()
        reader.word(self)
        return list(dict.fromkeys(reader.found))

    def to_json(self) -> dict[str, Any]:
        """As plain values that any JSON can hold."""
        values = {key: _encode(value) for key, value in self.values.items()}
        return {"templates": self.templates, "values": values}

    @staticmethod
    def from_json(stored: dict[str, Any] | str) -> "Message":
        """Undo `to_json`. Plain text stays as it is."""
        if isinstance(stored, str):
            return Message.of(stored)
        values = {key: _decode(value) for key, value in stored["values"].items()}
        return _rebuild(stored["templates"], values)


def join(separator: str, parts: Iterable[Any]) -> Message:
    """Like ``str.join``, for messages, options and text."""
    parts = list(parts)
    return Message(separator.join(["{}"] * len(parts)), *parts)


class Reader:
    """Words messages for Python. Other front ends override how things are named.

    `nouns` are its own words, such as ``arm="ligand"``. A plural needs giving only
    if it is more than an "s", as in ``arms="sets of conditions"``.
    """

    template = "python"

    def __init__(self, **nouns: str) -> None:
        self._nouns = nouns

    def word(self, said: object) -> str:
        """A message, or the one in an exception, as plain text."""
        message = Message.of(said)
        template = message.templates.get(self.template, message.templates["python"])
        return self.fill(template, message.values)

    def option(self, option: Option) -> str:
        """Such as "reward_range=(0, 100)"."""
        if option.value is None:
            return option.name
        if option.name == "method":
            return str(option.value)
        return f"{option.name}={_literal(option.value)}"

    def action(self, name: str) -> str:
        """What a user does, such as "tell"."""
        return name

    def noun(self, noun: str, plural: bool = False) -> str:
        """What this reader calls an arm, a pull, a reward or a case."""
        singular = self._nouns.get(noun, noun)
        return self._nouns.get(f"{noun}s", f"{singular}s") if plural else singular

    def count(self, number: int, noun: str) -> str:
        """Such as "1 pull" or "1,200 pulls"."""
        return f"{number:,} {self.noun(noun, number != 1)}"

    def fill(self, template: str, values: dict[str, Any]) -> str:
        """Put values and names into a template."""
        text, positions = [], map(str, range(len(values)))
        for literal, field, spec, conversion in Formatter().parse(template):
            text.append(_MARKUP.sub(self._name, literal))
            if field is not None:
                value = values[field or next(positions, "")]
                text.append(self._value(value, spec or "", conversion))
        return "".join(text)

    def _value(self, value: Any, spec: str, conversion: str | None) -> str:
        if isinstance(value, Message):
            return self.word(value)
        if isinstance(value, Option):
            return self.option(value)
        if _COUNTED_NOUN.fullmatch(spec):
            return self.count(value, spec)
        return format(Formatter().convert_field(value, conversion), spec)

    def _name(self, mark: re.Match[str]) -> str:
        if mark["action"]:
            return self.action(mark["action"])
        if mark["option"]:
            value = mark["literal"] and ast.literal_eval(mark["literal"])
            return self.option(Option(mark["option"], value))
        noun = self.noun(mark["noun"].lower(), bool(mark["plural"]))
        if mark["article"]:
            noun = f"{'an' if noun[0].lower() in 'aeiou' else 'a'} {noun}"
        return noun[0].upper() + noun[1:] if mark[0][1].isupper() else noun


class _OptionFinder(Reader):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def option(self, option: Option) -> str:
        self.found.append(option.name)
        return ""


def _rebuild(templates: dict[str, str], values: dict[str, Any]) -> Message:
    message = Message(templates["python"], **values)
    message.templates = templates
    return message


def _simple(value: Any) -> Any:
    """Python's own scalars for NumPy's, and an exception's message for itself."""
    if isinstance(value, BaseException):
        return Message.of(value)
    if isinstance(value, Option):
        return Option(value.name, _simple(value.value))
    if type(value) in (tuple, list):
        return type(value)(map(_simple, value))
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _literal(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_literal, value))})"
    return f"{value:.12g}" if isinstance(value, float) else repr(value)


def _encode(value: Any) -> Any:
    if isinstance(value, Message):
        return value.to_json()
    if isinstance(value, Option):
        return {"option": value.name, "value": _encode(value.value)}
    if isinstance(value, tuple | list):
        return [_encode(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    return value if isinstance(value, int | float | None) else str(value)


def _decode(stored: Any) -> Any:
    match stored:
        case {"templates": _}:
            return Message.from_json(stored)
        case {"option": name, "value": value}:
            return Option(name, _decode(value))
        case {"float": text}:
            return float(text)
        case list():
            return tuple(map(_decode, stored))
    return stored
