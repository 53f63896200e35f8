"""The stages that ask a ranker: to retrieve from the whole collection, or to score given candidates again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from testbed.core.errors import PluginError, blame
from testbed.data.arrays import offsets_of
from testbed.data.queries import Queries
from testbed.data.run import Run
from testbed.retrieval.ranking import Request, rank
from testbed.retrieval.readers import VectorRanker
from testbed.retrieval.shelf import Ragged
from testbed.retrieval.stages.stage import Lesson, Results, Stage


class Rescore(Stage):
    """Scores every candidate."""

    def depth(self) -> int:
        return self.system.depth

    def apply(self, results: Results) -> Results:
        request, system = results.request, self.system

        def compute(rows: Sequence[int]) -> Ragged:
            asked, queries = self.posed(request if len(rows) == len(request.topics) else request.only(rows))
            run = rank(asked, system.ranker, queries, self.depth())
            return run.sizes, run.docs, run.scores

        sizes, docs, scores = self.shelved(
            f"rank {self.depth()}", [system.query_model, system.ranker], request, compute
        )
        return replace(results, run=Run(request.ids, offsets_of(sizes), docs, scores, request.corpus.ids))

    def posed(self, request: Request) -> tuple[Request, Queries]:
        """Return what the ranker gets: the query model's terms or, if it takes none, the texts that the model chose."""
        ranker, nothing = request.ranker, np.zeros(0, np.int32)
        if ranker is None or ranker.uses_terms:
            return request, request.queries
        if not isinstance(ranker, VectorRanker):
            with blame(model := self.system.query_model):
                chosen = zip(request.topics, model.texts(request), strict=True)
                request = replace(request, topics=[replace(topic, text=text) for topic, text in chosen])
        return request, Queries.of(request.ids, nothing, nothing)

    def queries(self, request: Request) -> Queries:
        """Return what the query model makes of a request. Its feedback may come from the ranker."""
        model = self.system.query_model

        def compute(rows: Sequence[int]) -> Ragged:
            asked = request if len(rows) == len(request.topics) else request.only(rows)
            with blame(model):
                queries = model.build(asked)
            if fault := asked.fault_in(queries):
                raise PluginError(f"{model} {fault}")
            return queries.sizes, queries.terms, queries.weights

        sizes, terms, weights = self.shelved("queries", [model, request.ranker], request, compute)
        return Queries(request.ids, offsets_of(sizes), terms, weights)

    def fit(self, lesson: Lesson) -> Iterator[dict[str, Any]]:
        yield {"query_model": lesson.fitted(self.system.query_model)}
        yield {"ranker": lesson.fitted(self.system.ranker)}


class Retrieve(Rescore):
    """Searches the collection. Priors come before the cut, so with those it gives every match."""

    def depth(self) -> int:
        return len(self.data.corpus()) if self.system.priors else self.system.depth
