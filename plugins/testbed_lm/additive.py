"""Additive smoothing (Lidstone, 1920)."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed


class Additive(testbed.Smoother):
    """Add `alpha` to the count of every term of the vocabulary."""

    no_match: ClassVar[testbed.NoMatch] = "split"
    ignores_length: ClassVar[bool] = True

    alpha: float = Field(default=0.003, gt=0, description="The count added to each term. Laplace's rule has 1.")

    def probability(self, stats: testbed.Stats) -> np.ndarray:
        return (stats.tf + self.alpha) / (stats.length + self.alpha * stats.vocabulary)
