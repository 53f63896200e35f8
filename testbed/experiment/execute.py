"""Carry out a plan: take from the store what it has, and compute and store the rest, run by run."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np

from testbed.core import runtime
from testbed.core.task import Output, Scores
from testbed.experiment.folds import folds_of
from testbed.experiment.plan import Node, Plan
from testbed.experiment.tuning import Setup, Tuner
from testbed.experiment.work import Work, naming
from testbed.store import Evaluation, Outputs, Record, Store, new_id
from testbed.store.evaluations import save_units

T = TypeVar("T")
_SMALL_MODEL = 2000


class Runner:
    """Holds the records and the scores of a plan's runs, and few of their outputs.

    One thread hashes and writes a run while the next is computed. It takes jobs in order, so a record never comes
    before its output.
    """

    def __init__(self, plan: Plan, store: Store, force: bool) -> None:
        self.plan, self.store, self.force = plan, store, force
        self.work, self.outputs = Work(plan.experiment), Outputs(store)
        self.computed: set[str] = set()
        self.records: dict[str, Record] = {}
        self._scores: dict[str, Scores] = {}
        self._whole_units: str | None = None
        self._scoring = new_id(plan.scoring)
        self._writer = ThreadPoolExecutor(1)
        self._writing = deque[Future[None]]()
        self.output = lru_cache(maxsize=16)(self._output)
        for node in plan.nodes() if not force else ():
            if (record := store.get("runs", node.id)) and not self.outputs.is_cut_short(record):
                self.records[node.id] = record

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()

    def finish(self) -> None:
        """See that every run has a record and scores."""
        nodes = list({node.id: node for node in self.plan.nodes()}.values())
        missing = [node for node in nodes if node.id not in self.records]
        for node in missing:
            if node.system is not None:
                self.work.check(node.name, node.system)
        if missing:
            _ = self.work.units, self.folds  # their errors come before the long work
        if runtime.cluster.get():
            self._spread([node for node in missing if not node.tuned and not node.inputs])
        for node in runtime.progress(nodes, "Running") if missing else nodes:
            self.scores(node)
        self._wait()

    @cached_property
    def units_id(self) -> str:
        return save_units(self.store, self.work.units, self.work.task.units_quote_data)

    @cached_property
    def folds(self) -> np.ndarray | None:
        experiment = self.plan.experiment
        return folds_of(experiment, self.work.units) if self.plan.tuned or experiment.train else None

    @cached_property
    def tuner(self) -> Tuner:
        assert self.folds is not None
        return Tuner(self.work, self.folds, self.output, self.scores)

    def scores_id(self, node: Node) -> str:
        """Return the id of a run's evaluation. Equal outputs share one, unless its rows are stitched."""
        record = self.records[node.id]
        return new_id([record["output"], record["extras"], self._scoring, _stitches_rows(node) and node.id])

    def scores(self, node: Node) -> Scores:
        """Return a run's scores, from memory, from the store, from its stored output, or by running it."""
        if node.id in self._scores:
            return self._scores[node.id]
        if node.id not in self.records and node.id not in self.computed:
            return self._score(node, self._compute(node))
        self._wait()
        record = self.store.get("scores", self.scores_id(node))
        if record and (record["units"] == self._whole_units or self.store.get("shared", record["units"])):
            evaluation = Evaluation.of(record)
            self._whole_units, self._scores[node.id] = evaluation.units, Scores(evaluation.rows, evaluation.notes)
            return self._scores[node.id]
        return self._score(node, None)

    def _output(self, node: Node) -> Output:
        """Return a run's output as the store gives it, so that it makes no difference when it was computed."""
        self._wait()
        if node.id in self.records and (output := self.outputs.load(self.records[node.id])):
            return output
        if node.system is not None:
            self.work.check(node.name, node.system)
        self._score(node, self._compute(node))
        self._wait()
        return self.outputs.need(self.records[node.id])

    def _compute(self, node: Node) -> Output:
        if not node.tuned and node.system is not None:
            inputs = {name: self.output(upstream) for name, upstream in node.inputs.items()}
            return self._keep(node, self.work.run(node.name, node.system, inputs), {})
        output = self.tuner.stitched_output(node)
        with naming(node.name):
            learned = {"model": self._model(self.tuner.final(node))}
        return self._keep(node, output, {**learned, "chosen": self.tuner.chosen(node)} if node.cells else learned)

    def _keep(self, node: Node, output: Output, learned: Record) -> Output:
        def write() -> None:
            with naming(node.name):
                saved = self.outputs.save(output)
            self.records[node.id] = self.store.put("runs", node.id, {**node.identity, **learned, **saved})

        self.computed.add(node.id)
        self._later(write)
        return output

    def _score(self, node: Node, output: Output | None) -> Scores:
        if _stitches_rows(node):
            return self._keep_scores(node, self.tuner.stitched_scores(node))
        return self._keep_scores(node, self.work.score(node.name, output or self.output(node)))

    def _keep_scores(self, node: Node, scores: Scores) -> Scores:
        def write() -> None:
            evaluation = Evaluation(self.scores_id(node), units, scores.rows, scores.notes)
            evaluation.save(self.store, output=self.records[node.id]["output"], measures=self.plan.scoring["measures"])

        units, self._scores[node.id] = self.units_id, scores
        self._later(write)
        return scores

    def _model(self, final: Setup) -> Any:
        """Return the final system and all that it takes or, if that is large or may quote the data, its digest."""
        upstream, waiting = {}, list(final.inputs.items())
        for name, setup in waiting:
            if name not in upstream:
                upstream[name] = self.plan.describe(setup.system)
                waiting += setup.inputs.items()
        model = {"system": self.plan.describe(final.system), "upstream": upstream}
        in_record = len(json.dumps(model)) <= _SMALL_MODEL and not self.work.task.units_quote_data
        return model if in_record else self.outputs.save_value(model)

    def _spread(self, nodes: Sequence[Node]) -> None:
        """Compute runs on the cluster. The first of each system runs from here, and so spreads its own indexing."""
        from testbed.experiment.cluster import run_cells

        first = {node.name: node for node in reversed(nodes)}
        for node in reversed(first.values()):
            self.scores(node)
        for batch in _batches([node for node in nodes if node is not first[node.name]], 64):
            for node, (output, scores) in zip(batch, run_cells(self.work, batch), strict=True):
                self._keep(node, output, {})
                self._keep_scores(node, scores)

    def _later(self, job: Callable[[], None]) -> None:
        self._writing.append(self._writer.submit(job))
        self._wait(leaving=3)

    def _wait(self, leaving: int = 0) -> None:
        while len(self._writing) > leaving:
            self._writing.popleft().result()


def _stitches_rows(node: Node) -> bool:
    """Otherwise the stitched output is scored, which gives the same rows and needs no new fit for a new measure."""
    return node.plain_sweep or (node.tuned and node.coupled)


def _batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
