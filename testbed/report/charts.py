"""Where the marks of a plot go, in percent of its frame. The page draws them, so text keeps its size on any screen."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from testbed.core.exhibits import Curves, Series

COLOURS = ["#2563b0", "#d9730d", "#1b8a6b", "#b5408f", "#6f5bd0", "#8a6d1d", "#3aa0c9", "#5b6472"]
MOST_POINTS = 2000


@dataclass
class Axis:
    """A scale, and the labels of its ticks by value."""

    low: float
    high: float
    log: bool = False
    ticks: dict[float, str] = field(default_factory=dict)
    named: bool = False
    """Whether its places stand for names, which no line should join."""

    @property
    def crowded(self) -> bool:
        """Whether the labels need two rows on a narrow screen."""
        return len(self.ticks) * max(map(len, self.ticks.values()), default=0) > 42

    def shows(self, value: float | None) -> bool:
        """Return whether a value has a place on a scale of this kind."""
        return value is not None and math.isfinite(value) and (value > 0 or not self.log)

    def at(self, value: float) -> float:
        """Return a value's place, from 0 to 100."""
        place = (math.log10(value) if self.shows(value) else self.low) if self.log else value
        return round(100 * (place - self.low) / (self.high - self.low), 2)

    def down(self, value: float) -> float:
        """Return a value's place from the top."""
        return round(100 - self.at(value), 2)


def axis(values: Iterable[float | None], log: bool = False, labels: Mapping[float, str] | None = None) -> Axis:
    """Return a scale that holds the values, with ticks at round numbers unless labels are given."""
    scale = Axis(0, 1, log, named=bool(labels))
    places = [math.log10(v) if log else v for v in values if v is not None and scale.shows(v)] or [0.0, 1.0]
    low, high = min(places), max(places)
    flat = high - low <= 1e-9 * abs(high)
    margin = (abs(high) * 0.1 or 1.0) if flat else (high - low) * (0.5 / max(1, len(labels) - 1) if labels else 0.05)
    scale.low, scale.high = low - margin, high + margin
    ticks = _log_ticks(scale.low, scale.high) if log else _round_ticks(scale.low, scale.high)
    scale.ticks = dict(labels) if labels else {tick: label(tick) for tick in ticks}
    return scale


def label(value: float) -> str:
    """Return a tick's number in few characters."""
    return f"{value:z,.10g}" if abs(value) < 1e7 else f"{value:.4g}"


def _round_ticks(low: float, high: float) -> list[float]:
    power = 10.0 ** math.floor(math.log10((high - low) / 5.5))
    step = next(power * times for times in (1, 2, 5, 10, 20) if (high - low) / (power * times) <= 5.5)
    return [at * step for at in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    if high - low < 0.8:
        return _round_ticks(10**low, 10**high)
    powers = range(math.floor(low), math.ceil(high) + 1, math.ceil((high - low) / 6))
    ticks = [times * 10.0**power for power in powers for times in ((1, 2, 5) if high - low < 2.2 else (1,))]
    return [tick for tick in ticks if low <= math.log10(tick) <= high]


@dataclass(frozen=True)
class Line:
    """A series, ready to draw: SVG points for the line and its band, and each marker's place and tooltip."""

    name: str
    colour: str
    dashed: bool
    points: str
    band: str
    markers: list[tuple[float, float, str]]


@dataclass(frozen=True)
class Plot:
    """A line plot, with an optional level to compare with."""

    curves: Curves
    x: Axis
    y: Axis
    lines: list[Line]
    level: tuple[str, float] | None


def plot(
    curves: Curves,
    x_labels: Mapping[float, str] | None = None,
    level: tuple[str, float] | None = None,
    y_range: Sequence[float] = (),
) -> Plot:
    """Lay out a line plot. Its y axis also holds the level and `y_range`."""
    all_series = curves.series.values()
    heights = [value for series in all_series for part in (series.y, series.low, series.high) for value in part or ()]
    x = axis((value for series in all_series for value in series.x), curves.log_x, x_labels)
    y = axis([*heights, *y_range, level[1] if level else None], curves.log_y)
    if not x.named and 2 <= len(given := sorted({v for series in all_series for v in series.x if x.shows(v)})) <= 7:
        apart = min(x.at(later) - x.at(earlier) for earlier, later in itertools.pairwise(given))
        if apart >= 10 and all(len(label(value)) <= 6 for value in given):
            x.ticks = {value: label(value) for value in given}
    lines = [_line(at, name, series, x, y) for at, (name, series) in enumerate(curves.series.items())]
    return Plot(curves, x, y, lines, level)


def _line(position: int, name: str, series: Series, x: Axis, y: Axis) -> Line:
    def pairs(heights: Sequence[float] | None) -> list[tuple[float, float]]:
        found = zip(series.x, heights or (), strict=False)
        return [(across, up) for across, up in found if x.shows(across) and math.isfinite(up)]

    def path(points: Iterable[tuple[float, float]]) -> str:
        return " ".join(f"{x.at(across)},{y.down(up)}" for across, up in points)

    points = _thinned([point for point in pairs(series.y) if y.shows(point[1])])
    band = [*_thinned(pairs(series.low)), *reversed(_thinned(pairs(series.high)))]
    tips = [(x.at(a), y.down(up), f"{name}: {up:.4g} at {x.ticks.get(a) or label(a)}") for a, up in points[:41]]
    colour, dashed = COLOURS[position % len(COLOURS)], position >= len(COLOURS)
    return Line(name, colour, dashed, path(points), path(band), tips if len(points) <= 40 else [])


def _thinned(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Return the lowest and highest point of each stretch of a long line, so that no peak is lost."""
    if len(points) <= MOST_POINTS:
        return points
    step = math.ceil(2 * len(points) / MOST_POINTS)
    stretches = (points[start : start + step] for start in range(0, len(points), step))
    return [p for stretch in stretches for p in sorted(pick(stretch, key=lambda p: p[1]) for pick in (min, max))]
