"""The columns of a map: the 24 hours of the day, or a run of days or weeks, all in local time."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from testbed import Error

HOURS, DAY = 24, 86_400
MAX_PERIODS, MAX_BINS = 750, 500_000
By = Literal["hour", "day", "week"]
_SECONDS = {"hour": 3600, "day": DAY, "week": 7 * DAY}
_MONDAY = 4 * DAY  # 5 January 1970


@dataclass(frozen=True)
class Periods:
    """`size` periods, of which the first begins at `start`. Times are local: Unix seconds plus the clock's offset."""

    by: By = "hour"
    start: float = 0
    size: int = HOURS

    @classmethod
    def spanning(cls, by: By, times: np.ndarray, regions: int) -> Periods:
        """Return the hours, or the days or weeks from the first of these times to the last. Weeks begin on Monday."""
        if by == "hour":
            return cls()
        first, last = (np.array([times.min(), times.max()]) - _MONDAY) // _SECONDS[by]
        found = cls(by, _MONDAY + first * _SECONDS[by], int(last - first) + 1)
        if found.size > (most := min(MAX_PERIODS, MAX_BINS // regions)):
            raise Error(
                f"the posts span {found.size:,} {by}s, from {_date(times.min())} to {_date(times.max())}, and the "
                f"limit for these regions is {most:,}. Leave out stray dates{', or map by week' * (by == 'day')}."
            )
        return found

    def __len__(self) -> int:
        return self.size

    @property
    def labels(self) -> list[int] | list[str]:
        """The hours from 0, or the date on which each period begins."""
        return list(range(HOURS)) if self.by == "hour" else [_date(start) for start in self._edges[:-1]]

    def name(self, start: int, stop: int) -> str:
        """Return a run of periods in words."""
        if self.by == "hour":
            return f"{start:02}:00 to {stop:02}:00"
        return " to ".join(dict.fromkeys([_date(self._edges[start]), _date(self._edges[stop] - DAY)]))

    @property
    def _edges(self) -> np.ndarray:
        return self.start + _SECONDS[self.by] * np.arange(self.size + 1)

    def of(self, times: np.ndarray) -> np.ndarray:
        """Return each time's period. A date before the first or after the last gets a number out of range."""
        number = np.floor((times - self.start) / _SECONDS[self.by]).astype(np.int64)
        return number % HOURS if self.by == "hour" else number

    def covered(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Return the share of each period that lies between two times, in a row for each pair. Hours count whole."""
        if self.by == "hour":
            return np.ones((len(first), HOURS))
        return np.diff(np.clip(self._edges, first[:, None], last[:, None])) / _SECONDS[self.by]

    @functools.cached_property
    def cycles(self) -> np.ndarray:
        """How often each of `waves` goes up and down. Over dates, these are half cycles."""
        return (np.arange(HOURS) + 1) // 2 if self.by == "hour" else np.arange(self.size)

    @functools.cached_property
    def frequencies(self) -> np.ndarray:
        """Each wave's cycles per period."""
        return self.cycles / (HOURS if self.by == "hour" else 2 * self.size)

    @functools.cached_property
    def waves(self) -> np.ndarray:
        """The eigenvectors of the periods' Laplacian, as columns of mean square 1. Only hours wrap around."""
        steps = np.arange(self.size)
        if self.by == "hour":
            angles = 2 * np.pi * np.outer(steps, self.frequencies)
            waves = np.where((steps % 2 == 1) | (self.cycles == 0), np.cos(angles), np.sin(angles))
        else:
            waves = np.cos(2 * np.pi * np.outer(steps + 0.5, self.frequencies))
        return waves / np.sqrt(np.mean(waves**2, axis=0))

    @property
    def roughness(self) -> np.ndarray:
        """Their eigenvalues."""
        return 2 - 2 * np.cos(2 * np.pi * self.frequencies)

    @property
    def rhythms(self) -> list[np.ndarray]:
        """The sets of waves that may stand out: the harmonics of the day or, over days, those of the week."""
        if self.by == "hour":
            return [self.cycles == harmonic for harmonic in range(1, 7)]
        weekly = self.by == "day" and self.size >= 21
        return [np.abs(self.frequencies - harmonic / 7) < 1 / self.size for harmonic in (1, 2, 3) if weekly]


def _date(time: float) -> str:
    return str(np.datetime64(int(time // DAY), "D"))
