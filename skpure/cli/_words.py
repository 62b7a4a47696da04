"""The library's messages, with options in place of Python's names."""

import re

from skpure._messages import Message
from skpure._views.command_line import CommandLine
from skpure._workflow.methods import METHODS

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


def worded(said: object) -> str:
    """A message, an exception or a warning, for the command line."""
    message = Message.of(said)
    text = CommandLine().word(message)
    return in_options(text) if text == message else text
