"""A language model for short posts (Massoudi, Tsagkias, de Rijke and Weerkamp, ECIR 2011)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

import testbed


class ShortPost(testbed.SumRanker):
    """Query likelihood in which a post has each term once however often it repeats it, in the background too."""

    likelihood: ClassVar[bool] = True

    smoother: testbed.Smoother = testbed.named("dirichlet", "Estimates P(term | post) from those counts.")

    _postings: int

    def prepare(self, index: testbed.Index, queries: testbed.Queries) -> Self:
        prepared = self.model_copy(update={"smoother": self.smoother.prepare(index)})
        prepared._postings = int(index.distinct.sum())
        return prepared

    def sums(self) -> Sequence[testbed.Sum]:
        return [testbed.Sum(self._weight, True, self.smoother.no_match, self.smoother.ignores_length)]

    def _weight(self, stats: testbed.Stats) -> np.ndarray:
        once = stats.replace(
            tf=np.minimum(stats.tf, 1),
            length=lambda: stats.distinct,
            cf=lambda: stats.df,
            background=lambda: stats.df / self._postings,
            tokens=self._postings,
            mean_length=self._postings / stats.documents,
        )
        return stats.query_weight * np.log(self.smoother.probability(once))
