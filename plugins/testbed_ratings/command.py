"""The command `testbed ratings`."""

import json
import logging
import sys
from typing import Annotated

import typer

import testbed
from testbed.cli.options import Columns, Encoding, Json, Plugins, method

log = logging.getLogger("testbed")


def ratings(
    items: Annotated[
        list[str], typer.Argument(metavar="ITEMS...", help="Tables of items. Those with no rating are predicted.")
    ],
    posts: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Posts with `item`, `text` and any `channel`. Repeatable.")
    ] = None,
    predictor: Annotated[str, typer.Option(metavar="METHOD", help="A name or an inline TOML table.")] = "kernel",
    id_column: Annotated[str, typer.Option(metavar="NAME", help="The column of ids.")] = "",
    rating_column: Annotated[str, typer.Option(metavar="NAME", help="The column to predict.")] = "",
    ignore: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave a column out. Repeatable.")] = None,
    category: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A column whose numbers are labels. Repeatable.")
    ] = None,
    after_release: Annotated[
        bool, typer.Option("--after-release", help="Use takings, votes, awards and other ratings too.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="List the rated items too, each predicted without its own rating.")
    ] = False,
    why: Annotated[bool, typer.Option("--why", help="Add the columns and terms that drove each prediction.")] = False,
    terms: Annotated[bool, typer.Option("--terms", help="Show the chosen terms instead of the predictions.")] = False,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
    plugin: Plugins = None,
) -> None:
    """Fit on the rated items and predict the others, as CSV, each with a range that holds four times in five."""
    from testbed.formats import column_names, write_csv
    from testbed_ratings import predict

    if terms and not posts:
        raise testbed.Error("--terms needs --posts")
    found = predict(
        items,
        posts or None,
        predictor=method(predictor),
        id_column=id_column,
        rating_column=rating_column,
        ignore=ignore or (),
        categories=category or (),
        after_release=after_release,
        everything=everything,
        why=why,
        columns=column_names(column),
        encoding=encoding,
    )
    rated, records = len(found.data.rated), found.records()
    log.info(
        "on %d rated items, held out in turn: MAE %.3f; the mean has %.3f", rated, found.error, found.error_of_mean
    )
    if terms and not found.terms:
        log.info("no single term of the posts separates high from low ratings")
    if found.everything and not (everything or terms):
        log.info("every item has a rating, so each is predicted from the others")

    if as_json:
        errors = {"MAE": round(found.error, 4), "MAE_of_mean": round(found.error_of_mean, 4)}
        print(json.dumps({"rated": rated, **errors, "items": records, "terms": found.terms}))
    elif terms:
        from testbed.report import print_listing
        from testbed_ratings.task import terms_listing

        print_listing(terms_listing(found.terms))
    else:
        write_csv(list(records[0]), [list(record.values()) for record in records], sys.stdout)
