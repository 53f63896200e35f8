"""Shapes that cross 180° of longitude.

Files give them in three ways: cut in two at ±180, with longitudes past 180, or with an edge that jumps from 179 to
-179. All are kept in the first form, in which points are looked up.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely


def turned(shapes: Any, turns: int) -> Any:
    """Return the shapes, moved east by whole turns of the globe."""
    return shapely.transform(shapes, lambda points: points + np.array([360 * turns, 0]))


def split(shape: Any) -> Any:
    """Return a valid shape between -180 and 180."""
    west, _, east, _ = shape.bounds
    if east - west <= 180 and max(-west, east) <= 180:
        return _valid(shape)
    polygons = [part for part in shapely.get_parts(shapely.get_parts(shape)) if isinstance(part, shapely.Polygon)]
    whole = [_valid(_unwrapped(polygon)) for polygon in polygons]
    globe = shapely.box(-180, -90, 180, 90)
    pieces = shapely.get_parts([turned(part, turns) & globe for part in whole for turns in (-1, 0, 1)])
    return shapely.union_all(pieces[shapely.area(pieces) > 0])


def joined(shapes: np.ndarray) -> np.ndarray:
    """Return the shapes with each in one piece, past 180 where that is narrower."""
    found, bounds = shapes.copy(), shapely.bounds(shapes)
    for number in np.flatnonzero(bounds[:, 2] - bounds[:, 0] > 180):
        parts = [turned(part, int(part.bounds[2] <= 0)) for part in shapely.get_parts(shapes[number])]
        west, _, east, _ = shapely.total_bounds(parts)
        if east - west < bounds[number, 2] - bounds[number, 0]:
            found[number] = shapely.union_all(shapely.make_valid(parts))
    return found


def _valid(shape: Any) -> Any:
    return shapely.make_valid(shape, method="structure", keep_collapsed=False)


def _unwrapped(polygon: Any) -> Any:
    """Take each edge the short way round, unless the polygon holds a pole or girds the globe."""
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(polygon)]
    for ring in rings:
        ring[:, 0] = np.unwrap(ring[:, 0], period=360)
        if abs(ring[0, 0] - ring[-1, 0]) > 180 or np.ptp(ring[:, 0]) == 0:
            return polygon
        ring[:, 0] += 360 * np.round((rings[0][:, 0].mean() - ring[:, 0].mean()) / 360)
    return shapely.Polygon(rings[0], rings[1:]) if rings else polygon
