"""The documents' fields, kept as they were read: one memory-mapped Arrow file for each block."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.errors import Error
from testbed.data.arrays import strings, to_arrow
from testbed.formats import atomic_write
from testbed.formats.documents import document_field

DEFAULT_FIELDS = ("title", "text")
_TEXT = pa.large_string()


def write_block(home: Path, number: int, table: pa.Table) -> None:
    with atomic_write(_file(home, number)) as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)


def read_field(home: Path, sizes: Sequence[int], name: str) -> pa.ChunkedArray:
    """Return a field of all documents in their order of arrival, null where a document lacks it."""
    tables = [pa.ipc.open_file(pa.memory_map(str(_file(home, number)))).read_all() for number in range(len(sizes))]
    tables = [table.select([name] if name in table.column_names else []) for table in tables]
    try:
        return pa.concat_tables(tables, promote_options="permissive")[name]
    except pa.ArrowException:  # such as numbers in one file and text in another
        texts = [_as_text(table[name], name) if table.num_columns else pa.nulls(len(table), _TEXT) for table in tables]
        return pa.chunked_array([chunk for text in texts for chunk in pa.chunked_array(text).chunks], _TEXT)


def take(column: pa.ChunkedArray, rows: np.ndarray) -> pa.Array:
    """Return some rows. Arrow's own `take` would first copy the whole column."""
    order = np.argsort(rows, kind="stable")
    ordered, starts = rows[order], np.cumsum([0, *map(len, column.chunks)])
    cuts = np.searchsorted(ordered, starts)
    pieces = [
        chunk.take(to_arrow(ordered[first:last] - start))
        for chunk, start, first, last in zip(column.chunks, starts, cuts, cuts[1:], strict=False)
    ]
    if pa.types.is_string(column.type):
        pieces = [piece.cast(_TEXT) for piece in pieces]
    return pa.concat_arrays(pieces).take(to_arrow(np.argsort(order)))


def stored_names(fields: Sequence[str], present: Collection[str]) -> list[str]:
    """Return those of the fields that are present, under the names that the readers gave them."""
    names = (field if field in present else document_field(field) for field in fields)
    return [name for name in dict.fromkeys(names) if name in present]


def joined(table: pa.Table, fields: Sequence[str]) -> pa.ChunkedArray | pa.Array:
    """Return the text that is searched: the fields, a line each."""
    empty, newline = strings(["", "\n"])
    columns = [pc.coalesce(_as_text(table[name], name), empty) for name in stored_names(fields, table.column_names)]
    if len(columns) > 1:
        return pc.binary_join_element_wise(*columns, newline)
    return columns[0] if columns else pa.repeat(empty, len(table))


def _as_text(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    try:
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            return pc.binary_join(column.cast(pa.large_list(_TEXT)), strings(["\n"])[0])
        return column.cast(_TEXT)
    except pa.ArrowException:
        raise Error(f"the documents' field {name!r} holds {column.type}, which is not text") from None


def _file(home: Path, number: int) -> Path:
    return home / f"fields-{number}.arrow"
