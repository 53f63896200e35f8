"""How the world's towns, first-level divisions and countries lie on the regions of one map.

The gazetteer has no borders, so an area is known by its towns. An area's code is as in `Gazetteer`.
"""

from __future__ import annotations

import functools
from collections import Counter

import numpy as np
import shapely

from testbed_sensing.intensity.gazetteer import Gazetteer, key, words
from testbed_sensing.intensity.regions import NOWHERE, OUTSIDE, SHORE, Regions, States

_NEARLY_ALL = 0.9


class Areas:
    """`of_town` is each town's region, and `own` the region of each of the map's own names, as a gazetteer's key."""

    def __init__(self, regions: Regions, names: Gazetteer) -> None:
        self._names, self._people = names, np.array(names.people)
        self._codes, self._division = np.unique(names.divisions, return_inverse=True)
        keys = ["" if any(map(str.isdigit, name)) else key(words(name)) for name in regions.names]
        repeats = Counter(keys)
        self.own = {name: number for number, name in enumerate(keys) if len(name) > 2 and repeats[name] == 1}
        if isinstance(regions, States):
            states = {f"US.{code}": number for number, code in enumerate(regions.names)}
            self.of_town = np.array([states.get(code, OUTSIDE) for code in self._codes])[self._division]
        else:
            self.of_town = self._place_towns(regions)
        self._towns, self.region = functools.cache(self._towns_of), functools.cache(self._region_of)
        self.meanings, self.holds = functools.cache(self._meanings_of), functools.cache(self._holds)

    def people(self, code: str) -> int:
        """Return the people in an area's towns."""
        return int(self._people[self._towns(code)].sum())

    def _place_towns(self, regions: Regions) -> np.ndarray:
        """Coarse shapes leave ports at sea. They go to the nearest region, if the map covers their division."""
        lat, lon = np.array(self._names.lat), np.array(self._names.lon)
        found = regions.at(lat, lon)
        all_towns, inside = np.bincount(self._division), np.bincount(self._division, found >= 0)
        missed = np.flatnonzero((found < 0) & (4 * inside >= all_towns)[self._division])
        town, region = shapely.STRtree(regions.shapes).query_nearest(shapely.points(lon[missed], lat[missed]), SHORE)
        near = found.copy()
        near[missed[town]] = region
        covered = np.bincount(self._division, near >= 0) >= _NEARLY_ALL * all_towns
        return np.where(covered[self._division], near, found)

    def _towns_of(self, code: str) -> np.ndarray:
        chosen = self._codes == code if "." in code else np.char.startswith(self._codes, code)
        return np.flatnonzero(chosen[self._division])

    def _region_of(self, code: str) -> int:
        """Return the region that holds nine in ten of an area's towns, or half of them and bears its name.

        An area is `OUTSIDE` if it only grazes the map, as along a border, and otherwise `NOWHERE`.
        """
        regions = self.of_town[self._towns(code)]
        for name, region in self.own.items():
            named = code in self._names.provinces.get(name, ()) or code in self._names.areas.get(name, ())
            if named and 2 * np.sum(regions == region) >= len(regions) and self.holds(code[:2], region):
                return region
        if not len(regions):
            return self.region(code[:2]) if "." in code else OUTSIDE
        votes = np.bincount(regions[regions >= 0], minlength=1)
        if votes.max() >= _NEARLY_ALL * len(regions):
            return int(votes.argmax())
        grazes = votes.sum() <= (1 - _NEARLY_ALL) * min(len(regions), int(np.sum(self.of_town >= 0)))
        return OUTSIDE if grazes else NOWHERE

    def _holds(self, code: str, region: int) -> bool:
        """Say whether an area has most of a region's towns or, if it has none, any on the map. "" is the world."""
        towns = self.of_town == region
        if not towns.any():
            return not code or bool(np.any(self.of_town[self._towns(code)] >= 0))
        return bool(2 * towns[self._towns(code)].sum() >= towns.sum())

    def _meanings_of(self, name: str, country: str = "") -> list[str]:
        """Return the areas that a name may mean, those on the map first.

        An abbreviation or a generic name means a division only on its own map, or beside its country.
        """
        names, generic = self._names, name in self._names.generic
        sure = [*names.areas.get(name, ()), *(() if generic else names.provinces.get(name, ()))]
        unsure = [*(names.provinces[name] if generic else ()), *names.codes.get(name, ())]
        found = sure + [code for code in unsure if country or self.region(code) >= 0]
        return sorted(
            (code for code in dict.fromkeys(found) if code.startswith(country)),
            key=lambda code: self.region(code) == OUTSIDE,
        )
