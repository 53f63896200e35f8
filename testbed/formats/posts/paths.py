"""Columns that are named by a path into nested records, such as `user.name` or `langs.0`."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from testbed.formats.cells.columns import column_of
from testbed.formats.cells.names import key_of
from testbed.formats.posts.fields import decoded


def value_at(value: Any, path: str) -> Any:
    """Return what a path leads to, or None. In a list, a number chooses an item, and a name is looked up in each."""
    if not path:
        return value
    value, (step, _, rest) = decoded(value), path.partition(".")
    if isinstance(value, list):
        if step.isdecimal():
            return value_at(value[int(step)], rest) if int(step) < len(value) else None
        return [found for item in value if (found := value_at(item, path)) is not None]
    if not isinstance(value, Mapping):
        return None
    if step not in value:
        step = next((key for key in value if key_of(key) == key_of(step)), step)
    return value_at(value.get(step), rest)


def with_paths(table: pa.Table, paths: Iterable[str]) -> pa.Table:
    """Add a column for each path that is not one yet, and that leads somewhere."""
    for path in paths:
        names, (root, _, rest) = {key_of(name): name for name in table.column_names}, path.partition(".")
        if key_of(path) not in names and key_of(root) in names:
            values = [value_at(value, rest) for value in table[names[key_of(root)]].to_pylist()]
            if any(value not in (None, []) for value in values):
                table = table.append_column(path, column_of(values))
    return table
