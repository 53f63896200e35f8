"""The code behind a result.

It starts from the classes and modules that were seen in use, and follows the imports at the top of each module.
Libraries count by version, and the core and plugins by source. A plugin's file that is reached only as the home of
some classes counts without its other classes.

A label names a file from the root of its package: `testbed_lm/dirichlet.py`, or `mine.py:Outer,Base` for a part.
"""

import contextlib
import functools
import importlib.util
import os
import re
import secrets
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

from testbed.core import local, registry, watch
from testbed.core.method import Method, Parameters
from testbed.identity import libraries
from testbed.identity.digests import value_digest
from testbed.identity.scan import Scan, scan
from testbed.identity.sources import Source

_COMPUTING = re.compile(
    r"testbed\.(data|formats|retrieval|analysis|core\.(method|task)|experiment\.(tuning|stitch|folds))"
)
"""The parts of the core that can change a result."""


@dataclass(frozen=True)
class File:
    """A module's file, with the text that this process runs or would run."""

    label: str
    path: Path
    source: bytes

    @functools.cached_property
    def scan(self) -> Scan:
        return scan(self.source)

    @functools.cached_property
    def digest(self) -> str:
        return self.scan.digest()

    @property
    def root(self) -> Path:
        """The folder from which its label starts."""
        return self.path.parents[self.label.count("/")]


@dataclass
class Code:
    """All the code that some uses lead to."""

    sources: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=lambda: {"python": str(libraries.version("python"))})
    unhashable: set[str] = field(default_factory=set)
    plugins: dict[str, ModuleType] = field(default_factory=dict)
    """The modules that are not the core's, by label."""
    kept: watch.Uses = field(default_factory=watch.Uses)
    """What those modules have used at any time."""


def code_of(uses: watch.Uses) -> Code:
    """Return the code behind the modules, classes and functions that were used."""
    code, parts, followed = Code(), dict[str, set[str] | None](), set[str]()
    waiting = _starts(uses, code)
    while waiting:
        name, classes, follow = waiting.pop()
        if (module := sys.modules.get(name)) is None or (whose := watch.role(vars(module))) == "python":
            continue
        if whose == "library":
            code.libraries |= libraries.behind(name.partition(".")[0], str(module.__file__))
        elif whose == "plugin" or _COMPUTING.match(name):
            known = parts.get(name, set())
            parts[name] = None if whose == "core" or classes is None or known is None else known | classes
            if follow and name not in followed and (file := file_of(module)):
                followed.add(name)
                waiting += [(other, None, True) for other in _imports(module, file)]
                parents = [name.rsplit(".", up)[0] for up in range(1, name.count(".") + 1) if whose == "plugin"]
                waiting += [(parent, set(), not registry.has_hooks(sys.modules.get(parent))) for parent in parents]
                if kept := vars(module).get(watch.KEPT):
                    code.kept.update(kept)
                    waiting += _starts(kept, code)
    for name, classes in parts.items():
        if (file := file_of(module := sys.modules[name])) is None:
            code.unhashable.add(f"{name}, which has no file or was edited after it was imported")
            continue
        part = "" if classes is None or not file.scan.classes else f":{','.join(sorted(classes))}"
        code.sources[file.label + part] = file.digest if classes is None else file.scan.digest(classes)
        if not name.startswith("testbed."):
            code.plugins[file.label] = module
            named = {name for piece in (file.scan.rest, *file.scan.classes.values()) for name in piece.files}
            for path in filter(Path.is_file, (home / name for name in named for home in (file.path.parent, Path()))):
                code.kept.files.setdefault(os.path.abspath(path), (watch.signature(path), str(path)))  # noqa: PTH100
    return code


def identify(thing: Any) -> str:
    """Return a digest that tells a class or function from any other, by its own source. A trace covers the rest."""
    found: list[Any] = []
    for name, top in sorted(_homes(thing)):
        module = sys.modules.get(name)
        if module is None or watch.role(vars(module)) == "plugin":
            file = module and file_of(module)
            digest = file.scan.digest({top}) if file else secrets.token_hex()
            found.append([name * (not name.startswith(local.PREFIX)), top, digest])
    return value_digest([getattr(thing, "__qualname__", ""), sorted(found)])


def identity_of(parameters: Parameters, source: Callable[[Path], Source]) -> list[Any]:
    """Return what makes a system or a method what it is. `source` is asked about each file that it names."""
    described = parameters.describe(lambda path: {"file": source(path).digest})
    methods = list(parameters.methods())
    return [described, [identify(type(part)) for part in (parameters, *methods)], environment_of(methods)]


def environment_of(methods: Iterable[Method]) -> dict[str, str]:
    """Return the versions of what computes these methods' results outside Python."""
    return {name: version for method in methods for name, version in method.environment().items()}


def classes_of(*holders: Parameters) -> watch.Uses:
    """Return the use of these systems or methods, and of all that they hold."""
    return watch.Uses(objects={type(part) for holder in holders for part in (holder, *holder.methods())})


def find(label: str, digest: str | None = None) -> File | None:
    """Return the file that a label means here. A local plugin that has the `digest` may have any name."""
    name, sliced, classes = label.partition(":")
    plugins = [file for module in registry.current().files.values() if "/" not in name and (file := file_of(module))]
    files = [*(file for file in plugins if file.label == name), *_importable(name)]
    for file in [*files, *plugins] if digest else ():
        if (file.scan.digest(set(classes.split(","))) if sliced else file.digest) == digest:
            return file
    return None if digest else next(iter(files), None)


