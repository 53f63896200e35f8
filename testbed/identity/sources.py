"""Which files a name means, for reading and for hashing alike, and whether they have changed since."""

import glob
import hashlib
import os
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from testbed.core import watch
from testbed.core.errors import InputError
from testbed.identity import cache
from testbed.identity.digests import LENGTH, Unknown, memory_digest, value_digest

_LARGE = 8 << 20
_SETTLED_NS = 3 * 10**9  # coarser than any file system's clock


@dataclass(eq=False)
class Source:
    """Data: a path, a list of paths, or an object in memory. `names` are as a user wrote them, and lie at `places`."""

    value: Any
    names: Sequence[str] = ()
    places: Sequence[Path] = ()
    holder: object = None
    """The artifact that it lies in, if any, which stays as long as this does."""

    @cached_property
    def content(self) -> str | None:
        """The digest of the content, or None for a pipe or an iterator, which hashing would use up.

        In a folder, or among several files, their paths from the common folder count too: ids may come from those.
        """
        if not names_files(self.value):
            try:
                return memory_digest(self.value)
            except Unknown:
                return None
        if not all(file.is_file() for file in self._files) or not self._state:
            return None
        if len(self._files) == 1 and not any(path.is_dir() for path in self._paths):
            return file_digest(self._files[0])
        common = len(os.path.commonpath([file.parent for file in self._files]).rstrip(os.sep))
        return value_digest([(file.as_posix()[common + 1 :], file_digest(file)) for file in self._files])

    @cached_property
    def digest(self) -> str:
        """The digest of the content or, if that is not known, one that equals no other."""
        return self.content or secrets.token_hex(LENGTH // 2)

    @cached_property
    def declared(self) -> frozenset[str]:
        """Its files and folders, as `watch` spells them."""
        return frozenset(map(os.path.abspath, [*self._paths, *self._files]))

    def check(self) -> None:
        """Raise if a file was added, written or replaced since they were hashed, even if it was then put back."""
        if before := vars(self).get("_state"):
            changed = (path for path in before if _state_of(path) != before[path])
            if path := next(changed, None) or min(set(self._listed()) - before.keys(), default=None):
                raise InputError("it changed while it was in use, so nothing was stored. Run again.", path)

    @cached_property
    def _paths(self) -> list[Path]:
        given = self.value if isinstance(self.value, list | tuple) else [self.value]
        return list(map(expanded, given)) if names_files(self.value) else []

    @cached_property
    def _files(self) -> list[Path]:
        return self._listed()

    def _listed(self) -> list[Path]:
        return [file.absolute() for path in self._paths for file in sorted(_matches(path), key=Path.as_posix)]

    @cached_property
    def _state(self) -> dict[Path, tuple[watch.Signature, ...]]:
        return {path.absolute(): _state_of(path) for path in (*self._paths, *self._files)}


def names_files(source: object) -> bool:
    """Say whether a source is a path or a list of paths, and not data in memory."""
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(item, str | os.PathLike) for item in source)
    return isinstance(source, str | os.PathLike)


def path_of(source: object) -> Path | None:
    """Return a source that is one path, for a message."""
    return Path(source) if isinstance(source, str | os.PathLike) else None


def expanded(name: str | os.PathLike[str]) -> Path:
    """Return a path without its `~`."""
    if not os.fspath(name) or "\0" in os.fspath(name):
        raise InputError(f"{os.fspath(name)!r} is not the name of a file")
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own fails on a name such as ~$films.xlsx)


def files_of(source: Any) -> list[Path]:
    """Return the files of a path, a folder, a glob or a list of those. Folders and globs give theirs sorted."""
    if isinstance(source, list | tuple):
        return list(dict.fromkeys(file for item in source for file in files_of(item)))
    path = expanded(source)
    files = [file for file in _matches(path) if not any(map(_is_litter, set(file.parts) - set(path.parts)))]
    if not files:
        raise InputError("this folder holds no files" if path.is_dir() else "no file matches this pattern", path)
    return sorted(files)


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield a folder's files at any depth, without hidden ones and bytecode."""
    if (real := folder.resolve()) in above:
        return
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".") and entry.name != "__pycache__"]
    for entry in visible:
        yield from files_under(folder / entry.name, (*above, real)) if entry.is_dir() else [folder / entry.name]


def file_digest(path: Path) -> str:
    """Return the digest of a file's bytes. That of a large file is remembered until the file is written again."""
    status, state = path.stat(), [str(path.resolve()), watch.signature(path)]
    settled = status.st_size >= _LARGE and time.time_ns() - status.st_ctime_ns >= _SETTLED_NS
    if settled and cache.rebuilt.get() is None and (known := cache.recall("digests", state)):
        return str(known)
    with watch.unobserved(), path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()[:LENGTH]
    if settled:
        cache.remember("digests", state, digest)
    return digest


def _matches(path: Path) -> set[Path]:
    if path.exists():
        found = [path]
    elif glob.has_magic(str(path)):
        root = next(parent for parent in path.parents if parent.is_dir())  # whose own name may hold brackets
        found = [root / name for name in glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)]  # noqa: PTH207
    else:
        raise InputError("no such file or folder", path)
    if files := {file for match in found for file in (files_under(match) if match.is_dir() else [match])}:
        return files
    raise InputError("this folder holds no files" if path.is_dir() else "no file matches this pattern", path)


def _is_litter(name: str) -> bool:
    return name.startswith("~$") or name.lower() in ("thumbs.db", "desktop.ini", "__macosx", "_success")


def _state_of(path: Path) -> tuple[watch.Signature, ...]:
    return watch.signature(path), watch.signature(path, follow=False)
