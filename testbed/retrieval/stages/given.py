"""The stages that start from given results: a run made elsewhere, another system's, or a fusion of several."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from testbed.core.errors import Error, InputError, PluginError, blame
from testbed.data.run import Run, checked
from testbed.retrieval.cutoffs import allowed, limits_of
from testbed.retrieval.methods import Fusion, Lists
from testbed.retrieval.stages.stage import Lesson, Results, Stage


class Given(Stage):
    """Gives results without what their topics may not see, and makes them the candidates of any later stage."""

    @property
    @abstractmethod
    def topics(self) -> Sequence[str]:
        """The topics that it has results for, which are asked if there is no topic file."""

    @abstractmethod
    def run(self, topics: Sequence[str]) -> Run:
        """Return the results of these topics."""

    def apply(self, results: Results) -> Results:
        system, request = self.system, results.request
        run, timed = self.run(request.ids), any(t.time is not None and t.last_id is None for t in request.topics)
        if timed and "docs" not in self.data.sources:
            raise Error("the topics have times, and see only earlier documents; so [data] needs docs, for theirs")
        if self.data.timed or system.drop_self:
            run = run.where(allowed(limits_of(run.ids, self.data.corpus, request.topics, system.drop_self), run))
        if system.ranker is None and not system.priors:
            return Results(request, run)
        run = request.corpus.numbered(run)
        top = run if system.rerank_depth is None else run.cut(system.rerank_depth)
        return Results(replace(request, candidates=top), top, run)


class Load(Given):
    """Reads a file, or the output of the system that is reranked."""

    @property
    def topics(self) -> Sequence[str]:
        return self._whole.topics

    def run(self, topics: Sequence[str]) -> Run:
        return self._whole.select(topics)

    @cached_property
    def _whole(self) -> Run:
        if self.system.run is None:
            run = Run.from_table(self.inputs[str(self.system.rerank)].table)
        else:
            from testbed.formats.trec.runs import read_run

            run = read_run(self.system.run, encoding=self.data.sources.encoding)
        if self.data.topic_ids is not None:
            return run.spelled_as(self.data.topic_ids)
        return run.spelled_as(self.data.judgments.topics) if "qrels" in self.data.sources else run


class Fuse(Given):
    """Merges the outputs of several systems."""

    @property
    def topics(self) -> Sequence[str]:
        return self._runs[0].topics

    def run(self, topics: Sequence[str]) -> Run:
        assert self.system.fusion is not None
        return fuse(self.system.fusion, self.lists(topics)).select(topics)

    def fit(self, lesson: Lesson) -> Iterator[dict[str, Any]]:
        yield {"fusion": lesson.fitted(self.system.fusion, lambda: self.lists(lesson.judgments.topics))}

    @cached_property
    def _runs(self) -> list[Run]:
        return self.data.aligned([self.inputs[name] for name in self.system.of])

    def lists(self, topics: Sequence[str]) -> Lists:
        """Return what the fusion is given for some topics."""
        extras = {name: self.inputs[name].extras for name in self.system.of}
        runs = {name: run.select(topics) for name, run in zip(self.system.of, self._runs, strict=True)}
        return Lists(runs, {name: tables["queries"] for name, tables in extras.items() if "queries" in tables})


def fuse(fusion: Fusion, lists: Lists) -> Run:
    """Apply a fusion, and hold its answer to the one order."""
    try:
        with blame(fusion):
            run = checked(fusion.fuse(lists), next(iter(lists.runs.values())).topics)
            return run.rescored(run.scores)
    except InputError as error:
        raise PluginError(f"{fusion}: {error}") from None
