"""The identity of code: digests of the source that computes a result, and the versions of the libraries it uses."""

from __future__ import annotations

import functools
import importlib.metadata
import importlib.util
import secrets
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from testbed.core import local, registry
from testbed.core.method import Method, Parameters
from testbed.identity.content import bytes_digest, file_digest, files_under, source_digest, value_digest
from testbed.identity.loaded import reloads, running_source
from testbed.identity.scan import imported_names, named_files, only_shown

__all__ = ["Code", "code_of", "core_code", "core_digest", "method_digest", "source_digest"]

_CORE = Path(__file__).resolve().parents[1]
_NOT_CODE = {".pyc", ".pyi", ".typed", ".nbi", ".nbc", ".html", ".css", ".js", ".j2", ".jinja", ".jinja2", ".md"}
_ONLY_SHOW_OR_LOAD = {
    "IPython", "click", "cloudpickle", "dask", "distributed", "filelock", "hypothesis", "isal", "jinja2", "lazy_loader",
    "markupsafe", "matplotlib", "platformdirs", "pluggy", "pydantic", "pydantic_core", "pytest", "rich", "testbed",
    "tomli_w", "typer", "typing_extensions",
}  # fmt: skip
_CORE_ONLY_SHOWS = {
    "analysis/table.py", "experiment/api.py", "experiment/lines.py", "experiment/overrides.py", "experiment/results.py",
    "methods/exhibits.py", "retrieval/api.py", "retrieval/exhibits.py", "retrieval/explanation.py",
}  # fmt: skip
_COMPUTES_WITH = {"ir_measures": ["pytrec_eval"], "numba": ["llvmlite"], "sklearn": ["scipy"]}


@dataclass
class Code:
    """What computes a result. If anything is `unhashable`, the result must never be served from a store or a cache."""

    sources: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    unhashable: set[str] = field(default_factory=set)
    files: dict[str, Path] = field(default_factory=dict)
    """Where each source lies here. This is no part of the identity."""

    def __or__(self, other: Code) -> Code:
        return Code(
            self.sources | other.sources,
            self.libraries | other.libraries,
            self.unhashable | other.unhashable,
            self.files | other.files,
        )


def method_digest(method: Parameters) -> str | None:
    """Return a digest of a method's parameters, plugin source and libraries, or None if its code cannot be hashed."""
    code = code_of([method])
    return None if code.unhashable else value_digest([method.describe(source_digest), code.sources, code.libraries])


def core_digest(*subpackages: str) -> str:
    """Return a digest of parts of the core, such as `"index"`, and of the libraries that they import."""
    code = core_code(*subpackages)
    return value_digest([code.sources, code.libraries, secrets.token_hex() if code.unhashable else ""])


def core_code(*parts: str) -> Code:
    """Return the code of subpackages or files of the core."""
    return functools.reduce(Code.__or__, (_core_part(part, reloads()) for part in parts), Code())


def code_of(holders: Iterable[Parameters], known: dict[type, Code] | None = None) -> Code:
    """Return the plugin code of these methods or systems and of all that they hold. `known` remembers classes."""
    code, known = Code(), {} if known is None else known
    for holder in holders:
        for part in (holder, *holder.methods()):
            if type(part) not in known:
                known[type(part)] = _class_code(type(part))
            code |= known[type(part)]
            if isinstance(part, Method):
                code.libraries |= part.environment()
    return code


@functools.cache
def _core_part(part: str, _reloads: int) -> Code:
    reader = _Reader(ignored={"pandas"})  # the core only converts frames
    path = _CORE / part
    files = _code_files(path) if path.is_dir() else {part: path}
    reader.add_files(f"testbed/{part}", {n: file for n, file in files.items() if f"{part}/{n}" not in _CORE_ONLY_SHOWS})
    return reader.code


def _class_code(cls: type) -> Code:
    reader = _Reader()
    offers = registry.current().offers(cls.kind).values() if issubclass(cls, Method) else ()
    plugins = [offer.plugin for same in offers for offer in same if offer.target is cls]
    for base in cls.__mro__:
        if issubclass(base, Parameters) and base.__module__.partition(".")[0] != "testbed":
            made_on_the_fly = "<locals>" in base.__qualname__ and not plugins
            module = sys.modules.get(base.__module__)
            if made_on_the_fly or base.__module__ == "__main__" or not reader.add_module(module):
                reader.code.unhashable.add(base.__qualname__)
    for name in plugins:
        if isinstance(plugin := registry.current().manager.get_plugin(name), ModuleType):
            reader.add_module(plugin)
    return reader.code


