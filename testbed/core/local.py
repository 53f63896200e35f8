"""Run a local plugin file, so that it and the helper modules beside it are what is on disk now."""

import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from testbed.core import watch

PREFIX, SOURCE = "testbed_local_", "__testbed_source__"
_folders: dict[Path, tuple[set[str], bool]] = {}
"""For each folder of plugins: the modules that were loaded before it, and whether it was added to `sys.path`."""


def run_file(path: Path, beside: Iterable[Path]) -> ModuleType:
    """Return the file as a module. It shares helper modules with the files `beside` it, and with no earlier ones."""
    for folder in set(_folders) - {file.parent for file in beside}:
        _forget(folder)
    _folders.setdefault(path.parent, (set(sys.modules), str(path.parent) not in sys.path))
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    importlib.invalidate_caches()
    source = path.read_bytes()
    module = ModuleType(f"{PREFIX}{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}")
    module.__file__, module.__spec__ = str(path), importlib.util.spec_from_file_location(module.__name__, path)
    vars(module)[SOURCE] = source
    alias(module.__name__, module)
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # bytecode can pass for current after an edit
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.dont_write_bytecode = setting
    return module


def alias(name: str, module: ModuleType) -> None:
    """Let pickles that name a module find this one."""
    sys.modules[name] = module


def _forget(folder: Path) -> None:
    before, added = _folders.pop(folder)
    for name in [name for name in set(sys.modules) - before if _is_in(folder, name)]:
        del sys.modules[name]
    if added and str(folder) in sys.path:
        sys.path.remove(str(folder))


def _is_in(folder: Path, name: str) -> bool:
    top, names = name.partition(".")[0], getattr(sys.modules[name], "__dict__", {})
    if top == "testbed" or top in watch.installed_plugins or not top.isidentifier():
        return False
    file = Path(names.get("__file__") or (folder / top if "__path__" in names and (folder / top).is_dir() else ""))
    return file == folder / f"{top}.py" or file.is_relative_to(folder / top)
