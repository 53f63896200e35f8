"""Graph-based term selection, after Tsagkias, de Rijke and Weerkamp (WSDM 2011). The graph and the walk are *ours*."""

import numpy as np
from pydantic import Field

import testbed
from testbed_linking.parts import linked_text, part_of

_STEPS = 30
_OPENING = 25
"""About the number of terms in a title and a lead."""


class Graph(testbed.QueryModel):
    """Keep the terms of another query model that a random walk through the topic's text visits most.

    The walk starts at a term in proportion to its idf times its weight to the power ¾, and up to three times as often
    if the text has it early. It moves to a term that stands nearby, in the article or its linked posts, in proportion
    to its idf times how often it does.
    """

    base: testbed.QueryModel = testbed.named("field", "The query model that is cut down.")
    terms: int = Field(default=50, ge=1, description="The most terms that are kept.")
    window: int = Field(default=5, ge=1, le=50, description="Terms are neighbours up to this many places apart.")
    restart: float = Field(
        default=0.5, ge=0.15, le=1, description="The chance, at each step, that the walk starts anew."
    )

    def build(self, request: testbed.Request) -> testbed.Queries:
        queries, index = self.base.build(request), request.index
        idf = np.log((index.documents + 1) / (index.df[queries.terms] + 0.5))
        tokens = index.encode([_source(topic) for topic in request.topics])
        weights = np.zeros(len(queries.terms))
        for row in np.flatnonzero(queries.sizes):
            own = slice(queries.offsets[row], queries.offsets[row + 1])
            text = tokens.codes[tokens.offsets[row] : tokens.offsets[row + 1]]
            nodes = np.where(np.isin(text, queries.terms[own]), np.searchsorted(queries.terms[own], text), -1)
            weights[own] = self._walk(_starts(nodes, queries.weights[own], idf[own]), *self._edges(nodes), idf[own])
        return queries.reweighted(weights).top(self.terms).scaled_to(queries.lengths)

    def _edges(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each pair of neighbours in both directions. `nodes` is the text, with -1 for other terms."""
        gaps = range(1, self.window + 1)
        left, right = np.concatenate([nodes[:-gap] for gap in gaps]), np.concatenate([nodes[gap:] for gap in gaps])
        keep = (left >= 0) & (right >= 0) & (left != right)
        return np.concatenate([left[keep], right[keep]]), np.concatenate([right[keep], left[keep]])

    def _walk(self, start: np.ndarray, sources: np.ndarray, targets: np.ndarray, idf: np.ndarray) -> np.ndarray:
        """Return the share of its time that the walk spends at each term. At a term with no neighbour it restarts."""
        visits = start
        chances = (1 - self.restart) * idf[targets] / np.bincount(sources, idf[targets])[sources]
        for _ in range(_STEPS):
            moved = np.bincount(targets, visits[sources] * chances, len(start))
            visits = moved + (1 - moved.sum()) * start
        return visits


def _starts(nodes: np.ndarray, weights: np.ndarray, idf: np.ndarray) -> np.ndarray:
    """Return the chance of starting at each term. News puts what matters first."""
    first = np.full(len(weights), np.inf)
    np.minimum.at(first, nodes[nodes >= 0], np.flatnonzero(nodes >= 0))
    merits = np.maximum(weights, 0) ** 0.75 * idf * (1 + 2 * _OPENING / (_OPENING + first))
    return merits / (merits.sum() or 1)


def _source(topic: testbed.Topic) -> str:
    return "\n".join([part_of(topic, "all") or topic.text, linked_text(topic)])
