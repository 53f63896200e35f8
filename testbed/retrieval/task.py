"""The retrieval task. Its steps are imported where they are used, so that a stored result loads none of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from testbed import formats
from testbed.core.errors import Error
from testbed.core.exhibits import Exhibit
from testbed.core.task import Job, Measure, Output, ScoredSystem, Scores, Sources, System, Task, Units
from testbed.data.run import Run
from testbed.retrieval.collection import Collection
from testbed.retrieval.evaluation import measures
from testbed.retrieval.system import RetrievalSystem

if TYPE_CHECKING:
    import pyarrow as pa

    from testbed.data.run import Run

_TIME_NOTE = "A topic sees only documents up to its time, but term statistics are those of the whole collection."


class Retrieval(Task[Collection, RetrievalSystem]):
    """Rank documents for topics, and score the rankings against relevance judgments."""

    system: ClassVar[type[System]] = RetrievalSystem
    data_keys: ClassVar[Mapping[str, str]] = {
        "docs": "The documents. Optional when nothing searches.",
        "topics": "The topics. Optional when nothing searches.",
        "qrels": "The relevance judgments.",
    }
    truth_keys: ClassVar[tuple[str, ...]] = ("qrels",)
    unit: ClassVar[str] = "topic"

    def load(self, sources: Sources) -> Collection:
        return Collection(sources)

    def units(self, data: Collection) -> Units:
        return Units(data.judgments.topics)

    def check(self, system: RetrievalSystem, data: Collection) -> None:
        if system.ranker is not None or system.priors:
            data.sources.need("docs")
        if system.ranker is not None:
            data.topics(system.topic_fields)

    def run(self, system: RetrievalSystem, data: Collection, job: Job) -> Output:
        run, queries = results(system, data, job.inputs)
        return Output(run.to_table(), {} if queries is None else {"queries": queries})

    def fit(self, system: RetrievalSystem, data: Collection, job: Job) -> RetrievalSystem:
        from testbed.retrieval.learning import fit

        return fit(system, data, job)

    def score(self, output: Output, data: Collection, measures: Sequence[str]) -> Scores:
        scores = data.judgments.score(Run.from_table(output.table), measures)
        return Scores(scores.rows, [*scores.notes, _TIME_NOTE]) if data.timed else scores

    def reads(self, system: RetrievalSystem, keys: Sequence[str]) -> tuple[str, ...]:
        """With no topic file, given results take their topics' spelling from the judgments."""
        return ("docs", "topics") if "topics" in keys else ("docs", "qrels")

    def default_measures(self, keys: Sequence[str]) -> list[str]:
        return list(measures.DEFAULT_MEASURES)

    def measure(self, name: str) -> Measure:
        return measures.measure(name)

    def exhibits(self, data: Collection, outcomes: Mapping[str, ScoredSystem], measure: str) -> list[Exhibit]:
        from testbed.retrieval.exhibits import exhibits

        return exhibits(data, outcomes, measure)

    def export(self, table: pa.Table, name: str) -> Iterator[bytes]:
        return formats.write_run(Run.from_table(table), name)


def results(
    system: RetrievalSystem, data: Collection, upstream: Mapping[str, Output], with_queries: bool = True
) -> tuple[Run, pa.Table | None]:
    """Return a system's run and, if it has a ranker, its weighted queries."""
    from testbed.retrieval.inputs import given_results

    if system.learns:
        raise Error("the system learns from judgments, so run it in an experiment; `export --what model` then saves it")
    given = None if system.searches else given_results(system, data, upstream)
    if given is not None and system.ranker is None and not system.priors:
        return given.cut(system.depth), None
    from testbed.retrieval.steps import rank

    run, queries = rank(system, data, given)
    return run, data.index(system).query_table(queries) if with_queries and system.ranker else None
