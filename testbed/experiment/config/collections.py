"""Read an experiment. With `[collections]`, each one is read as the experiment that it would be alone."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from testbed.core.errors import Error
from testbed.core.task import Task
from testbed.experiment.config.lines import pointing
from testbed.experiment.config.overrides import overridden
from testbed.experiment.config.reader import Reader, Settings
from testbed.experiment.config.spec import Experiment, Suite
from testbed.formats import read_toml


def read_experiment(
    given: str | os.PathLike[str] | Mapping[str, Any],
    data: Path | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
) -> Experiment | Suite:
    """Return the experiment. Its local plugins are added to the current registry."""
    if data is not None and not data.is_dir():
        raise Error(f"the data folder {data} does not exist")
    if isinstance(given, Mapping):
        table, file = overridden(given, overrides), None
    else:
        file = Path(given)
        table = overridden({"name": file.stem, **read_toml(file)}, overrides)
    return _suite(table, file, data) if "collections" in table else Reader(table, file, data).experiment()


def _suite(table: Mapping[str, Any], file: Path | None, data: Path | None) -> Suite:
    settings, task = Reader(table, file, data).opening()
    with pointing(file, "collections"):
        if "data" in table:
            raise Error("[collections] takes the place of [data]: give one of them")
        if not table["collections"]:
            raise Error("there are no collections: add a table such as [collections.NAME]")
    tuning, experiments, part_of = dict(table.get("tuning", {})), dict[str, Experiment](), dict[str, str]()
    by, train = tuning.pop("by", None), tuning.pop("train", None)
    common = {key: value for key, value in table.items() if key != "collections"} | {"tuning": tuning}
    for name, given in table["collections"].items():
        with pointing(file, "collections", name):
            own = _own_keys(name, given, task)
            if not isinstance(whole := given.get("part_of", ""), str) or whole in table["collections"]:
                raise Error(f"part_of must be a name that no [collections.NAME] has, not {whole!r:.60}")
        experiments[name] = Reader(common | own, file, data, ("collections", name)).experiment()
        part_of[name] = whole
    with pointing(file, "tuning"):
        if by not in (None, "collection"):
            raise Error(f'by must be "collection", or left out for folds within each collection, not {by!r:.60}')
        suite = Suite(settings.name, experiments, part_of, bool(by) or train is not None, _training(train, part_of))
        if suite.across and not suite.training(next(iter(part_of))):
            raise Error('by = "collection" needs two collections or more, which are not parts of one')
    for name, experiment in experiments.items():
        with pointing(file, "collections", name):
            _check_alike(name, experiment, suite)
    return suite


def _own_keys(name: Any, given: Any, task: Task[Any, Any]) -> dict[str, Any]:
    """Return a collection's table as the top-level keys of an experiment."""
    if not isinstance(given, Mapping) or not (isinstance(name, str) and name.strip()):
        raise Error("a collection is a table with a name, written [collections.NAME]")
    data = [*task.data_keys, "dataset", "encoding"]
    fields = [*type(task).model_fields, *task.system.model_fields]
    top = [key for key in fields if key not in data and key not in Settings.model_fields]
    for key in (key for key in given if key not in (*data, *top, "part_of")):
        valid = ", ".join([*data, "part_of", *top])
        raise Error(f"unknown key {key!r} under [collections.{name}]; the valid ones are: {valid}")
    return {key: given[key] for key in top if key in given} | {
        "data": {key: given[key] for key in data if key in given}
    }


def _training(train: Any, part_of: Mapping[str, str]) -> list[str]:
    """A whole stands for all of its parts."""
    if train is None:
        return []
    known = list(dict.fromkeys([*part_of, *filter(None, part_of.values())]))
    names = train if isinstance(train, list | tuple) and train else [train]
    for name in (name for name in names if name not in known):
        raise Error(f"train must name collections, and {name!r:.60} is none. Choose from: {', '.join(known)}.")
    training = [name for name, whole in part_of.items() if name in names or whole in names]
    if len(training) == len(part_of):
        raise Error("train has every collection, so none is left to report")
    return training


def _check_alike(name: str, experiment: Experiment, suite: Suite) -> None:
    other, first = next(iter(suite.collections.items()))
    if [measure.name for measure in experiment.measures] != [measure.name for measure in first.measures]:
        raise Error(f"{name!r} and {other!r} have different measures by default: name the `measures` of both")
    for system in sorted(experiment.systems.keys() ^ first.systems.keys()):
        raise Error(f"only one of {name!r} and {other!r} has the system {system!r}")
    for system in experiment.systems if suite.across else ():
        cells = [
            [(c.params, c.system.learns, c.system.upstream) for c in e.systems[system].cells]
            for e in (experiment, first)
        ]
        if cells[0] != cells[1]:
            raise Error(f"to borrow its parameters, {system!r} must sweep and learn alike on {name!r} and {other!r}")
        if experiment.task.units_quote_data and any(learns for _, learns, _ in cells[0]):
            raise Error(f"the fit of {system!r} may quote the data, so the {experiment.task} cannot lend it")
