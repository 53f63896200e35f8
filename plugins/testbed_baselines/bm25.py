"""BM25 (Robertson and others, TREC-3, 1994), in Lucene's variant but with true lengths."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed


class BM25(testbed.TermRanker):
    """Saturated term frequency times an idf that is never negative."""

    linear: ClassVar[bool] = True
    no_match: ClassVar[testbed.NoMatch] = "zero"

    k1: float = Field(default=1.2, ge=0, description="How slowly repeats of a term saturate. At 0 a term counts once.")
    b: float = Field(default=0.75, ge=0, le=1, description="How much a document's length counts against it.")

    def weight(self, stats: testbed.Stats) -> np.ndarray:
        idf = np.log((stats.documents + 1) / (stats.df + 0.5))
        saturation = self.k1 * (1 - self.b) + self.k1 * self.b / stats.mean_length * stats.length
        return stats.query_weight * idf * (stats.tf / (stats.tf + saturation))
