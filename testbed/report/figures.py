"""A Matplotlib figure for a plugin's page. The testbed's own charts are `Drawing`s, which load far faster."""

import io
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import rcsetup, ticker
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.text import Text

from testbed.core.text import printable
from testbed.report.charts import COLOURS

_STYLE: Any = {
    "axes.edgecolor": "#8a93a0",
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "testbed",
    "text.parse_math": False,
    "text.usetex": False,
}


class _Figure(Figure):
    """A figure that has the style without changing Matplotlib's global settings, and never reads text as a formula."""

    def add_subplot(self, *args: Any, **kwargs: Any) -> Any:
        with mpl.rc_context(_STYLE):
            return super().add_subplot(*args, **kwargs)

    def draw(self, renderer: Any) -> None:
        for axis in (axis for axes in self.axes for axis in (axes.xaxis, axes.yaxis)):
            if isinstance(axis.get_major_formatter(), ticker.LogFormatterMathtext):
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(ticker.LogFormatter())
        with mpl.rc_context(_STYLE):
            for text in self.findobj(Text):
                text.set(parse_math=False, usetex=False, text="\n".join(map(printable, text.get_text().split("\n"))))
            super().draw(renderer)


def figure(width: float = 8.0, height: float = 4.0) -> Figure:
    """Return an empty figure, sized in inches, for `write_page`. Its text is shown as it is, dollar signs too."""
    return _Figure(figsize=(width, height), layout="constrained")


def svg(drawn: Figure) -> bytes:
    """Return a figure as SVG. Thousands of marks become pixels, to keep the page small."""
    for marks in drawn.findobj(Collection):
        if max(np.shape(marks.get_offsets())[0], len(marks.get_paths())) > 2000:
            marks.set_rasterized(True)
    stream = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        drawn.savefig(stream, format="svg", dpi=160, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return printable(stream.getvalue().decode(), "\n").encode()  # a tick label gets its text only as it is drawn
