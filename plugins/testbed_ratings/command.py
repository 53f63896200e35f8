"""The command `testbed ratings`."""

import json
import logging
import math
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
    terms: Annotated[bool, typer.Option("--terms", help="Show the chosen terms instead of the predictions.")] = False,
    column: Columns = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
    plugin: Plugins = None,
) -> None:
    """Fit on the rated items and predict the others, as CSV, each with a range that holds four times in five."""
    from testbed.formats import column_names, write_csv
    from testbed_ratings.forecast import forecast
    from testbed_ratings.predictor import Predictor
    from testbed_ratings.task import Ratings, terms_listing

    if terms and not posts:
        raise testbed.Error("--terms needs --posts")
    chosen = Predictor.of(method(predictor))
    task = Ratings(
        id_column=id_column,
        rating_column=rating_column,
        ignore=tuple(ignore or ()),
        categories=tuple(category or ()),
        after_release=after_release,
        post_columns=column_names(column),
    )
    data = task.load(testbed.Sources({"items": items, "posts": posts or None}, encoding))
    found, rated = forecast(chosen, data), len(data.rated)
    log.info(
        "on %d rated items, held out in turn: MAE %.3f; the mean has %.3f", rated, found.error, found.error_of_mean
    )
    if posts and not found.fitted.chosen_terms():
        log.info("no terms of the posts are used")
    if rated == len(data.ratings) and not (everything or terms):
        log.info("every item has a rating, so each is predicted from the others")
        everything = True

    columns = ["id", "predicted", "low", "high"] + ["rating"] * everything
    rows = [
        [item, *(round(value + side * found.margin, 3) for side in (0, -1, 1))]
        + [None if math.isnan(rating) else rating] * everything
        for item, value, rating in zip(data.items.ids, found.predicted.tolist(), data.ratings.tolist(), strict=True)
        if everything or math.isnan(rating)
    ]
    if as_json:
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        errors = {"MAE": round(found.error, 4), "MAE_of_mean": round(found.error_of_mean, 4)}
        print(json.dumps({"rated": rated, **errors, "items": records, "terms": found.fitted.chosen_terms()}))
    elif terms:
        from testbed.report import print_listing

        print_listing(terms_listing(found.fitted.chosen_terms()))
    else:
        write_csv(columns, rows, sys.stdout)
