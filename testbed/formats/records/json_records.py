"""JSON Lines, and JSON files that hold a list of records.

Python's reader defines the result, and names the line of an error. Arrow is several times quicker on JSON Lines, but
takes text for times, rounds long ids, and makes a column of every key. So a sample of each chunk is read first, and
Arrow's table is used only where none of that has happened. Anything else goes to Python.
"""

import contextlib
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from testbed.core.errors import InputError
from testbed.data.arrays import to_arrow, to_bytes
from testbed.formats.cells.columns import MAX_KEYS, is_list, shown, text_of
from testbed.formats.cells.names import folded
from testbed.formats.opening import limits
from testbed.formats.opening.files import is_too_deep, levels_of, too_deep
from testbed.formats.opening.lines import Chunk
from testbed.formats.opening.sniffing import SCRIPT
from testbed.formats.posts.platforms import flattened
from testbed.formats.records.parsers import Parsed, Parser, parse_records

_GAP = re.compile(r"(?:[\s,;\ufeff]++|(?:#|//)[^\n]*+)*+")
_SAMPLE = 1 << 15  # bytes, from all over a chunk
_OBJECTS = 2048  # parsed at a time, where their size is not known
_decoder = json.JSONDecoder(strict=False)


def values_in(text: str, path: Path, first: int = 1) -> Iterator[tuple[Any, int]]:
    """Yield the JSON values of a text with their lines. The items of an outer list count as values."""
    archive = re.match(rf"\s*{SCRIPT}", text)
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
            raise too_deep(path, line) from None
        brackets = text.count("[", counted, position) + text.count("{", counted, position)
        if brackets > limits.NESTING and is_too_deep(value):
            raise too_deep(path, line)
        yield value, line
    if in_list:
        raise InputError("not valid JSON: the list is not closed; is the file cut short?", path, line)


def object_parsers(
    values: Iterator[tuple[Any, int]], path: Path | None, nested: Sequence[str] = ()
) -> Iterator[Parser]:
    """Yield the parsers of JSON values, or of dictionaries, which come with their lines."""
    while batch := list(itertools.islice(values, _OBJECTS)):
        yield partial(_parse_objects, batch, path, nested)


def _parse_objects(values: Iterable[tuple[Any, int]], path: Path | None, nested: Sequence[str]) -> Parsed:
    records, lines = [], []
    for value, line in values:
        if not isinstance(value, Mapping):
            raise InputError(f"expected a record with named fields, but found {shown(text_of(value))}", path, line)
        for record in flattened(value, nested):
            records.append(record)
            lines.append(line)
    return parse_records(records, lines, path)


def parse_json_lines(chunk: Chunk, nested: Sequence[str] = ()) -> Parsed:
    """Return the records of a chunk and their lines: by Arrow if they are regular, and otherwise by Python."""
    data, offsets = to_bytes(texts := chunk.lines())
    lines = chunk.first + np.flatnonzero(np.diff(offsets) > 2)
    if len(data) > _SAMPLE and _is_shallow(chunk, data, offsets):
        with contextlib.suppress(pa.ArrowException, InputError, UnicodeError):
            table = _by_arrow(chunk, texts)
            if table is not None and len(table) == len(lines):
                return table, lines
    return _parse_objects(values_in(chunk.text(), chunk.path, chunk.first), chunk.path, nested)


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
    keys = {key for level in levels_of(sample) for item in level if isinstance(item, dict) for key in item}
    if len(keys) > MAX_KEYS // 2 or not all(isinstance(own, dict) and flattened(own) == [own] for own in sample):
        return None
    options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(chunk.data) + 1)
    texts = {key: pa.string() for record in sample for key, value in record.items() if isinstance(value, str)}
    table = pyarrow.json.read_json(pa.BufferReader(chunk.data), options, pyarrow.json.ParseOptions(pa.schema(texts)))
    if (as_written := pa.schema(_without_times(pa.struct(table.schema)))) != table.schema:
        table = pyarrow.json.read_json(pa.BufferReader(chunk.data), options, pyarrow.json.ParseOptions(as_written))
    table.validate(full=True)  # Arrow lets an escaped half of a character through, as invalid UTF-8
    rounded = any(pa.types.is_floating(field.type) and "id" in field.name.lower() for field in table.schema)
    return None if rounded or len(set(map(folded, table.column_names))) < table.num_columns else table


def _without_times(kind: pa.DataType) -> pa.DataType:
    """Return the type with text wherever Arrow took text for a time."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_times(field.type)) for field in kind])
    if is_list(kind):
        return pa.list_(_without_times(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind
