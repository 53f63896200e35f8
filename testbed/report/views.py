"""What the page shows of a result: its finding, interval plots, per-unit differences, sweep curves and history."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from testbed.analysis.result import Result, SystemResult
from testbed.core.exhibits import Curves, Listing, Series, Value
from testbed.core.text import setting
from testbed.report import charts, overview, tables
from testbed.report.drawing import Drawing

MOST_BARS = 250
NO_BREAK = "\xa0"
_BARS = replace(charts.FULL, height=130)


def finding(result: Result) -> str:
    """Return what the first measure says of the best system and of any that lose. It claims no more than the tests."""
    measure = result.measures[0]
    tests = (result.contrast(name, measure) for name in result.systems)
    lost = [test for test in tests if test and test.significant and not result.improves(test)]
    if not lost:
        return _on_the_best(result, measure)
    who = f"{lost[0].system} is" if len(lost) == 1 else f"{len(lost)} systems are"
    return f"{_on_the_best(result, measure)} {who} significantly worse than {lost[0].baseline}."


def _on_the_best(result: Result, measure: str) -> str:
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
    differences, baseline = gaps(result, measure), next(iter(result.baselines), "")
    scores = {n: (s.scores[measure], s.interval.get(measure), differences[n][2]) for n, s in result.systems.items()}
    found = {f"{measure} and its 95% interval": charts.forest({"": scores}, scores.get(baseline, [None])[0])}
    if gaps(result, measure, tested_only=True):
        found[f"Difference from {baseline} and its 95% interval"] = charts.forest({"": differences}, 0.0)
    return found


def gaps(result: Result, measure: str, tested_only: bool = False) -> dict[str, charts.Row]:
    """Return each system's difference from the first baseline."""
    tests = {name: result.contrast(name, measure) for name in result.systems}
    return {
        name: (test.difference, test.interval, tables.mark(result, test)) if test else (None, None, "")
        for name, test in tests.items()
        if not tested_only or (test and test.difference is not None)
    }


def collection_plots(result: Result) -> dict[str, Drawing]:
    """Return, by title, the forest plot of each system's difference from the first baseline in each collection."""
    measure, groups = result.measures[0], {}
    for effect in result.random_effects:
        if effect.measure == measure and effect.baseline in result.baselines[:1]:
            rows: dict[str, charts.Row] = {}
            for name, gap in effect.differences.items():
                part = result.collections.get(name)
                mark = tables.mark(part, part.contrast(effect.system, measure)) if part else ""
                rows[name] = gap, effect.intervals.get(name), mark
            better = (effect.difference < 0) == (measure in result.lower_is_better)
            mark = "" if effect.p >= 0.05 else tables.BETTER if better else tables.WORSE
            rows[charts.SUMMARY] = effect.difference, effect.interval, mark
            groups[f"{effect.system} (I² = {effect.i_squared:.0%})"] = rows
    if not groups:
        return {}
    label = f"{measure} less that of {result.baselines[0]}, with its 95% interval"
    return {"Differences by collection": charts.forest(groups, 0.0, label, step=16)}


def cost_plots(result: Result) -> dict[str, Drawing]:
    """Return, by title, the plot of the first measure against the time for a unit."""
    points = {
        name: (1000 * cost.query_seconds, cost.query_seconds_95 and 1000 * cost.query_seconds_95, score)
        for name, system in result.systems.items()
        if (cost := system.cost) and (score := system.scores[result.measures[0]]) is not None
    }
    which = "median to 95%" if any(far for _, far, _ in points.values()) else "mean"
    label = f"ms per {result.unit}, {which}"
    return {"Quality against cost": charts.scatter(points, label, result.measures[0])} if points else {}


def measure_by_unit(result: Result) -> str:
    """Return the first measure that each unit has a score on."""
    attached = {measure for scores in result.per_unit.values() for measure in scores}
    return next((measure for measure in result.measures if measure in attached), result.measures[0])


def unit_bars(
    result: Result, measure: str, size: charts.Size = _BARS
) -> Iterator[tuple[str, Drawing, dict[str, list[tuple[str, float]]]]]:
    """Yield each tested system whose rows are attached, its bars on a shared scale, and the units that moved most."""
    direction, found = -1 if measure in result.lower_is_better else 1, {}
    for name in result.systems:
        scores, contrast = result.per_unit.get(name, {}), result.contrast(name, measure)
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
        yield name, charts.bars(bars, heights, direction < 0, tables.places_of(result, measure), size), moved


def sweep_plots(result: Result, name: str) -> Iterator[tuple[str, Drawing]]:
    """Yield each swept parameter and its curve, over the cells that have it, all on one scale."""
    layouts = sweep_curves(result, name)
    heights = [y for curves, _ in layouts for series in curves.series.values() for y in series.y]
    for curves, labels in layouts:
        yield (
            curves.title,
            charts.lines(curves, labels, None if name in result.baselines[:1] else level(result), heights),
        )


def level(result: Result) -> tuple[str, float] | None:
    """Return the first baseline and its score, to draw beside the sweeps of one collection."""
    baseline = next((name for name in result.baselines[:1] if name in result.systems), "")
    score = result.systems[baseline].scores[result.measures[0]] if baseline and not result.collections else None
    return None if score is None else (baseline, score)


def sweep_curves(result: Result, name: str) -> list[tuple[Curves, dict[float, str] | None]]:
    """Return each swept parameter's curves, and the names of its values if they are not numbers."""
    if result.collections:
        return _curves_by_collection(result, name)
    measure, layouts = result.measures[0], []
    cells = [(c.params, score) for c in result.systems[name].cells if (score := c.scores[measure]) is not None]
    for key in dict.fromkeys(key for params, _ in cells for key in params):
        values = {setting(params[key]): params[key] for params, _ in cells if key in params}
        scores: dict[str, list[float]] = {text: [] for text in values}
        for params, score in cells:
            if key in params:
                scores[setting(params[key])].append(score)
        if len(values) > 1:
            layouts.append(_sweep_curves(result, key, values, scores))
    return layouts


def _curves_by_collection(result: Result, name: str) -> list[tuple[Curves, dict[float, str] | None]]:
    """Give each collection a curve, with the other choices at their best, and its own best at 0."""
    measure, found = result.measures[0], dict[str, tuple[Curves, dict[float, str] | None]]()
    for collection, part in result.collections.items():
        for curves, labels in sweep_curves(part, name) if name in part.systems else ():
            *_, series = curves.series.values()
            top = (min if measure in result.lower_is_better else max)(series.y)
            empty = curves.model_copy(update={"series": {}, "y_label": f"{measure} less the collection's best"})
            shared, _ = found.setdefault(curves.title, (empty, labels))
            shared.series[collection] = Series(x=series.x, y=[value - top for value in series.y])
    return list(found.values())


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
    return Listing(
        title=name,
        columns=[*keys, *result.measures, f"chosen for {tables.plural(tables.chooser(result))}", "run"],
        rows=rows,
    )


def score_tables(results: Sequence[Result], order: Sequence[str]) -> list[overview.Table]:
    """Return the table of scores in parts that fit the page."""

    def fits(table: overview.Table) -> bool:
        cells = ([c.name, *(cell.interval or cell.text for cell in c.cells.values())] for c in table.columns)
        return 9 * max(map(len, table.systems)) + sum(16 + 6.4 * max(map(len, column)) for column in cells) < 960

    return list(overview.table(results, order).parts(fits))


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
