"""A Gaussian model of the grade (Rasmussen and Williams 2006, sections 2.2 and 2.7).

    grade = x · w + f + noise

`x` is the document's *profile*, which says how high each run ranks it, and what a model labelled it. The weights `w`
are shared by all topics. `f` is the topic's own Gaussian process: its level, which runs do well on it, and that
documents with like profiles have like grades.

Given `w` the topics are independent. With `K` for the covariance of `f`, and `j` for a topic's judged documents,

    solver = K[:, j] @ inverse(K[j, j] + NOISE * I)

carries anything known of those to all its documents. A document's mean is then `offset + rest · w`, where
`offset = solver @ grades[j]` and `rest = x - solver @ x[j]`. A judgment renews these for one topic, and one system of
equations in `w`.

The variances are round values within the range that marginal likelihood gives on TREC's Deep Learning and Robust
runs. Only their ratios matter.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from testbed_judging.metric import Metric
from testbed_judging.topics import PooledTopic

NOISE = 0.1
_LEVEL, _RUNS, _LIKENESS = 0.1, 0.5, 1.0
_MOST = 400  # of a topic's documents that the process is worked out for, so that a deep pool costs no more for each


class _Process:
    """One topic's `f`, given its judgments."""

    def __init__(self, topic: PooledTopic) -> None:
        self.profiles = topic.profiles
        squares = np.einsum("dr,dr->d", self.profiles, self.profiles)
        self._lengths, self.rows = np.sqrt(squares), _highest(squares * ~topic.open)
        across = self._prior(self.rows)
        self.inverse = np.linalg.inv(across[self.rows] + NOISE * np.eye(len(self.rows)))
        self.solver = across @ self.inverse
        prior = _LEVEL + _RUNS * squares / self.profiles.shape[1] + _LIKENESS
        self.variances = prior - np.einsum("dj,dj->d", self.solver, across)

    def covariances(self, rows: np.ndarray) -> np.ndarray:
        """Return how each document's `f` varies with that of each of `rows`."""
        prior = self._prior(rows)
        return prior - self.solver @ prior[self.rows]

    def _prior(self, rows: np.ndarray) -> np.ndarray:
        """Likeness falls off exponentially with the distance between two profiles, each scaled to a length of 1."""
        products = self.profiles @ self.profiles[rows].T
        distances = np.sqrt(np.abs(2 - 2 * products / np.outer(self._lengths, self._lengths[rows])))
        return _LEVEL + _RUNS / self.profiles.shape[1] * products + _LIKENESS * np.exp(-distances)


def _highest(sizes: np.ndarray) -> np.ndarray:
    return np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST)]


@dataclass(frozen=True)
class _Part:
    """What is kept of a topic. `precision` and `evidence` are what it adds to the two sides of the equations in `w`."""

    rows: np.ndarray
    variances: np.ndarray
    offset: np.ndarray
    rest: np.ndarray
    precision: np.ndarray
    evidence: np.ndarray


