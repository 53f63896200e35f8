"""Records: JSON files that are never changed.

A file is called `ID-CHECKSUM.json`. Equal names therefore mean equal content, so stores merge without conflict, writers
need no lock, and damage shows on reading. This module imports nothing heavy, so that listing is quick.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from testbed.core.errors import Error

FORMAT = 1
Record = dict[str, Any]
Kind = Literal["versions", "runs", "scores", "shared"]
log = logging.getLogger("testbed")

_NAME = re.compile(r"([0-9a-f]{12})-[0-9a-f]{8}\.json")


def new_id(identity: Any) -> str:
    """Return the id of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]


class Store:
    """A `runs` folder. Nothing is written until there is something to keep."""

    def __init__(self, folder: str | os.PathLike[str] = "runs") -> None:
        self.folder = Path(folder)
        self.damaged: set[Path] = set()
        self._listed: dict[str, dict[str, list[str]]] = {}

    def ids(self, kind: Kind) -> list[str]:
        """Return the ids that have a file, whole or not."""
        return sorted(self._names(kind))

    def get(self, kind: Kind, id: str, **wanted: Any) -> Record | None:
        """Return a whole record with this id and the `wanted` values. Of several, it is the one written last."""
        paths = [f"{self.folder}/{kind}/{name}" for name in self._names(kind).get(id, [])]
        for path in sorted(paths, key=os.path.getmtime, reverse=True) if len(paths) > 1 else paths:
            record = self._read(path)
            if record and record["id"] == id and all(record.get(key) == value for key, value in wanted.items()):
                return record
        return None

    def need(self, kind: Kind, id: str, **wanted: Any) -> Record:
        """Return a record that another one refers to."""
        if record := self.get(kind, id, **wanted):
            return record
        raise Error(f"the record {self.folder / kind / id}-*.json is missing or damaged. Run its experiment again.")

    def put(self, kind: Kind, id: str, body: Record) -> Record:
        """Write a record, and return it."""
        record = {"format": FORMAT, "id": id, **body}
        data = f"{_readable(record)}\n".encode(errors="backslashreplace")
        name = f"{id}-{_checksum(data)}.json"
        with self.writing(self.folder / kind / name) as temporary:
            temporary.write_bytes(data)
        if name not in (names := self._names(kind).setdefault(id, [])):
            names.append(name)
        return record

    def share(self, body: Record) -> str:
        """Keep what many records have in common once, under the id of its content."""
        id = new_id(body)
        if not self.get("shared", id):
            self.put("shared", id, body)
        return id

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a temporary path, whose file becomes `path` only if the block succeeds."""
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
        try:
            yield temporary
            temporary.replace(path)
        except OSError as error:
            raise Error(f"cannot write {path}: {error.strerror or error}. The runs that finished are kept.") from error
        finally:
            temporary.unlink(missing_ok=True)

    def distrust(self, path: Path, why: str = "is damaged") -> None:
        """Name a file that cannot be used, once."""
        if path not in self.damaged:
            self.damaged.add(path)
            log.warning("%s %s, so it is not used", path, why)

    def _names(self, kind: Kind) -> dict[str, list[str]]:
        if kind not in self._listed:
            found: dict[str, list[str]] = {}
            for name in os.listdir(self.folder / kind) if (self.folder / kind).is_dir() else []:  # noqa: PTH208
                if match := _NAME.fullmatch(name):
                    found.setdefault(match[1], []).append(name)
            self._listed.setdefault(kind, found)
        return self._listed[kind]

    def _read(self, path: str) -> Record | None:
        try:
            with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 - pathlib would double the time of a listing
                data = stream.read()
            record = json.loads(data) if path.endswith(f"-{_checksum(data)}.json") else None
        except (OSError, ValueError, RecursionError):
            record = None
        if not isinstance(record, dict) or "id" not in record:
            self.distrust(Path(path))
        elif record.get("format") != FORMAT:
            self.distrust(Path(path), f"has format {record.get('format')}, which needs a newer release")
        else:
            return record
        return None


def _checksum(data: bytes) -> str:
    """Git may have changed the line ends."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:8]


def _readable(value: Any, indent: str = "") -> str:
    """Return JSON with a line for each key, and one line for what is short or a list of plain values."""
    inner = indent + " "
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value[:1]):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    line = json.dumps(value, ensure_ascii=False) if indent else ""
    if not isinstance(value, dict | list) or 0 < len(line) <= 120:
        return line
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _readable(item, inner) for item in value) + f"\n{indent}]"
    lines = (f"{inner}{json.dumps(key, ensure_ascii=False)}: {_readable(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
