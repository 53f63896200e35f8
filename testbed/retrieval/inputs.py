"""The results that a system starts from: a run made elsewhere, another system's, or a fusion of several."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from testbed import formats
from testbed.core.errors import Error, InputError, PluginError, blame
from testbed.core.task import Output
from testbed.data.run import Run, checked
from testbed.data.topic import Topic
from testbed.retrieval.collection import Collection
from testbed.retrieval.methods import Fusion
from testbed.retrieval.requests import Lists
from testbed.retrieval.system import RetrievalSystem


def given_results(system: RetrievalSystem, data: Collection, inputs: Mapping[str, Output]) -> Run:
    """Return them for the topics that are asked, without what those topics may not see."""
    if system.run is not None:
        run = formats.read_run(system.run, encoding=data.sources.encoding)
    elif system.fusion is not None:
        run = fuse(system.fusion, lists_of(system, data, inputs))
    else:
        run = Run.from_table(inputs[str(system.rerank)].table)
    if data.topic_ids is not None:
        run, topics = run.spelled_as(data.topic_ids).select(data.topic_ids), data.topics()
    else:
        run = run.spelled_as(data.judgments.topics) if "qrels" in data.sources else run
        topics = [Topic(topic, "") for topic in run.topics]
    timed = any(topic.time is not None and topic.last_id is None for topic in topics)
    if not (data.timed or system.drop_self):
        return run
    if timed and not data.has_docs:
        raise Error("the topics have times, and see only earlier documents; so [data] needs docs, for theirs")
    from testbed.retrieval.cutoffs import within_limits

    return within_limits(run, topics, system.drop_self, data.index(system) if timed else None)


def lists_of(
    system: RetrievalSystem, data: Collection, inputs: Mapping[str, Output], topics: Sequence[str] | None = None
) -> Lists:
    """Return the runs that a system fuses, for all topics or for some."""
    runs = formats.align([Run.from_table(inputs[name].table) for name in system.of])
    if (topics := topics or data.topic_ids) is not None:
        runs = [run.select(topics) for run in runs]
    queries = {name: inputs[name].extras["queries"] for name in system.of if "queries" in inputs[name].extras}
    return Lists(dict(zip(system.of, runs, strict=True)), queries)


def fuse(fusion: Fusion, lists: Lists) -> Run:
    """Apply a fusion, and hold its answer to the one order."""
    try:
        with blame(fusion):
            run = checked(fusion.fuse(lists), next(iter(lists.runs.values())).topics)
            return run.rescored(run.scores)
    except InputError as error:
        raise PluginError(f"{fusion}: {error}") from None
