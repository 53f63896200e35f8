"""Tuning across collections. Every choice and every fit, upstream too, sees the training collections alone.

A cell that learns is fitted on all of them at once. Where the task cannot pool them, it is fitted on each, and the best
of those fits is taken. All that is scored is an ordinary stored run, so a sweep's cells are those that it has alone.
"""

import contextlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from testbed.analysis.folds import best_of, others_of, weights_of
from testbed.analysis.sample import score_of
from testbed.core.errors import Error, PluginError
from testbed.core.task import Job, System
from testbed.experiment.config.spec import Contender, Experiment, Suite, Variant
from testbed.experiment.execute import Bench, Runner
from testbed.experiment.plan import Plan
from testbed.experiment.results import with_files
from testbed.experiment.work import Failed, naming
from testbed.identity.artifacts import Described, artifact
from testbed.identity.traces import Trace
from testbed.store.records import Json
from testbed.store.store import Store

Training = Mapping[str, str]
"""Some collections, each with its `part_of`."""


@dataclass(frozen=True)
class Pick:
    """A cell of a system and, once it is fitted, the keys that its fit has set. Until then it is cross-validated."""

    cell: int = 0
    fitted: Json | None = None


Picks = Mapping[str, Pick]


class _Outcome(NamedTuple):
    score: float
    fitted: Json


@contextlib.contextmanager
def on_collection(name: str) -> Iterator[None]:
    """Say which collection an error belongs to."""
    try:
        yield
    except Failed as error:
        raise type(error)(error.system, f"on the collection {name!r}: {error.cause}") from error
    except Error as error:
        raise (PluginError if isinstance(error, PluginError) else Error)(f"collection {name!r}: {error}") from error


