"""Messages as the command line words them: with options, not Python's names."""

import re
from typing import Any

from skpure._messages import Option, Reader
from skpure._workflow.methods import METHOD_OF

_FLAGS = {
    "case_groups": "case-group",
    "case_weights": "case-weight",
    "max_pulls": "budget",
    "outcomes": "outcome",
    "random_state": "seed",
    "references": "reference",
}


class CommandLine(Reader):
    """The reader at a terminal."""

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
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return text if re.fullmatch(r"[\w.,:=/+-]+", text) else f'"{text}"'
