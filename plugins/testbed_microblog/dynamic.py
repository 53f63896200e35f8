"""Dynamic query expansion (Massoudi, Tsagkias, de Rijke and Weerkamp, ECIR 2011).

Taking the top posts without their near copies, where the paper takes every post with a query term, is ours.
"""

from __future__ import annotations

import numpy as np
from pydantic import Field

import testbed
from testbed import formats
from testbed_microblog.leaders import SEARCHED_PER_LEADER, leaders, words_of
from testbed_microblog.posts import ages, idf, topics_of


class Dynamic(testbed.QueryModel):
    """Add the words that lately occurred with the query: each scores idf × Σ 2^(−age / half_life) over its posts."""

    base: testbed.QueryModel = testbed.named("text", "The query model that is expanded.")
    docs: int = Field(default=30, ge=1, le=500, description="How many top posts count, after near copies are dropped.")
    terms: int = Field(default=20, ge=1, description="How many words are added.")
    half_life: float = Field(default=168.0, gt=0, description="The age in hours at which a post counts half.")
    min_posts: int = Field(default=1, ge=1, description="A word must be in at least so many of those posts.")
    original: float = Field(default=0.5, ge=0, le=1, description="The original query's share of the weight.")

    def build(self, request: testbed.Request) -> testbed.Queries:
        index, queries = request.index, self.base.build(request)
        if self.original == 1 or not len(queries.terms):
            return queries
        top = request.feedback(queries, self.docs * SEARCHED_PER_LEADER)
        top = top.where(leaders(index, top, self.docs))
        words = words_of(index, top.docs).tocoo()
        rows, terms = top.rows[words.row], words.col
        posts = testbed.Queries.of(queries.topics, rows, terms)
        fresh = testbed.Queries.of(queries.topics, rows, terms, self._freshness(request, top)[words.row])
        scores = fresh.weights * idf(index.df[fresh.terms], index.documents) * (posts.weights >= self.min_posts)
        added = self._best(fresh.reweighted(scores), index)
        kept = np.where(added.sizes > 0, self.original, 1)
        return queries.scaled_to(kept * queries.lengths) + added.scaled_to((1 - kept) * queries.lengths)

    def _freshness(self, request: testbed.Request, top: testbed.Run) -> np.ndarray:
        """Return each post's decay over that of its topic's newest, and never quite 0."""
        halvings = ages(request, top) / self.half_life
        for entries in topics_of(top):
            halvings[entries] -= halvings[entries].min(initial=np.inf)
        return np.exp2(-np.minimum(halvings, 500))

    def _best(self, words: testbed.Queries, index: testbed.Index) -> testbed.Queries:
        """Keep the best words of each topic. Spelling settles a tie."""
        order = np.lexsort((index.terms.take(formats.to_arrow(words.terms)).to_pylist(), -words.weights, words.rows))
        weights = words.weights.copy()
        weights[order[np.arange(len(order)) - words.offsets[words.rows] >= self.terms]] = 0
        return words.reweighted(weights)
