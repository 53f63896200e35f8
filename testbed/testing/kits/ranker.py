"""A ranker."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed


class Example(testbed.TermRanker):
    """Log term frequency times idf, less for long documents. The score is `weight`, summed over the query's terms."""

    # These two only make it faster. If one stops being true, a search says so.
    linear: ClassVar[bool] = True
    no_match: ClassVar[testbed.NoMatch] = "zero"

    slope: float = Field(default=0.2, ge=0, lt=1, description="How much a document's length counts against it.")

    def weight(self, stats: testbed.Stats) -> np.ndarray:
        pivot = 1 - self.slope + self.slope * stats.length / stats.mean_length
        return stats.query_weight * np.log1p(stats.tf) * np.log1p(stats.documents / stats.df) / pivot
