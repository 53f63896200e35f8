"""The central hypergeometric log-odds model of Tsagkias, de Rijke and Weerkamp (SIGIR 2011). The form is ours."""

from __future__ import annotations

import math
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

import testbed
from testbed_lm.urns import log_rising, require_counts


class Urns(testbed.Ranker):
    """Has an urn for the document and one for the collection. Each holds `scale` balls for a token, and the query."""

    likelihood: ClassVar[bool] = True

    mu: float = Field(default=1000.0, gt=0, description="How many tokens the collection adds. More smooths more.")
    scale: float = Field(
        default=300.0,
        gt=0,
        description="Balls for each token. Large values rank as `multinomial`; small ones favour short documents.",
    )

    def balls(self, stats: testbed.Stats) -> np.ndarray:
        """Return how many balls of a term are left in the document's urn once the query is drawn."""
        return self.scale * (stats.tf + self.mu * stats.background)

    def all_balls(self, stats: testbed.Stats) -> np.ndarray:
        """Return how many are left in all."""
        return self.scale * (stats.length + self.mu)


class Hypergeometric(Urns, testbed.TermRanker):
    """The log odds of drawing the query, without replacement, from the document's urn against the collection's."""

    no_match: ClassVar[testbed.NoMatch] = "split"
    ignores_length: ClassVar[bool] = True

    replacement: bool = Field(
        default=False, description="The control: draw with replacement, from urns with one more ball of each term."
    )

    def prepare(self, index: testbed.Index, queries: testbed.Queries) -> Self:
        require_counts(self, queries)
        return self

    def weight(self, stats: testbed.Stats) -> np.ndarray:
        draws = stats.query_weight
        odds = self._log_ways(self.balls(stats), draws) - self._log_ways(self.scale * stats.cf, draws)
        return odds + draws * self._shift(stats)

    def offset(self, stats: testbed.Stats) -> np.ndarray:
        draws = stats.query_length
        pooled = self._log_ways(np.array(self.scale * stats.tokens), draws) - draws * self._shift(stats)
        return pooled - self._log_ways(self.all_balls(stats), draws)

    def _shift(self, stats: testbed.Stats) -> float:
        """Moved from the offset to each draw, so that a term's part is its log odds in a document of mean length."""
        return math.log(stats.tokens / (stats.mean_length + self.mu))

    def _log_ways(self, left: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Count the ordered draws. That is C(left + draws, draws) times draws!, which cancels in the odds."""
        return draws * np.log1p(left) if self.replacement else log_rising(left + 1, draws)
