"""The intensity task: how well a sensor recovers a map."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from pydantic import Field

import testbed
from testbed import Error, Measure
from testbed.formats import strings, to_arrow, to_numpy
from testbed_sensing.intensity.bins import Bins, IntensitySensor, Map
from testbed_sensing.intensity.cases import WHOLE, Case, observed, read_truth, simulated
from testbed_sensing.intensity.periods import HOURS
from testbed_sensing.intensity.regions import read_regions
from testbed_sensing.intensity.simulation import Simulation, Truth
from testbed_sensing.intensity.survey import Survey

Cases = dict[str, Case]
_FLAT_SHARE = 0.01


class Sensing(testbed.System):
    """A system of the intensity task."""

    sensor: IntensitySensor = testbed.named("socioscope", "The estimator of the map.")


class Intensity(testbed.Task[Cases, Sensing], Survey):
    """Recover the intensity of events in each region and local hour, from posts or from a simulation."""

    system: ClassVar = Sensing
    data_keys: ClassVar = {
        "posts": "Raw posts. Without them, posts are simulated.",
        "truth": "The true map of the posts: region, hour, intensity.",
        "labels": "Posts with text and hit, which train the classifier of hits.",
        "population": "A sample of all posts.",
        "regions": "GeoJSON regions, in place of the 48 contiguous US states.",
        "known_places": "A table of profile and region that overrules the geocoder.",
    }
    truth_keys: ClassVar = ("truth",)
    known_measures: ClassVar = (
        Measure("RelativeError", False, bounds=(0, np.inf)),
        Measure("Deviance", False, bounds=(0, np.inf)),
    )
    unit: ClassVar = "map"

    simulation: Simulation = Field(default=Simulation(), description="How posts are simulated.")
    truths: tuple[Truth, ...] = Field(
        default=("wave", "gradient", "hotspots", "field"), min_length=1, description="The kinds of simulated truth."
    )
    repeats: int = Field(default=5, ge=1, le=200, description="The number of simulated maps of each kind.")

    def default_measures(self, keys: Sequence[str]) -> list[str]:
        return ["Deviance"] if "posts" in keys and "truth" not in keys else ["RelativeError", "Deviance"]

    def load(self, sources: testbed.Sources) -> Cases:
        if "posts" in sources:
            files = {key: sources.get(key) for key in ("labels", "population", "regions", "known_places")}
            bins = self.read(sources["posts"], **files, by="hour", encoding=sources.encoding, seed=sources.seed).bins
            truth = read_truth(sources["truth"], bins.regions, sources.encoding) if "truth" in sources else None
            return {"posts": observed(bins, truth)}
        if stray := sorted(set(sources) - {"regions"}):
            raise Error(f"[data] has {stray[0]!r}, which needs the key 'posts' too")
        regions = read_regions(sources.get("regions"), self.region_name, sources.encoding)
        maps = [(truth, repeat) for truth in dict.fromkeys(self.truths) for repeat in range(1, self.repeats + 1)]
        return {
            f"{truth}-{repeat}": simulated(self.simulation, regions, truth, repeat, sources.seed)
            for truth, repeat in testbed.progress(maps, "Simulating")
        }

    def units(self, data: Cases) -> testbed.Units:
        return testbed.Units(list(data))

    def run(self, system: Sensing, data: Cases, job: testbed.Job) -> testbed.Output:
        views = [(unit, view, bins) for unit in job.units or data for view, bins in data[unit].views.items()]
        maps = testbed.spread(system.sensor.apply, [bins for _, _, bins in views], "Mapping")
        tables = [_table(*view, found) for view, found in zip(views, maps, strict=True)]
        whole = [table.drop_columns("view") for (_, view, _), table in zip(views, tables, strict=True) if view == WHOLE]
        every = pa.concat_tables(tables).select(["unit", "view", "intensity"])
        return testbed.Output(pa.concat_tables(whole), {"views": every})

    def score(self, output: testbed.Output, data: Cases, measures: Sequence[str]) -> testbed.Scores:
        maps, rows = _maps(output), {}
        if "RelativeError" in measures:
            rows["RelativeError"] = [relative_error(maps[unit, WHOLE], _truth(case)) for unit, case in data.items()]
        if "Deviance" in measures:
            rows["Deviance"] = [
                sum(
                    deviance(maps[unit, view], case.views[view].overall(), held) for view, held in case.held_out.items()
                )
                for unit, case in data.items()
            ]
        return testbed.Scores({name: np.array(values) for name, values in rows.items()})

    def exhibits(
        self, data: Cases, outcomes: Mapping[str, testbed.ScoredSystem], measure: str
    ) -> list[testbed.Exhibit]:
        outputs = {name: output for name, outcome in outcomes.items() if (output := outcome.output())}
        if not outputs or any(case.truth is None for case in data.values()):
            return []
        curves = testbed.Curves(
            title="Error against the number of events",
            note="The mean over the first map of each kind of truth." if len(data) > 1 else "The posts are thinned.",
            x_label="hits",
            y_label="RelativeError",
            series={name: _error_curve(_maps(output), data) for name, output in outputs.items()},
            log_x=True,
            log_y=True,
        )
        return [curves, _by_truth(outputs, data)]


def relative_error(found: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sum((found - truth) ** 2) / np.sum(truth**2))


def deviance(found: np.ndarray, overall: float, held_out: Bins) -> float:
    """Return the Poisson deviance of held-out hits. The map gets 1% of the overall rate, or one zero would be fatal."""
    hits = held_out.hits.sum(axis=0)
    expected = held_out.expected((1 - _FLAT_SHARE) * found + _FLAT_SHARE * overall)
    some = hits > 0
    return float(2 * (hits[some] @ np.log(hits[some] / np.maximum(expected[some], 1e-9)) - hits.sum() + expected.sum()))


def _truth(case: Case) -> np.ndarray:
    if case.truth is None:
        raise Error("RelativeError needs [data] truth. Without it, use the measure Deviance.")
    return case.truth


def _table(unit: str, view: str, bins: Bins, found: Map) -> pa.Table:
    region, hour = np.divmod(np.arange(found.intensity.size), HOURS)
    always = to_arrow(np.zeros_like(region))
    columns = {
        "unit": strings([unit]).take(always),
        "view": strings([view]).take(always),
        "region": strings(bins.regions.names).take(to_arrow(region)),
        "hour": to_arrow(hour),
    }
    return pa.table(columns | {name: to_arrow(end.ravel()) for name, end in vars(found).items() if end is not None})


def _maps(output: testbed.Output) -> dict[tuple[str, str], np.ndarray]:
    """Return the map of each unit and view."""
    return _split(output.extras["views"], ["unit", "view"], "intensity")


def _split(table: pa.Table, keys: list[str], column: str) -> dict[Any, np.ndarray]:
    """Return a column as one array of regions by hours for each value of the keys."""
    by_region = table.take(to_arrow(np.arange(0, len(table), HOURS)))
    rows: dict[Any, list[int]] = {}
    for row, key in enumerate(zip(*(by_region[key].to_pylist() for key in keys), strict=True)):
        rows.setdefault(key, []).append(row)
    values = to_numpy(table[column]).reshape(-1, HOURS)
    return {key: values[same] for key, same in rows.items()}


def _error_curve(maps: Mapping[tuple[str, str], np.ndarray], data: Cases) -> testbed.Series:
    points = [
        [(max(case.views[view].hits.sum(), 1), relative_error(maps[unit, view], _truth(case))) for view in case.curve]
        for unit, case in data.items()
        if case.curve
    ]
    events, errors = zip(*sorted(np.mean(points, axis=0).tolist()), strict=True)
    return testbed.Series(x=list(events), y=list(errors))


def _by_truth(outputs: Mapping[str, testbed.Output], data: Cases) -> testbed.Listing:
    rows: list[list[str | int | float | None]] = []
    for name, output in outputs.items():
        ends = {
            end: _split(output.table, ["unit"], end)
            for end in ("intensity", "low", "high")
            if end in output.table.column_names
        }
        for kind in dict.fromkeys(unit.partition("-")[0] for unit in data):
            units = [unit for unit in data if unit.partition("-")[0] == kind]
            truth = np.array([_truth(data[unit]) for unit in units])
            found = {end: np.array([maps[unit,] for unit in units]) for end, maps in ends.items()}
            errors = list(map(relative_error, found["intensity"], truth))
            covered = float(np.mean((found["low"] <= truth) & (truth <= found["high"]))) if "low" in found else None
            rows.append([name, kind, float(np.mean(errors)), max(errors), covered])
    columns = ["system", "truth", "mean RelativeError", "worst", "share of bins inside the band"]
    return testbed.Listing(title="Error and coverage by kind of truth", columns=columns, rows=rows)
