"""Execute an experiment and record the result as a version, unless that version is stored already."""

import contextlib
import functools
import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from testbed import analysis
from testbed.analysis.result import Result, SystemResult
from testbed.core import watch
from testbed.core.errors import blame
from testbed.core.exhibits import Exhibit
from testbed.core.task import ScoredSystem
from testbed.experiment import origins, sources
from testbed.experiment.config.spec import Experiment
from testbed.experiment.edges import edge_notes
from testbed.experiment.execute import Bench, Runner
from testbed.experiment.plan import Node, Plan
from testbed.experiment.results import result_of, save_exhibits
from testbed.identity import cache
from testbed.identity.sources import Source
from testbed.identity.traces import declared
from testbed.store.records import Name, Shared, Stored, Version, new_id
from testbed.store.store import Store

log = logging.getLogger("testbed")


def execute(
    experiment: Experiment, store: Store, force: bool = False, bench: Bench | None = None
) -> tuple[Version, Result]:
    """Return the version's record and its result, which says what came from the store."""
    with watch.unobserved(), cache.distrusted() if force else contextlib.nullcontext():
        plan = Plan(experiment)
        for source in (*experiment.data.values(), *plan.files.values()):
            sources.remember(source, store.folder)
        with Runner(plan, store, force, bench) as runner:
            runner.finish()
            version = _version(runner)
    if version.unhashable:
        log.info("some code cannot be hashed, so what uses it is computed each time: %s", "; ".join(version.unhashable))
    settle_name(version, store)
    result = result_of(version)
    result.systems = {name: result.systems[name] for name in experiment.systems}
    for name, node in plan.systems.items():
        result.systems[name].cached = runner.computed.isdisjoint(run.id for run in (node, *node.cells))
    return version, result


def settle_name(version: Version, store: Store) -> None:
    """Let the experiment's name mean this version, unless it is partial."""
    if not version.partial and getattr(store.last_run(version.experiment), "version", None) != version.id:
        store.put(Name(id=new_id(version.experiment), experiment=version.experiment, version=version.id, created=now()))


def merged(descriptions: Sequence[Any]) -> Any:
    """Return the parameters of a sweep's cells as one table, with a list of the values wherever they differ."""
    distinct = list({repr(description): description for description in descriptions}.values())
    first = distinct[0]
    if len(distinct) == 1:
        return first
    if all(isinstance(d, dict) and d.keys() == first.keys() and d.get("name") == first.get("name") for d in distinct):
        return {key: merged([description[key] for description in distinct]) for key in first}
    return distinct


def _version(runner: Runner) -> Version:
    plan, experiment, store = runner.plan, runner.plan.experiment, runner.store
    runs = {
        (run := runner.record(node)).id: Stored(run.saved.output, runner.scored[node.id].id, str(run.trace))
        for node in plan.nodes()
    }
    origin = origins.Origin(plan, runner.used())
    systems = {
        name: [runner.record(plan.systems[name]).id, contender.compare, [cell.params for cell in contender.cells]]
        for name, contender in experiment.systems.items()
    }
    tests = (
        [measure.name for measure in experiment.measures],
        experiment.baselines,
        experiment.test,
        experiment.all_pairs,
        experiment.margin,
    )
    scores, split = {id: run.scores for id, run in runs.items()}, experiment.train and plan.split()
    id = new_id(
        [experiment.name, experiment.partial, systems, scores, tests, split, origin.code, origin.libraries, origin.used]
    )
    stored = store.get(Version, id)
    if stored and not runner.force and all(store.get(Shared, shared) for shared in _shared(stored)):
        return stored
    data = declared(plan.sources)  # which may be read here first, and is then kept for later plans on the same bench
    (result, exhibits), _ = watch.observed(lambda: (_compared(runner), _exhibits(runner)), data)
    result.experiment, result.task, result.unit = experiment.name, experiment.task.name, experiment.task.unit
    result.created, result.notes = now(), _notes(runner)
    version = Version(
        id=id,
        experiment=experiment.name,
        created=result.created,
        partial=experiment.partial,
        within=experiment.within,
        commit=origins.commit_of(experiment.home),
        task=plan.describe(experiment.task),
        seed=experiment.seed,
        encoding=experiment.encoding,
        all_pairs=experiment.all_pairs,
        tuning={"train": _tuning(experiment.train)} if experiment.train else {"folds": _tuning(experiment.folds)},
        data={key: sources.reference(source, store.folder) for key, source in experiment.data.items()},
        files=[sources.reference(source, store.folder) for source in plan.files.values()],
        code=origin.code,
        libraries=origin.libraries,
        used=origin.used,
        unhashable=origin.trace.unhashable,
        plugins=origin.plugins(store),
        sources=origin.sources(store),
        units=runner.units_id,
        folds=None if runner.folds is None else store.share(Shared(folds=runner.folds.tolist())),
        runs=runs,
        exhibits=save_exhibits(exhibits, store),
        result=result.model_dump(mode="json", exclude_defaults=True),
    )
    for source in plan.sources:
        source.check()
    return stored or store.put(version)  # one that is stored stays, now that all it refers to is written again


