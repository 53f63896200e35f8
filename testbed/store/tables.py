"""The logical content of an Arrow table: a canonical form, its digest, and a fingerprint that survives rounding."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from testbed.data.arrays import one_piece, strings, to_arrow, to_bytes, to_numpy
from testbed.identity.digests import LENGTH

_BLOCK = 1 << 16
TOLERANCE = 1e-9
"""Numbers are equivalent if they differ by no more than this, times their size where that is above 1."""


def canonical(table: pa.Table) -> pa.Table:
    """Return the same rows with each column in one piece, and text coded by its place among the values, descending."""
    columns = [_canonical_column(column) for column in table.columns]
    fields = [
        pa.field(name, c.type, c.null_count > 0 or pa.types.is_null(c.type))
        for name, c in zip(table.column_names, columns, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))  # a column without nulls is written faster


def plain_text(table: pa.Table) -> dict[str, str]:
    """Return the type of each text column that is not coded."""
    return {field.name: str(field.type) for field in table.schema if field.type in (pa.string(), pa.large_string())}


def restored(table: pa.Table, plain: Mapping[str, str]) -> pa.Table:
    """Return a canonical table as its task made it: with its plain text, and units coded in the order of the rows."""
    columns = {name: one_piece(table[name]) for name in table.column_names}
    for name, column in columns.items():
        if name in plain:
            columns[name] = column.dictionary.cast(plain[name]).take(column.indices)
        elif name == "unit" and pa.types.is_dictionary(column.type):
            seen = pc.dictionary_encode(column.indices)
            columns[name] = pa.DictionaryArray.from_arrays(
                seen.indices, column.dictionary.take(seen.dictionary), safe=False
            )
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def digest(table: pa.Table) -> str:
    """Return the digest of a canonical table. It does not depend on how a library lays the table out in a file."""
    hashed = xxhash.xxh3_128(repr((table.column_names, table.num_rows)).encode())
    for column in table.columns:
        for part in _content(one_piece(column)):
            hashed.update(f"{part.dtype.str}{len(part)}".encode())
            hashed.update(part.data)
    return hashed.hexdigest()[:LENGTH]


def fingerprint(table: pa.Table) -> dict[str, Any]:
    """Return a few numbers that rounding and the order of rows barely move, and that any other change does.

    Each row gets a pseudo-random weight from its values that are not floats. `sums` has the sum of the weights, and
    the weighted and the plain sum of each float column; `sizes` scales the tolerance of each.
    """
    keys = xxhash.xxh3_128(repr((table.column_names, table.num_rows)).encode())
    factors, floats = [], []
    for place, column in enumerate(map(one_piece, table.columns)):
        if pa.types.is_floating(column.type):
            floats.append(_summable(numbers(column)))
            continue
        coded = coded_column(column)
        for part in _content(coded.dictionary):
            keys.update(part.data)
        factors.append((_noise(len(coded.dictionary) + 1, place), codes_of(coded)))
    sums, root = np.zeros(1 + 2 * len(floats)), math.sqrt(table.num_rows)
    for rows in _blocks(table.num_rows):
        weights = functools.reduce(np.multiply, (noise.take(codes[rows]) for noise, codes in factors))
        both = ((np.einsum("i,i", weights, values[rows]), values[rows].sum()) for values, _ in floats)
        sums += [weights.sum(), *itertools.chain(*both)]
    sizes = [root, *(max(norm, root) * factor for _, norm in floats for factor in (1, root))]
    return {"keys": keys.hexdigest()[:12], "sums": sums.tolist(), "sizes": [float(f"{size:.3g}") for size in sizes]}


def fingerprints_agree(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Say whether two fingerprints are as close as those of equivalent tables."""
    if old["keys"] != new["keys"] or len(old["sums"]) != len(new["sums"]):
        return False
    return bool(np.all(np.abs(np.subtract(old["sums"], new["sums"])) <= 2 * TOLERANCE * np.array(old["sizes"])))


