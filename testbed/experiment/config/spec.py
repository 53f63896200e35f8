"""An experiment, checked and with nothing left to look up."""

import graphlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from testbed.analysis.folds import others_of
from testbed.core.task import Measure, System, Task
from testbed.identity.sources import Source

FOLDS = 5


@dataclass(frozen=True)
class Variant:
    """A system without sweeps, and the values that make it this cell of a sweep, by dotted key."""

    system: System
    params: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Contender:
    """One row of the comparison."""

    cells: Sequence[Variant]
    compare: bool = True

    @property
    def swept(self) -> bool:
        return bool(self.cells[0].params)

    @property
    def upstream(self) -> list[str]:
        return list(dict.fromkeys(name for cell in self.cells for name in cell.system.upstream))


@dataclass(frozen=True)
class Experiment:
    """All that a version is computed from."""

    name: str
    task: Task[Any, Any]
    measures: Sequence[Measure]
    baselines: Sequence[str]
    systems: Mapping[str, Contender]
    data: Mapping[str, Source]
    files: Mapping[Path, Source]
    """The files that parameters name."""
    encoding: str
    seed: int
    folds: int | Source
    train: Source | None
    test: Literal["t", "permutation"]
    all_pairs: bool
    margin: float | None = None
    home: Path = Path()
    """The folder whose git commit is recorded."""
    partial: bool = False
    """Whether it is only what `port` took of a version, and so must not pass for the newest one."""
    within: str = ""
    """The experiment of which it is one collection."""

    def in_order(self) -> list[str]:
        """Return the systems, each after those that it takes."""
        sorter = graphlib.TopologicalSorter[str](dict.fromkeys(self.systems, ()))
        for name, contender in self.systems.items():
            sorter.add(name, *contender.upstream)
        return list(sorter.static_order())

    def with_upstream(self, names: Sequence[str]) -> list[str]:
        """Return these systems and all that they take, in the experiment's order."""
        needed, waiting = set[str](), list(names)
        while waiting:
            if (name := waiting.pop()) not in needed:
                needed.add(name)
                waiting += self.systems[name].upstream
        return [name for name in self.systems if name in needed]


@dataclass(frozen=True)
class Suite:
    """An experiment on several collections, each as the experiment that it would be alone."""

    name: str
    collections: Mapping[str, Experiment]
    part_of: Mapping[str, str]
    """For each collection, the larger one that it is a part of, or nothing."""
    across: bool = False
    """Whether parameters are chosen and fitted on other collections."""
    train: Sequence[str] = ()
    """The collections that only tune."""

    def training(self, collection: str | None) -> dict[str, str]:
        """Return the collections that tune for one or, for None, for a new one; each with its `part_of`."""
        if self.train or collection is None:
            return {name: self.part_of[name] for name in self.train or self.part_of}
        return others_of(collection, self.part_of)
