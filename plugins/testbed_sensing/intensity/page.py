"""The page of a map: the map, the map through the day, and curves by hour with their bands."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.path import Path as Outline

import testbed
from testbed.report import figure, write_page
from testbed_sensing.intensity.bins import MEANINGS, Map
from testbed_sensing.intensity.clocks import HOURS
from testbed_sensing.intensity.regions import Regions
from testbed_sensing.intensity.survey import Seen

_COLOURS = "YlOrRd"
_CURVES = 9
_MOST_LABELS = 60
_MOST_ROWS = 100
_SPELL = 4  # hours in each small map


def write_map_page(path: Path, title: str, seen: Seen, found: Map) -> None:
    """Write the page."""
    regions, unit = seen.bins.regions, MEANINGS[seen.bins.per]
    hits = seen.bins.located()[0].sum(axis=1)
    busiest, outlines = np.argsort(-hits, kind="stable"), _outlines(regions)
    figures = {
        "Mean over the hours of the day": _day_map(regions, outlines, found, unit),
        "Through the day, in local time": _spell_maps(outlines, found, unit),
        "By local hour, in the regions with the most hits": _curves(regions, found, busiest[:_CURVES], unit),
    }
    listings = [
        _regions_listing(regions, found, hits, busiest[:_MOST_ROWS]),
        testbed.Listing(title="What was counted", columns=["note"], rows=[[note] for note in seen.notes]),
    ]
    bands = "" if found.low is None else " The shaded bands show the uncertainty of each hour."
    write_page(path, title, listings, figures, f"{unit.capitalize()}, from {seen.facts['hits']:,} hits.{bands}")


def _flattened(regions: Regions) -> np.ndarray:
    """Return the shapes with true proportions at the middle latitude, in one piece across the date line."""
    x, y, z = regions.centres.mean(axis=0)
    middle, squeeze = np.degrees(np.arctan2(y, x)), np.cos(np.arctan2(z, np.hypot(x, y)))
    if np.ptp(regions.plane[:, 0]) / squeeze > np.pi:  # a map of the world is cut where its shapes are
        return regions.shapes
    return shapely.transform(regions.shapes, lambda p: np.c_[((p[:, 0] - middle + 180) % 360 - 180) * squeeze, p[:, 1]])


def _outlines(regions: Regions) -> list[Any]:
    shapes = _flattened(regions)
    west, south, east, north = shapely.total_bounds(shapes)
    shapes = shapely.orient_polygons(shapely.simplify(shapes, max(east - west, north - south) / 1500))
    rings = [shapely.get_rings(shapely.get_parts(shape)) for shape in shapes]
    return [Outline.make_compound_path(*(Outline(ring.coords, closed=True) for ring in own)) for own in rings]


def _paint(axes: Any, outlines: list[Any], values: np.ndarray, scale: Normalize) -> PathCollection:
    width = 0.4 if len(outlines) <= _MOST_LABELS else 0.05
    painted = PathCollection(outlines, array=values, cmap=_COLOURS, norm=scale, edgecolor="#555", linewidth=width)
    axes.add_collection(painted, autolim=False)
    axes.update_datalim(np.vstack([outline.vertices for outline in outlines]))
    axes.autoscale_view()
    axes.set_aspect("equal")
    axes.set_axis_off()
    return painted


def _day_map(regions: Regions, outlines: list[Any], found: Map, unit: str) -> Figure:
    drawn, means = figure(9, 4.6), found.intensity.mean(axis=1)
    axes, scale = drawn.add_subplot(), Normalize(0, means.max())  # from zero, so that a flat map looks flat
    drawn.colorbar(_paint(axes, outlines, means, scale), label=unit, shrink=0.8)
    if len(regions) <= _MOST_LABELS:
        middles = shapely.get_point(shapely.maximum_inscribed_circle(_flattened(regions)), 0)
        for name, middle, mean in zip(regions.names, middles, means, strict=True):
            colour = "white" if mean > 0.7 * means.max() else "black"
            axes.text(middle.x, middle.y, name[:14], size=7, ha="center", va="center", color=colour, in_layout=False)
    return drawn


def _spell_maps(outlines: list[Any], found: Map, unit: str) -> Figure:
    drawn, spells = figure(9, 3.6), found.intensity.reshape(len(outlines), -1, _SPELL).mean(axis=2)
    grid, scale = drawn.subplots(2, 3), Normalize(0, spells.max())
    for number, axes in enumerate(grid.flat):
        painted = _paint(axes, outlines, spells[:, number], scale)
        axes.set_title(f"{number * _SPELL:02}:00 to {(number + 1) * _SPELL:02}:00", size=9)
    drawn.colorbar(painted, ax=grid, label=unit, shrink=0.9)
    return drawn


def _curves(regions: Regions, found: Map, shown: np.ndarray, unit: str) -> Figure:
    across = min(3, len(shown))
    down, hours = -(-len(shown) // across), np.arange(HOURS) + 0.5
    drawn = figure(9, 1.2 + 1.5 * down)
    top = 1.05 * (found.intensity if found.high is None else found.high)[shown].max()
    for number, region in enumerate(shown):
        axes = drawn.add_subplot(down, across, number + 1, xlim=(0, HOURS), ylim=(0, top or 1), xticks=range(0, 25, 6))
        axes.plot(hours, found.intensity[region])
        if found.low is not None and found.high is not None:
            axes.fill_between(hours, found.low[region], found.high[region], alpha=0.2, linewidth=0)
        axes.set_title(regions.names[region][:30], size=10)
    drawn.supxlabel("local hour", size=10)
    drawn.supylabel(unit, size=10)
    return drawn


def _regions_listing(regions: Regions, found: Map, hits: np.ndarray, shown: np.ndarray) -> testbed.Listing:
    rows: list[list[Any]] = []
    for region in shown:
        peak = int(found.intensity[region].argmax())
        at_peak = [None if end is None else float(end[region, peak]) for end in vars(found).values()]
        rows.append([regions.names[region], int(hits[region]), float(found.intensity[region].mean()), peak, *at_peak])
    return testbed.Listing(
        title="Regions",
        note=f"The {len(shown)} with the most hits. The CSV has all." if len(shown) < len(regions) else "",
        columns=["region", "located hits", "mean", "peak hour", "at the peak", "low", "high"],
        rows=rows,
    )
