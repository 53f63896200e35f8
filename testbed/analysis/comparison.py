"""Compare systems on shared units: scores, intervals, differences and corrected paired tests.

Each score becomes an `_Estimate`: its value, `deviations` whose squares add up to its variance (one for each group or
half-sample), and its error in each of `selection`'s resamples. All systems share the groups, halves and signs, so the
difference of two estimates is the estimate of the paired difference. Tuning then multiplies the variance by a factor
of at least 1. Units that only train are dropped first, and what is undefined is NaN here and None in the result.
"""

import itertools
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from testbed.analysis.effects import component_effects
from testbed.analysis.entries import Entry
from testbed.analysis.folds import TRAINING, scrambled_codes, take_rows
from testbed.analysis.inference import holm, t_interval, t_test, wilson_interval
from testbed.analysis.permutation import permutation_test
from testbed.analysis.result import CellResult, Contrast, Interval, Result, SystemResult, Test
from testbed.analysis.sample import Sample, score_of, variance
from testbed.analysis.selection import Reselection, inflation
from testbed.core.errors import Error
from testbed.core.task import Measure, Rows, Units

ROUNDING = 1e-12
"""Scores that differ by less than this share of their size are equal."""


def compare(
    units: Units,
    measures: Sequence[Measure],
    systems: Mapping[str, Entry | Rows],
    *,
    baselines: str | Sequence[str] = (),
    folds: np.ndarray | None = None,
    test: Test = "t",
    all_pairs: bool = False,
    seed: int = 0,
) -> Result:
    """Return each system's scores, and its tests against each baseline. Without a baseline nothing is tested.

    A system is an `Entry`, or just its rows. The first measure is the one that decided the sweeps. `folds` has each
    unit's fold, as from `assign_folds`, and is needed if any system is a sweep or learned; units in the fold `TRAINING`
    are left out of all that is reported. `all_pairs` also tests the systems against each other.
    """
    entries = {name: given if isinstance(given, Entry) else Entry(given) for name, given in systems.items()}
    baselines = list(dict.fromkeys([baselines] if isinstance(baselines, str) else baselines))
    if test not in ("t", "permutation"):
        raise Error(f"there is no test {test!r}. Choose from: t, permutation.")
    reported = np.ones(len(units.ids), bool) if folds is None else np.asarray(folds) != TRAINING
    _check(entries, measures, baselines, reported, folds is not None)
    entries = {name: _restricted(entry, reported) for name, entry in entries.items()}
    labels = list(itertools.compress(units.ids if units.groups is None else units.groups, reported.tolist()))
    sample = Sample(scrambled_codes(labels, seed), seed)
    folds = np.empty(0, int) if folds is None else np.unique(np.asarray(folds)[reported], return_inverse=True)[1]
    study = _Study(sample, measures, entries, folds, test)

    pairs = _pairs(entries, baselines, all_pairs)
    families = [_corrected([study.contrast(*pair, measure) for pair in pairs]) for measure in measures]
    result = Result(
        units=sample.size,
        groups=None if units.groups is None else sample.count,
        folds=study.fold_count,
        measures=[measure.name for measure in measures],
        lower_is_better=[measure.name for measure in measures if not measure.higher_is_better],
        baselines=baselines,
        test=test,
        systems={name: study.system(name, baselines) for name in entries},
        contrasts=list(itertools.chain(*zip(*families, strict=True))),
    )
    ids = list(itertools.compress(units.ids, reported.tolist()))
    for name, entry in entries.items():
        result.attach(name, ids, entry.rows)
    return result


def _check(
    entries: Mapping[str, Entry],
    measures: Sequence[Measure],
    baselines: list[str],
    reported: np.ndarray,
    has_folds: bool,
) -> None:
    if not (entries and measures and reported.any()):
        raise Error("a comparison needs at least one system, one measure and one unit to report")
    for baseline in baselines:
        if baseline not in entries:
            raise Error(f"the baseline {baseline!r} is not a system. Choose from: {', '.join(entries)}.")
    for name, entry in entries.items():
        if not has_folds and (entry.cells or entry.learned):
            raise Error(f"the system {name!r} was tuned, so the comparison needs its folds")
        if any(len(column) != len(reported) for column in entry.rows.values()):
            raise Error(f"the system {name!r} does not have one row for each of the {len(reported)} units")
        for column in (measure.name for measure in measures if measure.function is None):
            if column not in entry.rows or not np.isfinite(np.asarray(entry.rows[column])[reported]).all():
                raise Error(f"the system {name!r} does not have a finite {column} for each unit")


def _restricted(entry: Entry, reported: np.ndarray) -> Entry:
    return replace(
        entry, rows=take_rows(entry.rows, reported), cells=[_restricted(cell, reported) for cell in entry.cells]
    )


def _pairs(entries: Mapping[str, Entry], baselines: Sequence[str], all_pairs: bool) -> list[tuple[str, str]]:
    """Return each system and what it is tested against. No pair comes twice."""
    order = list(dict.fromkeys([*baselines, *(name for name, entry in entries.items() if entry.compare)]))
    pairs = itertools.combinations(order, 2)
    return [(name, other) for other, name in pairs if entries[name].compare and (all_pairs or other in baselines)]


def _corrected(contrasts: list[Contrast]) -> list[Contrast]:
    raw = {at: contrast.p_raw for at, contrast in enumerate(contrasts) if contrast.p_raw is not None}
    for at, p in zip(raw, holm(list(raw.values())), strict=True):
        contrasts[at].p = p
    return contrasts


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _within(interval: Interval | None, least: float, greatest: float) -> Interval | None:
    return interval and (float(max(interval[0], least)), float(min(interval[1], greatest)))


