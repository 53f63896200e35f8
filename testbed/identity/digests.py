"""Digests of values and of data in memory."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

LENGTH = 24


class Unknown(Exception):
    """The content of something cannot be told without using it up."""


def bytes_digest(data: bytes) -> str:
    """Return the digest of some bytes."""
    return hashlib.sha256(data).hexdigest()[:LENGTH]


def value_digest(value: Any) -> str:
    """Return the digest of a JSON value, whatever the order of its keys."""
    return bytes_digest(json.dumps(value, sort_keys=True).encode())


def memory_digest(data: Any) -> str:
    """Return the digest of dictionaries, lists, frames, tables or arrays. Raise `Unknown` for anything else."""
    try:
        return bytes_digest(json.dumps(_plain(data), default=_plain).encode())
    except TypeError:  # JSON takes no key such as a NumPy number
        return bytes_digest(json.dumps(_as_pairs(data), default=_plain).encode())


def _as_pairs(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [[key, _as_pairs(item)] for key, item in value.items()]
    return list(map(_as_pairs, value)) if isinstance(value, list | tuple) else value


def _plain(value: Any) -> Any:
    if isinstance(value, dict | list | tuple):
        return value
    if isinstance(value, Mapping):  # such as judgments, whose topics may have subtopics
        return {key: getattr(item, "subtopics", item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, type):
        raise Unknown
    if hasattr(value, "to_pydict"):
        return value.to_pydict()
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        index = value.index.tolist() if hasattr(value, "index") else None
        return [index, {str(name): value[name].to_list() for name in value.columns}]
    if hasattr(value, "to_frame"):  # a series, whose index may be the ids
        return _plain(value.to_frame())
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat") or type(value).__name__ in ("NAType", "Decimal", "bytes"):
        return repr(value)
    raise Unknown
