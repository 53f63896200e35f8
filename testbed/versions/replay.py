"""Make an experiment again from a version's records. Names are looked up among the plugins; nothing is executed."""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from testbed.core import registry
from testbed.core.errors import Error, blame
from testbed.core.task import Task
from testbed.experiment.config.grid import Grid
from testbed.experiment.config.spec import FOLDS, Contender, Experiment, Suite, Variant
from testbed.experiment.results import with_files
from testbed.experiment.suite import execute_suite
from testbed.experiment.version import execute
from testbed.experiment.work import Failed
from testbed.identity.sources import Source
from testbed.store.records import Json, Reference, Version
from testbed.store.store import Store
from testbed.versions.catalogue import Found
from testbed.versions.changes import upstream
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
            self.skipped |= {str(run.system): self._advised(error) for run in self.found.each_system()}

    def execute(self, store: Store) -> Version | None:
        """Run it, leaving out any system that fails. Return the new version, unless no system is left."""
        while experiment := self.remaining():
            with self.skipping(experiment):
                return execute(experiment, store)[0]
        return None

    def remaining(self) -> Experiment | None:
        """Return the experiment without the systems that are skipped, unless none is left."""
        if not (self.experiment and (systems := self._runnable(self.experiment.systems))):
            return None
        baselines = [name for name in self.experiment.baselines if name in systems]
        partial = self.found.version.partial or bool(self.found.cell) or len(systems) < len(self.found.systems)
        return replace(self.experiment, systems=systems, baselines=baselines, partial=partial)

    @contextmanager
    def skipping(self, experiment: Experiment) -> Iterator[None]:
        """Take an error as the reason to skip its system, or all of them."""
        try:
            yield
        except Failed as error:
            self.skipped[error.system] = self._advised(error.cause)
        except Error as error:
            self.skipped |= dict.fromkeys(experiment.systems, self._advised(error))

    def system(self, task: Task[Any, Any], described: Json) -> Any:
        """Return a system from its recorded parameters."""
        with blame("a method"):
            return task.system.parse(with_files(described, self._paths))

    def contender(self, task: Task[Any, Any], described: Json) -> Contender:
        """Return a system from recorded parameters that may have sweeps."""
        with blame("a method"):
            choices = Grid(Path).cells(task.system, with_files(described, self._paths))
            return Contender([Variant(task.system.parse(choice.value), choice.params) for choice in choices])

    def source(self, reference: Reference, label: str = "") -> Source:
        """Return the data that a reference means, or say why not."""
        name = f"data {label}{reference}"
        if not reference.names:
            raise Error(f"data {label}was given in memory")
        source = self.locator.find(reference)
        if source is None and not label:  # a parameter's file, such as a model, need not lie with the data
            source = Locator(self.locator.runs, None).find(reference)
        if source is None:
            raise Error(f"{name} is missing; --data DIR says where it lies")
        if self.exact and source.digest != reference.digest:
            raise Error(f"{name} has changed: its digest was {reference.digest[:12]} and is {source.digest[:12]}")
        if not label:
            self._files[source.value] = source
        return source

    def _experiment(self) -> Experiment:
        version = self.found.version
        result = version.outline
        data = {key: self.source(reference, f"{key}: ") for key, reference in version.data.items()}
        same = [source.digest == version.data[key].digest for key, source in data.items()]
        if self.locator.folder and len(same) > 1 and not any(same):
            raise Error(f"{self.locator.folder} holds other data: none of its files is one that this version used")
        task: Task[Any, Any] = Task.of(with_files(version.task, self._paths))
        tuning = {key: self._tuning(value) for key, value in version.tuning.items()}
        return Experiment(
            name=version.experiment,
            task=task,
            measures=[task.measure(name) for name in result.measures],
            baselines=result.baselines,
            systems=self._systems(task),
            data=data,
            files=self._files,
            encoding=version.encoding,
            seed=version.seed,
            folds=tuning.get("folds", FOLDS),
            train=tuning.get("train"),
            test=result.test,  # type: ignore[arg-type]
            all_pairs=version.all_pairs,
            within=version.within,
            margin=result.margin,
        )

    def _tuning(self, recorded: Any) -> Any:
        if isinstance(recorded, int):
            return recorded
        return Source(recorded["given"]) if "given" in recorded else self._files[self._paths[recorded["file"]]]

    def _systems(self, task: Task[Any, Any]) -> dict[str, Contender]:
        found, systems = self.found, {}
        wanted = {found.system, *upstream(found, self.store)} if found.run else set(found.systems)
        for name in filter(wanted.__contains__, found.systems):
            run = found if name == found.system else found.of(name)
            try:
                described = [(cell.record(self.store).system, cell.standing.params) for cell in run.cells()]
                described = described or [(run.record(self.store).system, {})]
                whole = [Variant(self.system(task, system), params) for system, params in described]
                systems[name] = Contender(whole, run.standing.compare)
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

    def _advised(self, error: Error | str) -> str:
        """Add the commands that supply the version's plugins which are not here."""
        plugins, files, commands = registry.current(), [], []
        for plugin in self.found.version.plugins:
            offered = (offer.partition(" ")[2] in plugins.offers(offer.partition(" ")[0]) for offer in plugin.offers)
            if not (any(offered) or Path(plugin.file).name in {path.name for path in plugins.files}):
                near = os.path.normpath(self.store.folder / plugin.file) if "/" in plugin.file else plugin.file
                files += ["--plugin", near] if plugin.file else []
                commands += [shlex.join(["pip", "install", plugin.package])] if plugin.package else []
        if files:
            files += [word for path in plugins.files for word in ("--plugin", os.path.relpath(path))]
            runs = [] if self.store.folder == Path("runs") else ["--runs", str(self.store.folder)]
            data = ["--data", str(self.locator.folder)] if self.locator.folder else []
            verb = "verify" if self.exact else "port"
            commands.append(shlex.join(["testbed", verb, self.found.id, *runs, *data, *files]))
        return f"{error} To supply its plugins, run: {' && '.join(commands)}" if commands else str(error)


def rerun(
    found: Found, store: Store, locator: Locator, scratch: Store | None = None
) -> tuple[Version | None, dict[str, str]]:
    """Run a version on today's code. Return the new one, if any, and why each other system was left out.

    It takes today's data too, unless it goes into a `scratch` store, to be checked.
    """
    version, skipped, exact, into = found.version, dict[str, str](), scratch is not None, scratch or store
    if not version.collections:
        return Replay(found, store, locator, exact, skipped).execute(into), skipped
    replays = {name: Replay(own, store, locator, exact, skipped) for name, own in found.members(store, True).items()}
    part_of = {name: member.part_of for name, member in version.collections.items()}
    while len(left := {name: rest for name, replay in replays.items() if (rest := replay.remaining())}) == len(replays):
        suite = Suite(version.experiment, left, part_of, "by" in version.tuning, version.tuning.get("train", ()))
        with replays[first := next(iter(left))].skipping(left[first]):
            return execute_suite(suite, into)[0], skipped
    return None, skipped


class _Paths(dict[str, Path]):
    """The files that parameters name, by digest. Each is looked for when it is first asked for."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay

    def __missing__(self, digest: str) -> Path:
        for reference in self.replay.found.version.files:
            if reference.digest == digest:
                return self.setdefault(digest, self.replay.source(reference).value)
        raise Error(f"this version has no file with the digest {digest}")
