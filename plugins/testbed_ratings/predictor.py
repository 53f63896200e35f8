"""The base class of predictors."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

import testbed
from testbed_ratings.items import Items

State = dict[str, Any]
"""What was learned, as JSON values."""


class Reason(NamedTuple):
    """How far a column or a channel's text moves an item's prediction, against an average value in its place."""

    feature: str
    effect: float
    terms: tuple[str, ...] = ()

    def __str__(self) -> str:
        feature = {"posts in posts": "number of posts", "text of posts": "text"}.get(self.feature, self.feature)
        return f"{feature} {self.effect:+.2f}" + (f" ({', '.join(self.terms)})" if self.terms else "")


class Predictor(testbed.Method):
    """Learns from rated items, and predicts the ratings of others."""

    kind: ClassVar[str] = "predictor"
    learns_with_gaps: ClassVar[bool] = False
    """Declares that it can learn when a column is blank throughout. Items that lack one then get a fit of their own."""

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

    def fitted_state(self) -> State:
        """Return what was learned, or raise `Error` if it has not been fitted."""
        if self.state is None:
            raise testbed.Error(f"the {self} must be fitted first")
        return self.state

    def predict(self, items: Items) -> np.ndarray:
        """Return a rating for each item, from what was learned."""
        state = self.fitted_state()
        with testbed.blame(self):
            predicted = np.asarray(self.apply(state, items), np.float64)
        if predicted.shape != (len(items.ids),) or not np.isfinite(predicted).all():
            raise testbed.PluginError(f"the {self} must give a finite number for each of {len(items.ids)} items")
        return predicted

    def reasons(self, items: Items, rows: np.ndarray) -> list[list[Reason]]:
        """Return what drove the prediction of each of these items."""
        raise testbed.Error(f"the {self} cannot say what drove a prediction; kernel, ridge, svr and forest can")

    def chosen_terms(self) -> list[dict[str, Any]]:
        """Return the `channel`, `term` and signed log-likelihood `ratio` of each term that it has learned to use."""
        return []
