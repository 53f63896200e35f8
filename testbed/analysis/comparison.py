"""Compare systems on shared units: scores, intervals, differences and corrected paired tests.

Each score becomes an `_Estimate`: its value, `deviations` whose squares add up to its variance (one for each group or
half-sample), and its error in each of `selection`'s resamples. All systems share the groups, halves and signs, so the
difference of two estimates is the estimate of the paired difference. Tuning then multiplies the variance by a factor
of at least 1. Units that only train are dropped first, and what is undefined is NaN here and None in the result.
"""

import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from testbed.analysis.effects import component_effects
from testbed.analysis.entries import Entry
from testbed.analysis.folds import TRAINING, scrambled_codes, take_rows
from testbed.analysis.inference import t_interval, t_test, wilson_interval
from testbed.analysis.permutation import permutation_test
from testbed.analysis.power import corrected
from testbed.analysis.result import CellResult, Contrast, Interval, Result, SystemResult, Test
from testbed.analysis.sample import Sample, score_of, variance
from testbed.analysis.selection import Reselection, fit_factor, inflation
from testbed.core.errors import Error
from testbed.core.task import JUDGED_ONLY, UNJUDGED, Measure, Rows, Units

ROUNDING = 1e-12
"""Scores that differ by less than this share of their size are equal."""
UNJUDGED_GAP = 0.2
"""A system with this much more of its top unjudged than another is at a disadvantage that no test can allow for."""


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
    margin: float | None = None,
) -> Result:
    """Return each system's scores, and its tests against each baseline. Without a baseline nothing is tested.

    A system is an `Entry`, or just its rows. The first measure is the one that decided the sweeps. `folds` has each
    unit's fold, as from `assign_folds`, and is needed if any system is a sweep or learned; units in the fold `TRAINING`
    are left out of all that is reported. `all_pairs` also tests the systems against each other. `margin` also
    tests whether each difference is smaller than that.
    """
    entries = {name: given if isinstance(given, Entry) else Entry(given) for name, given in systems.items()}
    baselines = list(dict.fromkeys([baselines] if isinstance(baselines, str) else baselines))
    if test not in ("t", "permutation"):
        raise Error(f"there is no test {test!r}. Choose from: t, permutation.")
    if margin is not None and not 0 < margin < math.inf:
        raise Error(f"the margin must be a number above 0, not {margin}")
    reported = np.ones(len(units.ids), bool) if folds is None else np.asarray(folds) != TRAINING
    _check(entries, measures, baselines, reported, folds is not None)
    study = study_of(units, measures, entries, folds, test, seed)
    sample = study.sample

    pairs = pairs_of(entries, baselines, all_pairs)
    families = [study.family(pairs, measure, margin) for measure in measures if not measure.descriptive]
    if not measures[0].descriptive:
        _flag_unjudged(study, families[0])
    result = Result(
        units=sample.size,
        groups=None if units.groups is None else sample.count,
        folds=study.fold_count,
        measures=[measure.name for measure in measures],
        lower_is_better=[measure.name for measure in measures if not measure.higher_is_better],
        descriptive=[measure.name for measure in measures if measure.descriptive],
        baselines=baselines,
        test=test,
        margin=margin,
        systems={name: study.system(name, baselines) for name in entries},
        contrasts=list(itertools.chain(*zip(*families, strict=True))),
    )
    ids = list(itertools.compress(units.ids, reported.tolist()))
    for name, entry in study.entries.items():
        result.attach(name, ids, entry.rows)
    return result


def study_of(
    units: Units,
    measures: Sequence[Measure],
    entries: Mapping[str, Entry],
    folds: np.ndarray | None,
    test: Test,
    seed: int,
) -> "Study":
    """Return the estimates of all systems on the units that are reported."""
    reported = np.ones(len(units.ids), bool) if folds is None else np.asarray(folds) != TRAINING
    entries = {name: _restricted(entry, reported) for name, entry in entries.items()}
    labels = list(itertools.compress(units.ids if units.groups is None else units.groups, reported.tolist()))
    sample = Sample(scrambled_codes(labels, seed), seed)
    folds = np.empty(0, int) if folds is None else np.unique(np.asarray(folds)[reported], return_inverse=True)[1]
    return Study(sample, measures, entries, folds, test)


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
        if not has_folds and entry.tuned:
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


