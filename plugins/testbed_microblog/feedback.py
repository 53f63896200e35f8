"""Likeness to the top posts, as a prior (ours; after Rocchio, 1971)."""

import numpy as np
from pydantic import Field

import testbed
from testbed_microblog.leaders import leaders, trust, words_of
from testbed_microblog.posts import distinct, idf, topics_of


class Feedback(testbed.Prior):
    """The root of a post's weighted mean cosine with the top posts other than itself, scaled so that the best has 1.

    Words count once, by idf. Those of the query do not count, since the ranker has judged them already.
    """

    docs: int = Field(default=30, ge=1, le=500, description="How many top posts count, after near copies are dropped.")

    def log_values(self, candidates: testbed.Candidates) -> np.ndarray:
        index, run, queries = candidates.index, candidates.run, candidates.queries
        docs, places = distinct(run.docs, index)
        words, leads = words_of(index, docs), leaders(index, run, self.docs)
        squares = idf(index.df, index.documents) ** 2
        values, centre = np.zeros(len(run.docs)), np.zeros(index.vocabulary)
        for entries, asked in zip(topics_of(run), topics_of(queries), strict=True):
            terms, top, rows = queries.terms[asked], np.flatnonzero(leads[entries]), words[places[entries]]
            of_query, squares[terms] = squares[terms], 0
            norms = np.sqrt(np.maximum(rows @ squares, 1))
            shares, best = trust(len(top)) / norms[top], rows[top]
            np.add.at(centre, best.indices, np.repeat(shares, np.diff(best.indptr)) * squares[best.indices])
            likeness = rows @ centre
            likeness[top] -= shares * (best @ squares)
            likeness = np.where(likeness > 1e-9, likeness / norms, 0)
            values[entries] = np.sqrt(likeness / (likeness.max(initial=0) or 1))
            squares[terms], centre[best.indices] = of_query, 0
        return values
