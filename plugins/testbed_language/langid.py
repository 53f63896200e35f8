"""Barbaresi's py3langid, a fork of langid.py (Lui and Baldwin, ACL 2012)."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import testbed
from testbed_language.cache import cached_arrays
from testbed_language.codes import standard
from testbed_language.identifier import Examples, Identifier, Model


class Py3Langid(Identifier):
    """Naive Bayes over byte n-grams, already trained on about 140 languages."""

    def prepare(self, examples: Examples) -> Model:
        classifier = _classifier()
        labels = {standard(label): label for label in classifier.labels}
        languages = self.choices(examples) or tuple(sorted(labels))
        if unknown := [language for language in languages if language not in labels]:
            raise testbed.Error(
                f"the {self} does not know {', '.join(unknown)}. It knows: {', '.join(sorted(labels))}."
            )
        wanted = [labels[language] for language in languages]

        def score(texts: Sequence[str]) -> np.ndarray:
            scores = np.empty((len(texts), len(wanted)))
            for row, text in enumerate(texts):
                ranked = dict(classifier.rank(text))
                scores[row] = [ranked[label] for label in wanted]
                scores[row] /= math.sqrt(len(text.encode()) or 1)  # its own calibration
            return scores

        return Model(languages, score)


@functools.cache
def _classifier() -> Any:
    """Its model takes over half a second to decompress, so the arrays are kept in the cache."""
    from py3langid.langid import MODEL_DIR, MODEL_FILE, LanguageIdentifier
    from py3langid.modelio import load_model

    def build() -> list[np.ndarray]:
        return [np.asarray(part) for part in load_model(MODEL_DIR / MODEL_FILE)]

    names = ("weights", "priors", "classes", "moves", "rows", "features")
    weights, priors, classes, moves, rows, features = cached_arrays("py3langid", "", names, build)
    return LanguageIdentifier(weights, priors, classes.tolist(), moves.data, features.data, tk_row=rows.tolist())
