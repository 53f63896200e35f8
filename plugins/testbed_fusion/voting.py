"""What the fusions share: each run votes on its documents, and the weighted votes are combined."""

from __future__ import annotations

from abc import abstractmethod
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat

import testbed
from testbed_fusion import learning
from testbed_fusion.per_topic import PerTopic
from testbed_fusion.pool import Pool, total


class Voting(testbed.Fusion):
    """A fusion with a weight for each run."""

    weights: dict[str, NonNegativeFloat] | Literal["equal", "learn", "per-topic"] = Field(
        default="equal",
        description='A weight for each system; or "learn" them by cross-validation; or predict them "per-topic".',
    )
    per_topic: PerTopic | None = Field(default=None, description='What `weights = "per-topic"` learned.')

    @property
    def learns(self) -> bool:
        return self.weights in ("learn", "per-topic")

    @abstractmethod
    def votes(self, name: str, run: testbed.Run, pool: Pool) -> np.ndarray:
        """Return a run's vote for each of its entries."""

    def combine(self, votes: np.ndarray, weights: np.ndarray, pool: Pool) -> np.ndarray:
        """Turn the votes, a row for each run with NaN where it lacks a document, into scores."""
        return total(votes * weights)

    def fuse(self, lists: testbed.Lists) -> testbed.Run:
        pool = Pool.of(lists)
        weights = self._given(list(lists.runs))[:, None]
        if self.per_topic:
            weights = (weights * self.per_topic.factors(lists, pool))[:, pool.members.rows]
        return self._ranked(pool.table(self.votes), weights, pool)

    def fit(self, training: testbed.Training[testbed.Lists]) -> Self:
        if self.weights not in ("learn", "per-topic"):
            return self
        pool = Pool.of(training.given)
        votes, grades = pool.table(self.votes), training.grades(pool.members)
        weights = learning.softmax_weights(pool, np.nan_to_num(votes), grades)
        weights = learning.ascend(weights, lambda tried: training.score(self._ranked(votes, tried[:, None], pool)))
        fitted: dict[str, object] = {"weights": dict(zip(pool.runs, weights.tolist(), strict=True))}
        if self.weights == "per-topic":
            fitted["per_topic"] = PerTopic.learn(training, np.nan_to_num(votes) * weights[:, None], pool)
        return self.model_copy(update=fitted)

    def _ranked(self, votes: np.ndarray, weights: np.ndarray, pool: Pool) -> testbed.Run:
        return pool.members.rescored(self.combine(votes, weights, pool))

    def _given(self, names: list[str]) -> np.ndarray:
        if not isinstance(self.weights, dict):
            return np.ones(len(names))
        if set(self.weights) != set(names):
            raise testbed.Error(f"the weights are for {', '.join(self.weights)}, but the runs are {', '.join(names)}")
        if not any(self.weights.values()):
            raise testbed.Error("at least one weight must be above 0")
        return np.array([self.weights[name] for name in names])
