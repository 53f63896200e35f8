"""Lucene's rankers, as Pyserini sets them up (Lin and others, SIGIR 2021)."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

import testbed
from testbed_lucene import jvm
from testbed_lucene.searcher import Searcher


class Lucene(testbed.Ranker):
    """BM25 or Dirichlet query likelihood as Lucene computes them, with Anserini's RM3 if asked.

    It searches the terms of the system's tokenizer; with the tokenizer `lucene`, the results are Pyserini's. The
    defaults are Pyserini's too. It needs the extra `lucene`.
    """

    model: Literal["bm25", "qld"] = Field(default="bm25", description="Lucene's similarity.")
    k1: float = Field(default=0.9, ge=0, description="For bm25: how slowly repeats of a term saturate.")
    b: float = Field(default=0.4, ge=0, le=1, description="For bm25: how much a document's length counts against it.")
    mu: float = Field(default=1000.0, gt=0, description="For qld: the weight of the collection, in tokens.")
    rm3: bool = Field(default=False, description="Expand the query with terms of its top documents.")
    docs: int = Field(default=10, ge=1, description="For rm3: how many top documents are taken to be relevant.")
    terms: int = Field(default=10, ge=1, le=100_000, description="For rm3: how many of their terms are added.")
    original: float = Field(default=0.5, ge=0, le=1, description="For rm3: the original query's share of the weight.")

    def rank(self, request: testbed.Request, queries: testbed.Queries, depth: int) -> testbed.Run:
        if (queries.weights < 0).any():
            topic = queries.topics[queries.rows[np.argmin(queries.weights)]]
            raise testbed.Error(f"Lucene takes no negative weights, and the query of topic {topic!r} has one")
        with jvm.lock:
            if self.rm3:
                first = Searcher(request.index, self._similarity(), lowest_id_first=True)
                added = first.relevance_models(first.search(request, queries, self.docs).cut(self.docs), self.terms)
                queries = queries.scaled_to(self.original) + added.scaled_to(1 - self.original)
            return Searcher(request.index, self._similarity()).search(request, queries, depth)

    def environment(self) -> Mapping[str, str]:
        return jvm.versions()

    def _similarity(self) -> Any:
        if self.model == "bm25":
            return jvm.lucene("search.similarities.BM25Similarity")(self.k1, self.b)
        return jvm.lucene("search.similarities.LMDirichletSimilarity")(self.mu)

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        idle = {"mu": 'model = "qld"'} if self.model == "bm25" else dict.fromkeys(("k1", "b"), 'model = "bm25"')
        idle |= {} if self.rm3 else dict.fromkeys(("docs", "terms", "original"), "rm3 = true")
        for name, need in idle.items():
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} has no effect without {need}")
        return self
