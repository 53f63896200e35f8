"""The retrieval task. Its steps are imported where they are used, so that a stored result loads none of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import pyarrow as pa
from pydantic import Field

from testbed.core.exhibits import Exhibit
from testbed.core.task import Job, Measure, Output, ScoredSystem, Scores, Sources, System, Task, Units
from testbed.data.run import Run
from testbed.retrieval.collection import Collection
from testbed.retrieval.evaluation import DEFAULT_MEASURES
from testbed.retrieval.system import RetrievalSystem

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

    only_judged: bool = Field(default=False, description="Ask only the topics that have judgments.")
    skip_duplicates: bool = Field(default=False, description="Leave out exact copies of a document, id included.")

    def load(self, sources: Sources) -> Collection:
        return Collection(sources, self.only_judged, skip_duplicates=self.skip_duplicates)

    def units(self, data: Collection) -> Units:
        return Units(data.judgments.topics if "qrels" in data.sources else ())

    def asked(self, data: Collection) -> Sequence[str] | None:
        return data.topic_ids

    def check(self, system: RetrievalSystem, data: Collection) -> None:
        if system.ranker is not None or system.priors:
            data.sources.need("docs")
            data.expect(system)
        if system.ranker is not None:
            data.topics(system.text_fields)
        if "qrels" in data.sources and data.timed:
            from testbed.retrieval.cutoffs import check_cut

            check_cut(data.topics(), data.judgments.qrels, data.corpus if "docs" in data.sources else None)

    def run(self, system: RetrievalSystem, data: Collection, job: Job) -> Iterator[Output]:
        from testbed.retrieval.stages.pipeline import Pipeline

        only_judged = self.only_judged and data.topic_ids is None
        for results in Pipeline(system, data, job.inputs).run(data.judgments.topics if only_judged else job.units):
            request, has_terms = results.request, system.ranker and system.ranker.uses_terms and results.request.topics
            yield Output(
                results.run.to_table(), {"queries": request.index.query_table(request.queries)} if has_terms else {}
            )

    def fit(self, system: RetrievalSystem, data: Collection, job: Job) -> RetrievalSystem:
        from testbed.retrieval.stages.pipeline import Pipeline

        return Pipeline(system, data, job.inputs).fit(job)

    def fit_pooled(self, parts: Sequence[tuple[RetrievalSystem, Collection, Job]]) -> RetrievalSystem | None:
        from testbed.retrieval.stages.pooled import fit_pooled

        return fit_pooled(parts)

    def score(self, output: Output, data: Collection, measures: Sequence[str]) -> Scores:
        from testbed.retrieval.evaluation.scoring import score

        scores = score(data.judgments, map(Run.from_table, output.parts()), measures, audit=True)
        return Scores(scores.rows, [*scores.notes, _TIME_NOTE]) if data.timed else scores

    def reads(self, system: RetrievalSystem, keys: Sequence[str]) -> tuple[str, ...]:
        """With no topic file, given results take their topics' spelling from the judgments."""
        return ("docs", "topics") if "topics" in keys and not self.only_judged else ("docs", "topics", "qrels")

    def default_measures(self, keys: Sequence[str]) -> list[str]:
        return list(DEFAULT_MEASURES)

    def measure(self, name: str) -> Measure:
        from testbed.retrieval.evaluation.measures import measure

        return measure(name)

    def exhibits(self, data: Collection, outcomes: Mapping[str, ScoredSystem], measure: str) -> list[Exhibit]:
        from testbed.retrieval.exhibits import exhibits

        return exhibits(data, outcomes, measure)

    def export(self, table: pa.Table, name: str) -> Iterator[bytes]:
        from testbed.formats.trec.runs import write_run

        return write_run(Run.from_table(table), name)
