"""Free what can be computed again."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from testbed.core.runtime import cache_folder

PLACES = "data-locations"
"""The part of the cache that says where data lies. It is tiny, and cannot be computed again."""
_ABANDONED_SECONDS = 3600


def free(runs: Path, outputs: bool) -> dict[str, int]:
    """Remove the caches, the files of writes that were killed and, if asked, the outputs. Return the bytes of each."""
    freed = {"cache": 0}
    for cache in (path for path in cache_folder().glob("*") if path.name != PLACES):
        freed["cache"] += _remove(path for path in (cache, *cache.rglob("*")) if not path.is_dir())
        shutil.rmtree(cache, ignore_errors=True)
    unfinished = (
        path for folder in ("versions", "runs", "scores", "shared", "outputs") for path in runs.glob(f"{folder}/.*.tmp")
    )
    freed["unfinished"] = _remove(
        path for path in unfinished if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS
    )
    freed["outputs"] = _remove(runs.glob(f"outputs/{'[0-9a-f]' * 24}.parquet") if outputs else ())
    return freed


def _remove(paths: Iterable[Path]) -> int:
    size = 0
    for path in list(paths):
        size += path.lstat().st_size
        path.unlink(missing_ok=True)
    return size
