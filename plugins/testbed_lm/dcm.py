"""The Dirichlet compound multinomial: the Bayesian model of Tsagkias, de Rijke and Weerkamp (SIGIR 2011).

The form is ours.
"""

from __future__ import annotations

from typing import ClassVar, Self

import numpy as np
from pydantic import Field

import testbed
from testbed_lm.urns import log_rising, require_counts


class DCM(testbed.TermRanker):
    """The log probability of drawing the query from an urn to which each drawn ball returns with a copy."""

    likelihood: ClassVar[bool] = True
    no_match: ClassVar[testbed.NoMatch] = "split"
    ignores_length: ClassVar[bool] = True

    mu: float = Field(
        default=3000.0, gt=0, description="How many tokens the collection adds. More also makes repeats count more."
    )

    def prepare(self, index: testbed.Index, queries: testbed.Queries) -> Self:
        require_counts(self, queries)
        return self

    def weight(self, stats: testbed.Stats) -> np.ndarray:
        return log_rising(stats.tf + self.mu * stats.background, stats.query_weight)

    def offset(self, stats: testbed.Stats) -> np.ndarray:
        return -log_rising(stats.length + self.mu, stats.query_length)
