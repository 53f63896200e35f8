"""Lucene's search and Anserini's feedback, for weighted queries that keep to a request's limits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import testbed
from testbed import formats
from testbed_lucene import jvm
from testbed_lucene.mirror import CONTENTS, NUMBER, Mirror


class Searcher:
    """Searches an index with one of Lucene's similarities.

    Ties go to the highest id, as in any run, or else to the lowest, as Anserini picks its documents for feedback.
    """

    def __init__(self, index: testbed.Index, similarity: Any, lowest_id_first: bool = False) -> None:
        self.index, self.lowest_id_first = index, lowest_id_first
        self.mirror = index.remember(Mirror, lambda: Mirror(index))
        self.searcher = jvm.lucene("search.IndexSearcher")(self.mirror.reader.getContext())
        self.searcher.setSimilarity(similarity)
        self.searcher.setMaxClauseCount(2**31 - 1)

    def search(self, request: testbed.Request, queries: testbed.Queries, depth: int) -> testbed.Run:
        """Return the best `depth` documents that each topic may see or, when reranking, all of its candidates."""
        if (given := request.candidates) is not None:
            among = np.split(given.docs, given.offsets[1:-1])
            return self._run(queries.topics, [self._rescore(queries, row, among[row]) for row in range(len(queries))])
        found = [np.zeros((0, 2))] * len(queries)
        rows, asked = np.arange(len(queries)), depth + request.drop_self
        while True:  # a topic whose limits hide some of its hits asks for more
            for row in testbed.progress(rows.tolist(), "Searching with Lucene"):
                found[row] = self._hits(self._query(queries, row), asked)
            run = self._run(queries.topics, found)
            visible = run.where(request.allows(run))
            rows, asked = np.flatnonzero((visible.sizes < depth) & (run.sizes == asked)), 4 * asked
            if not len(rows):
                return visible.cut(depth)

    def relevance_models(self, top: testbed.Run, terms: int) -> testbed.Queries:
        """Return what Anserini's RM3 adds to each query, from its top documents."""
        top = top.where(top.scores > 0)  # the others have no weight, and may have no vector
        docs = int(top.sizes.max(initial=1))
        jvm.java("io.anserini.search.SearchCollection")  # or the reranker would load it, with the usual logger
        analyzer = jvm.lucene("analysis.core.WhitespaceAnalyzer")()
        reranker = jvm.java("io.anserini.rerank.lib.Rm3Reranker")(
            analyzer, None, CONTENTS, terms, docs, 0.0, False, True
        )
        models = [self._model(reranker, top, row) if size else {} for row, size in enumerate(top.sizes)]
        rows = np.repeat(np.arange(len(models)), [len(model) for model in models])
        numbers = self.index.find_terms([term for model in models for term in model])
        weights = np.array([weight for model in models for weight in model.values()], np.float64)
        return testbed.Queries.of(top.topics, rows, numbers, weights)

    def _model(self, reranker: Any, top: testbed.Run, row: int) -> dict[str, float]:
        entries = slice(top.offsets[row], top.offsets[row + 1])
        pairs = zip(top.docs[entries].tolist(), top.scores[entries].tolist(), strict=True)
        hits = jvm.lucene("search.TopDocs")(None, [jvm.lucene("search.ScoreDoc")(*pair) for pair in pairs])
        settings = jvm.java("io.anserini.search.SearchCollection$Args")()
        settings.hits = 1  # its own second search is not used
        no_tokens = jvm.java("java.util.ArrayList")()
        context = jvm.java("io.anserini.rerank.RerankerContext")(
            self.searcher, None, None, "", "", no_tokens, None, settings
        )
        reranker.rerank(jvm.java("io.anserini.search.ScoredDocs").fromTopDocs(hits, self.searcher), context)
        return jvm.plain(context.feedbackTerms)

    def _query(self, queries: testbed.Queries, row: int, only: Any = None) -> Any:
        builder, occur = jvm.lucene("search.BooleanQuery$Builder")(), jvm.lucene("search.BooleanClause$Occur")
        entries = slice(queries.offsets[row], queries.offsets[row + 1])
        terms, weights = self.mirror.spellings[queries.terms[entries]], queries.weights[entries].tolist()
        for term, weight in sorted(zip(terms, weights, strict=True)):
            query = jvm.lucene("search.TermQuery")(jvm.lucene("index.Term")(CONTENTS, term))
            builder.add(jvm.lucene("search.BoostQuery")(query, weight), occur.SHOULD)
        if only is not None:
            builder.add(only, occur.FILTER)
        return builder.build()

    def _rescore(self, queries: testbed.Queries, row: int, docs: np.ndarray) -> np.ndarray:
        only = jvm.lucene("document.NumericDocValuesField").newSlowSetQuery(NUMBER, *docs.tolist())
        return self._hits(self._query(queries, row, only), max(len(docs), 1))

    def _hits(self, query: Any, depth: int) -> np.ndarray:
        """Return a row of document and score for each hit."""
        depth = min(depth, len(self.index))
        if self.lowest_id_first:
            by = jvm.lucene("search.SortField")
            order = jvm.lucene("search.Sort")(by.FIELD_SCORE, by(None, jvm.lucene("search.SortField$Type").DOC, True))
            hits = [(hit.doc, hit.score) for hit in self.searcher.search(query, depth, order, True).scoreDocs]
        else:
            hits = [(hit["doc"], hit["score"]) for hit in jvm.plain(self.searcher.search(query, depth))["scoreDocs"]]
        return np.array(hits, np.float64).reshape(-1, 2)

    def _run(self, topics: Sequence[str], hits: Sequence[np.ndarray]) -> testbed.Run:
        docs, scores = np.concatenate([np.zeros((0, 2)), *hits]).T
        offsets = formats.offsets_of(np.array([len(own) for own in hits], np.int64))
        return testbed.Run(tuple(topics), offsets, docs.astype(np.int32), scores.copy(), self.index.ids)
