"""Planted posts with a known intensity."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

import testbed
from testbed_sensing.intensity.bins import PARTS, Bins, Placed, count
from testbed_sensing.intensity.clocks import Clocks
from testbed_sensing.intensity.periods import HOURS
from testbed_sensing.intensity.regions import NOWHERE, Regions

Truth = Literal["wave", "gradient", "hotspots", "field"]
_YEAR = (1_704_067_200, 1_735_689_600)  # 2024, in Unix seconds
_RHYTHM = 1 + 0.7 * np.cos(2 * np.pi * (np.arange(HOURS) - 17) / HOURS)


@dataclass(frozen=True)
class Planted:
    """Posts, which of them are hits, and the share of hits by region and local hour from which they were drawn."""

    regions: Regions
    posts: Placed
    hit: np.ndarray
    truth: np.ndarray

    def bins(self) -> Bins:
        return count(self.regions, self.posts[self.hit], self.posts[~self.hit], "post")


class Simulation(testbed.Parameters):
    """A year of posts, from each region in proportion to its population, with a daily rhythm."""

    events: int = Field(default=5000, ge=10, le=100_000, description="The expected number of hits.")
    share: float = Field(default=0.05, ge=0.01, le=0.2, description="The share of all posts that are hits.")
    coordinates: float = Field(default=0.03, ge=0, le=1, description="The share of posts that have coordinates.")
    profiles: float = Field(default=0.485, ge=0, le=1, description="The share of posts that have a usable profile.")
    errors: float = Field(default=0.15, ge=0, le=1, description="The share of profiles that name a random region.")

    def plant(self, regions: Regions, shape: np.ndarray, random: np.random.Generator) -> Planted:
        """Draw posts whose share of hits is proportional to `shape`, an array of regions by local hours."""
        people = np.ones(len(regions)) if regions.people is None else regions.people
        people = people / people.sum()
        truth = np.minimum(self.share * shape / (people @ shape @ _RHYTHM / _RHYTHM.sum()), 1)

        size = random.poisson(self.events / self.share * _RHYTHM.max() / _RHYTHM.mean())
        region, times = random.choice(len(regions), size, p=people), np.floor(random.uniform(*_YEAR, size))
        hour = Clocks(regions.zones, times).local_hours(region)
        awake = random.random(size) < _RHYTHM[hour] / _RHYTHM.max()
        region, times, hour = region[awake], times[awake], hour[awake]

        def happens(chance: float | np.ndarray) -> np.ndarray:
            return random.random(len(region)) < chance

        declared = np.where(happens(self.errors), random.choice(len(regions), len(region), p=_fame(people)), region)
        posts = Placed.anonymous(
            times,
            np.where(happens(self.coordinates), region, NOWHERE),
            np.where(happens(self.profiles), declared, NOWHERE),
            random.integers(PARTS, size=len(region)),
        )
        return Planted(regions, posts, happens(truth[region, hour]), truth)


def _fame(people: np.ndarray) -> np.ndarray:
    """Return how often wrong profiles name each region: large ones more, but less so than their size."""
    return np.sqrt(people) / np.sqrt(people).sum()


def draw_shape(truth: Truth, regions: Regions, random: np.random.Generator) -> np.ndarray:
    """Return a smooth positive array of regions by local hours, of the kind named, with random details."""
    place = regions.plane / (np.ptp(regions.plane, axis=0).max() or 1)  # the map is one unit wide
    day = 2 * np.pi * np.arange(HOURS) / HOURS

    def along(bearing: float) -> np.ndarray:
        return (place @ [np.cos(bearing), np.sin(bearing)])[:, None]

    def angle() -> float:
        return random.uniform(0, 2 * np.pi)

    if truth == "wave":  # a crest that crosses the map once a day
        return np.exp(0.9 * np.sin(day - 2 * np.pi * along(random.normal(0, 0.4)) + angle()))
    if truth == "gradient":  # two peaks a day, on a slope across the map
        return np.exp(2 * along(angle()) + 0.6 * np.sin(day + angle()) + 0.4 * np.sin(2 * day + angle()))
    if truth == "hotspots":  # three places, each with its own peak hour
        spots = [np.sum((place - place[random.integers(len(place))]) ** 2, axis=1)[:, None] for _ in range(3)]
        return 1 + np.sum(
            [4 * np.exp(-spot / (2 * 0.18**2) + 1.5 * (np.cos(day + angle()) - 1)) for spot in spots], axis=0
        )
    ripples = (
        np.sin(cycles * day + random.normal(0, 4) * along(angle()) + angle()) for cycles in (0, 0, 0, 1, 1, 1, 2)
    )
    return np.exp(0.3 * sum(ripples))
