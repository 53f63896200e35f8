"""What all regressors share: the choice of features, and their preparation inside each fold."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

import testbed
from testbed_ratings.items import Items, TermCounts
from testbed_ratings.names import SOCIAL, spelled
from testbed_ratings.predictor import Predictor, Reason, State
from testbed_ratings.surface import learn_surface, numeric_columns, surface_features
from testbed_ratings.terms import term_features
from testbed_ratings.text import learn_text, telling_terms, text_score

_FEWEST_RATINGS = 5


class Regression(Predictor):
    """Regresses the rating on features. A subclass sees a matrix, and ratings with mean 0 and variance 1."""

    learns_with_gaps: ClassVar[bool] = True

    features: tuple[Literal["social", "attributes", "text"], ...] = Field(
        default=("social", "attributes", "text"),
        min_length=1,
        description="The sets to use, where the data has them. `social` is views, likes, comments, followers, posts "
        "and the like; `attributes` is every other column; `text` is the terms of the posts.",
    )
    columns: tuple[str, ...] = Field(default=(), description="If given, only these surface features are used.")
    terms: int = Field(default=50, ge=1, le=2000, description="The most terms to choose in a channel.")
    frequencies: bool = Field(
        default=False, description="Make each chosen term's frequency a feature too, as Oghina and others did."
    )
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
        if set(self.features) == {"text"}:
            items.need_comments()
        self._surface_names(items)
        self._channel_pairs(items)

    def learn(self, items: Items, ratings: np.ndarray, seed: int) -> State:
        rated = np.isfinite(ratings)
        known, texts = ratings[rated], self._learn_text(items, ratings)
        state: State = {
            "mean": float(known.mean()),
            "deviation": float(known.std()),
            "range": [float(known.min()), float(known.max())],
            "surface": learn_surface(items, rated, self._surface_names(items)),
            "text": [block for block, _ in texts],
            "model": None,
        }
        parts = self._parts(state, items)
        for block, held_out in texts:
            parts[_name(block)][:, 0] = held_out
        state["average"] = {name: part[rated].mean(axis=0).tolist() for name, part in parts.items()}
        features = _joined(parts, len(ratings))[rated]
        if len(known) >= _FEWEST_RATINGS and np.ptp(known) > 0 and features.shape[1]:
            state["model"] = self.train(features, (known - known.mean()) / known.std(), seed)
        return state

    def apply(self, state: State, items: Items) -> np.ndarray:
        return self._ratings(state, _joined(self._parts(state, items), len(items.ids)))

    def reasons(self, items: Items, rows: np.ndarray) -> list[list[Reason]]:
        state = self.fitted_state()
        parts = {name: part[rows] for name, part in self._parts(state, items).items()}
        predicted, effects = self._ratings(state, _joined(parts, len(rows))), {}
        for name, average in state["average"].items():
            effects[name] = predicted - self._ratings(
                state, _joined(parts | {name: np.tile(average, (len(rows), 1))}, len(rows))
            )
        terms = dict.fromkeys(parts, [()] * len(rows)) | {
            _name(block): telling_terms(block, self._counted(items), rows, np.sign(effects[_name(block)]))
            for block in state["text"]
        }
        return [[Reason(name, float(effects[name][at]), terms[name][at]) for name in parts] for at in range(len(rows))]

    def chosen_terms(self) -> list[dict[str, Any]]:
        by_channel = {block["chosen_in"]: block["chosen"] for block in (self.state["text"] if self.state else ())}
        return [
            {"channel": channel, "term": term, "ratio": round(ratio, 2)}
            for channel, chosen in by_channel.items()
            for term, ratio in zip(chosen["terms"], chosen["ratios"], strict=True)
        ]

    def _ratings(self, state: State, features: np.ndarray) -> np.ndarray:
        if state["model"] is None:
            return np.full(len(features), state["mean"])
        return (state["mean"] + state["deviation"] * self.estimate(state["model"], features)).clip(*state["range"])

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

    def _counted(self, items: Items) -> TermCounts:
        return items.need_comments().term_counts(self.tokenizer)

    def _learn_text(self, items: Items, ratings: np.ndarray) -> list[tuple[State, np.ndarray]]:
        if not items.comments or "text" not in self.features:
            return []
        blocks = (learn_text(self._counted(items), *pair, ratings, self.terms) for pair in self._channel_pairs(items))
        return [block for block in blocks if block]

    def _parts(self, state: State, items: Items) -> dict[str, np.ndarray]:
        """Return the features of each column and each channel. A channel's first is its score."""
        parts = surface_features(state["surface"], items)
        for block in state["text"]:
            if not items.comments or block["counted_in"] not in items.comments.channels:
                raise testbed.Error(
                    f"the predictor was fitted on posts in {block['counted_in']}, which these items lack"
                )
            columns = [text_score(block, self._counted(items))]
            if self.frequencies:
                columns.append(term_features(block["chosen"], self._counted(items), block["counted_in"]))
            parts[_name(block)] = np.column_stack(columns)
        return parts


def _name(block: State) -> str:
    return f"text of {block['counted_in']}"


def _joined(parts: dict[str, np.ndarray], rows: int) -> np.ndarray:
    return np.hstack([np.zeros((rows, 0)), *parts.values()])
