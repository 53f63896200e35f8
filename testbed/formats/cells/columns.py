"""Arrow columns: made from Python values, turned into text, and joined when their types differ.

A column has one type. Python values that share none become text, and numbers stay numbers only if no digit is lost.
Like `arrays`, this keeps clear of the Arrow calls that import pandas, at least for text and numbers.
"""

import json
import numbers
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.data.arrays import offsets_of, one_piece, strings, to_arrow, to_bytes, to_numpy

WHITE_SPACE = r"[\s\pZ\x0b\x1c-\x1f\x85]"  # for RE2, what `str.split` splits at
_ROUNDED = "is a number that a spreadsheet has rounded; store ids as text"
MAX_KEYS = 200  # objects with more keys among them are data, such as term weights, and are kept as JSON text


class BadCell(ValueError):
    """A value that cannot be read as asked. Whoever knows the row's file and line turns this into an InputError."""

    def __init__(self, row: int | np.integer, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = int(row), cause


def shown(value: object) -> str:
    """Return a value as messages quote it: escaped, and cut if it is long."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def refuse(bad: np.ndarray, column: pa.Array, cause: str) -> None:
    """Raise `BadCell` for the first row that is `bad`, if any, with its value for the `%s` of `cause`."""
    if bad.any():
        raise BadCell(bad.argmax(), cause % shown(column[int(bad.argmax())].as_py()))


def is_text(kind: pa.DataType) -> bool:
    """Say whether a type is one of Arrow's kinds of text."""
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_list(kind: pa.DataType) -> bool:
    """Say whether a type is one of Arrow's kinds of list."""
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return a column as one array, with no dictionary encoding."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    if column.type == pa.string():  # whose offsets end at 2 GB
        column = column.cast(pa.large_string())
    return one_piece(column)


def lengths(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return the number of bytes of each text, in a column with no nulls."""
    return to_numpy(pc.binary_length(texts))


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Say of each text whether an RE2 pattern occurs in it."""
    return to_numpy(pc.match_substring_regex(texts, pattern))


def nulled(column: pa.Array, missing: np.ndarray) -> pa.Array:
    """Return the column with nulls where `missing` is true."""
    return pc.if_else(to_arrow(missing), pa.nulls(len(column), column.type), column) if missing.any() else column


def floats(column: pa.Array) -> np.ndarray:
    """Return a column that Arrow can cast to numbers, with NaN for null."""
    values = column.cast(pa.float64(), safe=False)
    return to_numpy(pc.coalesce(values, to_arrow(np.array([np.nan]))[0]) if values.null_count else values).copy()


def lists_of(rows: Sequence[Sequence[Any]]) -> pa.LargeListArray:
    """Return Python lists as a column."""
    offsets = offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))
    items = [item for row in rows for item in row]
    return pa.LargeListArray.from_arrays(to_arrow(offsets), column_of(items) if items else strings([]))


