"""What all methods share: parameters declared once, lookup by name, and a plain description."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import to_jsonable_python

from testbed.core import registry, watch
from testbed.core.errors import Error


class Parameters(BaseModel):
    """A frozen set of parameters that rejects unknown names and non-finite numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if (package := cls.__module__.partition(".")[0]) != "testbed":
            watch.method_packages.add(package)
            watch.start()

    @classmethod
    def parse(cls, given: Any) -> Self:
        """Validate what a user gave: an instance, a mapping or, for a method, a name. Raise `Error` if it is wrong."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise Error(explain(error)) from None

    def methods(self) -> Iterator[Method]:
        """Yield every method in this, itself included, however deeply held."""
        if isinstance(self, Method):
            yield self
        for _, value in self:
            yield from _methods_in(value)

    def describe(self, path: Callable[[Path], Any] = str) -> dict[str, Any]:
        """Return every parameter, defaults too, as JSON values that `parse` takes back. `path` describes a file."""
        return {field: _plain(value, path) for field, value in self}

    def key(self) -> str:
        """Return text that is equal for equal parameters of the same classes, for a dictionary in this process."""
        return json.dumps([self.describe(), [id(type(method)) for method in self.methods()]], sort_keys=True)

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and (unknown := [name for name in given if name not in cls.model_fields]):
            valid = ", ".join(cls.model_fields) or "none"
            raise ValueError(f"unknown parameter {unknown[0]!r}; the valid ones are: {valid}")
        return given


class Method(Parameters):
    """Something that a plugin offers. A field that holds a method also takes its name, or a table with `name`."""

    kind: ClassVar[str]

    @classmethod
    def of(cls, given: Any) -> Self:
        """Return the method of this kind that a name, a table with `name`, or an instance stands for."""
        return cls.parse(given)

    @property
    def name(self) -> str:
        """The name that its plugin gave it, or its class's name if no plugin offers it."""
        return registry.current().name_of(self.kind, type(self)) or type(self).__qualname__

    @property
    def learns(self) -> bool:
        """Whether it must be fitted to ground truth first. If so, the core cross-validates it."""
        return False

    @property
    def couples_units(self) -> bool:
        """Whether its result for one unit depends on which other units are asked with it."""
        return False

    @property
    def tolerance(self) -> float:
        """How far a ranking's scores may move on another machine, and still be `equivalent` to `verify`."""
        return 0.0

    def environment(self) -> Mapping[str, str]:
        """Return the versions of whatever computes its result besides Python packages, for the run's identity."""
        return {}

    def describe(self, path: Callable[[Path], Any] = str) -> dict[str, Any]:
        return {"name": self.name, **super().describe(path)}

    def __str__(self) -> str:
        return f"{self.kind.replace('_', ' ')} {self.name}"

    @model_validator(mode="wrap")
    @classmethod
    def _by_name(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        if isinstance(given, str):
            given = {"name": given}
        if not isinstance(given, Mapping):
            return validate(given)
        label = cls.kind.replace("_", " ")
        if "name" not in given:
            if inspect.isabstract(cls) or "kind" in vars(cls):
                raise ValueError(f"say which {label} with `name`")
            return validate(given)
        try:
            chosen = registry.current().find(cls.kind, str(given["name"]))
        except Error as error:
            raise ValueError(str(error)) from None
        if not (isinstance(chosen, type) and issubclass(chosen, cls)):
            raise ValueError(f"the {label} {given['name']!r} does not fit here: it is no {cls.__name__}")
        if inspect.isabstract(chosen):
            raise ValueError(f"the {label} {given['name']!r} lacks {', '.join(sorted(chosen.__abstractmethods__))}()")
        try:
            return chosen.model_validate({key: value for key, value in given.items() if key != "name"})
        except ValidationError as error:
            raise ValueError(f"{given['name']}: {explain(error)}") from None


def named(default: Any, description: str) -> Any:
    """Declare a field that holds a method, with a default given as a name or a table, as a user would give it."""
    return Field(default=default, description=description)


def find_method(kind: str, given: Any) -> Any:
    """Return a method of another plugin's kind, whose base class is out of reach, from a name or a table."""
    parameters = dict(given) if isinstance(given, Mapping) else {"name": given}
    return registry.current().find(kind, str(parameters.get("name"))).of(parameters)


def explain(error: ValidationError) -> str:
    """Put pydantic's findings on one line."""
    findings = []
    for found in error.errors(include_url=False):
        place = ".".join(str(part) for part in found["loc"] if "[" not in str(part) and part not in _TYPE_NAMES)
        message = found["msg"].removeprefix("Value error, ")
        if found["type"] not in ("value_error", "missing"):
            message = f"{message[0].lower()}{message[1:]}, not {found['input']!r:.60}"
        findings.append(f"{place}: {message}" if place else message)
    return "; ".join(dict.fromkeys(findings))


_TYPE_NAMES = {"float", "int", "str", "bool", "constrained-float", "constrained-int"}


def _methods_in(value: object) -> Iterator[Method]:
    if isinstance(value, Parameters):
        yield from value.methods()
    elif isinstance(value, list | tuple) and value and isinstance(value[0], float):
        return  # what was learned, which may be long
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _methods_in(item)


def _plain(value: Any, path: Callable[[Path], Any]) -> Any:
    if isinstance(value, Parameters):
        return value.describe(path)
    if isinstance(value, Path):
        return path(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item, path) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, path) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(_plain(item, path) for item in value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return to_jsonable_python(value)
