"""The penalised fit, in a basis of patterns over regions times waves over periods.

θ = patterns · z · wavesᵀ, and the penalty is ½ Σ z²/v: each coefficient has a prior variance v. Only the coefficients
that the counts can move are fitted, so the cost follows the detail in the data and not the number of bins.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from threadpoolctl import threadpool_limits

from testbed_sensing.intensity.bases import Patterns
from testbed_sensing.intensity.bins import Bins
from testbed_sensing.intensity.clocks import Links
from testbed_sensing.intensity.likelihood import Likelihood
from testbed_sensing.intensity.periods import HOURS, Periods

MAX_COEFFICIENTS = 1200
LEVEL_VARIANCE = 4.0
"""The prior variance of the constant, which is nearly free."""
_FOLDS = 5
_NEGLIGIBLE = 0.003  # a coefficient is left out if the counts would explain less than this share of its variance
_LARGEST_STEP = 2.0

one_thread = threadpool_limits.wrap(limits=1, user_api="blas")
"""On matrices this small, the thread pools of NumPy and SciPy only get in each other's way."""


@dataclass(frozen=True)
class Penalty:
    """The prior `variances` of all coefficients, by pattern and wave, and the places of those that are fitted."""

    patterns: Patterns
    periods: Periods
    variances: np.ndarray
    pattern: np.ndarray
    wave: np.ndarray

    @classmethod
    def of(
        cls, patterns: Patterns, periods: Periods, variances: np.ndarray, hits: float, most: int = MAX_COEFFICIENTS
    ) -> Penalty:
        most += max(len(periods) - HOURS, 0)  # so that each date can have a level of its own
        wanted = min(most, np.count_nonzero(variances * (hits + 1) > _NEGLIGIBLE))
        chosen = np.sort(np.argsort(-variances.T, axis=None, kind="stable")[:wanted])
        wave, pattern = np.divmod(chosen, len(variances))
        return cls(patterns, periods, variances, pattern, wave)

    @functools.cached_property
    def precisions(self) -> np.ndarray:
        return 1 / self.variances[self.pattern, self.wave]

    @functools.cached_property
    def columns(self) -> np.ndarray:
        """The patterns up to the roughest one in use."""
        return np.ascontiguousarray(self.patterns.columns[:, : self.pattern.max() + 1])

    def by_wave(self) -> list[tuple[int, slice]]:
        """Return each wave in use, and the run of coefficients that have it."""
        ends = np.searchsorted(self.wave, np.arange(len(self.periods) + 1))
        return [(wave, slice(ends[wave], ends[wave + 1])) for wave in np.unique(self.wave)]

    def theta(self, coefficients: np.ndarray) -> np.ndarray:
        """Return θ by region and period."""
        grid = np.zeros((self.columns.shape[1], len(self.periods)))
        grid[self.pattern, self.wave] = coefficients
        return self.columns @ (grid @ self.periods.waves.T)

    def objective(self, likelihood: Likelihood, coefficients: np.ndarray, weight: float) -> tuple[float, np.ndarray]:
        """Return the loss plus `weight` times the penalty, and the gradient."""
        loss, slope = likelihood.loss(self.theta(coefficients))
        pull = weight * self.precisions * coefficients
        return loss + pull @ coefficients / 2, (self.columns.T @ slope @ self.periods.waves)[
            self.pattern, self.wave
        ] + pull

    def curvature(self, likelihood: Likelihood, theta: np.ndarray) -> np.ndarray:
        """Return the Fisher information of the fitted coefficients."""
        information = likelihood.information(theta)
        left, right = self._project(information.left), self._project(information.right)
        matrix = (left + right @ information.among / 2) @ right.T
        matrix += matrix.T
        space, time = (self.columns, self.pattern), (self.periods.waves, self.wave)
        if len(self.periods) <= max(HOURS, len(self.columns)):
            return matrix + _gram(information.own, *space, *time)
        return matrix + _gram(information.own.T, *time, *space)

    def _project(self, links: Links) -> np.ndarray:
        """Return the product of each fitted coefficient's map with the matrix."""
        by_pattern, waves = np.tensordot(self.columns.T, links.weights, 1), self.periods.waves.T[self.wave]
        found = np.zeros(waves.shape)
        for offset, utc in enumerate(links.utc):
            found[:, utc] += by_pattern[self.pattern, offset] * waves
        return found