class _Estimate(NamedTuple):
    """A score, or a difference of two, with what its variance is made from."""

    value: float
    deviations: np.ndarray
    kept: np.ndarray
    again: np.ndarray

    def __sub__(self, other: "_Estimate") -> "_Estimate":
        return _Estimate(*map(operator.sub, self, other))


@dataclass
class _Study:
    """The estimates of all systems on one sample."""

    sample: Sample
    measures: Sequence[Measure]
    entries: Mapping[str, Entry]
    folds: np.ndarray
    test: Test

    def __post_init__(self) -> None:
        self.fold_count = int(self.folds.max(initial=-1)) + 1
        # Nadeau and Bengio (2003): training sets overlap, which adds this multiple of a variance to it.
        self.overlap = self.fold_count / (self.fold_count - 1) if self.fold_count > 1 else 0.0
        swept = self.fold_count > 1 and any(entry.cells and not entry.learned for entry in self.entries.values())
        self.estimates, nothing = dict[tuple[str, str], _Estimate](), np.empty(0)
        for measure in self.measures:
            reselection = Reselection(self.sample, self.folds, self.measures[0], measure) if swept else None
            for name, entry in self.entries.items():
                deviations = self.sample.deviations(measure, entry.rows) if self.sample.count > 1 else nothing
                errors = reselection.errors(entry) if reselection else (nothing, nothing)
                self.estimates[name, measure.name] = _Estimate(score_of(measure, entry.rows), deviations, *errors)

    def scores(self, entry: Entry) -> dict[str, float | None]:
        return {measure.name: _known(score_of(measure, entry.rows)) for measure in self.measures}

    def system(self, name: str, baselines: Sequence[str]) -> SystemResult:
        entry = self.entries[name]
        cells = [CellResult(run=cell.run, params=dict(cell.params), scores=self.scores(cell)) for cell in entry.cells]
        return SystemResult(
            run=entry.run,
            cached=entry.cached,
            params=dict(entry.params),
            scores=self.scores(entry),
            interval={measure.name: self._interval(name, measure, baselines) for measure in self.measures},
            compare=entry.compare,
            learned=entry.learned,
            cells=cells,
            chosen=[cells[at].params for at in entry.chosen],
            effects=component_effects(cells, self.measures[0].name),
        )

    def _interval(self, name: str, measure: Measure, baselines: Sequence[str]) -> Interval | None:
        entry, estimate = self.entries[name], self.estimates[name, measure.name]
        if self.sample.count < 2:
            return None
        spread = variance(estimate.deviations) * inflation(estimate.kept, estimate.again)
        if entry.learned:
            # Only what the fit moves depends on other folds, and that varies less than the gap to any fixed system.
            fixed = [other for other in baselines if not (self.entries[other].learned or self.entries[other].cells)]
            gaps = [variance((estimate - self.estimates[other, measure.name]).deviations) for other in fixed]
            spread += self.overlap * min([spread, *gaps])
        if measure.function is None and np.isin(entry.rows[measure.name], (0, 1)).all():
            return wilson_interval(estimate.value, spread, self.sample)
        return _within(t_interval(estimate.value, spread, self.sample.freedom_of(measure)), *measure.bounds)

    def contrast(self, name: str, baseline: str, measure: Measure) -> Contrast:
        ours, theirs = self.estimates[name, measure.name], self.estimates[baseline, measure.name]
        gap, tiny = ours - theirs, ROUNDING * max(abs(ours.value), abs(theirs.value))
        difference = 0.0 if abs(gap.value) <= tiny else gap.value
        contrast = Contrast(system=name, baseline=baseline, measure=measure.name, difference=_known(difference))
        first, second = self.entries[name], self.entries[baseline]
        if measure.function is None:
            contrast.wins, contrast.ties, contrast.losses = _tally(measure, first.rows, second.rows)
        plain = variance(gap.deviations)
        if math.isnan(plain + difference):
            return contrast

        factor = 1 + self.overlap if first.learned or second.learned else inflation(gap.kept, gap.again)
        freedom = self.sample.freedom_of(measure)
        if plain <= tiny**2:  # Every group differs alike, so t is undefined: count the sign patterns instead.
            contrast.interval = (difference, difference)
            contrast.p_raw = 0.5 ** (self.sample.count - 1) if difference else 1.0
            contrast.effect_size = None if difference else 0.0
            return contrast
        reach = measure.bounds[1] - measure.bounds[0]
        contrast.interval = _within(t_interval(difference, plain * factor, freedom), -reach, reach)
        if measure.function is None:
            scatter = float(np.std(np.asarray(first.rows[measure.name], float) - second.rows[measure.name], ddof=1))
        else:
            scatter = math.sqrt(plain * self.sample.count)
        contrast.effect_size = difference / scatter
        if self.test == "t":
            contrast.p_raw = t_test(difference, plain * factor, freedom)
        else:
            shrunk = difference / math.sqrt(factor)
            contrast.p_raw = permutation_test(self.sample, measure, first.rows, second.rows, shrunk)
        return contrast


def _tally(measure: Measure, first: Rows, second: Rows) -> tuple[int, int, int]:
    """Return on how many units the first system is better, as good, and worse."""
    ours, theirs = np.asarray(first[measure.name], float), np.asarray(second[measure.name], float)
    tied = np.isclose(ours, theirs, rtol=ROUNDING, atol=0)
    wins = int(np.sum(~tied & ((ours > theirs) == measure.higher_is_better)))
    return wins, int(tied.sum()), len(ours) - wins - int(tied.sum())
