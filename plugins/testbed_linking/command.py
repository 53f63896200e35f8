"""The command `testbed link`."""

import json
import sys
from typing import Annotated, Any

import typer

import testbed
from testbed.cli import options


def link(
    articles: Annotated[
        str, typer.Argument(metavar="ARTICLES", help="A table with title and text, or text files of an article each.")
    ],
    posts: options.Posts,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="The most posts that an article gets.")] = 10,
    min_similarity: Annotated[
        float, typer.Option(metavar="COSINE", min=0, max=1, help="Leave out posts that are less like the article.")
    ] = 0.2,
    window: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="Keep to posts this near the article's date, such as 12h or 3d."),
    ] = None,
    fold: Annotated[bool, typer.Option(help="List retweets and repeats with their original.")] = True,
    tokenizer: Annotated[
        str | None, typer.Option(metavar="METHOD", help="By default tweet, with English stems and only words.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Also order posts by a neural model's vectors: a hub name or a folder."),
    ] = None,
    column: options.Columns = None,
    timezone: options.Timezone = None,
    encoding: options.Encoding = "utf-8",
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each link.")] = False,
    as_trec: Annotated[bool, typer.Option("--trec", help="Print a TREC run.")] = False,
    as_json: options.Json = False,
    plugin: options.Plugins = None,
) -> None:
    """Find the posts that discuss each article, and the query models that found them. No judgments are needed."""
    from testbed import formats
    from testbed_linking import links

    if as_csv + as_json + as_trec > 1:
        raise testbed.Error("choose one of --csv, --json and --trec")
    found = links.link(
        articles,
        posts,
        top=top,
        min_similarity=min_similarity,
        window=window,
        fold=fold,
        tokenizer=tokenizer and options.method(tokenizer),
        model=model,
        columns=formats.column_names(column),
        timezone=timezone,
        encoding=encoding,
    )
    if as_json:
        print(json.dumps({"articles": found.articles}))
    elif as_csv:
        formats.write_csv(found.COLUMNS, found.rows(), sys.stdout)
    elif as_trec:
        options.write_bytes(formats.write_run(found.to_run(), "link"))
    else:
        _print_tables(found.articles)


def _print_tables(articles: list[dict[str, Any]]) -> None:
    """Columns that no post of an article fills are left out."""
    from testbed.report import print_listing

    for number, article in enumerate(article for article in articles if article["posts"]):
        rows = [
            {
                "Post": post["id"],
                "Similarity": post["similarity"],
                "Source": post["source"] or "",
                "Date": (post["date"] or "")[:16].replace("T", " "),
                "Repeats": len(post["repeats"]) or "",
                "Found by": " ".join(post["found_by"]),
                "Text": " ".join(post["text"].split()),
            }
            for post in article["posts"]
        ]
        columns = [name for name in rows[0] if any(row[name] != "" for row in rows)]
        about = ", ".join(filter(None, (article["source"], article["date"])))
        title = " ".join([article["id"], *article["title"].split()]) + f" ({about})" * bool(about)
        sys.stdout.write("\n" * (number > 0))
        print_listing(testbed.Listing(title=title, columns=columns, rows=[[row[c] for c in columns] for row in rows]))
