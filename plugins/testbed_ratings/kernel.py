"""Kernel ridge regression that sets its own width and penalty (Rasmussen and Williams 2006, chapters 5 and 8)."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from testbed_ratings.predictor import State
from testbed_ratings.regression import Regression

_SHARPNESS = (0.1, 0.25, 0.6)
"""The kernel's gamma, times the features' total variance."""
_PENALTIES = np.geomspace(1e-3, 1e4, 36)
_ROWS_AT_ONCE = 4096


class Kernel(Regression):
    """A Gaussian process's mean, with the settings under which the known ratings are likeliest.

    Where the features say nothing, it falls back to the mean rating.
    """

    centres: int = Field(
        default=500, ge=10, le=5000, description="With more rated items than this, a sample of them carries the model."
    )

    def train(self, features: np.ndarray, ratings: np.ndarray, seed: int) -> State:
        centres = features[np.sort(np.random.default_rng(seed).permutation(len(features))[: self.centres])]
        variance = features.var(axis=0).sum() or 1.0
        fits = (_fit(features, ratings, centres, sharpness / variance) for sharpness in _SHARPNESS)
        return max(fits, key=lambda model: model["evidence"])

    def estimate(self, model: State, features: np.ndarray) -> np.ndarray:
        return expansion(model, features)


def expansion(model: State, features: np.ndarray) -> np.ndarray:
    """Return `intercept` plus the sum of `weights` times a Gaussian of `gamma` around each of `centres`."""
    centres, weights = np.array(model["centres"]).reshape(-1, features.shape[1]), np.array(model["weights"])
    parts = [_gaussian(features[rows], centres, model["gamma"]) @ weights for rows in _blocks(len(features))]
    return np.concatenate(parts) + model["intercept"]


def _fit(features: np.ndarray, ratings: np.ndarray, centres: np.ndarray, gamma: float) -> State:
    """Do ridge regression in the space that the centres span, for all penalties at once."""
    values, vectors = np.linalg.eigh(_gaussian(centres, centres, gamma))
    kept = values > 1e-8 * values[-1]
    whiten = vectors[:, kept] / np.sqrt(values[kept])
    gram, moment, total = np.zeros((kept.sum(), kept.sum())), np.zeros(kept.sum()), np.zeros(kept.sum())
    for rows in _blocks(len(features)):
        mapped = _gaussian(features[rows], centres, gamma) @ whiten
        gram, moment, total = gram + mapped.T @ mapped, moment + ratings[rows] @ mapped, total + mapped.sum(axis=0)
    mean = total / len(ratings)
    spectrum, axes = np.linalg.eigh(gram - np.outer(total, mean))
    spectrum, along = spectrum.clip(0), moment @ axes
    unexplained = ratings @ ratings - (along**2 / (spectrum + _PENALTIES[:, None])).sum(axis=1)
    complexity = np.log1p(spectrum / _PENALTIES[:, None]).sum(axis=1)
    evidence = -((len(ratings) - 1) * np.log(unexplained.clip(1e-12)) + complexity) / 2
    weights = axes @ (along / (spectrum + _PENALTIES[evidence.argmax()]))
    return {
        "gamma": float(gamma),
        "penalty": float(_PENALTIES[evidence.argmax()]),
        "evidence": float(evidence.max()),
        "centres": centres.tolist(),
        "weights": (whiten @ weights).tolist(),
        "intercept": float(-mean @ weights),
    }


def _gaussian(rows: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
    distances = (rows**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * rows @ centres.T
    return np.exp(-gamma * distances)


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE)]
