"""The six combinations of normalised scores (Fox and Shaw, TREC-2, 1994)."""

import numpy as np
from pydantic import Field

import testbed
from testbed_fusion.norms import Norm, normalised
from testbed_fusion.pool import Pool
from testbed_fusion.voting import Comparing, Voting


class _Comb(Voting):
    norm: Norm = Field(default="min-max", description="How each run's scores are scaled within a topic.")

    def votes(self, name: str, run: testbed.Run, pool: Pool) -> np.ndarray:
        return normalised(name, run, self.norm)


class CombSUM(_Comb):
    """The sum of a document's scores."""


class CombMNZ(_Comb):
    """The sum of a document's scores, times the number of runs that have it."""

    def multiplier(self, pool: Pool) -> np.ndarray:
        return pool.voters


class CombANZ(_Comb):
    """The mean of a document's scores, over the runs that have it."""

    def multiplier(self, pool: Pool) -> np.ndarray:
        return 1 / pool.voters


class CombMAX(_Comb, Comparing):
    """The highest of a document's scores."""

    def combine(self, votes: np.ndarray, weights: np.ndarray, pool: Pool) -> np.ndarray:
        return np.fmax.reduce(votes * weights)


class CombMIN(_Comb, Comparing):
    """The lowest of a document's scores, over the runs that have it."""

    def combine(self, votes: np.ndarray, weights: np.ndarray, pool: Pool) -> np.ndarray:
        return np.fmin.reduce(votes * weights)


class CombMED(_Comb, Comparing):
    """The median of a document's scores, over the runs that have it."""

    def combine(self, votes: np.ndarray, weights: np.ndarray, pool: Pool) -> np.ndarray:
        ordered, count = np.sort(votes * weights, axis=0), pool.voters  # NaN sorts last
        return np.take_along_axis(ordered, np.array([(count - 1) // 2, count // 2]), axis=0).mean(axis=0)
