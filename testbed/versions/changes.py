"""What differs between two versions or two runs, from their records alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from testbed.core.text import setting
from testbed.experiment.results import file_name, tuning_of
from testbed.store import Record, Store
from testbed.versions.catalogue import Found

ABSENT = "(none)"


@dataclass(frozen=True)
class Change:
    """One difference. `kind` is data, parameter, code, library, setting or system."""

    kind: str
    name: str
    old: Any
    new: Any

    def __str__(self) -> str:
        if self.kind == "system":
            return f"system {self.name} {'added' if self.old == ABSENT else 'removed'}"
        if self.kind in ("data", "code"):
            return f"{self.kind} {self.name} changed"
        return f"{self.name} {setting(self.old)} → {setting(self.new)}"


def version_changes(old: Record, new: Record) -> list[Change]:
    """Return all that differs between two versions."""
    before, after = old["result"]["systems"], new["result"]["systems"]
    changes = _shared_changes(old, new) + _code_changes(old, new)
    for key, default in (("measures", []), ("baselines", []), ("test", "t")):
        changes += _leaves("setting", key, old["result"].get(key, default), new["result"].get(key, default))
    changes += _leaves("setting", "all_pairs", old["all_pairs"], new["all_pairs"])
    for name in {**before, **after}:
        if name in before and name in after:
            tables = [{**s.get("params", {}), "compare": s.get("compare", True)} for s in (before[name], after[name])]
            changes += _parameter_changes(name, tables, old, new)
        else:
            changes.append(Change("system", name, *(s[name]["run"] if name in s else ABSENT for s in (before, after))))
    return changes


def run_changes(old: Found, new: Found, store: Store) -> list[Change]:
    """Return all that differs between two runs, and between the runs that they take."""
    changes = _shared_changes(old.version, new.version) + _code_changes(_code(old, store), _code(new, store))
    changes += _parameter_changes("", [parameters(old, store), parameters(new, store)], old.version, new.version)
    for name in sorted(set(upstream(old, store)) & set(upstream(new, store))):
        tables = [parameters(found.of(name), store) for found in (old, new)]
        changes += _parameter_changes(f"input {name}", tables, old.version, new.version)
    return changes


def parameters(found: Found, store: Store) -> Record:
    """Return a run's parameters. Those of a sweep have lists of values."""
    return dict(found.record(store)["system"] if found.cell else found.systems[str(found.system)].get("params", {}))


def upstream(found: Found, store: Store) -> list[str]:
    """Return the systems that a run takes, directly or not."""
    names = list({name: None for record in _own_records(found, store) for name in record.get("inputs", {})})
    return list(dict.fromkeys([*names, *(further for name in names for further in upstream(found.of(name), store))]))


def differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Yield each place where two tables differ. Another method or another file is one difference."""
    if old == new:
        return
    if (
        isinstance(old, Mapping)
        and isinstance(new, Mapping)
        and old.get("name") == new.get("name")
        and not is_file(old)
    ):
        for key in {**old, **new}:
            yield from differences(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif _same_methods(old, new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, (*path, str(at)))
    else:
        yield path, old, new


def is_file(value: Any) -> bool:
    """Say whether a recorded value stands for a file."""
    return isinstance(value, Mapping) and value.keys() == {"file"} and isinstance(value["file"], str)


def with_files(value: Any, files: Mapping[str, Any]) -> Any:
    """Return recorded parameters with each file replaced by what `files` has for its digest."""
    if is_file(value):
        return files[value["file"]]
    if isinstance(value, Mapping):
        return {key: with_files(item, files) for key, item in value.items()}
    return [with_files(item, files) for item in value] if isinstance(value, list) else value


def file_names(version: Record) -> dict[str, str]:
    """Return the name of each file that a version's parameters name, by digest."""
    return {reference["digest"]: file_name(reference) for reference in version["files"]}


def _same_methods(old: Any, new: Any) -> bool:
    lists = isinstance(old, list) and isinstance(new, list) and len(old) == len(new)
    return lists and all(isinstance(item, Mapping) for item in (*old, *new))


def _own_records(found: Found, store: Store) -> list[Record]:
    record = found.record(store)
    return [record, *(store.need("runs", cell) for cell in record.get("cells", []))]


def _code(found: Found, store: Store) -> Record:
    runs = [found, *map(found.of, upstream(found, store))]
    records = [record for run in runs for record in _own_records(run, store)]
    return {key: {name: v for record in records for name, v in record[key].items()} for key in ("code", "libraries")}


def _shared_changes(old: Record, new: Record) -> list[Change]:
    changes = []
    for key in {**old["data"], **new["data"]}:
        before, after = (version["data"].get(key, {}) for version in (old, new))
        if before.get("digest") != after.get("digest"):
            changes.append(Change("data", key, *(_shown(r) if r else ABSENT for r in (before, after))))
    for key in ("task", "seed", "encoding"):
        changes += _leaves("setting", key, old[key], new[key])
    return changes + _leaves("setting", "tuning", tuning_of(old), tuning_of(new))


def _code_changes(old: Record, new: Record) -> list[Change]:
    """Code that only one side has comes with another method, or with an edit that shows elsewhere."""
    return [
        Change(kind, name, old[key][name], new[key][name])
        for kind, key in (("code", "code"), ("library", "libraries"))
        for name in sorted(old[key].keys() & new[key].keys())
        if old[key][name] != new[key][name]
    ]


def _parameter_changes(prefix: str, tables: list[Record], old: Record, new: Record) -> list[Change]:
    files = [{reference["digest"]: _shown(reference) for reference in version["files"]} for version in (old, new)]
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


def _shown(reference: Record) -> str:
    return f"{file_name(reference)} ({reference['digest'][:12]})"
