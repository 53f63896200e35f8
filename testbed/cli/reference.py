"""The reference of methods and hooks, read from the classes and the specs themselves."""

import inspect
import json
import logging
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from testbed.core import registry
from testbed.core.errors import Error
from testbed.core.exhibits import Listing
from testbed.core.task import Task

_BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def entries(kinds: Sequence[str]) -> list[dict[str, Any]]:
    """Describe every method of these kinds. One that cannot be loaded is a warning."""
    found = []
    for kind in kinds:
        for offer in (offer for same in registry.current().offers(kind).values() for offer in same):
            try:
                cls = offer.load()
            except Error as error:
                logging.getLogger("testbed").warning("%s", error)
                continue
            entry: dict[str, Any] = {"kind": kind.replace("_", "-"), "name": offer.name, "package": offer.plugin}
            entry |= {"description": inspect.cleandoc(cls.__doc__ or ""), "parameters": _parameters(cls)}
            if issubclass(cls, Task):
                entry |= {"data": dict(cls.data_keys), "system": _parameters(cls.system)}
            found.append(entry)
    return found


def listing(entries: Sequence[dict[str, Any]]) -> Listing:
    rows = [
        [entry["kind"], entry["name"], entry["package"], ", ".join(map(_setting, entry["parameters"].items()))]
        for entry in entries
    ]
    return Listing(title="Methods", columns=["Kind", "Name", "Package", "Parameters and defaults"], rows=rows)


def markdown(entries: Sequence[dict[str, Any]]) -> str:
    parts = ["# Methods and hooks", "`testbed plugins list --markdown` writes this page from the installed plugins."]
    for kind in dict.fromkeys(entry["kind"] for entry in entries):
        parts.append(f"## {kind.replace('-', ' ').capitalize()}s")
        for entry in (entry for entry in entries if entry["kind"] == kind):
            parts += [f"### `{entry['name']}`", f"{entry['description']}\n(`{entry['package']}`)"]
            parts += _fields("Parameter", entry["parameters"]) + _fields("Key of a system", entry.get("system", {}))
            parts += _table(["Key of `[data]`", "Meaning"], [[f"`{k}`", v] for k, v in entry.get("data", {}).items()])
    parts.append("## Hooks")
    for name, caller in sorted(vars(registry.current().manager.hook).items()):
        signature = str(inspect.signature(caller.spec.function)).replace("'", "")
        parts += [f"### `{name}`", f"`{name}{signature}`", inspect.getdoc(caller.spec.function) or ""]
    return "\n\n".join(parts) + "\n"


def _parameters(cls: type[BaseModel]) -> dict[str, dict[str, Any]]:
    parameters = {}
    for name, field in cls.model_fields.items():
        bounds = [
            f"{sign} {getattr(b, key):g}" for b in field.metadata for key, sign in _BOUNDS.items() if hasattr(b, key)
        ]
        parameters[name] = {"description": field.description or "", "bounds": bounds}
        if not field.is_required():
            default = field.get_default(call_default_factory=True)
            parameters[name]["default"] = to_jsonable_python(default, fallback=repr)
    return parameters


def _default(parameter: dict[str, Any]) -> str:
    return json.dumps(parameter["default"], ensure_ascii=False) if parameter.get("default") is not None else ""


def _setting(item: tuple[str, dict[str, Any]]) -> str:
    return f"{item[0]}={default}" if (default := _default(item[1])) else item[0]


def _fields(label: str, parameters: dict[str, dict[str, Any]]) -> list[str]:
    rows = [
        [f"`{name}`", f"`{_default(p)}`" if _default(p) else "", ", ".join(p["bounds"]), p["description"]]
        for name, p in parameters.items()
    ]
    return _table([label, "Default", "Bounds", "Meaning"], rows)


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    first, *rest = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows))
    return ["\n".join([first, "|---" * len(header) + "|", *rest])] if rows else []
