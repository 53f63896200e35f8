"""The mean over collections, with its intervals and tests.

The collections are fixed, and each one's units are a sample of their own. So the mean's variance is the sum of the
collections' variances times their squared weights, with Satterthwaite's degrees of freedom. `random_effects` asks the
other question: what would hold on a new collection.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from testbed.analysis import comparison
from testbed.analysis.effects import component_effects
from testbed.analysis.entries import Entry
from testbed.analysis.folds import best, others_of, weights_of
from testbed.analysis.heterogeneity import random_effects
from testbed.analysis.inference import t_interval
from testbed.analysis.permutation import permutation_test
from testbed.analysis.power import corrected
from testbed.analysis.result import CellResult, Contrast, RandomEffects, Result, SystemResult, Test
from testbed.analysis.sample import Sample, score_of, variance
from testbed.analysis.selection import RESAMPLES, Reselection, fit_factor, inflation, levels
from testbed.core.task import UNJUDGED, Measure, Rows, Units

Tuned = Literal["within", "others", "train"]


@dataclass(frozen=True)
class Collection:
    """What `compare` would be given about one collection, and the larger one that it may be a part of."""

    units: Units
    systems: Mapping[str, Entry]
    folds: np.ndarray | None = None
    part_of: str = ""


def compare_collections(
    collections: Mapping[str, Collection],
    measures: Sequence[Measure],
    *,
    baselines: Sequence[str] = (),
    test: Test = "t",
    all_pairs: bool = False,
    seed: int = 0,
    margin: float | None = None,
    tuned: Tuned = "within",
) -> Result:
    """Return the comparison of the systems' means over collections.

    `tuned` says where a collection's cells and fits were chosen: `within` its own folds, on all the `others`, or on
    collections that only `train`, and are not given.
    """
    mean = _Mean(collections, measures, test, seed, tuned)
    entries = next(iter(collections.values())).systems
    pairs, studies = comparison.pairs_of(entries, baselines, all_pairs), mean.studies.values()
    tested = [measure for measure in measures if not measure.descriptive]
    families = [corrected([mean.contrast(*pair, measure) for pair in pairs], margin) for measure in tested]
    grouped = any(collection.units.groups for collection in collections.values())
    return Result(
        units=sum(study.sample.size for study in studies),
        groups=sum(study.sample.count for study in studies) if grouped else None,
        folds=max(study.fold_count for study in studies),
        measures=[measure.name for measure in measures],
        lower_is_better=[measure.name for measure in measures if not measure.higher_is_better],
        baselines=list(baselines),
        descriptive=[measure.name for measure in measures if measure.descriptive],
        test=test,
        margin=margin,
        systems={name: mean.system(name, baselines) for name in entries},
        contrasts=list(itertools.chain(*zip(*families, strict=True))),
        random_effects=[found for pair in pairs for measure in tested if (found := mean.summary(*pair, measure))],
    )


class _Figure(NamedTuple):
    """A score or a difference, its variance, and that one's degrees of freedom."""

    value: float
    variance: float
    freedom: float


def _weighted(terms: Iterable[tuple[float, _Figure]]) -> _Figure:
    weights, figures = zip(*terms, strict=True)
    values, variances, freedoms = np.array(figures, float).T
    shares = np.square(weights) * variances
    freedom = shares.sum() ** 2 / np.sum(shares**2 / freedoms) if shares.sum() > 0 else freedoms.sum()
    return _Figure(float(np.dot(weights, values)), float(shares.sum()), float(freedom))


