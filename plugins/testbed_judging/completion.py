"""Scores under the model: open documents get grades at random, many times over, and the scores are averaged.

An expected grade would do for a plain sum, but the ideal ranking of expected grades is too low.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from testbed_judging.metric import Metric, share
from testbed_judging.topics import PooledTopic

_COMPLETIONS = 64
_NEWTON_STEPS = 12
_NEVER_SURE = 0.02


def complete(
    topics: Sequence[PooledTopic], expected: Sequence[np.ndarray], random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield guesses at each topic's grades, a row for each completion. A document's guesses are spread evenly.

    `expected` must not have seen each document's own grade.
    """
    grades, sizes = np.concatenate([topic.grades for topic in topics]), np.array([len(topic.docs) for topic in topics])
    levels = np.union1d([0, np.nanmax(grades, initial=1)], grades[~np.isnan(grades)])
    chances = _chances(levels, np.concatenate(expected), grades, sizes)
    for own in np.split(chances, np.cumsum(sizes)[:-1], axis=1):
        strata = random.permuted(np.tile(np.arange(_COMPLETIONS), (own.shape[1], 1)), axis=1).T
        yield levels[((strata + random.random(own.shape[1])) / _COMPLETIONS < own[:, None]).sum(axis=0)]


def _chances(levels: np.ndarray, expected: np.ndarray, grades: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return each document's chance of reaching each of `levels` after 0, in three steps.

    1. Each level has a logistic curve of the expected grade.
    2. Some topics have no document of the top grade and others many, so each shifts each curve by its own judgments.
       A judged document's own part in that shift is taken out of its chances.
    3. A document's chances are all shifted until its mean is the expected grade, which the curves would blur.
    """
    done, reached = ~np.isnan(grades), grades >= levels[1:, None]
    curves = np.array([_logistic(expected[done], grades[done] >= level, level) for level in levels[1:]])
    logits, shifts = curves[:, :1] + curves[:, 1:] * expected, np.zeros(reached.shape)

    def over_topic(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values * done, np.cumsum(sizes) - sizes, axis=1).repeat(sizes, axis=1)

    for _ in range(_NEWTON_STEPS):
        p = expit(logits + shifts)
        variances = 1 / (1 + over_topic(p * (1 - p)))
        shifts += (variances * (over_topic(reached - p) - shifts)).clip(-1, 1)
    logits += shifts - (reached - p) * done * variances / (1 - variances * p * (1 - p) * done)
    means, steps = expected.clip(_NEVER_SURE, levels[-1] - _NEVER_SURE), np.diff(levels)
    for _ in range(_NEWTON_STEPS):
        p = expit(logits)
        logits += ((means - steps @ p) / (steps @ (p * (1 - p)) + 1e-9)).clip(-1.5, 1.5)
    return expit(logits)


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
        """Return how far a judged document's grade moved each run's score from what the model's guess gives.

        A second row has the part of that which came through the divisor.
        """
        gains = self._gains.copy()
        gains[:, row] = self._guesses[:, row]
        inverses = share(np.ones(1), self.metric.divisor(gains)) / _COMPLETIONS
        through_divisor = self.scores - inverses @ self._sums
        direct = (inverses @ (self._gains[:, row] - gains[:, row])) * self.metric.at(self.topic.ranks[row])
        return np.array([direct + through_divisor, through_divisor])

    def spreads(self) -> np.ndarray:
        """Return, for each document and run, the deviation of the score that the open grade would cause by itself."""
        deviations = self._guesses.std(axis=0) * self.topic.open * share(np.ones(1), self._divisors).mean()
        return self.metric.at(self.topic.ranks) * deviations[:, None]
