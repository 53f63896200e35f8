"""The parts of a result that only a report needs: exhibits, scores by unit, and provenance."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from testbed.analysis.folds import TRAINING, weights_of
from testbed.analysis.result import Cost, Result
from testbed.core import registry
from testbed.core.errors import Error
from testbed.core.exhibits import Exhibit
from testbed.core.task import Rows, Task, Units
from testbed.core.text import setting
from testbed.store.evaluations import scores_of, unit_names
from testbed.store.outputs import Outputs
from testbed.store.records import CostRecord, Json, ScoresRecord, Shared, Version, new_id
from testbed.store.store import Store


def save_exhibits(exhibits: Sequence[Exhibit], store: Store) -> list[dict[str, str]]:
    """Keep each exhibit, with the outputs if it quotes the data, and return how a version refers to them."""
    return [
        {"output": Outputs(store).save_value(exhibit.model_dump(exclude={"quotes_data"}))}
        if exhibit.quotes_data
        else {"shared": store.share(Shared(exhibit=exhibit.model_dump()))}
        for exhibit in exhibits
    ]


def result_of(version: Version) -> Result:
    """Return a version's result as its record has it."""
    return Result.model_validate({**version.result, "version": version.id})


def complete(result: Result, version: Version, store: Store) -> Result:
    """Add to a version's result what its record only refers to. What has been freed is left out."""
    for reference in version.exhibits:
        if "shared" in reference:
            exhibit = (store.get(Shared, reference["shared"]) or Shared()).exhibit
        elif exhibit := Outputs(store).value(reference["output"]):
            exhibit["quotes_data"] = True
        if exhibit:
            result.exhibits.append(TypeAdapter(Exhibit).validate_python(exhibit))
    for name, part in result.collections.items():
        complete(part, store.need(Version, version.collections[name].shown), store)
    for name, system in () if version.collections else result.systems.items():
        with contextlib.suppress(Error):
            units, rows = reported(version, str(system.run), store)
            result.attach(name, unit_names(store, version.units, units.ids), rows)
    result.provenance = provenance(version)
    return with_costs(result, store)


def with_costs(result: Result, store: Store) -> Result:
    """Add what each system cost when it was last timed. Over collections, that is the mean, if all were timed."""
    parts = [with_costs(part, store) for part in result.collections.values()]
    weights = list(weights_of({name: part.part_of for name, part in result.collections.items()}).values())
    for name, system in result.systems.items():
        if system.run and (last := max(store.all(CostRecord, system.run), key=lambda r: r.created, default=None)):
            system.cost = Cost.model_validate(last.cost)
        costs = [cost.model_dump() for part in parts if (cost := part.systems[name].cost)]
        if parts and len(costs) == len(parts):
            figures = [key for key in costs[0] if key != "machine" and all(cost[key] is not None for cost in costs)]
            mean: Json = {key: float(np.dot(weights, [cost[key] for cost in costs])) for key in figures}
            machines = "; ".join(dict.fromkeys(cost["machine"] for cost in costs))
            system.cost = Cost(**mean | {"disk_bytes": round(mean["disk_bytes"]), "machine": machines})
    return result


def reported(version: Version, run: str, store: Store) -> tuple[Units, Rows]:
    """Return the units that a version reports, and one run's rows for them."""
    listed, rows = store.need(Shared, version.units), scores_of(store.need(ScoresRecord, version.runs[run].scores)).rows
    keep = np.ones(len(listed.units), bool) if (folds := stored_folds(version, store)) is None else folds != TRAINING
    groups = listed.groups and list(itertools.compress(listed.groups, keep))
    return Units(list(itertools.compress(listed.units, keep)), groups), {name: rows[name][keep] for name in rows}


def stored_folds(version: Version, store: Store) -> np.ndarray | None:
    """Return each unit's fold, if the version has folds."""
    return np.array(store.need(Shared, version.folds).folds) if version.folds else None


def recorded_task(version: Version) -> Task[Any, Any]:
    """Return a version's task, to ask for its measures or its format. The files that it names are not looked for."""
    settings = dict(version.task)
    task: Task[Any, Any] = registry.current().find("task", settings.pop("name")).model_construct(**settings)
    return task


def provenance(version: Version) -> dict[str, dict[str, str]]:
    """Return what produced a version, as sections of labels and values. The core's files are one line."""
    settings = {"task": version.task["name"], **version.task, "seed": version.seed, "encoding": version.encoding}
    settings |= tuning_of(version) | ({"git commit": version.commit} if version.commit else {})
    data = {key: f"{reference}, {reference.digest}" for key, reference in version.data.items()}
    core = {label: digest for label, digest in version.code.items() if label.startswith("testbed/")}
    code = {"testbed": new_id(core)} | {label: digest for label, digest in version.code.items() if label not in core}
    return {
        "Experiment": {key: setting(value) for key, value in settings.items() if key != "name"},
        "Data": data | {str(reference): reference.digest for reference in version.files} | version.used,
        "Code": code | dict.fromkeys(version.unhashable, "cannot be hashed"),
        "Libraries": version.libraries,
    }


def tuning_of(version: Version) -> Json:
    """Return a version's `[tuning]`, with a file or a list of units in a few words."""

    def short(value: Json) -> str:
        if "file" in value:
            return f"{file_names(version)[value['file']]} ({value['file'][:12]})"
        return f"{len(value['given'])} units ({new_id(value)})"

    return {key: short(value) if isinstance(value, dict) else value for key, value in version.tuning.items()}


def file_names(version: Version) -> dict[str, str]:
    """Return the name of each file that a version's parameters name, by digest."""
    return {reference.digest: str(reference) for reference in version.files}


def is_file(value: Any) -> bool:
    """Say whether a recorded value stands for a file."""
    return isinstance(value, Mapping) and value.keys() == {"file"} and isinstance(value["file"], str)


def with_files(value: Any, files: Mapping[str, Any]) -> Any:
    """Return recorded parameters with each file replaced by what `files` has for its digest."""
    if is_file(value):
        return files[value["file"]]
    if isinstance(value, Mapping):
        return {key: with_files(item, files) for key, item in value.items()}
    return [with_files(item, files) for item in value] if isinstance(value, list) else value
