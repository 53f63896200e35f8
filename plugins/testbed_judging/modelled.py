"""Strategies that ask the model of the grade."""

import numpy as np

from testbed_judging.model import NOISE, GradeModel
from testbed_judging.strategy import Strategy
from testbed_judging.topics import PooledTopic


class Find(Strategy):
    """Judge the document with the highest expected grade, to find many relevant ones."""

    def priorities(self, topic: PooledTopic, model: GradeModel, random: np.random.Generator) -> np.ndarray:
        return model.expected(topic)


class Compare(Strategy):
    """Judge the document that most lowers the variance of the differences between runs."""

    def priorities(self, topic: PooledTopic, model: GradeModel, random: np.random.Generator) -> np.ndarray:
        return _Doubt(topic, model).reductions()

    def choose(
        self, topic: PooledTopic, model: GradeModel, rows: np.ndarray, count: int, random: np.random.Generator
    ) -> list[int]:
        """Each choice allows for those before it, whose effect on the variance does not depend on their grades."""
        doubt, chosen = _Doubt(topic, model), list[int]()
        for _ in range(count):
            chosen.append(int(rows[doubt.reductions()[rows].argmax()]))
            rows = rows[rows != chosen[-1]]
            doubt.observe(chosen[-1])
        return chosen


class _Doubt:
    """The covariances of a topic's grades with each run's lead over the mean run or, for one run, with its score."""

    def __init__(self, topic: PooledTopic, model: GradeModel) -> None:
        scores, self.left, self.right = model.covariances(topic)
        self.leads = scores - scores.mean(axis=1, keepdims=True) * (scores.shape[1] > 1)

    def reductions(self) -> np.ndarray:
        return (self.leads**2).sum(axis=1) / ((self.left * self.right).sum(axis=1) + NOISE)

    def observe(self, row: int) -> None:
        covariances = self.left @ self.right[row]
        slopes = covariances / (covariances[row] + NOISE)
        self.leads = self.leads - np.outer(slopes, self.leads[row])
        self.left = self.left - np.outer(slopes, self.left[row])
