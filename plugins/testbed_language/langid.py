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


class Py3Langid(Identifier):
    """Naive Bayes over byte n-grams, already trained on about 140 languages."""

    def prepare(self, examples: Examples) -> Model:
        trained = _trained()
        known = trained.columns
        languages = self.choices(examples) or tuple(sorted(known))
        if unknown := [language for language in languages if language not in known]:
            raise testbed.Error(f"the {self} does not know {', '.join(unknown)}. It knows: {', '.join(sorted(known))}.")
        first, last = ([known[language][end] for language in languages] for end in (0, -1))

        def score(texts: Sequence[str]) -> np.ndarray:
            scores = trained.scores(texts)
            return np.maximum(scores[:, first], scores[:, last])

        return Model(languages, score)


@dataclass(frozen=True)
class _Trained:
    """`weights` are n-grams by classes. Each state of an automaton has a row of `moves`, and may end an n-gram."""

    weights: np.ndarray
    priors: np.ndarray
    classes: np.ndarray
    moves: np.ndarray
    rows: np.ndarray
    features: np.ndarray

    @functools.cached_property
    def columns(self) -> dict[str, list[int]]:
        """Each language's classes: one, or two if it has two scripts."""
        columns: dict[str, list[int]] = {}
        for column, label in enumerate(self.classes.tolist()):
            columns.setdefault(language_code(label), []).append(column)
        return columns

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """Return texts by classes: log probabilities, with the package's own calibration for length."""
        plain = [unicodedata.normalize("NFC", text.lower() if text.isupper() else text) for text in texts]
        data, offsets = to_bytes(strings(plain))
        features = self.features.take(self._states(data, offsets))
        found = features >= 0
        counts = occurrences(features[found], offsets_of(found)[offsets], len(self.weights))
        counts.sum_duplicates()
        scores = (counts.log1p() @ self.weights + self.priors) * (np.diff(counts.indptr) > 0)[:, None]
        return scores / np.sqrt(np.maximum(np.diff(offsets), 1))[:, None]

    def _states(self, data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return the state after each byte. It depends on only the last few, so all can be stepped until none moves."""
        starts = np.zeros(len(data) + 1, bool)
        starts[offsets] = True
        states, before = np.zeros((2, len(data)), np.int64)
        places = np.arange(len(data))
        while len(places):
            after = self.moves.take(self.rows.take(before).astype(np.int64) << 8 | data.take(places))
            moved = (after != states.take(places)) & ~starts.take(places + 1)
            states[places] = after
            places, before = places[moved] + 1, after[moved]
        return states


@functools.cache
def _trained() -> _Trained:
    return _Trained(**_unpacked().arrays())


@testbed.artifact
def _unpacked(folder: Path) -> None:
    """The model takes over half a second to decompress, so its arrays are kept in the cache."""
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    weights, *others = map(np.asarray, load_model(MODEL_DIR / MODEL_FILE))
    for field, array in zip(fields(_Trained), [weights.astype(np.float32), *others], strict=True):
        np.save(folder / field.name, array)
