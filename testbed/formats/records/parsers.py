"""What every reader yields: parsers, each of which gives a few megabytes of records as an Arrow table.

Files are read in order on one thread, and parsers run later, on any thread or machine. So a parser holds all the data
that it needs, and pickles. It returns its table with the line of each row; where there are no lines, rows count from 1.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from testbed.core.errors import InputError
from testbed.formats.cells.columns import column_of, table_of
from testbed.formats.cells.names import folded
from testbed.formats.opening import limits

Parsed = tuple[pa.Table, np.ndarray]
Parser = Callable[[], Parsed]


def parse_records(records: Sequence[Mapping[Any, Any]], lines: Sequence[int], path: Path | None) -> Parsed:
    """Return records as a table. Keys that differ only in case are one column."""
    spellings: dict[str, list[Any]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        spellings.setdefault(folded(key).encode(errors="replace").decode(), []).append(key)
        if len(spellings) > limits.COLUMNS:
            raise InputError(f"the records may have at most {limits.COLUMNS:,} fields among them", path)
    if len(spellings) * len(records) > limits.CELLS:
        raise InputError(f"{len(records):,} records have {len(spellings):,} fields among them, which is too many", path)
    columns = {}
    for name, (key, *others) in spellings.items():
        values = [record.get(key) for record in records]
        for other in others:
            values = [own.get(other) if value is None else value for own, value in zip(records, values, strict=True)]
        columns[name] = column_of(values)
    return table_of(columns), np.array(lines, np.int64)


def records_of(pairs: Iterable[tuple[Any, Any]]) -> Iterator[dict[str, Any]]:
    """Yield a record for each id with its text, or with its fields."""
    return ({"id": key, "text": own} if not isinstance(own, Mapping) else {**own, "id": key} for key, own in pairs)


def sliced(tables: Iterable[pa.Table]) -> Iterator[Parser]:
    """Yield a parser for each slice of some tables, with their rows counted from 1."""
    first = 1
    for table in tables:
        step = max(1, len(table) * limits.PIECE // max(table.nbytes, 1))
        for start in range(0, max(len(table), 1), step):
            yield partial(counted, table.slice(start, step), first + start)
        first += len(table)


def counted(table: pa.Table, first: int) -> Parsed:
    """Return a table that has no lines, with its rows counted from `first`."""
    return table, first + np.arange(len(table))
