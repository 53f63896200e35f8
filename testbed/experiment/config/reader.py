"""Read an experiment file, or a dictionary like one, and check all that can be checked without the data."""

import codecs
import graphlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from testbed.core import registry
from testbed.core.errors import Error, blame
from testbed.core.method import Parameters
from testbed.core.task import Measure, Task
from testbed.experiment.config.grid import Grid, holds_names
from testbed.experiment.config.lines import pointing
from testbed.experiment.config.spec import FOLDS, Contender, Experiment, Variant
from testbed.experiment.sources import find_source, is_glob, run_file, uncompressed
from testbed.identity.sources import Source, names_files

_TABLES = ("data", "collections", "tuning", "systems")


class Settings(Parameters):
    """The top-level keys that every task has."""

    name: str = Field(default="experiment", min_length=1, description="By default, the file's name.")
    task: Any = Field(default="retrieval", description="The kind of experiment.")
    measures: tuple[Any, ...] = Field(default=(), description="The first one decides sweeps. By default, the task's.")
    baseline: tuple[str, ...] = Field(
        default=(), description="The system or systems that the others are tested against."
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds the folds, the resampling and every method.")
    plugins: tuple[Path, ...] = Field(default=(), description="Local plugin files, relative to this file.")
    test: Literal["t", "permutation"] = Field(default="t", description="The paired test.")
    all_pairs: bool = Field(default=False, description="Whether to test all systems against each other too.")
    margin: float | None = Field(
        default=None, gt=0, allow_inf_nan=False, description="Also test whether each difference is smaller than this."
    )


class Reader:
    """Reads an experiment on one collection. `place` is the table of the file in which its data stands."""

    def __init__(
        self, table: Mapping[str, Any], file: Path | None, data: Path | None, place: tuple[str, ...] = ("data",)
    ) -> None:
        self.table, self.file, self.place = table, file, place
        self.home = file.parent if file else Path()
        self.folder = data or self.home
        self.files: dict[Path, Source] = {}
        self.grid = Grid(self._find_file, [self.home, self.folder])

    def opening(self) -> tuple[Settings, Task[Any, Any]]:
        """Return the top-level keys and the task. The local plugins are added to the current registry."""
        with pointing(self.file):
            settings = self._settings()
        with pointing(self.file, "plugins"):
            registry.current().add_files(self.home / plugin for plugin in settings.plugins)
        with pointing(self.file):
            return settings, self._task(settings.task)

    def experiment(self) -> Experiment:
        settings, task = self.opening()
        data, encoding = self._data(task)
        with pointing(self.file, "measures"):
            measures = _measures(task, settings.measures or task.default_measures(list(data)))
        folds, train = self._tuning()
        tables, globs = self._system_tables(task)
        systems = self._systems(task, tables, globs)
        baselines = list(dict.fromkeys(name for given in settings.baseline for name in globs.get(given, [given])))
        with pointing(self.file, "baseline"):
            _check_names(baselines, systems, "the baseline")
        return Experiment(
            name=settings.name,
            task=task,
            measures=measures,
            baselines=baselines,
            systems=systems,
            data=data,
            files=self.files,
            encoding=encoding,
            seed=settings.seed,
            folds=folds,
            train=train,
            test=settings.test,
            all_pairs=settings.all_pairs,
            margin=settings.margin,
            home=self.home,
        )

    def _settings(self) -> Settings:
        given = {key: value for key, value in self.table.items() if key in Settings.model_fields}
        for key in ("measures", "baseline", "plugins"):
            if isinstance(given.get(key), str | Path):
                given[key] = [given[key]]
        if type(given.get("name")) is int:
            given["name"] = str(given["name"])
        for key in _TABLES:
            if not isinstance(self.table.get(key, {}), Mapping):
                raise Error(f"{key} must be a table, written [{key}{'.NAME' * (key in ('systems', 'collections'))}]")
        return Settings.parse(given)

    def _task(self, given: Any) -> Task[Any, Any]:
        if not isinstance(given, str | Task):
            raise Error(f"task must be a name, not {given!r:.60}")
        cls = registry.current().find("task", given) if isinstance(given, str) else type(given)
        valid = [*Settings.model_fields, *_TABLES, *cls.model_fields, *cls.system.model_fields]
        for key in self.table:
            if key not in valid:
                raise Error(f"unknown key {key!r}; the valid ones are: {', '.join(valid)}")
        own = {key: v for key, v in self.table.items() if key in cls.model_fields and key not in Settings.model_fields}
        (cell, *_) = self.grid.cells(cls, own if isinstance(given, str) else {**dict(given), **own})
        if cell.params:
            raise Error(f"{next(iter(cell.params))} belongs to the task, so it cannot be swept")
        task: Task[Any, Any] = cls.of(cell.value)
        return task

    def _data(self, task: Task[Any, Any]) -> tuple[dict[str, Source], str]:
        given, found = dict(self.table.get("data", {})), {}
        with pointing(self.file, *self.place, "encoding"):
            encoding = _encoding(given.pop("encoding", "utf-8"))
        if "dataset" in given:
            with pointing(self.file, *self.place, "dataset"):
                offered = _dataset(given.pop("dataset"))
                given = {key: Path(path).absolute() for key, path in offered.items() if key in task.data_keys} | given
        for key, value in given.items():
            with pointing(self.file, *self.place, key):
                if key not in task.data_keys:
                    valid = ", ".join([*task.data_keys, "dataset", "encoding"])
                    raise Error(f"unknown key {key!r} under [data]; the valid ones are: {valid}")
                if isinstance(value, int | float) or (isinstance(value, list) and not value):
                    raise Error(f"{key} must name a file, a folder, a glob or a list of those, not {value!r}")
                found[key] = find_source(value, self.folder)
        return found, encoding

    def _tuning(self) -> tuple[int | Source, Source | None]:
        given = self.table.get("tuning", {})
        folds, train = given.get("folds", FOLDS), given.get("train")
        with pointing(self.file, "tuning"):
            if "by" in given:
                raise Error("by needs several collections, each written [collections.NAME] in place of [data]")
            for key in given.keys() - {"folds", "train"}:
                raise Error(f"unknown key {key!r} under [tuning]; the valid ones are: folds, train")
            if "folds" in given and train is not None:
                raise Error("train takes the place of folds: give one of them")
            if not isinstance(folds, str | Path | Mapping) and (type(folds) is not int or folds < 2):
                raise Error(f"folds must be a whole number from 2, or a file of unit and fold, not {folds!r:.60}")
            if not isinstance(train, str | Path | list | tuple | None):
                raise Error(f"train must be a file of ids, or a list of them, not {train!r:.60}")
            if isinstance(train, list | tuple):
                return FOLDS, Source(dict.fromkeys(sorted(map(str, train))))
            if train is not None:
                return FOLDS, self.files[self._find_file(train)]
            if isinstance(folds, Mapping):
                return Source(dict(sorted((str(unit), str(fold)) for unit, fold in folds.items()))), None
            return folds if isinstance(folds, int) else self.files[self._find_file(folds)], None

    def _system_tables(
        self, task: Task[Any, Any]
    ) -> tuple[dict[str, tuple[str, dict[str, Any]]], dict[str, list[str]]]:
        """Return each system's table with its defaults, and its name in the file; and the systems of each glob."""
        own = set(Settings.model_fields)
        defaults = {key: v for key, v in self.table.items() if key in task.system.model_fields and key not in own}
        tables: dict[str, tuple[str, dict[str, Any]]] = {}
        globs: dict[str, list[str]] = {}
        for name, table in self.table.get("systems", {}).items():
            with pointing(self.file, "systems", name):
                if not isinstance(table, Mapping | task.system) or not (isinstance(name, str) and name.strip()):
                    raise Error("a system is a table with a name, written [systems.NAME]")
                members = {name: {**defaults, **dict(table)}}
                run = members[name].get("run")
                records = isinstance(run, list | tuple) and run and not names_files(run)
                if records or not isinstance(run, str | Path | list | tuple | int | float | None):
                    members[name]["run"] = (source := run_file(run)).value
                    self.files[source.value] = source
                elif isinstance(run, str | Path) and is_glob(str(run), self.folder):
                    files = _named_by_file(name, find_source(run, self.folder))
                    members = {member: {**members[name], "run": path} for member, path in files.items()}
                    globs[name] = list(members)
                for member in members.keys() & tables.keys():
                    raise Error(f"two systems are called {member!r}")
                tables |= {member: (name, member_table) for member, member_table in members.items()}
        if not tables:
            with pointing(self.file, "systems"):
                raise Error("the experiment has no systems: add a table such as [systems.NAME]")
        return tables, globs

    def _systems(
        self, task: Task[Any, Any], tables: Mapping[str, tuple[str, dict[str, Any]]], globs: Mapping[str, list[str]]
    ) -> dict[str, Contender]:
        systems = {}
        for name, (written, table) in tables.items():
            with pointing(self.file, "systems", written), blame("a method"):
                if not isinstance(compare := table.pop("compare", True), bool):
                    raise Error(f"compare must be true or false, not {compare!r:.60}")
                cells: dict[str, Variant] = {}
                for choice in self.grid.cells(task.system, table):
                    system = _system(task, choice.value, globs)
                    cells.setdefault(system.key() if choice.params else "", Variant(system, choice.params))
                systems[name] = Contender(list(cells.values()), compare)
                for glob in globs.keys() & systems[name].upstream:
                    raise Error(f"{glob!r} stands for several systems. Choose from: {', '.join(globs[glob])}.")
                _check_names(systems[name].upstream, tables, "its input")
        try:
            graphlib.TopologicalSorter({name: system.upstream for name, system in systems.items()}).prepare()
        except graphlib.CycleError as error:
            with pointing(self.file, "systems", tables[error.args[1][0]][0]):
                raise Error(f"it takes its own output: {' -> '.join(error.args[1])}") from None
        return systems

    def _find_file(self, name: Any) -> Path:
        source = find_source(name, self.folder)
        if not isinstance(source.value, Path):
            raise Error(f"{name} must be one file or folder")
        self.files.setdefault(source.value, source)
        return source.value


def _system(task: Task[Any, Any], table: Mapping[str, Any], globs: Mapping[str, list[str]]) -> Any:
    """Validate a cell. In a list of the systems that it takes, a glob's name stands for all of its systems."""
    fields = task.system.model_fields
    for key, names in table.items() if globs else ():
        if key in fields and holds_names(fields[key].annotation) and isinstance(names, list | tuple):
            members = [member for name in names for member in globs.get(str(name), [name])]
            if members != list(names) and set(members) <= set(task.system.parse({**table, key: members}).upstream):
                table = {**table, key: members}
    return task.system.parse(table)


def _named_by_file(name: str, source: Source) -> dict[str, Path]:
    """Name a glob's systems `NAME/FILE`, with as many folders as it takes to tell the files apart."""
    paths = source.value if isinstance(source.value, list) else [source.value]
    common = os.path.commonpath([path.parent for path in paths])
    full = [path.relative_to(common).as_posix() for path in paths]
    short = [uncompressed(file) for file in full]
    return {
        f"{name}/{file}": path
        for file, path in zip(short if len(set(short)) == len(full) else full, paths, strict=True)
    }


def _check_names(names: Iterable[str], systems: Mapping[str, Any], role: str) -> None:
    for name in names:
        if name not in systems:
            raise Error(f"{role} {name!r} is not a system. Choose from: {', '.join(systems)}.")


def _name_of(measure: Any) -> str:
    from testbed.retrieval.evaluation.measures import name_of

    return name_of(measure)


def _measures(task: Task[Any, Any], given: Iterable[Any]) -> list[Measure]:
    names = [name if isinstance(name, str) else _name_of(name) for name in given]
    measures = {measure.name: measure for measure in map(task.measure, names)}
    if not measures:
        raise Error(f"the {task} has no measure")
    return list(measures.values())


def _encoding(name: Any) -> str:
    try:
        return codecs.lookup(str(name)).name
    except (LookupError, ValueError):
        raise Error(f"there is no encoding called {name!r}") from None


def _dataset(given: Any) -> Mapping[str, Path]:
    prefix, colon, name = str(given).partition(":")
    if not colon:
        raise Error(f"dataset must be PREFIX:NAME, such as irds:beir/scifact/test, not {given!r:.60}")
    with blame(f"the dataset {given}"):
        return dict(registry.current().find("dataset", prefix)(name))
