"""What a version records of the code behind it: digests, libraries, plugins, local sources and the git commit."""

import contextlib
import importlib.metadata
import subprocess
from pathlib import Path

import testbed.analysis.comparison as comparison
from testbed.core import registry, watch
from testbed.experiment.plan import Plan
from testbed.experiment.sources import nearby
from testbed.identity import code
from testbed.identity.traces import Trace, trace_of
from testbed.store.records import Plugin, Shared
from testbed.store.store import Store


class Origin:
    """The traces of all of a version's runs and scores, file by file, under the names that the files have now."""

    def __init__(self, plan: Plan, used: Trace) -> None:
        self.trace = used | trace_of(watch.Uses(modules={comparison.__name__}))
        systems = [node.system for node in plan.nodes() if node.system]
        self._methods = [*plan.shared, *(method for system in systems for method in system.methods())]
        self._files = [file for label, digest in self.trace.code.items() if (file := code.find(label, digest))]
        self.code = dict(sorted((file.label, file.digest) for file in self._files))
        self.libraries = self.trace.libraries | code.environment_of(self._methods)
        variables = {f"${name}": value for name, value in self.trace.variables.items() if " " not in name}
        self.used = self.trace.files | variables

    def sources(self, store: Store) -> dict[str, str]:
        """Keep the text of the local plugins and of their helpers, for `diff` to show."""
        folders = {path.parent for path in registry.current().files}
        installed = {"testbed", *watch.installed_plugins}
        return {
            file.label: store.share(Shared(source=file.source.decode(errors="replace")))
            for file in self._files
            if file.root in folders and file.path.suffix == ".py" and file.label.partition("/")[0] not in installed
        }

    def plugins(self, store: Store) -> list[Plugin]:
        """Return where the methods came from, so that a later command can say how to get them."""
        plugins, offers = registry.current(), dict[str, set[str]]()
        for name in {*self.trace.methods, *(f"{method.kind} {method.name}" for method in self._methods)}:
            for offer in plugins.offers(name.partition(" ")[0]).get(name.partition(" ")[2], []):
                offers.setdefault(offer.plugin, set()).add(name)
        found, used = [], {file.path for file in self._files}
        for path in filter(used.__contains__, plugins.files):
            offered = offers.get(str(plugins.manager.get_name(plugins.files[path])), ())
            found.append(Plugin(sorted(offered), file=nearby(path, store.folder) or path.name))
        for entry in importlib.metadata.entry_points(group="testbed"):
            if entry.value in offers and entry.dist and entry.dist.name != "ir-testbed":
                found.append(Plugin(sorted(offers[entry.value]), package=f"{entry.dist.name}=={entry.dist.version}"))
        return found


def commit_of(folder: Path) -> str | None:
    """Return the git commit that is checked out around a folder, if any is."""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "--verify", "HEAD"]
        return subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL, text=True, timeout=10).strip()
    return None
