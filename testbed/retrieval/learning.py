"""Fit a retrieval system to the judgments of its training topics, which are the only ones that its methods get."""

from __future__ import annotations

from typing import Any

from testbed.core.errors import PluginError, blame
from testbed.core.task import Job
from testbed.retrieval import inputs
from testbed.retrieval.collection import Collection
from testbed.retrieval.evaluation import measures
from testbed.retrieval.evaluation.judgments import Judgments
from testbed.retrieval.requests import Training
from testbed.retrieval.system import RetrievalSystem


def fit(system: RetrievalSystem, data: Collection, job: Job) -> RetrievalSystem:
    """Fit the steps in their order: the fusion, the query model, the ranker, the priors, and last the weights."""
    topics, measure = list(job.units or ()), str(measures.parse(job.measure))
    judgments = Judgments({topic: data.judgments.qrels[topic] for topic in topics}, topics)

    def fitted(method: Any, given: Any) -> Any:
        if method is None or not any(part.learns for part in method.methods()):
            return method
        with blame(method):
            score = lambda run: judgments.score(run.cut(system.depth), [measure]).rows[measure]  # noqa: E731
            return method.fit(Training(given, judgments.grades, score, job.seed))

    if system.fusion is not None:
        lists = inputs.lists_of(system, data, job.inputs, topics)
        system = system.model_copy(update={"fusion": fitted(system.fusion, lists)})
    if system.learns and (system.ranker is not None or system.priors):
        from testbed.retrieval import evidence, steps

        given = None if system.searches else inputs.given_results(system, data, job.inputs)
        for step in ("query_model", "ranker", "priors"):
            request = steps.request_for(system, data, given)
            row_of = {topic: row for row, topic in enumerate(request.ids)}
            training, old = request.only([row_of[topic] for topic in topics if topic in row_of]), getattr(system, step)
            new = tuple(fitted(prior, training) for prior in old) if step == "priors" else fitted(old, training)
            system = system.model_copy(update={step: new})
        if "learn" in (system.first_stage_weight, *(prior.weight for prior in system.priors)):
            _, batches = steps.gather(system, data, steps.request_for(system, data, given))
            system = evidence.fit_weights(system, batches, topics, judgments.grades)
    for method in system.methods():
        if method.learns:
            raise PluginError(f"{method} still learns after fit(). Its copy must have what it learned in its fields.")
    return system