def end_of_unit(table: pa.Table, row: int) -> int:
    """Return the first row after `row` that has another unit, or the number of rows."""
    codes = to_numpy(pc.dictionary_encode(one_piece(table["unit"].slice(row))).indices)
    return row + int(np.argmax(np.append(codes != codes[0], True)))


def close(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Say which numbers are equivalent."""
    return np.isclose(new, old, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)


def coded_column(column: pa.Array) -> pa.DictionaryArray:
    """Return a column of a canonical table as codes into its sorted values."""
    if pa.types.is_nested(column.type):
        column = strings([repr(value) for value in column.to_pylist()])
    return column if pa.types.is_dictionary(column.type) else _sorted_dictionary(pc.dictionary_encode(column))


def codes_of(column: pa.DictionaryArray) -> np.ndarray:
    """Return each row's place in the dictionary, or -1 for a null."""
    return to_numpy(column.indices.fill_null(-1) if column.null_count else column.indices)


def _canonical_column(chunks: pa.ChunkedArray) -> pa.Array:
    column = one_piece(chunks)
    values = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if not (pa.types.is_string(values) or pa.types.is_large_string(values)):
        return column.cast(values)
    coded = pc.dictionary_encode(column)
    return _sorted_dictionary(
        pa.DictionaryArray.from_arrays(coded.indices, coded.dictionary.cast(pa.large_string()), safe=False)
    )


def _sorted_dictionary(column: pa.DictionaryArray) -> pa.DictionaryArray:
    """Drop the unused values, merge equal ones, and sort the rest descending, as a ranking's ids already are."""
    codes, used = codes_of(column), np.zeros(len(column.dictionary) + 1, bool)
    for rows in _blocks(len(codes)):
        used[codes[rows].astype(np.intp)] = True
    kept = np.flatnonzero(used[:-1])
    values = column.dictionary.take(to_arrow(kept))
    place = np.zeros(len(used), np.int32)
    if len(values) < 2 or pc.all(pc.greater(values[:-1], values[1:])).as_py():
        if len(kept) == len(column.dictionary) and codes.dtype == np.int32:
            return column
        place[kept] = np.arange(len(kept))
    else:
        distinct = pc.unique(values)
        distinct = distinct.take(pc.array_sort_indices(distinct, order="descending"))
        place[kept], values = to_numpy(pc.index_in(values, distinct)), distinct
    return pa.DictionaryArray.from_arrays(to_arrow(place).take(column.indices), values, safe=False)


def _content(column: pa.Array) -> Iterator[np.ndarray]:
    if pa.types.is_dictionary(column.type):
        yield codes_of(column)
        yield from _content(column.dictionary)
    elif pa.types.is_large_string(column.type) and not column.null_count:
        data, offsets = to_bytes(column)
        yield np.diff(offsets)
        yield data[offsets[0] : offsets[-1]]
    elif (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)) and not column.null_count:
        yield to_numpy(column) if len(column) else np.zeros(0)
    else:
        yield np.frombuffer(repr(column.to_pylist()).encode(), np.uint8)


def numbers(column: pa.Array) -> np.ndarray:
    """Return a column of floats, with NaN for null."""
    column = column.cast(pa.float64())
    return to_numpy(column.fill_null(math.nan) if column.null_count else column) if len(column) else np.zeros(0)


def _summable(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the values, with stand-ins for those that are not finite, and their norm."""
    if math.isfinite(squares := float(np.einsum("i,i", values, values))):
        return values, math.sqrt(squares)
    return _summable(np.nan_to_num(values, nan=math.pi, posinf=math.e, neginf=-math.e).clip(-1e140, 1e140))


def _blocks(rows: int) -> Iterator[slice]:
    """Work on a block stays in the processor's cache, which halves its time."""
    return (slice(start, start + _BLOCK) for start in range(0, rows, _BLOCK))


def _noise(count: int, stream: int) -> np.ndarray:
    """Return numbers of size 0.5 to 1.5 and either sign. This is SplitMix64, as NumPy's generators may change."""
    bits = (np.arange(count, dtype=np.uint64) + np.uint64((stream + 1) << 40)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    centred = (bits >> np.uint64(11)) * 2.0**-52 - 1
    return centred + np.copysign(0.5, centred)
