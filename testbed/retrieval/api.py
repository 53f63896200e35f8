"""Searching, fusing and scoring from Python, with no experiment and no store."""

from __future__ import annotations

import logging
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from testbed import formats
from testbed.core.errors import Error
from testbed.core.task import Output, Sources
from testbed.data.run import Run
from testbed.retrieval import inputs
from testbed.retrieval.collection import Collection
from testbed.retrieval.evaluation.measures import DEFAULT_MEASURES, measure
from testbed.retrieval.methods import Fusion
from testbed.retrieval.ranker import Ranker, SumRanker
from testbed.retrieval.requests import Lists
from testbed.retrieval.system import RetrievalSystem
from testbed.retrieval.task import results

if TYPE_CHECKING:
    from testbed.retrieval.engine.explanation import Explanation

log = logging.getLogger("testbed")


def search(
    index: Any, topics: Any, ranker: Any = None, depth: int = 1000, *, encoding: str = "utf-8", **keys: Any
) -> Run:
    """Rank the documents of an index, or of anything that `build_index` takes, for some topics.

    `keys` are those of a system: `query_model`, `priors`, `drop_self` and so on. `rerank` is a run, or a run's file.
    The ranker is BM25 by default; when reranking without one, the given scores stay.
    """
    upstream = {}
    if keys.get("rerank") is not None:
        upstream["given"] = Output(formats.read_run(keys["rerank"], encoding=encoding).to_table())
        keys["rerank"] = "given"
    ranker = "bm25" if ranker is None and not upstream else ranker
    system, data = _prepare(index, topics, encoding, {"ranker": ranker, "depth": depth, **keys})
    return results(system, data, upstream, with_queries=False)[0]


def explain(
    index: Any, query: str, doc: str, ranker: Any = "bm25", *, encoding: str = "utf-8", **keys: Any
) -> Explanation:
    """Take one document's score for one query apart, term by term. The arguments are as for `search`."""
    from testbed.retrieval import steps
    from testbed.retrieval.engine import explanation

    system, data = _prepare(index, {"query": query}, encoding, {"ranker": Ranker.of(ranker), **keys})
    if not isinstance(system.ranker, SumRanker):
        raise Error(f"the {system.ranker} is no sum over the query's terms, so its score cannot be taken apart")
    if system.priors or not system.searches:
        raise Error("explain takes the ranker's own score apart, so it takes no priors and nothing to rerank")
    request = steps.request_for(system, data, None)
    if (number := int(request.index.find_docs([unicodedata.normalize("NFC", doc)])[0])) < 0:
        raise Error(f"no document has the id {doc!r}")
    queries = steps.build_queries(system, request)
    if not len(queries.terms):
        raise Error("the query has no term that is in the collection")
    return explanation.explain(request.index, system.ranker, queries, number)


def fuse(
    runs: Sequence[Any] | Mapping[str, Any], fusion: Any = "rrf", depth: int = 1000, *, encoding: str = "utf-8"
) -> Run:
    """Fuse runs, or their files. Weights go by the keys of a mapping, or by position from `"1"`."""
    fusion = Fusion.of(fusion)
    if fusion.learns:
        raise Error(f"the {fusion} learns from judgments, so run it in an experiment")
    named = runs if isinstance(runs, Mapping) else {str(number): run for number, run in enumerate(runs, 1)}
    if not named or depth < 1:
        raise Error("fusing takes one run or more, and a depth of 1 or more")
    read = [formats.read_run(run, encoding=encoding) for run in named.values()]
    spelling = next((run.topics for run in read if run.topics), ())
    aligned = formats.align([run.spelled_as(spelling) for run in read])
    return inputs.fuse(fusion, Lists(dict(zip(named, aligned, strict=True)))).cut(depth)


def evaluate(
    run: Any,
    qrels: Any,
    measures: Sequence[Any] = DEFAULT_MEASURES,
    *,
    per_topic: bool = False,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Return each measure over all judged topics or, `per_topic`, a mapping of topic to value for each."""
    from testbed.retrieval.evaluation.judgments import Judgments

    asked = {str(name): measure(str(name)) for name in ([measures] if isinstance(measures, str) else measures)}
    judgments = Judgments(formats.read_qrels(qrels, encoding=encoding))
    scores = judgments.score(formats.read_run(run, encoding=encoding), list(asked))
    for note in scores.notes:
        log.info("%s", note)
    if per_topic:
        return {
            name: dict(zip(judgments.topics, scores.rows[m.name].tolist(), strict=True)) for name, m in asked.items()
        }
    return {name: function(scores.rows) for name, function in asked.items()}


def _prepare(docs: Any, topics: Any, encoding: str, keys: dict[str, Any]) -> tuple[RetrievalSystem, Collection]:
    from testbed.retrieval.index.index import Index

    topics = list(topics) if isinstance(topics, Iterator) else topics  # they may be read more than once
    if not isinstance(docs, Index):
        return RetrievalSystem.parse(keys), Collection(Sources({"docs": docs, "topics": topics}, encoding))
    if keys.get("tokenizer") or keys.get("doc_fields"):
        raise Error("an index has its tokenizer and its fields already: give those to build_index")
    system = RetrievalSystem.parse(keys | {"tokenizer": docs.tokenizer})
    return system, Collection(Sources({"topics": topics}, encoding), docs)
