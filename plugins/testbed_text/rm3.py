"""Relevance models (Lavrenko and Croft, SIGIR 2001), mixed with the query (Abdul-Jaleel and others, TREC 2004)."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
from pydantic import Field

import testbed
from testbed import formats

_DOCS_AT_ONCE = 2048


class RM3(testbed.QueryModel):
    """Expand a query with the terms that are likely in its top documents.

    A document counts by its likelihood, to the power 1/√(query length) so that the best does not take all, or else by
    its score over the best one's.
    """

    base: testbed.QueryModel = testbed.named("text", "The query model that is expanded.")
    docs: int = Field(default=10, ge=1, description="How many top documents are taken to be relevant.")
    terms: int = Field(default=10, ge=1, description="How many of their terms are added.")
    original: float = Field(default=0.5, ge=0, le=1, description="The original query's share of the weight.")
    idf: bool = Field(
        default=True,
        description="Choose terms by probability times idf, which keeps common words out, not by probability alone.",
    )

    def build(self, request: testbed.Request) -> testbed.Queries:
        queries = self.base.build(request)
        if self.original == 1 or not len(queries.terms):
            return queries
        top = request.feedback(queries, self.docs).cut(self.docs)
        weights = _likelihoods(top, queries) if request.feedback_is_likelihood else _shares(top)
        terms, probabilities = zip(*self._models(request.index, top, weights), strict=True)
        rows = np.repeat(np.arange(len(queries)), [len(chosen) for chosen in terms])
        added = testbed.Queries.of(queries.topics, rows, np.concatenate(terms), np.concatenate(probabilities))
        kept = np.where(added.sizes > 0, self.original, 1)
        return queries.scaled_to(kept * queries.lengths) + added.scaled_to((1 - kept) * queries.lengths)

    def _models(
        self, index: testbed.Index, top: testbed.Run, weights: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each topic's chosen terms, and their unnormalised probabilities."""
        rarity = np.log((index.documents + 1) / (index.df + 0.5)) if self.idf else np.ones(index.vocabulary)
        model = np.zeros(index.vocabulary)
        for terms, shares in self._evidence(index, top, weights / np.maximum(index.lengths[top.docs], 1)):
            np.add.at(model, terms, shares)
            chosen = self._best(terms, model[terms] * rarity[terms], index)
            yield chosen, model[chosen]
            model[terms] = 0

    def _evidence(
        self, index: testbed.Index, top: testbed.Run, weights: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield, for each topic, the terms of each of its documents and their weighted counts."""
        step = max(_DOCS_AT_ONCE // self.docs, 1)
        for start in range(0, len(top), step):
            bounds = top.offsets[start : start + step + 1]
            entries = slice(bounds[0], bounds[-1])
            vectors = index.vectors(top.docs[entries])
            shares = vectors.counts * np.repeat(weights[entries], np.diff(vectors.offsets))
            for first, last in itertools.pairwise(vectors.offsets[bounds - bounds[0]].tolist()):
                yield vectors.terms[first:last].astype(np.intp), shares[first:last]

    def _best(self, terms: np.ndarray, merits: np.ndarray, index: testbed.Index) -> np.ndarray:
        """Return the best distinct terms. Each is listed once for each document that has it."""
        if len(terms) > (enough := self.terms * self.docs):
            good = merits >= np.partition(merits, -enough)[-enough]
            terms, merits = terms[good], merits[good]
        terms, first = np.unique(terms, return_index=True)
        merits = merits[first]
        order = np.argsort(-merits)
        if len(order) > self.terms and merits[order[self.terms - 1]] == merits[order[self.terms]]:
            # Spelling settles a tie.
            order = np.lexsort((index.terms.take(formats.to_arrow(terms)).to_pylist(), -merits))
        return terms[order[: self.terms]]


def _likelihoods(top: testbed.Run, queries: testbed.Queries) -> np.ndarray:
    below_best = top.scores - top.scores[top.offsets[top.rows]]
    return np.exp(below_best / np.sqrt(np.maximum(queries.lengths[top.rows], 1)))


def _shares(top: testbed.Run) -> np.ndarray:
    """Return each score over its topic's best. Scores that are not all positive are first scaled to run from ½ to 1."""
    best, worst = top.scores[top.offsets[top.rows]], top.scores[top.offsets[top.rows + 1] - 1]
    return np.divide(top.scores, best, out=(1 + top.scaled_scores()) / 2, where=worst > 0)
