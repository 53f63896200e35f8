"""The command `testbed hashtags`."""

import json
import logging
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import testbed
from testbed.cli.options import Columns, Encoding, Json, Plugins, Posts, Timezone, method, spare_inputs

if TYPE_CHECKING:
    from testbed_hashtags.stream import Identify, Stream

log = logging.getLogger("testbed")


def hashtags(
    posts: Posts,
    tag: Annotated[
        list[str] | None,
        typer.Option("--tag", metavar="TAG", help="Show this tag's translations and cluster. Repeatable."),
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
    """Translate and cluster hashtags, and count what is trending before and after merging them."""
    from testbed.formats import column_names, parse_duration, read_posts
    from testbed.report import print_listing
    from testbed_hashtags.stream import Stream
    from testbed_hashtags.translator import Translator
    from testbed_hashtags.trending import Trends

    chosen, identify = Translator.of(method(translator)), _identifier(identifier)
    window = None if last is None else parse_duration(last)
    spare_inputs(output, posts)
    table = read_posts(posts, rename=column_names(column), timezone=timezone, encoding=encoding).without_repeats()
    stream = Stream.of(table, min_uses, identify)
    asked = [_position(name, stream, min_uses) for name in tag or ()]
    if window is not None and all(map(math.isnan, stream.times)):
        raise testbed.Error("--last needs posts that have a time")
    if not stream.tags:
        log.info("no hashtag is in %d or more posts; --min-uses sets that number", min_uses)
    trends = Trends(stream, chosen.checked_group(stream), window)
    if output:
        _write(output, trends.tags())
    if as_json:
        tags = [trends.tag(position) for position in asked] or trends.tags()
        shown = {record["cluster"] for record in tags}
        clusters = [record for record in trends.clusters() if record["cluster"] in shown]
        print(json.dumps({"posts": len(table), "tags": tags, "clusters": clusters}))
    elif stream.tags:
        listings = [listing for position in asked for listing in trends.about(position)] or trends.overview(top)
        for number, listing in enumerate(listings):
            sys.stdout.write("\n" * (number > 0))
            print_listing(listing)


def _identifier(given: str) -> "Identify | None":
    """The identifier is loaded only if some post needs it."""

    def identify(texts: Any) -> Any:
        found: Any = testbed.find_method("identifier", method(given))
        with testbed.blame(found):
            return found.label(texts)

    return None if given == "none" else identify


def _position(written: str, stream: "Stream", min_uses: int) -> int:
    import difflib

    from testbed_hashtags.words import tag_name

    if (name := tag_name(written)) in stream.tags:
        return stream.tags.index(name)
    close = ", ".join(f"#{tag}" for tag in difflib.get_close_matches(name, stream.tags))
    raise testbed.Error(f"#{name} is not in {min_uses} or more posts (--min-uses)" + f". Close: {close}" * bool(close))


def _write(path: Path, records: list[dict[str, Any]]) -> None:
    from testbed.formats import atomic_write, write_csv

    columns = ["tag", "lang", "posts", "cluster", "cluster_posts"]
    rows = (
        [*(record[name] for name in columns), " ".join(other["tag"] for other in record["translations"])]
        for record in records
    )
    with atomic_write(path) as stream:
        write_csv([*columns, "translations"], rows, stream)
