"""Rank-order profiles of letter n-grams (Cavnar and Trenkle, N-Gram-Based Text Categorization, SDAIR 1994)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from testbed_language.identifier import Examples, Identifier, Model
from testbed_language.words import Words, find

_SHARPNESS = 6.0
"""Turns distances into log probabilities. It changes no answer, only how far priors can move one."""


class RankOrder(Identifier):
    """Choose the language whose commonest n-grams are least out of place in the text's own ranking."""

    longest: int = Field(default=5, ge=1, le=8, description="The longest n-gram, in letters.")
    size: int = Field(
        default=4000, ge=1, le=1_000_000, description="The ranks in a profile, and the distance of an n-gram it lacks."
    )

    def prepare(self, examples: Examples) -> Model:
        examples = self.training(examples)
        known, counts = Words.of([" ".join(texts) for texts in examples.values()]).gram_counts(self.longest)
        profiles = np.full((len(examples), len(known) + 1), -1)
        rows, columns, ranks = self._profiles(counts)
        profiles[rows, columns] = ranks

        def score(texts: Sequence[str]) -> np.ndarray:
            keys, grams = Words.of(texts).gram_counts(self.longest)
            rows, columns, ranks = self._profiles(grams)
            places = find(known, keys)[columns]
            distances = [
                np.bincount(rows, np.where(theirs < 0, self.size, np.abs(theirs - ranks)), len(texts))
                for theirs in (profile[places] for profile in profiles)
            ]
            scale = self.size * np.sqrt(np.maximum(np.bincount(rows, minlength=len(texts)), 1))
            return (-_SHARPNESS * np.array(distances) / scale).T

        return Model(tuple(examples), score)

    def _profiles(self, counts: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the row, n-gram and rank of each entry kept. A rank is the number of commoner n-grams."""
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        keys = (rows << 32) - counts.data.astype(np.int64)
        ranks = np.searchsorted(np.sort(keys), keys) - counts.indptr[rows]
        kept = ranks < self.size
        return rows[kept], counts.indices[kept], ranks[kept]
