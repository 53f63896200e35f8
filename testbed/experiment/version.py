"""Execute an experiment and record the result as a version, unless that version is stored already."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from testbed import analysis
from testbed.analysis.result import Result, SystemResult
from testbed.core.errors import blame
from testbed.core.exhibits import Exhibit
from testbed.core.task import ScoredSystem
from testbed.experiment.config.spec import Experiment
from testbed.experiment.execute import Runner
from testbed.experiment.plan import Node, Plan
from testbed.experiment.results import save_exhibits
from testbed.experiment.sources import Source
from testbed.store import Record, Store, new_id


def execute(experiment: Experiment, store: Store, force: bool = False) -> tuple[Record, Result]:
    """Return the version's record and its result, which says what came from the store."""
    plan = Plan(experiment)
    for source in (*experiment.data.values(), *plan.sources):
        source.remember(store.folder)
    with Runner(plan, store, force) as runner:
        runner.finish()
        runs = {node.id: [runner.records[node.id]["output"], runner.scores_id(node)] for node in plan.nodes()}
        id = new_id([_design(plan), runs, plan.code.sources, plan.code.libraries])
        version = store.get("versions", id)
        if version is None:
            version = store.put("versions", id, _record(runner, runs))
        elif force or not all(store.get("shared", id) for id in _shared(version)):
            _record(runner, runs)  # which writes again all that the version refers to
    result = Result.model_validate({**version["result"], "version": id})
    result.systems = {name: result.systems[name] for name in experiment.systems}
    for name, node in plan.systems.items():
        result.systems[name].cached = runner.computed.isdisjoint(run.id for run in (node, *node.cells))
    return version, result


def merged(descriptions: Sequence[Any]) -> Any:
    """Return the parameters of a sweep's cells as one table, with a list of the values wherever they differ."""
    distinct = list({repr(description): description for description in descriptions}.values())
    first = distinct[0]
    if len(distinct) == 1:
        return first
    if all(isinstance(d, dict) and d.keys() == first.keys() and d.get("name") == first.get("name") for d in distinct):
        return {key: merged([description[key] for description in distinct]) for key in first}
    return distinct


def _design(plan: Plan) -> Record:
    """Return what, besides its runs, makes a version what it is."""
    experiment = plan.experiment
    systems = {
        name: [plan.systems[name].id, contender.compare, [cell.params for cell in contender.cells]]
        for name, contender in experiment.systems.items()
    }
    return {
        "name": experiment.name,
        "systems": systems,
        "measures": [measure.name for measure in experiment.measures],
        "tests": [list(experiment.baselines), experiment.test, experiment.all_pairs],
        "split": plan.split() if experiment.train else None,
        "partial": experiment.partial,
    }


def _record(runner: Runner, runs: Record) -> Record:
    plan, experiment, folder = runner.plan, runner.plan.experiment, runner.store.folder
    result = _compared(runner)
    result.experiment, result.task, result.unit = experiment.name, experiment.task.name, experiment.task.unit
    result.created, result.notes = datetime.now(UTC).isoformat(timespec="microseconds"), _notes(runner)
    return {
        "experiment": experiment.name,
        "created": result.created,
        "partial": experiment.partial,
        "task": plan.describe(experiment.task),
        "seed": experiment.seed,
        "encoding": experiment.encoding,
        "all_pairs": experiment.all_pairs,
        "tuning": {"train": _tuning(experiment.train)} if experiment.train else {"folds": _tuning(experiment.folds)},
        "data": {key: source.reference(folder) for key, source in experiment.data.items()},
        "files": [source.reference(folder) for source in plan.sources],
        "code": dict(sorted(plan.code.sources.items())),
        "libraries": dict(sorted(plan.code.libraries.items())),
        "unhashable": sorted(plan.code.unhashable),
        "units": runner.units_id,
        "folds": None if runner.folds is None else runner.store.share({"folds": runner.folds.tolist()}),
        "runs": runs,
        "exhibits": save_exhibits(_exhibits(runner), runner.store),
        "result": result.model_dump(mode="json", exclude_defaults=True),
    }


def _shared(version: Record) -> list[str]:
    return [id for id in (version["folds"], *(exhibit.get("shared") for exhibit in version["exhibits"])) if id]


def _tuning(given: int | Source) -> Any:
    if isinstance(given, int):
        return given
    return {"file": given.digest} if given.names else {"given": given.value}


def _compared(runner: Runner) -> Result:
    experiment = runner.plan.experiment
    entries = {name: _entry(runner, name, runner.plan.systems[name]) for name in experiment.systems}
    if not runner.work.units.ids:
        blank = dict.fromkeys(measure.name for measure in experiment.measures)
        systems = {name: SystemResult(run=e.run, params=dict(e.params), scores=blank) for name, e in entries.items()}
        return Result(units=0, measures=list(blank), systems=systems)
    with blame(f"a measure of the {experiment.task}"):
        return analysis.compare(
            runner.work.units,
            experiment.measures,
            entries,
            baselines=experiment.baselines,
            folds=runner.folds,
            test=experiment.test,
            all_pairs=experiment.all_pairs,
            seed=experiment.seed,
        )


def _entry(runner: Runner, name: str, node: Node) -> analysis.Entry:
    contender = runner.plan.experiment.systems[name]
    pairs = zip(contender.cells, node.cells, strict=False)
    return analysis.Entry(
        rows=runner.scores(node).rows,
        cells=[analysis.Entry(runner.scores(run).rows, run=run.id, params=cell.params) for cell, run in pairs],
        chosen=runner.records[node.id].get("chosen", ()),
        learned=node.tuned and not node.plain_sweep,
        compare=contender.compare,
        run=node.id,
        params=merged([run.identity["system"] for run in node.cells or [node]]),
    )


def _notes(runner: Runner) -> list[str]:
    """Return each remark once, with the systems that it is about unless it is about all."""
    about: dict[str, list[str]] = {}
    systems = runner.plan.experiment.systems
    for name in systems:
        for note in dict.fromkeys(runner.scores(runner.plan.systems[name]).notes):
            about.setdefault(note, []).append(name)
    notes = [note if len(names) == len(systems) else f"{', '.join(names)}: {note}" for note, names in about.items()]
    return notes if runner.work.units.ids else ["There is no ground truth, so the outputs are stored but not scored."]


def _exhibits(runner: Runner) -> list[Exhibit]:
    experiment, outcomes = runner.plan.experiment, {}
    if not runner.work.units.ids:
        return []
    for name in experiment.systems:
        node = runner.plan.systems[name]
        record = runner.records[node.id]
        system = node.system or node.cells[max(record["chosen"], key=record["chosen"].count)].system
        assert system is not None
        outcomes[name] = ScoredSystem(system, runner.scores(node).rows, functools.partial(runner.outputs.load, record))
    with blame(f"the {experiment.task}"):
        return experiment.task.exhibits(runner.work.data, outcomes, experiment.measures[0].name)
