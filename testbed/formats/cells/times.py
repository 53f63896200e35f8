"""Times and durations. A time is Unix seconds.

Arrow reads a column whose times are all numbers, all ISO 8601 or all in Twitter's form. In any other, each distinct
text is parsed alone: its clock is cut out, and the rest is a day. What a value leaves open, such as the order of day
and month or what a number counts, the whole column settles or else is an error. Both ways give the same time.
"""

import contextlib
import datetime as dt
import functools
import math
import re
import zoneinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.errors import InputError
from testbed.data.arrays import to_numpy
from testbed.formats.cells.columns import BadCell, as_text, floats, matches, nulled, shown, text_of, whole
from testbed.formats.cells.values import column_numbers, filled

FORMS = "write ISO 8601 (2015-02-24T11:35:52Z), Twitter's form or Unix seconds"
# Unix times of these sizes would lie after the year 5000, so they count milli-, micro- or nanoseconds.
FINER_UNITS = (1e11, 1e14, 1e17)
LATEST = 253402300800.0  # the end of the year 9999
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_NO_SECONDS = {(30_000, 60_000): "a spreadsheet's count of days", (1900, 2100): "a year"}
_NUMBER = r"^[+-]?\d+(?:[.,]\d*)?(?:e\+?\d+)?$"
_MONTHS = "january february march april may june july august september october november december".split()
_MONTH_OF = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, len(name))}
# The zone names of RFC 822, and European ones that have one meaning.
_HOURS_EAST = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
_HOURS_EAST |= {"pst": -8, "pdt": -7, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_OFFSET = r"(?:utc|gmt)?([+-])(\d\d?):?(\d\d)?"
_CLOCK = re.compile(
    r"(?:(?<=\d)t|\b(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    rf"(?: ?(?P<half>[ap])\.?m\b\.?)?(?: ?(?P<zone>{_OFFSET}|(?:{'|'.join(_HOURS_EAST)})\b))?(?: (?:utc|\(.*\))$)?"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b")
_SECONDS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}
_SECONDS |= {"d": 86400, "day": 86400, "w": 604800, "week": 604800}


@functools.lru_cache(256)
def zone_of(timezone: str | dt.tzinfo | None) -> dt.tzinfo:
    """Return the zone with a name such as Europe/Amsterdam, or an offset such as -08:00. None is UTC."""
    if not isinstance(timezone, str):
        return timezone or dt.UTC
    name = timezone.strip().lower()
    try:
        if offset := re.fullmatch(_OFFSET, name):
            east = dt.timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            return dt.timezone(-east if offset[1] == "-" else east)
        return zoneinfo.ZoneInfo(timezone.strip())
    except (ValueError, OSError, zoneinfo.ZoneInfoNotFoundError):
        if spelled := [known for known in zoneinfo.available_timezones() if known.lower() == name.replace(" ", "_")]:
            return zoneinfo.ZoneInfo(spelled[0])
        raise InputError(f"unknown time zone {timezone!r}; give a name such as America/Chicago, or -06:00") from None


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
    is_number = matches(as_text(texts), _NUMBER)
    numbers = floats(pc.replace_substring(nulled(texts, ~is_number), ",", "."))
    return np.where(is_number, _from_numbers(numbers, zone), _one_by_one(nulled(texts, is_number), zone))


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
    """Read Unix times in any unit, and dates such as 20150224, 201502241935 or 20150224193500."""
    known = ~np.isnan(values)
    low, high = values[known].min(initial=np.inf), values[known].max(initial=-np.inf)
    for (least, most), meaning in _NO_SECONDS.items():
        if least <= low <= high <= most:
            cause = f"may be {meaning}, or Unix seconds; write dates as 2015-02-24"
            raise BadCell(known.argmax(), f"{shown(text_of(values[known][0]))} {cause}")
    seconds = values / 1000.0 ** np.searchsorted(FINER_UNITS, np.abs(values), side="right")
    fits = np.any([(values >= 19 * scale) & (values < 21 * scale) for scale in (1e6, 1e10, 1e12)], axis=0)
    # A log that counts seconds from its start spells a date now and then, but not half of the time.
    doubtful = fits | (np.abs(values) < 1e8)
    if 2 * fits.sum() >= doubtful.sum() > 0:
        distinct, which = np.unique(values[doubtful], return_inverse=True)
        dates = np.array([_compact_date(text_of(number), zone) for number in distinct.tolist()])[which]
        if np.isnan(dates).mean() <= 0.5:
            seconds[doubtful] = dates
    if (unfit := known & ~(np.abs(seconds) < LATEST)).any():
        raise BadCell(unfit.argmax(), f"{shown(text_of(values[unfit.argmax()]))} is not a time; {FORMS}")
    return seconds


