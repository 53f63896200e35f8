"""Regions shaded by a value, as SVG."""

from __future__ import annotations

import numpy as np
import shapely

from testbed.report import Drawing, axis
from testbed_sensing.intensity import antimeridian, labels
from testbed_sensing.intensity.periods import Periods
from testbed_sensing.intensity.regions import Regions

WIDTH = 960
_KEY_HEIGHT = 64
_MOST_LABELS = 100
_MARGIN = 12
_MOST_SPELLS = 12
_SHADES = np.array([(255, 255, 204), (254, 217, 118), (253, 141, 60), (227, 26, 28), (128, 0, 38)])
"""From yellow to red, after ColorBrewer's YlOrRd."""


def mean_map(regions: Regions, intensity: np.ndarray, unit: str) -> Drawing:
    """Draw each region's mean. The scale starts at zero, so that a flat map looks flat."""
    (shapes, height), means = _fitted(regions, WIDTH - 2 * _MARGIN, 640), intensity.mean(axis=1)
    shapes, height = shapely.transform(shapes, lambda points: points + _MARGIN), height + 2 * _MARGIN
    frame = shapely.box(0, 0, WIDTH, height)
    placed, legend = labels.arrange(regions.names, shapes, frame) if len(regions) <= _MOST_LABELS else ([], [])
    lines = [line for entry in legend for line in labels.wrapped(entry, WIDTH - 2 * _MARGIN)]
    columns = int(WIDTH // (max(map(labels.width_of, lines), default=0) + 2 * _MARGIN)) or 1
    rows = -(-len(lines) // columns)
    drawing, top = Drawing(WIDTH, height + _KEY_HEIGHT + (rows + 0.5) * labels.LINE), _top(means)
    _paint(drawing, _outlines(shapes), means / top)
    _write(drawing, placed)
    _key(drawing, height, top, unit)
    for number, line in enumerate(lines):
        x, y = _MARGIN + number // rows * WIDTH / columns, height + _KEY_HEIGHT + (number % rows + 0.8) * labels.LINE
        drawing.text(x, y, line, "start", font_size=labels.SIZE)
    return drawing


def _write(drawing: Drawing, placed: list[labels.Label]) -> None:
    """Write labels with a white edge, which shows on any shade, and a line from any that had to move."""
    for label in placed:
        if not label.box.intersects(shapely.Point(labels.xy(label.anchor))):
            ends = shapely.LineString([labels.xy(label.anchor), labels.xy(label.at)]).difference(label.box).coords
            drawing.add("path", d="M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in ends), stroke="#222", stroke_width=0.7)
    halo = {"stroke": "#fff", "stroke_width": 2.5, "stroke_linejoin": "round", "paint_order": "stroke"}
    for label in placed:
        for number, line in enumerate(label.lines):
            x, y = labels.xy(label.at + 1j * labels.LINE * (number - (len(label.lines) - 1) / 2))
            drawing.text(x, y, line, "middle", 0, font_size=labels.SIZE, **halo)


def spell_maps(regions: Regions, periods: Periods, intensity: np.ndarray, unit: str) -> Drawing:
    """Draw a small map for every four hours, or for up to twelve runs of dates, all on one scale."""
    shapes, height = _fitted(regions, WIDTH / 3 - 16, 240)
    step = 4 if periods.by == "hour" else -(-len(periods) // _MOST_SPELLS)
    spells = {start: intensity[:, start : start + step].mean(axis=1) for start in range(0, len(periods), step)}
    outlines, top, row_height = _outlines(shapes), _top(np.array(list(spells.values()))), height + 32
    bottom = -(-len(spells) // 3) * row_height
    drawing = Drawing(WIDTH, bottom + _KEY_HEIGHT)
    for number, (start, values) in enumerate(spells.items()):
        x, y = number % 3 * WIDTH / 3, number // 3 * row_height
        drawing.text(x + WIDTH / 6, y + 14, periods.name(start, min(start + step, len(periods))))
        _paint(drawing, outlines, values / top, transform=f"translate({x + 8:g} {y + 28:g})")
    _key(drawing, bottom, top, unit)
    return drawing


def _top(values: np.ndarray) -> float:
    """Return the end of the scale. An average region is never darker than the middle shade."""
    return max(values.max(), 2 * values.mean()) or 1


def _fitted(regions: Regions, width: float, most_height: float) -> tuple[np.ndarray, float]:
    """Return the shapes in pixels, centred in a box, and the height that they take."""
    shapes = _flattened(regions)
    west, south, east, north = shapely.total_bounds(shapes)
    scale = min(width / (east - west), most_height / (north - south))
    shapes = shapely.transform(shapes, lambda p: (p - [(east + west) / 2, north]) * [scale, -scale] + [width / 2, 0])
    return shapely.simplify(shapes, 0.4), scale * (north - south)


def _flattened(regions: Regions) -> np.ndarray:
    """Return the shapes in Lambert's equal-area projection around the map's middle. A world map is left as it is."""
    middle = regions.centres.mean(axis=0)
    lon, lat = np.arctan2(middle[1], middle[0]), np.arctan2(middle[2], np.hypot(*middle[:2]))

    def seen_from_above(points: np.ndarray) -> np.ndarray:
        """Return each point's place on the unit sphere: east, north and up from the middle."""
        x, y = np.radians(points[:, 0]) - lon, np.radians(points[:, 1])
        ahead, north = np.cos(y) * np.cos(x), np.sin(y)
        return np.c_[
            np.cos(y) * np.sin(x), np.cos(lat) * north - np.sin(lat) * ahead, np.sin(lat) * north + np.cos(lat) * ahead
        ]

    def projected(points: np.ndarray) -> np.ndarray:
        seen = seen_from_above(points)
        return seen[:, :2] * np.sqrt(2 / (1 + seen[:, 2:]))

    shapes = shapely.segmentize(antimeridian.joined(regions.shapes), 1)
    if seen_from_above(shapely.get_coordinates(shapes))[:, 2].min() < 0:
        return regions.shapes
    return shapely.transform(shapes, projected)


def _outlines(shapes: np.ndarray) -> list[str]:
    parts, shape_of = shapely.get_parts(shapes, return_index=True)
    rings, part_of = shapely.get_rings(parts, return_index=True)
    outlines = [""] * len(shapes)
    for ring, shape in zip(rings, shape_of[part_of], strict=True):
        outlines[shape] += "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in shapely.get_coordinates(ring).tolist()) + "Z"
    return outlines


def _paint(drawing: Drawing, outlines: list[str], shares: np.ndarray, **placing: str) -> None:
    width = 0.4 if len(outlines) <= _MOST_LABELS else 0.05
    for outline, colour in zip(outlines, _colours(shares), strict=True):
        drawing.add("path", d=outline, fill=colour, fill_rule="evenodd", stroke="#555", stroke_width=width, **placing)


def _colours(shares: np.ndarray) -> list[str]:
    channels = [np.interp(shares, np.linspace(0, 1, len(_SHADES)), channel) for channel in _SHADES.T]
    return ["#" + bytes(colour).hex() for colour in np.column_stack(channels).astype(np.uint8)]


def _key(drawing: Drawing, y: float, top: float, unit: str) -> None:
    left, width, steps = WIDTH / 4, WIDTH / 2, 80
    for step, colour in enumerate(_colours((np.arange(steps) + 0.5) / steps)):
        drawing.add("rect", x=left + width * step / steps, y=y + 12, width=width / steps + 0.5, height=12, fill=colour)
    for value, label in axis([0, top]).ticks.items():
        if value <= top:
            drawing.text(left + width * value / top, y + 34, label)
    drawing.text(WIDTH / 2, y + 53, unit)
