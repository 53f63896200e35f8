"""JSON Lines, and JSON files that hold a list of records."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from testbed.core.errors import InputError
from testbed.data.arrays import to_arrow, to_bytes
from testbed.formats.cells.columns import MAX_KEYS, column_of, is_list, shown, table_of, text_of
from testbed.formats.cells.names import folded
from testbed.formats.opening import limits
from testbed.formats.opening.files import Input, is_too_deep
from testbed.formats.opening.lines import Chunk
from testbed.formats.posts.twitter import is_from_twitter, posts_in

_ARCHIVE = r"(?:window\.YTD\.[\w.]+|Grailbird\.data\.\w+)\s*=\s*"
_START = re.compile(rb'\s*+(?:(?:#|//)[^\n]*\n\s*+)*+(?:(\{)\s*["}\']|\[\s*[{\]]|%b)' % _ARCHIVE.encode())
_GAP = re.compile(r"(?:[\s,;\ufeff]++|(?:#|//)[^\n]*+)*+")
_SAMPLE = (
    1 << 15
)  # Python reads about this many bytes, from all over a chunk, to see whether Arrow can be trusted with the rest
_decoder = json.JSONDecoder(strict=False)


def is_json(file: Input) -> bool:
    """Say whether a file starts as JSON records do."""
    return bool(_START.match(file.head))


def is_json_lines(file: Input) -> bool:
    """Say whether the first object of a JSON file has a line to itself."""
    start = _START.match(file.head)
    if not start or not start[1]:
        return False
    end = file.head.find(b"\n", start.start(1))
    return end < 0 or file.head[start.start(1) : end].rstrip(b" \t,").endswith(b"}")


def values_in(text: str, path: Path, first: int = 1) -> Iterator[tuple[Any, int]]:
    """Yield the JSON values of a text with their lines. The items of an outer list count as values."""
    archive = re.match(rf"\s*{_ARCHIVE}", text)
    position, counted, line, in_list = archive.end() if archive else 0, 0, first, False
    while (position := _GAP.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        if text[position] == "[]"[in_list]:
            position, in_list = position + 1, not in_list
            continue
        try:
            value, position = _decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            cause = f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
            raise InputError(cause, path, first + error.lineno - 1) from None
        except ValueError:
            raise InputError("not valid JSON: a number has too many digits", path, line) from None
        except RecursionError:
            raise _too_deep(path, line) from None
        brackets = text.count("[", counted, position) + text.count("{", counted, position)
        if brackets > limits.NESTING and is_too_deep(value):
            raise _too_deep(path, line)
        yield value, line
    if in_list:
        raise InputError("not valid JSON: the list is not closed; is the file cut short?", path, line)


def _too_deep(path: Path, line: int) -> InputError:
    return InputError(f"values may be nested at most {limits.NESTING} deep", path, line)


def records_in(values: Iterable[tuple[Any, int]], path: Path | None) -> tuple[list[Mapping[Any, Any]], list[int]]:
    """Return the records among JSON values, and their lines. Tweets become flat posts."""
    records: list[Mapping[Any, Any]] = []
    lines: list[int] = []
    for value, line in values:
        if not isinstance(value, Mapping):
            raise InputError(f"expected a record with named fields, but found {shown(text_of(value))}", path, line)
        found = posts_in(value) if is_from_twitter(value) else [value]
        records += found
        lines += [line] * len(found)
    return records, lines


def table_of_records(records: Sequence[Mapping[Any, Any]], path: Path | None) -> pa.Table:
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
            values = [
                record.get(other) if value is None else value for record, value in zip(records, values, strict=True)
            ]
        columns[name] = column_of(values)
    return table_of(columns)


def parse_json_lines(chunk: Chunk) -> tuple[pa.Table, np.ndarray]:
    """Return the records of a chunk and their lines: by Arrow if they are regular, and otherwise by Python."""
    data, offsets = to_bytes(texts := chunk.lines())
    lines = chunk.first + np.flatnonzero(np.diff(offsets) > 2)
    if len(data) > _SAMPLE and _is_shallow(chunk, data, offsets):
        with contextlib.suppress(pa.ArrowException, InputError, UnicodeError):
            table = _by_arrow(chunk, texts)
            if table is not None and len(table) == len(lines):
                return table, lines
    records, numbers = records_in(values_in(chunk.text(), chunk.path, chunk.first), chunk.path)
    return table_of_records(records, chunk.path), np.array(numbers, np.int64)


def _is_shallow(chunk: Chunk, data: np.ndarray, offsets: np.ndarray) -> bool:
    """Check the depth of the lines with many brackets, since Arrow recurses without a limit."""
    brackets = np.diff(np.searchsorted(np.flatnonzero((data | 32) == ord("{")), offsets))  # "[" | 32 is "{"
    for row in np.flatnonzero(brackets > limits.NESTING).tolist():
        try:
            list(values_in(chunk.data[offsets[row] : offsets[row + 1]].decode(), chunk.path))
        except InputError:
            return False
    return True


def _by_arrow(chunk: Chunk, lines: pa.Array) -> pa.Table | None:
    spread = np.arange(0, len(lines), max(1, len(chunk.data) // _SAMPLE))
    sample = [value for value, _ in values_in("".join(lines.take(to_arrow(spread)).to_pylist()), chunk.path)]
    if not all(isinstance(value, dict) and not is_from_twitter(value) for value in sample) or _has_many_keys(sample):
        return None
    texts = {key: pa.string() for record in sample for key, value in record.items() if isinstance(value, str)}
    table = _read(chunk, pa.schema(texts))
    as_written = pa.schema(_without_times(pa.struct(table.schema)))
    if as_written != table.schema:
        table = _read(chunk, as_written)
    table.validate(full=True)  # Arrow lets an escaped half of a character through, as invalid UTF-8
    rounded = any(pa.types.is_floating(field.type) and "id" in field.name.lower() for field in table.schema)
    return None if rounded or len(set(map(folded, table.column_names))) < table.num_columns else table


def _has_many_keys(sample: list[Any]) -> bool:
    """Say whether keys are data, such as terms. Arrow would make a whole column of each."""
    keys: set[str] = set()
    while sample := [item for item in sample if isinstance(item, dict | list)]:
        keys.update(key for item in sample if isinstance(item, dict) for key in item)
        sample = [inner for item in sample for inner in (item.values() if isinstance(item, dict) else item)]
    return len(keys) > MAX_KEYS // 2


def _read(chunk: Chunk, schema: pa.Schema) -> pa.Table:
    options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(chunk.data) + 1)
    return pyarrow.json.read_json(pa.BufferReader(chunk.data), options, pyarrow.json.ParseOptions(schema))


def _without_times(kind: pa.DataType) -> pa.DataType:
    """Return the type with text wherever Arrow took text for a time."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_times(field.type)) for field in kind])
    if is_list(kind):
        return pa.list_(_without_times(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind
