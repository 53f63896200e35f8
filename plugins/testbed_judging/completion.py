"""Scores under the model: open documents get grades at random, many times over, and the scores are averaged.

An expected grade would do for a plain sum, but the ideal ranking of expected grades is too low.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from testbed_judging.metric import Metric, share
from testbed_judging.topics import PooledTopic

_COMPLETIONS = 64
_NEWTON_STEPS = 12


@dataclass(frozen=True)
class Calibration:
    """The chance of each grade, given an expected grade: a logistic curve for reaching each of `levels` after 0."""

    levels: np.ndarray
    curves: np.ndarray

    @classmethod
    def fit(cls, expected: np.ndarray, grades: np.ndarray) -> "Calibration":
        """`expected` must not have seen each document's own grade."""
        levels = np.union1d([0, grades.max(initial=1)], grades)
        return cls(levels, np.array([_logistic(expected, grades >= level, level) for level in levels[1:]]))

    def draw(self, expected: np.ndarray, grades: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return a row of one topic's grades for each completion. A document's draws are spread evenly.

        Some topics have no document of the top grade and others many, so each shifts each curve by its own judgments.
        A judged document's own part in that shift is taken out of its draws.
        """
        logits, done = self.curves[:, :1] + self.curves[:, 1:] * expected, ~np.isnan(grades)
        reached, shifts = grades >= self.levels[1:, None], np.zeros((len(logits), 1))
        for _ in range(_NEWTON_STEPS):
            p = expit(logits + shifts)
            variances = 1 / (1 + (p * (1 - p) * done).sum(axis=1, keepdims=True))
            shifts += (variances * (((reached - p) * done).sum(axis=1, keepdims=True) - shifts)).clip(-1, 1)
        logits += shifts - (reached - p) * done * variances / (1 - variances * p * (1 - p) * done)
        doubts = np.sqrt(variances)[..., None] * ndtri((np.arange(_COMPLETIONS)[:, None] + 0.5) / _COMPLETIONS)
        reach = np.minimum.accumulate(expit(logits[:, None] + doubts))
        strata = random.permuted(np.tile(np.arange(_COMPLETIONS), (len(expected), 1)), axis=1).T
        uniform = (strata + random.random(len(expected))) / _COMPLETIONS
        return self.levels[(uniform < reach).sum(axis=0)]


def _logistic(x: np.ndarray, y: np.ndarray, level: float) -> np.ndarray:
    """Return the intercept and slope. With few judgments, the curve crosses one half just under the level."""
    design, prior = np.column_stack([np.ones(len(x)), x]), np.array([1.5 - 3 * level, 3])
    curve = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        p = expit(design @ curve)
        curve += np.linalg.solve(design.T * (p * (1 - p)) @ design + np.eye(2), design.T @ (y - p) + prior - curve)
    return curve


class Completed:
    """One topic's completions, and the runs' `scores` on it."""

    def __init__(self, topic: PooledTopic, metric: Metric, guesses: np.ndarray) -> None:
        self.topic, self.metric, self._guesses = topic, metric, metric.gains(guesses)
        self._gains = metric.gains(topic.with_beyond(np.where(topic.open, guesses, topic.grades)))
        self._divisors = metric.divisor(self._gains)[:, None]
        self._sums = self._gains[:, : len(topic.docs)] @ metric.at(topic.ranks)
        self.completions = share(self._sums, self._divisors)
        self.scores = self.completions.mean(axis=0)

    def surprise(self, row: int) -> np.ndarray:
        """Return how far a judged document's grade moved each run's score from what the model's guess gives."""
        gains = self._gains.copy()
        gains[:, row] = self._guesses[:, row]
        sums = self._sums + np.outer(gains[:, row] - self._gains[:, row], self.metric.at(self.topic.ranks[row]))
        return self.scores - share(sums, self.metric.divisor(gains)[:, None]).mean(axis=0)

    def spreads(self) -> np.ndarray:
        """Return, for each document and run, the deviation of the score that the open grade would cause by itself."""
        deviations = self._guesses.std(axis=0) * self.topic.open * share(np.ones(1), self._divisors).mean()
        return self.metric.at(self.topic.ranks) * deviations[:, None]
