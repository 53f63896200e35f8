"""Turn a system's table into its cells: a list nested one level deeper than its field's type is a sweep."""

import collections.abc
import itertools
import math
import os
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic_core import to_jsonable_python

from testbed.core import registry
from testbed.core.errors import Error
from testbed.core.method import Method, Parameters

MAX_CELLS = 50_000
MAX_NESTING = 32


class Choice(NamedTuple):
    """A value without sweeps, and what was chosen to get it, by dotted key."""

    value: Any
    params: dict[str, Any]


class Grid:
    """Expands tables by the types of their fields. `find` turns the value of a `Path` field into a path.

    Where a field takes a name or a `Path`, text is a path if it names a folder in one of `homes`.
    """

    def __init__(self, find: Callable[[Any], Path], homes: Sequence[Path] = ()) -> None:
        self.find, self.homes = find, homes

    def cells(self, cls: type[Parameters], table: Mapping[str, Any], place: tuple[str, ...] = ()) -> list[Choice]:
        """Return every combination of a table's sweeps. The order of its keys does not matter."""
        cls.model_rebuild()  # which settles types that were named before they were defined
        keys, fields = sorted(table, key=str), cls.model_fields
        options = [
            self._options(table[key], fields[key].annotation, (*place, key), fields[key].default)
            if key in fields and not (key == "name" and issubclass(cls, Method))
            else [Choice(table[key], {})]
            for key in keys
        ]
        return _crossed(options, lambda values: dict(zip(keys, values, strict=True)))

    def _options(self, value: Any, annotation: Any, place: tuple[str, ...], default: Any = None) -> list[Choice]:
        if len(place) > MAX_NESTING:
            raise Error(f"{place[0]} is nested more than {MAX_NESTING} deep")
        arms = list(_arms(annotation))
        value = value.tolist() if isinstance(value, np.ndarray) and np.ndarray not in arms else value
        if Any in arms or _depth(value) != _type_depth(annotation) + 1:
            return self._within(value, arms, place, default)
        if len(value) == 0:
            raise Error(f"{'.'.join(place)}: a sweep needs at least one value")
        found: list[Choice] = []
        for option, label in zip(value, _labels(value), strict=True):
            inner = self._within(option, arms, place, default)
            found += [Choice(choice.value, {".".join(place): label, **choice.params}) for choice in inner]
            _check_size(len(found))
        return found

    def _within(self, value: Any, arms: list[Any], place: tuple[str, ...], default: Any) -> list[Choice]:
        """Expand the sweeps inside a value that is not one itself."""
        if isinstance(value, bool) and (int in arms or float in arms) and bool not in arms:
            raise Error(f"{'.'.join(place)}: a number is needed, not {str(value).lower()}")
        if isinstance(value, str | Mapping) and all(_item_type([arm]) or arm is types.NoneType for arm in arms):
            value = [value]  # a list of one may be written without its brackets
        if isinstance(value, list | tuple) and (item := _item_type(arms)) is not None:
            return _crossed(
                [self._within(v, list(_arms(item)), (*place, str(n)), None) for n, v in enumerate(value)], list
            )
        if isinstance(value, Mapping):
            for arm in arms:
                if isinstance(arm, type) and issubclass(arm, Parameters):
                    value = _completed(value, arm, default)
                    return self.cells(_named_class(arm, value), value, place)
                if typing.get_origin(arm) in (dict, collections.abc.Mapping):
                    keys = sorted(value, key=str)
                    options = [self._options(value[k], typing.get_args(arm)[1], (*place, str(k))) for k in keys]
                    return _crossed(options, lambda values, keys=keys: dict(zip(keys, values, strict=True)))  # type: ignore[misc]
        if value and isinstance(value, str) and str in arms and Path in arms:
            folders = (home.absolute() / os.path.expanduser(value) for home in self.homes)  # noqa: PTH111
            value = next(filter(os.path.isdir, folders), value)
        return [Choice(self.find(value) if _is_path(value, arms) else value, {})]


def holds_names(annotation: Any) -> bool:
    """Say whether a field is a list of text."""
    return _item_type(list(_arms(annotation))) is str


def _crossed(options: Sequence[list[Choice]], build: Callable[[list[Any]], Any]) -> list[Choice]:
    _check_size(math.prod(map(len, options)))
    return [
        Choice(build([c.value for c in chosen]), {key: v for c in chosen for key, v in c.params.items()})
        for chosen in itertools.product(*options)
    ]


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise Error(f"its sweeps make {cells:,} cells or more, and the limit is {MAX_CELLS:,}")


def _arms(annotation: Any) -> Iterator[Any]:
    """Yield the alternatives of a type, without their constraints."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (Annotated, typing.Union, types.UnionType):
        for argument in arguments[:1] if origin is Annotated else arguments:
            yield from _arms(argument)
    else:
        yield annotation


def _item_type(arms: list[Any]) -> Any:
    """Return the type of the items, if one of the alternatives is a kind of list."""
    for arm in arms:
        if (typing.get_origin(arm) or arm) in (list, tuple, set, frozenset, collections.abc.Sequence):
            return next(iter(typing.get_args(arm)), Any)
    return None


def _type_depth(annotation: Any) -> float:
    arms = list(_arms(annotation))
    if Any in arms:
        return math.inf
    return 0 if (item := _item_type(arms)) is None else 1 + _type_depth(item)


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while lists := [item for item in level if isinstance(item, list | tuple | range)]:
        _check_size(max((len(item) for item in lists if isinstance(item, range)), default=0))
        depth, level = depth + 1, [inner for item in lists for inner in item]
    return depth


def _is_path(value: Any, arms: list[Any]) -> bool:
    words = [word for arm in arms if typing.get_origin(arm) is Literal for word in typing.get_args(arm)]
    return Path in arms and (
        isinstance(value, Path) or (isinstance(value, str) and str not in arms and value not in words)
    )


def _completed(table: Mapping[str, Any], base: type[Parameters], default: Any) -> Mapping[str, Any]:
    """A method's table without `name` changes parameters of the field's default."""
    if "name" in table or not issubclass(base, Method):
        return table
    if isinstance(default, str):
        return {"name": default, **table}
    return {**default, **table} if isinstance(default, Mapping) else table


def _named_class(base: type[Parameters], table: Mapping[str, Any]) -> type[Parameters]:
    if not issubclass(base, Method) or "name" not in table:
        return base
    if isinstance(table["name"], list):
        raise Error(f'to sweep methods, list them in place of their table: {base.kind} = ["a", "b"]')
    found = registry.current().find(base.kind, str(table["name"]))
    return found if isinstance(found, type) and issubclass(found, base) else base


def _labels(options: Sequence[Any]) -> list[Any]:
    """Return what a report calls each value of a sweep: a method by its name, if that tells them apart."""
    short = [_label(option, full=False) for option in options]
    return short if len(set(map(repr, short))) == len(short) else [_label(option, full=True) for option in options]


def _label(value: Any, full: bool) -> Any:
    if isinstance(value, Parameters):
        value = value.describe(lambda path: path.name)
    if isinstance(value, Mapping):
        settings = ", ".join(f"{key}={_label(value[key], full)}" for key in sorted(value, key=str) if key != "name")
        if "name" not in value:
            return settings
        return f"{value['name']}({settings})" if full and settings else str(value["name"])
    if isinstance(value, list | tuple):
        return [_label(item, full) for item in value]
    if isinstance(value, Path) or (isinstance(value, str) and Path(value).is_absolute()):
        return Path(value).name
    return to_jsonable_python(value.item() if isinstance(value, np.generic) else value, fallback=str)
