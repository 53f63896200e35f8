"""Any source of records, as blocks that are read in turn and can be parsed on other threads."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from testbed.core.errors import InputError
from testbed.formats.cells.columns import column_of, table_of
from testbed.formats.cells.names import Names
from testbed.formats.opening.compression import PIECE, check_expansion
from testbed.formats.opening.files import PARQUET, Input, files_of, names_files
from testbed.formats.opening.lines import Chunk, chunks
from testbed.formats.records.json_records import (
    is_json,
    is_json_lines,
    parse_json_lines,
    records_in,
    table_of_records,
    values_in,
)
from testbed.formats.tables.delimited import Layout
from testbed.formats.tables.margins import without_margins

Parsed = tuple[pa.Table, np.ndarray]
_BATCH = 2048  # records of unknown size that make a block


@dataclass(frozen=True)
class Batch:
    """Some records of a source. `path` is None for data in memory."""

    path: Path | None
    names: Names
    parse: Callable[[], Parsed]

    def table(self) -> pa.Table:
        """Return the records, with standard or folded column names."""
        table, _ = self._parsed()
        kept = self.names.standard(table.column_names, self.path)
        return table.select(list(kept.values())).rename_columns(list(kept))

    def lines(self) -> np.ndarray:
        """Return the line of each record. Where there are no lines, records are counted from 1."""
        return self._parsed()[1]

    def _parsed(self) -> Parsed:
        # Before Python 3.12, `cached_property` makes all threads wait on one lock.
        if "parsed" not in self.__dict__:
            self.__dict__["parsed"] = self.parse()
        return self.__dict__["parsed"]


def error_at(cause: str, path: Path | None, line: int) -> InputError:
    """Return the error for a line of a file, or for a row of data in memory."""
    return InputError(cause if path else f"row {line}: {cause}", path, int(line))


def blocks_of(source: Any, names: Names, encoding: str) -> Iterator[Batch]:
    """Yield the blocks of files, or of data in memory."""
    if not names_files(source):
        yield from (Batch(None, names, parse) for parse in parsers_in_memory(source))
        return
    for path in files_of(source):
        yield from (Batch(path, names, parse) for parse in parsers(Input(path, encoding), names))


def parsers(file: Input, names: Names) -> Iterator[Callable[[], Parsed]]:
    """Tell a file's format from its content, and yield a function for each of its blocks."""
    if file.head.startswith(PARQUET):
        yield from _numbered(_parquet_batches(file))
    elif not file.is_text:
        from testbed.formats.tables.workbooks import parse_workbook

        yield partial(parse_workbook, file, names)
    elif is_json_lines(file):
        yield from (partial(parse_json_lines, chunk) for chunk in chunks(file))
    elif is_json(file):
        yield from batched(values_in(file.text(), file.path), file.path)
    else:
        layout = Layout.of(file, names)
        names.standard(layout.header, file.path, layout.skip or None)  # a bad header fails before any row is read
        parts = layout.chunks(file)
        first = next(parts, Chunk(b"\n", file.path, layout.skip + 1))
        yield from (partial(_parse_delimited, layout, chunk) for chunk in itertools.chain([first], parts))


def _parse_delimited(layout: Layout, chunk: Chunk) -> Parsed:
    columns, lines = layout.parse(chunk)
    parsed = pa.Table.from_arrays(columns, list(layout.header)), lines
    return parsed if layout.is_bare else without_margins(*parsed, chunk.path, is_top=chunk.first == layout.skip + 1)


def batched(values: Iterator[tuple[Any, int]], path: Path | None) -> Iterator[Callable[[], Parsed]]:
    """Yield a function for each batch of records, which come with their lines."""

    def parse(batch: list[tuple[Any, int]]) -> Parsed:
        records, lines = records_in(batch, path)
        return table_of_records(records, path), np.array(lines, np.int64)

    while batch := list(itertools.islice(values, _BATCH)):
        yield partial(parse, batch)


def _numbered(tables: Iterable[pa.Table]) -> Iterator[Callable[[], Parsed]]:
    """Yield tables in slices of a block's size, with their rows counted from 1."""
    first = 1
    for table in tables:
        step = max(1, len(table) * PIECE // max(table.nbytes, 1))
        for start in range(0, max(len(table), 1), step):
            yield partial(_counted, table.slice(start, step), first + start)
        first += len(table)


def _counted(table: pa.Table, first: int) -> Parsed:
    return table, first + np.arange(len(table))


def _parquet_batches(file: Input) -> Iterator[pa.Table]:
    import pyarrow.parquet

    is_plain = file.path.is_file() and _starts_with(file.path, PARQUET)
    try:
        reader = pyarrow.parquet.ParquetFile(
            pa.OSFile(str(file.path)) if is_plain else pa.BufferReader(file.read()), buffer_size=PIECE, pre_buffer=False
        )
        groups = [reader.metadata.row_group(group) for group in range(reader.num_row_groups)]
        size, stored = sum(group.total_byte_size for group in groups), file.path.stat().st_size
        rows, given = max(1, min(1 << 16, reader.metadata.num_rows * PIECE // max(size, 1))), 0
        check_expansion(size, stored or size, file.path)
        for batch in reader.iter_batches(rows, use_threads=False):
            batch.validate(full=True)
            check_expansion(given := given + batch.nbytes, stored or size, file.path)
            yield pa.Table.from_batches([batch])
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"cannot be read as Parquet ({error})", file.path) from None


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(magic)) == magic


def is_frame(source: object) -> bool:
    """Say whether a source is a table of pandas, Arrow, Polars or the like."""
    return hasattr(source, "__arrow_c_stream__") or hasattr(source, "iloc")


def parsers_in_memory(source: Any) -> Iterator[Callable[[], Parsed]]:
    """Yield a function for each block of a frame, a mapping of names to columns, or records."""
    if is_frame(source):
        return _numbered([_table_of_frame(source)])
    if isinstance(source, Mapping):
        if not all(hasattr(cells, "__len__") and not isinstance(cells, str | Mapping) for cells in source.values()):
            raise InputError("a table in a dictionary must map each column's name to a list of its values")
        if len(set(map(len, source.values()))) > 1:
            raise InputError("the columns differ in length")
        return _numbered([table_of({str(name): _column(cells) for name, cells in source.items()})])
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(f"expected a path, a frame, a dictionary or records, not {type(source).__name__}")
    records = (record._asdict() if hasattr(record, "_asdict") else record for record in source)
    return batched(zip(records, itertools.count(1)), None)


def _column(cells: Any) -> pa.Array | pa.ChunkedArray:
    return cells if isinstance(cells, pa.Array | pa.ChunkedArray) else column_of(list(cells))


def _table_of_frame(frame: Any) -> pa.Table:
    if not hasattr(frame, "iloc"):
        return frame if isinstance(frame, pa.Table) else pa.RecordBatchReader.from_stream(frame).read_all()
    if any(name is not None and name not in getattr(frame, "columns", ()) for name in frame.index.names):
        frame = frame.reset_index()
    if not hasattr(frame, "columns"):
        raise InputError("expected a frame, not a single series")
    columns = []
    for _, series in frame.items():
        try:
            columns.append(pa.array(series, from_pandas=True))
        except (pa.ArrowException, OverflowError, UnicodeError):
            columns.append(column_of(series.astype(object).where(series.notna(), None).tolist()))
    return pa.Table.from_arrays(columns, [str(name) for name in frame.columns])
