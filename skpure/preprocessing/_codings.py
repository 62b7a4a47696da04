"""How each kind of column becomes named terms. Every field is a JSON value."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from skpure._log_scale import LogScale, guess_log_scale
from skpure.preprocessing._input import ParsedColumn

_N_LETTERS = sys.maxunicode + 1
_MOST_TERMS = 5000  # of a text column: rarer ones add width, and link few arms


class TermValues(NamedTuple):
    """A value for each arm and term. A name is the end of a feature's name."""

    names: list[str]
    values: sparse.csr_array


def _tally(rows: Iterable[Iterable[str]]) -> TermValues:
    """How often each row holds each term."""
    columns: dict[str, int] = {}
    indices, ends = [], [0]
    for row in rows:
        indices += [columns.setdefault(term, len(columns)) for term in row]
        ends.append(len(indices))
    shape = (len(ends) - 1, len(columns))
    counts = sparse.csr_array((np.ones(len(indices)), indices, ends), shape=shape)
    counts.sum_duplicates()
    return TermValues(list(columns), counts)


@dataclass(frozen=True)
class Coding:
    """No terms at all, as for a label."""

    @classmethod
    def learn(cls, cells: ParsedColumn) -> Self:
        """The coding that suits these cells."""
        return cls()

    def extended(self, cells: ParsedColumn, n_known: int) -> Self:
        """A coding for more cells, which gives the first `n_known` the same terms."""
        return self

    def terms(self, cells: ParsedColumn) -> TermValues:
        """Every term that these cells have."""
        return _tally(() for _ in cells.texts)


@dataclass(frozen=True)
class Levels(Coding):
    """An indicator for each level."""

    def terms(self, cells: ParsedColumn) -> TermValues:
        return _tally([f"={text}"] for text in cells.texts)


@dataclass(frozen=True)
class Letters(Coding):
    """An indicator for each letter at each position."""

    def terms(self, cells: ParsedColumn) -> TermValues:
        letters = np.array(cells.texts).view(np.uint32).reshape(len(cells.texts), -1)
        rows, positions = np.nonzero(letters)  # shorter texts are padded with zeros
        columns, keys = pd.factorize(positions * _N_LETTERS + letters[rows, positions])
        names = [f"[{key // _N_LETTERS}]={chr(key % _N_LETTERS)}" for key in keys]
        entries = np.ones(len(rows)), (rows, columns)
        return TermValues(
            names, sparse.csr_array(entries, shape=(len(letters), len(names)))
        )


@dataclass(frozen=True)
class Numbers(Coding):
    """The standardised number. Any other cell is a level, at the numbers' mean."""

    log: list[float] | None  # the fields of a LogScale
    center: float
    scale: float  # 0 if the numbers were all equal: then they are levels too

    @classmethod
    def learn(cls, cells: ParsedColumn) -> Self:
        values = cells.numbers[~np.isnan(cells.numbers)]
        if not len(values) or values.min() == values.max():
            return cls(None, 0.0, 0.0)
        log = guess_log_scale(values)
        values = log(values) if log else values
        size = np.abs(values).max()  # the squares of 1e200 would overflow
        values = values / size
        center, scale = float(size * values.mean()), float(size * values.std())
        return cls([*map(float, log)] if log else None, center, scale)

    def extended(self, cells: ParsedColumn, n_known: int) -> Self:
        """A setting that was constant gets its scale now, and counts from there."""
        first = cells.numbers[0]
        if self.scale or (cells.numbers[:n_known] != first).any():
            return self
        learnt = self.learn(cells)
        center = LogScale(*learnt.log)(cells.numbers)[0] if learnt.log else first
        return replace(learnt, center=float(center))

    def terms(self, cells: ParsedColumn) -> TermValues:
        with np.errstate(all="ignore"):
            values = LogScale(*self.log)(cells.numbers) if self.log else cells.numbers
            values = (values - self.center) / self.scale
        is_level = ~np.isfinite(values)
        names, counts = _tally([f"={text}"] for text in cells.texts_at(is_level))
        ends = np.r_[0, np.cumsum(is_level)]
        shape = (len(values), len(names))
        levels = sparse.csr_array((counts.data, counts.indices, ends), shape=shape)
        if not self.scale:
            return TermValues(names, levels)
        amounts = sparse.csr_array(np.where(is_level, 0, values)[:, None])
        return TermValues(["", *names], sparse.hstack([amounts, levels], format="csr"))


def has_words(texts: Sequence[str]) -> bool:
    """Whether most texts have spaces, unlike SMILES or codes."""
    return 2 * sum(" " in text for text in texts) > sum(map(bool, texts))


@dataclass(frozen=True)
class Text(Coding):
    """TF-IDF of words, or of runs of characters for the likes of SMILES."""

    by_words: bool
    weights: dict[str, float]  # each term's inverse document frequency

    @classmethod
    def learn(cls, cells: ParsedColumn) -> Self:
        blank = cls(has_words(cells.texts), {})
        return replace(blank, weights=blank._weigh(cells.texts, _MOST_TERMS))

    def extended(self, cells: ParsedColumn, n_known: int) -> Self:
        """A term that no known text has weighs as much as the rarest known one."""
        used = self._weigh(cells.texts[:n_known], None)
        found = self._weigh(cells.texts[n_known:], _MOST_TERMS)
        rarest = max(self.weights.values(), default=1.0)
        new = {term: rarest for term in found if term not in used}
        return replace(self, weights=new | self.weights)

    def terms(self, cells: ParsedColumn) -> TermValues:
        if not self.weights:
            return super().terms(cells)
        vectorizer = self._vectorizer(vocabulary=list(self.weights))
        vectorizer.idf_ = np.array(list(self.weights.values()))
        values = sparse.csr_array(vectorizer.transform(cells.texts))
        return TermValues([f":{term}" for term in self.weights], values)

    def _weigh(self, texts: Sequence[str], most: int | None) -> dict[str, float]:
        if not any(map(str.strip, texts)):
            return {}
        fitted = self._vectorizer(max_features=most).fit(texts)
        terms = fitted.get_feature_names_out()
        return dict(zip(terms.tolist(), fitted.idf_.tolist(), strict=True))

    def _vectorizer(self, **options: Any) -> TfidfVectorizer:
        if self.by_words:
            return TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", **options)
        return TfidfVectorizer(
            analyzer="char", ngram_range=(1, 3), lowercase=False, **options
        )


CODINGS: dict[str, type[Coding]] = {
    "numeric": Numbers,
    "categorical": Levels,
    "text": Text,
    "sequence": Letters,
    "label": Coding,
}