def now() -> str:
    """Return the time as records have it."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _shared(version: Version) -> list[str]:
    return [id for id in (version.folds, *(exhibit.get("shared") for exhibit in version.exhibits)) if id]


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
            margin=experiment.margin,
            seed=experiment.seed,
        )


def _entry(runner: Runner, name: str, node: Node) -> analysis.Entry:
    contender = runner.plan.experiment.systems[name]
    pairs = zip(contender.cells, node.cells, strict=False)
    return analysis.Entry(
        rows=runner.scores(node).rows,
        cells=[
            analysis.Entry(runner.scores(run).rows, run=runner.record(run).id, params=cell.params)
            for cell, run in pairs
        ],
        chosen=runner.record(node).chosen,
        learned=node.tuned and not node.plain_sweep,
        compare=contender.compare,
        run=runner.record(node).id,
        params=merged([run.about["system"] for run in node.cells or [node]]),
    )


def _notes(runner: Runner) -> list[str]:
    """Return each remark once, with the systems that it is about unless it is about all."""
    about: dict[str, list[str]] = {}
    systems = runner.plan.experiment.systems
    for name in systems:
        node = runner.plan.systems[name]
        for note in dict.fromkeys([*runner.remarks(node), *runner.scores(node).notes]):
            about.setdefault(note, []).append(name)
    notes = [note if len(names) == len(systems) else f"{', '.join(names)}: {note}" for note, names in about.items()]
    if not runner.work.units.ids:
        return [*notes, "There is no ground truth, so the outputs are stored but not scored."]
    first: dict[str, str] = {}
    for name, contender in systems.items():
        record = runner.record(runner.plan.systems[name])
        if (same := first.setdefault(record.saved.output, name)) != name:
            notes.append(f"{name}: its output is identical to that of {same}")
        notes += edge_notes(name, contender, record.chosen)
    return notes


def _exhibits(runner: Runner) -> list[Exhibit]:
    def fitted(model: Any) -> Any:
        return ((runner.outputs.value(model) if isinstance(model, str) else model) or {}).get("system", {})

    experiment, outcomes = runner.plan.experiment, {}
    if not runner.work.units.ids:
        return []
    for name in experiment.systems:
        node = runner.plan.systems[name]
        record = runner.record(node)
        system = node.system or node.cells[max(record.chosen, key=record.chosen.count)].system
        assert system is not None
        outcomes[name] = ScoredSystem(
            system,
            runner.scores(node).rows,
            functools.partial(runner.outputs.load, record.saved),
            name in experiment.baselines[:1],
            functools.partial(fitted, record.model),
        )
    with blame(f"the {experiment.task}"):
        return experiment.task.exhibits(runner.work.data, outcomes, experiment.measures[0].name)
