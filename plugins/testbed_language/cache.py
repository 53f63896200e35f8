"""Tables that are built once from an installed package, and mapped from the cache after that."""

from __future__ import annotations

import hashlib
import importlib.metadata
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import testbed
from testbed.formats import atomic_write


def cached_arrays(
    package: str, key: str, names: Sequence[str], build: Callable[[], Sequence[np.ndarray]]
) -> list[np.ndarray]:
    """Return the arrays that `build` gives. Another key, version of the package or code here builds them again."""
    code = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("langid.py", "lexicon.py", "words.py"))
    digest = hashlib.sha256(code + f"{importlib.metadata.version(package)} {key}".encode()).hexdigest()[:16]
    folder = testbed.cache_folder() / "languages" / f"{package}-{digest}"
    paths = [folder / f"{name}.npy" for name in names]
    if not all(path.exists() for path in paths):
        folder.mkdir(parents=True, exist_ok=True)
        for path, array in zip(paths, build(), strict=True):
            with atomic_write(path) as stream:
                np.save(stream, array)
    return [np.asarray(np.load(path, mmap_mode="r")) for path in paths]
