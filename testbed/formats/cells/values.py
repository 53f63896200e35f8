"""Numbers, truth values and lists, as people and spreadsheets write them in a column.

A number has a reading for each decimal mark with which it is well formed. The column takes a mark that all its cells
allow; if both remain and they give different values, other columns decide, or else it is an error.
"""

import ast
import contextlib
import json
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.data.arrays import strings, to_numpy
from testbed.formats.cells.columns import (
    BadCell,
    floats,
    is_list,
    is_text,
    lists_of,
    matches,
    nulled,
    refuse,
    shown,
    text_of,
    tidy,
    whole,
)

BLANKS = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "-", "–", "—", "?", "\\n")
_TRUE, _FALSE = ("1", "1.0", "true", "t", "yes", "y"), ("0", "0.0", "false", "f", "no", "n")


def _spelling(point: str, group: str) -> re.Pattern[str]:
    digits = rf"(?:[1-9]\d{{0,2}}(?:[{group} '’_]\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{digits}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?", re.ASCII)


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def _among(texts: pa.Array, words: tuple[str, ...]) -> np.ndarray:
    return to_numpy(pc.is_in(pc.ascii_lower(texts), value_set=strings(words)))


def filled(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return a column as text, with null where it is empty or says so, as with NA."""
    texts = tidy(column)
    return nulled(texts, _among(texts, BLANKS))


def column_numbers(column: pa.Array | pa.ChunkedArray, neighbours: Iterable[pa.ChunkedArray] = ()) -> np.ndarray:
    """Return a column as finite numbers, with NaN where it is blank.

    Where the column leaves open whether 1,234 or 1.234 has a decimal mark, its `neighbours` in the table may tell.
    """
    column = whole(column)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_boolean(column.type):
        values = floats(column)
    else:
        values = _written_numbers(filled(column), neighbours)
    refuse(np.isinf(values), column, "%s is not a finite number")
    return values


def _written_numbers(texts: pa.Array, neighbours: Iterable[pa.ChunkedArray]) -> np.ndarray:
    in_doubt = matches(texts.drop_null(), r"^\D{0,2}[1-9]\d{0,2}[.,]\d{3}\D{0,2}$").any() and not _points_in([texts])
    hint = _points_in(neighbours) if in_doubt else set()
    if "," not in hint:
        with contextlib.suppress(pa.ArrowInvalid):
            return floats(texts)
    return _spelled_numbers(texts.to_pylist(), hint)


def _points_in(columns: Iterable[pa.Array | pa.ChunkedArray]) -> set[str]:
    """Return the decimal marks that columns of numbers, written as text, use beyond doubt."""
    points = set()
    for column in columns:
        if is_text(column.type) and not matches(texts := filled(column).drop_null(), r"[\pL:/]|\d-\d").any():
            for point, group in ((".", ","), (",", ".")):
                fraction = rf"^[^.,]*[{point}](?:\d\d?|\d{{4,}})\D*$|^(?:\D?0|\D?\d{{4,}})[{point}]\d+$"
                if matches(texts, rf"{fraction}|\d[{group}]\d{{3}}[.,]\d").any():
                    points.add(point)
    return points


def _spelled_numbers(texts: list[str | None], hint: set[str]) -> np.ndarray:
    """Read numbers with a decimal comma or with thousands separators. The column as a whole must tell which."""
    readings = {text: _readings(text) for text in set(texts) if text is not None}
    points = set(_SPELLINGS)
    for row, text in enumerate(texts):
        if text is not None and not (points := points & readings[text].keys()):
            cause = "uses points and commas unlike the numbers above it" if readings[text] else "is not a number"
            raise BadCell(row, f"{shown(text)} {cause}")
    points = points & hint or points
    for row, text in enumerate(texts if len(points) > 1 else ()):
        if text is not None and len(both := sorted(set(readings[text].values()))) > 1:
            fix = "write numbers with a decimal point and no thousands separator"
            raise BadCell(row, f"{shown(text)} may be {text_of(both[0])} or {text_of(both[1])}; {fix}")
    point = min(points)
    return np.array([np.nan if text is None else readings[text][point] for text in texts])


def _readings(text: str) -> dict[str, float]:
    """Return the value of a text for each decimal mark with which it is a number."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip("$€£¥ ")
    text = re.sub(r"^(?:\((.+)\)|(.+)-|-[$€£¥](.+))$", r"-\1\2\3", text)  # as accountants write a negative number
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    return {
        point: float(re.sub(rf"[^\deE+\-{point}]", "", text).replace(",", ".")) / scale
        for point, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def column_flags(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return a column as truth values. Blank is false."""
    texts = tidy(column)
    flags = _among(texts, _TRUE)
    refuse(~flags & ~_among(texts, _FALSE + BLANKS), texts, "%s is not true or false, yes or no, 1 or 0")
    return flags


def column_lists(column: pa.Array | pa.ChunkedArray) -> pa.LargeListArray:
    """Return a column as lists of text. Blank is the empty list."""
    column = whole(column)
    if is_list(column.type) and is_text(column.type.value_type) and not column.null_count + column.values.null_count:
        return column.cast(pa.large_list(pa.large_string()))
    if is_list(column.type):
        return lists_of([[text_of(item) for item in row or () if item is not None] for row in column.to_pylist()])
    return lists_of([_items(text) if text else () for text in filled(column).to_pylist()])


def _items(text: str) -> list[str]:
    """Split a cell: a list as JSON or Python writes it, or items between spaces, commas, semicolons or bars."""
    if text.startswith("[") and text.endswith("]"):
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return [text_of(item) for item in parse(text) if item is not None]
        text = text[1:-1]
    between = r"[,;|]?(?:\s+|$)|[,;|](?=https?://)" if "://" in text else r"[\s,;|]+"
    return [item for item in re.split(between, text) if item]
