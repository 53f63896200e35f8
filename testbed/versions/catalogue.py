"""List a store's versions, and find what an ID means. This imports nothing heavy."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from testbed.core.errors import Error
from testbed.store.records import RunRecord, Standing, Version
from testbed.store.store import Store


@dataclass(frozen=True)
class Found:
    """A version, or one run in it: a system's own, or a cell of its sweep."""

    version: Version
    system: str | None = None
    run: str | None = None
    cell: Standing | None = None

    @property
    def id(self) -> str:
        return self.run or self.version.id

    @property
    def systems(self) -> dict[str, Standing]:
        return self.version.outline.systems

    @property
    def standing(self) -> Standing:
        """What the version's result says of the run."""
        return self.cell or self.systems[str(self.system)]

    @property
    def scores(self) -> dict[str, float | None]:
        return self.standing.scores

    def of(self, system: str) -> Found:
        """Return one system of the version."""
        if system not in self.systems:
            raise Error(f"version {self.version.id} has no system {system!r}. Choose from: {', '.join(self.systems)}.")
        return replace(self, system=system, run=self.systems[system].run, cell=None)

    def each_system(self) -> list[Found]:
        """Return the run itself, or each system of the version."""
        return [self] if self.system else [self.of(name) for name in self.systems]

    def members(self, store: Store, own: bool = False) -> dict[str, Found]:
        """Return the same in each reported collection or, in all of them, with their `own` parameters."""
        ids = {name: member.own if own else member.shown for name, member in self.version.collections.items()}
        found = {name: Found(store.need(Version, id)) for name, id in ids.items() if id}
        return {name: member.of(self.system) if self.system else member for name, member in found.items()}

    def choose_collection(self, why: str) -> Error:
        """Return the error for asking the mean over collections for what only one of them has."""
        names = [name for name, member in self.version.collections.items() if member.shown]
        ids = ", ".join(f"{self.version.experiment}/{name}{f':{self.system}' if self.system else ''}" for name in names)
        return Error(f"{why}: version {self.version.id} is a mean over collections. Choose from: {ids}.")

    def cells(self) -> list[Found]:
        """Return the cells of a sweep."""
        return [replace(self, run=cell.run, cell=cell) for cell in self.standing.cells]

    def record(self, store: Store) -> RunRecord:
        """Return the run's record, as it was for this version."""
        if self.version.collections:
            raise self.choose_collection("there is no single run")
        stored = self.version.runs[self.id]
        return store.need(
            RunRecord, self.id, lambda run: run.saved.output == stored.output and stored.trace in ("", run.trace)
        )


class Catalogue:
    """The versions of a store."""

    def __init__(self, runs: Path | Store) -> None:
        self.store = runs if isinstance(runs, Store) else Store(runs)

    @cached_property
    def versions(self) -> list[Version]:
        """All whole versions, oldest first."""
        return sorted(self.unsorted(), key=lambda version: (version.created, version.id))

    @cached_property
    def newest(self) -> dict[str, Version]:
        """The version that was last run under each name. A partial port counts only if nothing else does."""
        found, by_id = (
            {version.experiment: version for version in self._best_last},
            {version.id: version for version in self.versions},
        )
        for name, version in found.items():
            if (last := self.store.last_run(name)) and last.created >= version.created:
                found[name] = by_id.get(last.version, version)
        return found

    @property
    def _best_last(self) -> list[Version]:
        return sorted(self.versions, key=lambda version: not version.partial)

    def unsorted(self) -> Iterator[Version]:
        """Yield the whole versions one by one, which is twice as fast as holding them all."""
        return (record for id in self.store.ids(Version) if (record := self.store.get(Version, id)))

    def history(self, experiment: str) -> list[Version]:
        """Return an experiment's versions, oldest first."""
        return [version for version in self.versions if version.experiment == experiment]

    def chosen(self, id: str | None) -> list[Found]:
        """Return what an ID means or, without one, the newest version of each experiment."""
        if id is not None:
            return [self.find(id)]
        if not self.versions:
            raise Error(f"there is no stored version in {self.store.folder}")
        return [Found(version) for version in self.newest.values() if not version.within]

    def find(self, id: str) -> Found:
        """Return what an id, a prefix of one, an experiment's name, or any of those with `:SYSTEM` means."""
        if found := self._find(id):
            return found
        for at in (at for at, character in enumerate(id) if character == ":"):
            if found := self._find(id[:at]):
                return found.of(id[at + 1 :])
        names = ", ".join(sorted(self.newest)) or "none"
        raise Error(f"{self.store.folder} has no run, version or experiment {id!r}. Its experiments are: {names}.")

    def _find(self, id: str) -> Found | None:
        matches = list(self._starting_with(id.lower())) if id else []
        if not any(match == id for _, match in matches) and id in self.newest:
            return Found(self.newest[id])
        if len(matches) > 1:
            raise Error(f"{id!r} is the start of several ids: {', '.join(match for _, match in matches[:8])}")
        for kind, match in matches:
            return Found(self.store.need(Version, match)) if kind is Version else self._holding(match)
        return None

    def _starting_with(self, prefix: str) -> Iterator[tuple[type, str]]:
        for kind in (Version, RunRecord):
            yield from ((kind, id) for id in self.store.ids(kind) if id.startswith(prefix))

    def _holding(self, run: str) -> Found:
        """Return a run in the version that a name means, or else in the newest that has it."""
        for version in (*self.newest.values(), *reversed(self._best_last)):
            if run in version.runs:
                systems = Found(version).each_system()
                cells = (cell for system in systems for cell in system.cells())
                return next(found for found in itertools.chain(systems, cells) if found.run == run)
        raise Error(f"run {run} belongs to no whole version. Run its experiment again, which will pick it up.")
