"""How each kind of column becomes named terms. Every field is a JSON value."""

import math
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from skpure._log_scale import LogScale, guess_log_scale
from skpure.preprocessing._input import Cells

_N_LETTERS = sys.maxunicode + 1
_MOST_TERMS = 5000  # of a text column: rarer ones add width, and link few arms


class Terms(NamedTuple):
    """A value for each arm and term. A name is the end of a feature's name."""

    names: list[str]
    values: sparse.csr_array


def _tally(rows: Iterable[Iterable[str]]) -> Terms:
    """How often each row holds each term."""
    columns: dict[str, int] = {}
    indices, ends = [], [0]
    for row in rows:
        indices += [columns.setdefault(term, len(columns)) for term in row]
        ends.append(len(indices))
    shape = (len(ends) - 1, len(columns))
    counts = sparse.csr_array((np.ones(len(indices)), indices, ends), shape=shape)
    counts.sum_duplicates()
    return Terms(list(columns), counts)


@dataclass(frozen=True)
class Coding:
    """No terms at all, as for a label."""

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        """The coding that suits these cells."""
        return cls()

    def terms(self, cells: Cells) -> Terms:
        """Every term that these cells have."""
        return _tally(() for _ in cells.texts)


@dataclass(frozen=True)
class Levels(Coding):
    """An indicator for each level."""

    def terms(self, cells: Cells) -> Terms:
        return _tally([f"={text}"] for text in cells.texts)


@dataclass(frozen=True)
class Letters(Coding):
    """An indicator for each letter at each position."""

    def terms(self, cells: Cells) -> Terms:
        letters = np.array(cells.texts).view(np.uint32).reshape(len(cells.texts), -1)
        rows, positions = np.nonzero(letters)  # shorter texts are padded with zeros
        columns, keys = pd.factorize(positions * _N_LETTERS + letters[rows, positions])
        names = [f"[{key // _N_LETTERS}]={chr(key % _N_LETTERS)}" for key in keys]
        entries = np.ones(len(rows)), (rows, columns)
        return Terms(names, sparse.csr_array(entries, shape=(len(letters), len(names))))


@dataclass(frozen=True)
class Numbers(Coding):
    """The standardised number. Any other cell is a level, at the numbers' mean."""

    log: list[float] | None  # the fields of a LogScale
    center: float
    scale: float  # 0 if the numbers were all equal: then they are levels too

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        values = cells.numbers[~np.isnan(cells.numbers)]
        if not len(values) or values.min() == values.max():
            return cls(None, 0.0, 0.0)
        log = guess_log_scale(values)
        values = log(values) if log else values
        size = np.abs(values).max()  # the squares of 1e200 would overflow
        values = values / size
        center, scale = float(size * values.mean()), float(size * values.std())
        return cls([*map(float, log)] if log else None, center, scale)

    def terms(self, cells: Cells) -> Terms:
        with np.errstate(all="ignore"):
            values = LogScale(*self.log)(cells.numbers) if self.log else cells.numbers
            values = (values - self.center) / self.scale
        is_level = ~np.isfinite(values)
        names, counts = _tally([f"={text}"] for text in cells.texts_at(is_level))
        ends = np.r_[0, np.cumsum(is_level)]
        shape = (len(values), len(names))
        levels = sparse.csr_array((counts.data, counts.indices, ends), shape=shape)
        if not self.scale:
            return Terms(names, levels)
        amounts = sparse.csr_array(np.where(is_level, 0, values)[:, None])
        return Terms(["", *names], sparse.hstack([amounts, levels], format="csr"))


def has_words(texts: Sequence[str]) -> bool:
    """Whether most texts have spaces, unlike SMILES or codes."""
    return 2 * sum(" " in text for text in texts) > sum(map(bool, texts))


@dataclass(frozen=True)
class Text(Coding):
    """TF-IDF of words, or of runs of characters for the likes of SMILES."""

    by_words: bool
    weights: dict[str, float]  # ln((1 + n) / (1 + texts with the term)) + 1

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        blank = cls(has_words(cells.texts), {})
        split, n_texts = blank._splitter(), len(cells.texts)
        uses: Counter[str] = Counter()
        holders: Counter[str] = Counter()
        for terms in map(split, cells.texts):
            uses.update(terms)
            holders.update(set(terms))
        weights = {
            term: math.log((1 + n_texts) / (1 + holders[term])) + 1
            for term, _ in uses.most_common(_MOST_TERMS)
        }
        return replace(blank, weights=weights)

    def terms(self, cells: Cells) -> Terms:
        rows = map(self._splitter(), cells.texts)
        names, counts = _tally(filter(self.weights.__contains__, row) for row in rows)
        if names:
            counts.data *= np.array([self.weights[n] for n in names])[counts.indices]
            counts = normalize(counts)
        return Terms([f":{name}" for name in names], counts)

    def _splitter(self) -> Any:
        if self.by_words:
            return CountVectorizer(token_pattern=r"\w+|[^\w\s]").build_analyzer()
        runs = CountVectorizer(analyzer="char", ngram_range=(1, 3), lowercase=False)
        return runs.build_analyzer()


CODINGS: dict[str, type[Coding]] = {
    "numeric": Numbers,
    "categorical": Levels,
    "text": Text,
    "sequence": Letters,
    "label": Coding,
}
