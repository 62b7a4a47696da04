"""The campaigns of one folder. No name leads out of it."""

import re
from pathlib import Path

_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.I)  # on Windows
_NAME = re.compile(r"\w[\w ()+,.'&-]{0,59}")


def campaigns_in(folder: Path) -> dict[str, Path]:
    """By name, the latest first. A link may point anywhere, so it is left out."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in _SUFFIXES and path.name.isprintable()
        if path.is_file() and not path.is_symlink()
    ]
    return {p.name: p for p in sorted(paths, key=lambda p: -p.stat().st_mtime)}


def new_path(folder: Path, name: str) -> Path:
    """The file for a new campaign of this name."""
    name = name.removesuffix(".db")
    if not _NAME.fullmatch(name) or _DEVICE.fullmatch(name):
        raise ValueError(
            "Give a name of up to 60 letters, digits, spaces and dashes. It will be "
            "the name of a file."
        )
    if f"{name}.db".casefold() in (path.name.casefold() for path in folder.iterdir()):
        raise ValueError(f"There is a campaign called {name} already.")
    return folder / f"{name}.db"
