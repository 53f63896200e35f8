"""The page of a map: the map, the map through time, and curves with their bands."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import testbed
from testbed.report import COLOURS, Drawing, axis, write_page
from testbed_sensing.intensity import differences, labels
from testbed_sensing.intensity.maps import WIDTH, mean_map, spell_maps
from testbed_sensing.intensity.periods import HOURS, Periods

if TYPE_CHECKING:
    from testbed_sensing.intensity.results import Estimate

_CURVES = 9
_MOST_ROWS = 100
_PLOT_HEIGHT = 116


def write_map_page(path: Path, title: str, found: Estimate) -> None:
    """Write the page."""
    regions, periods, intensity = found.seen.bins.regions, found.seen.bins.periods, found.map.intensity
    busiest = np.argsort([-region["hits"] for region in found.regions], kind="stable")
    span = "the hours of the day" if periods.by == "hour" else periods.name(0, len(periods))
    figures = {f"Mean over {span}": mean_map(regions, intensity, found.unit)}
    if len(periods) > 1:
        through = "Through the day" if periods.by == "hour" else f"Through the {periods.by}s"
        figures[f"{through}, in local time"] = spell_maps(regions, periods, intensity, found.unit)
        figures[f"By local {periods.by}, in the regions with the most hits"] = _curves(found, busiest[:_CURVES])
    listings = [
        _regions_listing(found, busiest[:_MOST_ROWS]),
        testbed.Listing(title="What was counted", columns=["note"], rows=[[note] for note in found.notes]),
    ]
    write_page(path, title, listings, figures, _lead(found))


def _lead(found: Estimate) -> str:
    authors, chance = found.facts.get("authors of hits"), found.facts["p of equal regions"]
    by_whom = f" by {authors:,} author{'s' * (authors != 1)}" if authors else ""
    sentences = [f"{found.unit.capitalize()}, from {found.facts['hits']:,} hits{by_whom}."]
    if chance < differences.LEVEL:
        sentences.append(f"The regions' means differ by more than chance (p = {chance:.2g}).")
    elif len(found.regions) > 1:
        sentences.append(
            f"The regions do not differ in their means by more than chance (p = {chance:.2g}), so do not rank them by "
            "the first map's shades."
        )
    if found.map.low is not None and len(found.seen.bins.periods) > 1:
        sentences.append(f"The shaded bands show the uncertainty of each {found.seen.bins.periods.by}.")
    return " ".join(sentences)


def _curves(found: Estimate, shown: np.ndarray) -> Drawing:
    """Draw a panel for each region, three in a row and all on one scale."""
    bins, (middle, low, high) = found.seen.bins, vars(found.map).values()
    scale = axis([0, (middle if high is None else high)[shown].max() or 1])
    margin = max(map(labels.width_of, scale.ticks.values())) + 12
    width, pixels = WIDTH / 3 - margin - 12, _PLOT_HEIGHT / scale.high
    titles = [labels.wrapped(bins.regions.names[region], width, 13) for region in shown]
    panel = labels.LINE * max(map(len, titles)) + _PLOT_HEIGHT + 40
    height = -(-len(shown) // 3) * panel
    drawing = Drawing(WIDTH, height + 24)
    for number, (region, title) in enumerate(zip(shown, titles, strict=True)):
        left, bottom = number % 3 * WIDTH / 3 + margin, (number // 3 + 1) * panel - 28
        for row, line in enumerate(reversed(title)):
            drawing.text(left + width / 2, bottom - _PLOT_HEIGHT - 12 - row * labels.LINE, line, font_weight="600")
        for value, label in scale.ticks.items():
            drawing.add("path", d=f"M{left},{bottom - value * pixels}h{width}", stroke="#e2e6ec")
            drawing.text(left - 6, bottom - value * pixels, label, "end", font_size=labels.SIZE)
        for share, label, anchor in _time_ticks(bins.periods):
            drawing.add("path", d=f"M{left + width * share},{bottom}v4", stroke="#888")
            drawing.text(left + width * share, bottom + 12, label, anchor, font_size=labels.SIZE)
        x = left + width * (np.arange(len(bins.periods)) + 0.5) / len(bins.periods)
        if low is not None:
            lower, upper = (_points(x, bottom - end[region] * pixels) for end in (low, high))
            drawing.add("polygon", points=" ".join(lower + upper[::-1]), fill=COLOURS[0], opacity=0.2)
        curve = " ".join(_points(x, bottom - middle[region] * pixels))
        drawing.add("polyline", points=curve, fill="none", stroke=COLOURS[0], stroke_width=2 if len(x) < 60 else 1)
    drawing.text(WIDTH / 2, height + 10, f"{found.unit}, by local {bins.periods.by}")
    return drawing


def _time_ticks(periods: Periods) -> list[tuple[float, str, str]]:
    """Return each tick's share of the axis, its label and the label's anchor."""
    if periods.by == "hour":
        return [(hour / HOURS, str(hour), "middle") for hour in range(0, HOURS + 1, 6)]
    dates, size = periods.labels, len(periods)
    anchors = {0: "start", size - 1: "end"} if size > 3 else {0: "middle", size - 1: "middle"}
    anchors |= {size // 2: "middle"} if size > 30 else {}
    return [((number + 0.5) / size, str(dates[number]), anchor) for number, anchor in anchors.items()]


def _points(xs: np.ndarray, ys: np.ndarray) -> list[str]:
    return [f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True)]


def _regions_listing(found: Estimate, shown: np.ndarray) -> testbed.Listing:
    regions, periods = found.regions, found.seen.bins.periods
    counts, dates = ["hits", *["authors"] * (regions[0]["authors"] is not None)], periods.labels
    rows: list[list[Any]] = []
    for number in shown:
        peak, region = int(found.map.intensity[number].argmax()), regions[number]
        at_peak = [None if end is None else float(end[number, peak]) for end in vars(found.map).values()]
        rows.append([*(region[name] for name in ("region", *counts, "mean")), dates[peak], *at_peak])
    return testbed.Listing(
        title="Regions",
        note=f"The {len(shown)} with the most hits. The CSV has all." if len(shown) < len(regions) else "",
        columns=["region", "located hits", *counts[1:], "mean", f"peak {periods.by}", "at the peak", "low", "high"],
        rows=rows,
    )
