"""A smoother."""

import numpy as np
from pydantic import Field

import testbed


class Example(testbed.Smoother):
    """Dirichlet smoothing whose prior grows with the number of different terms in the document."""

    per_term: float = Field(
        default=5.0, gt=0, description="The tokens that the collection adds for each distinct term."
    )

    def probability(self, stats: testbed.Stats) -> np.ndarray:
        mu = self.per_term * (stats.distinct + 1)
        return (stats.tf + mu * stats.background) / (stats.length + mu)
