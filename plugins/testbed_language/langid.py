"""Barbaresi's py3langid, a fork of langid.py (Lui and Baldwin, ACL 2012)."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import testbed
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
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
