"""Multinomial naive Bayes over letter n-grams (after Dunning, Statistical Identification of Language, 1994)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from testbed_language.identifier import Examples, Identifier, Model
from testbed_language.words import Words, find


class NaiveBayes(Identifier):
    """Sum the log probabilities of a text's n-grams, as counted in the training posts. Unseen n-grams are skipped."""

    longest: int = Field(default=5, ge=1, le=8, description="The longest n-gram, in letters.")
    alpha: float = Field(default=0.1, gt=0, le=1000, description="What is added to every count.")

    def prepare(self, examples: Examples) -> Model:
        examples = self.training(examples)
        known, sparse = Words.of([" ".join(texts) for texts in examples.values()]).gram_counts(self.longest)
        counts = sparse.toarray().T + self.alpha
        table = np.vstack([np.log(counts / counts.sum(axis=0)), np.zeros(len(examples))]).astype(np.float32)

        def score(texts: Sequence[str]) -> np.ndarray:
            keys, grams = Words.of(texts).gram_counts(self.longest)
            # Overlapping n-grams are far from independent, so the plain sum would be far too sure.
            return grams @ table[find(known, keys)] / np.sqrt(np.maximum(grams.sum(axis=1), 1))[:, None]

        return Model(tuple(examples), score)
