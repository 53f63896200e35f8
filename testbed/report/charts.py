"""Line, interval and bar charts. Each is laid out for a phone or a paper's column, and a page stretches it."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from testbed.analysis.result import Interval
from testbed.core.exhibits import Curves, Series
from testbed.report import tables
from testbed.report.drawing import Drawing

COLOURS = ["#2563b0", "#d9730d", "#1b8a6b", "#b5408f", "#6f5bd0", "#8a6d1d", "#3aa0c9", "#5b6472"]
"""The colours of a chart's series, in turn."""
_TONES = {tables.BETTER: "#13795b", tables.WORSE: "#c2410c", "": "#4b5b73"}
_SOFT, _GRID, _ZERO = "#566070", "#e2e6ec", "#8a93a0"
_WIDTH, _LETTER, _MOST_POINTS = 264, 6.8, 2000
_MARGINS = (52, 14)
_DASHES = ["none", "7 3", "2 2", "8 2 2 2", "4 4"]
Row = tuple[float | None, Interval | None, str]
"""A value, its interval, and its mark of significance."""
SUMMARY = "random effects"


@dataclass(frozen=True)
class Size:
    """The plotting area and its margins. At a column's width, the 12 pixels of `FULL`'s text are 8.3 points."""

    width: float = _WIDTH
    height: float = 190
    margins: tuple[float, float] = _MARGINS

    @property
    def whole(self) -> float:
        return self.width + sum(self.margins)


FULL = Size()


@dataclass
class Axis:
    """A scale from `low` to `high` (exponents, if `log`) between two pixels, and the labels of its ticks by value."""

    low: float
    high: float
    log: bool
    pixels: tuple[float, float]
    ticks: dict[float, str] = field(default_factory=dict)

    def shows(self, value: float) -> bool:
        """Return whether a value has a place on a scale of this kind."""
        return math.isfinite(value) and (value > 0 or not self.log)

    def at(self, value: float) -> float:
        """Return a value's pixel."""
        place = (math.log10(value) if self.shows(value) else self.low) if self.log else value
        return self.pixels[0] + (self.pixels[1] - self.pixels[0]) * (place - self.low) / (self.high - self.low)


def axis(
    values: Iterable[float | None],
    log: bool = False,
    labels: Mapping[float, str] | None = None,
    pixels: tuple[float, float] = (0, _WIDTH),
) -> Axis:
    """Return a scale that holds the values: its `ticks`, round numbers unless labels are given, and `at(value)`."""
    scale = Axis(0, 1, log, pixels)
    places = [math.log10(v) if log else v for v in values if v is not None and scale.shows(v)] or [0.0, 1.0]
    low, high = min(places), max(places)
    flat = high - low <= 1e-9 * abs(high)
    margin = (abs(high) * 0.1 or 1.0) if flat else (high - low) * (0.5 / max(1, len(labels) - 1) if labels else 0.05)
    scale.low, scale.high = low - margin, high + margin
    most = 5.5 if abs(pixels[1] - pixels[0]) > 120 else 3.9
    ticks = _log_ticks(scale.low, scale.high, most) if log else _round_ticks(scale.low, scale.high, most)
    scale.ticks = dict(labels) if labels else {tick: _label(tick) for tick in ticks}
    if not (labels or log or any("e" in text for text in scale.ticks.values())):  # 0.38, 0.40, and not 0.4
        decimals = max((len(text.partition(".")[2]) for text in scale.ticks.values()), default=0)
        scale.ticks = {tick: f"{tick:z,.{decimals}f}" if tick else "0" for tick in ticks}
    return scale


def _label(value: float) -> str:
    return f"{value:z,.10g}" if abs(value) < 1e7 else f"{value:.4g}"


