"""The base class of predictors."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

import testbed
from testbed_ratings.items import Items

State = dict[str, Any]
"""What was learned, as JSON values."""


class Predictor(testbed.Method):
    """Learns from rated items, and predicts the ratings of others."""

    kind: ClassVar[str] = "predictor"

    state: State | None = Field(default=None, repr=False, description="What it has learned. Fitting fills this in.")

    @property
    def learns(self) -> bool:
        return self.state is None

    @abstractmethod
    def learn(self, items: Items, ratings: np.ndarray, seed: int) -> State:
        """Return what is learned. `ratings` is NaN for each item whose rating is unknown or held out."""

    @abstractmethod
    def apply(self, state: State, items: Items) -> np.ndarray:
        """Return a rating for each item."""

    def check(self, items: Items) -> None:
        """Raise `Error` if it asks for something that the items lack."""

    def fit(self, items: Items, ratings: np.ndarray, seed: int = 0) -> Self:
        """Return a copy that has learned from the items whose rating is not NaN."""
        self.check(items)
        with testbed.blame(self):
            return self.model_copy(update={"state": self.learn(items, ratings, seed)})

    def predict(self, items: Items) -> np.ndarray:
        """Return a rating for each item, from what was learned."""
        if self.state is None:
            raise testbed.Error(f"the {self} must be fitted first")
        with testbed.blame(self):
            predicted = np.asarray(self.apply(self.state, items), np.float64)
        if predicted.shape != (len(items.ids),) or not np.isfinite(predicted).all():
            raise testbed.PluginError(f"the {self} must give a finite number for each of {len(items.ids)} items")
        return predicted

    def chosen_terms(self) -> list[dict[str, Any]]:
        """Return the `channel`, `term` and signed log-likelihood `ratio` of each term that it has learned to use."""
        return []