class _Reader:
    """Gathers code by following imports."""

    def __init__(self, ignored: Iterable[str] = ()) -> None:
        self.code = Code()
        self.seen: set[str | Path] = {*sys.stdlib_module_names, *_ONLY_SHOW_OR_LOAD, *ignored}
        self.modules = {
            file: module
            for module in list(sys.modules.values())
            if isinstance(module, ModuleType) and (file := vars(module).get("__file__"))
        }

    def add_module(self, module: ModuleType | None) -> bool:
        """Add a module's file or, if it is in a package, the package. Say whether it has a file."""
        file = getattr(module, "__file__", None)
        if module is None or not file or not Path(file).is_file():
            return False
        path, self.modules[file] = Path(file), module
        while (path.parent / "__init__.py").is_file() and not module.__name__.startswith(local.LOCAL_PREFIX):
            path = path.parent
        self.add_path(path, entered_at=Path(file))
        return True

    def add_path(self, path: Path, entered_at: Path | None = None) -> None:
        """Add a file or a package. A package's commands, pages and kits count unless it is entered elsewhere."""
        label = path.name if self.code.files.get(path.name, path) == path else f"{path.parent.name}/{path.name}"
        files = _code_files(path) if path.is_dir() else {"": path}
        shown = {name: files.pop(name) for name in sorted(only_shown(files, path.name))} if path.is_dir() else {}
        if shown and entered_at in (None, *shown.values()) and (rest := f"{label}: commands and kits") not in self.seen:
            self.seen.add(rest)
            self.add_files(rest, shown, path)
        if path in self.seen:
            return
        self.seen.add(path)
        self.code.files[label] = path
        self.add_files(label, files, path)
        if path.suffix == ".py":
            for name, named in named_files(path.read_bytes(), path).items():
                self.code.sources[f"{label}: {name}"] = source_digest(named)
                self.code.files[f"{label}: {name}"] = named

    def add_files(self, label: str, files: dict[str, Path], home: Path | None = None) -> None:
        digests: dict[str, str] = {}
        imports: set[str] = set()
        for name, path in files.items():
            if path.suffix != ".py":
                digests[name] = file_digest(path)
            elif (source := running_source(path, self.modules.get(str(path)))) is None:
                self.code.unhashable.add(f"{path.name}, which was edited after it was imported")
            else:
                digests[name] = bytes_digest(source.replace(b"\r\n", b"\n"))
                imports |= imported_names(source)
        self.code.sources[label] = value_digest(digests)
        for name in sorted(imports - {home and home.stem}):
            self.add_import(name, _distribution(home) if home else None)

    def add_import(self, name: str, own: tuple[str, str] | None) -> None:
        """Add an installed library by its version, and anything else by its source."""
        if name in self.seen or (path := _location(name)) is None:
            return
        self.seen.add(name)
        if (distribution := _distribution(path)) in (None, own):
            self.add_path(path)
        elif distribution:
            self.code.libraries[distribution[0]] = distribution[1]
            for other in _COMPUTES_WITH.get(name, ()):
                self.add_import(other, own)


def _code_files(folder: Path) -> dict[str, Path]:
    return {name: path for name, path in files_under(folder).items() if path.suffix not in _NOT_CODE}


def _location(name: str) -> Path | None:
    """Return the file or folder of a top-level module, without importing it."""
    spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else importlib.util.find_spec(name)
    if spec is None:
        return None
    if spec.submodule_search_locations:
        folder = Path(next(iter(spec.submodule_search_locations)))
        return folder if spec.has_location or any(folder.glob("*.py")) or _distribution(folder) else None
    return Path(spec.origin) if spec.origin and Path(spec.origin).is_file() else None


@functools.cache
def _distribution(path: Path) -> tuple[str, str] | None:
    """Return the name and version of what installed a top-level module. `packages_distributions` takes a second."""
    if path.parent.name not in ("site-packages", "dist-packages"):
        return None
    entry = path.name.encode() + (b"/" if path.is_dir() else b",")
    likely_first = sorted(path.parent.glob("*.dist-info"), key=lambda info: (path.stem not in info.name, info.name))
    for info in likely_first:
        if (info / "RECORD").is_file() and b"\n" + entry in b"\n" + (info / "RECORD").read_bytes():
            name, _, version = info.stem.partition("-")
            return name.lower().replace("_", "-"), version
    names = importlib.metadata.packages_distributions().get(path.name.partition(".")[0])
    return (names[0].lower(), importlib.metadata.version(names[0])) if names else None
