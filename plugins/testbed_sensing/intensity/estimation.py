"""From raw posts to a map, in one call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from testbed_sensing.intensity.bins import IntensitySensor
from testbed_sensing.intensity.results import Estimate
from testbed_sensing.intensity.survey import Survey


def estimate(
    posts: Any,
    *,
    keywords: str | Sequence[str] | None = None,
    labels: Any = None,
    hit: str | None = None,
    population: Any = None,
    per: str | None = None,
    by: str = "hour",
    per_author: int = 2,
    regions: Any = None,
    region_name: str | None = None,
    known_places: Any = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    sensor: Any = "socioscope",
    encoding: str = "utf-8",
) -> Estimate:
    """Map how often something is posted about, by region and by local hour, day or week.

    The arguments are the options of `testbed sense intensity`. Tables may be files, frames or records, `regions` may
    also be a GeoJSON dict or a GeoDataFrame, and `known_places` a dict of profile to region.
    """
    estimator = IntensitySensor.of(sensor)
    words = keywords if keywords is None or isinstance(keywords, str) else ",".join(keywords)
    reading = {"hit": hit, "per": per, "per_author": per_author, "region_name": region_name, "timezone": timezone}
    survey = Survey.parse({"keywords": words, "columns": dict(columns or {}), **reading})
    tables = {"labels": labels, "population": population, "regions": regions, "known_places": known_places}
    seen = survey.read(posts, **tables, by=by, encoding=encoding)
    return Estimate(seen, estimator.apply(seen.bins))
