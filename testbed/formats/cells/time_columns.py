"""Whole columns of times: by Arrow where they are regular, and otherwise each distinct value by `parse_time`."""

from __future__ import annotations

import contextlib
import datetime as dt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.errors import InputError
from testbed.data.arrays import to_numpy
from testbed.formats.cells.columns import BadCell, floats, matches, shown, text_of, whole
from testbed.formats.cells.times import FINER_UNITS, FORMS, LATEST, UnknownOrder, parse_time, zone_of
from testbed.formats.cells.values import column_numbers, filled

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SERIAL_DAYS = (30_000, 60_000)  # 1982 to 2064, as spreadsheets count days


def column_times(column: pa.Array | pa.ChunkedArray, timezone: str | None = None) -> np.ndarray:
    """Return a column as Unix seconds, with NaN where it is blank. A time that names no zone is in `timezone`."""
    column, zone = whole(column), zone_of(timezone)
    if pa.types.is_timestamp(column.type):
        return _from_timestamps(column, zone)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _from_numbers(column_numbers(column), zone)
    texts = filled(column)
    given = texts.drop_null()
    if len(given) == 0:
        return np.full(len(texts), np.nan)
    sample = given[:1]  # Arrow is slow to fail on a whole column
    with contextlib.suppress(pa.ArrowException):
        if matches(sample, r"^[\d.]+$")[0]:
            return _from_numbers(floats(texts), zone)
        if matches(sample, r"^\d{4}-\d\d-\d\d")[0]:
            zoned = matches(sample, r":.*[Z+-]")[0]
            compact = pc.replace_substring_regex(texts, r" ([+-]\d)", r"\1") if matches(sample, " [+-]")[0] else texts
            return _from_timestamps(compact.cast(pa.timestamp("us", "UTC" if zoned else None)), zone)
        if matches(given, r"^\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}$").all():
            return _from_timestamps(pc.strptime(texts, "%a %b %d %H:%M:%S %z %Y", "s"), zone)
    return _one_by_one(texts, zone)


def _from_timestamps(column: pa.Array, zone: dt.tzinfo) -> np.ndarray:
    seconds = floats(column.cast(pa.int64())) / _PER_SECOND[column.type.unit]
    if column.type.tz or zone is dt.UTC:
        return seconds
    known = ~np.isnan(seconds)
    quarters, which = np.unique(seconds[known] // 900, return_inverse=True)  # clocks change on a quarter of an hour
    clocks = [dt.datetime(1970, 1, 1) + dt.timedelta(minutes=15 * quarter) for quarter in quarters.tolist()]
    seconds[known] -= np.array([(zone.utcoffset(clock) or dt.timedelta()).total_seconds() for clock in clocks])[which]
    return seconds


def _from_numbers(values: np.ndarray, zone: dt.tzinfo) -> np.ndarray:
    known = ~np.isnan(values)
    low, high = values[known].min(initial=np.inf), values[known].max(initial=-np.inf)
    if _SERIAL_DAYS[0] < low <= high < _SERIAL_DAYS[1]:
        cause = "may be a spreadsheet's count of days, or Unix seconds; format the column as dates"
        raise BadCell(known.argmax(), f"{shown(text_of(values[known][0]))} {cause}")
    if 19000101 <= low <= high <= 20991231:  # perhaps dates, such as 20150224
        days, which = np.unique(values[known], return_inverse=True)
        with contextlib.suppress(ValueError):
            values[known] = np.array([parse_time(dt.date.fromisoformat(text_of(day)), zone) for day in days])[which]
        return values
    seconds = values / 1000.0 ** np.searchsorted(FINER_UNITS, np.abs(values), side="right")
    if (late := np.abs(seconds) >= LATEST).any():
        raise BadCell(late.argmax(), f"{shown(values[late.argmax()])} is not a time; {FORMS}")
    return seconds


def _one_by_one(texts: pa.Array, zone: dt.tzinfo) -> np.ndarray:
    encoded = pc.dictionary_encode(texts, null_encoding="encode")
    distinct, codes = encoded.dictionary.to_pylist(), to_numpy(encoded.indices)
    day_first = _day_comes_first(encoded.dictionary.drop_null())
    seconds = np.full(len(distinct), np.nan)
    for code, text in enumerate(distinct):
        try:
            if text is not None:
                seconds[code] = parse_time(text, zone, day_first=day_first)
        except InputError as error:
            doubt = ", as no date in the column settles it" * isinstance(error, UnknownOrder)
            raise BadCell(np.argmax(codes == code), error.cause.replace(";", f"{doubt};", 1)) from None
    return seconds[codes]


def _day_comes_first(texts: pa.Array) -> bool | None:
    """Tell the order of day and month from the first date that has a number above 12 in one of their places."""
    high = r"(?:1[3-9]|[23]\d)"
    day_first, month_first = matches(texts, rf"^{high}[/.-]\d\d?[/.-]"), matches(texts, rf"^\d\d?[/.-]{high}[/.-]")
    certain = day_first | month_first
    return bool(day_first[certain.argmax()]) if certain.any() else None
