"""Searching, fusing and scoring from Python, with no experiment and no store."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from testbed.core.errors import Error
from testbed.core.task import Output, Sources
from testbed.data.run import Run, align, spilled
from testbed.formats.trec.qrels import read_qrels
from testbed.formats.trec.runs import read_run
from testbed.retrieval.collection import Collection
from testbed.retrieval.evaluation import DEFAULT_MEASURES
from testbed.retrieval.methods import Fusion, Lists
from testbed.retrieval.shelf import Shelf
from testbed.retrieval.stages import given
from testbed.retrieval.stages.pipeline import Pipeline
from testbed.retrieval.system import RetrievalSystem

if TYPE_CHECKING:
    from testbed.retrieval.engine.explanation import Explanation

log = logging.getLogger("testbed")


def search(
    index: Any, topics: Any, ranker: Any = None, depth: int = 1000, *, encoding: str = "utf-8", **keys: Any
) -> Run:
    """Rank the documents of an index, or of anything that `build_index` takes, for some topics.

    `keys` are those of a system: `query_model`, `priors`, `drop_self` and so on. `rerank` is a run, or a run's file.
    The ranker is BM25 by default; when reranking without one, the given scores stay. `skip_duplicates=True` is as for
    `read_corpus`.
    """
    batches = search_batches(index, topics, ranker, depth, encoding=encoding, **keys)
    first, second = next(batches), next(batches, None)
    return first if second is None else spilled(itertools.chain([first, second], batches))


def search_batches(
    index: Any, topics: Any, ranker: Any = None, depth: int = 1000, *, encoding: str = "utf-8", **keys: Any
) -> Iterator[Run]:
    """Search as `search` does, and yield the run a batch of topics at a time."""
    pipeline = _pipeline(index, topics, encoding, {"ranker": ranker, "depth": depth, **keys})
    return (results.run for results in pipeline.run())


def explain(
    index: Any, query: str, doc: str, ranker: Any = "bm25", *, topics: Any = None, encoding: str = "utf-8", **keys: Any
) -> "Explanation":
    """Take one document's score apart, term by term and prior by prior. The other arguments are as for `search`.

    `query` is a text or, with `topics`, the id of one of those.
    """
    from testbed.retrieval import explaining

    topic, topics = ("query", {"query": query}) if topics is None else (str(query), topics)
    return explaining.explain(_pipeline(index, topics, encoding, {"ranker": ranker, **keys}), topic, str(doc))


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
    read = [read_run(run, encoding=encoding) for run in named.values()]
    spelling = next((run.topics for run in read if run.topics), ())
    aligned = align([run.spelled_as(spelling) for run in read])
    return given.fuse(fusion, Lists(dict(zip(named, aligned, strict=True)))).cut(depth)


def evaluate(
    run: Any,
    qrels: Any,
    measures: Sequence[Any] = DEFAULT_MEASURES,
    *,
    per_topic: bool = False,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Return each measure over all judged topics or, `per_topic`, a mapping of topic to value for each.

    A measure is a name, an instance of `RankingMeasure`, or an object of ir-measures.
    """
    from testbed.retrieval.evaluation.contract import RankingMeasure
    from testbed.retrieval.evaluation.judgments import Judgments
    from testbed.retrieval.evaluation.measures import measure
    from testbed.retrieval.evaluation.scoring import score

    single = isinstance(measures, str | RankingMeasure)
    given = list(measures) if isinstance(measures, Iterable) and not single else [measures]
    asked = {measure(each).name if isinstance(each, RankingMeasure) else str(each): measure(each) for each in given}
    judgments = Judgments(read_qrels(qrels, encoding=encoding))
    scores = score(judgments, [read_run(run, encoding=encoding)], given)
    for note in scores.notes:
        log.warning("%s", note)
    if per_topic:
        return {
            name: dict(zip(judgments.topics, scores.rows[m.name].tolist(), strict=True)) for name, m in asked.items()
        }
    return {name: function(scores.rows) for name, function in asked.items()}


def _pipeline(docs: Any, topics: Any, encoding: str, keys: dict[str, Any]) -> Pipeline:
    from testbed.retrieval.index.index import Index

    upstream = {}
    if keys.get("rerank") is not None:
        upstream["given"] = Output(read_run(keys["rerank"], encoding=encoding).to_table())
        keys["rerank"] = "given"
    elif keys["ranker"] is None:
        keys["ranker"] = "bm25"
    topics = list(topics) if isinstance(topics, Iterator | tuple) else topics
    if isinstance(docs, Index):
        if keys.get("tokenizer") or keys.get("doc_fields"):
            raise Error("an index has its tokenizer and its fields already: give those to build_index")
        keys["tokenizer"] = docs.tokenizer
    sources, skip_duplicates = Sources({"docs": docs, "topics": topics}, encoding), keys.pop("skip_duplicates", False)
    data = Collection(sources, shelf=Shelf(0), skip_duplicates=skip_duplicates)
    return Pipeline(RetrievalSystem.parse(keys), data, upstream)
