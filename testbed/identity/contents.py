"""Values that cost much, kept one by one under the content that they were computed from.

Each maker has an SQLite file in the cache, and each row a checksum. The file is open only for a moment, and whatever
cannot be read from it is computed again, so neither damage nor `gc` can change a result or stop a job.
"""

import functools
import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import xxhash

from testbed.core import watch
from testbed.core.runtime import spread
from testbed.identity import cache
from testbed.identity.artifacts import Artifact
from testbed.identity.digests import value_digest

Compute = Callable[[Sequence[Any]], Sequence[bytes]]
_BATCH = 128


def by_content(maker: Artifact, compute: Compute, items: Sequence[Any], label: str = "Working") -> list[bytes]:
    """Return `compute`'s bytes for each item, a JSON value. It gets only items that it was never asked about.

    A value must follow from its item and `maker` alone: the artifact, such as a model, whose files and trace cover all
    that `compute` uses. Batches are kept as they finish, and go to the cluster as in `spread`.
    """
    name = value_digest([maker.digest, msgspec.to_builtins(maker.trace)])
    file, fresh = cache.cache_folder() / "contents" / f"{name}.sqlite", cache.rebuilt.get()
    keys = [hashlib.sha256(json.dumps([name, item]).encode()).digest()[:16] for item in items]
    found = _read(file, {key for key in keys if fresh is None or key.hex() in fresh})
    missing = list({key: item for key, item in zip(keys, items, strict=True) if key not in found}.items())
    if batches := [dict(missing[at : at + _BATCH]) for at in range(0, len(missing), _BATCH)]:
        for values in spread(functools.partial(_computed, file, compute), batches, label):
            found |= values
    if fresh is not None:
        fresh.update(key.hex() for key, _ in missing)
    return [found[key] for key in keys]


def _read(file: Path, keys: set[bytes]) -> dict[bytes, bytes]:
    found = {}
    with _opened(file) as database:
        for key in sorted(keys):
            row = database.execute("SELECT CAST(value AS BLOB) FROM kept WHERE key = ?", (key,)).fetchone()
            if row and row[0] and row[0][:8] == xxhash.xxh3_64_digest(key + row[0][8:]):
                found[key] = row[0][8:]
    return found


def _computed(file: Path, compute: Compute, batch: dict[bytes, Any]) -> dict[bytes, bytes]:
    values = dict(zip(batch, compute(list(batch.values())), strict=True))
    with _opened(file) as database:
        rows = [(key, xxhash.xxh3_64_digest(key + value) + value) for key, value in values.items()]
        database.executemany("REPLACE INTO kept VALUES (?, ?)", rows)
    return values


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    """Open a transaction whose failure is no error. A file that is damaged is removed."""
    with watch.unobserved(), suppress(OSError):
        try:
            file.parent.mkdir(exist_ok=True)
            database = _connected(file)
        except (OSError, sqlite3.Error, UnicodeError) as error:
            _remove_if_damaged(file, error)
            database = _connected(":memory:")
        try:
            with closing(database), database:
                yield database
        except (sqlite3.Error, UnicodeError) as error:
            _remove_if_damaged(file, error)


def _connected(file: Path | str) -> sqlite3.Connection:
    with ExitStack() as on_failure:
        database = on_failure.enter_context(closing(sqlite3.connect(file, timeout=60)))
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS kept (key BLOB PRIMARY KEY, value)")
        database.execute("BEGIN")
        on_failure.pop_all()
    return database


def _remove_if_damaged(file: Path, error: Exception) -> None:
    passing = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")
    if not getattr(error, "sqlite_errorname", "").startswith(passing):
        with suppress(OSError):
            file.unlink()