def _compact_date(digits: str, zone: dt.tzinfo) -> float:
    try:
        return dt.datetime.fromisoformat(f"{digits[:8]}T{digits[8:]:0<6}").replace(tzinfo=zone).timestamp()
    except ValueError:
        return math.nan


def _one_by_one(texts: pa.Array, zone: dt.tzinfo) -> np.ndarray:
    encoded = pc.dictionary_encode(texts, null_encoding="encode")
    distinct, codes = encoded.dictionary.to_pylist(), to_numpy(encoded.indices)
    day_first = _day_comes_first(encoded.dictionary.drop_null())
    seconds = np.full(len(distinct), np.nan)
    for code, text in enumerate(distinct):
        try:
            if text is not None:
                seconds[code] = _seconds(text, zone, day_first)
        except (InputError, ValueError, OverflowError) as error:
            cause = error.cause if isinstance(error, InputError) else f"{shown(text)} is not a time; {FORMS}"
            raise BadCell(np.argmax(codes == code), cause) from None
    return seconds[codes]


def _day_comes_first(texts: pa.Array) -> bool | None:
    """Tell the order of day and month from the first date that has a number above 12 in one of their places."""
    high, either = r"(?:1[3-9]|[23]\d)[/.-]", r"\d\d?[/.-]"
    day_first, month_first = matches(texts, f"(?:^| ){high}{either}"), matches(texts, f"(?:^| ){either}{high}")
    certain = day_first | month_first
    return bool(day_first[certain.argmax()]) if certain.any() else None


def _seconds(text: str, zone: dt.tzinfo, day_first: bool | None) -> float:
    if len(text) > 100:
        raise ValueError(text)
    try:
        moment = dt.datetime.fromisoformat(text)
    except ValueError:
        moment = _spelled(" ".join(text.lower().replace("−", "-").split()), day_first)
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def _spelled(text: str, day_first: bool | None) -> dt.datetime:
    clock = _CLOCK.search(text)
    if not clock:
        return _day(text, day_first)
    day = _day(f"{text[: clock.start()]} {text[clock.end() :]}".strip(), day_first)
    hour, second, zone = int(clock["hour"]), float((clock["second"] or "0").replace(",", ".")), clock["zone"]
    if second >= 61 or (clock["half"] and hour > 12):
        raise ValueError(text)
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    if zone:
        day = day.replace(tzinfo=zone_of(f"{_HOURS_EAST[zone]:+}" if zone in _HOURS_EAST else zone))
    return day.replace(hour=hour, minute=int(clock["minute"])) + dt.timedelta(seconds=second)


@functools.lru_cache(4096)
def _day(text: str, day_first: bool | None) -> dt.datetime:
    parts = re.findall(r"[^\s,./年月日-]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", _WEEKDAY.sub("", text)))
    first, second, third = parts
    if first in _MONTH_OF:
        month, day, year = parts
    elif len(first) == 4:
        year, month, day = parts
    elif second in _MONTH_OF:
        day, month, year = parts
    else:
        if day_first is None and max(int(first), int(second)) <= 12 and int(first) != int(second) and "." not in text:
            doubt = "either number may be the month, as no date in the column settles it"
            raise InputError(f"in {text.strip()!r} {doubt}; write dates as 2015-02-24")
        in_order = int(second) <= 12 if day_first is None else day_first
        day, month, year = (first, second, third) if in_order else (second, first, third)
    if len(year) not in (2, 4):
        raise ValueError(text)
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    return dt.datetime(century + int(year), _MONTH_OF.get(month) or int(month), int(day))


def parse_duration(value: str | float) -> float:
    """Return the seconds of a duration such as 90s, 15min, 6h, 1h30m, 2 days or 1w. A bare number is seconds."""
    text = str(value).strip().lower()
    part = r"(\d+(?:\.\d+)?|\.\d+) *([a-z]+|$) *"
    if len(text) <= 100 and re.fullmatch(f"(?:{part})+", text):
        units = [(float(size), unit or "s") for size, unit in re.findall(part, text)]
        plain = [(size, unit.removesuffix("s") if len(unit) > 2 else unit) for size, unit in units]
        if (seconds := sum(size * _SECONDS.get(unit, math.nan) for size, unit in plain)) > 0:
            return seconds
    raise InputError(f"{str(value)[:60]!r} is not a duration above zero; write one such as 90s, 15min, 6h, 2d or 1w")
