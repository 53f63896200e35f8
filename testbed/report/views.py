"""What the page shows of a result: its finding, interval plots, per-unit differences, sweep curves and history."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from testbed.analysis.result import Result, SystemResult
from testbed.core.exhibits import Curves, Listing, Series, Value
from testbed.core.text import setting
from testbed.report import charts, overview, tables
from testbed.report.drawing import Drawing

MOST_BARS = 250
NO_BREAK = "\xa0"


def finding(result: Result) -> str:
    """Return a sentence on the best system by the first measure, which claims no more than its test shows."""
    measure = result.measures[0]
    leaders, places = overview.leaders(result, measure), tables.places_of(result, measure)
    if not leaders or len(result.systems) < 2:
        return ""
    name = next((baseline for baseline in result.baselines[:1] if baseline in leaders), leaders[0])
    role = ", the baseline," if name in result.baselines[:1] else ""
    verb = "shares" if len(leaders) > 1 else "has"
    text = f"{name}{role} {verb} the best {measure}, {tables.number(result.systems[name].scores[measure], places)}."
    contrast = result.contrast(name, measure)
    if contrast is None or contrast.p is None:
        return text
    gap = tables.number(contrast.difference, places, "+")
    verdict = "is significant" if contrast.significant else "could be chance"
    p = "p < 0.001" if contrast.p < 0.001 else f"p = {tables.p_value(contrast.p)}"
    return f"{text} Its difference from {contrast.baseline}, {gap}, {verdict} ({p.replace(' ', NO_BREAK)})."


def forests(result: Result, measure: str) -> dict[str, Drawing]:
    """Return, by title, the plot of the scores and that of their differences from the first baseline."""
    scores, gaps = {}, {}
    for name, system in result.systems.items():
        contrast = result.contrast(name, measure)
        mark = tables.mark(result, contrast)
        scores[name] = system.scores[measure], system.interval.get(measure), mark
        gaps[name] = (contrast.difference, contrast.interval, mark) if contrast else (None, None, mark)
    baseline = next(iter(result.baselines), "")
    found = {f"{measure} and its 95% interval": charts.intervals(scores, scores[baseline][0] if baseline else None)}
    if any(gap is not None for gap, *_ in gaps.values()):
        found[f"Difference from {baseline} and its 95% interval"] = charts.intervals(gaps, 0.0)
    return found


def measure_by_unit(result: Result) -> str:
    """Return the first measure that each unit has a score on."""
    attached = {measure for scores in result.per_unit.values() for measure in scores}
    return next((measure for measure in result.measures if measure in attached), result.measures[0])


def unit_bars(result: Result, measure: str) -> Iterator[tuple[str, Drawing, dict[str, list[tuple[str, float]]]]]:
    """Yield each tested system whose rows are attached, its bars on a shared scale, and the units that moved most."""
    direction, found = -1 if measure in result.lower_is_better else 1, {}
    for name, scores in result.per_unit.items():
        contrast = result.contrast(name, measure)
        theirs = result.per_unit.get(contrast.baseline, {}).get(measure) if contrast else None
        if contrast and theirs and measure in scores and not tables.same(contrast) and result.units > 1:
            gaps = list(zip(result.unit_ids, map(operator.sub, scores[measure], theirs), strict=True))
            gaps.sort(key=lambda gap: -direction * gap[1])
            shown = min(len(gaps), MOST_BARS)
            gains = [gap for gap in gaps[:3] if direction * gap[1] > 0]
            moved = {"Gained most": gains, "Lost most": [gap for gap in gaps[:-4:-1] if direction * gap[1] < 0]}
            found[name] = [gaps[round(at * (len(gaps) - 1) / (shown - 1))] for at in range(shown)], moved
    heights = [gap for bars, _ in found.values() for _, gap in bars]
    for name, (bars, moved) in found.items():
        yield name, charts.bars(bars, heights, direction < 0, tables.places_of(result, measure)), moved


def sweep_plots(result: Result, name: str) -> Iterator[tuple[str, Drawing]]:
    """Yield each swept parameter and its curve, over the cells that have it, all on one scale."""
    measure = result.measures[0]
    cells = [(c.params, score) for c in result.systems[name].cells if (score := c.scores[measure]) is not None]
    baseline = next((other for other in result.baselines[:1] if other != name), "")
    reference = result.systems[baseline].scores[measure] if baseline else None
    layouts = []
    for key in dict.fromkeys(key for params, _ in cells for key in params):
        values = {setting(params[key]): params[key] for params, _ in cells if key in params}
        scores: dict[str, list[float]] = {text: [] for text in values}
        for params, score in cells:
            if key in params:
                scores[setting(params[key])].append(score)
        if len(values) > 1:
            layouts.append(_sweep_curves(result, key, values, scores))
    heights = [y for curves, _ in layouts for series in curves.series.values() for y in series.y]
    for curves, labels in layouts:
        yield curves.title, charts.lines(curves, labels, None if reference is None else (baseline, reference), heights)


def effects_plot(system: SystemResult) -> Drawing:
    """Return the bars of a grid's component effects."""
    return charts.shares([(tables.source(effect), effect.share, len(effect.choices) == 1) for effect in system.effects])


