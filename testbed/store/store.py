"""Records: JSON files that are never changed.

A file is called `ID-CHECKSUM.json`. Equal names therefore mean equal content, so stores merge without conflict, writers
need no lock, and damage shows on reading. This module imports nothing heavy, so that listing is quick.
"""

import hashlib
import json
import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

from testbed.core.errors import Error
from testbed.core.writing import atomic_write
from testbed.store.records import FORMAT, Json, Name, Record, Result, Shared, new_id, upgraded

R = TypeVar("R", bound=Record)
K = TypeVar("K", bound=Result)
log = logging.getLogger("testbed")

_NAME = re.compile(r"([0-9a-f]{12})-[0-9a-f]{8}\.json")
_KEY_DIGITS, _ABANDONED_SECONDS = 5, 3600


class Store:
    """A `runs` folder. Nothing is written until there is something to keep."""

    def __init__(self, folder: str | os.PathLike[str] = "runs") -> None:
        self.folder = Path(folder)
        self.damaged: set[Path] = set()
        self._listed: dict[str, dict[str, list[str]]] = {}
        self._shared: set[str] = set()

    def ids(self, kind: type[Record]) -> list[str]:
        """Return the ids that have a file, whole or not."""
        return sorted({name[:12] for names in self._names(kind).values() for name in names})

    def all(self, kind: type[R], id: str) -> Iterator[R]:
        """Yield the whole records whose ids end so, the last written first."""
        names = self._names(kind).get(id[-_KEY_DIGITS:], [])
        paths = [f"{self.folder}/{kind.folder}/{name}" for name in names if name[:12].endswith(id)]
        for path in sorted(paths, key=os.path.getmtime, reverse=True) if len(paths) > 1 else paths:
            if (record := self._read(kind, path)) and record.id.endswith(id):
                yield record

    def get(self, kind: type[R], id: str) -> R | None:
        """Return a whole record with this id."""
        return next(self.all(kind, id), None)

    def need(self, kind: type[R], id: str, fits: Callable[[R], bool] = bool) -> R:
        """Return a record that another one refers to."""
        if record := next(filter(fits, self.all(kind, id)), None):
            return record
        raise Error(
            f"the record {self.folder / kind.folder / id}-*.json is missing or damaged. Run its experiment again."
        )

    def computed(self, kind: type[K], key: str) -> Iterator[K]:
        """Yield all that was ever computed from a key."""
        return (record for record in self.all(kind, key[:_KEY_DIGITS]) if record.key == key)

    def put(self, record: R) -> R:
        """Write a record, and return it. A result's id comes from all but its trace, and ends as its key starts."""
        body = msgspec.to_builtins(record)
        if isinstance(record, Result):
            record.id = new_id({**body, "id": "", "trace": ""})[:-_KEY_DIGITS] + record.key[:_KEY_DIGITS]
        data = f"{_readable({'format': FORMAT, 'id': '', **body} | {'id': record.id})}\n".encode(
            errors="backslashreplace"
        )
        name = f"{record.id}-{_checksum(data)}.json"
        with self.writing(self.folder / record.folder / name) as stream:
            stream.write(data)
        if name not in (names := self._names(type(record)).setdefault(record.id[-_KEY_DIGITS:], [])):
            names.append(name)
        return record

    def share(self, record: Shared) -> str:
        """Keep what many records have in common once, under the id of its content."""
        record.id = new_id(msgspec.to_builtins(record))
        if record.id not in self._shared and not self.get(Shared, record.id):
            self.put(record)
        self._shared.add(record.id)
        return record.id

    def trace(self, record: Result) -> Json:
        """Return what a result used."""
        return self.need(Shared, record.trace).trace if isinstance(record.trace, str) else record.trace

    def last_run(self, experiment: str) -> Name | None:
        """Return the latest note of a version that was run under a name."""
        return max(self.all(Name, new_id(experiment)), key=lambda name: (name.created, name.version), default=None)

    def free(self, outputs: bool) -> dict[str, int]:
        """Remove the files of writes that were killed and, if asked, the outputs. Return the bytes of each."""
        old = time.time() - _ABANDONED_SECONDS
        doomed = {
            "unfinished": [
                path for path in self.folder.glob(f"*/.{'[0-9a-f]' * 16}.tmp") if path.stat().st_mtime < old
            ],
            "outputs": list(self.folder.glob(f"outputs/{'[0-9a-f]' * 24}.parquet")) if outputs else [],
        }
        sizes = {kind: sum(path.stat().st_size for path in paths) for kind, paths in doomed.items()}
        for path in (path for paths in doomed.values() for path in paths):
            path.unlink(missing_ok=True)
        return sizes

    @contextmanager
    def writing(self, path: Path) -> Iterator[BinaryIO]:
        """Write a file of the store all at once."""
        try:
            with atomic_write(path) as stream:
                yield stream
        except OSError as error:
            raise Error(f"cannot write {path}: {error.strerror or error}. The runs that finished are kept.") from error

    def distrust(self, path: Path, why: str = "is damaged") -> None:
        """Name a file that cannot be used, once."""
        if path not in self.damaged:
            self.damaged.add(path)
            log.warning("%s %s, so it is not used", path, why)

    def _names(self, kind: type[Record]) -> dict[str, list[str]]:
        """Return a folder's files, by the last digits of their ids."""
        if kind.folder not in self._listed:
            found, folder = dict[str, list[str]](), self.folder / kind.folder
            for name in os.listdir(folder) if folder.is_dir() else []:  # noqa: PTH208
                if match := _NAME.fullmatch(name):
                    found.setdefault(match[1][-_KEY_DIGITS:], []).append(name)
            self._listed.setdefault(kind.folder, found)
        return self._listed[kind.folder]

    def _read(self, kind: type[R], path: str) -> R | None:
        why = "is damaged"
        try:
            with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 - pathlib would double the time of a listing
                data = stream.read()
            if path.endswith(f"-{_checksum(data)}.json"):
                if (body := json.loads(data))["format"] <= FORMAT:
                    return msgspec.convert(upgraded(kind, body), kind)
                why = f"has format {body['format']}, which needs a newer release"
        except (OSError, ValueError, KeyError, TypeError, RecursionError, msgspec.MsgspecError):
            pass
        self.distrust(Path(path), why)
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
