"""`testbed sense intensity`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from testbed import Error
from testbed.cli import options


def intensity(
    posts: options.Posts,
    keywords: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help="Whole words or phrases that mark a hit, between commas. bag* is a prefix."),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Posts with text and hit, to train a classifier of hits.")
    ] = None,
    hit: Annotated[
        str | None,
        typer.Option(metavar="COLUMN[=VALUE]", help="What marks a hit in the labels or, with none, in the posts."),
    ] = None,
    population: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A sample of all posts, which shows when and where people post.")
    ] = None,
    per: Annotated[
        str | None,
        typer.Option(metavar="post|people|none", help="What to divide hits by. By default the best that there is."),
    ] = None,
    by: Annotated[
        str, typer.Option(metavar="hour|day|week", help="Map by local hour of the day, by date or by week.")
    ] = "hour",
    per_author: Annotated[
        int, typer.Option(metavar="N", help="The most posts that an author weighs in an hour or a bin. 0 is no limit.")
    ] = 2,
    regions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="GeoJSON regions, in place of the 48 contiguous US states.")
    ] = None,
    region_name: Annotated[
        str | None, typer.Option(metavar="PROPERTY", help="The GeoJSON property that names a region.")
    ] = None,
    places: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a CSV of profile, region and posts, to audit the places.")
    ] = None,
    known_places: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of profile and region that overrules the geocoder.")
    ] = None,
    column: options.Columns = None,
    timezone: options.Timezone = None,
    sensor: Annotated[str, typer.Option(metavar="METHOD", help="A name or an inline TOML table.")] = "socioscope",
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", metavar="FILE", help="A .csv or .html file, or a folder for both. Repeatable."),
    ] = None,
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Map how often something is posted about, by region and by local hour, day or week.

    The posts need time, text or hit, and lat and lon or profile_location. Times with no offset need --timezone.
    The table goes to standard output as CSV, unless -o names a file for it.
    """
    from testbed.formats import column_names
    from testbed_sensing.intensity.estimation import estimate
    from testbed_sensing.intensity.results import destinations

    files = destinations(output or [])
    for file in [*files, places]:
        options.spare_inputs(file, posts, labels, population, regions, known_places)
    if places and places.resolve() in [file.resolve() for file in files]:
        raise Error(f"--places and -o both name {places}")
    found = estimate(
        posts,
        keywords=keywords or None,
        labels=labels,
        hit=hit,
        population=population,
        per=per,
        by=by,
        per_author=per_author,
        regions=regions,
        region_name=region_name,
        known_places=known_places,
        columns=column_names(column),
        timezone=timezone,
        sensor=options.method(sensor),
        encoding=encoding,
    )
    if places:
        found.save_places(places)
    for file in files:
        found.save(file, f"Intensity in {Path(posts[0]).name}{' and others' * (len(posts) > 1)}")
    if as_json:
        records = [{name: value for name, value in row.items() if name != "unit"} for row in found.records()]
        told = {"unit": found.unit, "facts": found.facts, "notes": found.notes}
        print(json.dumps(told | {"regions": found.regions, "map": records}))
    elif not any(file.suffix.lower() == ".csv" for file in files):
        found.write_csv(sys.stdout)
