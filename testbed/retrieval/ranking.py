"""Ask a ranker of any kind, and hold its answer to the rules."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from testbed.core import runtime
from testbed.core.errors import Error, InputError, PluginError, blame
from testbed.data.queries import Queries
from testbed.data.run import Run, checked, entry_keys
from testbed.data.topic import Topic
from testbed.formats import offsets_of
from testbed.retrieval.cutoffs import limits_of
from testbed.retrieval.engine import reference as plain
from testbed.retrieval.engine import search as engine
from testbed.retrieval.index.index import Index
from testbed.retrieval.ranker import Ranker, SumRanker
from testbed.retrieval.requests import Request

_TOPICS_IN_A_BATCH = 128


def rank(request: Request, ranker: Ranker | None, queries: Queries, depth: int) -> Run:
    """Search the index or, if the request has candidates, score each of them."""
    index, candidates = request.index, request.candidates
    if ranker is None:
        raise Error("the system needs a ranker")
    if isinstance(ranker, SumRanker):
        if candidates is not None:
            return plain.rescore(index, ranker, queries, candidates)
        return _search(request, ranker, queries, depth)
    try:
        with blame(ranker):
            run = on_index(checked(ranker.rank(request, queries, depth), request.ids), index).select(request.ids)
            run = run.rescored(run.scores)
    except InputError as error:
        raise PluginError(f"{ranker}: {error}") from None
    if candidates is None:
        return run.where(request.allows(run)).cut(depth)
    if not np.array_equal(np.sort(entry_keys(run)), np.sort(entry_keys(candidates))):
        raise PluginError(f"{ranker} must return a score for each of request.candidates, and for no other document")
    return run


def _search(request: Request, ranker: SumRanker, queries: Queries, depth: int) -> Run:
    """Search here or, under a cluster, in batches of topics. A topic's scores do not depend on its batch."""
    coupled = any(method.couples_units for method in ranker.methods())
    if runtime.cluster.get() is None or coupled or len(queries) <= _TOPICS_IN_A_BATCH:
        return engine.search(request.index, ranker, queries, depth, request.limits)
    batches = [
        (request.topics[start : start + _TOPICS_IN_A_BATCH], queries.part(start, start + _TOPICS_IN_A_BATCH))
        for start in range(0, len(queries), _TOPICS_IN_A_BATCH)
    ]
    search = functools.partial(_search_batch, request.index, ranker, depth, request.drop_self)
    sizes, docs, scores = map(np.concatenate, zip(*runtime.spread(search, batches), strict=True))
    return Run(queries.topics, offsets_of(sizes), docs, scores, request.index.ids)


def _search_batch(
    index: Index, ranker: SumRanker, depth: int, drop_self: bool, batch: tuple[Sequence[Topic], Queries]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    run = engine.search(index, ranker, batch[1], depth, limits_of(index, batch[0], drop_self))
    return run.sizes, run.docs, run.scores


def on_index(run: Run, index: Index) -> Run:
    """Return the run with the index's `ids`. A document that the index lacks is an error."""
    if run.ids is index.ids:
        return run
    docs = index.find_docs(run.ids)[run.docs]
    if (docs < 0).any():
        at = int(np.argmax(docs < 0))
        doc, topic = run.ids[int(run.docs[at])].as_py(), run.topics[run.rows[at]]
        raise InputError(f"topic {topic!r} has the result {doc!r}, which is not among the documents")
    return replace(run, docs=docs, ids=index.ids)


def scores_in_order_of(run: Run, other: Run) -> np.ndarray:
    """Return the scores of `run`, in the order in which `other` has the same entries."""
    scores = np.empty(len(run.scores))
    scores[np.argsort(entry_keys(other))] = run.scores[np.argsort(entry_keys(run))]
    return scores