def _sweep_curves(
    result: Result, key: str, values: dict[str, Any], scores: dict[str, list[float]]
) -> tuple[Curves, dict[float, str] | None]:
    measure = result.measures[0]
    numeric = all(type(value) in (int, float) for value in values.values())
    places = dict(sorted((float(v if numeric else at), text) for at, (text, v) in enumerate(values.items())))
    xs, groups = list(places), [scores[text] for text in places.values()]
    series = {measure: Series(x=xs, y=list(map(fmean, groups)))}
    if any(len(group) > 1 for group in groups):
        best = Series(x=xs, y=list(map(min if measure in result.lower_is_better else max, groups)))
        series = {"mean over the other choices": series[measure], "at their best": best}
    log = numeric and xs[0] > 0 and xs[-1] >= 15 * xs[0] and not _evenly_spaced(xs)
    curves = Curves(title=key, x_label=key, y_label=measure, series=series, log_x=log)
    return curves, None if numeric else places


def _evenly_spaced(values: Sequence[float]) -> bool:
    steps = [later - earlier for earlier, later in itertools.pairwise(values)]
    return max(steps) <= 3 * min(steps)


def cells_listing(result: Result, name: str) -> Listing:
    """Return every cell of a sweep."""
    system = result.systems[name]
    keys = list(dict.fromkeys(key for cell in system.cells for key in cell.params))
    rows: list[list[Value]] = [
        [
            *(setting(cell.params[key]) if key in cell.params else "" for key in keys),
            *(cell.scores[measure] for measure in result.measures),
            system.chosen.count(cell.params) or None,
            cell.run,
        ]
        for cell in system.cells
    ]
    return Listing(title=name, columns=[*keys, *result.measures, "chosen in folds", "run"], rows=rows)


def history_listing(result: Result) -> Listing:
    """Return each version, newest first, with the scores on the first measure that are new in it."""
    measure, places = result.measures[0], tables.places_of(result, result.measures[0])
    rows: list[list[Value]] = []
    before: dict[str, str] = {}
    for past in result.history:
        now = {name: tables.number(past.scores.get(name, {}).get(measure), places) for name in result.systems}
        moved = [f"{name}{NO_BREAK}{score}" for name, score in now.items() if score != before.get(name, "–")]
        version = past.version + (f"{NO_BREAK}(this)" if past.version == result.version else "")
        rows.append([when(past.created), version, ", ".join(moved) or "none", past.change])
        before = now
    return Listing(title=f"History of {measure}", columns=["made", "version", "new scores", "change"], rows=rows[::-1])


def when(created: str) -> str:
    """Return an ISO time to the minute."""
    return created[:16].replace("T", " ") + (" UTC" if created.endswith(("Z", "+00:00")) else "")
