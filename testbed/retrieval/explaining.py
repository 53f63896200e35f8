"""Follow one document through a system's stages, for one topic."""

import unicodedata
from dataclasses import replace

import numpy as np

from testbed.core.errors import Error
from testbed.data.queries import Queries
from testbed.data.run import Run
from testbed.data.topic import match_topics
from testbed.formats.cells.columns import shown
from testbed.retrieval.engine import explanation
from testbed.retrieval.engine.explanation import Evidence, Explanation
from testbed.retrieval.methods import SumRanker
from testbed.retrieval.ranking import Request
from testbed.retrieval.stages.combine import Combine
from testbed.retrieval.stages.pipeline import Pipeline
from testbed.retrieval.stages.rank import Rescore
from testbed.retrieval.stages.stage import Results
from testbed.retrieval.virtual import VirtualRanker


def explain(pipeline: Pipeline, topic: str, doc: str) -> Explanation:
    """Take the ranker's score apart, and add what the system combines it with."""
    system, last = pipeline.system, pipeline.stages[-1]
    if system.ranker is None:
        raise Error("the system has no ranker of its own; explain a system that it takes")
    if not isinstance(system.ranker, SumRanker | VirtualRanker):
        raise Error(f"the {system.ranker} is no sum over the query's terms, so its score cannot be taken apart")
    if system.learns:
        raise Error("the system learns from judgments, so run it in an experiment, and explain the stored run")
    topic = _spelled(topic, pipeline.data.topic_ids or [])
    count = len(pipeline.stages) - 1 if isinstance(last, Combine) or system.searches else 1
    results = next(some for some in pipeline.through(count, [topic]) if topic in some.request.ids)
    request = results.request.only([row := results.request.ids.index(topic)])
    if (number := int(request.corpus.find_docs([unicodedata.normalize("NFC", doc)])[0])) < 0:
        raise Error(f"no document has the id {doc!r}")
    found = _by_terms(*Rescore(system, pipeline.data, pipeline.inputs).posed(request), system.ranker, number)
    found = replace(found, absent=_why_absent(request, found, number))
    if isinstance(last, Combine) and not found.absent:
        return replace(found, evidence=_evidence(last, results, row, number))
    return found


def _spelled(topic: str, ids: list[str]) -> str:
    """Return a topic's id as the topics spell it: `1` may be `MB001`."""
    try:
        return match_topics([topic], ids)[topic]
    except Error:
        raise Error(f"no topic has the id {topic!r}. They start with: {', '.join(map(shown, ids[:5]))}.") from None


def _by_terms(request: Request, queries: Queries, ranker: SumRanker | VirtualRanker, doc: int) -> Explanation:
    if isinstance(ranker, VirtualRanker):
        index, formula = ranker._for_engine(request, queries)
        found = explanation.explain(index, formula, index.queries, doc)
        return found if ranker.uses_terms else replace(found, length=None)
    return explanation.explain(request.index, ranker, queries, doc)


def _why_absent(request: Request, found: Explanation, doc: int) -> str | None:
    if not request.allows(Run(request.ids, np.arange(2), np.array([doc]), np.zeros(1), request.corpus.ids))[0]:
        return "The topic may not see it, by its time or by drop_self."
    if request.candidates is not None:
        return None if doc in request.candidates.docs else "It is not among the results that are reranked."
    if not any(part.tf for part in found.terms):
        return "It has none of the terms, so a search does not return it."
    return None


def _evidence(stage: Combine, results: Results, row: int, doc: int) -> list[Evidence]:
    (entry,) = np.flatnonzero((results.run.rows == row) & (results.run.docs == doc))
    system, share = stage.system, float(stage.system.first_stage_weight)
    scaled = share or not (system.ranker and system.ranker.likelihood)
    names = [f"{system.ranker}{', scaled' * bool(scaled)}", "first stage, scaled", *map(str, system.priors)]
    weights = [1 - share, share, *(float(prior.weight) for prior in system.priors)]
    values = [float(some[entry]) for some in stage._evidence(results)]
    ranked, first_stage, *priors = map(Evidence, names, weights, values)
    return [ranked, *[first_stage] * bool(share), *priors]
