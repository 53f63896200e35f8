"""Named arrays in a folder, read back memory-mapped."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import numpy.typing as npt

_HEADERS = threading.Lock()
"""NumPy reads a header with `ast`, which in Python 3.11 may fail when two threads use it at once."""


def save(folder: Path, **arrays: np.ndarray) -> None:
    for name, values in arrays.items():
        with created(folder, name, values.dtype, *values.shape) as file:  # np.save would hide the cause of a full disk
            file.write(np.ascontiguousarray(values).data)


@contextmanager
def created(folder: Path, name: str, kind: npt.DTypeLike, *shape: int) -> Iterator[BinaryIO]:
    """Begin the file of an array, whose bytes the caller writes."""
    with (folder / f"{name}.npy").open("wb") as file:
        header = {"descr": np.dtype(kind).str, "fortran_order": False, "shape": tuple(map(int, shape))}
        np.lib.format.write_array_header_1_0(file, header)
        yield file


def load(folder: Path) -> dict[str, np.ndarray]:
    with _HEADERS:
        return {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}
