"""Linear interpolation (Jelinek and Mercer, 1980; Zhai and Lafferty, SIGIR 2001)."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed


class JelinekMercer(testbed.Smoother):
    """Mix the document's model with the collection's, in a fixed proportion."""

    no_match: ClassVar[testbed.NoMatch] = "split"

    weight: float = Field(default=0.5, gt=0, le=1, description="The collection's share of the mixture, often called λ.")

    def probability(self, stats: testbed.Stats) -> np.ndarray:
        mixed = (1 - self.weight) * stats.tf / np.maximum(stats.length, 1) + self.weight * stats.background
        return np.where(stats.length > 0, mixed, stats.background)
