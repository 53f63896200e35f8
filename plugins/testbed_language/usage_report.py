"""Usage by language as tables, a plot and a page."""

from pathlib import Path

import testbed
from testbed import report
from testbed.formats import UNDETERMINED
from testbed_language.habits import Estimate, Habits, Usage
from testbed_language.world import titled

_SUFFIXES = (".html", ".png", ".svg", ".pdf")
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
                [titled(language), habits.posts, *(_cell(habits.share[name], 100, 1) for name in _FEATURES)]
                for language, habits in usage.languages.items()
            ],
        ),
        testbed.Listing(
            title="Count per post",
            note=" ".join(usage.notes),
            columns=["Language", "Posts", *map(str.capitalize, _COUNTED)],
            rows=[
                [titled(language), habits.posts, *(_cell(habits.per_post[name], 1, 2) for name in _COUNTED)]
                for language, habits in usage.languages.items()
            ],
        ),
    ]


def drawing(usage: Usage) -> report.Drawing:
    """Draw the shares and their intervals for the commonest languages, a panel for each feature."""
    rows = _plotted(usage)
    bottom, colour = 28 + 24 * len(rows), report.COLOURS[0]
    drawn = report.Drawing(1030, bottom + 44)
    for row, (name, _) in enumerate(rows):
        drawn.text(220, 40 + 24 * row, name, "end")
    for panel, feature in enumerate(_FEATURES):
        left, width = 236 + 200 * panel, 172
        drawn.text(left + width / 2, 12, feature.capitalize(), font_weight="600")
        drawn.text(left + width / 2, bottom + 32, "% of posts")
        for percent in range(0, 101, 25):
            drawn.add("path", d=f"M{left + width * percent / 100},28V{bottom}", stroke="#e2e6ec")
            drawn.text(left + width * percent / 100, bottom + 12, str(percent), font_size=11)
        for row, (_, habits) in enumerate(rows):
            estimate, y = habits.share[feature], 40 + 24 * row
            if estimate.interval:
                low, high = (left + width * end for end in estimate.interval)
                drawn.add("path", d=f"M{low},{y}H{high}", stroke=colour, stroke_width=2.5, opacity=0.6)
            drawn.add("circle", cx=left + width * estimate.value, cy=y, r=3.5, fill=colour)
    return drawn


def check_name(path: Path) -> None:
    """Refuse a file of a kind that `write` cannot make."""
    if path.suffix.lower() not in _SUFFIXES:
        raise testbed.Error(f"{path}: the name must end in one of {', '.join(_SUFFIXES)}")


def write(usage: Usage, path: Path) -> None:
    """Write the plot as an image or, with the tables, as a page."""
    check_name(path)
    if path.suffix.lower() == ".html":
        figures = {"The commonest languages and their posts, with 95% intervals": drawing(usage)}
        report.write_page(path, "Usage by language", listings(usage), figures=figures)
    else:
        drawing(usage).save(path)


def _plotted(usage: Usage) -> list[tuple[str, Habits]]:
    shown = [item for item in usage.languages.items() if item[0] != UNDETERMINED][:_MOST_PLOTTED]
    return [(f"{habits.name[:24]} ({habits.posts:,})", habits) for _, habits in shown]


def _cell(estimate: Estimate, scale: int, digits: int) -> str:
    value, *ends = (f"{scale * number:.{digits}f}" for number in (estimate.value, *(estimate.interval or ())))
    return f"{value} [{', '.join(ends)}]" if ends else value
