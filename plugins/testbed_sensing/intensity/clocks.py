"""Local time, with daylight saving."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

HOURS = 24
_DAY = 86_400


class Clocks:
    """What each region's clock showed at the times, in Unix seconds, of some posts."""

    def __init__(self, zones: Sequence[str], times: np.ndarray) -> None:
        names, self._zone_of = np.unique(zones, return_inverse=True)
        self._times = times
        days = np.unique(times // _DAY)
        self._changes = [_changes(ZoneInfo(name), days) for name in names]

    def utc_hours(self) -> np.ndarray:
        """Return each post's hour in UTC."""
        return _hour(self._times)

    def local_hours(self, regions: np.ndarray) -> np.ndarray:
        """Return each post's hour in the region given for it, or in UTC where the region's number is negative."""
        zone = np.where(regions < 0, -1, self._zone_of[np.maximum(regions, 0)])
        times = self._times.copy()
        for number in range(len(self._changes)):
            times[zone == number] = self._local(number, times[zone == number])
        return _hour(times)

    def to_utc(self) -> np.ndarray:
        """Return, for each region and local hour, the share of the posts' period in which that was each UTC hour."""
        hours = np.arange(HOURS)
        ahead = (hours[:, None] - hours) % HOURS
        shifts = (
            (_hour(self._local(zone, self._times)) - self.utc_hours()) % HOURS for zone in range(len(self._changes))
        )
        shares = np.array([np.bincount(shift, minlength=HOURS) / len(shift) for shift in shifts])
        return shares[:, ahead][self._zone_of]

    def _local(self, zone: int, times: np.ndarray) -> np.ndarray:
        starts, offsets = self._changes[zone]
        return times + offsets[np.searchsorted(starts, times, side="right") - 1]


def _hour(times: np.ndarray) -> np.ndarray:
    return np.floor(times / 3600).astype(np.int64) % HOURS


def _changes(zone: ZoneInfo, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return moments in these days, and the offset from UTC that holds from each on. Clocks change on quarter hours."""

    def offset(moment: float) -> float:
        return datetime.fromtimestamp(moment, zone).utcoffset().total_seconds()  # type: ignore[union-attr]

    starts: list[float] = []
    for start in (days * _DAY).tolist():
        starts.extend([start] if offset(start) == offset(start + _DAY) else np.arange(start, start + _DAY, 900.0))
    return np.array(starts), np.array([offset(start) for start in starts])
