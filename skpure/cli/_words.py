"""The library's messages, with options in place of Python's names."""

import re
from typing import Any

from skpure._messages import Message, Option, Reader

METHODS = {
    "bayesian": "BayesianIdentifier",
    "certified": "CertifiedIdentifier",
    "adaptive": "AdaptiveElimination",
    "fixed": "FixedElimination",
    "anytime": "AnytimeElimination",
    "neural": "NeuralElimination",
    "rage": "RAGE",
    "action": "ActionElimination",
}
METHOD_OF = {identifier: method for method, identifier in METHODS.items()}

_OPTIONS = {
    "reward_range": "--reward-range",
    "max_pulls": "--budget",
    "max_repeats": "--max-repeats",
    "n_best and threshold": "--n-best and --threshold",
    "n_best": "--n-best",
    "This identifier": "This method",
    "n_cases": "the number of cases",
    "random_state": "--seed",
    "on_failure": "--on-failure",
    "trust_features=False": "--no-trust-features",
    "greater_is_better=False": "--minimize",
    # RAGE is a name, and may also be a user's protein.
    **{name: f"--method {m}" for m, name in METHODS.items() if m != "rage"},
}
_NAME = re.compile(
    r"(?<!\w)'[^']*'"  # what is quoted is the user's own text
    rf"|(?<![\w/])(?P<name>{'|'.join(_OPTIONS)}|(?:threshold|epsilon|noise)(?==))\b"
    r"(?!\.\w)(?:=(?:\((?P<pair>[^()]*)\)|(?P<value>\S+)))?"
)


def in_options(message: str) -> str:
    """Such as "--reward-range 0 100" for "reward_range=(0, 100)"."""

    def option(match: re.Match[str]) -> str:
        if not (name := match["name"]):
            return match[0]
        value = match["value"] or (match["pair"] or "").replace(",", "")
        return f"{_OPTIONS.get(name, f'--{name}')} {value}".rstrip()

    return _NAME.sub(option, message)


_FLAGS = {"max_pulls": "budget", "random_state": "seed"}


class CommandLine(Reader):
    """Words messages with options in place of Python's names."""

    template = "command_line"

    def option(self, option: Option) -> str:
        """Such as "--reward-range 0 100"."""
        name, value = option.name, option.value
        if name == "n_cases":  # it is counted, not given
            return "the number of cases"
        if name == "greater_is_better":
            return "no --minimize" if value else "--minimize"
        flag = _FLAGS.get(name, name.replace("_", "-"))
        if value is None or isinstance(value, bool):
            return f"--{'no-' * (value is False)}{flag}"
        if name == "method":
            value = METHOD_OF.get(value, value)
        values = value if isinstance(value, tuple | list) else [value]
        return " ".join([f"--{flag}", *map(_typed, values)])

    def action(self, name: str) -> str:
        """The command, in quotation marks."""
        return f'"skpure {name}"'


def _typed(value: Any) -> str:
    """As it is typed in a shell."""
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return text if re.fullmatch(r"[\w.,:=/+-]+", text) else f'"{text}"'


def worded(said: object) -> str:
    """A message, an exception or a warning, for the command line."""
    message = Message.of(said)
    text = CommandLine().word(message)
    return in_options(text) if text == message else text
