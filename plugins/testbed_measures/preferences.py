"""Measures of how far a ranking's order agrees with the order of the grades."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed


class Accuracy(testbed.RankingMeasure):
    """The chance that a relevant result is above one that is not. It is 0 with no relevant result."""

    sees_zeros: ClassVar[bool] = False
    rel: int = Field(default=1, ge=1, description="The lowest grade that is relevant.")

    def values(self, hits: testbed.Hits, truth: testbed.Truth) -> np.ndarray:
        hits = hits.at_least(self.rel)
        found = hits.count()
        return (found > 0) - self.share(hits.sum(hits.ranks - hits.so_far()), found * (hits.sizes - found))


class Compat(testbed.RankingMeasure):
    """The rank-biased overlap with the nearest ideal ranking (Clarke, Vtyurina and Smucker, TOIS 2021)."""

    sees_zeros: ClassVar[bool] = False
    p: float = Field(default=0.95, gt=0, le=1, description="The chance of reading on.")
    normalize: bool = Field(default=True, description="Divide by the ideal ranking's own overlap.")

    def values(self, hits: testbed.Hits, truth: testbed.Truth) -> np.ndarray:
        hits, ideal = hits.at_least(1), truth.ideal.at_least(1)
        values, judged = np.zeros(len(hits.sizes)), dict(ideal.by_topic())
        for row, own in hits.by_topic():
            grades = ideal.grades[judged[row]]
            depths = np.arange(1, max(hits.sizes[row], len(grades)) + 1)
            in_both = np.maximum(hits.ranks[own], _ideal_ranks(hits.grades[own], grades))
            overlap, weights = np.cumsum(np.bincount(in_both - 1, minlength=len(depths))), self.p ** (depths - 1)
            best = depths.clip(max=len(grades)) if self.normalize else depths
            values[row] = (weights * overlap / depths).sum() / (weights * best / depths).sum()
        return values


def _ideal_ranks(found: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """Return where results stand in the ideal ranking that, within each grade, follows the run."""
    order, ranks = np.argsort(-found, kind="stable"), np.zeros(len(found), np.int64)
    falling = -found[order]
    ranks[order] = np.searchsorted(-judged, falling) + np.arange(1, len(found) + 1) - np.searchsorted(falling, falling)
    return ranks