def text_of(value: Any) -> str:
    """Return a Python value as text. A whole number has no point, and a missing value is empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        value = float(value)
        return "" if value != value else str(int(value)) if value.is_integer() and abs(value) < 2**53 else str(value)
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def column_of(values: Sequence[Any]) -> pa.Array:
    """Return Python values as a column. Where their types differ, they become text, or lists if some are lists."""
    kinds = set(map(type, values))
    if kinds == {str}:
        return _encoded(values)
    missing = np.array([value is None or (isinstance(value, float) and value != value) for value in values], bool)
    if missing.all():
        return pa.nulls(len(values))
    given = [None if absent else value for value, absent in zip(values, missing, strict=True)]
    return nulled(_typed(given, set(map(type, given)) - {type(None)}), missing)


def _typed(values: list[Any], kinds: set[type]) -> pa.Array:
    if kinds <= {bool, np.bool_}:
        return to_arrow(np.array(values, bool))
    if bool not in kinds and all(issubclass(kind, numbers.Real) for kind in kinds):
        integers = [abs(int(value)) for value in values if isinstance(value, int | np.integer)]
        only_integers = all(issubclass(kind, numbers.Integral) for kind in kinds)
        if max(integers, default=0) < (2**63 if only_integers else 2**53):
            return to_arrow(np.array([value or 0 for value in values], np.int64 if only_integers else np.float64))
    elif kinds & (sequences := {list, tuple, np.ndarray}):
        return lists_of([value if type(value) in sequences else [value] * (value is not None) for value in values])
    elif kinds == {dict} and 0 < len(keys := dict.fromkeys(key for value in values for key in value or ())) <= MAX_KEYS:
        fields = [column_of([value.get(key) if value else None for value in values]) for key in keys]
        return pa.StructArray.from_arrays(fields, _encoded([str(key) for key in keys]).to_pylist())
    return _encoded([text_of(value) for value in values])


def _encoded(values: Sequence[str]) -> pa.Array:
    try:
        return strings(values)
    except UnicodeEncodeError:  # half an emoji, as in a post that was cut
        return strings([value.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for value in values])


def table_of(columns: Mapping[str, pa.Array]) -> pa.Table:
    """Return named columns as a table."""
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.LargeStringArray:
    """Return any column as text, with "" for null. The items of a list get a line each."""
    kind = column.type
    if is_text(kind) or pa.types.is_integer(kind) or pa.types.is_null(kind):
        texts = whole(column.cast(pa.large_string()))
        return pc.coalesce(texts, strings([""])[0]) if texts.null_count else texts
    if pa.types.is_dictionary(kind):
        return as_text(whole(column))
    if pa.types.is_temporal(kind):
        return as_text(column.cast(pa.large_string()))
    rows = column.to_pylist()
    return _encoded(["\n".join(map(text_of, row or ())) if is_list(kind) else text_of(row) for row in rows])


def tidy(column: pa.Array | pa.ChunkedArray) -> pa.LargeStringArray:
    """Return any column as `tidy_text` would."""
    texts = pc.utf8_trim_whitespace(as_text(column))
    if to_bytes(texts)[0].max(initial=0) < 128:
        return texts
    beyond_ascii = pc.invert(pc.string_is_ascii(texts))
    written = texts.filter(beyond_ascii).to_pylist()
    tidied = list(map(tidy_text, written))
    return texts if tidied == written else pc.replace_with_mask(texts, beyond_ascii, strings(tidied))


def tidy_text(text: str) -> str:
    """Return a text with composed accents, ordinary spaces for non-breaking ones, and no white space around it."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def as_ids(column: pa.Array | pa.ChunkedArray, what: str = "id", spaces: bool = False) -> pa.LargeStringArray:
    """Return a column of ids as text. None may be empty, nor, unless `spaces`, hold white space."""
    if pa.types.is_floating(column.type) and (rounded := np.abs(floats(whole(column))) >= 2**53).any():
        raise BadCell(rounded.argmax(), f"the {what} was stored as a number and has lost digits; store ids as text")
    ids = tidy(column)
    if (empty := lengths(ids) == 0).any():
        raise BadCell(empty.argmax(), f"the {what} is missing")
    refuse(matches(ids, r"^\d[.,]\d+E\+\d\d$"), ids, f"the {what} %s {_ROUNDED}")
    if not spaces:
        refuse(matches(ids, WHITE_SPACE), ids, f"the {what} %s holds white space, which a TREC run cannot")
    return ids


def first_repeat(keys: np.ndarray) -> tuple[int, int] | None:
    """Return the first position whose key came before, after the position where it did."""
    ordered = np.sort(keys)
    if not (ordered[1:] == ordered[:-1]).any():
        return None
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    again = int(np.argmax(first[group] != np.arange(len(keys))))
    return int(first[group[again]]), again


def concatenated(tables: Sequence[pa.Table]) -> pa.Table:
    """Join tables whose columns and types may differ."""
    if len(tables) == 1:
        return tables[0]
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table.column_names):
        parts = [own[name] if name in own.column_names else pa.chunked_array([pa.nulls(len(own))]) for own in tables]
        kinds = {part.type for part in parts} - {pa.null()} or {pa.null()}
        if len(kinds) == 1 or all(map(is_text, kinds)):
            kind = kinds.pop() if len(kinds) == 1 else pa.large_string()
            columns[name] = pa.chunked_array([chunk.cast(kind) for part in parts for chunk in part.chunks], kind)
        else:
            columns[name] = column_of([value for part in parts for value in part.to_pylist()])
    return table_of(columns)