class _Mean:
    """The estimates of all systems on each collection."""

    def __init__(
        self, collections: Mapping[str, Collection], measures: Sequence[Measure], test: Test, seed: int, tuned: Tuned
    ) -> None:
        self.collections, self.measures, self.test, self.seed = collections, measures, test, seed
        self.part_of = {name: collection.part_of for name, collection in collections.items()}
        self.weights, self.held_out = weights_of(self.part_of), tuned == "others"
        self.wholes: dict[str, list[str]] = {}
        self.studies: dict[str, comparison.Study] = {}
        for name, collection in collections.items():
            self.wholes.setdefault(collection.part_of or name, []).append(name)
            own = {key: entry if tuned == "within" else Entry(entry.rows) for key, entry in collection.systems.items()}
            folds = collection.folds if tuned == "within" else None
            self.studies[name] = comparison.study_of(collection.units, measures, own, folds, test, seed)
        self._errors: dict[tuple[str, str], np.ndarray] = {}
        self._resamples: dict[str, dict[str, Reselection]] = {}

    def system(self, name: str, baselines: Sequence[str]) -> SystemResult:
        entries, scores, intervals = self._entries(name), {}, {}
        for measure in self.measures:
            mean = _weighted((self.weights[at], self._score(at, name, measure, baselines)) for at in self.studies)
            moved = mean.variance
            if any(entry.learned for entry in entries):  # as in `Study.spread`, only the part that a fit moves
                fixed = (other for other in baselines if not any(entry.tuned for entry in self._entries(other)))
                moved = min([moved, *(self._plain_mean(name, other, measure) for other in fixed)])
            spread = mean.variance + moved * (self._factor([name], measure) - 1)
            scores[measure.name] = comparison.known(mean.value)
            intervals[measure.name] = comparison.within(t_interval(mean.value, spread, mean.freedom), *measure.bounds)
        cells = self._cells(entries)
        shares = [np.mean(entry.rows[UNJUDGED]) for entry in entries if UNJUDGED in entry.rows]
        return SystemResult(
            scores=scores,
            interval=intervals,
            compare=entries[0].compare,
            learned=any(entry.learned for entry in entries),
            cells=cells,
            chosen=[entry.cells[at].params for entry in entries for at in entry.chosen],
            effects=component_effects(cells, self.measures[0].name),
            unjudged=float(np.dot(list(self.weights.values()), shares)) if len(shares) == len(entries) else None,
        )

    def contrast(self, name: str, baseline: str, measure: Measure) -> Contrast:
        studies, entries = self.studies.values(), (*self._entries(name), *self._entries(baseline))
        gap = _weighted((self.weights[at], self._gap(at, name, baseline, measure)) for at in self.studies)
        plain = self._plain_mean(name, baseline, measure)
        size = max(abs(study.estimates[name, measure.name].value) for study in studies)
        tuned = any(entry.tuned for entry in entries) and (self.held_out or any(s.fold_count > 1 for s in studies))
        contrast = comparison.tested(
            Contrast(system=name, baseline=baseline, measure=measure.name, difference=comparison.known(gap.value)),
            measure,
            comparison.Spread(size, plain, gap.freedom, sum(study.sample.count for study in studies)),
            gap.variance / plain * self._factor([name, baseline], measure) if tuned and plain > 0 else None,
            partial(self._permuted, name, baseline, measure) if self.test != "t" else None,
        )
        if measure.function is None:
            each = [comparison.tally(measure, s.entries[name].rows, s.entries[baseline].rows) for s in studies]
            contrast.wins, contrast.ties, contrast.losses = np.sum(each, axis=0).tolist()
        return contrast

    def summary(self, name: str, baseline: str, measure: Measure) -> RandomEffects | None:
        gaps = {
            whole: _weighted((1 / len(parts), self._gap(part, name, baseline, measure)) for part in parts)
            for whole, parts in self.wholes.items()
        }
        return random_effects(name, baseline, measure.name, gaps, self._factor([name, baseline], measure))

    def _entries(self, name: str) -> list[Entry]:
        return [collection.systems[name] for collection in self.collections.values()]

    def _cells(self, entries: Sequence[Entry]) -> list[CellResult]:
        """Return the cells' mean scores, if the sweep is the same on all collections."""
        if any([cell.params for cell in e.cells] != [cell.params for cell in entries[0].cells] for e in entries):
            return []

        def mean(cells: Sequence[Entry], measure: Measure) -> float | None:
            scores = [score_of(measure, cell.rows) for cell in cells]
            return comparison.known(float(np.dot(list(self.weights.values()), scores)))

        return [
            CellResult(params=dict(cells[0].params), scores={m.name: mean(cells, m) for m in self.measures})
            for cells in zip(*(entry.cells for entry in entries), strict=True)
        ]

    def _score(self, at: str, name: str, measure: Measure, baselines: Sequence[str]) -> _Figure:
        study = self.studies[at]
        value = study.estimates[name, measure.name].value
        return _Figure(value, study.spread(name, measure, baselines), study.sample.freedom_of(measure))

    def _gap(self, at: str, name: str, baseline: str, measure: Measure) -> _Figure:
        study = self.studies[at]
        value = study.estimates[name, measure.name].value - study.estimates[baseline, measure.name].value
        spread = self._plain(at, name, baseline, measure) * study.factor(name, baseline, measure)
        return _Figure(value, spread, study.sample.freedom_of(measure))

    def _plain(self, at: str, name: str, baseline: str, measure: Measure) -> float:
        estimates = self.studies[at].estimates
        return variance((estimates[name, measure.name] - estimates[baseline, measure.name]).deviations)

    def _plain_mean(self, name: str, baseline: str, measure: Measure) -> float:
        return sum(weight**2 * self._plain(at, name, baseline, measure) for at, weight in self.weights.items())

    def _factor(self, names: Sequence[str], measure: Measure) -> float:
        """Return what choosing on each other's units does to the variance of one system's mean, or of two's gap."""
        entries = [entry for name in names for entry in self._entries(name)]
        if not self.held_out or not any(entry.tuned for entry in entries):
            return 1.0
        if any(entry.learned for entry in entries):  # as for folds, which the collections here are
            return fit_factor(max(2, len(self.wholes)))
        errors = [self._reselected(name, measure) for name in names]
        kept, again = errors[0] - sum(errors[1:])
        return inflation(kept, again, len(self.wholes))

    def _reselected(self, name: str, measure: Measure) -> np.ndarray:
        """Return the mean's error in each resample: with the collections' choices kept, and with them made again."""
        if (name, measure.name) in self._errors:
            return self._errors[name, measure.name]
        resamples, deciding = self._resampling(measure), self.measures[0]
        entries = dict(zip(self.collections, self._entries(name), strict=True))

        def residuals(at: str, by: Measure) -> np.ndarray:
            return np.array([resamples[at].residuals(by, cell.rows) for cell in entries[at].cells or [entries[at]]])

        parts = {at: residuals(at, deciding) for at in entries}
        moved = {at: resamples[at].signs @ parts[at].T for at in entries}
        scores = {at: np.array([score_of(deciding, c.rows) for c in e.cells or [e]]) for at, e in entries.items()}
        errors = self._errors[name, measure.name] = np.zeros((2, RESAMPLES))
        for at, entry in entries.items():
            others, signs = weights_of(others_of(at, self.part_of)).items(), resamples[at].signs
            seen = np.sum([weight * scores[other] for other, weight in others], axis=0)
            true = levels(seen, np.hstack([weight * parts[other] for other, weight in others]), deciding)
            choices = best(true + sum(weight * moved[other] for other, weight in others), deciding)
            kept = signs @ resamples[at].residuals(measure, entry.rows)
            judged = moved[at] if measure is deciding else signs @ residuals(at, measure).T
            errors += self.weights[at] * np.array([kept, judged[np.arange(RESAMPLES), choices]])
        return errors

    def _resampling(self, measure: Measure) -> dict[str, Reselection]:
        """Each collection gets signs of its own."""
        if measure.name not in self._resamples:
            samples = {
                at: Sample(self.studies[at].sample.codes, self.seed + n) for n, at in enumerate(sorted(self.studies))
            }
            self._resamples[measure.name] = {
                at: Reselection(sample, np.zeros(sample.size, int), self.measures[0], measure)
                for at, sample in samples.items()
            }
        return self._resamples[measure.name]

    def _permuted(self, name: str, baseline: str, measure: Measure, difference: float) -> float:
        """Swap rows within each collection, all collections at once."""
        studies, weights = list(self.studies.values()), np.array(list(self.weights.values()))
        sizes = np.array([study.sample.size for study in studies])
        starts = np.cumsum([0, *(study.sample.count for study in studies)])
        sample = Sample(
            np.concatenate([s.sample.codes + start for s, start in zip(studies, starts, strict=False)]), self.seed
        )
        place = np.repeat(np.arange(len(studies)), sizes)

        def joined(system: str) -> Rows:
            each = [study.entries[system].rows for study in studies]
            rows = {
                key: np.concatenate([own[key] for own in each]) for key in each[0] if all(key in own for own in each)
            }
            if measure.function is None:
                return {measure.name: rows[measure.name] * (weights * sizes.sum() / sizes)[place]}
            return rows

        def mean(rows: Rows) -> float:
            parts = ({key: column[place == at] for key, column in rows.items()} for at in range(len(studies)))
            return float(weights @ [measure(part) for part in parts])

        overall = replace(measure, function=mean) if measure.function else measure
        return permutation_test(sample, overall, joined(name), joined(baseline), difference)
