"""Observe what a computation uses: modules, files, environment variables and methods.

`observed(function)` opens a scope, and whatever is used until it returns is noted in that scope's `Uses`. Files are
seen through audit events and `exists`, imports through `__import__`, and variables through `os.environ`.

A plugin may read something once and keep it, at import or in a cache of its own. So each use is also noted on the
plugin's module that made it, and counts for every later result that depends on that module.

Nothing is hooked until `start`, which the first registry or the first plugin's method calls.
"""

# This runs at every `open`, and pathlib is slow.
# ruff: noqa: PTH100, PTH112, PTH116, PTH120

import builtins
import functools
import importlib
import importlib.util
import logging
import os
import sys
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType, FunctionType, ModuleType
from typing import Any, Literal, TypeVar

T = TypeVar("T")
Signature = tuple[int, ...] | None
KEPT = "__testbed_uses__"
"""The name under which a plugin's module holds its `Uses`."""

installed_plugins: set[str] = set()
method_packages: set[str] = set()
"""These top-level packages, and those above, count by their source wherever they lie."""
ignored_folders = {"/proc/", "/sys/", "/dev/fd/", "/dev/pts/", "/usr/share/zoneinfo/"}
run_times: dict[str, int] = {}
"""When each module's file was last run, and under "" when the watch began."""

_PYTHON = os.path.dirname(os.__file__) + os.sep
_WRITES = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_LOADERS = {"_find_and_load", "_find_spec", "reload", "updatecache"}  # of modules, and of lines for tracebacks


@dataclass
class Uses:
    """What was used. A file has its state when it was opened, and its name as the code spelled it."""

    modules: set[str] = field(default_factory=set)
    objects: set[Any] = field(default_factory=set)
    methods: dict[tuple[str, str], Any] = field(default_factory=dict)
    files: dict[str, tuple[Signature, str]] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)
    """Those of the files that were not seen to be read."""
    variables: dict[str, str | None] = field(default_factory=dict)
    traces: dict[str, Any] = field(default_factory=dict)
    """The traces of artifacts, and of work done elsewhere."""
    remarks: set[str] = field(default_factory=set)

    def update(self, later: "Uses") -> None:
        for name, mine in vars(self).items():
            mine.update(getattr(later, name))


@dataclass(frozen=True)
class _Scope:
    uses: Uses | None
    """None while nothing is to be noted."""
    declared: frozenset[str] = frozenset()


_scope: ContextVar[_Scope | None] = ContextVar("scope", default=None)
keeps_remarks = ContextVar("keeps_remarks", default=False)


def observed(function: Callable[[], T], declared: Iterable[str] | None = None) -> tuple[T, Uses]:
    """Return a function's value and what it used, apart from the `declared` files; by default the outer scope's."""
    uses = Uses()
    token = _scope.set(_Scope(uses, declared_files() if declared is None else frozenset(declared)))
    try:
        return function(), uses
    finally:
        _scope.reset(token)


def declared_files() -> frozenset[str]:
    """Return the files that the current scope counts by other means."""
    return scope.declared if (scope := _scope.get()) else frozenset()


@contextmanager
def unobserved() -> Iterator[None]:
    """Leave out of every identity what a `with` block uses. It is for what cannot change a result."""
    token = _scope.set(_Scope(None))
    try:
        yield
    finally:
        _scope.reset(token)


def reuse(uses: Uses) -> None:
    """Count earlier uses for the current scope too."""
    if (scope := _scope.get()) and scope.uses:
        scope.uses.update(uses)


def remark(text: str) -> None:
    """Say something of the run in progress. An experiment stores it, to show under the scores; else it is logged."""
    if not keeps_remarks.get():
        logging.getLogger("testbed").warning("%s", text)
    reuse(Uses(remarks={text}))


class Memo:
    """Values that are computed once. Whoever gets one has used all that computing it used."""

    def __init__(self, size: int | None = None) -> None:
        self._size = size
        self._kept: dict[Hashable, tuple[Any, Uses]] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        value, uses = self._kept[key] = self._kept.pop(key) if key in self._kept else observed(compute)
        if self._size is not None and len(self._kept) > self._size:
            del self._kept[next(iter(self._kept))]
        reuse(uses)
        return value


def note(uses: Uses, frame: FrameType | None = None) -> None:
    """Note a use in the current scope, and on the plugin that `frame`, or the caller, works for."""
    reuse(uses)
    plugin, through_core = _plugin_behind(frame or sys._getframe(1))
    scope = _scope.get()
    if plugin is None or (scope and scope.uses is None):
        return
    sets_up = plugin.f_code.co_name == "<module>" or plugin.f_code.co_varnames[:1] in (("self",), ("cls",))
    if scope or sets_up or not (through_core or uses.modules):
        plugin.f_globals.setdefault(KEPT, Uses()).update(uses)


def role(names: Mapping[str, Any]) -> Literal["core", "plugin", "library", "python"]:
    """Say whose code a module is, given its globals."""
    top, file = str(names.get("__name__")).partition(".")[0], str(names.get("__file__") or "")
    if top == "testbed":
        return "core"
    if top in installed_plugins or top in method_packages:
        return "plugin"
    if _is_installed(file):
        return "library"
    return "python" if file.startswith(_PYTHON) or not (file or top == "__main__") else "plugin"


def signature(path: str | os.PathLike[str], follow: bool = True) -> Signature:
    """Return what changes whenever a file is written or replaced, or None if there is no such file."""
    try:
        status = os.stat(path, follow_symlinks=follow)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.cache
