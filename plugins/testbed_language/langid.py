"""Barbaresi's py3langid, a fork of langid.py (Lui and Baldwin, ACL 2012).

The model is the package's. It is applied here to a whole batch at once, which is several times as fast.
"""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

import testbed
from testbed.formats import language_code, offsets_of, strings, to_bytes
from testbed_language.identifier import Examples, Identifier, Model
from testbed_language.words import occurrences

_GRAMS_A_WORD = 5
"""About how many n-grams the automaton finds for each word of running text."""
_LEAST_MATCHED, _PER_UNMATCHED = 0.5, 10
"""In every language that it knows, more than this share of the bytes end an n-gram. In other scripts fewer do."""
_RESTART = 0xFF
"""No UTF-8 has this byte, so it takes the automaton back to its start."""


class Py3Langid(Identifier):
    """Naive Bayes over byte n-grams, already trained on about 140 languages."""

    def prepare(self, examples: Examples) -> Model:
        trained = _trained()
        known = trained.columns
        languages = self.choices(examples) or tuple(sorted(known))
        if unknown := [language for language in languages if language not in known]:
            raise testbed.Error(f"the {self} does not know {', '.join(unknown)}. It knows: {', '.join(sorted(known))}.")
        first, last = ([known[language][end] for language in languages] for end in (0, -1))

        def assess(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
            scores, strangeness = trained.assess(texts)
            return np.maximum(scores[:, first], scores[:, last]), strangeness

        words = trained.words.tolist(), np.maximum(trained.word_shares[:, first], trained.word_shares[:, last])
        return Model(languages, lambda texts: assess(texts)[0], score_and_fit=assess, words=words)


@dataclass(frozen=True)
class _Trained:
    """`weights` are n-grams by classes. Each state of an automaton has a row of `moves`, and may end an n-gram."""

    weights: np.ndarray
    priors: np.ndarray
    classes: np.ndarray
    moves: np.ndarray
    rows: np.ndarray
    """Where each state's row starts."""
    features: np.ndarray
    longest: np.ndarray
    """The bytes of the longest n-gram."""
    typical: np.ndarray
    """The mean weight of an n-gram in each class's own texts."""
    spread: np.ndarray
    """Its standard deviation."""
    words: np.ndarray
    """The n-grams that are a whole word between two spaces, such as Nigerian Pidgin's `dey`."""
    word_shares: np.ndarray
    """Those words by classes: the share of running text that each is, or less, as longer n-grams hide it."""

    @functools.cached_property
    def columns(self) -> dict[str, list[int]]:
        """Each language's classes: one, or two if it has two scripts."""
        columns: dict[str, list[int]] = {}
        for column, label in enumerate(self.classes.tolist()):
            columns.setdefault(language_code(label), []).append(column)
        return columns

    def assess(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return texts by classes: log probabilities, with the package's own calibration for length.

        Beside them is how far a text's n-grams are rarer in its best class than that class's own would be, or fewer.
        """
        plain = [unicodedata.normalize("NFC", text.lower() if text.isupper() else text) for text in texts]
        data, offsets = to_bytes(strings(plain))
        sizes = np.maximum(np.diff(offsets), 1)
        data, offsets = np.insert(data, offsets[1:], _RESTART), offsets + np.arange(len(offsets))
        features = self.features.take(self._states(data))
        found = features >= 0
        matched = offsets_of(found)[offsets]
        counts = occurrences(features[found], matched.copy(), len(self.weights))
        counts.sum_duplicates()
        counts = counts.log1p()
        sums, totals = counts @ self.weights, counts.sum(axis=1)
        best = sums.argmax(axis=1)
        shortfall = self.typical[best] - sums[np.arange(len(best)), best] / np.maximum(totals, 1e-3)
        unmatched = np.maximum(_LEAST_MATCHED - np.diff(matched) / sizes, 0)
        strangeness = (shortfall / self.spread[best] + _PER_UNMATCHED * unmatched) * sizes**0.25
        scale = ((totals > 0) / np.sqrt(sizes)).astype(np.float32)
        return (sums + self.priors) * scale[:, None], strangeness

    def _states(self, data: np.ndarray) -> np.ndarray:
        """Return the state after each byte. It depends on only the last few, so all bytes can be stepped at once."""
        moves = np.full(len(data), self.rows[0]) | data
        for _ in range(int(self.longest[0]) - 1):
            np.bitwise_or(self.rows.take(self.moves.take(moves[:-1])), data[1:], out=moves[1:])
        states: np.ndarray = self.moves.take(moves)
        return states


@functools.cache
def _trained() -> _Trained:
    return _Trained(**_unpacked().arrays())


@testbed.artifact
def _unpacked(folder: Path) -> None:
    """The model takes over half a second to decompress, so its arrays are kept in the cache."""
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    weights, priors, classes, moves, rows, features = map(np.asarray, load_model(MODEL_DIR / MODEL_FILE))
    weights, rows = weights.astype(np.float32), rows.astype(np.int64) << 8
    typical = (np.exp(weights) * weights).sum(axis=0, dtype=np.float64)
    spread = np.sqrt((np.exp(weights) * weights**2).sum(axis=0, dtype=np.float64) - typical**2)
    paths = _paths(moves, rows)
    longest = [max(map(len, paths.values()))]
    words = {word: features[state] for state, path in paths.items() if features[state] >= 0 and (word := _word(path))}
    shares = np.exp(weights[list(words.values())]) * _GRAMS_A_WORD
    arrays = [weights, priors, classes, moves, rows, features, longest, typical, spread, list(words), shares]
    for field, array in zip(fields(_Trained), arrays, strict=True):
        np.save(folder / field.name, np.asarray(array))


def _paths(moves: np.ndarray, rows: np.ndarray) -> dict[int, bytes]:
    """Return the bytes that each state stands for, which are the shortest path to it."""
    paths, queue = {0: b""}, [0]
    for state in queue:
        for byte, after in enumerate(moves[rows[state] : rows[state] + 256].tolist()):
            if after not in paths:
                paths[after] = paths[state] + bytes([byte])
                queue.append(after)
    return paths


def _word(gram: bytes) -> str:
    """Return the word in lower case that an n-gram holds between two spaces, or nothing."""
    word = gram[1:-1].decode(errors="replace")
    return word if gram[:1] == gram[-1:] == b" " and word.isalpha() and word == word.casefold() else ""
