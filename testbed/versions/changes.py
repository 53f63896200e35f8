"""What differs between two versions or two runs, from their records alone."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from testbed.core.text import setting
from testbed.experiment.results import is_file, tuning_of, with_files
from testbed.store.records import Json, Reference, RunRecord, ScoresRecord, Shared, Version
from testbed.store.store import Store
from testbed.versions.catalogue import Found

ABSENT = "(none)"


@dataclass(frozen=True)
class Change:
    """One difference. `kind` is data, parameter, code, library, setting or system."""

    kind: str
    name: str
    old: Any
    new: Any
    edit: str = ""
    """For a local plugin's file, the lines that differ."""

    def __str__(self) -> str:
        if self.kind == "system":
            return f"system {self.name} {'added' if self.old == ABSENT else 'removed'}"
        if self.kind in ("data", "code"):
            return f"{self.kind} {self.name} changed"
        return f"{self.name} {setting(self.old)} → {setting(self.new)}"


def version_changes(old: Version, new: Version) -> list[Change]:
    """Return all that differs between two versions."""
    before, after = old.outline.systems, new.outline.systems
    changes = _shared_changes(old, new) + _code_changes(old, new)
    for key in ("measures", "baselines", "test", "margin"):
        changes += _leaves("setting", key, getattr(old.outline, key), getattr(new.outline, key))
    changes += _leaves("setting", "all_pairs", old.all_pairs, new.all_pairs)
    for name in {**before, **after}:
        if name in before and name in after:
            tables = [{**system.params, "compare": system.compare} for system in (before[name], after[name])]
            changes += _parameter_changes(name, tables, old, new)
        else:
            changes.append(Change("system", name, *(s[name].run if name in s else ABSENT for s in (before, after))))
    return changes


def run_changes(old: Found, new: Found, store: Store) -> list[Change]:
    """Return all that differs between two runs, and between the runs that they take."""
    changes = _shared_changes(old.version, new.version) + _code_changes(narrowed(old, store), narrowed(new, store))
    changes += _parameter_changes("", [parameters(old, store), parameters(new, store)], old.version, new.version)
    for name in sorted(set(upstream(old, store)) & set(upstream(new, store))):
        tables = [parameters(found.of(name), store) for found in (old, new)]
        changes += _parameter_changes(f"input {name}", tables, old.version, new.version)
    return changes


def with_edits(changes: list[Change], old: Version, new: Version, store: Store) -> list[Change]:
    """Add to each change of a local plugin the lines that differ."""

    def edit(name: str) -> str:
        texts = [store.get(Shared, version.sources[name]) for version in (old, new) if name in version.sources]
        lines = [text.source.splitlines() for text in texts if text]
        edits = difflib.unified_diff(lines[0], lines[1], name, name, lineterm="", n=2) if len(lines) == 2 else ()
        return "\n".join(edits)

    return [replace(change, edit=edit(change.name)) if change.kind == "code" else change for change in changes]


def parameters(found: Found, store: Store) -> Json:
    """Return a run's parameters. Those of a sweep have lists of values."""
    return dict(found.record(store).system if found.cell else found.standing.params)


def upstream(found: Found, store: Store) -> list[str]:
    """Return the systems that a run takes, directly or not."""
    if found.version.collections:
        return upstream(next(iter(found.members(store, own=True).values())), store)
    names = list({name: None for record in _own_records(found, store) for name in record.inputs})
    return list(dict.fromkeys([*names, *(further for name in names for further in upstream(found.of(name), store))]))


def narrowed(found: Found, store: Store) -> Version:
    """Return a run's version with only the code that the run, its inputs and its scores used."""
    if (version := found.version).collections:
        return version
    runs = [found, *map(found.of, upstream(found, store))]
    records: list[Any] = [record for run in runs for record in _own_records(run, store)]
    traces = [store.trace(record) for record in (*records, store.need(ScoresRecord, version.runs[found.id].scores))]
    used = {label.partition(":")[0] for trace in traces for label in trace.get("code", ())}
    renamed = {label for label in version.sources if used - version.code.keys()}
    code = {label: digest for label, digest in version.code.items() if label in used | renamed}
    return msgspec.structs.replace(version, code=code)


def differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Yield each place where two tables differ. Another method or another file is one difference."""
    if old == new:
        return
    tables = isinstance(old, Mapping) and isinstance(new, Mapping)
    if tables and old.get("name") == new.get("name") and not is_file(old):
        for key in {**old, **new}:
            yield from differences(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif _same_methods(old, new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, (*path, str(at)))
    else:
        yield path, old, new


def _same_methods(old: Any, new: Any) -> bool:
    lists = isinstance(old, list) and isinstance(new, list) and len(old) == len(new)
    return lists and all(isinstance(item, Mapping) for item in (*old, *new))


def _own_records(found: Found, store: Store) -> list[RunRecord]:
    return [run.record(store) for run in (found, *found.cells())]


def _shared_changes(old: Version, new: Version) -> list[Change]:
    changes = []
    for key in {**old.data, **new.data}:
        before, after = (version.data.get(key) for version in (old, new))
        if not (before and after and before.digest == after.digest):
            changes.append(Change("data", key, *(_shown(r) if r else ABSENT for r in (before, after))))
    changes += _leaves("setting", "task", {**new.task, **old.task}, new.task)  # a new setting's default changes nothing
    for key in ("seed", "encoding"):
        changes += _leaves("setting", key, getattr(old, key), getattr(new, key))
    for name in filter(new.collections.__contains__, old.collections):
        for key in ("part_of", "task", "encoding"):
            was, now = (getattr(version.collections[name], key) for version in (old, new))
            changes += _leaves("setting", f"collections.{name}.{key}", was, now)
    return changes + _leaves("setting", "tuning", tuning_of(old), tuning_of(new))


def _code_changes(old: Version, new: Version) -> list[Change]:
    """Code that only one side has comes with another method, or with an edit that shows elsewhere."""
    sides = {"code": (old.code, new.code), "data": (old.used, new.used), "library": (old.libraries, new.libraries)}
    if old.format != new.format:  # whose digests cannot be compared
        sides["code"] = {"testbed": f"format {old.format}"}, {"testbed": f"format {new.format}"}
    return [
        Change(kind, name, before[name], after[name])
        for kind, (before, after) in sides.items()
        for name in sorted(before.keys() & after.keys())
        if before[name] != after[name]
    ]


def _parameter_changes(prefix: str, tables: list[Json], old: Version, new: Version) -> list[Change]:
    files = [{reference.digest: _shown(reference) for reference in version.files} for version in (old, new)]
    return [
        Change(
            "data" if is_file(was) and is_file(now) else "parameter",
            ".".join([prefix, *path] if prefix else path),
            with_files(was, files[0]),
            with_files(now, files[1]),
        )
        for path, was, now in differences(tables[0], tables[1])
    ]


def _leaves(kind: str, name: str, old: Any, new: Any) -> list[Change]:
    return [Change(kind, ".".join(path), was, now) for path, was, now in differences(old, new, (name,))]


def _shown(reference: Reference) -> str:
    return f"{reference} ({reference.digest[:12]})"
