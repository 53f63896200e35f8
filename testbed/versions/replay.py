"""Make an experiment again from a version's records. Names are looked up among the plugins; nothing is executed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from testbed.analysis import Result
from testbed.core.errors import Error, blame
from testbed.core.task import Task
from testbed.experiment.config.grid import Grid
from testbed.experiment.config.spec import FOLDS, Contender, Experiment, Variant
from testbed.experiment.results import file_name
from testbed.experiment.sources import Source
from testbed.experiment.version import execute
from testbed.experiment.work import Failed
from testbed.store import Record, Store
from testbed.versions.catalogue import Found, is_partial
from testbed.versions.changes import upstream, with_files
from testbed.versions.locate import Locator


@dataclass
class Replay:
    """As much of a version as can be run today. With `exact`, data that has changed counts as missing."""

    found: Found
    store: Store
    locator: Locator
    exact: bool
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each of the other systems cannot be run."""

    def __post_init__(self) -> None:
        self._files: dict[Path, Source] = {}
        self._paths = _Paths(self)
        self.experiment: Experiment | None = None
        try:
            self.experiment = self._experiment()
        except Error as error:
            self.skipped = {str(run.system): self._advised(error) for run in self.found.each_system()}

    def execute(self, store: Store) -> Record | None:
        """Run it, leaving out any system that fails. Return the new version, unless no system is left."""
        while self.experiment and (systems := self._runnable(self.experiment.systems)):
            baselines = [name for name in self.experiment.baselines if name in systems]
            partial = is_partial(self.found.version) or bool(self.found.cell) or len(systems) < len(self.found.systems)
            experiment = replace(self.experiment, systems=systems, baselines=baselines, partial=partial)
            try:
                return execute(experiment, store)[0]
            except Failed as error:
                self.skipped[error.system] = error.cause
            except Error as error:
                self.skipped |= dict.fromkeys(systems, str(error))
        return None

    def system(self, task: Task[Any, Any], described: Record) -> Any:
        """Return a system from its recorded parameters."""
        with blame("a method"):
            return task.system.parse(with_files(described, self._paths))

    def contender(self, task: Task[Any, Any], described: Record) -> Contender:
        """Return a system from recorded parameters that may have sweeps."""
        with blame("a method"):
            choices = Grid(Path).cells(task.system, with_files(described, self._paths))
            return Contender([Variant(task.system.parse(choice.value), choice.params) for choice in choices])

    def source(self, reference: Record, label: str = "") -> Source:
        """Return the data that a reference means, or say why not."""
        name = f"data {label}{file_name(reference)}"
        if not reference["names"]:
            raise Error(f"data {label}was given in memory")
        if (source := self.locator.find(reference)) is None:
            raise Error(f"{name} is missing; --data DIR says where it lies")
        if self.exact and source.digest != reference["digest"]:
            raise Error(f"{name} has changed: its digest was {reference['digest'][:12]} and is {source.digest[:12]}")
        if not label:
            self._files[source.value] = source
        return source

    def _experiment(self) -> Experiment:
        version = self.found.version
        result = Result.model_validate(version["result"])
        data = {key: self.source(reference, f"{key}: ") for key, reference in version["data"].items()}
        same = [source.digest == version["data"][key]["digest"] for key, source in data.items()]
        if self.locator.folder and len(same) > 1 and not any(same):
            raise Error(f"{self.locator.folder} holds other data: none of its files is one that this version used")
        task: Task[Any, Any] = Task.of(with_files(version["task"], self._paths))
        tuning = {key: self._tuning(value) for key, value in version["tuning"].items()}
        return Experiment(
            name=version["experiment"],
            task=task,
            measures=[task.measure(name) for name in result.measures],
            baselines=result.baselines,
            systems=self._systems(task, result),
            data=data,
            files=self._files,
            encoding=version["encoding"],
            seed=version["seed"],
            folds=tuning.get("folds", FOLDS),
            train=tuning.get("train"),
            test=result.test,
            all_pairs=version["all_pairs"],
        )

    def _tuning(self, recorded: Any) -> Any:
        if isinstance(recorded, int):
            return recorded
        return Source(recorded["given"]) if "given" in recorded else self._files[self._paths[recorded["file"]]]

    def _systems(self, task: Task[Any, Any], result: Result) -> dict[str, Contender]:
        found, systems = self.found, {}
        wanted = {found.system, *upstream(found, self.store)} if found.run else set(result.systems)
        for name, system in ((name, system) for name, system in result.systems.items() if name in wanted):
            runs = {cell.run: cell.params for cell in system.cells} or {system.run: {}}
            try:
                cells = [
                    Variant(self.system(task, self.store.need("runs", str(run))["system"]), params)
                    for run, params in ({found.run: {}} if found.cell and name == found.system else runs).items()
                ]
                systems[name] = Contender(cells, system.compare)
            except Error as error:
                self.skipped[name] = self._advised(error)
        return systems

    def _runnable(self, systems: Mapping[str, Contender]) -> dict[str, Contender]:
        left = {name: system for name, system in systems.items() if name not in self.skipped}
        for name, system in left.items():
            for lacking in set(system.upstream) - set(left):
                self.skipped[name] = f"it takes {lacking!r}, which cannot be run"
                return self._runnable(left)
        return left

    def _advised(self, error: Error) -> str:
        files = [name for name in self.found.version["code"] if name.endswith(".py") and "/" not in name]
        if files and "there is no " in str(error):
            return f"{error} This version used {', '.join(files)}; give local plugins with --plugin FILE."
        return str(error)


class _Paths(dict[str, Path]):
    """The files that parameters name, by digest. Each is looked for when it is first asked for."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay

    def __missing__(self, digest: str) -> Path:
        for reference in self.replay.found.version["files"]:
            if reference["digest"] == digest:
                return self.setdefault(digest, self.replay.source(reference).value)
        raise Error(f"this version has no file with the digest {digest}")
