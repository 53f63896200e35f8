"""The regions of a map: their shapes, neighbours, clocks and populations."""

from __future__ import annotations

import functools
import gzip
import json
import os
import unicodedata
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import shapely
import tzfpy

from testbed import InputError
from testbed.formats import read_text
from testbed_sensing.intensity import antimeridian

NOWHERE, OUTSIDE = -1, -2
"""In place of a region's number: nothing says where a post is from, or it is from somewhere off the map."""

MAX_REGIONS = 10_000
_NAME_PROPERTIES = ("region", "postal", "stusps", "name", "id", "geoid", "code")
_GAP = 1e-3  # degrees: shapes that were simplified one by one leave slivers between them
SHORE = 0.1  # degrees: coordinates are often rounded to this, which moves coastal towns out to sea


@dataclass(frozen=True, eq=False)
class Regions:
    """Named shapes in longitude and latitude. Each keeps one clock."""

    names: tuple[str, ...]
    shapes: np.ndarray
    zones: tuple[str, ...]
    people: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.names)

    @functools.cached_property
    def centres(self) -> np.ndarray:
        """Each region's centroid, as a point on the unit sphere."""
        lon, lat = np.radians(shapely.get_coordinates(shapely.centroid(antimeridian.joined(self.shapes)))).T
        return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    @functools.cached_property
    def plane(self) -> np.ndarray:
        """Each region's distance east and north of the map's middle, in radians."""
        x, y, z = self.centres.T
        lon, lat = np.angle((x + 1j * y) * np.conj(np.mean(x + 1j * y))), np.arcsin(z)
        return np.column_stack([lon * np.cos(lat.mean()), lat - lat.mean()])

    @functools.cached_property
    def neighbours(self) -> np.ndarray:
        """The pairs of regions that share a border, each once. A corner is no border."""
        shapes = shapely.simplify(self.shapes, _GAP / 4)
        seam = np.flatnonzero(shapely.bounds(shapes)[:, 0] < _GAP - 180)  # these also lie east of 180°
        shapes, region = np.r_[shapes, antimeridian.turned(shapes[seam], 1)], np.r_[np.arange(len(self)), seam]
        pairs = shapely.STRtree(shapes).query(shapes, "dwithin", _GAP).T
        pairs = pairs[region[pairs[:, 0]] < region[pairs[:, 1]]]
        shared = shapely.intersection(*shapes[pairs.T])
        return np.unique(region[pairs[shapely.get_type_id(shared) != shapely.GeometryType.POINT]], axis=0)

    def at(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Return the number of the region that holds each point, or `OUTSIDE`."""
        found = np.full(len(lat), OUTSIDE)
        region, point = shapely.STRtree(shapely.points(lon, lat)).query(self.shapes, "intersects")
        found[point] = region
        return found


@dataclass(frozen=True, eq=False)
class States(Regions):
    """The 48 contiguous US states, with their coastal waters."""

    district: Any = None

    def at(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        found = super().at(lat, lon)
        missed = np.flatnonzero((found == OUTSIDE) & ~shapely.intersects_xy(self.district, lon, lat))
        point, state = shapely.STRtree(self.shapes).query_nearest(shapely.points(lon[missed], lat[missed]), SHORE)
        for row, near in zip(missed[point], state, strict=True):
            if _countries_of_zones().get(tzfpy.get_tz(lon[row], lat[row]), "US") == "US":
                found[row] = near
        return found


@functools.cache
def states() -> States:
    """Return the default regions, named by postal code."""
    packed = Path(__file__).parent / "data" / "states.geojson.gz"
    features = {feature["id"]: feature for feature in json.loads(gzip.decompress(packed.read_bytes()))["features"]}
    district = _shape(features.pop("DC"))
    return States(**vars(_regions(list(features.values()), "id")), district=district)


def read_regions(source: Any, key: str | None = None, encoding: str = "utf-8") -> Regions:
    """Read GeoJSON polygons, named by the property `key`, from a file, a dict or a GeoDataFrame. None is the states."""
    if source is None:
        return states()
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    try:
        content = (
            json.loads(read_text(path, encoding=encoding)) if path else getattr(source, "__geo_interface__", source)
        )
    except json.JSONDecodeError as error:
        raise InputError(f"this is not GeoJSON: {error.msg}", path, error.lineno) from None
    except RecursionError:
        raise InputError("this is not GeoJSON: it is nested too deeply", path) from None
    features = content.get("features", [content]) if isinstance(content, dict) else None
    if not isinstance(features, list) or not features or not all(isinstance(item, dict) for item in features):
        raise InputError("this is not a GeoJSON FeatureCollection with at least one feature", path)
    if len(features) > MAX_REGIONS:
        raise InputError(f"there are {len(features):,} regions, and the limit is {MAX_REGIONS:,}", path)
    try:
        return _regions(features, key)
    except ValueError as error:
        raise InputError(str(error), path) from None


def _regions(features: list[dict[str, Any]], key: str | None) -> Regions:
    properties = [_properties(feature) for feature in features]
    names = _names(properties, key)
    shapes, zones, people = [], [], []
    for name, feature, given in zip(names, features, properties, strict=True):
        try:
            shapes.append(_shape(feature))
            zones.append(_zone(given.get("timezone"), shapes[-1]))
            people.append(_people(given.get("population")))
        except ValueError as error:
            raise ValueError(f"region {name}: {error}") from None
    if None in people and any(people):
        raise ValueError(f"region {names[people.index(None)]} has no population, though others have one")
    return Regions(names, np.array(shapes), tuple(zones), np.array(people) if any(people) else None)


def _properties(feature: dict[str, Any]) -> dict[str, Any]:
    given = feature.get("properties")
    named = {name.lower(): value for name, value in given.items()} if isinstance(given, dict) else {}
    return {"id": feature.get("id")} | named


def _names(properties: list[dict[str, Any]], key: str | None) -> tuple[str, ...]:
    """Return the values of `key` or else of the first usual property, or any other, that tells all regions apart."""
    others = [name for name in properties[0] if name not in ("population", "timezone")]
    for candidate in [key.lower()] if key else [*_NAME_PROPERTIES, *others]:
        values = [given.get(candidate) for given in properties]
        names = tuple(unicodedata.normalize("NFC", str(value).strip()) for value in values)
        if None not in values and all(names) and len({name.casefold() for name in names}) == len(names):
            return names
    cause = f"the property {key!r} does not give" if key else "no property gives"
    known = ", ".join(name for name, value in properties[0].items() if value is not None) or "none"
    raise ValueError(f"{cause} each region a name of its own. The properties are: {known}")


def _shape(feature: dict[str, Any]) -> Any:
    try:
        shape = shapely.from_geojson(json.dumps(feature.get("geometry")))
    except shapely.errors.ShapelyError as error:
        raise ValueError(f"its geometry cannot be read: {error}") from None
    if np.any(np.abs(shape.bounds) > [360.01, 90.01, 360.01, 90.01]):
        raise ValueError("its coordinates are not longitude and latitude in degrees")
    shape = antimeridian.split(shape)
    if not shape.area > 0:
        raise ValueError("its geometry is no polygon")
    return shape


def _zone(given: Any, shape: Any) -> str:
    inside = shape.representative_point()
    name = str(given or tzfpy.get_tz(inside.x, inside.y))
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"its timezone {name!r} is no IANA name such as America/Chicago") from None


def _people(given: Any) -> float | None:
    if given is None:
        return None
    if not str(given).replace(".", "", 1).isdecimal():
        raise ValueError(f"its population {given!r} is not a number of people")
    return float(given)


@functools.cache
def _countries_of_zones() -> dict[str, str]:
    lines = (resources.files("tzdata.zoneinfo") / "zone.tab").read_text(encoding="utf-8").splitlines()
    return {line.split("\t")[2]: line[:2] for line in lines if not line.startswith("#")}
