"""The command `testbed republished`."""

import json
import shutil
import sys
import textwrap
from typing import Annotated, Any

import typer

import testbed
from testbed.cli import options

_MOST_REPEATS = 5
_TEXTS = "a table with `text`, a collection of documents, a folder of text files, or one such file."


def republished(
    articles: Annotated[str, typer.Argument(metavar="ARTICLES", help=f"The originals: {_TEXTS}")],
    posts: Annotated[str, typer.Argument(metavar="POSTS", help="Where to look for copies, in any of the same forms.")],
    threshold: Annotated[
        float,
        typer.Option(metavar="SCORE", help="From 0 to 1. 0.5 is 50 shared words, or half of a shorter article."),
    ] = 0.5,
    window: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="Keep to posts this near the article's date, such as 12h or 3d."),
    ] = None,
    fold: Annotated[bool, typer.Option(help="List retweets and repeats with their original.")] = True,
    tokenizer: Annotated[str, typer.Option(metavar="METHOD", help="It is given one word at a time.")] = "simple",
    column: options.Columns = None,
    timezone: options.Timezone = None,
    encoding: options.Encoding = "utf-8",
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each copy.")] = False,
    as_trec: Annotated[bool, typer.Option("--trec", help="Print a TREC run.")] = False,
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Find the likely copies of each article, and the passages that they share."""
    from testbed import formats
    from testbed_reuse import finding

    if as_csv + as_json + as_trec > 1:
        raise testbed.Error("choose one of --csv, --json and --trec")
    found = finding.republished(
        articles,
        posts,
        threshold=threshold,
        window=window,
        fold=fold,
        tokenizer=options.method(tokenizer),
        columns=formats.column_names(column),
        timezone=timezone,
        encoding=encoding,
    )
    if as_json:
        print(json.dumps({"threshold": threshold, "articles": found.articles}))
    elif as_csv:
        formats.write_csv(found.COLUMNS, found.rows(), sys.stdout)
    elif as_trec:
        options.write_bytes(formats.write_run(found.to_run(), "republished"))
    else:
        _print_tables(found.articles)


def _print_tables(articles: list[dict[str, Any]]) -> None:
    """Show a copy's source and date, its repeats, and each passage as it has it, by the two ends if that is long."""
    from testbed.report import print_listing

    columns = ["Post", "Score", "Words", "Of article", "Shared passages"]
    for number, article in enumerate(article for article in articles if article["copies"]):
        longest, rows = max(4, *(len(copy["id"]) for copy in article["copies"])), []
        width = max(shutil.get_terminal_size((120, 0)).columns - 32 - longest, 30)
        for copy in article["copies"]:
            lines = [_about(copy).strip()] if _about(copy) else []
            lines += [line for passage in copy["passages"] for line in _ends(passage["post"], width)]
            lines += [f"Repeated in {own['id']}{_about(own)}" for own in copy["repeats"][:_MOST_REPEATS]]
            if len(copy["repeats"]) > _MOST_REPEATS:
                lines[-1] += f" and {len(copy['repeats']) - _MOST_REPEATS:,} more"
            rows.append([copy["id"], copy["score"], copy["words"], f"{copy['share']:.0%}", lines[0]])
            rows += [["", "", "", "", line] for line in lines[1:]]
        sys.stdout.write("\n" * (number > 0))
        print_listing(testbed.Listing(title=f"Copies of {article['id']}{_about(article)}", columns=columns, rows=rows))


def _about(record: dict[str, Any]) -> str:
    known = ", ".join(filter(None, (record["source"], record["date"])))
    return known and f" ({known})"


def _ends(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    opening, closing = (textwrap.wrap(part[: 2 * width], width - 2)[0] for part in (text, text[::-1]))
    rest = text[len(opening) :].strip()
    return [opening, f"  {rest}"] if len(rest) <= width - 2 else [f"{opening} …", f"… {closing[::-1]}"]
