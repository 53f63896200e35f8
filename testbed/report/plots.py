"""Figures for a paper: the page's charts, put together at the width of a column."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from testbed.analysis.result import Result
from testbed.core.errors import Error
from testbed.report import charts, overview, views
from testbed.report.drawing import Drawing
from testbed.report.layout import Layout

_TALLEST = 740  # pixels, which fill a column of a two-column article but for a caption
_HALF = charts.Size(width=113, height=64, margins=(44, 8))


def write_figure(
    results: Result | Sequence[Result], figure: str, path: str | os.PathLike[str], layout: Layout | None = None
) -> Path:
    """Write `differences`, `parameters`, `collections` or `cost`, on the first measure, as `.pdf`, `.svg` or `.png`."""
    if figure not in _FIGURES:
        raise Error(f"there is no figure {figure!r}. Choose from: {', '.join(_FIGURES)}.")
    results = (layout or Layout()).apply([results] if isinstance(results, Result) else results)
    draw, needs = _FIGURES[figure]
    parts = []
    for label, result in zip(overview.labels(results), results, strict=True):
        if drawn := draw(result):
            parts += [charts.titled(drawn[0], label) if len(results) > 1 else drawn[0], *drawn[1:]]
    if not parts:
        raise Error(f"the figure {figure!r} needs {needs}")
    whole = Drawing.tiled(parts, charts.FULL.whole)
    whole.save(path)
    if whole.height > _TALLEST:
        logging.getLogger("testbed").warning("the figure is taller than a page: choose fewer systems with --systems")
    return Path(path)


def _differences(result: Result) -> list[Drawing]:
    """The difference from the baseline with its interval, and below it that on each unit."""
    groups = {m: rows for m in result.measures if (rows := views.gaps(result, m, tested_only=True))}
    if not groups:
        return []
    parts = [charts.forest(groups, 0.0, f"Difference from {result.baselines[0]}, with its 95% interval", step=17)]
    measure = views.measure_by_unit(result)
    bars = [charts.titled(drawing, name) for name, drawing, _ in views.unit_bars(result, measure, _HALF)]
    if len(bars) == 1:
        name, drawing, _ = next(views.unit_bars(result, measure, replace(charts.FULL, height=100)))
        bars = [charts.titled(drawing, name)]
    if bars:
        parts += [charts.titled(Drawing(charts.FULL.whole, 0), f"Difference in {measure} by {result.unit}"), *bars]
    return parts


def _parameters(result: Result) -> list[Drawing]:
    """Each swept parameter's curve. Several are drawn two abreast, and share a key."""
    found = [(name, *layout) for name in result.systems for layout in views.sweep_curves(result, name)]
    size = replace(_HALF, height=64 if len(found) > 8 else 100) if len(found) > 2 else replace(charts.FULL, height=130)
    heights = [y for _, curves, _ in found for series in curves.series.values() for y in series.y]
    level, names = views.level(result), list(dict.fromkeys(key for _, curves, _ in found for key in curves.series))
    parts = [charts.titled(Drawing(charts.FULL.whole, 0), curves.y_label) for _, curves, _ in found[:1]]
    for name, curves, labels in found:
        short = curves.model_copy(update={"x_label": curves.x_label.rpartition(".")[2], "y_label": name})
        parts.append(charts.lines(short, labels, level, heights, size, names))
    return [*parts, charts.key(names, level)] if found else []


def _collections(result: Result) -> list[Drawing]:
    return list(views.collection_plots(result).values())


def _cost(result: Result) -> list[Drawing]:
    return list(views.cost_plots(result).values())


_FIGURES: dict[str, tuple[Callable[[Result], list[Drawing]], str]] = {
    "differences": (_differences, "a baseline, and a system that is tested against it"),
    "parameters": (_parameters, "a system with a swept parameter"),
    "collections": (_collections, "an experiment with two or more [collections] and a baseline"),
    "cost": (_cost, "times, which `testbed run --time` measures"),
}
