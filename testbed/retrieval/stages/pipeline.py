"""A system as a list of stages: one that retrieves, loads or fuses, then any that rescore and combine."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from testbed.core.errors import Error, PluginError
from testbed.core.task import Job, Output
from testbed.data.arrays import ranges
from testbed.data.run import Run
from testbed.data.topic import Topic
from testbed.retrieval.collection import Collection
from testbed.retrieval.ranking import Documents, Request, Training
from testbed.retrieval.stages.boost import RetrieveBoosted
from testbed.retrieval.stages.combine import Combine
from testbed.retrieval.stages.given import Fuse, Given, Load
from testbed.retrieval.stages.rank import Rescore, Retrieve
from testbed.retrieval.stages.stage import Lesson, Results, Stage
from testbed.retrieval.system import RetrievalSystem

if TYPE_CHECKING:
    from testbed.retrieval.evaluation.judgments import Judgments

_RESULTS_AT_ONCE = 1 << 22


class Pipeline:
    """The stages of one system, on some data and on the outputs of the systems that it takes."""

    def __init__(self, system: RetrievalSystem, data: Collection, inputs: Mapping[str, Output]) -> None:
        self.system, self.data, self.inputs = system, data, inputs
        kinds: list[type[Stage]] = [Retrieve if system.searches else Fuse if system.fusion else Load]
        kinds += [Rescore] * bool(system.ranker and not system.searches)
        kinds += [Combine] * bool(system.priors or system.first_stage_weight)
        self.stages = [kind(system, data, inputs) for kind in kinds]

    def run(self, topics: Sequence[str] | None = None) -> Iterator[Results]:
        """Yield the final results of some topics, or of all, a batch at a time."""
        if self.system.learns:
            raise Error(
                "the system learns from judgments, so run it in an experiment; `export --what model` then saves it"
            )
        for results in self.through(len(self.stages), topics):
            yield replace(results, run=_with_tail(results, self.system.depth).cut(self.system.depth))

    def fit(self, job: Job) -> RetrievalSystem:
        """Fit each stage in turn. Its methods get the judgments of the training topics, and no others."""
        from testbed.retrieval.evaluation.judgments import Judgments

        topics, qrels, fitted = list(job.units or ()), self.data.judgments.qrels, self
        judgments = Judgments({topic: qrels[topic] for topic in topics}, topics)

        def request() -> Request:
            whole = fitted.request(topics) if self.system.searches else next(fitted.through(1, topics)).request
            row_of = {topic: row for row, topic in enumerate(whole.ids)}
            return whole.only([row_of[topic] for topic in topics if topic in row_of])

        def so_far(count: int) -> Iterator[Results]:
            return fitted.through(count, topics)

        training = functools.partial(training_on, judgments=judgments, depth=self.system.depth, job=job)
        for at in range(len(self.stages)):
            lesson = Lesson(judgments, request, functools.partial(so_far, at), training)
            for keys in fitted.stages[at].fit(lesson):
                fitted = Pipeline(fitted.system.model_copy(update=keys), self.data, self.inputs)
        return settled(fitted.system)

    def request(self, wanted: Sequence[str] | None = None) -> Request:
        """Return the request for some topics; or for all, if one topic's results depend on the others."""
        system, data, first = self.system, self.data, self.stages[0]
        if isinstance(first, Given) and system.ranker is None and data.topic_ids is None:
            topics = [Topic(topic, "") for topic in first.topics]
        else:
            topics = data.topics(system.text_fields)
        if wanted is not None and not system.couples_units:
            chosen = set(wanted)
            topics = [topic for topic in topics if topic.id in chosen]
        documents = Documents(functools.partial(data.corpus, system.doc_fields), functools.partial(data.index, system))
        queries = Rescore(system, data, self.inputs).queries
        return Request(
            documents, topics, system.ranker, system.drop_self, None, queries, data.analyzed, system.query_model
        )

    def through(self, count: int, wanted: Sequence[str] | None) -> Iterator[Results]:
        """Apply the first `count` stages. A search goes in batches, unless its ranker or a prior couples the topics."""
        whole, first, system = self.request(wanted), self.stages[0], self.system
        step = size = len(whole.topics)
        stages = self.stages[:count]
        if count > 1 and (both := RetrieveBoosted.instead_of(first, whole)):
            stages = [first := both]
        scorers = [part for method in (system.ranker, *system.priors) if method for part in method.methods()]
        if isinstance(first, Retrieve) and not any(method.couples_units for method in scorers):
            step = max(_RESULTS_AT_ONCE // min(first.depth(), len(whole.corpus)), 1)
        for start in range(0, size or 1, step or 1):
            results = Results(
                whole if step >= size else whole.only(range(start, min(start + step, size))), Run.from_dict({})
            )
            for stage in stages if size else ():
                results = stage.apply(results)
            yield results


def training_on(given: Any, judgments: "Judgments", depth: int, job: Job) -> Training[Any]:
    """Return what a method may learn from."""

    def score(run: Run) -> np.ndarray:
        from testbed.retrieval.evaluation import scoring

        return scoring.objective(judgments, run.cut(depth), job.measure)

    return Training(given, judgments.grades, score, job.seed)


def settled(fitted: RetrievalSystem) -> RetrievalSystem:
    """Return a system that was fitted, if none of its methods has anything left to learn."""
    for method in fitted.methods():
        if method.learns:
            raise PluginError(f"{method} still learns after fit(). Its copy must have what it learned in its fields.")
    return fitted


def _with_tail(results: Results, depth: int) -> Run:
    """Put the results that were not reranked below those that were, in their order."""
    head, given = results.run, results.given
    if given is None or len(given.docs) == len(head.docs):
        return head
    sizes = np.minimum(given.sizes, np.maximum(head.sizes, depth))
    given, lowest = given.cut(sizes), np.repeat(np.append(0.0, head.scores)[head.offsets[1:]], sizes)
    below = given.ranks - np.repeat(head.sizes, sizes)
    docs, scores = given.docs.astype(np.int32), lowest - below * np.maximum(1, 1e-9 * np.abs(lowest))
    top = ranges(given.offsets[:-1], head.sizes)
    docs[top], scores[top] = head.docs, head.scores
    return replace(head, offsets=given.offsets, docs=docs, scores=scores)
