"""Apply `--set KEY=VALUE` to an experiment's table."""

import contextlib
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from testbed.core.errors import Error
from testbed.core.method import Parameters


def overridden(table: Mapping[str, Any], overrides: Mapping[str, Any] | Iterable[str]) -> Mapping[str, Any]:
    """Return a copy of the table with each dotted key set."""
    texts = [overrides] if isinstance(overrides, str) else overrides
    for key, value in overrides.items() if isinstance(overrides, Mapping) else map(_assignment, texts):
        path = _path(key)
        if len(path) > 2 and path[0] == "systems":
            systems = table.get("systems")
            if not isinstance(systems, Mapping) or not isinstance(systems.get(path[1]), Mapping):
                if len(path) > 3:
                    raise Error(f"--set {key}: there is no system {path[1]!r}")
            elif path[2] in table and path[2] not in systems[path[1]]:
                table = with_value(table, path[:3], table[path[2]], key)  # change the default that it would have had
        table = with_value(table, path, value, key)
    return table


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise Error(f"--set needs KEY=VALUE, not {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if value.lstrip().startswith(("{", "[")):
            raise Error(f"--set {key}: {value:.200} is not a TOML value: {error}") from None
        return key, value.strip()


def _path(key: str) -> list[str]:
    with contextlib.suppress(tomllib.TOMLDecodeError, ValueError):
        path, inner = [], tomllib.loads(f"{key} = 0")
        while isinstance(inner, dict):
            ((part, inner),) = inner.items()
            path.append(part)
        return path
    if not all(parts := [part.strip() for part in key.split(".")]):
        raise Error(f"--set needs a dotted key, such as systems.bm25.ranker.k1, not {key!r}")
    return parts


def with_value(holder: Any, path: Sequence[str], value: Any, key: str = "") -> Any:
    """Return a copy of nested tables and lists with one value set. Errors name `key`."""
    if not path:
        return value
    if isinstance(holder, list | tuple):
        if not path[0].isdecimal() or int(path[0]) >= len(holder):
            raise Error(f"--set {key}: {path[0]!r} must be a position in a list, from 0 to {len(holder) - 1}")
        return [
            with_value(item, path[1:], value, key) if at == int(path[0]) else item for at, item in enumerate(holder)
        ]
    if isinstance(holder, Parameters):
        holder = holder.describe()
    holder = {"name": holder} if isinstance(holder, str) else {} if holder is None else holder
    if not isinstance(holder, Mapping):
        raise Error(f"--set {key}: {holder!r:.60} is not a table, so it has no {path[0]!r}")
    return {**holder, path[0]: with_value(holder.get(path[0]), path[1:], value, key)}
