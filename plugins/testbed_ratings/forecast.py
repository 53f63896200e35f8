"""Predictions for people who have no experiment: each with a range, from the errors on held-out items.

An item that lacks a column is harder to predict than the rated items were. So such items are grouped, and for each
group the rated items are given the same gaps before they are learned from and held out.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import testbed
from testbed.formats import to_frame
from testbed_ratings.gaps import gaps_of, groups_by_gaps, with_gaps
from testbed_ratings.items import Items
from testbed_ratings.predictor import Predictor, Reason
from testbed_ratings.task import Data

COVERAGE = 0.8
_FOLDS = 5
_MOST_REASONS, _LEAST_EFFECT = 3, 0.005


@dataclass(frozen=True, repr=False)
class Forecast:
    """A prediction for every item. That of a rated item comes from a fit that did not see it."""

    data: Data
    predicted: np.ndarray
    margin: np.ndarray
    """For each item, the error that `COVERAGE` of the held-out predictions of items like it stayed within."""
    reasons: dict[int, list[Reason]] | None
    """What drove the prediction of each item, by its position, if that was asked."""
    error: float
    error_of_mean: float
    fitted: Predictor
    everything: bool
    """Whether the rated items are listed too."""

    @property
    def terms(self) -> list[dict[str, Any]]:
        """The terms that separate high from low ratings."""
        return self.fitted.chosen_terms()

    def records(self) -> list[dict[str, Any]]:
        """Return the `id`, `predicted`, `low` and `high` of each listed item, and any `rating` and `why`."""
        records = []
        for row, rating in enumerate(self.data.ratings.tolist()):
            if self.everything or math.isnan(rating):
                value, margin = float(self.predicted[row]), float(self.margin[row])
                record: dict[str, Any] = {"id": self.data.items.ids[row], "predicted": round(value, 3)}
                record |= {"low": round(value - margin, 3), "high": round(value + margin, 3)}
                if self.everything:
                    record["rating"] = None if math.isnan(rating) else rating
                if self.reasons is not None:
                    record["why"] = _in_words(self.reasons[row])
                records.append(record)
        return records

    def to_frame(self) -> Any:
        """Return `records` as a pandas frame."""
        return to_frame(self.records())

    def __repr__(self) -> str:
        errors = f"held-out MAE {self.error:.3f}; the mean has {self.error_of_mean:.3f}"
        return f"<Forecast of {len(self.records())} items: {errors}>"


def forecast(predictor: Predictor, data: Data, everything: bool = False, why: bool = False) -> Forecast:
    """Fit on all rated items, and cross-validate to learn how wrong that is likely to be."""
    items, ratings, draw = data.items, data.ratings, np.random.default_rng(0)
    rated, new = np.flatnonzero(np.isfinite(ratings)), np.flatnonzero(np.isnan(ratings))
    if len(rated) < _FOLDS:
        raise testbed.Error(f"fitting needs at least {_FOLDS} rated items, and there are {len(rated)}")
    everything, folds = everything or not len(new), np.array_split(draw.permutation(rated), _FOLDS)
    predicted, reasons = np.zeros(len(ratings)), dict[int, list[Reason]]()

    def keep(fitted: Predictor, rows: np.ndarray, explained: bool) -> None:
        predicted[rows] = fitted.predict(items)[rows]
        if explained and len(rows):
            reasons.update(zip(rows.tolist(), fitted.reasons(items, rows), strict=True))

    keep(fitted := predictor.fit(items, ratings), new, why)
    means = np.zeros(len(ratings))
    for held_out in testbed.progress(folds, "Checking"):
        keep(predictor.fit(items, _hiding(ratings, held_out)), held_out, why and everything)
        means[held_out] = np.nanmean(_hiding(ratings, held_out))
    errors, errors_of_mean = np.abs(predicted - ratings)[rated], np.abs(means - ratings)[rated]
    margin = np.full(len(ratings), _margin(errors))

    gaps = gaps_of(items)
    gaps &= ~gaps[rated].all(axis=0)  # nothing was learned from a column that no rated item has
    for group in testbed.progress(groups_by_gaps(gaps, new), "Checking items with gaps"):
        alike = with_gaps(items, gaps[draw.choice(group, len(ratings))])
        training = alike if predictor.learns_with_gaps else items
        keep(predictor.fit(training, ratings), group, why)
        margin[group] = _margin(_errors(predictor, training, alike, ratings, folds))
    found = reasons if why else None
    return Forecast(
        data, predicted, margin, found, float(errors.mean()), float(errors_of_mean.mean()), fitted, everything
    )


def _errors(
    predictor: Predictor, training: Items, tested: Items, ratings: np.ndarray, folds: list[np.ndarray]
) -> np.ndarray:
    misses = [(predictor.fit(training, _hiding(ratings, fold)).predict(tested) - ratings)[fold] for fold in folds]
    return np.abs(np.concatenate(misses))


def _hiding(ratings: np.ndarray, rows: np.ndarray) -> np.ndarray:
    hidden = ratings.copy()
    hidden[rows] = np.nan
    return hidden


def _margin(errors: np.ndarray) -> float:
    """Return the quantile of conformal prediction, which counts the new item among the errors."""
    return float(np.sort(errors)[math.ceil(COVERAGE * (len(errors) + 1)) - 1])


def _in_words(reasons: list[Reason]) -> str:
    strongest = sorted(reasons, key=lambda reason: -abs(reason.effect))[:_MOST_REASONS]
    return "; ".join(str(reason) for reason in strongest if abs(reason.effect) >= _LEAST_EFFECT)
