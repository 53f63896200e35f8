"""How fast detail dies away in space, in time and in their interaction, learnt from the counts. Ours.

The Laplacian's penalty gives a coefficient the variance 1/roughness. Here the log variance is linear in a few features:
each of the three effects has its own size and its own powers of roughness, and each harmonic of the day may stand out.
The weights maximise the Laplace approximation of the marginal likelihood, by Fisher scoring, under a weak prior.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from testbed_sensing.intensity.bases import Patterns
from testbed_sensing.intensity.fit import LEVEL_VARIANCE, Fit, Penalty, fit
from testbed_sensing.intensity.likelihood import Likelihood
from testbed_sensing.intensity.periods import Periods

_COEFFICIENTS = 300
_ROUNDS = 8
_LARGEST_CHANGE = 2.0


@dataclass(frozen=True)
class Spectrum:
    """A fit under the learnt variances, and the log of its marginal likelihood."""

    fit: Fit
    evidence: float


def learn(likelihood: Likelihood, patterns: Patterns, periods: Periods) -> Spectrum:
    """Return the variances that best explain the counts with these patterns."""
    features, usual, spread = _features(patterns, periods)
    weights, found, best = usual, None, None
    for _round in range(_ROUNDS):
        variances = np.exp(np.clip(features @ weights, -40, np.log(LEVEL_VARIANCE)))
        variances[0, 0] = LEVEL_VARIANCE
        penalty = Penalty.of(patterns, periods, variances, likelihood.hits.sum(), _COEFFICIENTS)
        found = fit(likelihood, penalty, found)
        volume = np.log(np.diag(found.factor())).sum() - np.log(penalty.precisions).sum() / 2
        surprise = (weights - usual) / spread
        evidence = -found.value - volume - surprise @ surprise / 2
        if best is None or evidence > best.evidence:
            best = Spectrum(found, evidence)

        used = features[penalty.pattern, penalty.wave]
        slope, curvature = _evidence_slope(found, used)
        slope -= surprise / spread
        step = np.linalg.solve(curvature + np.diag(spread**-2), slope)
        if step @ slope < 0.05:
            break
        weights = weights + step * min(1, _LARGEST_CHANGE / np.sqrt(np.mean((used @ step) ** 2)))
    assert best is not None
    return best


def _evidence_slope(found: Fit, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the evidence's gradient in the features' weights, and its Fisher information."""
    root = np.sqrt(found.penalty.precisions)
    explained = np.eye(len(root)) - root[:, None] * found.covariance() * root
    slope = features.T @ ((root * found.coefficients) ** 2 - np.diag(explained)) / 2
    return slope, features.T @ explained**2 @ features / 2


def _features(patterns: Patterns, periods: Periods) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the features by pattern and wave, and the prior mean and deviation of their weights."""
    varies, cycles = np.broadcast_arrays(np.arange(len(patterns.roughness))[:, None] > 0, periods.cycles)
    space, time, both = varies & (cycles == 0), ~varies & (cycles > 0), varies & (cycles > 0)
    rough = np.log(np.concatenate([[1], patterns.roughness[1:] / patterns.roughness[1:2]]))[:, None]
    quick = np.log(np.maximum(cycles, 1))
    fading = (-3.5, -4.5) if periods.by == "hour" else (-1.0, -1.5)  # news makes dates jump, where hours glide
    terms = [
        *[(space, -3.5, 2.0), (space * rough, -2.0, 1.5), (space * rough**2, -0.15, 0.3)],
        *[(time, -3.0, 2.0), (time * quick, fading[0], 2.0)],
        *[(both, -5.0, 2.5), (both * rough, -2.0, 1.5), (both * rough**2, -0.15, 0.3), (both * quick, fading[1], 2.0)],
        *[(effect & rhythm, 0.0, 1.5) for effect in (time, both) for rhythm in periods.rhythms],
    ]
    features, usual, spread = zip(*terms, strict=True)
    return np.stack(features, axis=-1).astype(float), np.array(usual), np.array(spread)
