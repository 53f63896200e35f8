"""Absolute discounting (Ney, Essen and Kneser, 1994; Zhai and Lafferty, SIGIR 2001)."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed


class Absolute(testbed.Smoother):
    """Take `delta` from the count of each seen term, and share it out as the collection does."""

    no_match: ClassVar[testbed.NoMatch] = "split"

    delta: float = Field(default=0.7, gt=0, le=1, description="What each seen term gives up. More smooths more.")

    def probability(self, stats: testbed.Stats) -> np.ndarray:
        count = np.maximum(stats.tf - self.delta, 0) + self.delta * stats.distinct * stats.background
        return np.where(stats.length > 0, count / np.maximum(stats.length, 1), stats.background)
