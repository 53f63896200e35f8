"""Find an experiment's data, and refer to it in records without saying where this machine keeps it."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from testbed.core.errors import InputError
from testbed.identity import cache
from testbed.identity.sources import Source, expanded, files_of, names_files
from testbed.store.records import Reference

_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst|lz4|zip)$", re.IGNORECASE)


def find_source(given: Any, folder: Path) -> Source:
    """Find a file, a folder, a glob or a list of those. Anything else is data in memory."""
    given = list(given) if isinstance(given, Iterator) else given
    if not names_files(given):
        return Source(given)
    written = list(map(expanded, given if isinstance(given, list | tuple) else [given]))
    paths = [path for name in written for path in _matches(name, folder.absolute())]
    names = [name.name if name.is_absolute() or ".." in name.parts else name.as_posix() for name in written]
    return Source(paths[0] if len(paths) == 1 else paths, names, [folder.absolute() / name for name in written])


def reference(source: Source, runs: Path) -> Reference:
    """Return what a record says of some data."""
    paths = [nearby(place, runs) for place in source.places]
    size = source.value.stat().st_size if isinstance(source.value, Path) and source.value.is_file() else None
    return Reference(list(source.names), source.digest, size, paths if all(paths) else [])


def remember(source: Source, runs: Path) -> None:
    """Note in the cache where some data lies, as its record may not say."""
    if (places := list(map(str, source.places))) and remembered(source.digest, runs) != places:
        cache.remember(cache.PLACES, [source.digest, str(runs.resolve())], places)


def remembered(digest: str, runs: Path) -> list[str]:
    """Return where data with this digest lay when this machine last stored an experiment on it in `runs`."""
    return list(cache.recall(cache.PLACES, [digest, str(runs.resolve())]) or ())


def run_file(run: Any) -> Source:
    """Keep a ranking from memory in the cache, so that it is a file like any other that a system names."""
    import pyarrow.parquet as pq

    from testbed.formats.trec.runs import read_run
    from testbed.identity.artifacts import artifact
    from testbed.store import tables

    table = tables.canonical(read_run(run).to_table()).rename_columns(["topic", "doc", "score"])
    pq.write_table(tables.restored(table, {"topic": "string", "doc": "string"}), file := io.BytesIO())
    write = artifact(lambda folder, name, data: (folder / name).write_bytes(data))
    kept = write(name := f"{tables.digest(table)}.parquet", file.getvalue())
    return Source(kept.folder / name, [name], [kept.folder / name], kept)


def is_glob(name: str, folder: Path) -> bool:
    """Say whether a name is a pattern, and not a file's own name."""
    return bool(re.search(r"[*?[]", name)) and not (folder / name).exists()


def uncompressed(name: str) -> str:
    """Return a file's name without the suffix of its compression."""
    return _COMPRESSED.sub("", name)


def _matches(name: Path, folder: Path) -> list[Path]:
    """Return the files that a name means. A lone file that differs only by compression or letter case will do."""
    path = folder / name
    if not name.parts:
        raise InputError("a file's name is empty")
    if path.is_file() or path.is_dir():
        return [path]
    if path.exists():
        raise InputError("an experiment reads its data more than once, so a pipe or a device will not do", path)
    if is_glob(str(name), folder):
        for pattern in (uncompressed(str(name)) + end for end in (name.name[len(uncompressed(name.name)) :], "", ".*")):
            with contextlib.suppress(InputError):
                return files_of(folder / pattern)
        raise InputError("no file matches this pattern", _shown(path))
    others = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    alike = [other for other in others if uncompressed(other.name).lower() == uncompressed(path.name).lower()]
    if len(alike) != 1:
        listed = ", ".join(other.name for other in alike or others[:12] if not other.name.startswith("."))
        raise InputError("there is no such file" + (f"; its folder has {listed}" if listed else ""), _shown(path))
    return alike


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def nearby(place: Path, runs: Path) -> str:
    """Return a path from the store, unless it climbs to the root or would show the user's name."""
    place, home, runs = place.parent.resolve() / place.name, expanded("~"), runs.resolve()
    common = next((parent for parent in (runs, *runs.parents) if place.is_relative_to(parent)), None)
    if common is None or common == common.parent or (place.is_relative_to(home) and not common.is_relative_to(home)):
        return ""
    if common not in (runs, runs.parent) and home.name and home.name in str(place.relative_to(common).parent):
        return ""
    return Path(os.path.relpath(place, runs)).as_posix()
