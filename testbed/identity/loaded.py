"""Tell whether a source file on disk is the code that this process runs.

A long-lived process keeps a module after its file is edited. Its results must not be stored under the new text.
"""

from __future__ import annotations

import hashlib
import struct
import sys
import time
from pathlib import Path
from types import ModuleType

from testbed.core.local import LOCAL_PREFIX


class _ImportClock:
    """A finder that finds nothing, and notes when each module is asked for."""

    def __init__(self) -> None:
        self.start = time.time_ns()
        self.reloads = 0
        self.times: dict[str, int] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.times[name] = time.time_ns()
        self.reloads += target is not None


_clock = _ImportClock()
sys.meta_path.insert(0, _clock)
_known: dict[tuple[str, int], bytes] = {}


def reloads() -> int:
    """Return how often a module has been reloaded."""
    return _clock.reloads


def running_source(path: Path, module: ModuleType | None) -> bytes | None:
    """Return the text that `module` was made from, or None if the file has changed since and that text is lost."""
    source = path.read_bytes()
    if module is None:
        return source
    name = module.__name__
    imported = _clock.times.get(name, _clock.start)
    if (name, imported) not in _known:
        if name.startswith(LOCAL_PREFIX):
            current = hashlib.sha256(bytes(path) + source).hexdigest().startswith(name.removeprefix(LOCAL_PREFIX))
        else:
            status = path.stat()
            current = min(status.st_mtime_ns, status.st_ctime_ns) <= imported and not _old_bytecode(path, module)
        if not current:
            return None
        _known[name, imported] = source
    return _known[name, imported]


def _old_bytecode(path: Path, module: ModuleType) -> bool:
    """Python takes bytecode for current if its source kept its size and its time, to the second."""
    compiled, source = Path(getattr(module, "__cached__", None) or path), path.stat()
    if not compiled.exists() or compiled.stat().st_mtime_ns >= source.st_mtime_ns:
        return False
    return compiled.read_bytes()[8:16] == struct.pack("<II", int(source.st_mtime) & 0xFFFFFFFF, source.st_size)
