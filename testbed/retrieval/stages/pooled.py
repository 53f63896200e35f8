"""Fit one system to the topics of several collections at once. Each topic counts alike.

A fusion and the weights of `Combine` learn from scores and grades alone, so those can be pooled. A method that is
given a `Request` learns from one corpus, and cannot be.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from testbed.core.errors import blame
from testbed.core.task import Job
from testbed.data.arrays import strings
from testbed.data.run import Run, align, concatenate
from testbed.retrieval.collection import Collection
from testbed.retrieval.evaluation.judgments import Judgments
from testbed.retrieval.methods import Lists, Prior
from testbed.retrieval.stages.combine import Combine
from testbed.retrieval.stages.given import Fuse
from testbed.retrieval.stages.pipeline import Pipeline, settled, training_on
from testbed.retrieval.system import RetrievalSystem


def fit_pooled(parts: Sequence[tuple[RetrievalSystem, Collection, Job]]) -> RetrievalSystem | None:
    """Return the first system as fitted on all parts, or None if one of its methods learns from a corpus."""
    (system, first, job), keys = parts[0], dict[str, Any]()
    priors = [prior for prior in system.priors if type(prior).fit is not Prior.fit]
    if any(map(_learns, (system.query_model, system.ranker, *priors))):
        return None
    if system.fusion and _learns(system.fusion):
        qrels = {
            _topic(at, topic): data.judgments.qrels[topic]
            for at, (_, data, own) in enumerate(parts)
            for topic in own.units or ()
        }
        lists = _pooled([Fuse(each, data, own.inputs).lists(own.units or ()) for each, data, own in parts])
        with blame(system.fusion):
            keys["fusion"] = system.fusion.fit(training_on(lists, Judgments(qrels), system.depth, job))
    if (combine := Combine(system, first, job.inputs)).learns_weights:
        samples = []
        for each, data, own in parts:
            pipeline = Pipeline(each.model_copy(update=keys), data, own.inputs)
            results = pipeline.through(len(pipeline.stages) - 1, own.units)
            samples.append(Combine(pipeline.system, data, own.inputs).sample(results, data.judgments))
        runs, evidence, grades = zip(*samples, strict=True)
        run = _pooled([Lists({"": run}) for run in runs]).runs[""]
        keys |= combine.weights(run, np.hstack(evidence), np.concatenate(grades))
    return settled(system.model_copy(update=keys))


def _learns(method: Any) -> bool:
    return method is not None and any(part.learns for part in method.methods())


def _topic(collection: int, topic: str) -> str:
    return f"{collection}/{topic}"


def _pooled(each: Sequence[Lists]) -> Lists:
    """Join the collections' lists. Topics get distinct ids, so documents can keep theirs."""
    named = {
        (at, name): replace(run, topics=tuple(_topic(at, topic) for topic in run.topics))
        for at, lists in enumerate(each)
        for name, run in lists.runs.items()
    }
    aligned: dict[tuple[int, str], Run] = dict(zip(named, align(list(named.values())), strict=True))
    runs = {
        name: concatenate([aligned[at, name].select(named[at, name].topics) for at in range(len(each))])
        for name in each[0].runs
    }

    def queries(at: int, table: pa.Table) -> pa.Table:
        units = strings([_topic(at, topic) for topic in table["unit"].to_pylist()])
        return table.set_column(table.column_names.index("unit"), "unit", units)

    searched = [name for name in runs if all(name in lists.queries for lists in each)]
    tables = {name: [queries(at, lists.queries[name]) for at, lists in enumerate(each)] for name in searched}
    return Lists(runs, {name: pa.concat_tables(own, promote_options="permissive") for name, own in tables.items()})
