"""Run a local plugin file, so that it and the helper modules beside it are what is on disk now."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

LOCAL_PREFIX = "testbed_local_"
_added_folders: set[Path] = set()
_helpers: dict[Path, set[str]] = {}


def run_file(path: Path, beside: Iterable[Path]) -> ModuleType:
    """Return the file as a module. It shares helper modules with the files `beside` it, and with no earlier ones."""
    _forget(keep={file.parent for file in beside})
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
        _added_folders.add(path.parent)
    source = path.read_bytes()
    name = f"{LOCAL_PREFIX}{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    sys.modules[name] = module = ModuleType(name)
    module.__file__, module.__spec__ = str(path), importlib.util.spec_from_file_location(name, path)
    before, setting = set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # bytecode can pass for current within a second of an edit
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.dont_write_bytecode = setting
        _helpers.setdefault(path.parent, set()).update(n for n in set(sys.modules) - before if _is_in(path.parent, n))
    return module


def _is_in(folder: Path, name: str) -> bool:
    top, file = name.partition(".")[0], Path(getattr(sys.modules[name], "__file__", None) or "")
    return top != "testbed" and (file == folder / f"{top}.py" or file.is_relative_to(folder / top))


def _forget(keep: set[Path]) -> None:
    for folder in set(_helpers) - keep:
        for name in _helpers.pop(folder):
            sys.modules.pop(name, None)
    gone = {str(folder) for folder in _added_folders - keep}
    sys.path[:] = [entry for entry in sys.path if entry not in gone]
    _added_folders.intersection_update(keep)
    importlib.invalidate_caches()
