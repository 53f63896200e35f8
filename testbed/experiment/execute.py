"""Carry out a plan: take from the store what still holds, and compute and store the rest, run by run.

A run's key is its own identity and the digests of the outputs that it takes, so an input that is computed again and
comes out equal stops the recomputing there. A stored run or score is served if it has the key and its trace holds.
"""

import functools
import json
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import msgspec
import numpy as np

from testbed.core import runtime, watch
from testbed.core.task import Output, Scores
from testbed.experiment.config.spec import Experiment
from testbed.experiment.folds import folds_of
from testbed.experiment.plan import Node, Plan
from testbed.experiment.tuning import Tuner
from testbed.experiment.work import Work, naming
from testbed.identity.digests import value_digest
from testbed.identity.traces import Trace, declared, traced
from testbed.store.evaluations import save_units, scores_of, scores_record
from testbed.store.outputs import Outputs, Saver
from testbed.store.records import Json, Result, RunRecord, ScoresRecord, Shared
from testbed.store.store import Store

T = TypeVar("T")
K = TypeVar("K", bound=Result)
_SMALL_MODEL, _CELLS_AT_ONCE = 2000, 64


class Bench:
    """What plans on one task and data share: the loaded data, the ids of the nodes computed so far, and traces."""

    def __init__(self, experiment: Experiment) -> None:
        self.work, self.computed = Work(experiment), set[str]()
        self.traces: dict[str, Trace | None] = {}
        """By id: the traces that hold or were just made, and None for the others."""


