"""Offline geocoding of the free text in a profile."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from testbed_sensing.intensity.gazetteer import NAMES, gazetteer, key, words
from testbed_sensing.intensity.regions import NOWHERE, OUTSIDE, Regions, States

_READ = 150  # characters of a profile
_POINT = re.compile(r"(?<![\d.])(-?\d{1,2}\.\d+)\s*,\s*(-?\d{1,3}\.\d+)")
_ALTERNATIVES = re.compile(r"[/|;·•]")
_CITY = 100_000  # people: a smaller town counts only with its state, or as a whole part of the text
_AT_HOME = 3  # a town on the map counts this many times its size against its namesakes
_FILLERS, _WORDLIKE, _VAGUE = (frozenset(NAMES[name]) for name in ("fillers", "wordlike", "vague"))
_NICKNAMES = frozenset(name for names in NAMES["towns"].values() for name in names)


def by_coordinates(regions: Regions, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Return each point's region, or `OUTSIDE`. A blank, or 0,0, is `NOWHERE`."""
    found = np.full(len(lat), NOWHERE)
    given = np.isfinite(lat + lon) & ((lat != 0) | (lon != 0))
    points, point = np.unique(lat[given] + 1j * lon[given], return_inverse=True)
    found[given] = regions.at(points.real, points.imag)[point]
    return found


class Geocoder:
    """Finds the region of a profile: a pair of coordinates, a town with its state, a state, or a well-known town."""

    def __init__(self, regions: Regions) -> None:
        self.regions, self.names = regions, gazetteer()
        if isinstance(regions, States):
            self._of_area = {f"US.{code}": number for number, code in enumerate(regions.names)}
            self._of_town = np.array([self._of_area.get(division, OUTSIDE) for division in self.names.divisions])
        else:
            self._of_area = {}
            self._of_town = regions.at(np.array(self.names.lat), np.array(self.names.lon))
        self._divisions = np.array(self.names.divisions)
        self._own = {name.casefold(): n for n, name in enumerate(regions.names) if len(name) > 2 and words(name)}

    def __call__(self, profiles: Sequence[str]) -> np.ndarray:
        """Return the region of each text, `OUTSIDE` or `NOWHERE`."""
        found, points = np.full(len(profiles), NOWHERE), np.full((len(profiles), 2), np.nan)
        for row, text in enumerate(profiles):
            if (point := _POINT.search(text[:_READ])) and abs(float(point[1])) <= 90 and abs(float(point[2])) <= 180:
                points[row] = float(point[1]), float(point[2])
            else:
                found[row] = self._by_name(text[:_READ])
        return np.where(np.isnan(points[:, 0]), found, by_coordinates(self.regions, *points.T))

    def _by_name(self, text: str) -> int:
        """Return the first place named, by the surest rule that finds one."""
        if text.strip().casefold() in self._own:
            return self._own[text.strip().casefold()]
        for alternative in _ALTERNATIVES.split(text):
            parts = [part for part in map(words, alternative.split(",")) if part]
            for rule in (self._town_in_area, self._area_after_comma, self._mention):
                if (region := next(rule(parts), NOWHERE)) != NOWHERE:
                    return region
        return NOWHERE

    def _names_from(self, text: list[str], start: int) -> list[tuple[str, int]]:
        """Return each name that could begin at a word, longest first, and where it ends."""
        if start == len(text):
            return []
        word = text[start].casefold()
        last = min(start + self.names.longest.get(word, len(word) == 2), len(text))  # two letters may be a country
        return [(key(text[start:end]), end) for end in range(last, start, -1)]

    def _town_in_area(self, parts: list[list[str]]) -> Iterator[int]:
        """As in "Madison, WI", "madison wisconsin" and "Berlin, DE"."""
        text = [word for part in parts for word in part]
        for start in range(len(text) - 1):
            for name, end in self._names_from(text, start):
                for area, last in self._names_from(text, end) if name in self.names.towns else ():
                    plain_word = area in _WORDLIKE and last < len(text) and text[end].islower()
                    if (
                        not plain_word
                        and (towns := self._towns_in(name, area))
                        and not self._is_state(text[:end], area)
                    ):
                        yield self._of_town[towns[0]]

    def _is_state(self, before: list[str], area: str) -> bool:
        """Say whether this is a state and its country: "New York, USA" is not York, nor is Wyoming in Michigan."""
        return self.names.areas.get(area) == ["US"] and any(key(before[-n:]) in self.names.areas for n in (1, 2))

    def _towns_in(self, name: str, area: str) -> list[int]:
        divisions, towns = self.names.divisions, self.names.towns[name]
        for code in self.names.areas.get(area, ()):
            if found := [town for town in towns if code in (divisions[town], divisions[town][:2])]:
                return found
        return [town for town in towns if divisions[town][:2] == area.upper() and self.names.people[town] >= _CITY]

    def _area_after_comma(self, parts: list[list[str]]) -> Iterator[int]:
        """As in "Tiny Village, WI"."""
        for part in parts[1:]:
            for name, end in self._names_from(part, 0):
                areas = self.names.areas.get(name, ["US"])
                if areas != ["US"] and (end == len(part) or self.names.areas.get(key(part[end:])) == ["US"]):
                    yield self._area(areas[0])

    def _mention(self, parts: list[list[str]]) -> Iterator[int]:
        """As in "NYC", "Greater Seattle Area" and "somewhere in Ohio"."""
        for part in parts:
            for start in range(len(part)):
                for name, end in self._names_from(part, start):
                    if name not in self.names.towns and name not in self.names.areas and name not in _VAGUE:
                        continue
                    alone = all(word.casefold() in _FILLERS for word in part[:start] + part[end:])
                    if name in _VAGUE:
                        yield NOWHERE
                    elif len(name) > 2 or _is_code(part, start, alone):
                        yield from self._named(name, alone)

    def _named(self, name: str, alone: bool) -> Iterator[int]:
        towns = self.names.towns.get(name, [])
        size = self.names.people[towns[0]] if towns else 0
        nickname = name in _NICKNAMES
        if name in self.names.areas and not nickname:
            if (region := self._area(self.names.areas[name][0])) != NOWHERE:
                yield region
        elif towns and (nickname or name not in self.names.ordinary) and (alone or size >= _CITY):
            votes = Counter[int]()
            for town in towns:
                votes[self._of_town[town]] += self.names.people[town] * (_AT_HOME if self._of_town[town] >= 0 else 1)
            region, most = votes.most_common(1)[0]
            if most >= 0.6 * votes.total():
                yield region

    def _area(self, code: str) -> int:
        """Return the region that holds nine in ten of an area's towns, or `OUTSIDE` if no region holds any."""
        if code not in self._of_area:
            regions = self._of_town[
                self._divisions == code if "." in code else np.char.startswith(self._divisions, code)
            ]
            votes = np.bincount(regions[regions >= 0], minlength=1)
            most = int(votes.argmax()) if votes.max() >= 0.9 * len(regions) else NOWHERE
            self._of_area[code] = most if votes.any() else OUTSIDE
        return self._of_area[code]


def _is_code(part: list[str], place: int, alone: bool) -> bool:
    """Say whether a word of two letters stands for a place, as in "Belle MO" but not in "FOLLOW ME"."""
    word = part[place]
    if word.casefold() in _WORDLIKE:
        return word.isupper() and (alone or (place == len(part) - 1 and not part[place - 1].isupper()))
    return alone or word.isupper()
