"""The list of versions and runs. It imports nothing heavy, as it must be quick on a large store."""

from collections.abc import Iterator

from testbed.core.text import printable
from testbed.store.records import Json, RunRecord, Version
from testbed.versions.catalogue import Catalogue


def log_entries(catalogue: Catalogue, experiment: str | None) -> Json:
    """Return the versions, newest first, and the runs that none of them has."""
    if experiment is None:
        versions, unfinished = catalogue.unsorted(), set(catalogue.store.ids(RunRecord))
    else:
        versions, unfinished = iter(catalogue.history(catalogue.find(experiment).version.experiment)), set()
    entries = []
    for version in versions:
        unfinished.difference_update(version.runs, version.tried)
        entries.append(_entry(version))
    entries.sort(key=lambda entry: (entry["created"], entry["version"]), reverse=True)
    return {"versions": entries, "unfinished": sorted(unfinished)}


def log_lines(entries: Json) -> Iterator[str]:
    """Yield the log as text. The version of one collection is only a line under the mean that has it."""
    listed = {id for version in entries["versions"] for id in version.get("members", ())}
    for version in (version for version in entries["versions"] if version["version"] not in listed):
        when = version["created"][:19].replace("T", " ")
        part = "  (partial port)" if version["partial"] else ""
        yield printable(f"{version['version']}  {when} UTC  {version['experiment']}{part}")
        width = max(map(len, version["systems"]))
        for name, system in version["systems"].items():
            scores = "  ".join(
                f"{measure} {score:.4f}" for measure, score in system["scores"].items() if score is not None
            )
            cells = f"  ({len(system['cells'])} cells)" if "cells" in system else ""
            yield printable(f"  {system.get('run', 'mean'):12}  {name:{width}}  {scores}{cells}")
        for name, id in version.get("collections", {}).items():
            yield printable(f"  {id}  collection {name}")
    if entries["unfinished"]:
        yield f"{len(entries['unfinished'])} finished runs belong to no version yet; `run` picks them up."


def _entry(version: Version) -> Json:
    systems = {
        name: {key: system[key] for key in ("run", "scores", "cells") if key in system}
        for name, system in version.result["systems"].items()
    }
    entry = {"version": version.id, "experiment": version.experiment, "created": version.created}
    parts = {
        "collections": {name: member.shown or member.own for name, member in version.collections.items()},
        "members": sorted({id for member in version.collections.values() for id in (member.own, member.shown) if id}),
    }
    return {**entry, "partial": version.partial, "systems": systems, **(parts if version.collections else {})}