class Runner:
    """Holds the records and the scores of a plan's runs, and few of their outputs.

    One thread hashes and writes a run while the next is computed. It takes jobs in order, so a record never comes
    before its output.
    """

    def __init__(self, plan: Plan, store: Store, force: bool, bench: Bench | None = None) -> None:
        self.plan, self.store, self.force = plan, store, force
        bench, self.outputs = bench or Bench(plan.experiment), Outputs(store)
        self.work, self.computed, self._traces = bench.work, bench.computed, bench.traces
        self._fresh = set(bench.computed)
        self.scored: dict[str, ScoresRecord] = {}
        self._records: dict[str, RunRecord] = {}
        self._scores: dict[str, Scores] = {}
        self._writer, self._writing = ThreadPoolExecutor(1), deque[Future[None]]()
        widest = max((len(node.inputs) for node in plan.nodes()), default=0)
        self.output = functools.lru_cache(16 + widest)(self._output)  # each fold of a fusion asks for all its inputs

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()

    def finish(self, but: Node | None = None) -> None:
        """See that every run has a record and scores, `but` one that no other takes."""
        nodes = list({node.id: node for node in self.plan.nodes() if node is not but}.values())
        missing = [node for node in nodes if not self._is_served(node)]
        for node in missing:  # errors come before the long work
            if node.system is not None:
                watch.observed(functools.partial(self.work.check, node.name, node.system), declared(node.sources))
        if missing:
            self._traced(None, lambda: (self.work.units, self.folds))
        if runtime.cluster.get():
            self._spread([node for node in missing if not node.tuned and not node.inputs])
        for node in runtime.progress(nodes, "Running") if missing else nodes:
            self.scores(node)
        self._wait()

    def used(self) -> Trace:
        """Return all that the runs and their scores used."""
        ids = sorted({str(record.trace) for record in (*self._records.values(), *self.scored.values())})
        return functools.reduce(Trace.__or__, filter(None, map(self._traces.get, ids)))

    def remarks(self, node: Node) -> list[str]:
        """Return what the methods said of a run, or of a sweep's cells."""
        traces = (self._traces.get(str(self.record(run).trace)) for run in (node, *node.cells))
        return [text for trace in traces if trace for text in trace.remarks]

    @functools.cached_property
    def units_id(self) -> str:
        return save_units(self.store, self.work.units, self.work.task.units_quote_data)

    @functools.cached_property
    def folds(self) -> np.ndarray | None:
        experiment = self.plan.experiment
        return folds_of(experiment, self.work.units) if self.plan.tuned or experiment.train else None

    @functools.cached_property
    def tuner(self) -> Tuner:
        assert self.folds is not None
        return Tuner(self.work, self.folds, self.output, self.scores)

    def record(self, node: Node) -> RunRecord:
        """Return the record of a run that has been served or computed."""
        if node.id not in self._records:
            self._wait()
        return self._records[node.id]

    def scores(self, node: Node) -> Scores:
        """Return a run's scores, from memory, from the store, from its stored output, or by running it."""
        if node.id not in self._scores:
            if node.inputs or node.cells:
                self._wait()
            if not self._is_served(node):
                self._score(node, self._compute(node))
            elif node.id not in self._scores:
                self._score(node, None)
        return self._scores[node.id]

    def _is_served(self, node: Node) -> bool:
        """Take a run from the store, and its scores too, if all that it takes is settled and they still hold."""
        if node.id in self._records:
            return True
        if self.force and node.id not in self._fresh:
            return False
        if not all(taken.id in self.scored for taken in (*node.inputs.values(), *node.cells)):
            return False
        record = self._stored(RunRecord, self.key(node), lambda run: not self.outputs.is_cut_short(run.saved))
        if record is None:
            return False
        renamed = msgspec.structs.replace(record, **self._about(node))
        self._records[node.id] = record if renamed == record else self.store.put(renamed)
        if scored := self._stored(ScoresRecord, self._scores_key(node), lambda found: self._has_units(found.units)):
            self.scored[node.id], self._scores[node.id] = scored, scores_of(scored)
        return True

    def _stored(self, kind: type[K], key: str, is_whole: Callable[[K], bool]) -> K | None:
        for record in self.store.computed(kind, key):
            if (id := str(record.trace)) not in self._traces:
                trace = (shared := self.store.get(Shared, id)) and msgspec.convert(shared.trace, Trace)
                self._traces[id] = trace if trace and trace.holds() else None
            if (trace := self._traces[id]) and not trace.unhashable and is_whole(record):
                return record
        return None

    @functools.cached_property
    def _has_units(self) -> Callable[[str], bool]:
        return functools.cache(lambda id: self.store.get(Shared, id) is not None)

    def key(self, node: Node) -> str:
        """A run that is tuned takes not only an output, but the system behind it; a sweep takes its cells' scores."""
        taken = [(self.record(other), other.tuned) for other in (*node.inputs.values(), *node.cells)]
        results = [[run.saved.output, run.saved.extras, tuned and run.key] for run, tuned in taken]
        rows, deciding = (self.scored[cell.id].rows for cell in node.cells), self.work.measures[0].name
        return value_digest([node.own, results, [columns.get(deciding, columns) for columns in rows]])

    def _scores_key(self, node: Node) -> str:
        """Equal outputs share their scores, unless the rows are stitched."""
        run = self._records[node.id]
        return value_digest([self.plan.scoring, run.saved.output, run.saved.extras, _stitches_rows(node) and run.key])

    def _about(self, node: Node) -> Json:
        inputs = {name: self.record(other).id for name, other in node.inputs.items()}
        return {**node.about, "inputs": inputs, "cells": [self.record(cell).id for cell in node.cells]}

    def _traced(self, node: Node | None, function: Callable[[], T]) -> tuple[T, Trace]:
        token = watch.keeps_remarks.set(node is not None)
        try:
            with watch.unobserved():
                return traced(function, self.plan.uses(node), node.sources if node else self.plan.sources)
        finally:
            watch.keeps_remarks.reset(token)

    def _output(self, node: Node) -> Output:
        """Return a run's output as the store gives it, so that it makes no difference when it was computed."""
        if output := self.outputs.load(self.record(node).saved):
            return output
        if node.system is not None:
            self.work.check(node.name, node.system)
        self._score(node, self._compute(node))
        self._wait()
        return self.outputs.need(self.record(node).saved)

    def _compute(self, node: Node) -> Output | None:
        """Compute and store a run. Return its output, unless that is too large to have stayed in memory."""
        learned: Json = {}

        def batches() -> Iterable[Output]:
            if not node.tuned and node.system is not None:
                return self.work.run(
                    node.name, node.system, {name: self.output(other) for name, other in node.inputs.items()}
                )
            output, final = self.tuner.stitched_output(node), self.tuner.final(node)
            with naming(node.name):
                described = self.plan.describe(final.system)
            fitted = {key: value for key, value in described.items() if key not in final.system.input_keys}
            learned["model"] = {
                "system": fitted,
                "cell": [cell.id for cell in node.cells or [node]].index(final.node.id),
            }
            learned["chosen"] = self.tuner.chosen(node) if node.cells else []
            return output.batches()

        return self._keep(node, *self._traced(node, lambda: self.outputs.saving(batches())), learned)

    def _keep(self, node: Node, saver: Saver, trace: Trace, learned: Json) -> Output | None:
        def write() -> None:
            with naming(node.name):
                saved = saver.finish()
            if "model" in learned and (
                len(json.dumps(learned["model"])) > _SMALL_MODEL or self.work.task.units_quote_data
            ):
                learned["model"] = self.outputs.save_value(learned["model"])
            self._records[node.id] = self.store.put(
                RunRecord(key=key, trace=self._share(trace), saved=saved, **about, **learned)
            )

        key, about, output = self.key(node), self._about(node), None if saver.parts else Output.joined(saver.rest)
        self.computed.add(node.id)
        self._records.pop(node.id, None)
        self._later(write)
        return output

    def _score(self, node: Node, output: Output | None) -> None:
        if _stitches_rows(node):
            self._keep_scores(node, *self._traced(node, lambda: self.tuner.stitched_scores(node)))
        else:
            whole = output or self.output(node)
            self._keep_scores(node, *self._traced(None, lambda: self.work.score(node.name, whole)))

    def _keep_scores(self, node: Node, scores: Scores, trace: Trace) -> None:
        def write() -> None:
            measures = sorted(measure.name for measure in self.work.measures)
            record = scores_record(scores, self._scores_key(node), self._records[node.id].saved.output, measures, units)
            record.trace = self._share(trace)
            self.scored[node.id] = self.store.put(record)

        units, self._scores[node.id] = self.units_id, scores
        self._later(write)

    def _share(self, trace: Trace) -> str:
        id = self.store.share(Shared(trace=msgspec.to_builtins(trace)))
        self._traces[id] = trace
        return id

    def _spread(self, nodes: Sequence[Node]) -> None:
        """Compute runs on the cluster. The first of each system runs from here, and so spreads its own indexing."""
        from testbed.experiment.cluster import run_cells

        first = {node.name: node for node in reversed(nodes)}
        for node in reversed(first.values()):
            self.scores(node)
        others = [node for node in nodes if node is not first[node.name]]
        for batch in (others[at : at + _CELLS_AT_ONCE] for at in range(0, len(others), _CELLS_AT_ONCE)):
            for node, (run, scores) in zip(batch, run_cells(self.work, self.plan, batch), strict=True):
                self._keep(node, self.outputs.saving([run[0]]), run[1], {})
                self._keep_scores(node, *scores)

    def _later(self, job: Callable[[], None]) -> None:
        self._writing.append(self._writer.submit(job))
        self._wait(leaving=3)

    def _wait(self, leaving: int = 0) -> None:
        while len(self._writing) > leaving:
            self._writing.popleft().result()


def _stitches_rows(node: Node) -> bool:
    """Otherwise the stitched output is scored, which gives the same rows and needs no new fit for a new measure."""
    return node.plain_sweep or (node.tuned and node.coupled)
