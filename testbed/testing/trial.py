"""A small experiment, with the method under test in the place of a kit's example."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from testbed.core import registry
from testbed.core.method import Method
from testbed.core.task import Job, Output, Sources, System, Task
from testbed.formats.opening.files import read_toml

PLACEHOLDER = "example"


def experiment_of(example: type) -> Path:
    """Return the experiment file of a kit."""
    return Path(inspect.getfile(example)).with_suffix(".toml")


def kit_experiment(method: Method) -> Path | None:
    """Return the experiment of a kit that can take the method or, for a task, that uses it."""
    for example in _examples():
        if isinstance(method, Task):
            fits = read_toml(experiment_of(example)).get("task", "retrieval") == method.name
        else:
            alike = getattr(method, "reranks_only", False) == getattr(example, "reranks_only", False)
            fits = alike and isinstance(method, _base_of(example))
        if fits:
            return experiment_of(example)
    return None


def _examples() -> Iterator[Any]:
    return (offer.load() for offers in registry.current().offers("kit").values() for offer in offers)


def _base_of(example: type) -> type:
    """The class that a method must be to stand in for the example: its kind's or, for sensors, its task's."""
    bases = example.__mro__
    at = next(at for at, base in enumerate(bases) if "kind" in vars(base))
    return bases[at - 1] if vars(bases[at])["kind"] == "sensor" else bases[at]


@dataclass(frozen=True)
class Trial:
    """An experiment's systems, run directly and stored nowhere. The last one is under test."""

    task: Task[Any, Any]
    data: Any
    systems: dict[str, System]
    measures: list[str]

    @classmethod
    def of(cls, file: Path, method: Method) -> Self:
        given = read_toml(file)
        wanted = given.get("task", "retrieval")
        kind = type(method) if isinstance(method, Task) else registry.current().find("task", wanted)
        task = kind.parse({key: value for key, value in given.items() if key in kind.model_fields})
        sources = Sources({key: file.parent / name for key, name in given.get("data", {}).items()})
        stand_in: Any = method
        if isinstance(method, Task):  # a kit's experiment then keeps its own example
            stand_in = next((example() for example in _examples() if experiment_of(example) == file), PLACEHOLDER)
        systems = {name: task.system.parse(_filled(table, stand_in)) for name, table in given["systems"].items()}
        measures = [task.measure(name).name for name in given.get("measures") or task.default_measures(list(sources))]
        return cls(task, task.load(sources), systems, measures)

    def output(self, name: str | None = None, units: list[str] | None = None) -> Output:
        """Run a system, by default the last. One that learns is fitted to all units first."""
        system = self.systems[name or list(self.systems)[-1]]
        inputs = {upstream: self.output(upstream) for upstream in system.upstream}
        if system.learns:
            system = self.task.fit(system, self.data, Job(self.task.units(self.data).ids, 0, self.measures[0], inputs))
        return Output.joined(self.task.run(system, self.data, Job(units, 0, self.measures[0], inputs)))


def _filled(value: Any, method: Any) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, method) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, method) for item in value]
    return method if value == PLACEHOLDER else value
