"""How much a score would vary over other samples of units, by the jackknife over groups."""

import warnings
from functools import cached_property

import numpy as np

from testbed.analysis.folds import take_rows
from testbed.core.errors import blame
from testbed.core.task import Measure, Rows

FEW_GROUPS = 30
"""Up to this many, a measure that is no mean is computed without each group in turn; beyond, on random halves."""


def score_of(measure: Measure, rows: Rows) -> float:
    """Return a measure's value, or NaN where it is undefined, as a correlation is for constant rows."""
    with blame(f"the measure {measure.name}"), warnings.catch_warnings(action="ignore"):
        try:
            value = measure(rows)
        except ZeroDivisionError:
            return np.nan
    return value if np.isfinite(value) else np.nan


class Sample:
    """Units in groups that are numbered from 0. A unit that has no group is its own."""

    def __init__(self, codes: np.ndarray, seed: int = 0) -> None:
        self.codes, self.seed = codes, seed
        self.sizes = np.bincount(codes).astype(float)
        self.size, self.count = len(codes), len(self.sizes)

    def random(self) -> np.random.Generator:
        """Return the same stream at each call, so that all systems are resampled alike."""
        return np.random.default_rng(abs(self.seed))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of each group's values."""
        return np.bincount(self.codes, values, self.count)

    @cached_property
    def freedom(self) -> float:
        """Bell and McCaffrey's degrees of freedom (2002): one less than the groups, and fewer if they are unequal."""
        if np.ptp(self.sizes) == 0:
            return self.count - 1
        share = self.sizes / self.size
        weight = share**2 / (1 - share)
        # The variance is a weighted sum of squared group residuals, whose covariance is diag(1 / share) - 1.
        return float(max(1.0, 1 / (weight**2 @ ((1 - 2 * share) / share**2) + weight.sum() ** 2)))

    def mean_deviations(self, values: np.ndarray) -> np.ndarray:
        """Return a number for each group, whose squares add up to the variance of the values' mean."""
        return self.sums(values - values.mean()) / (self.size - self.sizes) * np.sqrt(1 - 1 / self.count)

    def mean_variance(self, values: np.ndarray) -> float:
        """Return the variance of the values' mean."""
        return variance(self.mean_deviations(values))

    def without_each(self, measure: Measure, rows: Rows) -> np.ndarray:
        """Return how much a score falls without each group in turn."""
        without = [score_of(measure, take_rows(rows, self.codes != group)) for group in range(self.count)]
        return score_of(measure, rows) - np.array(without)

    def deviations(self, measure: Measure, rows: Rows) -> np.ndarray:
        """Return numbers whose squares add up to the variance of a score. Two systems' give that of the difference."""
        if measure.function is None:
            return self.mean_deviations(np.asarray(rows[measure.name], float))
        if self.count <= FEW_GROUPS:
            return self.without_each(measure, rows) * np.sqrt(1 - 1 / self.count)
        values = np.array([score_of(measure, take_rows(rows, kept)) for kept in self._halves])
        if np.isnan(values).all():
            return values
        kept = self.count // 2
        return (values - np.nanmean(values)) * np.sqrt(kept / (self.count - kept) / (len(values) - 1))

    def freedom_of(self, measure: Measure) -> float:
        """Return the degrees of freedom of `deviations`. Drawing only some of all halves costs a few."""
        if measure.function is None or self.count <= FEW_GROUPS:
            return self.freedom
        return 1 / (1 / self.freedom + 1 / (len(self._halves) - 1))

    @cached_property
    def _halves(self) -> list[np.ndarray]:
        random, draws = self.random(), int(np.clip(4_000_000 // self.size, 50, 200))
        return [np.flatnonzero((random.permutation(self.count) < self.count // 2)[self.codes]) for _ in range(draws)]


def variance(deviations: np.ndarray) -> float:
    """Return the sum of squares. Subsamples on which the measure is undefined count as the average one."""
    known = deviations[~np.isnan(deviations)]
    return float(known @ known) * len(deviations) / len(known) if len(known) > 1 else np.nan
