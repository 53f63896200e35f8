"""Ranking by the best passage, of any length: a maximal-scoring segment (Karlin and Altschul, PNAS 1990).

The scores of its terms are ours.
"""

from itertools import pairwise
from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed
from testbed.formats import offsets_of

_TOKENS_AT_ONCE = 1 << 21


class Rarity(testbed.TermRanker):
    """What a document's shared terms are worth together, which none of its passages can exceed."""

    no_match: ClassVar[testbed.NoMatch] = "zero"
    ignores_length: ClassVar[bool] = True

    def weight(self, stats: testbed.Stats) -> np.ndarray:
        return np.clip(stats.query_weight, 0, 1) / stats.df * (stats.tf > 0)


class BestPassage(testbed.Ranker):
    """The most that any stretch of the document gains: 1/df for each query term, less `cost` for each token crossed.

    A term counts once, at its first place in the document, and times its query weight if that is under 1. It is made
    for word bigrams, of which a copied passage has many rare ones close together.
    """

    cost: float = Field(
        default=0.01, ge=0, description="What a passage pays for each token. At 0 it is the whole document."
    )
    pool: int = Field(
        default=1000,
        ge=1,
        description="Without `rerank`, how many documents it reads: those best as a whole. Or `depth`, if more.",
    )

    def rank(self, request: testbed.Request, queries: testbed.Queries, depth: int) -> testbed.Run:
        index, run = request.index, request.candidates
        if run is None:
            run = request.search(queries, max(depth, self.pool), Rarity())
        by_term, by_doc = np.argsort(queries.terms, kind="stable"), np.argsort(run.docs, kind="stable")
        gains = Rarity().weight(index.stats(queries.terms, tf=1, query_weight=queries.weights))[by_term]
        askers = offsets_of(np.bincount(queries.terms, minlength=index.vocabulary)), queries.rows[by_term], gains
        docs, counts = np.unique(run.docs, return_counts=True)
        entries, scores = offsets_of(counts), np.empty(len(run.docs))
        cuts = np.flatnonzero(np.diff(np.cumsum(index.lengths[docs]) // _TOKENS_AT_ONCE, prepend=-1)).tolist()
        for first, last in testbed.progress(list(pairwise([*cuts, len(docs)])), "Reading passages"):
            tokens, some = index.encode(index.texts(docs[first:last])), by_doc[entries[first] : entries[last]]
            wanted = offsets_of(counts[first:last]), run.rows[some]
            scores[some] = _best_passages(tokens.codes, tokens.offsets, askers, wanted, len(queries), self.cost)
        return run.rescored(np.where(queries.sizes[run.rows] > 0, scores, run.scores))


@testbed.compiled
def _best_passages(
    codes: np.ndarray,
    offsets: np.ndarray,
    askers: tuple[np.ndarray, np.ndarray, np.ndarray],
    wanted: tuple[np.ndarray, np.ndarray],
    queries: int,
    cost: float,
) -> np.ndarray:
    """Read each document once, for all queries. `askers` has each term's queries, and `wanted` each document's."""
    (of_terms, rows, gains), (of_docs, wanted_rows) = askers, wanted
    current, best, latest = np.zeros(queries), np.zeros(queries), np.zeros(queries, np.int64)
    seen_in, scores = np.full(len(of_terms), -1, np.int32), np.empty(len(wanted_rows))
    for doc in range(len(offsets) - 1):
        for row in wanted_rows[of_docs[doc] : of_docs[doc + 1]]:
            current[row] = best[row] = 0
        for place in range(offsets[doc], offsets[doc + 1]):
            term = codes[place]
            if term >= 0 and seen_in[term] != doc:
                seen_in[term] = doc
                for entry in range(of_terms[term], of_terms[term + 1]):
                    row = rows[entry]
                    current[row] = max(current[row] - cost * (place - latest[row]), 0) + gains[entry]
                    best[row], latest[row] = max(best[row], current[row]), place
        for entry in range(of_docs[doc], of_docs[doc + 1]):
            scores[entry] = best[wanted_rows[entry]]
    return scores