class Transfer:
    """Chooses and fits a suite's systems on some of its collections.

    `tried` has the id of each run that it needed, and `trace` what its pooled fits used.
    """

    def __init__(self, suite: Suite, store: Store, force: bool, benches: Mapping[str, Bench]) -> None:
        self.suite, self.store, self.force, self.benches = suite, store, force, benches
        self.first = next(iter(suite.collections.values()))
        self.tried, self.trace = set[str](), Trace()
        self._outcomes: dict[tuple[str, ...], _Outcome] = {}

    def picks(self, training: Training) -> dict[str, Pick]:
        """Return every system as chosen and fitted on these collections."""
        picks = dict[str, Pick]()
        for name in self.first.in_order():
            cells = [{**picks, name: Pick(at)} for at in range(len(self.first.systems[name].cells))]
            if len(cells) > 1:  # Each collection scores a cell as it is fitted without that collection.
                tried = [{at: self._fit(name, cell, others_of(at, training)) for at in training} for cell in cells]
                cells = [cells[self._best(name, tried, training)]]
            picks = self._fit(name, cells[0], training)
        return picks

    def fixed(self, collection: str, picks: Picks) -> Experiment:
        """Return a collection's experiment with nothing left to choose or fit."""
        return _with(self.suite.collections[collection], self._systems(collection, picks))

    def with_defaults(self, collection: str, name: str) -> float | None:
        """Return what a system scores if it, and all that it takes, has each swept parameter at its default."""
        experiment, systems = self.suite.collections[collection], {}
        try:
            for needed in experiment.with_upstream([name]):
                cells = experiment.systems[needed].cells
                swept = {key for cell in cells for key in cell.params}
                systems[needed] = experiment.task.system.parse(_without(cells[0].system.describe(), swept))
            if any(system.learns or not set(system.upstream) <= systems.keys() for system in systems.values()):
                return None
            score = self._outcome(collection, name, systems).score
        except Error:  # as for a sweep of rankers, of which none is the default
            return None
        return None if math.isnan(score) else score

    def _best(self, name: str, candidates: Sequence[Mapping[str, Picks]], training: Training) -> int:
        """Return the position of the best mean. A candidate says what is run on each collection."""
        weights = weights_of(training).items()
        means = [sum(weight * self._picked(at, name, each[at]).score for at, weight in weights) for each in candidates]
        return best_of(means, self.first.measures[0])

    def _fit(self, name: str, picks: Picks, training: Training) -> dict[str, Pick]:
        """Return the picks with one system's fitted, if it learns and any collection trains."""
        cell = picks[name].cell
        if not (training and self.first.systems[name].cells[cell].system.learns):
            return dict(picks)
        if len(training) > 1 and (pooled := self._pooled(name, picks, training)) is not None:
            return {**picks, name: Pick(cell, pooled)}
        fits = [{**picks, name: Pick(cell, self._picked(at, name, picks).fitted)} for at in training]
        tried = [dict.fromkeys(training, fit) | {own: picks} for own, fit in zip(training, fits, strict=True)]
        return fits[self._best(name, tried, training)]

    def _pooled(self, name: str, picks: Picks, training: Training) -> Json | None:
        """Return the keys that one fit on all the collections sets. It is no run, so it is kept in the cache."""
        runners: list[Runner] = []
        with contextlib.ExitStack() as stack:
            for at in sorted(training):
                with on_collection(at):
                    plan = Plan(self._needed(at, name, self._systems(at, picks)))
                    runners.append(
                        runner := stack.enter_context(Runner(plan, self.store, self.force, self.benches[at]))
                    )
                    runner.finish(but=plan.systems[name])
                self.tried.update(runner.record(node).id for node in plan.nodes() if node.name != name)
            nodes = [runner.plan.systems[name] for runner in runners]
            keys = [runner.key(node) for runner, node in zip(runners, nodes, strict=True)]
            about = [keys, self.first.task, nodes[0].system, [list(node.sources) for node in nodes]]
            built = _pooled_fit(Described((name, runners), about))
        self.trace |= built.trace
        fitted = json.loads((built.folder / "fit.json").read_text())
        return fitted and _learned(fitted, runners[0].plan, name)

    def _systems(self, collection: str, picks: Picks) -> dict[str, System]:
        experiment, systems = self.suite.collections[collection], {}
        for name, pick in picks.items():
            system = systems[name] = experiment.systems[name].cells[pick.cell].system
            if pick.fitted is not None:
                with on_collection(collection), naming(name):
                    systems[name] = type(system).parse(system.describe() | pick.fitted)
                    if systems[name].learns:
                        raise Error("its fit is not kept in its parameters, so it cannot be borrowed")
        return systems

    def _needed(self, collection: str, name: str, systems: Mapping[str, System]) -> Experiment:
        """Return a collection's experiment with one system, and all that it takes."""
        experiment = _with(self.suite.collections[collection], systems)
        return _with(experiment, {other: systems[other] for other in experiment.with_upstream([name])})

    def _picked(self, collection: str, name: str, picks: Picks) -> _Outcome:
        return self._outcome(collection, name, self._systems(collection, picks))

    def _outcome(self, collection: str, name: str, systems: Mapping[str, System]) -> _Outcome:
        experiment = self._needed(collection, name, systems)
        key = (collection, name, *(systems[needed].key() for needed in experiment.systems))
        if key not in self._outcomes:
            with on_collection(collection):
                self._outcomes[key] = self._run(Plan(experiment), name, self.benches[collection])
        return self._outcomes[key]

    def _run(self, plan: Plan, name: str, bench: Bench) -> _Outcome:
        with Runner(plan, self.store, self.force, bench) as runner:
            runner.finish()
        self.tried.update(runner.record(node).id for node in plan.nodes())
        model: Any = runner.record(node := plan.systems[name]).model or {"system": {}}
        if isinstance(model, str) and (model := runner.outputs.value(model)) is None:
            raise Failed(name, f"its fit is not in {self.store.folder}. Run the experiment with --force.")
        score = score_of(plan.experiment.measures[0], runner.scores(node).rows)
        return _Outcome(score, _learned(model["system"], plan, name))


@artifact
def _pooled_fit(folder: Path, given: Described) -> None:
    (name, runners), parts = given.value, []
    for runner in runners:
        work, node = runner.work, runner.plan.systems[name]
        inputs = {key: runner.output(taken) for key, taken in node.inputs.items()}
        parts.append((node.system, work.data, Job(work.units.ids, work.seed, work.measures[0].name, inputs)))
    with naming(name):
        fitted = runners[0].work.task.fit_pooled(parts)
        (folder / "fit.json").write_text(json.dumps(fitted and runners[0].plan.describe(fitted)))


def _learned(fitted: Json, plan: Plan, name: str) -> Json:
    """Return the keys of a system that its fit has changed."""
    given, paths = plan.systems[name].about["system"], {source.digest: path for path, source in plan.files.items()}
    return dict(with_files({key: value for key, value in fitted.items() if value != given.get(key)}, paths))


def _with(experiment: Experiment, systems: Mapping[str, System]) -> Experiment:
    kept = {name: given for name, given in experiment.systems.items() if name in systems}
    return replace(experiment, systems={name: Contender([Variant(systems[name])], kept[name].compare) for name in kept})


def _without(value: Any, keys: set[str], place: str = "") -> Any:
    """Return parameters without these dotted keys."""
    if isinstance(value, dict):
        return {key: _without(item, keys, f"{place}{key}.") for key, item in value.items() if place + key not in keys}
    return (
        [_without(item, keys, f"{place}{at}.") for at, item in enumerate(value)] if isinstance(value, list) else value
    )
