"""Tuning across collections. Every choice and every fit, upstream too, sees the training collections alone.

A task fits a system to one collection's data. So a cell that learns is fitted on each training collection in turn, and
each fit is a candidate. All that is tried is an ordinary stored run, so a sweep's cells are those that it has alone.
"""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from testbed.analysis.folds import best, weights_of
from testbed.analysis.sample import score_of
from testbed.core.errors import Error, PluginError
from testbed.core.task import System
from testbed.experiment.config.spec import Contender, Experiment, Suite, Variant
from testbed.experiment.execute import Bench, Runner
from testbed.experiment.plan import Plan
from testbed.experiment.results import with_files
from testbed.experiment.work import Failed, naming
from testbed.store.records import Json
from testbed.store.store import Store


@dataclass(frozen=True)
class Pick:
    """A cell of a system and, if it learns, the keys that its fit on the collection `source` has set."""

    cell: int = 0
    fitted: Json = field(default_factory=dict)
    source: str = ""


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
    """Chooses and fits a suite's systems on some of its collections. `tried` has the id of each run that it needed."""

    def __init__(self, suite: Suite, store: Store, force: bool, benches: Mapping[str, Bench]) -> None:
        self.suite, self.store, self.force, self.benches = suite, store, force, benches
        self.first = next(iter(suite.collections.values()))
        self.tried: set[str] = set()
        self._outcomes: dict[tuple[str, ...], _Outcome] = {}

    def picks(self, training: Mapping[str, str]) -> dict[str, Pick]:
        """Return every system as chosen and fitted on these collections, which are given with their `part_of`."""
        picks, weights = dict[str, Pick](), weights_of(training)
        for name in self.first.in_order():
            candidates = list(self._candidates(name, picks, training))
            scores = [
                sum(weight * self._score(at, name, picks, pick) for at, weight in weights.items())
                for pick in (candidates if len(candidates) > 1 else ())
            ]
            rounded = np.array([float(f"{score:.12g}") for score in scores or [0]])
            picks[name] = candidates[int(best(rounded, self.first.measures[0]))]
        return picks

    def fixed(self, collection: str, picks: Mapping[str, Pick]) -> Experiment:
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
        return None if np.isnan(score) else score

    def _candidates(self, name: str, picks: Mapping[str, Pick], training: Mapping[str, str]) -> Iterator[Pick]:
        for at, cell in enumerate(self.first.systems[name].cells):
            if not cell.system.learns:
                yield Pick(at)
                continue
            for source in training:
                systems = self._systems(source, {**picks, name: Pick(at)})
                yield Pick(at, self._outcome(source, name, systems).fitted, source)

    def _score(self, collection: str, name: str, picks: Mapping[str, Pick], pick: Pick) -> float:
        """On the collection that it was fitted to, a fit has its cell's cross-validated score."""
        pick = Pick(pick.cell) if pick.source == collection else pick
        return self._outcome(collection, name, self._systems(collection, {**picks, name: pick})).score

    def _systems(self, collection: str, picks: Mapping[str, Pick]) -> dict[str, System]:
        experiment, systems = self.suite.collections[collection], {}
        for name, pick in picks.items():
            system = experiment.systems[name].cells[pick.cell].system
            with on_collection(collection), naming(name):
                systems[name] = type(system).parse(system.describe() | pick.fitted) if pick.source else system
                if pick.source and systems[name].learns:
                    raise Error(f"its fit on {pick.source!r} is not kept in its parameters, so it cannot be borrowed")
        return systems

    def _outcome(self, collection: str, name: str, systems: Mapping[str, System]) -> _Outcome:
        experiment = _with(self.suite.collections[collection], systems)
        needed = {other: systems[other] for other in experiment.with_upstream([name])}
        key = (collection, name, *(system.key() for system in needed.values()))
        if key not in self._outcomes:
            with on_collection(collection):
                self._outcomes[key] = self._run(Plan(_with(experiment, needed)), name, self.benches[collection])
        return self._outcomes[key]

    def _run(self, plan: Plan, name: str, bench: Bench) -> _Outcome:
        with Runner(plan, self.store, self.force, bench) as runner:
            runner.finish()
        self.tried.update(runner.record(node).id for node in plan.nodes())
        record, rows = runner.record(plan.systems[name]), runner.scores(plan.systems[name]).rows
        model: Any = record.model or {"system": {}}
        if isinstance(model, str) and (model := runner.outputs.value(model)) is None:
            raise Failed(name, f"its fit is not in {self.store.folder}. Run the experiment with --force.")
        fitted = {key: value for key, value in model["system"].items() if value != record.system.get(key)}
        paths = {source.digest: path for path, source in plan.files.items()}
        return _Outcome(score_of(plan.experiment.measures[0], rows), with_files(fitted, paths))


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