def _gram(weights: np.ndarray, tall: np.ndarray, down: np.ndarray, wide: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Return the weighted inner products of the maps `outer(tall[:, down[k]], wide[:, across[k]])`.

    The maps are never built. The cost grows with the square of the width, so the shorter side should be `wide`.
    """
    columns, matrix = tall[:, down], np.empty((len(down),) * 2)
    for shared in np.unique(across):
        rows = np.flatnonzero(across == shared)
        matrix[rows] = columns[:, rows].T @ (((weights * wide[:, shared]) @ wide)[:, across] * columns)
    return matrix


@dataclass(frozen=True)
class Fit:
    """The best coefficients, the objective there, and the loss's curvature near them."""

    likelihood: Likelihood
    penalty: Penalty
    coefficients: np.ndarray
    value: float
    curvature: np.ndarray

    @functools.cached_property
    def theta(self) -> np.ndarray:
        return self.penalty.theta(self.coefficients)

    def factor(self, weight: float = 1.0) -> np.ndarray:
        """Return the Cholesky factor of the objective's curvature."""
        return _factor(self.curvature, weight * self.penalty.precisions)

    def covariance(self, weight: float = 1.0) -> np.ndarray:
        """Return the coefficients' posterior covariance. A `weight` above 1 means that counts tell that much less."""
        lower = np.tril(scipy.linalg.lapack.dpotri(self.factor(weight), lower=True)[0])
        return weight * (lower + np.tril(lower, -1).T)

    def variance(self, weight: float) -> np.ndarray:
        """Return the posterior variance of θ. The coefficients that were left out add their prior variance."""
        penalty, covariance = self.penalty, self.covariance(weight)
        waves, left_out = penalty.periods.waves, penalty.variances.copy()
        left_out[penalty.pattern, penalty.wave] = 0
        variance = penalty.patterns.columns**2 @ left_out @ (waves**2).T
        columns = penalty.columns[:, penalty.pattern]
        for wave, rows in penalty.by_wave():
            variance += ((columns[:, rows] @ covariance[rows]) * columns) @ waves[:, penalty.wave].T * waves[:, wave]
        return variance


def fit(likelihood: Likelihood, penalty: Penalty, start: Fit | None = None, weight: float = 1.0) -> Fit:
    """Minimise the objective. `start` is a fit with the same patterns."""
    grid = np.zeros(penalty.variances.shape)
    if start:
        grid[start.penalty.pattern, start.penalty.wave] = start.coefficients
    coefficients = grid[penalty.pattern, penalty.wave]
    for _round in range(20):
        curvature = penalty.curvature(likelihood, penalty.theta(coefficients))
        factor = _factor(curvature, weight * penalty.precisions)
        before = coefficients
        coefficients, value = _descend(likelihood, penalty, coefficients, factor, weight)
        if np.sqrt(np.mean(penalty.theta(coefficients - before) ** 2)) < 0.1:
            break
    return Fit(likelihood, penalty, coefficients, value, curvature)


def _factor(curvature: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    return scipy.linalg.cholesky(curvature + np.diag(precisions), lower=True, check_finite=False)


def _descend(
    likelihood: Likelihood, penalty: Penalty, coefficients: np.ndarray, factor: np.ndarray, weight: float
) -> tuple[np.ndarray, float]:
    """Take quasi-Newton steps with one factored curvature, each halved until it lowers the objective."""
    value, gradient = penalty.objective(likelihood, coefficients, weight)
    for _step in range(30):
        step = scipy.linalg.cho_solve((factor, True), gradient, check_finite=False)
        if step @ gradient < 1e-3:
            break
        step *= min(1, _LARGEST_STEP / np.abs(penalty.theta(step)).max())
        for _halving in range(20):
            lower, slope = penalty.objective(likelihood, coefficients - step, weight)
            if lower <= value - 0.1 * step @ gradient:
                break
            step /= 2
        else:
            break
        coefficients, value, gradient = coefficients - step, lower, slope
    return coefficients, value


def held_out_losses(bins: Bins, whole: Fit, weight: float = 1.0) -> np.ndarray:
    """Cross-validate on thinned counts: return each fold's loss under a fit to the other folds."""
    parts, factor, losses = np.arange(len(bins.hits)), whole.factor(weight), []
    folds, likelihood = min(_FOLDS, len(parts)), whole.likelihood
    for fold in range(folds):
        held = parts % folds == fold
        training = likelihood.on(bins, parts[~held].tolist())
        coefficients, _ = _descend(training, whole.penalty, whole.coefficients, factor, weight)
        losses.append(likelihood.on(bins, parts[held].tolist()).loss(whole.penalty.theta(coefficients))[0])
    return np.array(losses)
