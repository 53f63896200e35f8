"""Results and exhibits as one HTML page that loads nothing else."""

import base64
import functools
import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from importlib import resources

import jinja2
from markupsafe import Markup, escape

from testbed.analysis.result import Result
from testbed.core.exhibits import Exhibit, Listing, Matrix
from testbed.core.text import printable
from testbed.report import charts, details, overview, tables, views
from testbed.report.layout import Layout


def report(results: Sequence[Result], layout: Layout) -> str:
    """Return the page of one experiment or several."""
    labels = overview.labels(results)
    parts = views.score_tables(results, list(map(layout.name, layout.systems)))
    caption = layout.caption or f"{overview.caption(results)} Brackets hold 95% intervals."
    template = _environment().get_template("report.html")
    return template.render(
        title=", ".join(labels), labels=labels, results=results, parts=parts, caption=caption, captioned=layout.caption
    )


def page(title: str, lead: str, exhibits: Sequence[Exhibit], images: Mapping[str, str]) -> str:
    """Return a page of figures and exhibits."""
    return _environment().get_template("page.html").render(title=title, lead=lead, exhibits=exhibits, images=images)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("testbed.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals.update(tables=tables, charts=charts, details=details, views=views, shaded=_shaded)
    folder = resources.files(__package__) / "templates"
    style, script = ((folder / name).read_text("utf-8") for name in ("style.css", "browser.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals.update(style=style, script=script, script_digest=digest)
    environment.filters.update(listing=_listing, marked=_marked, stressed=_stressed)
    return environment


def _listing(listing: Listing) -> Markup:
    return _marked(Markup(f'<div class="scroll">{tables.listing_html(listing)}</div>'))


def _marked(text: str) -> Markup:
    """Return text with its marks of significance in colour."""
    marked = escape(text)
    for mark, tone in (tables.BETTER, "better"), (tables.WORSE, "worse"):
        marked = marked.replace(mark, Markup('<span class="{}">{}</span>').format(tone, mark))
    return marked


def _stressed(text: str, words: Sequence[str]) -> Markup:
    """Return text with each of these words marked."""
    parts = re.split(r"(\w+)", printable(text))
    return Markup().join(Markup("<mark>{}</mark>").format(part) if part in words else part for part in parts)


def _shaded(matrix: Matrix) -> list[tuple[str, list[tuple[str, float]]]]:
    """Return each row's name, and its cells' text and shade from -1 to 1. The square root keeps small ones visible."""
    finite = [value for row in matrix.values for value in row if math.isfinite(value)]
    largest = max(map(abs, finite), default=0) or 1
    places = 0 if all(value.is_integer() for value in finite) else max(0, tables.decimals(finite) - 2)

    def cell(value: float) -> tuple[str, float]:
        shade = math.copysign(math.sqrt(abs(value) / largest), value) if math.isfinite(value) else 0
        return tables.number(value, places), shade

    return [(name, list(map(cell, row))) for name, row in zip(matrix.rows, matrix.values, strict=False)]