def _round_ticks(low: float, high: float, most: float) -> list[float]:
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * times for times in (1, 2, 5, 10, 20) if (high - low) / (power * times) <= most)
    return [at * step for at in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _log_ticks(low: float, high: float, most: float) -> list[float]:
    if high - low < 0.8:
        return _round_ticks(10**low, 10**high, most)
    powers = range(math.floor(low), math.ceil(high) + 1, math.ceil((high - low) / math.ceil(most)))
    steps = (1, 2, 5) if high - low < 0.4 * most - 0.3 * (most < 5) else (1, 3) if high - low < 2 else (1,)
    ticks = [times * 10.0**power for power in powers for times in steps]
    return [tick for tick in ticks if low <= math.log10(tick) <= high]


def _rule(chart: Drawing, y: float, colour: str, dashes: str = "none") -> None:
    chart.add("line", x1=0, x2=chart.width, y1=y, y2=y, stroke=colour, stroke_dasharray=dashes)


def _y_ticks(chart: Drawing, y: Axis) -> None:
    for value, text in y.ticks.items():
        _rule(chart, y.at(value), _GRID)
        chart.text(0, y.at(value), text, "end", dx=-6, fill=_SOFT)


def _x_ticks(chart: Drawing, x: Axis, top: float, bottom: float) -> None:
    """Draw the grid and its labels, in two rows if they are crowded. The chart grows to hold them."""
    crowded = len(x.ticks) * max(map(len, x.ticks.values()), default=0) * _LETTER > chart.width + 20
    for at, (value, text) in enumerate(x.ticks.items()):
        chart.add("line", x1=x.at(value), x2=x.at(value), y1=top, y2=bottom, stroke=_GRID)
        place = min(x.at(value), chart.width + chart.margins[1] - min(22, len(text)) * _LETTER / 2)
        chart.text(place, bottom + 11 + 14 * (at % 2) * crowded, text, most=22, fill=_SOFT)
    chart.height = bottom + 20 + 14 * crowded


def titled(chart: Drawing, title: str) -> Drawing:
    """Return a chart under a line of text, to be saved."""
    head = Drawing(chart.width + sum(chart.margins), 22)
    head.text(0, 13, title, "start", most=int(head.width / _LETTER) - 2, font_weight=600)
    return Drawing.tiled([head, chart], head.width)


def forest(
    groups: Mapping[str, Mapping[str, Row]], reference: float | None, label: str = "", step: int = 26
) -> Drawing:
    """Draw each name's value and interval, under its group's heading if that has one, and a line at the reference.

    The colour is that of the mark of significance, and a value with no mark is hollow where others have one.
    """
    rows = [row for group in groups.values() for row in group.items()]
    left = 14 + _LETTER * min(22, max(len(name) for name, _ in rows))
    chart, bottom = (
        Drawing(_WIDTH + _MARGINS[0] - left, 0, (left, _MARGINS[1])),
        step * (len(rows) + sum(map(bool, groups))),
    )
    x = axis(
        [reference, *(end for _, (value, span, _) in rows for end in (value, *(span or ())))], pixels=(0, chart.width)
    )
    _x_ticks(chart, x, 0, bottom)
    if reference is not None:
        chart.add("line", x1=x.at(reference), x2=x.at(reference), y2=bottom, stroke=_SOFT, stroke_dasharray="4 3")
    places, marked = itertools.count(step / 2, step), any(mark for _, (*_, mark) in rows)
    for heading, group in groups.items():
        if heading:
            chart.add("rect", y=(y := next(places)) - step / 2 + 2, width=chart.width, height=step - 4, fill="#fff")
            chart.text(0, y, heading, "start", most=44, dx=-left, font_weight=600)
        for (name, (value, interval, mark)), y in zip(group.items(), places, strict=False):
            chart.text(0, y, name, "start", most=22, dx=-left, font_style="italic" if name == SUMMARY else "normal")
            tip, colour = f"{name}: {tables.number(value)} {tables.span(interval, 4)}", _TONES[mark]
            if interval:
                low, high = map(x.at, interval)
                chart.add(
                    "line", tip, x1=low, x2=high, y1=y, y2=y, stroke=colour, stroke_width=5 if name == SUMMARY else 2
                )
            if value is not None:
                fill = "#fff" if marked and not mark else colour
                chart.add("circle", tip, cx=x.at(value), cy=y, r=3.8, fill=fill, stroke=colour, stroke_width=1.5)
    for line in [label, *["Filled if significant"] * marked] if label else ():
        chart.text(chart.width, chart.height + 8, line, "end", most=50, fill=_SOFT)
        chart.height += 17
    return chart


def scatter(points: Mapping[str, tuple[float, float | None, float]], x_label: str, y_label: str) -> Drawing:
    """Draw each name as a number at its x and y, with a line on to its second x. The x axis is logarithmic."""
    chart, bottom = Drawing(_WIDTH, 0, _MARGINS), 176
    x = axis((value for point in points.values() for value in point[:2]), log=True, pixels=(6, _WIDTH))
    y = axis((point[2] for point in points.values()), pixels=(bottom - 4, 30))
    _frame(chart, x, y, bottom, x_label + " (log scale)", y_label)
    columns = max(1, int(_WIDTH / (28 + _LETTER * max(map(len, points)))))
    for colour, (across, far, up) in zip(itertools.cycle(COLOURS), points.values()):
        chart.add("line", x1=x.at(across), x2=x.at(far or across), y1=y.at(up), y2=y.at(up), stroke=colour)
    for at, (name, (across, _, up)) in enumerate(points.items()):
        colour, tip = COLOURS[at % len(COLOURS)], f"{name}: {up:.4g} at {across:.3g}"
        left, top = at % columns * _WIDTH / columns, chart.height + 30 + at // columns * 18
        for cx, cy in (x.at(across), y.at(up)), (left, top):
            chart.add("circle", tip, cx=cx, cy=cy, r=7.5, fill=colour, stroke="#fff")
            chart.text(cx, cy, str(at + 1), fill="#fff")
        chart.text(left, top, name, "start", most=38, dx=12, fill=_SOFT)
    chart.height += 24 + 18 * math.ceil(len(points) / columns)
    return chart


def _frame(chart: Drawing, x: Axis, y: Axis, bottom: float, x_label: str, y_label: str) -> None:
    most = int((chart.width + sum(chart.margins)) / 5.8)
    chart.text(0, 9, y_label, "start", most=most, dx=-chart.margins[0], fill=_SOFT)
    _y_ticks(chart, y)
    _x_ticks(chart, x, 26, bottom)
    _rule(chart, bottom, _ZERO)
    chart.text(chart.width / 2, chart.height + 7, x_label, most=int(chart.width / 5.5), font_weight=600)


def bars(
    gaps: Sequence[tuple[str, float]], y_range: Sequence[float], lower_is_better: bool, places: int, size: Size
) -> Drawing:
    """Draw a bar for each unit's gain or loss."""
    chart, y = Drawing(size.width, size.height + 14, size.margins), axis([0, *y_range], pixels=(size.height + 6, 6))
    step = size.width / len(gaps)
    width = step * (0.85 if step > 4 else 1.05)  # thin bars overlap, or their gaps would shimmer
    _y_ticks(chart, y)
    for at, (unit, gap) in enumerate(gaps):
        colour = _TONES[tables.BETTER if (gap < 0) == lower_is_better else tables.WORSE]
        tip, top, height = f"{unit}: {tables.number(gap, places, '+')}", y.at(max(gap, 0)), abs(y.at(gap) - y.at(0))
        chart.add("rect", tip, x=at * step, y=top, width=width, height=height, fill=colour)
    _rule(chart, y.at(0), _ZERO)
    return chart


def shares(parts: Sequence[tuple[str, float, bool]]) -> Drawing:
    """Draw each name's share of a whole, paler unless it is a main one."""
    chart = Drawing(_WIDTH + sum(_MARGINS), 36 * len(parts))
    for y, (name, share, main) in zip(itertools.count(8, 36), parts):
        chart.text(0, y, name, "start", most=44)
        chart.text(chart.width, y, f"{share:.1%}", "end")
        for part, colour in (1, "#f1f3f6"), (share, COLOURS[0] if main else "#9db9dd"):
            chart.add("rect", y=y + 9, width=part * chart.width, height=10, fill=colour)
    return chart


def lines(
    curves: Curves,
    x_labels: Mapping[float, str] | None = None,
    level: tuple[str, float] | None = None,
    y_range: Sequence[float] = (),
    size: Size = FULL,
    shared_key: Sequence[str] = (),
) -> Drawing:
    """Draw curves, and a level to compare with. `x_labels` names places, which no line then joins.

    With `shared_key`, series take their styles from those names, and `key` draws them once for several charts.
    """
    all_series, bottom = curves.series.values(), 26 + size.height
    heights = [value for series in all_series for part in (series.y, series.low, series.high) for value in part or ()]
    x = axis((value for series in all_series for value in series.x), curves.log_x, x_labels, (0, size.width))
    y = axis([*heights, *y_range, level[1] if level else None], curves.log_y, pixels=(bottom, 26))
    if not x_labels and 2 <= len(given := sorted({v for series in all_series for v in series.x if x.shows(v)})) <= 7:
        apart = min(x.at(later) - x.at(earlier) for earlier, later in itertools.pairwise(given))
        if apart >= _WIDTH / 10 and all(len(_label(value)) <= 6 for value in given):
            x.ticks = {value: _label(value) for value in given}
    chart, names = Drawing(size.width, 0, size.margins), list(shared_key or curves.series)
    _frame(chart, x, y, bottom, curves.x_label + " (log scale)" * x.log, curves.y_label + " (log scale)" * y.log)
    styles = _styles(names, level, dashed=bool(shared_key))
    for name, series in curves.series.items():
        _series(chart, series, x, y, not x_labels, *styles[names.index(name)])
    if level:
        _rule(chart, y.at(level[1]), *styles[-1][1:])
    _key(chart, [] if shared_key else styles, chart.height + (20 if shared_key else 30))
    return chart


def key(names: Sequence[str], level: tuple[str, float] | None) -> Drawing:
    """Draw the key that several charts share. Its lines differ in their dashes too, for print in grey."""
    chart = Drawing(_WIDTH + _MARGINS[0], 0, (0, _MARGINS[1]))
    _key(chart, _styles(names, level, dashed=True), 10)
    return chart


def _styles(names: Sequence[str], level: tuple[str, float] | None, dashed: bool) -> list[tuple[str, str, str]]:
    dashes = (_DASHES[(at if dashed else at // len(COLOURS)) % len(_DASHES)] for at in itertools.count())
    return [*zip(names, itertools.cycle(COLOURS), dashes), *([(level[0], _SOFT, "4 3")] if level else [])]


def _series(chart: Drawing, series: Series, x: Axis, y: Axis, join: bool, name: str, colour: str, dashes: str) -> None:
    def pairs(heights: Sequence[float] | None) -> list[tuple[float, float]]:
        return [(a, up) for a, up in zip(series.x, heights or (), strict=False) if x.shows(a) and math.isfinite(up)]

    def path(points: Iterable[tuple[float, float]]) -> str:
        return " ".join(f"{x.at(across):.1f},{y.at(up):.1f}" for across, up in points)

    points = _thinned([point for point in pairs(series.y) if y.shows(point[1])])
    if band := [*_thinned(pairs(series.low)), *reversed(_thinned(pairs(series.high)))]:
        chart.add("polygon", points=path(band), fill=colour, opacity=0.14)
    if join:
        chart.add("polyline", points=path(points), fill="none", stroke=colour, stroke_width=2, stroke_dasharray=dashes)
    for across, up in points if len(points) <= 40 else ():
        tip = f"{name}: {up:.4g} at {x.ticks.get(across) or _label(across)}"
        chart.add(
            "circle", tip, cx=x.at(across), cy=y.at(up), r=(3 if join else 5) - (chart.width < _WIDTH), fill=colour
        )


def _key(chart: Drawing, key: Sequence[tuple[str, str, str]], top: float) -> None:
    """Write each line's name beside a piece of it, in as many columns as fit. The chart grows to hold them."""
    columns = max(1, int(chart.width / (34 + _LETTER * max((len(name) for name, *_ in key), default=0))))
    for at, (name, colour, dashes) in enumerate(key):
        x, y = at % columns * chart.width / columns, top + at // columns * 18
        chart.add("line", x1=x, x2=x + 20, y1=y, y2=y, stroke=colour, stroke_width=2.5, stroke_dasharray=dashes)
        chart.text(x + 20, y, name, "start", most=40, dx=5, fill=_SOFT)
    chart.height = top + 18 * math.ceil(len(key) / columns)


def _thinned(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Return the lowest and highest point of each stretch of a long line, so that no peak is lost."""
    if len(points) <= _MOST_POINTS:
        return points
    step = math.ceil(2 * len(points) / _MOST_POINTS)
    stretches = (points[start : start + step] for start in range(0, len(points), step))
    return [p for stretch in stretches for p in sorted(pick(stretch, key=lambda p: p[1]) for pick in (min, max))]
