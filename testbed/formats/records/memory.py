"""Data in memory: frames, mappings of names to columns, and records."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from testbed.core.errors import InputError
from testbed.formats.cells.columns import column_of, table_of
from testbed.formats.records.parsers import Parser, sliced


def memory_parsers(source: Any, nested: Sequence[str] = ()) -> Iterator[Parser]:
    """Yield the parsers of a frame, a mapping of names to columns, or records."""
    if hasattr(source, "__arrow_c_stream__") or hasattr(source, "iloc"):
        return sliced([_table_of_frame(source)])
    if isinstance(source, Mapping):
        if not all(hasattr(cells, "__len__") and not isinstance(cells, str | Mapping) for cells in source.values()):
            raise InputError("a table in a dictionary must map each column's name to a list of its values")
        if len(set(map(len, source.values()))) > 1:
            raise InputError("the columns differ in length")
        return sliced([table_of({str(name): _column(cells) for name, cells in source.items()})])
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(f"expected a path, a frame, a dictionary or records, not {type(source).__name__}")
    from testbed.formats.records.json_records import object_parsers

    records = (record._asdict() if hasattr(record, "_asdict") else record for record in source)
    return object_parsers(zip(records, itertools.count(1)), None, nested)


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
