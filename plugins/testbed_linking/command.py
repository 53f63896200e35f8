"""The command `testbed link`."""

import json
import logging
import sys
from typing import Annotated, Any

import typer

import testbed
from testbed.cli.options import Columns, Encoding, Json, Plugins, method

log = logging.getLogger("testbed")


def link(
    articles: Annotated[
        str, typer.Argument(metavar="ARTICLES", help="A table with title and text, or text files of an article each.")
    ],
    posts: Annotated[
        list[str], typer.Argument(metavar="POSTS...", help="Files or folders of posts: tables, or tweets from Twitter.")
    ],
    top: Annotated[int, typer.Option(metavar="N", min=1, help="The most posts that an article gets.")] = 10,
    min_similarity: Annotated[
        float, typer.Option(metavar="COSINE", min=0, max=1, help="Leave out posts that are less like the article.")
    ] = 0.2,
    tokenizer: Annotated[
        str | None, typer.Option(metavar="METHOD", help="By default tweet, with English stems and only words.")
    ] = None,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each link.")] = False,
    as_json: Json = False,
    plugin: Plugins = None,
) -> None:
    """Find the posts that discuss each article, and the query models that found them. No judgments are needed."""
    from testbed.formats import column_names, read_posts
    from testbed_linking.links import TOKENIZER, find_links
    from testbed_linking.reading import read_articles

    if as_csv and as_json:
        raise testbed.Error("choose one of --csv and --json")
    chosen, topics = (
        testbed.Tokenizer.of(method(tokenizer) if tokenizer else TOKENIZER),
        read_articles(articles, encoding),
    )
    table = read_posts(posts, rename=column_names(column), encoding=encoding)
    records = find_links(topics, table, chosen, top, min_similarity)
    if alone := sum(not record["posts"] for record in records):
        log.info("%d of %d articles have no post that is like them; --min-similarity sets the bar", alone, len(records))
    if as_json:
        print(json.dumps({"articles": records}))
    elif as_csv:
        _print_csv(records)
    else:
        _print_tables(records)


def _print_csv(records: list[dict[str, Any]]) -> None:
    from testbed.formats import write_csv

    rows = (
        [record["id"], rank, post["id"], post["score"], post["similarity"], " ".join(post["found_by"]), post["text"]]
        for record in records
        for rank, post in enumerate(record["posts"], 1)
    )
    write_csv(["article", "rank", "post", "score", "similarity", "found_by", "text"], rows, sys.stdout)


def _print_tables(records: list[dict[str, Any]]) -> None:
    from testbed.report import print_listing

    for number, record in enumerate(record for record in records if record["posts"]):
        rows = [
            [post["id"], post["similarity"], " ".join(post["found_by"]), " ".join(post["text"].split())]
            for post in record["posts"]
        ]
        title = " ".join([record["id"], *record["title"].split()])
        sys.stdout.write("\n" * (number > 0))
        print_listing(testbed.Listing(title=title, columns=["Post", "Similarity", "Found by", "Text"], rows=rows))
