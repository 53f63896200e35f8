"""Usage by language as tables, a plot and a page."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import testbed
from testbed import report
from testbed.formats import atomic_write
from testbed_language.codes import UNDETERMINED
from testbed_language.usage import Estimate, Usage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".html", ".png", ".svg", ".pdf")
_COUNTED = ("hashtags", "links", "mentions")
_FEATURES = (*_COUNTED, "replies")
_MOST_PLOTTED = 12


def listings(usage: Usage) -> list[testbed.Listing]:
    """Return the table of shares and the table of counts."""
    return [
        testbed.Listing(
            title="Posts that have each, in %",
            columns=["Language", "Posts", *map(str.capitalize, _FEATURES)],
            rows=[
                [language, habits.posts, *(_cell(habits.share[name], 100, 1) for name in _FEATURES)]
                for language, habits in usage.languages.items()
            ],
        ),
        testbed.Listing(
            title="Count per post",
            note=" ".join(usage.notes),
            columns=["Language", "Posts", *map(str.capitalize, _COUNTED)],
            rows=[
                [language, habits.posts, *(_cell(habits.per_post[name], 1, 2) for name in _COUNTED)]
                for language, habits in usage.languages.items()
            ],
        ),
    ]


def plot(usage: Usage) -> Figure:
    """Draw the shares and their intervals for the commonest languages, a panel for each feature."""
    shown = [item for item in usage.languages.items() if item[0] != UNDETERMINED][:_MOST_PLOTTED]
    figure = report.figure()
    figure.set_size_inches(9, 1.3 + 0.3 * len(shown))
    panels = figure.subplots(1, len(_FEATURES), sharey=True)
    for panel, name in zip(panels, _FEATURES, strict=True):
        for row, (_, habits) in enumerate(shown):
            estimate = habits.share[name]
            if estimate.interval:
                panel.hlines(row, *(100 * end for end in estimate.interval), color="C0", alpha=0.6, linewidth=2)
            panel.plot(100 * estimate.value, row, "o", color="C0", markersize=4, clip_on=False)
        panel.set(title=name.capitalize(), xlim=(0, 100), xlabel="% of posts")
    names = [f"{language[:20]} ({habits.posts:,})" for language, habits in shown]
    printable = ["".join(filter(str.isprintable, name)) for name in names]
    panels[0].set_yticks(range(len(shown)), printable, parse_math=False)
    panels[0].set(ylim=(max(len(shown), 1) - 0.5, -0.5), ylabel="Language (posts)")
    return figure


def write(usage: Usage, path: Path) -> None:
    """Write the plot as an image or, with the tables, as a page."""
    suffix = path.suffix.lower()
    if suffix == ".html":
        figures = {"The commonest languages, with 95% intervals": plot(usage)}
        report.write_page(path, "Usage by language", listings(usage), figures=figures)
        return
    with atomic_write(path) as stream:
        plot(usage).savefig(stream, format=suffix[1:], dpi=150)


def _cell(estimate: Estimate, scale: int, digits: int) -> str:
    value, *ends = (f"{scale * number:.{digits}f}" for number in (estimate.value, *(estimate.interval or ())))
    return f"{value} [{', '.join(ends)}]" if ends else value
