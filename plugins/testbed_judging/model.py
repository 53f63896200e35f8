"""A Gaussian linear model of the grade.

    grade = x · w + z · v + noise

`x` says how each run ranks the document, and what a model labelled it. Its weights `w` are shared by all topics. `z`
is the first part of `x`, whose weights `v` are the topic's own: its level, and which runs do well on it.

Given `w` the topics are independent, so each is summed up alone in a `_Part`, in which `v` has the mean
`offset - slopes @ w`. A document then has the mean `z · offset + x̃ · w`, where `x̃ = x - z @ slopes`. A judgment
renews one part, and one system of equations in `w`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from testbed_judging.metric import Metric
from testbed_judging.topics import PooledTopic

NOISE = 0.5
"""The variance of a grade around the model. Only its ratio to the priors' variances matters."""


@dataclass(frozen=True)
class _Part:
    covariance: np.ndarray
    offset: np.ndarray
    slopes: np.ndarray
    precision: np.ndarray  # what the topic adds to the equations in w: to the left side, and to the right
    evidence: np.ndarray


class GradeModel:
    """What the judgments so far say of the other documents."""

    def __init__(self, topics: Iterable[PooledTopic], metric: Metric) -> None:
        self.metric, self._changed = metric, set(topics)
        runs = next(iter(self._changed)).ranks.shape[1]
        self._label_scale = max(np.nanmax(np.abs(topic.labels), initial=1) for topic in self._changed)
        self._own = np.concatenate([[0.3, 1], np.full(runs, 1 / runs)])
        shared = np.concatenate([[1, 4], np.full(runs, 1 / runs), [4], np.full(runs, 0.5 / runs), [4, 1]])
        self._precision, self._evidence = np.diag(1 / shared), np.zeros(len(shared))
        self._evidence[1] = 1 / shared[1]  # before any judgment, what the runs rank high is better
        self._parts: dict[PooledTopic, _Part] = {}
        self._exposures: dict[PooledTopic, np.ndarray] = {}
        self._exposure = np.zeros((runs, len(shared)))

    def changed(self, topic: PooledTopic) -> None:
        """Note that a topic's grades have changed."""
        self._changed.add(topic)

    def expected(self, topic: PooledTopic) -> np.ndarray:
        """Return each document's expected grade. For a judged one, that is as if it alone had not been judged."""
        self._renew()
        part, x, done = self._parts[topic], self._features(topic), ~topic.open
        z = x[:, : len(self._own)]
        means = x @ self._weights + z @ (part.offset - part.slopes @ self._weights)
        leverage = self._variances(part, z[done], x[done] - z[done] @ part.slopes) / NOISE
        means[done] = topic.grades[done] - (topic.grades[done] - means[done]) / (1 - leverage)
        return means

    def stakes(self, topic: PooledTopic) -> np.ndarray:
        """Return about how far one grade more of each open document moves each run's score on the topic."""
        grades = np.where(topic.open, self.expected(topic).clip(min=0), topic.grades)
        divisor = max(float(self.metric.divisor(topic.with_beyond(grades))), 1)
        return self.metric.at(topic.ranks) * (topic.open / divisor)[:, None]

    def covariances(self, topic: PooledTopic) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return how the documents' grades vary with the runs' summed scores, and with each other.

        The latter comes as two factors: it is `left @ right.T`, plus `NOISE` on the diagonal.
        """
        self._renew()
        for stale in [each for each in self._parts if each not in self._exposures]:
            self._exposures[stale] = self.stakes(stale).T @ self._split(stale)[1]
            self._exposure += self._exposures[stale]
        (z, rest), stakes = self._split(topic), self.stakes(topic)
        own, shared = z @ self._parts[topic].covariance, rest @ self._covariance
        with_scores = own @ (z.T @ stakes) + shared @ self._exposure.T + NOISE * stakes
        return with_scores, np.hstack([own, shared]), np.hstack([z, rest])

    def _variances(self, part: _Part, z: np.ndarray, rest: np.ndarray) -> np.ndarray:
        return (z @ part.covariance * z).sum(axis=1) + (rest @ self._covariance * rest).sum(axis=1)

    def _split(self, topic: PooledTopic) -> tuple[np.ndarray, np.ndarray]:
        x = self._features(topic)
        z = x[:, : len(self._own)]
        return z, x - z @ self._parts[topic].slopes

    def _features(self, topic: PooledTopic) -> np.ndarray:
        discounts, present = topic.discounts, topic.ranks > 0
        labels = np.nan_to_num(topic.labels) / self._label_scale, ~np.isnan(topic.labels)
        columns = np.ones(len(present)), discounts.mean(axis=1), discounts, present.mean(axis=1), present, *labels
        return np.column_stack(columns)

    def _renew(self) -> None:
        if not self._changed:
            return
        for topic in sorted(self._changed, key=lambda topic: topic.id):
            if old := self._parts.get(topic):
                self._precision -= old.precision
                self._evidence -= old.evidence
            self._exposure -= self._exposures.pop(topic, 0)
            self._parts[topic] = new = self._part(topic)
            self._precision += new.precision
            self._evidence += new.evidence
        self._changed.clear()
        self._covariance = np.linalg.inv(self._precision)
        self._weights = self._covariance @ self._evidence

    def _part(self, topic: PooledTopic) -> _Part:
        x, grades = self._features(topic)[~topic.open], topic.grades[~topic.open]
        z = x[:, : len(self._own)]
        covariance = np.linalg.inv(np.diag(1 / self._own) + z.T @ z / NOISE)
        solver = covariance @ z.T / NOISE
        rest = (x - z @ (slopes := solver @ x)) / NOISE
        return _Part(covariance, solver @ grades, slopes, rest.T @ x, rest.T @ grades)
