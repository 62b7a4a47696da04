"""Columns such as ligand.price, which describe the levels of another column."""

import re
import warnings
from collections.abc import Collection, Sequence

from skpure._messages import Message, Option
from skpure._tables.numbers import readings
from skpure._tables.table import Table
from skpure._text import fold

_PRICE = r"prices?|costs?|usd|eur|gbp|chf|[$€£¥]"
_STRUCTURE = r"smiles|smarts|selfies|inchi|structure|formula"
_LABEL = r"name|id|cas|inchikey|supplier|vendor|catalog(ue)?|sku|lot|notes?|comments?"
_WEIGHT = r"mw|mol(ecular|ar)?.?(weight|wt|mass)"
_MONEY = re.compile(r"[$€£¥]\s*\d.*|.*\d\s*[$€£¥].*")
_SMILES = re.compile(r"(?=.*(c1|C1|\(C\)|\(=O\)|\[\w+[-+]))[\w@+=#%./\\()\[\]-]{6,}")


def _mentions(words: str, name: str) -> bool:
    name = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", name, re.I))


def is_price(name: str) -> bool:
    """Whether a property's own name, after the dot, says that it is money."""
    return _mentions(_PRICE, name)


def is_label(name: str) -> bool:
    """Whether it says that the property names a level, and tells nothing of it."""
    return _mentions(_LABEL, name)


def is_structure(name: str, cells: Sequence[str]) -> bool:
    """Whether the name or the cells show a molecule's structure."""
    return _mentions(_STRUCTURE, name) or _mostly(_SMILES, cells)


def _mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in filled) > len(filled)


def refuse_loose_properties(
    table: Table, factors: Sequence[str], stated: Collection[str]
) -> None:
    """A ligand must not be combined with each other ligand's structure and price.

    Columns whose kind is `stated` are factors, whatever they look like.
    """
    sizes = {name: sum(map(bool, table.columns[name])) for name in factors}
    for position, name in enumerate(factors):
        if name in stated or sizes[name] < 2:
            continue
        cells, before = table.columns[name], factors[:position]
        is_money = is_price(name) or _mostly(_MONEY, cells)
        # A price may be missing, and may come first.
        owners = [
            other
            for other in (*before, *(factors[position + 1 :] if is_money else ()))
            if sizes[other] == sizes[name] or (is_money and sizes[other] > sizes[name])
        ]
        named = [other for other in owners if fold(name).startswith(fold(other))]
        is_description = is_money or is_structure(name, cells)
        is_description |= _mentions(f"{_WEIGHT}|{_LABEL}".replace("|id", ""), name)
        if not (named or (owners and is_description)):
            continue
        owner = (named or [other for other in owners if other in before] or owners)[-1]
        own = name[len(owner) :].strip(" _-:()") if named else name
        kind = "numeric" if all(readings(c) for c in cells if c) else "categorical"
        doubt = Message(
            "{}: {} looks like a property of each {}. If so, call it {}.{}. If it is a "
            "factor, to be combined with every {}, give {}.",
            *(table.source, name, owner, owner, own, owner, Option(kind, name)),
        )
        if is_description:
            raise ValueError(doubt)
        warnings.warn(doubt, stacklevel=2)  # ligand_loading is as likely a factor
