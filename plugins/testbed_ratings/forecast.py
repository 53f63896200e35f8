"""Predictions for people who have no experiment: each with a range, from the errors on held-out items."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import testbed
from testbed_ratings.predictor import Predictor
from testbed_ratings.task import Data

COVERAGE = 0.8
_FOLDS = 5


@dataclass(frozen=True)
class Forecast:
    """A prediction for every item. That of a rated item comes from a fit that did not see it."""

    predicted: np.ndarray
    margin: float
    """The error that `COVERAGE` of the held-out predictions stayed within."""
    error: float
    error_of_mean: float
    fitted: Predictor


def forecast(predictor: Predictor, data: Data) -> Forecast:
    """Fit on all rated items, and cross-validate to learn how wrong that is likely to be."""
    rated = np.flatnonzero(np.isfinite(data.ratings))
    if len(rated) < _FOLDS:
        raise testbed.Error(f"fitting needs at least {_FOLDS} rated items, and there are {len(rated)}")
    fitted = predictor.fit(data.items, data.ratings)
    predicted, means = fitted.predict(data.items).copy(), np.zeros(len(data.ratings))
    for held_out in testbed.progress(np.array_split(np.random.default_rng(0).permutation(rated), _FOLDS), "Checking"):
        training = data.ratings.copy()
        training[held_out] = np.nan
        predicted[held_out] = predictor.fit(data.items, training).predict(data.items)[held_out]
        means[held_out] = np.nanmean(training)
    errors, errors_of_mean = np.abs(predicted - data.ratings)[rated], np.abs(means - data.ratings)[rated]
    margin = np.quantile(errors, COVERAGE, method="higher")
    return Forecast(predicted, float(margin), float(errors.mean()), float(errors_of_mean.mean()), fitted)