def start() -> None:
    """Begin to watch, for the rest of the process."""
    run_times[""] = time.time_ns()
    plain_import, plain_import_module, submit = builtins.__import__, importlib.import_module, ThreadPoolExecutor.submit

    def watched_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        names = globals or sys._getframe(1).f_globals
        try:
            module = plain_import(name, globals, locals, fromlist, level)
        except ModuleNotFoundError as error:
            if role(names) == "plugin" and str(error.name).isidentifier():
                note(Uses(methods={("module", str(error.name)): None}), sys._getframe(1))
            raise
        if names is not locals and role(names) in ("core", "plugin"):  # top-level ones are scanned
            absolute = importlib.util.resolve_name("." * level + name, names.get("__package__"))
            note(Uses(modules=imported(absolute, fromlist or ())), sys._getframe(1))
        return module

    def watched_import_module(name: str, package: str | None = None) -> ModuleType:
        module, frame = plain_import_module(name, package), sys._getframe(1)
        if role(frame.f_globals) in ("core", "plugin"):
            note(Uses(modules={module.__name__}), frame)
        return module

    def watched_submit(pool: ThreadPoolExecutor, job: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if plugin := _plugin_calling(sys._getframe(1)):  # a frame with the plugin's globals shows whose job it is
            job = functools.partial(FunctionType((lambda f, /, *a, **k: f(*a, **k)).__code__, plugin.f_globals), job)
        return submit(pool, job, *arguments, **keywords)

    def watched_path(plain: Callable[..., Any]) -> Callable[..., Any]:
        def call(path: Any, **options: Any) -> Any:
            caller = sys._getframe(1).f_globals
            asks = role(caller) == "plugin" or caller.get("__name__") == "pyarrow.util"
            if asks and not os.path.isdir(path) and not str(path).startswith("~"):
                _note_file(path, named=True)
            return plain(path, **options)

        return functools.wraps(plain)(call)

    class Environment(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, name: str) -> str:
            if plugin := _plugin_calling(sys._getframe(1)):
                value = self._data.get(self.encodekey(name))
                note(Uses(variables={name: None if value is None else self.decodevalue(value)}), plugin)
            return super().__getitem__(name)

    builtins.__import__, importlib.import_module = watched_import, watched_import_module
    os.environ.__class__, ThreadPoolExecutor.submit = Environment, watched_submit  # type: ignore[method-assign, assignment]
    # No audit event shows a test for a file. Nor does any show Arrow opening one, but it expands each path first.
    for owner, names in ((os.path, ("exists", "isfile", "expanduser")), (Path, ("exists", "is_file"))):
        for name in names:
            setattr(owner, name, watched_path(getattr(owner, name)))
    sys.addaudithook(_audit)


def imported(module: str, names: Sequence[str]) -> set[str]:
    """Return the modules whose content `from module import names` takes."""
    return {inner if (inner := f"{module}.{name}") in sys.modules else module for name in names} or {module}


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        _note_file(arguments[0], writes=bool(arguments[2] & _WRITES))
    elif event == "exec" and getattr(arguments[0], "co_name", "") == "<module>":
        if not arguments[0].co_filename.startswith("<"):
            run_times[arguments[0].co_filename] = time.time_ns()
            _note_file(arguments[0].co_filename)
    elif event in ("os.listdir", "os.scandir", "sqlite3.connect"):
        _note_file(arguments[0] or ".", direct=True)
    elif event == "os.rename" or (event == "os.mkdir" and not signature(arguments[0])):
        _note_file(arguments[event == "os.rename"], writes=True)


def _note_file(given: Any, writes: bool = False, direct: bool = False, named: bool = False) -> None:
    if not isinstance(given, str | bytes | os.PathLike):
        return
    plugin = _plugin_calling(sys._getframe(1)) if direct else _plugin_behind(sys._getframe(1))[0]
    if plugin is None:
        return
    path = os.path.abspath(spelled := os.fsdecode(given))
    if path in declared_files() or path.startswith(tuple(ignored_folders)) or "__pycache__" in path:
        return
    if os.path.dirname(path) == "/dev":  # a device. Further down, /dev/shm holds real files.
        return
    owner = os.sep + str(plugin.f_globals.get("__name__")).partition(".")[0] + os.sep
    if path.endswith((".nbi", ".nbc")) or (owner not in path and (_is_installed(path) or path.startswith(_PYTHON))):
        return
    read = Uses(files={path: (signature(path), spelled)}, named={path} if named else set())
    note(Uses(written={path}) if writes else read, sys._getframe(1))


def _callers(frame: FrameType | None) -> Iterator[tuple[FrameType, str]]:
    """Yield a frame and those that called it within this scope, each with its role. This module's are left out."""
    while frame and frame.f_code is not observed.__code__ and frame.f_code.co_name not in _LOADERS:
        if frame.f_globals is not globals():
            yield frame, role(frame.f_globals)
        frame = frame.f_back


def _plugin_behind(frame: FrameType) -> tuple[FrameType | None, bool]:
    """Return the nearest frame of a plugin, and whether code of the core lies between."""
    through_core = False
    for caller, whose in _callers(frame):
        if whose == "plugin":
            return caller, through_core
        through_core |= whose == "core"
    return None, through_core


def _plugin_calling(frame: FrameType) -> FrameType | None:
    """Return the nearest frame of a plugin, if only the standard library lies between."""
    for caller, whose in _callers(frame):
        if whose != "python":
            return caller if whose == "plugin" else None
    return None


def _is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path
