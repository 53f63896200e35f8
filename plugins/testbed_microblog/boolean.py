"""Boolean search, newest first: the baseline of Massoudi, Tsagkias, de Rijke and Weerkamp (ECIR 2011)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field

import testbed
from testbed_microblog.posts import times_of


class Boolean(testbed.Ranker):
    """The posts that have the query's terms, scored by their time; or all alike, if the collection has no times.

    In a reranking, the posts that do not match follow, also newest first.
    """

    match: Literal["all", "any"] = Field(default="all", description="Whether a post needs all the terms, or any one.")

    def rank(self, request: testbed.Request, queries: testbed.Queries, depth: int) -> testbed.Run:
        index, newest = request.index, _Newest(needs_all=self.match == "all")
        timed = "time" in index.fields
        newest._times = times_of(index, np.arange(index.documents)) if timed else np.ones(index.documents)
        newest._penalty = np.ptp(newest._times) + 1
        run = request.search(queries, depth, newest)
        return run if request.candidates is not None else run.where(run.scores >= newest._times.min())


class _Newest(testbed.SumRanker):
    """Scores a post by its time, and puts one with too few of the terms below every post that has enough."""

    needs_all: bool

    _times: np.ndarray
    _needed: np.ndarray
    _penalty: float

    def prepare(self, index: testbed.Index, queries: testbed.Queries) -> Self:
        prepared = self.model_copy()
        prepared._needed = queries.sizes if self.needs_all else np.ones(len(queries))
        return prepared

    def sums(self) -> Sequence[testbed.Sum]:
        return [testbed.Sum(lambda stats: np.minimum(stats.tf, 1), no_match="zero", ignores_length=True)]

    def finish(self, sums: Sequence[np.ndarray], block: testbed.Block) -> np.ndarray:
        return self._times[block.docs] - self._penalty * (sums[0] < self._needed[block.queries])
