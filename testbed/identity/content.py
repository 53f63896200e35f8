"""Digests of content: values, files and data in memory. Where a file lies, and its date, do not count."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import json
import os
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from testbed.core.errors import InputError
from testbed.core.runtime import cache_folder

LENGTH = 24
_LARGE = 8 << 20
_SETTLED_NS = 3 * 10**9  # coarser than any file system's clock


def bytes_digest(data: bytes) -> str:
    """Return the digest of some bytes."""
    return hashlib.sha256(data).hexdigest()[:LENGTH]


def value_digest(value: Any) -> str:
    """Return the digest of a JSON value, whatever the order of its keys."""
    return bytes_digest(json.dumps(value, sort_keys=True).encode())


def file_digest(path: Path) -> str:
    """Return the digest of a file's bytes. That of a large file is remembered until the file is written again."""
    status = path.stat()
    if status.st_size < _LARGE or time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return _read_digest(path)
    state = [str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    note = cache_folder() / "digests" / value_digest(state)
    with contextlib.suppress(OSError, ValueError):
        if len(known := note.read_text("ascii")) == LENGTH:
            return known
    digest = _read_digest(path)
    with contextlib.suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(digest, "ascii")
    return digest


def files_under(folder: Path) -> dict[str, Path]:
    """Return a folder's files by relative name, without hidden ones and bytecode."""
    found = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        visible, here = (name for name in folders if not name.startswith(".") and name != "__pycache__"), Path(parent)
        folders[:] = [name for name in visible if not _leads_back(here / name)]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            found[path.relative_to(folder).as_posix()] = path
    return dict(sorted(found.items()))


def source_digest(source: Any) -> str:
    """Return the digest of a file, a folder, a glob, a list of those, or data in memory.

    In a folder, or among several files, their paths from the common folder count too: a document may take its id so.
    """
    several = isinstance(source, list | tuple) and source and all(isinstance(s, str | os.PathLike) for s in source)
    if not several and not isinstance(source, str | os.PathLike):
        return _memory_digest(source)
    paths = [Path(os.path.expanduser(part)) for part in (source if several else [source])]  # noqa: PTH111 - as readers do
    files = [file.absolute() for path in paths for file in _files(path)]
    if len(files) == 1 and not any(path.is_dir() for path in paths):
        return file_digest(files[0])
    common = len(os.path.commonpath([file.parent for file in files] or [Path()]).rstrip(os.sep))
    return value_digest([(file.as_posix()[common + 1 :], file_digest(file)) for file in files])


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.absolute().parents)


def _memory_digest(data: Any) -> str:
    try:
        return bytes_digest(json.dumps(_plain(data), default=_plain).encode())
    except TypeError:  # JSON takes no key such as a NumPy number
        return bytes_digest(json.dumps(_as_pairs(data), default=_plain).encode())


def _as_pairs(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [[key, _as_pairs(item)] for key, item in value.items()]
    return list(map(_as_pairs, value)) if isinstance(value, list | tuple) else value


def _read_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:LENGTH]


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        return list(files_under(path).values())
    if path.exists():
        return [path]
    if matches := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        return [file for match in matches for file in _files(Path(match))]
    raise InputError("there is no such file", path)


def _plain(value: Any) -> Any:
    """Return data in memory as JSON values. What has no known content gets a value that equals no other."""
    if isinstance(value, dict | list | tuple):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "to_pydict"):
        return value.to_pydict()
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        return [
            value.index.tolist() if hasattr(value, "index") else None,
            {str(c): value[c].to_list() for c in value.columns},
        ]
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat") or type(value).__name__ in ("NAType", "Decimal", "bytes"):
        return repr(value)
    return secrets.token_hex()
