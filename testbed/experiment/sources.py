"""Find an experiment's data, and refer to it in records without saying where this machine keeps it."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from testbed import formats
from testbed.core.errors import InputError
from testbed.core.runtime import cache_folder
from testbed.formats.opening.files import names_files
from testbed.identity.content import source_digest, value_digest
from testbed.store.cleaning import PLACES

_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst|lz4|zip)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Source:
    """Data: a path, a list of paths, or an object in memory. `names` are as written, and lie at `places`."""

    value: Any
    names: Sequence[str] = ()
    places: Sequence[Path] = ()

    @classmethod
    def find(cls, given: Any, folder: Path) -> Source:
        """Find a file, a folder, a glob or a list of those. Anything else is data in memory."""
        given = list(given) if isinstance(given, Iterator) else given
        if not names_files(given):
            return cls(given)
        parts = given if isinstance(given, list | tuple) else [given]
        written = [Path(os.path.expanduser(part)) for part in parts]  # noqa: PTH111 - Path's own fails on ~name
        paths = [path for name in written for path in _matches(name, folder.absolute())]
        names = [name.name if name.is_absolute() or ".." in name.parts else name.as_posix() for name in written]
        return cls(paths[0] if len(paths) == 1 else paths, names, [folder.absolute() / name for name in written])

    @cached_property
    def digest(self) -> str:
        return source_digest(self.value)

    def reference(self, runs: Path) -> dict[str, Any]:
        """Return what a record says of this data."""
        nearby = [_relative(place, runs.resolve()) for place in self.places]
        size = self.value.stat().st_size if isinstance(self.value, Path) and self.value.is_file() else None
        return {"names": list(self.names), "digest": self.digest, "bytes": size, "paths": nearby if all(nearby) else []}

    def remember(self, runs: Path) -> None:
        """Note in the cache where this data lies, as its record may not say."""
        places, note = [str(place) for place in self.places], _note(self.digest, runs)
        if places and remembered(self.digest, runs) != places:
            with contextlib.suppress(OSError):
                note.parent.mkdir(parents=True, exist_ok=True)
                note.write_text(json.dumps(places), "ascii")


def remembered(digest: str, runs: Path) -> list[str]:
    """Return where data with this digest lay when this machine last stored an experiment on it in `runs`."""
    with contextlib.suppress(OSError, ValueError):
        return list(json.loads(_note(digest, runs).read_bytes()))
    return []


def run_file(run: Any) -> Path:
    """Keep a ranking from memory in the cache, so that it is a file like any other that a system names."""
    import pyarrow.parquet as pq

    from testbed.store import tables

    table = tables.canonical(formats.read_run(run).to_table()).rename_columns(["topic", "doc", "score"])
    path = cache_folder() / "given" / f"{tables.digest(table)}.parquet"
    with formats.atomic_write(path) as stream:
        pq.write_table(tables.restored(table, {"topic": "string", "doc": "string"}), stream)
    return path


def is_glob(name: str, folder: Path) -> bool:
    """Say whether a name is a pattern, and not a file's own name."""
    return bool(re.search(r"[*?[]", name)) and not (folder / name).exists()


def uncompressed(name: str) -> str:
    """Return a file's name without the suffix of its compression."""
    return _COMPRESSED.sub("", name)


def _note(digest: str, runs: Path) -> Path:
    return cache_folder() / PLACES / value_digest([digest, str(runs.resolve())])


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
                return formats.files_of(folder / pattern)
        raise InputError("no file matches this pattern", _shown(path))
    others = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    alike = [other for other in others if uncompressed(other.name).lower() == uncompressed(path.name).lower()]
    if len(alike) != 1:
        nearby = ", ".join(other.name for other in alike or others[:12] if not other.name.startswith("."))
        raise InputError("there is no such file" + (f"; its folder has {nearby}" if nearby else ""), _shown(path))
    return alike


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _relative(place: Path, runs: Path) -> str | None:
    """Return a path from the store, unless it climbs to the root or would show the user's name."""
    place, home = place.parent.resolve() / place.name, Path(os.path.expanduser("~"))  # noqa: PTH111 - Path's own may fail
    common = next((parent for parent in (runs, *runs.parents) if place.is_relative_to(parent)), None)
    if common is None or common == common.parent or (place.is_relative_to(home) and not common.is_relative_to(home)):
        return None
    if common not in (runs, runs.parent) and home.name and home.name in str(place.relative_to(common).parent):
        return None
    return Path(os.path.relpath(place, runs)).as_posix()
