"""Results and exhibits as Markdown."""

import re
from collections.abc import Mapping, Sequence

from testbed.analysis.result import Result
from testbed.core.exhibits import Browser, Curves, Exhibit, Listing, Matrix, Value
from testbed.core.text import printable
from testbed.report import details, overview, tables
from testbed.report.layout import Layout

# Brackets make a link only before a parenthesis, and an underscore inside a word is no emphasis.
_SPECIAL = re.compile(r"[\\`*|~$#>]|(?<=\])[(:]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])|(?<=^\d)[.)](?= )")


def escape(text: str) -> str:
    """Return Markdown that shows the text as it is."""
    plain = printable(text).replace("&", "&amp;").replace("<", "&lt;")
    return _SPECIAL.sub(r"\\\g<0>", plain)


def report(results: Sequence[Result], layout: Layout) -> str:
    """Return the table of scores, then each experiment's tests, exhibits and provenance."""
    labels = overview.labels(results)
    table = overview.table(results, list(map(layout.name, layout.systems)))
    blocks = [f"# {escape(', '.join(labels))}", *(_scores(table, block) for block in table.blocks)]
    blocks.append(escape(layout.caption or overview.caption(results)))
    for label, result in zip(labels, results, strict=True):
        blocks.append(f"## {escape(tables.heading(result) if result.experiment else label)}")
        blocks += [_exhibit(listing, 3) for listing in details.listings(result)]
        blocks.append("\n".join(f"- {escape(line)}" for line in [*tables.legend(result), *result.notes]))
        blocks += [_exhibit(exhibit, 3) for exhibit in result.exhibits if not isinstance(exhibit, Browser)]
        facts: list[list[Value]] = [[s, *fact] for s, section in result.provenance.items() for fact in section.items()]
        if facts:
            blocks.append(_exhibit(Listing(title="Provenance", columns=["part", "name", "value"], rows=facts), 3))
    return _joined(blocks) + "\n"


def page(title: str, lead: str, exhibits: Sequence[Exhibit], images: Mapping[str, str]) -> str:
    """Return a page of figures and exhibits. A line plot becomes the table of its points."""
    figures = [f"## {escape(name)}\n\n![figure]({address})" for name, address in images.items()]
    blocks = [f"# {escape(title)}", *map(escape, lead.splitlines()), *figures, *(_exhibit(e, 2) for e in exhibits)]
    return _joined(blocks) + "\n"


def _scores(table: overview.Table, block: str) -> str:
    header = [escape(column.title) for column in table.columns]
    rows = [
        [escape(name), *(f"{f'**{s.text}**' if s.best else s.text} {s.marks}".strip() for s in scores)]
        for name, scores in table.rows(block).items()
    ]
    return _table([escape(block or "system"), *header], rows, [False] * (1 + len(header)))


def _exhibit(exhibit: Exhibit, level: int) -> str:
    blocks = [f"{'#' * level} {escape(exhibit.title)}", *map(escape, exhibit.note.splitlines())]
    if isinstance(exhibit, Browser):
        for name, listings in exhibit.pages.items():
            blocks += [f"{'#' * (level + 1)} {escape(name)}", *(_exhibit(part, level + 2) for part in listings)]
    else:
        header, rows, right = tables.cell_texts(_as_listing(exhibit))
        blocks.append(_table(list(map(escape, header)), [list(map(escape, row)) for row in rows], right))
    return _joined(blocks)


def _as_listing(exhibit: Listing | Curves | Matrix) -> Listing:
    if isinstance(exhibit, Listing):
        return exhibit
    rows: list[list[Value]]
    if isinstance(exhibit, Matrix):
        columns = [f"{exhibit.row_label} / {exhibit.column_label}", *exhibit.columns]
        rows = [[name, *values] for name, values in zip(exhibit.rows, exhibit.values, strict=False)]
    else:
        lines = {name: dict(zip(line.x, line.y, strict=False)) for name, line in exhibit.series.items()}
        columns = [exhibit.x_label, *(f"{name}: {exhibit.y_label}" for name in lines)]
        rows = [[x, *(line.get(x) for line in lines.values())] for x in sorted(set().union(*lines.values()))]
    return Listing(title=exhibit.title, columns=columns, rows=rows)


def _table(header: list[str], rows: list[list[str]], right: list[bool]) -> str:
    rule = ["--:" if flush else ":--" for flush in right]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def _joined(blocks: Sequence[str]) -> str:
    return "\n\n".join(filter(None, blocks))
