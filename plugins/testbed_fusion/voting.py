"""What the fusions share: each run votes on its documents, and the weighted votes are combined."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat

import testbed
from testbed_fusion import learning
from testbed_fusion.per_topic import PerTopic
from testbed_fusion.pool import Pool

_MOST_SECONDS = 600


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

    def multiplier(self, pool: Pool) -> np.ndarray | float:
        """Return what each document's weighted sum of votes is multiplied by."""
        return 1.0

    def scores(self, votes: list[np.ndarray], weights: np.ndarray, pool: Pool) -> np.ndarray:
        """Score the pool's members, given each run's votes and its weight for each topic."""
        total = np.zeros(len(pool.members.docs))
        for own, weight, run, columns in zip(votes, weights, pool.runs.values(), pool.columns, strict=True):
            total[columns] += own * np.repeat(weight, run.sizes)
        return total * self.multiplier(pool)

    def refined(self, weights: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Adapt the weights that are best for a weighted sum. `score` gives the measure on each training topic."""
        return weights

    def check_size(self, pool: Pool) -> None:
        """Refuse what could not be fused, or learned from, in minutes."""

    def fuse(self, lists: testbed.Lists) -> testbed.Run:
        pool = Pool.of(lists)
        self.check_size(pool)
        weights = self._given(list(lists.runs))[:, None]
        if self.per_topic:
            weights = weights * self.per_topic.factors(lists, pool)
        return self._ranked(self._votes(pool), weights, pool)

    def fit(self, training: testbed.Training[testbed.Lists]) -> Self:
        if self.weights not in ("learn", "per-topic"):
            return self
        pool = Pool.of(training.given)
        self.check_size(pool)
        votes, sample = self._votes(pool), learning.Sample.of(pool, training.grades(pool.members))
        parts = sample.table(pool, votes) * np.broadcast_to(self.multiplier(pool), len(sample.kept))[sample.kept]
        weights = learning.linear_weights(sample, parts)
        weights = self.refined(weights, lambda tried: training.score(self._ranked(votes, tried[:, None], pool)))
        fitted: dict[str, object] = {"weights": dict(zip(pool.runs, weights.tolist(), strict=True))}
        if self.weights == "per-topic":
            fitted["per_topic"] = PerTopic.learn(training.given, pool, sample, parts * weights[:, None])
        return self.model_copy(update=fitted)

    def _votes(self, pool: Pool) -> list[np.ndarray]:
        return [self.votes(name, run, pool) for name, run in pool.runs.items()]

    def _ranked(self, votes: list[np.ndarray], weights: np.ndarray, pool: Pool) -> testbed.Run:
        weights = np.broadcast_to(weights, (len(votes), len(pool.members)))
        return pool.members.rescored(self.scores(votes, weights, pool))

    def _given(self, names: list[str]) -> np.ndarray:
        if not isinstance(self.weights, dict):
            return np.ones(len(names))
        if set(self.weights) != set(names):
            raise testbed.Error(f"the weights are for {', '.join(self.weights)}, but the runs are {', '.join(names)}")
        if not any(self.weights.values()):
            raise testbed.Error("at least one weight must be above 0")
        return np.array([self.weights[name] for name in names])


class Comparing(Voting):
    """A fusion that compares the runs' votes, where the others add them up."""

    @abstractmethod
    def combine(self, votes: np.ndarray, weights: np.ndarray, pool: Pool) -> np.ndarray:
        """Turn votes and weights into scores. Both have a row for each run; a vote is NaN if it lacks the document."""

    def seconds(self, pool: Pool) -> float:
        """Estimate the time to fuse once, from counts alone, so that every machine refuses the same jobs."""
        return 1e-8 * (len(pool.runs) + 10) * len(pool.members.docs)

    def check_size(self, pool: Pool) -> None:
        seconds = self.seconds(pool) * (learning.TRIALS_FOR_A_RUN * len(pool.runs) if self.learns else 1)
        if seconds > _MOST_SECONDS:
            job = f"{'learning weights for' if self.learns else 'fusing'} {len(pool.runs)} runs"
            raise testbed.Error(
                f"{job} with the {self} would take about {seconds / 60:,.0f} minutes, and the limit is "
                f"{_MOST_SECONDS // 60}. Take fewer runs or cut them with `depth`, or use combsum or rrf."
            )

    def scores(self, votes: list[np.ndarray], weights: np.ndarray, pool: Pool) -> np.ndarray:
        return self.combine(pool.table(votes, np.nan), weights[:, pool.members.rows], pool)

    def refined(self, weights: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return learning.ascend(weights, score)
