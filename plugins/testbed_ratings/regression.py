"""What all regressors share: the choice of features, and their preparation inside each fold."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, Literal

import numpy as np
from pydantic import Field

import testbed
from testbed_ratings.items import Items
from testbed_ratings.names import SOCIAL, spelled
from testbed_ratings.predictor import Predictor, State
from testbed_ratings.surface import learn_surface, numeric_columns, surface_features
from testbed_ratings.terms import learn_terms, term_features

_FEWEST_RATINGS = 5


class Regression(Predictor):
    """Regresses the rating on features. A subclass sees a matrix, and ratings with mean 0 and variance 1."""

    features: tuple[Literal["social", "attributes", "text"], ...] = Field(
        default=("social", "attributes", "text"),
        min_length=1,
        description="The sets to use, where the data has them. `social` is views, likes, comments, followers, posts "
        "and the like; `attributes` is every other column; `text` is the terms of the posts.",
    )
    columns: tuple[str, ...] = Field(default=(), description="If given, only these surface features are used.")
    terms: int = Field(default=50, ge=1, le=2000, description="The most terms to choose in a channel.")
    select_in: str = Field(default="", description="The channel in which terms are chosen. By default each one's own.")
    count_in: str = Field(default="", description="The channel in which terms are counted. By default all.")
    tokenizer: testbed.Tokenizer = testbed.named("simple", "Turns the posts into terms.")

    @abstractmethod
    def train(self, features: np.ndarray, ratings: np.ndarray, seed: int) -> State:
        """Return the model as JSON values."""

    @abstractmethod
    def estimate(self, model: State, features: np.ndarray) -> np.ndarray:
        """Return the model's value for each row."""

    def check(self, items: Items) -> None:
        if not items.comments and set(self.features) == {"text"}:
            raise testbed.Error("textual features need posts: give --posts, or `posts` under [data]")
        self._surface_names(items)
        self._channel_pairs(items)

    def learn(self, items: Items, ratings: np.ndarray, seed: int) -> State:
        rated = np.isfinite(ratings)
        known = ratings[rated]
        state: State = {
            "mean": float(known.mean()),
            "deviation": float(known.std()),
            "range": [float(known.min()), float(known.max())],
            "surface": learn_surface(items, rated, self._surface_names(items)),
            "text": self._learn_text(items, ratings),
            "model": None,
        }
        features = self._matrix(state, items)[rated]
        if len(known) >= _FEWEST_RATINGS and np.ptp(known) > 0 and features.shape[1]:
            state["model"] = self.train(features, (known - known.mean()) / known.std(), seed)
        return state

    def apply(self, state: State, items: Items) -> np.ndarray:
        if state["model"] is None:
            return np.full(len(items.ids), state["mean"])
        predicted = state["mean"] + state["deviation"] * self.estimate(state["model"], self._matrix(state, items))
        return predicted.clip(*state["range"])

    def chosen_terms(self) -> list[dict[str, Any]]:
        by_channel = {block["chosen_in"]: block for block in (self.state["text"] if self.state else ())}
        return [
            {"channel": channel, "term": term, "ratio": round(ratio, 2)}
            for channel, block in by_channel.items()
            for term, ratio in zip(block["terms"], block["ratios"], strict=True)
        ]

    def _surface_names(self, items: Items) -> list[str]:
        names = [*numeric_columns(items), *items.categories]
        if self.columns:
            return spelled(self.columns, names, "columns")
        return [name for name in names if ("social" if SOCIAL.search(name) else "attributes") in self.features]

    def _channel_pairs(self, items: Items) -> list[tuple[str, str]]:
        """Return where terms are chosen and where they are counted."""
        channels = list(items.comments.channels) if items.comments else []
        source = spelled([self.select_in], channels, "select_in")[0] if self.select_in else None
        targets = spelled([self.count_in], channels, "count_in") if self.count_in else channels
        return [(source or target, target) for target in targets]

    def _learn_text(self, items: Items, ratings: np.ndarray) -> list[State]:
        if not items.comments or "text" not in self.features:
            return []
        counted = items.comments.term_counts(self.tokenizer)
        blocks = (learn_terms(counted, *pair, ratings, self.terms) for pair in self._channel_pairs(items))
        return [block for block in blocks if block]

    def _matrix(self, state: State, items: Items) -> np.ndarray:
        columns = surface_features(state["surface"], items)
        for block in state["text"]:
            if not items.comments or block["counted_in"] not in items.comments.channels:
                raise testbed.Error(
                    f"the predictor was fitted on posts in {block['counted_in']}, which these items lack"
                )
            columns += term_features(block, items.comments.term_counts(self.tokenizer))
        return np.array(columns).reshape(len(columns), len(items.ids)).T
