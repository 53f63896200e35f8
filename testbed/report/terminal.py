"""Results as plain text, on standard output, and in a notebook."""

import html
import os
import shutil
import sys
import textwrap
from collections.abc import Sequence

from testbed.analysis.result import Result
from testbed.core.exhibits import Listing
from testbed.core.text import printable
from testbed.report import details, overview, tables
from testbed.report.layout import Layout


def print_listing(listing: Listing) -> None:
    """Print a table with its title and note. Control characters in it are shown, not obeyed."""
    print(tables.listing_text(listing))


def print_result(results: Result | Sequence[Result], layout: Layout | None = None) -> None:
    """Print one comparison in full, or several as one table. On a terminal it is coloured, and fits the width."""
    layout = layout or Layout()
    results = layout.apply([results] if isinstance(results, Result) else results)
    width = shutil.get_terminal_size((sys.maxsize, 0)).columns
    if len(results) == 1:
        text = "\n\n".join(filter(None, [result_text(results[0], width), _wrapped(layout.caption or "", width)]))
    else:
        listings = details.score_listings(overview.table(results, list(map(layout.name, layout.systems))))
        for label, result in zip(overview.labels(results), results, strict=True):
            if (listing := details.corrections_listing(result)).rows:
                listings.append(listing.model_copy(update={"title": f"{label}: {listing.title}"}))
        caption = _wrapped(layout.caption or overview.caption(results, bold=False), width)
        text = "\n\n".join([*(_fitted(listing, width) for listing in listings), caption])
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.name == "posix":
        for mark, colour in ((tables.BETTER, 32), (tables.WORSE, 31)):
            text = text.replace(mark, f"\x1b[{colour}m{mark}\x1b[0m")
    print(text)


def result_text(result: Result, width: int = sys.maxsize) -> str:
    """Return a result as plain text, for a screen of some width."""
    shown = [_fitted(listing, width) for listing in _listings(result)]
    remarks = "\n".join(_wrapped(line, width) for line in [*tables.legend(result), *result.notes])
    return "\n\n".join([_wrapped(tables.heading(result), width), *shown, remarks]).rstrip()


def result_html(result: Result) -> str:
    """Return a result as HTML for a notebook, where MathJax is told to leave users' text alone."""
    parts = [f"<p><b>{html.escape(tables.heading(result))}</b></p>"]
    for listing in _listings(result):
        parts.append(f"<p>{html.escape(listing.title)}</p>{tables.listing_html(listing)}")
        parts += [f"<p><small>{html.escape(listing.note)}</small></p>"] if listing.note else []
    parts += [f"<p><small>{html.escape(line)}</small></p>" for line in [*tables.legend(result), *result.notes]]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _listings(result: Result) -> list[Listing]:
    return (details.score_listings(overview.table([result])) if result.collections else []) + details.listings(result)


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width, break_on_hyphens=False, break_long_words=False)


def _fitted(listing: Listing, width: int) -> str:
    """Return a table without the details of tests that have no room, and in several parts if it is still too wide."""
    from rich.cells import cell_len

    def text(kept: Sequence[int]) -> str:
        columns, rows = [listing.columns[at] for at in kept], [[row[at] for at in kept] for row in listing.rows]
        return tables.listing_text(Listing(title="", columns=columns, rows=rows))

    def fits(kept: Sequence[int]) -> bool:
        return width == sys.maxsize or max(map(cell_len, text(kept).splitlines())) <= width

    kept = list(range(len(listing.columns)))
    for name in ("d", "W/T/L", "95% CI of Δ"):
        if name in listing.columns[2:] and "W/T/L" in listing.columns and not fits(kept):
            kept.remove(listing.columns.index(name, 2))
    keys = [at for at in kept if not at or listing.columns[at] in ("system", "against", "measure", "collection")]
    parts: list[list[int]] = [[]]
    for at in (at for at in kept if at not in keys):
        if parts[-1] and not fits([*keys, *parts[-1], at]):
            parts.append([])
        parts[-1].append(at)
    title = "" if listing.title in listing.columns else listing.title
    body = "\n\n".join(text([*keys, *part]) for part in parts)
    return "\n".join(
        [_wrapped(title, width), body, *(_wrapped(line, width) for line in listing.note.splitlines())]
    ).strip("\n")
