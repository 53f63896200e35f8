"""Named arrays in a folder, read back memory-mapped."""

from pathlib import Path

import numpy as np


def save(folder: Path, **arrays: np.ndarray) -> None:
    for name, values in arrays.items():
        with (folder / f"{name}.npy").open("wb") as file:  # np.save would hide the cause of a full disk
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(values))
            file.write(np.ascontiguousarray(values).data)


def load(folder: Path) -> dict[str, np.ndarray]:
    return {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}
