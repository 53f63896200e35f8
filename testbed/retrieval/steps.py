"""Run a system that needs the index: build the queries, rank, add the other evidence, and cut."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from testbed.core.errors import PluginError, blame
from testbed.data.queries import Queries
from testbed.data.run import Run, concatenate
from testbed.data.topic import Topic
from testbed.retrieval import evidence, ranking
from testbed.retrieval.collection import Collection
from testbed.retrieval.requests import Request
from testbed.retrieval.system import RetrievalSystem


def rank(system: RetrievalSystem, data: Collection, given: Run | None) -> tuple[Run, Queries]:
    """Search or, with `given` results, rerank."""
    request = request_for(system, data, given)
    if system.priors or system.first_stage_weight:
        queries, batches = gather(system, data, request)
        run = concatenate([batch.combined(system).cut(system.depth) for batch in batches])
    else:
        queries = build_queries(system, request)
        run = ranking.rank(request, system.ranker, queries, system.depth)
    if given is not None and system.rerank_depth is not None:
        run = _with_tail(run, ranking.on_index(given, request.index), system.rerank_depth)
    return run.cut(system.depth), queries


def request_for(system: RetrievalSystem, data: Collection, given: Run | None) -> Request:
    if given is not None and system.ranker is None and data.topic_ids is None:
        topics = [Topic(topic, "") for topic in given.topics]
    else:
        topics = data.topics(system.topic_fields)
    index = data.index(system)
    if given is not None:
        given = ranking.on_index(given if system.rerank_depth is None else given.cut(system.rerank_depth), index)
    return Request(index, topics, system.ranker, system.drop_self, given, data.analyzed)


def build_queries(system: RetrievalSystem, request: Request) -> Queries:
    model = system.query_model
    with blame(model):
        queries = model.build(request)
    if fault := request.fault_in(queries):
        raise PluginError(f"{model} {fault}")
    return queries


def gather(system: RetrievalSystem, data: Collection, request: Request) -> tuple[Queries, Iterable[evidence.Evidence]]:
    """Return the queries and the evidence. Weights do not change those, so folds and cells share them."""
    if not evidence.fits_in_memory(request):
        queries = build_queries(system, request)
        return queries, evidence.gather(system, request, queries)

    def compute() -> tuple[Queries, list[evidence.Evidence]]:
        queries = build_queries(system, request)
        return queries, list(evidence.gather(system, request, queries))

    priors = tuple(prior.model_copy(update={"weight": 1.0}) for prior in system.priors)
    unweighted = system.model_copy(update={"priors": priors, "first_stage_weight": system.first_stage_weight != 0})
    given = request.candidates
    content = None if given is None else tuple(part.tobytes() for part in (given.offsets, given.docs, given.scores))
    return data.latest((unweighted.key(), request.ids, content), compute)


def _with_tail(head: Run, given: Run, depth: int) -> Run:
    """Put the results that were not reranked below those that were, in their order."""
    tail = given.where(given.ranks > depth)
    lowest = head.scores[head.offsets[1:][tail.rows] - 1]
    scores = lowest - tail.ranks * np.maximum(1, 1e-9 * np.abs(lowest))
    columns = (head.rows, tail.rows), (head.docs, tail.docs), (head.scores, scores)
    rows, docs, scores = map(np.concatenate, columns)
    return Run.ranked(head.topics, rows, docs, scores, head.ids)
