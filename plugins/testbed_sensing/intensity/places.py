"""The region of each profile: the geocoder's answer, unless a table of known places overrules it."""

from __future__ import annotations

import functools
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from testbed.formats import read_table
from testbed_sensing.intensity.geocoder import Geocoder
from testbed_sensing.intensity.regions import NOWHERE, OUTSIDE, Regions

COLUMNS = ["profile", "region", "posts"]
_ELSEWHERE = {NOWHERE: "", OUTSIDE: "outside"}


class Places:
    """Places profiles, and keeps count of them. `known` is a table with profile and region, or a dict."""

    def __init__(self, regions: Regions, known: Any, encoding: str) -> None:
        self._regions, self._names = regions, _ELSEWHERE | dict(enumerate(regions.names))
        self._known = {} if known is None else self._read(known, encoding)
        self._posts = Counter[tuple[str, int]]()

    @functools.cached_property
    def _geocoder(self) -> Geocoder:
        return Geocoder(self._regions)

    def __call__(self, profiles: Sequence[str], which: np.ndarray) -> np.ndarray:
        """Return each post's region, given the different profiles and the number of each post's."""
        found = self._geocoder(profiles)
        if self._known:
            found[:] = [self._known.get(_folded(text), region) for text, region in zip(profiles, found, strict=True)]
        posts = np.bincount(which, minlength=len(profiles)).tolist()
        self._posts.update(dict(zip(zip(profiles, found.tolist(), strict=True), posts, strict=True)))
        return found[which]

    def records(self) -> list[dict[str, Any]]:
        """Return `COLUMNS` for each profile that is not blank, the commonest first."""
        return [
            dict(zip(COLUMNS, (profile, self._names[region], posts), strict=True))
            for (profile, region), posts in self._posts.most_common()
            if profile.strip()
        ]

    def _read(self, source: Any, encoding: str) -> dict[str, int]:
        if isinstance(source, Mapping):
            source = [{"profile": profile, "region": region or ""} for profile, region in source.items()]
        table = read_table(source, need=("profile", "region"), encoding=encoding)
        numbers = {_folded(name): number for number, name in self._names.items()}
        given: dict[str, dict[int, int]] = {}
        profiles = table.text("profile").to_pylist()
        for row, (profile, name) in enumerate(zip(profiles, table.text("region").to_pylist(), strict=True)):
            if _folded(name) not in numbers:
                some = ", ".join(self._regions.names[:8])
                raise table.error(
                    row, f"{name!r:.80} is no region of the map. Give a name ({some}, …), outside or none"
                )
            given.setdefault(_folded(profile), {}).setdefault(numbers[_folded(name)], row)
        for regions in given.values():
            if len(regions) > 1:  # spellings of one profile, of which the user changed some
                automatic = self._geocoder([profiles[row] for row in regions.values()])
                for region in [each for each, own in zip(regions, automatic, strict=True) if each == own]:
                    del regions[region]
            if len(regions) > 1:
                row = max(regions.values())
                raise table.error(row, f"the profile {profiles[row]!r:.80} is given two regions")
        return {profile: region for profile, regions in given.items() if profile for region in regions}


def _folded(text: str) -> str:
    """Letter case and spacing do not count, nor the apostrophe with which a CSV disarms a formula."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().lstrip("'").split())
