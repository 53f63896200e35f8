"""The stored fields of a corpus: an Arrow file for each block of the input, mapped into memory.

The first blocks stay as they were read, so a small corpus costs no time to write or to read. The others are compressed
in pieces of some tens of kilobytes, so that fetching a document unpacks only its neighbours.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.errors import Error
from testbed.data.arrays import offsets_of, strings, to_arrow

PLAIN_BLOCKS = 32
_PIECE_BYTES = 1 << 16
TEXT = pa.large_string()


def write_block(folder: Path, number: int, table: pa.Table) -> None:
    packed = number >= PLAIN_BLOCKS
    pieces = table.to_batches(max(len(table) * _PIECE_BYTES // (table.nbytes + 1), 1) if packed else None)
    schema = table.schema.with_metadata({"sizes": json.dumps([len(piece) for piece in pieces])})
    options = pa.ipc.IpcWriteOptions(compression="zstd" if packed else None, use_threads=False)
    buffer = pa.BufferOutputStream()  # each of many small writes to a file would wait for the interpreter
    with (folder / f"fields-{number}.arrow").open("wb") as file:
        with pa.ipc.new_file(buffer if packed else file, schema, options=options) as writer:
            writer.write_table(pa.Table.from_batches(pieces, table.schema))
        file.write(buffer.getvalue())


def read_block(folder: Path, number: int) -> pa.Table:
    return pa.ipc.open_file(_mapped(folder, number), options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


class Field:
    """One field of all the blocks, in one type: text, if theirs do not go together."""

    def __init__(self, folder: Path, blocks: int, name: str) -> None:
        self._name, self._files = name, [_mapped(folder, number) for number in range(blocks)]
        schemas = [pa.ipc.open_file(file).schema for file in self._files]
        sizes = [json.loads(schema.metadata[b"sizes"]) for schema in schemas]
        self._columns = [schema.get_field_index(name) for schema in schemas]
        self._pieces = [(block, piece) for block in range(blocks) for piece in range(len(sizes[block]))]
        self._starts = offsets_of(np.array([size for some in sizes for size in some]))
        fields = [pa.schema([schema.field(name)]) for schema in schemas if name in schema.names]
        try:
            kind = pa.unify_schemas(fields, promote_options="permissive").field(name).type
        except pa.ArrowException:  # such as numbers in one file and text in another
            kind = TEXT
        self._type = TEXT if pa.types.is_string(kind) else kind

    def take(self, rows: np.ndarray) -> pa.Array:
        """Return the values of some documents, given by their order of arrival."""
        order = np.argsort(rows, kind="stable")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return pa.concat_arrays([pa.nulls(0, self._type), *self._taken(rows[order])]).take(to_arrow(places))

    def _taken(self, rows: np.ndarray) -> Iterator[pa.Array]:
        cuts, readers = np.searchsorted(rows, self._starts), dict[int, pa.ipc.RecordBatchFileReader]()
        for at in np.flatnonzero(np.diff(cuts)).tolist():
            (block, piece), wanted = self._pieces[at], rows[cuts[at] : cuts[at + 1]] - self._starts[at]
            if self._columns[block] < 0:
                yield pa.nulls(len(wanted), self._type)
                continue
            if block not in readers:
                options = pa.ipc.IpcReadOptions(included_fields=[self._columns[block]], use_threads=False)
                readers[block] = pa.ipc.open_file(self._files[block], options=options)
            values = readers[block].get_batch(piece).column(0).take(to_arrow(wanted))
            yield as_text(values, self._name) if self._type == TEXT else values.cast(self._type, safe=False)


def as_text(column: pa.Array | pa.ChunkedArray, name: str) -> pa.Array | pa.ChunkedArray:
    """Return a field as text. A list gives a line for each item."""
    try:
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            return pc.binary_join(column.cast(pa.large_list(TEXT)), strings(["\n"])[0])
        return column.cast(TEXT)
    except pa.ArrowException:
        raise Error(f"the documents' field {name!r} holds {column.type}, which is not text") from None


def _mapped(folder: Path, number: int) -> pa.Buffer:
    with pa.memory_map(str(folder / f"fields-{number}.arrow")) as file:
        return file.read_buffer()
