"""A command line with the names of columns in braces."""

import difflib
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence

from skpure._text import one_line
from skpure.oracles._errors import SetupError

_FIELD = re.compile(r"(?P<doubled>\{)?\{(?P<name>[^{}]+)\}(?(doubled)\})")
_JSON_OBJECT = re.compile(r"""\s*(["']).*\1\s*:""", re.S)
_CLOSE = 0.8  # difflib's likeness: one slip in five letters, but not {print $dose}
# cmd.exe acts on these, and splits at the second set unless spaces get a value quoted.
_UNSAFE_IN_BATCH = re.compile(r'["&|<>^%!\r\n]|^\S*[,;=]\S*$')


class Template:
    """Fills in a command. It refuses at once what would go wrong on every pull."""

    def __init__(
        self, command: Sequence[str], columns: Mapping[str, Sequence[str]]
    ) -> None:
        if "-encodedCommand" in command:
            raise ValueError(
                "PowerShell has turned a {placeholder} into -encodedCommand. Put each "
                "in quotes, as in '{ligand}'."
            )
        self._names = {key: n for n in columns for key in (n.casefold(), n)}
        self._names |= {name: name for name in columns if name != "seed"}
        self._arguments = list(map(self._parse, command))
        self.names = {name for parts in self._arguments for name in parts[1::2]}
        if command[0].lower().rstrip(". ").endswith((".bat", ".cmd")):
            for name in self.names:
                _refuse_unsafe(command[0], name, columns[name])

    def fill(self, values: Mapping[str, str]) -> list[str]:
        """The arguments, with these values of the columns."""
        program, *arguments = (
            "".join(values[part] if i % 2 else part for i, part in enumerate(parts))
            for parts in self._arguments
        )
        # A column in the place of the program may hold whole commands.
        if self._arguments[0][::2] == ["", ""] and not shutil.which(program):
            return [*_split(program), *arguments]
        return [program, *arguments]

    def column(self, name: str) -> str:
        """The column that a placeholder with this name would stand for."""
        if found := self._names.get(name, self._names.get(name.casefold())):
            return found
        known = ", ".join(dict.fromkeys(self._names.values()))
        raise ValueError(f"There is no column {name!r}, only {known}.")

    def _parse(self, argument: str) -> list[str]:
        """Plain text and the names of columns, by turns."""
        parts, end = [""], 0
        for field in _FIELD.finditer(argument):
            parts[-1] += argument[end : field.start()]
            end, text = field.end(), field["name"]
            name = self._names.get(text, self._names.get(text.casefold()))
            is_slip = name is None and self._is_meant_as_name(text)
            if field["doubled"] and (name or is_slip or text.isalnum()):
                parts[-1] += f"{{{text}}}"
            elif name:
                parts += [name, ""]
            elif is_slip:
                known = ", ".join(dict.fromkeys(self._names.values()))
                raise ValueError(
                    f"There is no column {text!r}, only {known}. To pass {{{text}}} as "
                    f"it is, write {{{{{text}}}}}."
                )
            else:  # such as JSON, or a program for awk
                parts[-1] += field[0]
        parts[-1] += argument[end:]
        return parts

    def _is_meant_as_name(self, text: str) -> bool:
        if _JSON_OBJECT.match(text):
            return False
        names = list(map(_letters, self._names))
        stem = re.split("[:!]", text)[0]  # as in Python's {dose:.2f}
        return text.isidentifier() or any(
            difflib.get_close_matches(_letters(each), names, 1, _CLOSE)
            for each in (text, stem)
        )


def _split(command: str) -> list[str]:
    """A command's words. Quotes keep spaces, and backslashes stay, as in paths."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    try:
        return list(words) or [command]
    except ValueError as error:
        raise SetupError(f"Cannot start {one_line(command, 200)}: {error}.") from None


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name


def _refuse_unsafe(program: str, name: str, cells: Sequence[str]) -> None:
    if cell := next(filter(_UNSAFE_IN_BATCH.search, cells), None):
        raise ValueError(
            f"Windows runs {program} through cmd.exe, which would act on the {name} "
            f"{one_line(cell, 60)!r}. Run the program that it starts, or pass {{arm}}."
        )