def pairs_of(entries: Mapping[str, Entry], baselines: Sequence[str], all_pairs: bool) -> list[tuple[str, str]]:
    """Return each system and what it is tested against. No pair comes twice."""
    order = list(dict.fromkeys([*baselines, *(name for name, entry in entries.items() if entry.compare)]))
    pairs = itertools.combinations(order, 2)
    return [(name, other) for other, name in pairs if entries[name].compare and (all_pairs or other in baselines)]


def _flag_unjudged(study: "Study", family: list[Contrast]) -> None:
    """Mark the verdicts that change without the unjudged results, or that go against a far less judged system."""
    measure, shares = study.measures[0], {name: _unjudged(entry) for name, entry in study.entries.items()}
    column, again = JUDGED_ONLY + measure.name, family

    def condensed(entry: Entry) -> Entry:
        return replace(entry, rows={measure.name: entry.rows[column]}, cells=list(map(condensed, entry.cells)))

    def verdict(contrast: Contrast) -> float:
        return contrast.significant * np.sign(contrast.difference or 0) * (1 if measure.higher_is_better else -1)

    if family and all(column in each.rows for entry in study.entries.values() for each in (entry, *entry.cells)):
        entries = {name: condensed(entry) for name, entry in study.entries.items()}
        pairs = [(contrast.system, contrast.baseline) for contrast in family]
        again = replace(study, measures=[measure], entries=entries).family(pairs, measure)
    for contrast, other in zip(family, again, strict=True):
        ours, theirs = shares[contrast.system] or 0, shares[contrast.baseline] or 0
        handicapped = abs(ours - theirs) >= UNJUDGED_GAP and verdict(contrast) != np.sign(ours - theirs)
        contrast.rests_on_unjudged = bool(handicapped or verdict(contrast) != verdict(other))


def _unjudged(entry: Entry) -> float | None:
    return float(np.mean(entry.rows[UNJUDGED])) if UNJUDGED in entry.rows else None


def known(value: float) -> float | None:
    return value if math.isfinite(value) else None


def within(interval: Interval | None, least: float, greatest: float) -> Interval | None:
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
class Study:
    """The estimates of all systems on one sample."""

    sample: Sample
    measures: Sequence[Measure]
    entries: Mapping[str, Entry]
    folds: np.ndarray
    test: Test

    def __post_init__(self) -> None:
        self.fold_count = int(self.folds.max(initial=-1)) + 1
        self.overlap = fit_factor(self.fold_count) - 1
        swept = self.fold_count > 1 and any(entry.cells and not entry.learned for entry in self.entries.values())
        self.estimates, nothing = dict[tuple[str, str], _Estimate](), np.empty(0)
        for measure in self.measures:
            reselection = Reselection(self.sample, self.folds, self.measures[0], measure) if swept else None
            for name, entry in self.entries.items():
                deviations = self.sample.deviations(measure, entry.rows) if self.sample.count > 1 else nothing
                errors = reselection.errors(entry) if reselection else (nothing, nothing)
                self.estimates[name, measure.name] = _Estimate(score_of(measure, entry.rows), deviations, *errors)

    def scores(self, entry: Entry) -> dict[str, float | None]:
        return {measure.name: known(score_of(measure, entry.rows)) for measure in self.measures}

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
            unjudged=_unjudged(entry),
        )

    def spread(self, name: str, measure: Measure, baselines: Sequence[str]) -> float:
        """Return the variance of a score, with what tuning adds."""
        entry, estimate = self.entries[name], self.estimates[name, measure.name]
        spread = variance(estimate.deviations) * inflation(estimate.kept, estimate.again, self.fold_count)
        if entry.learned:
            # Only what the fit moves depends on other folds, and that varies less than the gap to any fixed system.
            fixed = [other for other in baselines if not self.entries[other].tuned]
            gaps = [variance((estimate - self.estimates[other, measure.name]).deviations) for other in fixed]
            spread += self.overlap * min([spread, *gaps])
        return spread

    def factor(self, name: str, baseline: str, measure: Measure) -> float:
        """Return what tuning multiplies the variance of a difference by."""
        gap = self.estimates[name, measure.name] - self.estimates[baseline, measure.name]
        learned = self.entries[name].learned or self.entries[baseline].learned
        return 1 + self.overlap if learned else inflation(gap.kept, gap.again, self.fold_count)

    def _interval(self, name: str, measure: Measure, baselines: Sequence[str]) -> Interval | None:
        entry, estimate = self.entries[name], self.estimates[name, measure.name]
        if self.sample.count < 2:
            return None
        spread = self.spread(name, measure, baselines)
        if measure.function is None and np.isin(entry.rows[measure.name], (0, 1)).all():
            return wilson_interval(estimate.value, spread, self.sample)
        return within(t_interval(estimate.value, spread, self.sample.freedom_of(measure)), *measure.bounds)

    def family(self, pairs: Sequence[tuple[str, str]], measure: Measure, margin: float | None = None) -> list[Contrast]:
        family = corrected([self.contrast(*pair, measure) for pair in pairs], margin)
        for contrast in family:
            if self.test == "permutation" and contrast.level and 0.5 ** (self.sample.count - 1) >= contrast.level:
                contrast.detectable = None  # So few groups have too few swaps for any finding.
        return family

    def contrast(self, name: str, baseline: str, measure: Measure) -> Contrast:
        ours, theirs = self.estimates[name, measure.name], self.estimates[baseline, measure.name]
        first, second, gap = self.entries[name], self.entries[baseline], ours - theirs
        plain = variance(gap.deviations)
        contrast = tested(
            Contrast(system=name, baseline=baseline, measure=measure.name, difference=known(gap.value)),
            measure,
            Spread(max(abs(ours.value), abs(theirs.value)), plain, self.sample.freedom_of(measure), self.sample.count),
            self.factor(name, baseline, measure) if self.fold_count > 1 and (first.tuned or second.tuned) else None,
            partial(permutation_test, self.sample, measure, first.rows, second.rows) if self.test != "t" else None,
        )
        scatter = math.sqrt(plain * self.sample.count)
        if measure.function is None:
            contrast.wins, contrast.ties, contrast.losses = tally(measure, first.rows, second.rows)
            if contrast.standard_error:
                scatter = float(np.std(np.asarray(first.rows[measure.name], float) - second.rows[measure.name], ddof=1))
        if contrast.difference is not None and contrast.standard_error:
            contrast.effect_size = contrast.difference / scatter
        elif contrast.interval == (0, 0):
            contrast.effect_size = 0.0
        return contrast


