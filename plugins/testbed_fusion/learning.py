"""Learn a weight for each run.

A softmax fit is refined by gradient ascent on a smooth average precision (Qin, Liu and Li, 2010).
A fusion that is no weighted sum goes on with coordinate ascent on the measure (Metzler and Croft, 2007).
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import testbed
from testbed_fusion.pool import Pool

_TOP, _ONE_IN = 50, 16
_MOST_RELEVANT = 200  # of a topic, whose precisions are averaged; this bounds the pairs
_WIDTH = 0.1  # of the smooth step, in units of the softmax's scores
_FARTHEST = 350  # in those widths; the exponential of twice this is near the largest float
_PULL, _ITERATIONS = 0.02, 20
_TOPICS_IN_A_JOB = 10
_STEPS = (0.5, 0.25)
TRIALS_FOR_A_RUN = 5 * 2 * len(_STEPS)
"""About how many weights `ascend` tries for each run. Five folds and a final fit come to five fits on all topics."""


@dataclass(frozen=True)
class Sample:
    """The pooled documents that are relevant or high in some run, and some of the rest. Each stands for `counts`."""

    kept: np.ndarray
    run: testbed.Run
    grades: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, pool: Pool, grades: np.ndarray) -> Sample:
        best = np.full(len(grades), np.inf)
        for run, columns in zip(pool.runs.values(), pool.columns, strict=True):
            best[columns] = np.minimum(best[columns], run.ranks)
        sure = (best <= _TOP) | (grades > 0)
        kept = sure | (pool.members.ranks % _ONE_IN == 0)
        return cls(kept, pool.members.where(kept), grades[kept], np.where(sure[kept], 1.0, _ONE_IN))

    def table(self, pool: Pool, votes: list[np.ndarray]) -> np.ndarray:
        """Lay out each run's votes, with 0 for the documents that it lacks. The whole pool's would be far larger."""
        table, places = np.zeros((len(votes), len(self.grades))), np.cumsum(self.kept) - 1
        for row, own, columns in zip(table, votes, pool.columns, strict=True):
            entries = np.flatnonzero(self.kept[columns])
            row[places[columns[entries]]] = own[entries]
        return table


def linear_weights(sample: Sample, votes: np.ndarray) -> np.ndarray:
    """Return the weights, none negative and with a mean of 1, under which the summed votes rank the sample best."""
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    start = testbed.learn_weights(sample.run, votes, sample.grades, positive=True, ridge=0.01, counts=sample.counts)
    spans = [slice(*span) for span in itertools.pairwise(sample.run.offsets.tolist())]
    spans = [span for span in spans if (sample.grades[span] > 0).any()]
    if not spans:
        return np.ones(len(votes))
    spread = np.sqrt(np.mean([votes[:, span].var(axis=1) for span in spans], axis=0))
    spread[spread == 0] = 1
    start, units = start * spread, spread[:, None] * _WIDTH
    topics = [(votes[:, span] / units, sample.grades[span] > 0, sample.counts[span]) for span in spans]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        def of_topics(first: int) -> np.ndarray:
            totals = np.zeros(1 + len(weights))
            for own, relevant, counts in topics[first : first + _TOPICS_IN_A_JOB]:
                precision, slopes = smooth_precision(np.einsum("r,re->e", weights, own), relevant, counts)
                totals += np.append(precision, np.einsum("re,e->r", own, slopes))
            return totals

        jobs = testbed.in_threads(of_topics, range(0, len(topics), _TOPICS_IN_A_JOB))
        means = np.sum(list(jobs), axis=0) / len(topics)
        return _PULL / 2 * np.sum((weights - start) ** 2) - means[0], _PULL * (weights - start) - means[1:]

    options = {"ftol": 1e-5, "maxiter": _ITERATIONS}
    with threadpool_limits(1, "blas"):  # whose idle threads would spin on the cores that the loss needs
        fit = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(start), options=options)
    return _tidy(fit.x / spread) if fit.x.any() else np.ones(len(votes))


def smooth_precision(scores: np.ndarray, relevant: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
    """Return one topic's average precision, with a smooth step for "ranks above", and its gradient in the scores."""
    hits = np.flatnonzero(relevant)
    judged = hits[:: -(-len(hits) // _MOST_RELEVANT)]
    middle = (scores[judged].max() + scores[judged].min()) / 2
    odds = np.exp(2 * np.clip(scores - middle, -_FARTHEST, _FARTHEST))
    steps = odds + odds[judged, None]  # in place from here on: new arrays of this size cost as much as the arithmetic
    np.divide(odds, steps, out=steps)  # the logistic function of twice each difference, with no exponential for each
    ranks, found = 0.5 + np.einsum("je,e->j", steps, counts), 0.5 + steps[:, hits].sum(axis=1)
    halved_slopes = np.subtract(steps, np.square(steps), out=steps)
    by_rank, by_hit = -2 * found / ranks**2, (2 / ranks)[:, None] * halved_slopes[:, hits]
    gradient = np.einsum("j,je->e", by_rank, halved_slopes) * counts
    gradient[hits] += by_hit.sum(axis=0)
    gradient[judged] -= by_rank * np.einsum("je,e->j", halved_slopes, counts) + by_hit.sum(axis=1)
    return float(np.mean(found / ranks)), gradient / len(judged)


def ascend(weights: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Move one weight at a time, for as long as that raises the mean of the topics' scores."""
    best = score(weights).mean()
    for step in _STEPS:
        for run in np.argsort(-weights, kind="stable"):
            for direction in (step, -step):
                start = best
                for _ in range(4):
                    tried = weights.copy()
                    tried[run] = max(weights[run] + direction, 0)
                    if tried[run] == weights[run] or not tried.any() or (value := score(tried).mean()) <= best:
                        break
                    weights, best = tried, value
                if best > start:
                    break
    return _tidy(weights)


def _tidy(weights: np.ndarray) -> np.ndarray:
    """Scale to a mean of 1. No weight is quite 0, so that every run still orders what the others lack."""
    return np.maximum(np.round(weights / weights.mean(), 3), 0.001)
