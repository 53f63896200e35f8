"""Query likelihood (Ponte and Croft, SIGIR 1998; Zhai and Lafferty, SIGIR 2001)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

import testbed


class Multinomial(testbed.SumRanker):
    """The log probability of drawing the query, with replacement, from the document's smoothed model."""

    likelihood: ClassVar[bool] = True

    smoother: testbed.Smoother = testbed.named("dirichlet", "Estimates P(term | document).")

    def prepare(self, index: testbed.Index, queries: testbed.Queries) -> Self:
        return self.model_copy(update={"smoother": self.smoother.prepare(index)})

    def sums(self) -> Sequence[testbed.Sum]:
        smoother = self.smoother
        return [testbed.Sum(self._weight, True, smoother.no_match, smoother.ignores_length)]

    def _weight(self, stats: testbed.Stats) -> np.ndarray:
        return stats.query_weight * np.log(self.smoother.probability(stats))
