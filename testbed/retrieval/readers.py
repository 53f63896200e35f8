"""Rankers that read text, and need no terms."""

import secrets
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

import numpy as np

from testbed.core.errors import Error, PluginError
from testbed.data.queries import Queries
from testbed.data.run import Run
from testbed.retrieval.ranking import Ranker, Request, Space


class TextRanker(Ranker):
    """Reranks by reading the query beside each candidate's text. A topic with no text keeps its scores."""

    uses_terms: ClassVar[bool] = False
    reranks_only: ClassVar[bool] = True

    @abstractmethod
    def score(self, queries: Sequence[str], texts: Sequence[str]) -> Sequence[float] | np.ndarray:
        """Return a finite score for each pair of a query and a text. It gets the pairs of many topics at once."""

    def rank(self, request: Request, queries: Queries, depth: int) -> Run:
        if (given := request.candidates) is None:
            raise Error(f"the {self} only reranks")
        asked = np.array([bool(topic.text.strip()) for topic in request.topics], bool)[given.rows]
        if not asked.any():
            return given
        docs, which = np.unique(given.docs[asked], return_inverse=True)
        texts, scores = request.corpus.texts(docs).to_pylist(), given.scores.copy()
        found = self.score([request.topics[row].text for row in given.rows[asked]], [texts[at] for at in which])
        if np.shape(found) != which.shape:
            raise PluginError(f"{self} returned shape {np.shape(found)} for {len(which)} pairs; give one number each")
        scores[asked] = found
        return given.rescored(scores)


class VectorRanker(Ranker):
    """Ranks by the dot product of each document's vector with the one that the query model gives."""

    uses_terms: ClassVar[bool] = False

    @abstractmethod
    def space(self, request: Request) -> Space:
        """Return the request's documents as vectors."""

    def rank(self, request: Request, queries: Queries, depth: int) -> Run:
        space, model = self.space(request), request.query_model
        vectors = model.vectors(request, space) if model else space.queries([topic.text for topic in request.topics])
        return space.search(vectors, depth)


def ranker_of(function: Callable[[str, str], float]) -> TextRanker:
    """Return a function of a query and a text as a reranker. It may close over anything, so no run of it is reused."""
    name, token = getattr(function, "__name__", type(function).__name__), secrets.token_hex(8)

    class Function(TextRanker):
        def score(self, queries: Sequence[str], texts: Sequence[str]) -> list[float]:
            return [float(function(query, text)) for query, text in zip(queries, texts, strict=True)]

        def environment(self) -> Mapping[str, str]:
            return {f"function {name}": token}

    Function.__qualname__ = name
    return Function()
