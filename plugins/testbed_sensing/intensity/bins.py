"""Posts counted into detector bins: what a sensor is given, and what it gives back."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

import testbed
from testbed_sensing.intensity.clocks import Clocks
from testbed_sensing.intensity.periods import DAY, Periods
from testbed_sensing.intensity.regions import NOWHERE, OUTSIDE, Regions
from testbed_sensing.intensity.transition import Mixture, ProfileErrors, Transition, kinds

PARTS = 10
Per = Literal["post", "sample", "people", "none"]
MEANINGS: dict[Per, str] = {
    "post": "share of posts that are hits",
    "sample": "hits per post of the population sample",
    "people": "hits per million residents",
    "none": "hits, not corrected for population",
}


@dataclass(frozen=True)
class Placed:
    """Posts with their time, and their region by coordinates and by profile.

    Each has a part below `PARTS`, which an author's posts share, its author's number or -1, and a weight up to 1.
    """

    times: np.ndarray
    by_coordinates: np.ndarray
    by_profile: np.ndarray
    parts: np.ndarray
    authors: np.ndarray
    weights: np.ndarray

    @classmethod
    def anonymous(cls, times: np.ndarray, coordinates: np.ndarray, profile: np.ndarray, parts: np.ndarray) -> Placed:
        """Return posts with no authors, at full weight."""
        return cls(times, coordinates, profile, parts, np.full(len(times), -1), np.ones(len(times)))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: np.ndarray) -> Placed:
        return Placed(**{name: column[rows] for name, column in vars(self).items()})

    def __add__(self, other: Placed) -> Placed:
        return Placed(**{name: np.concatenate([column, getattr(other, name)]) for name, column in vars(self).items()})

    @property
    def regions(self) -> np.ndarray:
        """Each post's region: coordinates overrule the profile."""
        return np.where(self.by_coordinates == NOWHERE, self.by_profile, self.by_coordinates)

    @property
    def voices(self) -> np.ndarray:
        """Each post's author or, where it has none, a number of its own."""
        return np.where(self.authors < 0, -1 - np.arange(len(self)), self.authors)


@dataclass(frozen=True, eq=False)
class Bins:
    """Hits, and the other posts that measure activity, as weighted counts in arrays of parts by rows by periods.

    Where activity is known (`per` is "people" or "none"), `others` are its expected counts, made so large that they
    have no noise, and `scale` turns hits per other post back into the map's unit.
    """

    regions: Regions
    periods: Periods
    transition: Transition
    activity: np.ndarray
    hits: np.ndarray
    others: np.ndarray
    per: Per = "post"
    scale: float = 1.0

    @functools.cached_property
    def mixture(self) -> Mixture:
        return self.transition.mixture(self.activity)

    def take(self, parts: Iterable[int]) -> Bins:
        """Return the counts thinned to some of the parts."""
        kept = list(parts)
        return replace(self, hits=self.hits[kept], others=self.others[kept])

    def located(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the hits and the other posts that have a place, by region and period."""
        hits, others = kinds(self.hits.sum(axis=0)), kinds(self.others.sum(axis=0))
        return hits[0] + hits[1], others[0] + others[1]

    def intensity(self, hits: np.ndarray | float, others: np.ndarray | float = 1.0) -> np.ndarray:
        """Return the intensity at which these hits come with these other posts, or NaN where nothing says."""
        posts = np.add(hits, others) if self.per == "post" else np.asarray(others)
        return self.scale * hits / np.where(posts > 0, posts, np.nan)

    def overall(self) -> float:
        """Return the intensity of all posts together."""
        return float(np.nan_to_num(self.intensity(self.hits.sum(), self.others.sum())))

    def expected(self, intensity: np.ndarray) -> np.ndarray:
        """Return the hits that a map predicts in each detector bin, given all that was counted there."""
        mixed = self.mixture(intensity / self.scale)
        return (self.hits + self.others).sum(axis=0) * (mixed if self.per == "post" else mixed / (1 + mixed))


def count(regions: Regions, hits: Placed, others: Placed | None, per: Per, periods: Periods | None = None) -> Bins:
    """Count posts into bins, and learn P and the activity. `others` is None where `per` says what the activity is."""
    posts, periods = hits if others is None else hits + others, periods or Periods()
    assert not np.any(posts.regions == OUTSIDE)
    clocks, size = Clocks(regions.zones, posts.times), len(regions)
    row = np.select([posts.by_coordinates >= 0, posts.by_profile >= 0], [posts.regions, size + posts.regions], 2 * size)
    shape = (PARTS, 2 * size + 1, len(periods))
    period = periods.of(clocks.local(posts.regions, periods.by)).clip(0, len(periods) - 1)
    cell = np.ravel_multi_index((posts.parts, row, period), shape)
    found, rest = (
        np.bincount(cell[rows], posts.weights[rows], np.prod(shape)).reshape(shape)
        for rows in (slice(len(hits)), slice(len(hits), None))
    )

    by_kind = kinds((found + rest).sum(axis=0))
    both = posts[(posts.by_coordinates >= 0) & (posts.by_profile >= 0)]
    profiles = by_kind[1].sum(axis=1)
    errors = ProfileErrors.learn(both.by_coordinates, both.by_profile, both.weights, profiles, regions.centres)
    rates = np.array([part.sum() for part in by_kind]) / posts.weights.sum()
    transition = Transition(rates, errors, clocks.to_utc(periods))
    if others is not None:
        return Bins(regions, periods, transition, transition.activity(rest.sum(axis=0)), found, rest, per)

    sizes = np.maximum(regions.people, 1) / 1e6 if per == "people" and regions.people is not None else np.ones(size)
    scale = 1e6 * found.sum() / sizes.sum()
    first, last = clocks.span() // DAY * DAY  # a week counts for those of its days that the posts span
    activity = scale * sizes[:, None] * np.maximum(periods.covered(first, last + DAY), 1e-3)
    expected = np.broadcast_to(transition(activity) / PARTS, shape)
    return Bins(regions, periods, transition, activity, found, expected, per, scale)


@dataclass(frozen=True)
class Map:
    """The intensity by region and period, and the ends of its band if the sensor gives one."""

    intensity: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None


class IntensitySensor(testbed.Sensor):
    """An estimator of the intensity of events in each region and local hour, day or week."""

    @abstractmethod
    def estimate(self, bins: Bins) -> Map:
        """Return the map, with arrays of regions by `bins.periods`, which are 24 hours by default."""

    def apply(self, bins: Bins) -> Map:
        """Return the estimate, once it is seen to be a map."""
        found, shape = self.estimate(bins), (len(bins.regions), len(bins.periods))
        if not isinstance(found, Map) or (found.low is None) != (found.high is None):
            raise testbed.PluginError(f"the {self} must return a Map, with both ends of a band or neither")
        ends = [np.asarray(end, float) for end in vars(found).values() if end is not None]
        if not all(end.shape == shape and np.all(np.isfinite(end) & (end >= 0)) for end in ends):
            raise testbed.PluginError(f"the {self} must give {shape[0]} × {shape[1]} finite numbers from 0 up")
        return Map(*ends)
