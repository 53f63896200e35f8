"""Steps on sparse matrices that the signals, the graph and the vote share."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from testbed.formats import offsets_of, to_numpy

_PAIRS_AT_ONCE = 20_000


def rows_of(matrix: csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def marks(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """Return a matrix with 1 at these places, however often a place is given."""
    matrix = csr_array((np.ones(len(rows), np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape)
    matrix.data[:] = 1
    return matrix


def item_matrix(lists: pa.Array) -> tuple[csr_array, pa.Array]:
    """Return lists of text as a matrix of lists by distinct items, and those items."""
    items = pc.dictionary_encode(pc.list_flatten(lists))
    rows = to_numpy(pc.list_parent_indices(lists))
    return marks(rows, to_numpy(items.indices), (len(lists), len(items.dictionary))), items.dictionary


def members(labels: np.ndarray) -> csr_array:
    """Return a matrix with a row for each label from 0 up, which marks the positions that have it."""
    return marks(labels, np.arange(len(labels)), (labels.max(initial=-1) + 1, len(labels)))


def renumbered(labels: np.ndarray) -> np.ndarray:
    """Return labels that run from 0 without gaps, in the same order."""
    return np.unique(labels, return_inverse=True)[1]


def with_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """Return the same places with other values, leaving out those that are not above 0."""
    keep = values > 0
    starts = offsets_of(keep)[matrix.indptr].astype(matrix.indptr.dtype)
    return csr_array((values[keep].astype(np.float32), matrix.indices[keep], starts), matrix.shape)


def unit_rows(matrix: csr_array) -> csr_array:
    """Scale each row to length 1."""
    rows = rows_of(matrix)
    return with_values(matrix, matrix.data / np.sqrt(np.bincount(rows, matrix.data**2))[rows]).sorted_indices()


def strongest(matrix: csr_array, count: int) -> csr_array:
    """Keep the `count` largest entries of each row. Of equal ones, those that are stored first stay."""
    sizes, rows = np.diff(matrix.indptr), rows_of(matrix)
    crowded = np.flatnonzero(sizes[rows] > count)
    # The bits of positive floats are in their order, so one key sorts by row and then by value, descending.
    key = (rows[crowded].astype(np.int64) << 32) - matrix.data[crowded].astype(np.float32).view(np.int32)
    order = crowded[np.argsort(key, kind="stable")]
    values = matrix.data.copy()
    values[order[crowded - matrix.indptr[rows[crowded]] >= count]] = 0
    return with_values(matrix, values)


def some_of(holders: csr_array, count: int, priority: np.ndarray) -> csr_array:
    """Mark at most `count` of each row's columns. All rows prefer those of high priority, which is above 0."""
    kept = strongest(with_values(holders, priority[holders.indices]), count)
    return with_values(kept, kept.data > 0)


def best_columns(matrix: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the column and the value of each row's largest stored entry: the first of equals, or -1 and -inf."""
    columns, values = np.full(matrix.shape[0], -1), np.full(matrix.shape[0], -np.inf)
    if len(filled := np.flatnonzero(np.diff(matrix.indptr))):
        starts = matrix.indptr[filled]
        values[filled] = np.maximum.reduceat(matrix.data, starts)
        best = matrix.data == values[rows_of(matrix)]
        columns[filled] = np.minimum.reduceat(np.where(best, matrix.indices, matrix.shape[1]), starts)
    return columns, values


def products(matrix: csr_array, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the dot product of each pair of rows."""
    result = np.zeros(len(first), np.float32)
    for start in range(0, len(first), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        result[part] = matrix[first[part]].multiply(matrix[second[part]]).sum(axis=1)
    return result
