"""The cache folder, and small notes in it.

Each account has a folder of its own, which no other can touch. `gc` empties it, so a folder that only has the same
name, such as a checkout under `TESTBED_CACHE`, is never taken for it.
"""

import atexit
import contextlib
import functools
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from testbed.core import watch
from testbed.core.writing import atomic_write
from testbed.identity.digests import value_digest

PLACES = "data-locations"
"""The notes that say where data lies. They are tiny, and cannot be computed again."""
TAG = "CACHEDIR.TAG"
"""The file that marks a cache, for backup programs too."""
rebuilt: ContextVar[set[str] | None] = ContextVar("rebuilt", default=None)
"""Within `distrusted`, the artifacts that have been built anew."""
stand_ins: list[Path] = []
"""Folders of which the last, if there is any, takes the cache's place on all threads."""


def cache_folder() -> Path:
    """Return the folder for what can be computed again. `TESTBED_CACHE` moves it."""
    import platformdirs

    if stand_ins:
        return stand_ins[-1]
    with watch.unobserved():
        moved, user = os.environ.get("TESTBED_CACHE"), os.getuid() if hasattr(os, "getuid") else 0
        usual = Path(moved, "ir-testbed").absolute() if moved else Path(platformdirs.user_cache_dir("ir-testbed"))
        choices = usual, usual.with_name(f"ir-testbed-{user}"), Path(tempfile.gettempdir(), f"ir-testbed-{user}")
        folder = next((choice for choice in choices if _is_ours(choice, user)), None) or _scratch()
    watch.ignored_folders.add(f"{folder}{os.sep}")
    return folder


@contextlib.contextmanager
def distrusted() -> Iterator[None]:
    """Within a `with` block, read all data again and build each artifact once more."""
    token = rebuilt.set(set() if rebuilt.get() is None else rebuilt.get())
    try:
        yield
    finally:
        rebuilt.reset(token)


def recall(kind: str, key: Any) -> Any:
    """Return the JSON value that was noted, or None if there is none or it is damaged."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        note = json.loads((cache_folder() / kind / value_digest(key)).read_bytes())
        if kind == PLACES and isinstance(note, list):  # as stores of format 1 left it
            return note
        return note["value"] if note["checksum"] == value_digest([key, note["value"]]) else None
    return None


def remember(kind: str, key: Any, value: Any) -> None:
    """Note a JSON value, if there is room."""
    with contextlib.suppress(OSError), atomic_write(cache_folder() / kind / value_digest(key)) as stream:
        stream.write(json.dumps({"value": value, "checksum": value_digest([key, value])}).encode())


def _is_ours(folder: Path, user: int) -> bool:
    with contextlib.suppress(OSError):
        if folder.is_absolute():  # it is not, for an account with no home
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if (status := folder.stat()).st_uid == user and os.access(folder, os.W_OK) and _claimed(folder):
                if status.st_mode & 0o077:
                    folder.chmod(0o700)
                return True
    return False


def _claimed(folder: Path) -> bool:
    """Say whether a folder is marked as a cache. One that is empty, or has only a cache's folders, is marked now."""
    if not (folder / TAG).exists():
        is_folder = {path.name: path.is_dir() for path in folder.iterdir()}
        if not is_folder or (all(is_folder.values()) and is_folder.keys() & {"artifacts", "indexes", PLACES}):
            (folder / TAG).write_bytes(b"Signature: 8a477f597d28d172789f06886806bc55\n")
    return (folder / TAG).exists()


@functools.cache
def _scratch() -> Path:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="ir-testbed-"), ignore_errors=True)
    return Path(folder)
