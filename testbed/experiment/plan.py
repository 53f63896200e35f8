"""The runs that an experiment needs, each with its identity. Planning hashes the data but never parses it."""

from __future__ import annotations

import graphlib
import logging
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from testbed.core.method import Parameters
from testbed.core.task import System
from testbed.experiment.config.spec import Contender, Experiment
from testbed.experiment.sources import Source
from testbed.experiment.work import naming
from testbed.identity.code import Code, code_of, core_code
from testbed.retrieval.importer import importer_of
from testbed.store import Record, new_id

log = logging.getLogger("testbed")
COMPUTING = ("core", "formats", "data", "retrieval", "experiment")
"""The parts of the core that can change an output."""


@dataclass(frozen=True, eq=False)
class Node:
    """A run: one system with its inputs, or a sweep, which has `cells` and no `system`."""

    id: str
    name: str
    identity: Record
    system: System | None = None
    inputs: Mapping[str, Node] = field(default_factory=dict)
    cells: Sequence[Node] = ()
    tuned: bool = False
    """Whether its output depends on the folds."""
    fits: bool = False
    """Whether it, or anything that it takes, is fitted."""
    coupled: bool = False

    @property
    def plain_sweep(self) -> bool:
        return bool(self.cells) and not any(cell.tuned for cell in self.cells)


class Plan:
    """`systems` has each system's run, after those that it takes."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self._classes: dict[type, Code] = {}
        self._sources = dict(experiment.files)
        importers = filter(None, (importer_of(source.value) for source in experiment.data.values()))
        self._base = core_code(*COMPUTING) | code_of([experiment.task, *importers], self._classes)
        self._choosing = core_code("analysis/folds.py")
        self.code = self._base | core_code("analysis")
        self._common = {
            "task": self.describe(experiment.task),
            "seed": experiment.seed,
            "encoding": experiment.encoding,
        }
        self.systems: dict[str, Node] = {}
        upstream = {name: contender.upstream for name, contender in experiment.systems.items()}
        for name in _in_order(upstream):
            with naming(name):
                self.systems[name] = self._node(name, experiment.systems[name])
        self.scoring = {
            **self._common,
            "measures": sorted(measure.name for measure in experiment.measures),
            "data": self._digests(list(experiment.data)),
            **_code_identity(self._base),
        }
        if self.code.unhashable:
            culprits = "; ".join(sorted(self.code.unhashable))
            log.info("some code cannot be hashed, so what uses it is computed each time: %s", culprits)

    def nodes(self) -> Iterator[Node]:
        """Yield every run, after those that it needs."""
        for node in self.systems.values():
            yield from node.cells
            yield node

    @property
    def tuned(self) -> bool:
        return any(node.tuned for node in self.systems.values())

    @property
    def sources(self) -> list[Source]:
        """The files that parameters and `[tuning]` name."""
        return list(self._sources.values())

    def describe(self, parameters: Parameters) -> dict[str, Any]:
        """Return every parameter, with a file as the digest of its content."""
        return parameters.describe(self._file)

    def split(self) -> Record:
        """Return the identity of the folds."""
        folds, train = self.experiment.folds, self.experiment.train
        return {"train": train.digest} if train else {"folds": folds if isinstance(folds, int) else folds.digest}

    def _node(self, name: str, contender: Contender) -> Node:
        cells = [self._cell(name, cell.system) for cell in contender.cells]
        if not contender.swept:
            return cells[0]
        identity = self._tuned({**self._common, "cells": [cell.id for cell in cells]}, self._base)
        fits, coupled = any(cell.fits for cell in cells), any(cell.coupled for cell in cells)
        return Node(new_id(identity), name, identity, cells=cells, tuned=True, fits=fits, coupled=coupled)

    def _cell(self, name: str, system: System) -> Node:
        inputs = {upstream: self.systems[upstream] for upstream in system.upstream}
        code = self._base | code_of([system], self._classes)
        self.code |= code
        identity = {
            **self._common,
            "system": self.describe(system),
            "inputs": {upstream: node.id for upstream, node in inputs.items()},
            "couples_units": system.couples_units,
        }
        if tuned := system.learns or any(node.tuned for node in inputs.values()):
            identity = self._tuned(identity, code)
        else:
            keys = self.experiment.task.reads(system, list(self.experiment.data))
            identity |= {"data": self._digests(keys), **_code_identity(code)}
        fits = system.learns or any(node.fits for node in inputs.values())
        return Node(new_id(identity), name, identity, system, inputs, (), tuned, fits, system.couples_units)

    def _tuned(self, identity: Record, code: Code) -> Record:
        """What is chosen or fitted depends on the truth, on the folds and on the deciding measure."""
        tuning = {**self.split(), "measure": self.experiment.measures[0].name}
        data = self._digests(list(self.experiment.data))
        return {**identity, "tuning": tuning, "data": data, **_code_identity(code | self._choosing)}

    def _digests(self, keys: Sequence[str]) -> dict[str, str]:
        return {key: self.experiment.data[key].digest for key in sorted(keys) if key in self.experiment.data}

    def _file(self, path: Path) -> dict[str, str]:
        if path not in self._sources:
            self._sources[path] = Source.find(path, Path())
        return {"file": self._sources[path].digest}


def _code_identity(code: Code) -> Record:
    """Code that cannot be hashed gets an identity that never comes again."""
    identity: Record = {"code": dict(sorted(code.sources.items())), "libraries": dict(sorted(code.libraries.items()))}
    return (
        identity | {"unhashable": sorted(code.unhashable), "once": secrets.token_hex(8)}
        if code.unhashable
        else identity
    )


def _in_order(upstream: Mapping[str, Sequence[str]]) -> list[str]:
    sorter = graphlib.TopologicalSorter[str](dict.fromkeys(upstream, ()))
    for name, inputs in upstream.items():
        sorter.add(name, *inputs)
    return list(sorter.static_order())
