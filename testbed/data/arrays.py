"""Small array tools: ragged rows, and crossings between NumPy and Arrow.

Arrow's own conversions (`pa.array`, `pa.scalar`, `to_numpy`) import pandas where it is installed, which costs more than
a small command's whole work. These go through the buffers.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """Return where each of consecutive rows of these sizes starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the concatenation of `range(start, start + size)` for each start and size."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)


def to_arrow(values: np.ndarray) -> pa.Array:
    """Return a one-dimensional array of numbers or booleans as an Arrow array."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return a column as one array, without a copy if it is one."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.unify_dictionaries().combine_chunks()


def to_numpy(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return a column of numbers or booleans that has no nulls as a read-only NumPy array."""
    if pa.types.is_boolean(column.type):
        return to_numpy(column.cast(pa.uint8())).view(bool)
    return np.asarray(one_piece(column).to_tensor())


def strings(texts: Sequence[str]) -> pa.LargeStringArray:
    """Return texts as an Arrow array."""
    encoded = [text.encode() for text in texts]
    offsets = offsets_of(np.fromiter(map(len, encoded), np.int64, len(encoded)))
    return from_bytes(np.frombuffer(b"".join(encoded), np.uint8), offsets)


def positions(values: pa.Array | pa.ChunkedArray, among: pa.Array) -> np.ndarray:
    """Return where each value is among others, or -1."""
    import pyarrow.compute as pc

    return to_numpy(pc.coalesce(pc.index_in(values, value_set=among), to_arrow(np.full(1, -1, np.int32))[0]))


def from_bytes(data: np.ndarray, offsets: np.ndarray) -> pa.LargeStringArray:
    """Return the texts whose UTF-8 bytes lie between consecutive 64-bit offsets, without a copy."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def to_bytes(texts: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Return the UTF-8 bytes of a text column that has no nulls, and the offsets between its texts."""
    texts = one_piece(texts.cast(pa.large_string()))
    if len(texts) == 0:
        return frozen(np.zeros(0, np.uint8)), frozen(np.zeros(1, np.int64))
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)
    return frozen(np.frombuffer(data or b"", np.uint8)), frozen(bounds)


def frozen(values: np.ndarray) -> np.ndarray:
    """Return a read-only view. Compiled code is specialised on that flag, so one choice of it saves compiling twice."""
    view = values.view()
    view.flags.writeable = False
    return view
