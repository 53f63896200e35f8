"""`testbed sense intensity`."""

from pathlib import Path
from typing import Annotated

import typer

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
    regions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="GeoJSON regions, in place of the 48 contiguous US states.")
    ] = None,
    region_name: Annotated[
        str | None, typer.Option(metavar="PROPERTY", help="The GeoJSON property that names a region.")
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
    """Map how often something is posted about, by region and local hour.

    The posts need time, text or hit, and lat and lon or profile_location. Times with no offset need --timezone.
    The table goes to standard output as CSV, unless -o names a file for it.
    """
    from testbed.formats import column_names
    from testbed_sensing.intensity import results
    from testbed_sensing.intensity.bins import IntensitySensor
    from testbed_sensing.intensity.survey import Survey

    files = results.destinations(output or [])
    for file in files:
        options.spare_inputs(file, posts, labels, population, regions)
    estimator = IntensitySensor.of(options.method(sensor))
    reading = {"hit": hit, "per": per, "region_name": region_name, "timezone": timezone}
    survey = Survey.parse(
        {"keywords": ",".join(keywords) if keywords else None, "columns": column_names(column), **reading}
    )
    seen = survey.read(posts, labels=labels, population=population, regions=regions, encoding=encoding)
    title = f"Intensity in {Path(posts[0]).name}{' and others' * (len(posts) > 1)}"
    results.write(seen, estimator.apply(seen.bins), files, title, as_json)
