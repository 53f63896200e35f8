"""Regions shaded by a value, as SVG."""

from __future__ import annotations

import numpy as np
import shapely

from testbed.report import Drawing, axis
from testbed_sensing.intensity.regions import Regions

WIDTH = 960
_KEY_HEIGHT = 64
_MOST_LABELS = 60
_SPELL = 4  # hours in each small map
_SHADES = np.array([(255, 255, 204), (254, 217, 118), (253, 141, 60), (227, 26, 28), (128, 0, 38)])
"""From yellow to red, after ColorBrewer's YlOrRd."""


def day_map(regions: Regions, intensity: np.ndarray, unit: str) -> Drawing:
    """Draw each region's mean. The scale starts at zero, so that a flat map looks flat."""
    (shapes, height), means = _fitted(regions, WIDTH, 560), intensity.mean(axis=1)
    drawing, top = Drawing(WIDTH, height + _KEY_HEIGHT), means.max() or 1
    _paint(drawing, _outlines(shapes), means / top)
    if len(regions) <= _MOST_LABELS:
        middles = shapely.get_point(shapely.maximum_inscribed_circle(shapes, 1), 0)
        for name, middle, mean in zip(regions.names, middles, means, strict=True):
            drawing.text(middle.x, middle.y, name[:14], font_size=10, fill="white" if mean > 0.7 * top else "black")
    _key(drawing, height, top, unit)
    return drawing


def spell_maps(regions: Regions, intensity: np.ndarray, unit: str) -> Drawing:
    """Draw a small map for every four hours, all on one scale."""
    shapes, height = _fitted(regions, WIDTH / 3 - 16, 240)
    spells = intensity.reshape(len(regions), -1, _SPELL).mean(axis=2)
    outlines, top, row_height = _outlines(shapes), spells.max() or 1, height + 32
    drawing = Drawing(WIDTH, 2 * row_height + _KEY_HEIGHT)
    for number, values in enumerate(spells.T):
        x, y = number % 3 * WIDTH / 3, number // 3 * row_height
        drawing.text(x + WIDTH / 6, y + 14, f"{number * _SPELL:02}:00 to {(number + 1) * _SPELL:02}:00")
        _paint(drawing, outlines, values / top, transform=f"translate({x + 8:g} {y + 28:g})")
    _key(drawing, 2 * row_height, top, unit)
    return drawing


def _fitted(regions: Regions, width: float, most_height: float) -> tuple[np.ndarray, float]:
    """Return the shapes in pixels, centred in a box, and the height that they take."""
    shapes = _flattened(regions)
    west, south, east, north = shapely.total_bounds(shapes)
    scale = min(width / (east - west), most_height / (north - south))
    shapes = shapely.transform(shapes, lambda p: (p - [(east + west) / 2, north]) * [scale, -scale] + [width / 2, 0])
    return shapely.simplify(shapes, 0.4), scale * (north - south)


def _flattened(regions: Regions) -> np.ndarray:
    """Return the shapes with true proportions at the middle latitude, in one piece across the date line."""
    x, y, z = regions.centres.mean(axis=0)
    middle, squeeze = np.degrees(np.arctan2(y, x)), np.cos(np.arctan2(z, np.hypot(x, y)))
    if np.ptp(regions.plane[:, 0]) / squeeze > np.pi:  # a map of the world is cut where its shapes are
        return regions.shapes
    return shapely.transform(regions.shapes, lambda p: np.c_[((p[:, 0] - middle + 180) % 360 - 180) * squeeze, p[:, 1]])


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
