"""Times and durations. A time is Unix seconds. This module imports nothing heavy."""

from __future__ import annotations

import datetime as dt
import functools
import math
import re
import zoneinfo
from typing import Any

from testbed.core.errors import InputError

FORMS = "write ISO 8601 (2015-02-24T11:35:52Z), Twitter's form or Unix seconds"
# Unix times of these sizes would lie after the year 5000, so they count milli-, micro- or nanoseconds.
FINER_UNITS = (1e11, 1e14, 1e17)
LATEST = 253402300800.0  # the end of the year 9999

_MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august", "september", "october")
_MONTH_OF = {
    name[:length]: number
    for number, name in enumerate((*_MONTHS, "november", "december"), 1)
    for length in (3, 4, len(name))
}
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


class UnknownOrder(InputError):
    """A date such as 01/02/2024, where nothing tells the day from the month."""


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


def parse_time(value: Any, timezone: str | dt.tzinfo | None = None, *, day_first: bool | None = None) -> float:
    """Return a time as Unix seconds. One that names no zone is in `timezone`, or else in UTC."""
    try:
        moment = _moment(value, day_first)
        if isinstance(moment, dt.datetime):
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone_of(timezone))).timestamp()
        if abs(seconds := moment / 1000 ** sum(abs(moment) >= size for size in FINER_UNITS)) < LATEST:
            return seconds
    except (ValueError, OverflowError, TypeError):
        pass
    raise InputError(f"{str(value)[:60]!r} is not a time; {FORMS}")


def _moment(value: Any, day_first: bool | None) -> dt.datetime | float:
    if isinstance(value, dt.date):
        return value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())
    text = str(value).strip()
    if len(text) > 100:
        raise ValueError(text)
    if re.fullmatch(r"(?!(?:19|20)\d\d[01]\d[0-3]\d$)[+-]?\d+(?:[.,]\d*)?(?:e\+?\d+)?", text):
        return float(text.replace(",", "."))
    try:
        return dt.datetime.fromisoformat(text)
    except ValueError:
        return _spelled(" ".join(text.lower().replace("−", "-").split()), day_first)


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
            raise UnknownOrder(f"in {text.strip()!r} either number may be the month; write dates as 2015-02-24")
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
