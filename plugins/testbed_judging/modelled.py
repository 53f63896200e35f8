"""Strategies that ask the model of the grade."""

import numpy as np

from testbed_judging.model import Doubt, GradeModel
from testbed_judging.strategy import Strategy
from testbed_judging.topics import PooledTopic


class Find(Strategy):
    """Judge the document with the highest expected grade, to find many relevant ones."""

    def priorities(self, topic: PooledTopic, model: GradeModel, random: np.random.Generator) -> np.ndarray:
        return model.expected(topic)


class Compare(Strategy):
    """Judge the document that most lowers the variance of the differences between runs."""

    def priorities(self, topic: PooledTopic, model: GradeModel, random: np.random.Generator) -> np.ndarray:
        return _reductions(model.doubt(topic))

    def choose(
        self, topic: PooledTopic, model: GradeModel, rows: np.ndarray, count: int, random: np.random.Generator
    ) -> list[int]:
        """Each choice allows for those before it."""
        doubt, chosen = model.doubt(topic), list[int]()
        for _ in range(count):
            if chosen:
                doubt.observe(chosen[-1])
            chosen.append(int(rows[_reductions(doubt)[rows].argmax()]))
            rows = rows[rows != chosen[-1]]
        return chosen


def _reductions(doubt: Doubt) -> np.ndarray:
    """Return what each grade takes from the variance of the runs' leads over their mean or, for one run, its score."""
    scores = doubt.with_scores
    leads = scores - scores.mean(axis=1, keepdims=True) * (scores.shape[1] > 1)
    return (leads**2).sum(axis=1) / doubt.variances
