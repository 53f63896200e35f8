"""The commands `testbed language` and `testbed usage`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from testbed import Error
from testbed.cli.options import Columns, Encoding, Json, Plugins, Posts, Timezone, method

Languages = Annotated[
    str, typer.Option(metavar="CODES", help="Choose only from these, such as nl,en. By default any language.")
]


def language(
    posts: Posts,
    languages: Languages = "",
    identifier: Annotated[str, typer.Option(metavar="METHOD", help="A name or an inline TOML table.")] = "wordfreq",
    prior: Annotated[
        list[str] | None, typer.Option(metavar="METHOD", help="A prior, or none. Repeatable. By default all five.")
    ] = None,
    combination: Annotated[str, typer.Option(metavar="NAME", help="fixed, learned or post-dependent.")] = (
        "post-dependent"
    ),
    min_confidence: Annotated[float, typer.Option(metavar="P", help="Below this probability, answer und.")] = 0.5,
    train: Annotated[str | None, typer.Option(metavar="FILE", help="Posts with `lang` to train on.")] = None,
    pages: Annotated[str | None, typer.Option(metavar="FILE", help="The `url` and `text` of linked pages.")] = None,
    with_text: Annotated[bool, typer.Option("--with-text", help="Add each post's text to the output.")] = False,
    column: Columns = None,
    timezone: Timezone = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
    plugin: Plugins = None,
) -> None:
    """Write each post's language and a confidence, as CSV. No training is needed."""
    from testbed.formats import column_names, read_posts, write_csv
    from testbed_language.labeller import recommended
    from testbed_language.stream import Stream, read_labelled, read_pages

    settings = {"combination": combination, "min_confidence": min_confidence}
    if prior:
        settings["priors"] = [method(text) for text in prior if text != "none"]
    labeller = recommended(identifier=_limited(method(identifier), languages), **settings)
    options: dict[str, Any] = {"rename": column_names(column), "timezone": timezone, "encoding": encoding}
    linked = read_pages(pages, encoding)
    stream = Stream(read_posts(posts, **options).without_repeats(), linked)
    labels = labeller.label(stream, read_labelled(train, linked, **options) if train else None).labels
    columns = {
        "id": stream.ids.to_pylist(),
        "lang": labels.languages.tolist(),
        "confidence": labels.confidence.round(4).tolist(),
    }
    if with_text:
        columns["text"] = stream.texts.to_pylist()
    rows = zip(*columns.values(), strict=True)
    if as_json:
        print(json.dumps([dict(zip(columns, row, strict=True)) for row in rows]))
    else:
        write_csv(list(columns), rows, sys.stdout)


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
    from testbed.formats import column_names, read_posts
    from testbed.report import print_listing
    from testbed_language import usage_report
    from testbed_language.labeller import recommended
    from testbed_language.usage import usage_by_language

    if output and output.suffix.lower() not in usage_report.SUFFIXES:
        raise Error(f"{output}: the name must end in one of {', '.join(usage_report.SUFFIXES)}")
    labeller = recommended(identifier=_limited("wordfreq", languages))
    table = read_posts(posts, rename=column_names(column), timezone=timezone, encoding=encoding)
    found = usage_by_language(table.without_repeats(), labeller, identify=identify)
    if output:
        usage_report.write(found, output)
    if as_json:
        print(json.dumps(found.describe()))
        return
    shares, counts = usage_report.listings(found)
    print_listing(shares)
    print()
    print_listing(counts)


def _limited(identifier: Any, languages: str) -> Any:
    table = {"name": identifier} if isinstance(identifier, str) else identifier
    codes = languages.replace(",", " ").split()
    return {**table, "languages": codes} if codes and isinstance(table, dict) else table