class Spread(NamedTuple):
    """Of a difference: the size of its scores, its variance without tuning, its degrees of freedom, and its groups."""

    size: float
    plain: float
    freedom: float
    groups: int


def tested(
    contrast: Contrast, measure: Measure, of: Spread, factor: float | None, permuted: Callable[[float], float] | None
) -> Contrast:
    """Give a difference its interval and its raw p. `factor` allows for tuning, and `permuted` replaces the t-test."""
    if (difference := contrast.difference) is None:
        return contrast
    contrast.difference = difference = 0.0 if abs(difference) <= ROUNDING * of.size else difference
    if math.isnan(of.plain):
        return contrast
    contrast.freedom = of.freedom
    if of.plain <= (ROUNDING * of.size) ** 2:  # Every group differs alike, so t is undefined: count the sign patterns.
        contrast.standard_error, contrast.interval = 0.0, (difference, difference)
        contrast.p_raw = 0.5 ** (of.groups - 1) if difference else 1.0
        return contrast

    def p(times: float) -> float:
        return permuted(difference / math.sqrt(times)) if permuted else t_test(difference, of.plain * times, of.freedom)

    spread, reach = of.plain * (factor or 1), measure.bounds[1] - measure.bounds[0]
    contrast.standard_error, contrast.p_raw = math.sqrt(spread), p(factor or 1)
    contrast.interval = within(t_interval(difference, spread, of.freedom), -reach, reach)
    if factor:
        contrast.tuning_factor, contrast.p_plain = factor, p(1)
    return contrast


def tally(measure: Measure, first: Rows, second: Rows) -> tuple[int, int, int]:
    """Return on how many units the first system is better, as good, and worse."""
    ours, theirs = np.asarray(first[measure.name], float), np.asarray(second[measure.name], float)
    tied = np.isclose(ours, theirs, rtol=ROUNDING, atol=0)
    wins = int(np.sum(~tied & ((ours > theirs) == measure.higher_is_better)))
    return wins, int(tied.sum()), len(ours) - wins - int(tied.sum())
