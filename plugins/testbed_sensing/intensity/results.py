"""A map as tables and files."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from testbed import InputError
from testbed.formats import atomic_write, to_frame, write_csv
from testbed_sensing.intensity import places
from testbed_sensing.intensity.authors import groups_of
from testbed_sensing.intensity.bins import MEANINGS, Map
from testbed_sensing.intensity.survey import Seen

Records = list[dict[str, Any]]


def destinations(outputs: Sequence[Path]) -> list[Path]:
    """Return the files to write, checked before the long work starts."""
    files: list[Path] = []
    for path in outputs:
        files += [path] if path.suffix and not path.is_dir() else [path / "intensity.csv", path / "intensity.html"]
    for path in files:
        if path.suffix.lower() not in (".csv", ".html"):
            raise InputError("-o takes a .csv file, an .html file or a folder", path)
    return files


@dataclass(frozen=True, repr=False)
class Estimate:
    """What was counted, and the `map` that the sensor made of it, as arrays of regions by periods."""

    seen: Seen
    map: Map

    @property
    def unit(self) -> str:
        """What the intensity measures."""
        bins = self.seen.bins
        counted = bins.per in ("people", "none") and bins.periods.by != "hour"
        return MEANINGS[bins.per].replace("hits", f"hits a {bins.periods.by}" if counted else "hits")

    @property
    def facts(self) -> dict[str, int | float]:
        """Figures on what was placed and left out."""
        return self.seen.facts

    @property
    def notes(self) -> list[str]:
        """The same in words."""
        return self.seen.notes

    def records(self) -> Records:
        """Return a row for each region and period. `hits` are the located ones, and `authors` are theirs."""
        bins, shape, unit = self.seen.bins, self.map.intensity.shape, self.unit
        hits, authors = self._tally(self.seen.hits.regions * shape[1] + self.seen.periods, shape[0] * shape[1])
        columns = {
            "region": [name for name in bins.regions.names for _ in range(shape[1])],
            bins.periods.by: bins.periods.labels * shape[0],
            **{name: [None] * len(hits) if end is None else _rounded(end) for name, end in vars(self.map).items()},
            "hits": hits,
            "unit": [unit] * len(hits),
            "authors": authors,
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    @functools.cached_property
    def regions(self) -> Records:
        """Each region's mean over the periods, its located hits, and their distinct authors."""
        names = self.seen.bins.regions.names
        columns = names, _rounded(self.map.intensity.mean(axis=1)), *self._tally(self.seen.hits.regions, len(names))
        return [
            dict(zip(("region", "mean", "hits", "authors"), row, strict=True)) for row in zip(*columns, strict=True)
        ]

    @property
    def places(self) -> Records:
        """Each profile with its region and its number of posts, the commonest first."""
        return self.seen.places.records()

    def to_frame(self) -> Any:
        """Return `records` as a pandas frame."""
        return to_frame(self.records())

    def write_csv(self, stream: IO[Any]) -> None:
        """Write `records` to an open file."""
        records = self.records()
        write_csv(list(records[0]), (list(record.values()) for record in records), stream)

    def save(self, path: str | os.PathLike[str], title: str = "Intensity") -> None:
        """Write the table as `.csv`, the page as `.html`, or both into a folder."""
        for file in destinations([Path(path)]):
            if file.suffix.lower() == ".csv":
                with atomic_write(file) as stream:
                    self.write_csv(stream)
            else:
                from testbed_sensing.intensity.page import write_map_page

                write_map_page(file, title, self)

    def save_places(self, path: str | os.PathLike[str]) -> None:
        """Write `places` as CSV."""
        with atomic_write(path) as stream:
            write_csv(places.COLUMNS, (list(record.values()) for record in self.places), stream)

    def _tally(self, cells: np.ndarray, size: int) -> tuple[list[int], list[Any]]:
        """Return the located hits in each cell and their distinct authors, which are None if no hit names one."""
        hits, authors = np.bincount(cells, minlength=size).tolist(), self.seen.hits.authors
        if np.all(authors < 0):
            return hits, [None] * size
        cells = cells[authors >= 0]
        _, first = np.unique(groups_of(authors[authors >= 0], cells), return_index=True)
        return hits, np.bincount(cells[first], minlength=size).tolist()

    def __repr__(self) -> str:
        regions, periods = self.map.intensity.shape
        return f"<Estimate of {regions:,} regions by {periods:,} {self.seen.bins.periods.by}s: {self.unit}>"


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.6g}") for value in values.ravel().tolist()]
