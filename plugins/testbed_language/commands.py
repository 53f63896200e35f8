"""The commands `testbed language` and `testbed usage`."""

import json
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from testbed.cli.options import Columns, Encoding, Json, Plugins, Posts, Timezone, method

Languages = Annotated[
    str, typer.Option(metavar="CODES", help="Choose only from these, such as nl,en. By default any language.")
]


def language(
    posts: Posts,
    languages: Languages = "",
    identifier: Annotated[str, typer.Option(metavar="METHOD", help="A name or an inline TOML table.")] = "wordfreq",
    prior: Annotated[
        list[str] | None, typer.Option(metavar="METHOD", help="A prior, or none. Repeatable. By default all six.")
    ] = None,
    combination: Annotated[str, typer.Option(metavar="NAME", help="fixed, learned or post-dependent.")] = (
        "post-dependent"
    ),
    min_confidence: Annotated[float, typer.Option(metavar="P", help="Below this probability, answer und.")] = 0.5,
    train: Annotated[str | None, typer.Option(metavar="FILE", help="Posts with `lang` to train on.")] = None,
    pages: Annotated[str | None, typer.Option(metavar="FILE", help="The `url` and `text` of linked pages.")] = None,
    with_name: Annotated[bool, typer.Option("--with-name", help="Add each language's English name.")] = False,
    with_text: Annotated[bool, typer.Option("--with-text", help="Add each post's text to the output.")] = False,
    column: Columns = None,
    timezone: Timezone = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
    plugin: Plugins = None,
) -> None:
    """Write each post's language and a confidence, as CSV. No training is needed."""
    from testbed.formats import column_names, write_csv
    from testbed_language import api

    found = api.label(
        posts,
        languages=languages,
        identifier=method(identifier),
        priors=[method(text) for text in prior if text != "none"] if prior else None,
        combination=combination,
        min_confidence=min_confidence,
        train=train,
        pages=pages,
        with_name=with_name,
        with_text=with_text,
        columns=column_names(column),
        timezone=timezone,
        encoding=encoding,
    )
    if as_json:
        print(json.dumps(found.records()))
    else:
        write_csv(list(found.columns), zip(*found.columns.values(), strict=True), sys.stdout)
        logging.getLogger("testbed").info("%s", found)


def usage(
    posts: Posts,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the plot: .html (with tables), .png, .svg or .pdf."),
    ] = None,
    identify: Annotated[
        bool, typer.Option("--identify", help="Identify every post's language, even where `lang` gives one.")
    ] = False,
    languages: Languages = "",
    column: Columns = None,
    timezone: Timezone = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Compare the use of hashtags, links, mentions and replies between languages."""
    from testbed.formats import column_names
    from testbed.report import print_listing
    from testbed_language import api, usage_report

    if output:
        usage_report.check_name(output)
    found = api.usage(
        posts,
        identify=identify,
        languages=languages,
        columns=column_names(column),
        timezone=timezone,
        encoding=encoding,
    )
    if output:
        found.save(output)
    if as_json:
        print(json.dumps(found.describe()))
        return
    shares, counts = usage_report.listings(found)
    print_listing(shares)
    print()
    print_listing(counts)
