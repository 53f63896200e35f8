"""Planted raw posts, drawn one by one without the plugin's simulator, and small maps."""

import csv
import json
import math
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import shapely

from testbed_sensing.intensity.regions import states


def save(path, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)
    return path


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A folder of posts.csv, with about 5,000 hits under a crest that travels west, and truth.csv."""
    folder, draw, regions = tmp_path_factory.mktemp("planted"), random.Random(5), states()
    inside = shapely.get_coordinates(shapely.point_on_surface(regions.shapes)).tolist()

    def share(state, hour):
        return 0.12 * (1 + 0.7 * math.cos(2 * math.pi * (hour / 24 + inside[state][0] / 50)))

    rows = [["time", "hit", "lat", "lon", "profile_location"]]
    for state in draw.choices(range(48), regions.people**0.8, k=42_000):
        hour = int(draw.triangular(-4, 24, 19) % 24)
        local = datetime(2023, 1, 1, hour, draw.randrange(60)) + timedelta(days=draw.randrange(365))
        time = local.replace(tzinfo=ZoneInfo(regions.zones[state])).astimezone(UTC).isoformat()
        lon, lat = inside[state] if draw.random() < 0.03 else ("", "")
        named = regions.names[state if draw.random() < 0.85 else draw.randrange(48)]
        profile = f"Smallville, {named}" if draw.random() < 0.485 else draw.choice(["", "Hogwarts", "0,0"])
        rows.append([time, int(draw.random() < share(state, hour)), lat, lon, profile])
    save(folder / "posts.csv", rows)
    save(folder / "hits.csv", [rows[0], *(row for row in rows[1:] if row[1])])
    truth = [[name, hour, share(state, hour)] for state, name in enumerate(regions.names) for hour in range(24)]
    save(folder / "truth.csv", [["region", "hour", "intensity"], *truth])
    return folder


@pytest.fixture
def squares(write):
    """Write GeoJSON of one-degree squares: `squares({name: (west, south)})`, with properties for all."""

    def call(corners, **properties):
        features = [
            {"properties": {"name": name, **properties}, "geometry": shapely.box(x, y, x + 1, y + 1).__geo_interface__}
            for name, (x, y) in corners.items()
        ]
        return write("regions.geojson", json.dumps({"type": "FeatureCollection", "features": features}))

    return call