class GradeModel:
    """What the judgments so far say of the other documents."""

    def __init__(self, topics: Iterable[PooledTopic], metric: Metric) -> None:
        self.metric, self._changed = metric, set(topics)
        runs = next(iter(self._changed)).ranks.shape[1]
        self._label_scale = max(np.nanmax(np.abs(topic.labels), initial=1) for topic in self._changed)
        priors = np.concatenate([[1, 4], np.full(runs, 2 / runs), [4, 1]])  # in the order of `_features`
        self._precision, self._evidence = np.diag(1 / priors), np.zeros(len(priors))
        self._evidence[1] = 1 / priors[1]  # before any judgment, what the runs rank high is better
        self._parts: dict[PooledTopic, _Part] = {}
        self._reach: dict[PooledTopic, np.ndarray] = {}
        self._exposures: dict[PooledTopic, np.ndarray] = {}
        self._exposure = np.zeros((runs, len(priors)))  # how far each weight moves each run's summed score

    def changed(self, topic: PooledTopic) -> None:
        """Note that a topic's grades have changed."""
        self._changed.add(topic)

    def expected(self, topic: PooledTopic) -> np.ndarray:
        """Return each document's expected grade. For a judged one, that is as if it alone had not been judged."""
        means, part = self._means(topic), self._parts[topic]
        rest, grades = part.rest[part.rows], topic.grades[part.rows]
        leverage = (part.variances[part.rows] + np.einsum("dw,dw->d", rest @ self._covariance, rest)) / NOISE
        means[part.rows] = grades - (grades - means[part.rows]) / (1 - leverage)
        return means

    def stakes(self, topic: PooledTopic) -> np.ndarray:
        """Return about how far one grade more of each open document moves each run's score on the topic."""
        return self.metric.at(topic.ranks) * self._shares(topic)[:, None]

    def sizes(self, topic: PooledTopic) -> np.ndarray:
        """Return the root mean square of each document's `stakes`."""
        if topic not in self._reach:
            self._reach[topic] = np.sqrt((self.metric.at(topic.ranks) ** 2).mean(axis=1))
        return self._reach[topic] * self._shares(topic)

    def doubt(self, topic: PooledTopic) -> "Doubt":
        """Return what is still unknown of a topic's grades, and how that bears on the runs' summed scores."""
        self._renew()
        for stale in [each for each in self._parts if each not in self._exposures]:
            self._exposures[stale] = self.stakes(stale).T @ self._parts[stale].rest
            self._exposure += self._exposures[stale]
        return Doubt(_Process(topic), self._parts[topic].rest, self._covariance, self.stakes(topic), self._exposure)

    def _shares(self, topic: PooledTopic) -> np.ndarray:
        grades = np.where(topic.open, np.maximum(self._means(topic), 0), topic.grades)
        return topic.open / max(float(self.metric.divisor(topic.with_beyond(grades))), 1)

    def _means(self, topic: PooledTopic) -> np.ndarray:
        self._renew()
        return self._parts[topic].offset + self._parts[topic].rest @ self._weights

    def _features(self, topic: PooledTopic, profiles: np.ndarray) -> np.ndarray:
        has_label = ~np.isnan(topic.labels)
        labels = np.where(has_label, topic.labels, 0) / self._label_scale
        return np.column_stack([np.ones(len(profiles)), profiles.mean(axis=1), profiles, labels, has_label])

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
        own = _Process(topic)
        x, grades = self._features(topic, own.profiles), topic.grades[own.rows]
        weighted = x[own.rows].T @ own.inverse
        rest = x - own.solver @ x[own.rows]
        return _Part(own.rows, own.variances, own.solver @ grades, rest, weighted @ x[own.rows], weighted @ grades)


class Doubt:
    """The `variances` of a topic's open grades, and their covariances `with_scores`: a column for each run."""

    def __init__(
        self, own: _Process, rest: np.ndarray, of_weights: np.ndarray, stakes: np.ndarray, exposure: np.ndarray
    ) -> None:
        self._own, self._rest, self._shared = own, rest, rest @ of_weights
        self._observed: list[np.ndarray] = []
        rows = _highest(stakes.sum(axis=1))
        self.variances = own.variances + np.einsum("dw,dw->d", self._shared, rest) + NOISE
        self.with_scores = own.covariances(rows) @ stakes[rows] + self._shared @ exposure.T + NOISE * stakes

    def observe(self, row: int) -> None:
        """Allow for a judgment to come, whose effect on the variances does not depend on its grade."""
        covariances = self._own.covariances(np.array([row]))[:, 0] + self._shared @ self._rest[row]
        covariances -= sum(earlier * earlier[row] for earlier in self._observed)
        self.with_scores -= np.outer(covariances / self.variances[row], self.with_scores[row])
        self._observed.append(covariances / np.sqrt(self.variances[row]))
        self.variances -= self._observed[-1] ** 2
