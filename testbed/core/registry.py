"""Load plugins, and find what they offer by name."""

from __future__ import annotations

import functools
import importlib
import logging
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from testbed.core import local, watch
from testbed.core.errors import Error, InputError, PluginError, origin

log = logging.getLogger("testbed")
_NOT_METHODS = {"dataset", "command", "kit", "importer", "measure", "name", "addhook"}
_active: ContextVar[Registry | None] = ContextVar("registry", default=None)


@dataclass(frozen=True)
class Offer:
    """One name that one plugin offers."""

    name: str
    plugin: str
    target: Any

    def load(self) -> Any:
        """Return the class or function, importing it if it was offered as text."""
        if not isinstance(self.target, str):
            return self.target
        try:
            return pkgutil.resolve_name(self.target)
        except Exception as error:
            raise PluginError(f"plugin {self.plugin} cannot load {self.name!r}: {_reason(error)}") from error

    def gives(self, cls: type) -> bool:
        """Say whether this is an offer of `cls`, without importing anything."""
        return self.target is cls or self.target == f"{cls.__module__}:{cls.__qualname__}"


class Registry:
    """The installed plugins, and any local files given. A broken installed plugin is a warning and no more."""

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        watch.start()
        self.manager = pluggy.PluginManager("testbed")
        self.manager.add_hookspecs(core := importlib.import_module("testbed.hooks"))
        self.broken: dict[str, str] = {}
        self.files: dict[Path, ModuleType] = {}
        self._offers: dict[str, dict[str, list[Offer]]] = {}
        self.add(core.BUILT_IN, "testbed")
        for entry in sorted(entry_points(group="testbed"), key=lambda entry: (entry.value, entry.name)):
            watch.installed_plugins.add(entry.module.partition(".")[0])
            try:
                self.add(entry.load(), entry.value)
            except (Exception, SystemExit) as error:
                self._drop(entry.value, error)
        for name, reason in self._unknown_hooks():
            self._drop(name, PluginError(reason))
        self.add_files(files)

    def add(self, plugin: object, name: str) -> None:
        """Register a module or object that has hook implementations."""
        if self.manager.is_registered(plugin):
            return
        self.manager.register(plugin, name)
        self._offers.clear()
        if add_hooks := getattr(plugin, "testbed_addhooks", None):
            add_hooks(manager=self.manager)

    def add_files(self, files: Iterable[str | Path]) -> None:
        """Run local plugin files and register them. These were asked for, so a broken one is an error."""
        for file in files:
            path = Path(file).resolve()
            if path in self.files:
                continue
            if not path.is_file():
                raise InputError("there is no such plugin file", file)
            try:
                self.files[path] = local.run_file(path, beside=self.files)
                self.add(self.files[path], str(file))
            except Exception as error:
                raise InputError(f"the plugin failed to load: {_reason(error)}", file) from error
        for name, reason in self._unknown_hooks():
            raise InputError(reason, name)
        self.manager.check_pending()

    def kinds(self) -> list[str]:
        """Return the kinds of method, `task` among them."""
        hooks = [name for name, caller in vars(self.manager.hook).items() if caller.has_spec()]
        return sorted({name.removeprefix("testbed_").removesuffix("s") for name in hooks} - _NOT_METHODS)

    def offers(self, kind: str) -> dict[str, list[Offer]]:
        """Return who offers each name of a kind. The other hooks' offers, such as `command`, are found alike."""
        if kind not in self._offers:
            found: dict[str, list[Offer]] = {}
            caller = getattr(self.manager.hook, f"testbed_{kind}s", None)
            for hook in caller.get_hookimpls() if caller else []:
                try:
                    offered = dict(hook.function() or {})
                except Exception as error:
                    self._drop(hook.plugin_name, error)
                    continue
                for name, target in offered.items():
                    found.setdefault(name, []).append(Offer(name, hook.plugin_name, target))
            self._offers[kind] = dict(sorted(found.items()))
        return self._offers[kind]

    def find(self, kind: str, name: str) -> Any:
        """Return the class or function with this name."""
        offers, label = self.offers(kind), kind.replace("_", " ")
        if name not in offers:
            watch.note(watch.Uses(methods={(kind, name): None}))
            broken = "".join(f" Plugin {plugin} failed to load: {why}." for plugin, why in self.broken.items())
            raise Error(f"there is no {label} called {name!r}. Choose from: {', '.join(offers)}.{broken}")
        if len(offers[name]) > 1:
            plugins = " and ".join(offer.plugin for offer in offers[name])
            raise PluginError(f"plugins {plugins} both offer the {label} {name!r}. Rename or remove one.")
        found = offers[name][0].load()
        watch.note(watch.Uses(methods={(kind, name): found}))
        return found

    def offering(self, cls: Any) -> list[str]:
        """Return the names of the modules whose hooks give this very class."""
        kind = getattr(cls, "kind", None)
        offers = [offer for same in self.offers(kind).values() for offer in same] if isinstance(kind, str) else []
        plugins = (self.manager.get_plugin(offer.plugin) for offer in offers if offer.target is cls)
        return [plugin.__name__ for plugin in plugins if isinstance(plugin, ModuleType)]

    def copy(self) -> Registry:
        """Return a registry with the same plugins, to which others can be added."""
        other = Registry()
        for name, plugin in self.manager.list_name_plugin():
            if not other.manager.has_plugin(name):
                other.add(plugin, name)
        other.files |= self.files
        return other

    def name_of(self, kind: str, cls: type) -> str | None:
        """Return the name under which a class is offered, if it is."""
        offers = [offer for same in self.offers(kind).values() for offer in same]
        exact = (offer.name for offer in offers if offer.gives(cls))
        reexported = (offer.name for offer in offers if _already_imported(offer.target) is cls)
        return next(exact, None) or next(reexported, None)

    @contextmanager
    def active(self) -> Iterator[Registry]:
        """Make this the registry in which names are looked up, for the length of a `with` block."""
        token = _active.set(self)
        try:
            yield self
        finally:
            _active.reset(token)

    def _unknown_hooks(self) -> list[tuple[str, str]]:
        return [
            (hook.plugin_name, f"there is no hook called {name}")
            for name, caller in vars(self.manager.hook).items()
            if not caller.has_spec()
            for hook in caller.get_hookimpls()
            if not hook.optionalhook
        ]

    def _drop(self, name: str, error: BaseException) -> None:
        if self.manager.has_plugin(name):
            self.manager.unregister(name=name)
        self.broken[name] = _reason(error)
        log.warning("plugin %s failed to load: %s", name, self.broken[name])


def current() -> Registry:
    """Return the active registry or, outside any, one of the installed plugins."""
    return _active.get() or _installed()


def has_hooks(module: ModuleType | None) -> bool:
    """Say whether a module implements a hook."""
    return any(
        name.startswith("testbed_") and callable(value) for name, value in getattr(module, "__dict__", {}).items()
    )


@functools.cache
def _installed() -> Registry:
    return Registry()


def _already_imported(target: object) -> object:
    module, _, name = target.partition(":") if isinstance(target, str) else ("", "", "")
    return getattr(sys.modules.get(module), name, None)


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}{origin(error)}"
