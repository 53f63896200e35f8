"""The runs that an experiment needs, and what is known of each before it runs. Data is hashed, but never parsed."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from testbed.core import watch
from testbed.core.method import Method, Parameters
from testbed.core.task import Measure, System
from testbed.experiment.config.spec import Contender, Experiment
from testbed.experiment.sources import find_source
from testbed.experiment.work import naming
from testbed.identity.code import classes_of, identify, identity_of
from testbed.identity.digests import value_digest
from testbed.identity.sources import Source
from testbed.retrieval.importer import importer_of
from testbed.store.records import Json


@dataclass(frozen=True, eq=False)
class Node:
    """A run: one system with its inputs, or a sweep, which has `cells` and no `system`."""

    name: str
    about: Json
    """What its record says of it."""
    own: Any
    """What makes it what it is, but for the results that it takes. Those complete its key."""
    sources: Sequence[Source]
    system: System | None = None
    inputs: Mapping[str, "Node"] = field(default_factory=dict)
    cells: Sequence["Node"] = ()
    tuned: bool = False
    """Whether its output depends on the folds."""
    fits: bool = False
    """Whether it, or anything that it takes, is fitted."""
    coupled: bool = False

    @functools.cached_property
    def id(self) -> str:
        """Nodes with one id are computed once."""
        return value_digest([self.own, self.about, [node.id for node in (*self.inputs.values(), *self.cells)]])

    @property
    def plain_sweep(self) -> bool:
        return bool(self.cells) and not any(cell.tuned for cell in self.cells)


class Plan:
    """`systems` has each system's run, after those that it takes."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.files = experiment, dict(experiment.files)
        importers = filter(None, (importer_of(source.value) for source in experiment.data.values()))
        self.shared: list[Method] = [experiment.task, *importers]
        self._task_files: dict[Path, Source] = {}
        self._common = [
            [self._identity(method, self._task_files) for method in self.shared],
            experiment.seed,
            experiment.encoding,
        ]
        self._about = {"task": self.describe(experiment.task), "seed": experiment.seed, "encoding": experiment.encoding}
        self.sources = [*experiment.data.values(), *self._task_files.values()]
        """What every run and every score may read."""
        self.systems: dict[str, Node] = {}
        for name in experiment.in_order():
            with naming(name):
                self.systems[name] = self._node(name, experiment.systems[name])
        self.scoring = [self._common, sorted(map(_measure, experiment.measures)), self._digests(list(experiment.data))]

    def nodes(self) -> Iterator[Node]:
        """Yield every run, after those that it needs."""
        for node in self.systems.values():
            yield from node.cells
            yield node

    @property
    def tuned(self) -> bool:
        return any(node.tuned for node in self.systems.values())

    def uses(self, node: Node | None) -> watch.Uses:
        """Return what a run, or for None the scoring, is known to use before it starts."""
        uses = classes_of(*self.shared, *([node.system] if node and node.system else []))
        uses.modules |= {"testbed.experiment.tuning", "testbed.experiment.folds"} if node and node.tuned else set()
        if node is None:
            uses.objects |= {part for measure in self.experiment.measures for part in _code(measure)}
        return uses

    def describe(self, parameters: Parameters) -> Json:
        """Return every parameter, with a file as the digest of its content."""
        return parameters.describe(lambda path: {"file": self._file(path).digest})

    def split(self) -> Json:
        """Return the identity of the folds."""
        folds, train = self.experiment.folds, self.experiment.train
        return {"train": train.digest} if train else {"folds": folds if isinstance(folds, int) else folds.digest}

    def _node(self, name: str, contender: Contender) -> Node:
        cells = [self._cell(name, cell.system) for cell in contender.cells]
        if not contender.swept:
            return cells[0]
        (about, tuning), sources = self._tuning(), list({source: None for cell in cells for source in cell.sources})
        fits, coupled = any(cell.fits for cell in cells), any(cell.coupled for cell in cells)
        return Node(
            name,
            self._about | about,
            [self._common, tuning],
            sources,
            cells=cells,
            tuned=True,
            fits=fits,
            coupled=coupled,
        )

    def _cell(self, name: str, system: System) -> Node:
        inputs, files = {upstream: self.systems[upstream] for upstream in system.upstream}, dict[Path, Source]()
        described, *code = self._identity(system, files)
        if tuned := system.learns or any(node.tuned for node in inputs.values()):
            about, reads = self._tuning()
            files |= {
                source.value: source
                for node in inputs.values()
                for source in node.sources[len(self.sources) :]
                if isinstance(source.value, Path)
            }
        else:
            about = reads = {"data": self._digests(self.experiment.task.reads(system, list(self.experiment.data)))}
        about = {**self._about, "system": described, "couples_units": system.couples_units, **about}
        own = [
            self._common,
            {key: value for key, value in described.items() if key not in system.input_keys},
            code,
            reads,
        ]
        fits = system.learns or any(node.fits for node in inputs.values())
        return Node(
            name, about, own, [*self.sources, *files.values()], system, inputs, (), tuned, fits, system.couples_units
        )

    def _tuning(self) -> tuple[Json, Any]:
        """What is chosen or fitted depends on the truth, on the folds and on the deciding measure."""
        measure = self.experiment.measures[0]
        about = {"tuning": {**self.split(), "measure": measure.name}, "data": self._digests(list(self.experiment.data))}
        return about, [about, _measure(measure)]

    def _digests(self, keys: Sequence[str]) -> dict[str, str]:
        return {key: self.experiment.data[key].digest for key in sorted(keys) if key in self.experiment.data}

    def _identity(self, parameters: Parameters, files: dict[Path, Source]) -> list[Any]:
        return identity_of(parameters, lambda path: files.setdefault(path, self._file(path)))

    def _file(self, path: Path) -> Source:
        if path not in self.files:
            self.files[path] = find_source(path, Path())
        return self.files[path]


def _measure(measure: Measure) -> list[str]:
    return [measure.name, *map(identify, _code(measure))]


def _code(measure: Measure) -> list[Any]:
    return [part for part in (measure.function, *measure.defined_by) if part]
