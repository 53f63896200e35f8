"""What the platforms' readers share. They trust no record's shape: a part that is missing or odd is None."""

import contextlib
import datetime as dt
import json
from collections.abc import Mapping
from typing import Any

Record = Mapping[str, Any]
Post = tuple[dict[str, Any], Record]
"""A post's standard fields, and the part of the record that they came from."""

KEY, REVISION = "_post", "_revision"
"""Fields that say which rows are one post, and which of those is the latest. They are dropped once that is settled."""
HASHTAGS, MENTIONS = "_hashtags", "_mentions"
"""Fields with the hashtags and the mentions that a platform has marked itself."""


def at(value: Any, *path: str | int) -> Any:
    """Follow keys and positions as far as they lead."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def objects(items: Any) -> list[dict[str, Any]]:
    """Return the objects in a list."""
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def object_among(*values: Any) -> dict[str, Any]:
    """Return the first value that is an object, or an empty one."""
    return next((value for value in values if isinstance(value, dict)), {})


def first(*values: Any) -> Any:
    """Return the first value that is not None."""
    return next((value for value in values if value is not None), None)


def texts(*values: Any) -> list[str]:
    """Return the values that are text, each once."""
    return list(dict.fromkeys(value for value in values if value and isinstance(value, str)))


def decoded(value: Any) -> Any:
    """Return the list or the object that a cell holds as JSON, or else the cell."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def unescaped(text: Any) -> str | None:
    """Undo the three escapes with which Twitter and Reddit write text."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if isinstance(text, str) else None


def seconds(time: Any) -> float | None:
    """Return a number as it is, and ISO 8601 as Unix seconds. Anything else is None."""
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        return float(time)
    with contextlib.suppress(ValueError, OverflowError):
        moment = dt.datetime.fromisoformat(str(time))
        return moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp()
    return None
