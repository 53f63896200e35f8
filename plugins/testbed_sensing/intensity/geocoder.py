"""Offline geocoding of the free text in a profile."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from testbed_sensing.intensity.areas import Areas
from testbed_sensing.intensity.gazetteer import NAMES, gazetteer, key, words
from testbed_sensing.intensity.regions import NOWHERE, OUTSIDE, Regions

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


@dataclass(frozen=True)
class _Profile:
    """The words between the commas, and the code of the country that the last part names, or ""."""

    parts: list[list[str]]
    country: str

    @property
    def words(self) -> list[str]:
        return [word for part in self.parts for word in part]


class Geocoder:
    """Finds the region of a profile: a pair of coordinates, a town with its area, an area, or a well-known town."""

    def __init__(self, regions: Regions) -> None:
        self.regions, self.names = regions, gazetteer()
        self.areas = Areas(regions, self.names)
        self._exact = {name.casefold(): n for n, name in enumerate(regions.names) if len(name) > 2 and words(name)}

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
        if text.strip().casefold() in self._exact:
            return self._exact[text.strip().casefold()]
        for alternative in _ALTERNATIVES.split(text):
            parts = [part for part in map(words, alternative.split(",")) if part]
            last = self.names.areas.get(key(parts[-1]), []) if len(parts) > 1 else []
            profile = _Profile(parts, last[0] if len(last) == 1 and "." not in last[0] else "")
            for rule in (self._region_in_area, self._town_in_area, self._area_after_comma, self._mention):
                if (region := next(rule(profile), NOWHERE)) != NOWHERE:
                    return region
        return NOWHERE

    def _names_from(self, text: list[str], start: int) -> list[tuple[str, int]]:
        """Return each name that could begin at a word, longest first, and where it ends."""
        if start == len(text):
            return []
        word = text[start].casefold()
        last = min(start + self.names.longest.get(word, len(word) == 2), len(text))  # two letters may be a country
        return [(key(text[start:end]), end) for end in range(last, start, -1)]

    def _region_in_area(self, profile: _Profile) -> Iterator[int]:
        """As in "Kerala, India" and "North West England". So "New York, USA" is not York."""
        text = profile.words
        for cut in range(1, len(text) + 1):
            name = key(text[:cut])
            if name not in self.areas.own and name not in self.names.provinces:
                continue
            if cut == len(text) and name in self.areas.own:
                yield self.areas.own[name]
            rest = [area for area, last in self._names_from(text, cut) if self._ends(text, last, profile.country)]
            for area in (code for each in rest for code in self._wider_areas(each)):
                if name in self.areas.own and self.areas.holds(area, self.areas.own[name]):
                    yield self.areas.own[name]
                inside = [code for code in self.names.provinces.get(name, ()) if code[:2] == area]
                seats = [self.names.divisions[town] for town in self.names.towns.get(name, ())]
                for code in sorted(inside, key=lambda code: code not in seats):  # Kyiv is the city, not the oblast
                    yield self.areas.region(code)

    def _ends(self, text: list[str], end: int, country: str) -> bool:
        """Say whether nothing but the country follows."""
        return end == len(text) or self.names.areas.get(key(text[end:])) == [country]

    def _wider_areas(self, name: str) -> list[str]:
        """Two letters stand for a country only on its own map: elsewhere "Ontario, CA" is in California."""
        at_home = len(name) == 2 and self.areas.region(name.upper()) != OUTSIDE
        return [*self.names.areas.get(name, ()), *self.names.provinces.get(name, ()), *[name.upper()] * at_home]

    def _town_in_area(self, profile: _Profile) -> Iterator[int]:
        """As in "Madison, WI", "madison wisconsin", "Perth, WA" and "Berlin, DE"."""
        text = profile.words
        for start in range(len(text) - 1):
            for name, end in self._names_from(text, start):
                for area, last in self._names_from(text, end) if name in self.names.towns else ():
                    plain_word = text[end].islower() and last < len(text) and area in _WORDLIKE
                    if not plain_word and not self._is_state(text[:end], area):
                        for town in self._towns_in(name, area, text[end].isupper() or last == len(text)):
                            if self.names.divisions[town].startswith(profile.country):
                                yield self.areas.of_town[town]

    def _is_state(self, before: list[str], area: str) -> bool:
        """Say whether this is a state and its country: "lovely Wyoming, USA" is not the town in Michigan."""
        return self.names.areas.get(area) == ["US"] and any(key(before[-n:]) in self.names.areas for n in (1, 2))

    def _towns_in(self, name: str, area: str, may_be_code: bool) -> list[int]:
        """Return the towns of this name in the area, the likeliest first. A foreign code needs a large town."""
        divisions, towns = self.names.divisions, self.names.towns[name]
        found = [
            town
            for code in self.areas.meanings(area)
            for town in towns
            if code in (divisions[town], divisions[town][:2])
        ]
        codes = [*self.names.codes.get(area, ()), area.upper()] if may_be_code else []
        coded = [town for town in towns if divisions[town] in codes or divisions[town][:2] in codes]
        return found + [town for town in coded if self.names.people[town] >= _CITY or self.areas.of_town[town] >= 0]

    def _area_after_comma(self, profile: _Profile) -> Iterator[int]:
        """As in "Tiny Village, WI". A city that is a region too is no such area: "Chicago, Berlin" is two places."""
        for part in profile.parts[1:]:
            for name, end in self._names_from(part, 0):
                if not self._ends(part, end, profile.country or "US"):
                    continue
                if name in self.areas.own and self.areas.holds(profile.country, self.areas.own[name]):
                    yield self.areas.own[name]
                cities = [town for town in self.names.towns.get(name, ()) if self.names.people[town] >= _CITY]
                seats = [] if name in self.names.areas else [self.names.divisions[town] for town in cities]
                for code in self.areas.meanings(name, profile.country)[:1]:
                    if code not in seats:
                        yield self.areas.region(code)

    def _mention(self, profile: _Profile) -> Iterator[int]:
        """As in "NYC", "Greater Seattle Area" and "somewhere in Ohio"."""
        known = (self.names.towns, self.names.areas, self.names.provinces)
        for part in profile.parts:
            for start in range(len(part)):
                for name, end in self._names_from(part, start):
                    if name in _VAGUE:
                        yield NOWHERE
                    elif any(name in names for names in known):
                        alone = all(word.casefold() in _FILLERS for word in part[:start] + part[end:])
                        if len(name) > 2 or _is_code(part, start, alone):
                            yield from self._named(name, alone, profile.country)

    def _named(self, name: str, alone: bool, country: str) -> Iterator[int]:
        """Yield the place that a name means by itself. Namesakes vote with their people."""
        nickname, meanings = name in _NICKNAMES, self.areas.meanings(name, country)
        if name in self.names.areas and not nickname:
            if meanings and (region := self.areas.region(meanings[0])) != NOWHERE:
                yield region
            return
        votes = Counter[int]()
        towns = [town for town in self.names.towns.get(name, ()) if self.names.divisions[town].startswith(country)]
        if towns and (nickname or name not in self.names.ordinary) and (alone or self.names.people[towns[0]] >= _CITY):
            for town in towns:
                votes[self.areas.of_town[town]] += self.names.people[town]
        contested = bool(votes)
        seats = {self.names.divisions[town] for town in towns} if contested else ()
        for code in () if nickname or (name in self.names.generic and not alone) else meanings:
            region = self.areas.region(code)
            if code not in seats and (region >= 0 or (region == OUTSIDE and (alone or contested or " " in name))):
                votes[region] += self.areas.people(code) + 1
        votes = Counter({region: size * (_AT_HOME if region >= 0 else 1) for region, size in votes.items()})
        for region, most in votes.most_common(1):
            if most >= 0.6 * votes.total():
                yield region


def _is_code(part: list[str], place: int, alone: bool) -> bool:
    """Say whether a word of two letters stands for a place, as in "Belle MO" but not in "FOLLOW ME"."""
    word = part[place]
    if word.casefold() in _WORDLIKE:
        return word.isupper() and (alone or (place == len(part) - 1 and not part[place - 1].isupper()))
    return alone or word.isupper()
