"""Traces: what a result really used. A result is served again only while all of its trace still holds."""

import contextlib
import functools
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import msgspec

from testbed.core import registry, watch
from testbed.core.errors import Error, InputError
from testbed.identity import cache, libraries
from testbed.identity.code import code_of, find, identify, module_name
from testbed.identity.digests import Unknown, memory_digest, value_digest
from testbed.identity.sources import Source, file_digest

T = TypeVar("T")
ABSENT = "absent"
_STATE = "the globals of "


class Trace(msgspec.Struct, omit_defaults=True):
    """Digests and versions, by label. It names no place on this machine, and holds no variable's value."""

    code: dict[str, str] = {}
    libraries: dict[str, str] = {}
    files: dict[str, str] = {}
    variables: dict[str, str] = {}
    methods: dict[str, str] = {}
    """What each `KIND NAME` that was looked up meant."""
    unhashable: list[str] = []
    """What cannot be checked later. With any of that, the result is never served."""
    remarks: list[str] = []
    """What the methods had to say of the result. They have no bearing on whether the trace holds."""

    def __or__(self, later: "Trace") -> "Trace":
        def merged(mine: Any, theirs: Any) -> Any:
            return dict(sorted((mine | theirs).items())) if isinstance(mine, dict) else sorted({*mine, *theirs})

        return Trace(*map(merged, msgspec.structs.astuple(self), msgspec.structs.astuple(later)))

    def holds(self) -> bool:
        """Say whether the same computation would use the same things now."""
        return not self.unhashable and self.difference() is None

    def difference(self) -> tuple[str, str, str] | None:
        """Return the first thing that differs here and now: its label, what it was, and what it is."""
        with watch.unobserved():
            return next((entry for entry in self._now() if entry[1] != entry[2]), None)

    def _now(self) -> Iterator[tuple[str, str, str]]:
        yield from ((name, was, libraries.version(name) or ABSENT) for name, was in self.libraries.items())
        for name, was in self.methods.items():
            yield name, was, _meaning(*name.split(" ", 1))
        yield from ((label, was, was if find(label, was) else "other code") for label, was in self.code.items())
        for name, was in self.variables.items():
            module = sys.modules.get(module_name(name.removeprefix(_STATE))) if name.startswith(_STATE) else None
            yield name, was, _state(module) if module else _hidden(os.environ.get(name))
        roots = _roots(self.code) if self.files else []
        for label, was in self.files.items():
            elsewhere = map(Path, cache.recall(cache.PLACES, [label, was]) or ())
            yield label, was, _content([*(root / label for root in roots), *elsewhere])


def traced(function: Callable[[], T], known: watch.Uses, sources: Sequence[Source] = ()) -> tuple[T, Trace]:
    """Return a function's value and its trace, which includes the `known` uses.

    `sources` are left out, since the caller counts them by their digests. One that changes meanwhile is an error.
    """
    try:
        value, uses = watch.observed(function, declared(sources))
    finally:
        for source in sources:  # which may also be why it failed
            source.check()
    uses.update(known)
    return value, trace_of(uses)


def declared(sources: Sequence[Source]) -> frozenset[str]:
    """Return the files of some sources."""
    return frozenset().union(*(source.declared for source in sources))


def trace_of(uses: watch.Uses) -> Trace:
    """Return the trace of what was just used."""
    with watch.unobserved():
        code = code_of(uses)
        (every := code.kept).update(uses)
        trace = Trace(code.sources, code.libraries, unhashable=sorted(code.unhashable), remarks=sorted(uses.remarks))
        trace.methods = {" ".join(name): identify(found) for name, found in every.methods.items()}
        trace.variables = {name: _hidden(value) for name, value in every.variables.items()}
        for label, module in code.plugins.items():
            if module.__file__ not in watch.run_times:  # it ran before the watch began
                trace.variables[_STATE + label] = _state(module)
        roots = _roots(code.sources) if every.files else []
        for path, (before, spelled) in every.files.items():
            if path in every.written:
                continue
            if (now := watch.signature(path)) != before and not Path(path).is_dir():
                if before and now and path in uses.files.keys() - uses.named:
                    raise InputError("it changed while it was in use, so nothing was stored. Run again.", path)
                trace.unhashable.append(f"{Path(path).name}, which has changed since it was read")
            label = _label(Path(path), spelled, roots)
            trace.files[label] = _content([Path(path), *(root / label for root in roots)])
            if Path(spelled).is_absolute():
                cache.remember(cache.PLACES, [label, trace.files[label]], [path])
        return functools.reduce(Trace.__or__, [*every.traces.values(), trace], Trace())


def _meaning(kind: str, name: str) -> str:
    try:
        if kind == "module":  # which a plugin tried to import, and did without
            return name if name in sys.modules or importlib.util.find_spec(name) else identify(None)
        return identify(registry.current().find(kind, name))
    except Error:
        return identify(None)


def _hidden(value: str | None) -> str:
    return ABSENT if value is None else value_digest(value)


@functools.cache
def _state(module: ModuleType) -> str:
    """Return a digest of a module's plain values, which stands for whatever it read unseen."""
    digests = {}
    for name, value in list(vars(module).items()):
        with contextlib.suppress(Unknown, TypeError, ValueError, RecursionError):
            if not name.startswith("__") and not isinstance(value, ModuleType):
                digests[name] = memory_digest([value])
    return value_digest(digests)


def _roots(code: dict[str, str]) -> list[Path]:
    """Return the folders from which a plugin may name a file: its own, and the working folder."""
    files = (find(label, digest) for label, digest in sorted(code.items()) if not label.startswith("testbed/"))
    return list(dict.fromkeys([*(file.root for file in files if file), Path.cwd()]))


def _label(path: Path, spelled: str, roots: Sequence[Path]) -> str:
    """Name a file so that the name still finds it when the project has moved."""
    if not Path(spelled).is_absolute():
        return Path(spelled).as_posix()
    for up in (0, 1):
        for root in roots:
            if len(root.parts) > 2 + up and path.is_relative_to(root.parent if up else root):
                return Path(os.path.relpath(path, root)).as_posix()
    return f"{path.name} ({value_digest(str(path))[:8]})"


def _content(places: Iterable[Path]) -> str:
    """Return the digests of all that a label may mean. A folder counts by the names in it."""
    found = set()
    for path in places:
        with contextlib.suppress(OSError, ValueError):
            if path.is_dir():
                found.add(value_digest(sorted(entry.name for entry in path.glob("[!._]*"))))
            elif path.is_file():
                found.add(file_digest(path))
    return "+".join(sorted(found)) or ABSENT
