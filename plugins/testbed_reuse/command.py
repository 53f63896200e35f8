"""The command `testbed republished`."""

import json
import logging
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

import testbed
from testbed.cli import options

if TYPE_CHECKING:
    from testbed_reuse.copies import Copy

log = logging.getLogger("testbed")
Found = Mapping[str, Sequence["Copy"]]
_TEXTS = "a table with `text`, a collection of documents, a folder of text files, or one such file."


def republished(
    articles: Annotated[str, typer.Argument(metavar="ARTICLES", help=f"The originals: {_TEXTS}")],
    posts: Annotated[str, typer.Argument(metavar="POSTS", help="Where to look for copies, in any of the same forms.")],
    threshold: Annotated[
        float,
        typer.Option(metavar="SCORE", help="From 0 to 1. 0.5 is 50 shared words, or half of a shorter article."),
    ] = 0.5,
    tokenizer: Annotated[str, typer.Option(metavar="METHOD", help="It is given one word at a time.")] = "simple",
    column: options.Columns = None,
    encoding: options.Encoding = "utf-8",
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each copy.")] = False,
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Find the likely copies of each article, and the passages that they share."""
    from testbed.formats import column_names
    from testbed_reuse.copies import find_copies
    from testbed_reuse.reading import read_texts

    if as_csv and as_json:
        raise testbed.Error("choose one of --csv and --json")
    if not 0 <= threshold <= 1:
        raise testbed.Error(f"--threshold must be from 0 to 1, not {threshold}")
    chosen = testbed.Tokenizer.of(options.method(tokenizer))
    names, originals = read_texts(articles, {}, encoding)
    ids, texts = read_texts(posts, column_names(column), encoding)
    found = dict(zip(names, find_copies(originals, texts, ids, chosen, threshold), strict=True))
    log.info("%d of %d articles have a copy among %d posts", sum(map(bool, found.values())), len(names), len(ids))
    if as_json:
        records = [{"id": name, "copies": list(map(asdict, copies))} for name, copies in found.items()]
        print(json.dumps({"threshold": threshold, "articles": records}))
    elif as_csv:
        _print_csv(found)
    else:
        _print_tables(found)


def _print_csv(found: Found) -> None:
    from testbed.formats import write_csv

    rows = (
        [name, copy.id, copy.score, copy.words, copy.share, " […] ".join(passage.post for passage in copy.passages)]
        for name, copies in found.items()
        for copy in copies
    )
    write_csv(["article", "post", "score", "words", "share", "passages"], rows, sys.stdout)


def _print_tables(found: Found) -> None:
    """Show each passage as the post has it, by its two ends if it needs more than two lines."""
    from testbed.report import print_listing

    columns = ["Post", "Score", "Words", "Of article", "Shared passages"]
    for number, (name, copies) in enumerate(item for item in found.items() if item[1]):
        width = max(shutil.get_terminal_size((120, 0)).columns - 32 - max(4, *(len(copy.id) for copy in copies)), 30)
        rows = []
        for copy in copies:
            first, *others = (line for passage in copy.passages for line in _ends(passage.post, width))
            rows.append([copy.id, copy.score, copy.words, f"{copy.share:.0%}", first])
            rows += [["", "", "", "", line] for line in others]
        sys.stdout.write("\n" * (number > 0))
        print_listing(testbed.Listing(title=f"Copies of {name}", columns=columns, rows=rows))


def _ends(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    opening, closing = (textwrap.wrap(part[: 2 * width], width - 2)[0] for part in (text, text[::-1]))
    rest = text[len(opening) :].strip()
    return [opening, f"  {rest}"] if len(rest) <= width - 2 else [f"{opening} …", f"… {closing[::-1]}"]
