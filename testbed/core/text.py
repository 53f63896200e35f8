"""Users' text and values, made fit to show."""

import json
import re
from collections.abc import Mapping
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters, and those that turn the text after them around, but for the ones to `keep`."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def setting(value: Any) -> str:
    """Return a parameter's value as a reader would write it."""
    if isinstance(value, Mapping):
        inner = ", ".join(f"{key}={setting(item)}" for key, item in value.items() if key != "name")
        name = value.get("name")
        return inner if name is None else f"{name}({inner})" if inner else str(name)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting, value))}]"
    return value if isinstance(value, str) else json.dumps(value, default=str).removesuffix(".0")
