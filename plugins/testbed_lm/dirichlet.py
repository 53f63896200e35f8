"""Smoothing with a Dirichlet prior (Zhai and Lafferty, SIGIR 2001)."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed


class Dirichlet(testbed.Smoother):
    """Add `mu` tokens, drawn from the collection, to every document."""

    no_match: ClassVar[testbed.NoMatch] = "split"
    ignores_length: ClassVar[bool] = True

    mu: float = Field(default=1000.0, gt=0, description="How many tokens the collection adds. More smooths more.")

    def probability(self, stats: testbed.Stats) -> np.ndarray:
        return (stats.tf + self.mu * stats.background) / (stats.length + self.mu)
