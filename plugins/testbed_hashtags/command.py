"""The command `testbed hashtags`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from testbed.cli.options import Columns, Encoding, Json, Plugins, Posts, Timezone, method, spare_inputs


def hashtags(
    posts: Posts,
    tag: Annotated[
        list[str] | None,
        typer.Option("--tag", metavar="TAG", help="Show this tag's translations and topic. Repeatable."),
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="The rows of each table.")] = 15,
    last: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Count only the end of the stream, such as 6h.")
    ] = None,
    min_uses: Annotated[int, typer.Option(metavar="N", min=1, help="Leave out tags that are in fewer posts.")] = 3,
    translator: Annotated[str, typer.Option(metavar="METHOD", help="A name or an inline TOML table.")] = "joint",
    identifier: Annotated[
        str, typer.Option(metavar="METHOD", help="Names the language of posts with no `lang`; or none.")
    ] = "wordfreq",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Also write every tag to this CSV file.")
    ] = None,
    column: Columns = None,
    timezone: Timezone = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
    plugin: Plugins = None,
) -> None:
    """Count what is trending, with the spellings and translations of a tag as one, and find the topics."""
    from testbed.formats import column_names
    from testbed.report import print_listing
    from testbed_hashtags import trending

    spare_inputs(output, posts)
    trends = trending.hashtags(
        posts,
        last=last,
        min_uses=min_uses,
        translator=method(translator),
        identifier=method(identifier),
        columns=column_names(column),
        timezone=timezone,
        encoding=encoding,
    )
    asked = [trends.tag(name) for name in tag or ()]
    if output:
        _write(output, trends.rows())
    if as_json:
        tags = asked or trends.tags()
        clusters, topics = _holding(tags, trends.clusters(), "cluster"), _holding(tags, trends.topics(), "topic")
        print(json.dumps({"posts": trends.posts, "tags": tags, "clusters": clusters, "topics": topics}))
    elif trends.stream.tags:
        listings = [listing for name in tag or () for listing in trends.about(name)] or trends.overview(top)
        for number, listing in enumerate(listings):
            sys.stdout.write("\n" * (number > 0))
            print_listing(listing)


def _holding(tags: list[dict[str, Any]], groups: list[dict[str, Any]], kind: str) -> list[dict[str, Any]]:
    names = {tag[kind] for tag in tags}
    return [group for group in groups if group[kind] in names]


def _write(path: Path, rows: list[dict[str, Any]]) -> None:
    from testbed.formats import atomic_write, write_csv
    from testbed_hashtags.trending import COLUMNS

    with atomic_write(path) as stream:
        write_csv(COLUMNS, ([row[name] for name in COLUMNS] for row in rows), stream)
