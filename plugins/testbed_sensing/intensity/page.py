"""The page of a map: the map, the map through the day, and curves by hour with their bands."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

import testbed
from testbed.report import COLOURS, Drawing, axis, write_page
from testbed_sensing.intensity.bins import MEANINGS, Map
from testbed_sensing.intensity.clocks import HOURS
from testbed_sensing.intensity.maps import WIDTH, day_map, spell_maps
from testbed_sensing.intensity.regions import Regions
from testbed_sensing.intensity.survey import Seen

_CURVES = 9
_MOST_ROWS = 100
_PANEL_HEIGHT = 170


def write_map_page(path: Path, title: str, seen: Seen, found: Map) -> None:
    """Write the page."""
    regions, unit = seen.bins.regions, MEANINGS[seen.bins.per]
    hits = seen.bins.located()[0].sum(axis=1)
    busiest = np.argsort(-hits, kind="stable")
    figures = {
        "Mean over the hours of the day": day_map(regions, found.intensity, unit),
        "Through the day, in local time": spell_maps(regions, found.intensity, unit),
        "By local hour, in the regions with the most hits": _curves(regions, found, busiest[:_CURVES], unit),
    }
    listings = [
        _regions_listing(regions, found, hits, busiest[:_MOST_ROWS]),
        testbed.Listing(title="What was counted", columns=["note"], rows=[[note] for note in seen.notes]),
    ]
    bands = "" if found.low is None else " The shaded bands show the uncertainty of each hour."
    write_page(path, title, listings, figures, f"{unit.capitalize()}, from {seen.facts['hits']:,} hits.{bands}")


def _curves(regions: Regions, found: Map, shown: np.ndarray, unit: str) -> Drawing:
    """Draw a panel for each region, three in a row and all on one scale."""
    height = -(-len(shown) // 3) * _PANEL_HEIGHT
    drawing = Drawing(WIDTH, height + 24)
    scale = axis([0, (found.intensity if found.high is None else found.high)[shown].max() or 1])
    for number, region in enumerate(shown):
        left, top = number % 3 * WIDTH / 3 + 56, number // 3 * _PANEL_HEIGHT + 26
        width, bottom = WIDTH / 3 - 68, top + _PANEL_HEIGHT - 54
        pixels = (bottom - top) / scale.high
        drawing.text(left + width / 2, top - 12, regions.names[region][:30], font_weight="600")
        for value, label in scale.ticks.items():
            drawing.add("path", d=f"M{left},{bottom - value * pixels}h{width}", stroke="#e2e6ec")
            drawing.text(left - 6, bottom - value * pixels, label, "end", font_size=11)
        for hour in range(0, HOURS + 1, 6):
            drawing.text(left + width * hour / HOURS, bottom + 12, str(hour), font_size=11)
        x = left + width * (np.arange(HOURS) + 0.5) / HOURS
        if found.low is not None and found.high is not None:
            low, high = (_points(x, bottom - end[region] * pixels) for end in (found.low, found.high))
            drawing.add("polygon", points=" ".join(low + high[::-1]), fill=COLOURS[0], opacity=0.2)
        line = " ".join(_points(x, bottom - found.intensity[region] * pixels))
        drawing.add("polyline", points=line, fill="none", stroke=COLOURS[0], stroke_width=2)
    drawing.text(WIDTH / 2, height + 10, f"{unit}, by local hour")
    return drawing


def _points(xs: np.ndarray, ys: np.ndarray) -> list[str]:
    return [f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True)]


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