def module_name(label: str) -> str:
    """Return the name under which a label's file is imported."""
    return label.partition(".")[0].removesuffix("/__init__").replace("/", ".")


def file_of(module: ModuleType) -> File | None:
    """Return a module's file, or None if it has none, or has been edited and the text that was run is lost."""
    path = vars(module).get("__file__")
    if not path or module.__name__ == "__main__":
        return None
    if module.__name__.startswith(local.PREFIX):
        return _file(Path(path).name, path, vars(module)[local.SOURCE])
    return _running(module, path, watch.run_times.get(path) or watch.run_times[""])


_file = functools.cache(lambda label, path, source: File(label, Path(path), source))


@functools.cache
def _running(module: ModuleType, name: str, imported: int) -> File | None:
    path, compiled = Path(name), Path(vars(module).get("__cached__") or name)
    if not path.is_file() or min((status := path.stat()).st_mtime_ns, status.st_ctime_ns) > imported:
        return None
    # Python takes bytecode for current if its source kept its size and its time, to the second.
    stamp = struct.pack("<II", int(status.st_mtime) & 0xFFFFFFFF, status.st_size)
    if compiled.exists() and compiled.stat().st_mtime_ns < status.st_mtime_ns and compiled.read_bytes()[8:16] == stamp:
        return None
    folders = module.__name__.split(".")[: None if hasattr(module, "__path__") else -1]
    return _file("/".join([*folders, path.name]), name, path.read_bytes())


def _importable(label: str) -> list[File]:
    """Find a file as an import would, but run nothing."""
    if module := sys.modules.get(name := module_name(label)):
        return [file] if (file := file_of(module)) else []
    top, *inner = label.split("/")
    if not all(part.isidentifier() for part in name.split(".")) or ".." in label:
        return []
    spec = importlib.util.find_spec(top.partition(".")[0])
    places = spec and (spec.submodule_search_locations if inner else [spec.origin or ""])
    paths = (Path(place, *inner) for place in places or ())
    return [_file(label, str(path), path.read_bytes()) for path in paths if path.is_file()][:1]


def _starts(uses: watch.Uses, code: Code) -> list[tuple[str, set[str] | None, bool]]:
    """Return modules, each with the classes that count or None for all, and whether its imports count."""
    starts: list[tuple[str, set[str] | None, bool]] = [(name, None, True) for name in uses.modules]
    for thing in {*uses.objects, *uses.methods.values()}:
        homes, offering = _homes(thing), registry.current().offering(thing)
        starts += [(name, {top}, True) for name, top in homes] + [(name, set(), False) for name in offering]
        name = getattr(thing, "__qualname__", "")
        made_in_a_call = isinstance(thing, type) and "<locals>" in name and not offering
        if made_in_a_call or any(module not in sys.modules for module, _ in homes):
            code.unhashable.add(name)
    return starts


def _homes(thing: Any, seen: set[int] | None = None) -> set[tuple[str, str]]:
    """Return the modules and top-level names that define something: its bases, its functions and what they enclose."""
    if seen is None:
        state = [tuple(map(id, vars(base).values())) for base in getattr(thing, "__mro__", ())]  # which a patch changes
        return _known_homes(thing, *state) if state else _homes(thing, set())
    if id(thing) in seen:
        return set()
    seen.add(id(thing))
    inner: Iterable[Any] = ()
    if isinstance(thing, type):
        if thing.__module__.partition(".")[0] in ("builtins", "typing", "pydantic"):
            return set()
        inner = [*thing.__bases__, *(value for name, value in vars(thing).items() if not name.startswith("_abc"))]
    elif isinstance(thing, FunctionType):
        inner = enclosed(thing)
    elif isinstance(thing, MethodType | staticmethod | classmethod | functools.partial | property):
        inner = [getattr(thing, name, None) for name in ("__func__", "func", "fget")]
    parts = (part for part in inner if callable(part) or isinstance(part, classmethod | property))
    found = {home for part in parts for home in _homes(part, seen)}
    if isinstance(thing, type | FunctionType) and thing.__module__:
        found.add((thing.__module__, thing.__qualname__.partition(".")[0]))
    return found


@functools.lru_cache(maxsize=256)
def _known_homes(cls: type, *state: tuple[int, ...]) -> set[tuple[str, str]]:
    return _homes(cls, set())


def enclosed(function: Any) -> Iterator[Any]:
    """Yield the values that a function takes from the functions around it."""
    for cell in getattr(function, "__closure__", None) or ():
        with contextlib.suppress(ValueError):
            yield cell.cell_contents


@functools.cache
def _imports(module: ModuleType, file: File) -> set[str]:
    """Return what a module imports at its top, and the homes of what it took from the core's lazy packages."""
    names = {
        name
        for spelled, taken in file.scan.imports
        if module.__package__ or not spelled.startswith(".")
        for name in watch.imported(importlib.util.resolve_name(spelled, module.__package__), taken)
    }
    homes = {str(value.__module__) for value in list(vars(module).values()) if isinstance(value, type | FunctionType)}
    return names | {home for home in homes if home.startswith("testbed.")}
