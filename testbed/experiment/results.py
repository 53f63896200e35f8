"""The parts of a result that only a report needs: exhibits, scores by unit, and provenance."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from testbed.analysis import TRAINING, Result
from testbed.core import registry
from testbed.core.errors import Error
from testbed.core.exhibits import Exhibit
from testbed.core.task import Rows, Task, Units
from testbed.core.text import setting
from testbed.store import Evaluation, Outputs, Record, Store, new_id
from testbed.store.evaluations import load_units, unit_names


def save_exhibits(exhibits: Sequence[Exhibit], store: Store) -> list[Record]:
    """Keep each exhibit, with the outputs if it quotes the data, and return how a version refers to them."""
    return [
        {"output": Outputs(store).save_value(exhibit.model_dump(exclude={"quotes_data"}))}
        if exhibit.quotes_data
        else {"shared": store.share({"exhibit": exhibit.model_dump()})}
        for exhibit in exhibits
    ]


def complete(result: Result, version: Record, store: Store) -> Result:
    """Add to a version's result what its record only refers to. What has been freed is left out."""
    for reference in version["exhibits"]:
        if "shared" in reference:
            exhibit = (store.get("shared", reference["shared"]) or {}).get("exhibit")
        elif exhibit := Outputs(store).value(reference["output"]):
            exhibit["quotes_data"] = True
        if exhibit:
            result.exhibits.append(TypeAdapter(Exhibit).validate_python(exhibit))
    for name, system in result.systems.items():
        with contextlib.suppress(Error):
            units, rows = reported(version, str(system.run), store)
            result.attach(name, unit_names(store, version["units"], units.ids), rows)
    result.provenance = provenance(version)
    return result


def reported(version: Record, run: str, store: Store) -> tuple[Units, Rows]:
    """Return the units that a version reports, and one run's rows for them."""
    units, rows = load_units(store, version["units"]), Evaluation.of(store.need("scores", version["runs"][run][1])).rows
    keep = np.ones(len(units.ids), bool) if (folds := stored_folds(version, store)) is None else folds != TRAINING
    groups = None if units.groups is None else list(itertools.compress(units.groups, keep))
    return Units(list(itertools.compress(units.ids, keep)), groups), {name: rows[name][keep] for name in rows}


def stored_folds(version: Record, store: Store) -> np.ndarray | None:
    """Return each unit's fold, if the version has folds."""
    return np.array(store.need("shared", version["folds"])["folds"]) if version["folds"] else None


def recorded_task(version: Record) -> Task[Any, Any]:
    """Return a version's task, to ask for its measures or its format. The files that it names are not looked for."""
    settings = dict(version["task"])
    task: Task[Any, Any] = registry.current().find("task", settings.pop("name")).model_construct(**settings)
    return task


def provenance(version: Record) -> dict[str, dict[str, str]]:
    """Return what produced a version, as sections of labels and values."""
    task = {key: setting(value) for key, value in version["task"].items() if key != "name"}
    settings = {"task": version["task"]["name"], **task, "seed": str(version["seed"]), "encoding": version["encoding"]}
    data = {key: f"{file_name(reference)}, {reference['digest']}" for key, reference in version["data"].items()}
    return {
        "Experiment": settings | {key: setting(value) for key, value in tuning_of(version).items()},
        "Data": data | {file_name(reference): reference["digest"] for reference in version["files"]},
        "Code": version["code"] | dict.fromkeys(version["unhashable"], "cannot be hashed"),
        "Libraries": version["libraries"],
    }


def tuning_of(version: Record) -> dict[str, int | str]:
    """Return a version's `[tuning]`, with a file or a list of units in a few words."""
    names = {reference["digest"]: file_name(reference) for reference in version["files"]}

    def short(value: Record) -> str:
        if "file" in value:
            return f"{names[value['file']]} ({value['file'][:12]})"
        return f"{len(value['given'])} units ({new_id(value)})"

    return {key: value if isinstance(value, int) else short(value) for key, value in version["tuning"].items()}


def file_name(reference: Record) -> str:
    """Return what a reader would call some data."""
    return ", ".join(reference["names"]) or "data in memory"
