"""Local time, with daylight saving."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from testbed_sensing.intensity.periods import DAY, HOURS, Periods


@dataclass(frozen=True)
class Links:
    """A matrix from source bins to UTC periods, kept by its few diagonals.

    Clocks have only a few offsets. At the offset s, the bin of region r and period t has the entry `weights[r, s, t]`
    in the column `utc[s, t]`.
    """

    weights: np.ndarray
    utc: np.ndarray

    def gather(self, sources: np.ndarray) -> np.ndarray:
        """Return the weighted sum of the source bins in each UTC period."""
        return np.bincount(self.utc.ravel(), np.einsum("rst,rt->st", self.weights, sources).ravel())

    def scatter(self, by_utc: np.ndarray) -> np.ndarray:
        """Return the weighted sum of the UTC periods in each source bin."""
        return np.einsum("rst,st->rt", self.weights, by_utc[self.utc])

    def scaled(self, sources: np.ndarray, by_utc: np.ndarray | None = None) -> Links:
        """Return the matrix with a factor for each source bin, and one for each UTC period."""
        return Links(self.weights * sources[:, None] * (1 if by_utc is None else by_utc[self.utc]), self.utc)

    def gram(self, sources: np.ndarray) -> np.ndarray:
        """Return Mᵀ · diag(`sources`) · M."""
        found, by_period = np.zeros((self.utc.shape[1],) * 2), self.weights.T
        products = (by_period * sources.T[:, None]) @ by_period.transpose(0, 2, 1)
        np.add.at(found, (self.utc.T[:, :, None], self.utc.T[:, None]), products)
        return found


class Clocks:
    """What each region's clock showed at the times, in Unix seconds, of some posts."""

    def __init__(self, zones: Sequence[str], times: np.ndarray) -> None:
        names, self._zone_of = np.unique(zones, return_inverse=True)
        self._times = times
        days = np.unique(times // DAY)
        self._changes = [_changes(ZoneInfo(name), days) for name in names]

    def local(self, regions: np.ndarray, by: str = "hour") -> np.ndarray:
        """Return each post's time on the clock of the region given for it.

        A post with a negative region keeps UTC if the map is by hour, and otherwise takes the others' commonest clock.
        """
        zone = np.where(regions < 0, -1, self._zone_of[np.maximum(regions, 0)])
        if by != "hour":
            zone[zone < 0] = np.bincount(zone[zone >= 0], minlength=1).argmax()
        times = self._times.copy()
        for number in range(len(self._changes)):
            times[zone == number] = self._local(number, times[zone == number])
        return times

    def local_hours(self, regions: np.ndarray) -> np.ndarray:
        """Return each post's hour in the region given for it, or in UTC where the region's number is negative."""
        return Periods().of(self.local(regions))

    def span(self) -> np.ndarray:
        """Return the time of the first post on each region's clock, and in a second row that of the last."""
        ends = np.array([self._times.min(), self._times.max()])
        return np.array([self._local(zone, ends) for zone in range(len(self._changes))])[self._zone_of].T

    def to_utc(self, periods: Periods) -> Links:
        """Return, for each region and local hour, the share of the posts' period in which that was each UTC hour.

        A date is taken to be the same everywhere.
        """
        shares = np.ones((len(self._changes), 1))
        if periods.by == "hour":
            utc = periods.of(self._times)
            shifts = ((periods.of(self._local(zone, self._times)) - utc) % HOURS for zone in range(len(shares)))
            shares = np.array([np.bincount(shift, minlength=HOURS) / len(shift) for shift in shifts])
        ahead = np.flatnonzero(shares.any(axis=0))
        weights = np.repeat(shares[self._zone_of][:, ahead, None], len(periods), axis=2)
        return Links(weights, (np.arange(len(periods)) - ahead[:, None]) % len(periods))

    def _local(self, zone: int, times: np.ndarray) -> np.ndarray:
        starts, offsets = self._changes[zone]
        return times + offsets[np.searchsorted(starts, times, side="right") - 1]


def _changes(zone: ZoneInfo, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return moments in these days, and the offset from UTC that holds from each on. Clocks change on quarter hours."""

    def offset(moment: float) -> float:
        return datetime.fromtimestamp(moment, zone).utcoffset().total_seconds()  # type: ignore[union-attr]

    starts: list[float] = []
    for start in (days * DAY).tolist():
        starts.extend([start] if offset(start) == offset(start + DAY) else np.arange(start, start + DAY, 900.0))
    return np.array(starts), np.array([offset(start) for start in starts])
