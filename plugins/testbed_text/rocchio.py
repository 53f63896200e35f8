"""Rocchio's feedback (1971), from the top documents alone."""

import numpy as np
from pydantic import Field

import testbed


class Rocchio(testbed.QueryModel):
    """Move a query towards the mean of its top documents: in the space of terms, or in that of a ranker's vectors.

    Terms are weighted by (1 + log tf) × idf, in a vector of length 1 for each document.
    """

    base: testbed.QueryModel = testbed.named("text", "The query model that is moved.")
    docs: int = Field(default=5, ge=1, description="How many top documents are taken to be relevant.")
    original: float = Field(default=0.6, ge=0, le=1, description="The original query's share.")
    terms: int = Field(default=20, ge=1, description="How many terms of the mean are added. Vectors are added whole.")

    def build(self, request: testbed.Request) -> testbed.Queries:
        queries, index = self.base.build(request), request.index
        if self.original == 1 or not len(queries.terms):
            return queries
        top = request.feedback(queries, self.docs).cut(self.docs)
        found = index.vectors(top.docs)
        entries, terms = np.repeat(np.arange(len(top.docs)), np.diff(found.offsets)), found.terms.astype(np.int64)
        weights = (1 + np.log(found.counts.astype(float))) * np.log((index.documents + 1) / (index.df[terms] + 0.5))
        weights /= np.sqrt(np.bincount(entries, weights**2))[entries]
        added = testbed.Queries.of(queries.topics, top.rows[entries], terms, weights).top(self.terms)
        kept = np.where(added.sizes > 0, self.original, 1)
        return queries.scaled_to(kept * queries.lengths) + added.scaled_to((1 - kept) * queries.lengths)

    def vectors(self, request: testbed.Request, space: testbed.Space) -> np.ndarray:
        vectors, given = self.base.vectors(request, space), request.candidates
        top = (space.search(vectors, self.docs) if given is None else given).cut(self.docs)
        sums, sizes = np.zeros(vectors.shape), top.sizes[:, None]
        np.add.at(sums, top.rows, space.documents(top.docs))
        moved = self.original * vectors + (1 - self.original) * sums / np.maximum(sizes, 1)
        return np.where(sizes > 0, moved, vectors)
